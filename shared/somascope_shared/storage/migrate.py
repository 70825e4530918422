"""Bringing a record up to this release's tables."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from somascope_shared.errors import Conflict
from somascope_shared.storage.database import Database

MIGRATIONS = Path(__file__).with_name("migrations")


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def migrate(database: Database, target: str = "head") -> None:
    """Apply the missing migrations in one transaction, with a copy at hand until it commits."""
    config = alembic_config()
    history = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    with database.engine.connect() as connection:
        current = MigrationContext.configure(connection).get_current_revision()
    if current == history[0]:
        return
    if current is not None and current not in history:
        raise Conflict(
            "newer_data",
            f"{database.path} was written by a newer Somascope. Upgrade this installation.",
        )
    copy = database.path.with_suffix(".before-migration")
    copy.unlink(missing_ok=True)
    database.snapshot(copy)
    with database.engine.connect().execution_options(writing=True) as connection:
        connection.detach()
        # Rebuilding a table with foreign keys on would cascade and delete its children.
        connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
        with connection.begin():
            config.attributes["connection"] = connection
            command.upgrade(config, target)
            if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise Conflict(
                    "migration_failed",
                    f"Migrating would break links between rows, so {database.path} is unchanged.",
                )
    copy.unlink()  # kept longer, it would outlive the erasure of what it holds
