"""`python -m benchmarks [NAME...]` prints figures as Markdown, with each target's verdict."""

import os
import pkgutil
import platform
import secrets
import time
import traceback
from pathlib import Path

import click
import psutil

from somascope_shared.compute import thread_limits
from somascope_shared.operations import SERVICE_NAMES

os.environ.update(thread_limits(1))  # before numpy loads, here and in every peer

from benchmarks.measuring import Plan
from benchmarks.reporting import paragraph, say, verdicts

# Each one's function, and its heading.
STANDARD = {
    "serving": ("serving:serving", "Serving a request"),
    "jobs": ("jobs:jobs", "What a job adds"),
    "start": ("jobs:start", "Starting, and idle memory"),
    "operations": ("operations:operations", "Every operation, by every way of calling it"),
    "peers": ("services:peers", "The services beside their peers"),
}
LONG = {
    "limits": ("limits:limits", "Refusing input past a limit"),
    "largest": ("services:largest", "The largest inputs"),
    "cohort": ("operations:cohort", "Ten times the photographs in a cleft calibration"),
    "paper": ("services.cleft:paper", "The cleft score beside the paper's preset"),
    "mats": ("matti:mats", "Sixteen live mats"),
    "hour": ("matti:hour", "An hour's session on a mat"),
    "faults": ("endurance:faults", "Recovering from killed processes"),
    "backlog": ("endurance:backlog", "Under a backlog"),
}
BENCHMARKS = STANDARD | LONG


def _listed(title: str, benchmarks: dict[str, tuple[str, str]]) -> str:
    lines = (f"  {name:12}{heading}" for name, (_, heading) in benchmarks.items())
    return "\n".join(["\b", title, *lines])


@click.command(epilog=f"{_listed('Standard:', STANDARD)}\n\n{_listed('Long:', LONG)}")
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)), metavar="[NAME]...")
@click.option("--all", "everything", is_flag=True, help="Run the long ones too.")
@click.option(
    "--only",
    multiple=True,
    type=click.Choice(SERVICE_NAMES),
    help="The service for operations, peers and largest. Repeat it for several.",
)
@click.option("--seed", type=click.IntRange(0), help="For the inputs. By default, a new one.")
@click.option("--quick", is_flag=True, help="Few repeats and small inputs, to try things.")
def main(
    names: tuple[str, ...], everything: bool, only: tuple[str, ...], seed: int | None, quick: bool
) -> None:
    """Time Somascope on this machine (Linux), which should be otherwise idle.

    With no NAME, runs the standard set. A missed target is printed, and is no failure.
    """
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    plan, broken = Plan(seed, only or SERVICE_NAMES, quick), []
    paragraph(f"{_machine()} Seed {seed}.{' A quick trial: not for figures.' if quick else ''}")
    for name in BENCHMARKS if everything else names or STANDARD:
        (function, heading), began = BENCHMARKS[name], time.monotonic()
        paragraph(f"## {heading}")
        paragraph(f"`python -m benchmarks {name}`")
        try:
            verdicts(pkgutil.resolve_name(f"benchmarks.{function}")(plan))
        except Exception:  # the rest is still worth having
            say(traceback.format_exc())
            paragraph("**This benchmark did not finish.**")
            broken.append(name)
        say(f"{name} took {time.monotonic() - began:.0f} s")
    if broken:
        raise click.ClickException(f"Did not finish: {', '.join(broken)}.")


def _machine() -> str:
    line = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    model = line.partition(":")[2].strip() or "a processor"
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of {model}"
        f" ({platform.machine()}) under Python {platform.python_version()}, with one compute thread"
        f" a process. The machine was {psutil.cpu_percent(1):.0f} % busy beforehand."
    )


main()
