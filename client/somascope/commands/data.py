"""Looking after the record and the files."""

from contextlib import nullcontext
from pathlib import Path

import click

from somascope.commands.local import data_dir_option, load_settings, require_strong_key, show_key
from somascope.launcher.stores import holding_folder, make_ready
from somascope_shared.backend import Backend
from somascope_shared.settings import RECORD
from somascope_shared.storage import backup as backups

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@data_dir_option
def migrate(data_dir: Path | None) -> None:
    """Bring the stores up to this release, and set the admin key. `somascope up` does so too."""
    settings = load_settings(data_dir=data_dir)
    if settings.database_url:
        require_strong_key(settings)
    with nullcontext() if settings.database_url else holding_folder(settings.data_dir):
        click.echo(f"{make_ready(settings, show_key).db.name} is up to date.")


@click.command()
@click.argument("folder", type=FOLDER)
@data_dir_option
def backup(folder: Path, data_dir: Path | None) -> None:
    """Copy the record and all files into the new FOLDER. The suite may keep running."""
    settings = load_settings(data_dir=data_dir)
    if not settings.database_url and not (settings.data_dir / RECORD).exists():
        raise click.ClickException(f"{settings.data_dir} holds no data. Check --data-dir.")
    count = backups.back_up(Backend(settings), folder)
    click.echo(f"Backed up the record and {count:,} files to {folder}.")


@click.command()
@click.argument("folder", type=FOLDER)
@data_dir_option
def restore(folder: Path, data_dir: Path | None) -> None:
    """Fill empty stores from the backup in FOLDER, checking every file."""
    backend = Backend(load_settings(data_dir=data_dir))
    count = backups.restore(folder, backend)
    click.echo(f"Restored {backend.db.name}, and {count:,} files to {backend.files.name}.")
