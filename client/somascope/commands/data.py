"""Looking after the data folder."""

from pathlib import Path

import click

from somascope.commands.local import data_dir_option, load_settings
from somascope.launcher.suite import holding_data
from somascope_shared.backend import Backend
from somascope_shared.storage import backup as backups

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@data_dir_option
def migrate(data_dir: Path | None) -> None:
    """Bring the data folder up to this release. `somascope up` does so by itself."""
    with holding_data(load_settings(data_dir=data_dir)) as backend:
        click.echo(f"{backend.db.path} is up to date.")


@click.command()
@click.argument("folder", type=FOLDER)
@data_dir_option
def backup(folder: Path, data_dir: Path | None) -> None:
    """Copy the record and all files into the new FOLDER. The suite may keep running."""
    settings = load_settings(data_dir=data_dir)
    if not (settings.data_dir / backups.RECORD).exists():
        raise click.ClickException(f"{settings.data_dir} holds no data. Check --data-dir.")
    count = backups.back_up(Backend(settings), folder)
    click.echo(f"Backed up the record and {count:,} files to {folder}.")


@click.command()
@click.argument("folder", type=FOLDER)
@data_dir_option
def restore(folder: Path, data_dir: Path | None) -> None:
    """Fill an empty data folder from the backup in FOLDER, checking every file."""
    settings = load_settings(data_dir=data_dir)
    count = backups.restore(folder, settings.data_dir)
    click.echo(f"Restored the record and {count:,} files to {settings.data_dir}.")
