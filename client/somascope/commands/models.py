import click
from redis import Redis

from somascope.commands.local import load_settings
from somascope.launcher.requirements import choose_services
from somascope_shared.errors import ModelsUnavailable
from somascope_shared.worker.preparation import prepare


@click.group()
def models() -> None:
    """Third-party weights, kept in SOMASCOPE_MODELS_DIR."""


@models.command()
@click.argument("services", nargs=-1)
@click.option("--quiet", is_flag=True, help="Report failures alone.")
def pull(services: tuple[str, ...], quiet: bool) -> None:
    """Fetch and check the services' weights, and fill their compilation caches."""
    settings, failed = load_settings(), False
    redis = settings.redis_url and Redis.from_url(settings.secret("redis_url"))
    for name in choose_services(services):
        try:
            prepare(name, redis or None)
        except ModelsUnavailable as problem:
            failed = True
            click.echo(f"{name} cannot run jobs yet. {problem.detail}", err=True)
        else:
            if not quiet:
                click.echo(f"{name} is ready.")
    raise SystemExit(failed)
