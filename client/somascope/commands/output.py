"""Tables for people, and JSON for scripts."""

import json
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from somascope.client import Client, Job

LIST_ROWS = 8  # of a result's long lists; `--json` has them whole
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # in a user's text, these could drive the terminal

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save the pictures and tables in this folder.",
)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def print_job(client: "Client", job: "Job", *, as_json: bool, out: Path | None) -> None:
    saved = client.download(job, out) if out else []
    if as_json:
        print_json(asdict(job))
        return
    print_document(job.result or {"status": job.status, "error": (job.error or {}).get("detail")})
    if saved:
        click.echo(f"\nSaved {', '.join(path.name for path in saved)} in {out}")
    elif job.files:
        click.secho(f"\nFor its pictures: somascope jobs show {job.id} --out FOLDER", dim=True)


def print_document(document: Mapping[str, Any]) -> None:
    """The single values as two columns, then each list of objects as a table."""
    values = dict(_flatten(document))
    tables = {name: value for name, value in values.items() if _is_table(value)}
    rows = [(name, _text(v)) for name, v in values.items() if name not in tables and v is not None]
    width = max((len(name) for name, _ in rows), default=0)
    for name, text in rows:
        click.echo(f"{click.style(_text(name).ljust(width), dim=True)}  {text}")
    for name, items in tables.items():
        more = f", the first {LIST_ROWS} of {len(items):,}" if len(items) > LIST_ROWS else ""
        click.secho(f"\n{name}{more}", bold=True)
        print_table(items[:LIST_ROWS], fit=True)


def print_table(
    items: Sequence[Mapping[str, Any]], columns: Sequence[str] = (), *, fit: bool = False
) -> None:
    """`fit` leaves out, and names, the columns that a terminal has no room for."""
    rows = [dict(_flatten(item)) for item in items]
    names = columns or list(
        dict.fromkeys(k for row in rows for k, v in row.items() if v is not None)
    )
    room = shutil.get_terminal_size().columns if fit and sys.stdout.isatty() else float("inf")
    kept: list[list[str]] = []
    left_out = []
    for name in names:
        cells = [_text(name), *(_text(row.get(name)) for row in rows)]
        if (width := max(map(len, cells)) + 2) <= room or not kept:
            kept.append([cell.ljust(width) for cell in cells])
            room -= width
        else:
            left_out.append(cells[0])
    for number, line in enumerate(zip(*kept, strict=True)):
        click.secho("".join(line).rstrip(), dim=number == 0)
    if left_out:
        click.secho(f"No room for {', '.join(left_out)}; --json has them.", dim=True)


def _flatten(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in document.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _is_table(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _text(value: Any) -> str:
    if value is None or value == []:
        return "-"
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    if isinstance(value, dict):
        return " ".join(_text(each) for each in value.values() if isinstance(each, str))
    if isinstance(value, list):
        more = ", ..." if len(value) > LIST_ROWS else ""
        parts = (f"({_text(v)})" if isinstance(v, list) else _text(v) for v in value[:LIST_ROWS])
        return ", ".join(parts) + more
    return _CONTROL.sub("?", str(value))
