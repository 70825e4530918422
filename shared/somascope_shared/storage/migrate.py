"""Bringing a record up to this release's tables. Alembic is slow to load, so it loads on need."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect, text

from somascope_shared.errors import Conflict
from somascope_shared.storage.database import Database

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "alembic_version"


def migrate(database: Database) -> None:
    """Apply the missing migrations in one transaction. Of several callers at once, one does."""
    if not is_current(database):
        with database.restructuring() as connection:
            upgrade(connection, "head")


def is_current(database: Database) -> bool:
    with database.engine.connect() as connection:
        return revision_of(connection) == _history()[-1]


def revision_of(connection: Connection) -> str | None:
    """None for an empty database. One from a newer release is refused."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if revision is not None and revision not in _history():
        raise Conflict(
            "newer_data", "The data was written by a newer Somascope. Upgrade this installation."
        )
    return revision


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command

    command.upgrade(alembic_config(connection), revision)


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _history() -> list[str]:
    """The history is linear, and each step's file name begins with its revision."""
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
