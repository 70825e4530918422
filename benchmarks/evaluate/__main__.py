"""Runs the sections, and keeps what each prints."""

import os
import pkgutil
import shlex
import subprocess
import sys
import time
import traceback
from contextlib import redirect_stdout
from pathlib import Path

import click

from benchmarks.evaluate.sections import SECTIONS, Command, Section
from benchmarks.reporting import paragraph, say
from somascope_shared.compute import thread_limits
from somascope_shared.operations import SERVICE_NAMES
from somascope_shared.paths import FOLDER, NEW_FOLDER

_LAYOUT = "\n".join(f"  {name:20}{section.data or ''}" for name, section in SECTIONS.items())


@click.command(epilog=f"\b\nThe sections, and what each reads under DATA:\n{_LAYOUT}")
@click.argument("data", type=FOLDER)
@click.argument(
    "names", nargs=-1, type=click.Choice([*SERVICE_NAMES, *SECTIONS]), metavar="[NAME]..."
)
@click.option("--out", type=NEW_FOLDER, default="evaluation-output", show_default=True)
@click.option("--quick", is_flag=True, help="Simulate and score little, to try things.")
def main(data: Path, names: tuple[str, ...], out: Path, quick: bool) -> None:
    """Reproduce the accuracy figures of docs/figures.md, with a file for each section.

    A NAME is a service or a section; by default, all are run. The data is third parties', and does
    not come with Somascope: the figures page says whose it is.
    """
    chosen = {
        name: section
        for name, section in SECTIONS.items()
        if not names or {name, name.partition(".")[0]} & set(names)
    }
    if missing := [
        f"  {data / section.data}, for {name}"
        for name, section in chosen.items()
        if section.data and not (data / section.data).exists()
    ]:
        lines = ["Some data is missing:", *missing, "Add it, or name only the other sections."]
        raise click.ClickException("\n".join(lines))
    os.environ.update(thread_limits(1))
    out.mkdir(parents=True, exist_ok=True)
    failed = []
    for name, section in chosen.items():
        began, target = time.monotonic(), out / f"{name}.md"
        with target.open("w", encoding="utf-8") as file, redirect_stdout(file):
            paragraph(f"# {name}{', a quick trial and not the figures' if quick else ''}")
            try:
                _run(section, data.resolve(), out, quick)
            except Exception as error:  # the other sections are still worth having
                said = isinstance(error, subprocess.CalledProcessError)
                say(error.stderr if said else traceback.format_exc())
                paragraph("**This section did not finish.**")
                failed.append(name)
        say(f"{target}: {time.monotonic() - began:.0f} s")
    if failed:
        raise click.ClickException(f"Did not finish: {', '.join(failed)}.")


def _run(section: Section, data: Path, out: Path, quick: bool) -> None:
    for step in section.steps:
        if not isinstance(step, Command):
            pkgutil.resolve_name(f"benchmarks.evaluate.{step}")(data / (section.data or ""))
            continue
        words = shlex.split(f"{step.words} {step.quick if quick else ''}")
        filled = [word.format(data=data / (section.data or "")) for word in words]
        done = subprocess.run(
            [sys.executable, "-m", "somascope", *filled],
            cwd=out,
            capture_output=True,
            text=True,
            check=True,
        )
        shown = " ".join(words).format(data=f"DATA/{section.data}")
        print(f"```text\n$ somascope {shown}\n{done.stdout}```\n", flush=True)


main()
