"""Packing a folder or a manifest's files into a batch, and collecting its results."""

import csv
import html
import io
import re
import tempfile
import unicodedata
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import somascope
from somascope import catalogue
from somascope.catalogue import Entry
from somascope.commands.operations import parameters, split
from somascope.commands.output import json_option, print_json

if TYPE_CHECKING:
    from somascope.client import Client

SOME_ROWS_FAILED = 7
CLUTTER = ("thumbs.db", "desktop.ini")

results_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for results.csv and results.zip.  [default: batch-ID]",
)


@click.group()
def batch() -> None:
    """Run an operation over a folder or a manifest, and collect the results."""


def _command(name: str, entry: Entry) -> click.Command:
    fields = [each["name"] for each in entry["inputs"] if each["kind"] in ("file", "files")]

    @click.command(name, params=list(parameters(entry, for_batch=True)))
    @click.argument("source", type=click.Path(exists=True, path_type=Path))
    @results_option
    @click.option("--no-wait", is_flag=True, help="Print the batch's id and return.")
    @json_option
    def run(source: Path, out: Path | None, no_wait: bool, as_json: bool, **values: Any) -> None:
        path, options = split(entry, values)
        with somascope.Client() as client, tempfile.TemporaryDirectory() as scratch:
            manifest, archive = pack(source, fields, Path(scratch, "files.zip"))
            submitted = client.submit_batch(path, archive, manifest, **options)
            if no_wait:
                print_json(asdict(submitted)) if as_json else click.echo(submitted.id)
                return
            click.echo(
                f"If interrupted, go on with: somascope batches collect {submitted.id}", err=True
            )
            collect(client, submitted.id, out, as_json=as_json)

    a_folder = "A folder gives a job for each file in it. " if len(fields) == 1 else ""
    run.help = (
        f"{entry['summary']}\n\nSOURCE is a manifest (CSV or xlsx) with a row per job and the "
        f"columns {', '.join(fields)}, naming files in or below its own folder. {a_folder}"
        "Options fill the cells that a row leaves empty."
    )
    return run


for _service, _entries in catalogue.load().items():
    _commands = [_command(name, entry) for name, entry in _entries.items() if entry["has_batch"]]
    batch.add_command(click.Group(_service, _commands, help=f"Batches for {_service}."))


def collect(client: "Client", batch_id: str, out: Path | None, *, as_json: bool) -> None:
    """Wait for a batch and save its results. The exit code says whether every row succeeded."""
    ended = client.wait_for_batch(batch_id)
    out = out or Path(f"batch-{ended.id}")
    out.mkdir(parents=True, exist_ok=True)
    for name in ("results.csv", "results.zip"):
        client.save(f"/v1/batches/{ended.id}/{name}", out / name)
    if as_json:
        print_json(asdict(ended))
    else:
        counts = ", ".join(f"{n:,} {status}" for status, n in ended.counts.items() if n)
        click.echo(f"{counts}. The results are in {out / 'results.csv'}")
    if ended.counts["failed"] or ended.counts["cancelled"]:
        raise SystemExit(SOME_ROWS_FAILED)


def pack(source: Path, fields: list[str], target: Path) -> tuple[bytes, Path]:
    """The manifest, and a zip of the files that it needs and no others."""
    folder = source if source.is_dir() else source.parent
    names = _files_in(folder)
    if source.is_file():
        manifest = source.read_bytes()
        mentions = _skeleton(_text_of(manifest))
        names = [name for name in names if _skeleton(Path(name).name) in mentions]
    elif len(fields) > 1:
        raise click.UsageError(f"Give a manifest, to say which files are {' and '.join(fields)}.")
    elif not names:
        raise click.UsageError(f"{source} holds no files.")
    else:
        table = io.StringIO()
        csv.writer(table, quoting=csv.QUOTE_ALL).writerows([fields, *([name] for name in names)])
        manifest = table.getvalue().encode("utf-8-sig")
    with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
        for name in names:
            archive.write(folder / name, name)
    return manifest, target


def _files_in(folder: Path) -> list[str]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(
        path.as_posix()
        for path in paths
        if path.name.lower() not in CLUTTER and not any(part[0] == "." for part in path.parts)
    )


def _text_of(manifest: bytes) -> str:
    """Enough of a manifest to spot file names in. Reading it properly is the server's work."""
    if not zipfile.is_zipfile(io.BytesIO(manifest)):
        return manifest.decode(errors="ignore")
    with zipfile.ZipFile(io.BytesIO(manifest)) as workbook:
        markup = b"".join(map(workbook.read, workbook.namelist())).decode(errors="ignore")
    return html.unescape(re.sub(r"<[^<>]*>", "", markup))


def _skeleton(text: str) -> str:
    """The part of a name that every encoding spells alike."""
    return re.sub(r"[^a-z0-9._-]", "", unicodedata.normalize("NFC", text).lower())
