import signal
import time
from pathlib import Path

import click

from somascope.commands.local import data_dir_option, load_settings, only_option
from somascope.launcher.requirements import choose_services
from somascope.launcher.suite import running

READY_PATIENCE_S = 120
LOOPBACK = ("127.0.0.1", "localhost", "::1")
MIN_PUBLIC_KEY_LENGTH = 20


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@data_dir_option
@only_option
def up(host: str, port: int, data_dir: Path | None, only: list[str]) -> None:
    """Run the suite until Ctrl-C or SIGTERM, starting again any part that dies."""
    settings, services = load_settings(data_dir=data_dir), choose_services(only)
    chosen_key = settings.admin_key.get_secret_value() if settings.admin_key else None
    if chosen_key and len(chosen_key) < MIN_PUBLIC_KEY_LENGTH and host not in LOOPBACK:
        raise click.ClickException(
            f"To serve other hosts, SOMASCOPE_ADMIN_KEY needs {MIN_PUBLIC_KEY_LENGTH} characters."
        )
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # under nohup
            signal.signal(number, lambda received, _: stops.append(received))

    with running(settings, services, (host, port), _show_key) as suite, suite.advertise():
        fault = suite.wait_until_ready(READY_PATIENCE_S, stopped=lambda: bool(stops))
        if stops:
            return
        state = f"is not ready ({fault}), but listens" if fault else "is ready"
        click.echo(f"Somascope {state} at {suite.url}")
        click.echo(f"  services  {', '.join(services)}")
        click.echo(f"  console   {suite.url}/")
        click.echo(f"  API docs  {suite.url}/docs")
        click.echo(f"  data      {settings.data_dir}")
        click.echo(f"  scripts   export SOMASCOPE_URL={suite.url}")
        fetching = suite.fetch_models(services)
        while not stops:
            suite.processes.revive()
            fetching.poll()
            time.sleep(0.1)


def _show_key(key: str) -> None:
    click.echo(f"Your admin key, shown only this once:\n  export SOMASCOPE_KEY={key}")
