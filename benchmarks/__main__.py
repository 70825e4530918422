"""`python -m benchmarks [NAME...]` prints figures as Markdown, with each target's verdict."""

import os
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

from benchmarks.contents import ALL, BENCHMARKS, LONG, STANDARD, Benchmark
from benchmarks.measuring import Plan
from benchmarks.reporting import paragraph, say, verdicts


def _listed(title: str, benchmarks: dict[str, Benchmark]) -> str:
    return "\n".join(["\b", title, *(f"  {name:12}{b.heading}" for name, b in benchmarks.items())])


@click.command(epilog=f"{_listed('Standard:', STANDARD)}\n\n{_listed('Long:', LONG)}")
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)), metavar="[NAME]...")
@click.option("--all", "everything", is_flag=True, help="Run the long ones too.")
@click.option(
    "--only",
    multiple=True,
    type=click.Choice(SERVICE_NAMES),
    help="Where a benchmark goes service by service, take this one. It can be repeated.",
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
    plan, broken = Plan(seed, quick), []
    paragraph(f"{_machine()} Seed {seed}.{' A quick trial: not for figures.' if quick else ''}")
    for name in ALL if everything else names or STANDARD:
        benchmark, began = BENCHMARKS[name], time.monotonic()
        paragraph(f"## {benchmark.heading}")
        paragraph(f"`python -m benchmarks {name}`")
        paragraph(benchmark.method)
        for service, measure in benchmark.parts.items():
            if service and only and service not in only:
                continue
            paragraph(f"### {service}" if service else "")
            try:
                verdicts(measure(plan))
            except Exception:  # the rest is still worth having
                say(traceback.format_exc())
                paragraph("**This did not finish.**")
                broken.append(f"{name} {service}".strip())
        say(f"{name} took {time.monotonic() - began:.0f} s")
    if broken:
        raise click.ClickException(f"Did not finish: {', '.join(broken)}.")


def _machine() -> str:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {name.strip(): value.strip() for name, _, value in lines}
    flags = facts.get("flags", "").split()
    vectors = [name for name in ("avx2", "avx512f", "avx512_bf16") if name in flags]
    return f"""
        Measured on {len(os.sched_getaffinity(0))} cores of {facts.get("model name", "a processor")}
        ({", ".join([platform.machine(), *vectors])}) under Python {platform.python_version()}, with
        one compute thread a process. The machine was {psutil.cpu_percent(1):.0f} % busy beforehand.
        """


main()
