"""Draft the migration for a change to the tables: `python -m THIS_PACKAGE 0002 "Add visits"`."""

import sys
import tempfile
from pathlib import Path

from alembic import command

from somascope_shared.storage.database import Sqlite
from somascope_shared.storage.migrate import alembic_config, migrate

revision, message = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    database = Sqlite(Path(folder, "draft.db"))
    migrate(database)
    with database.engine.connect() as connection:
        command.revision(alembic_config(connection), message, autogenerate=True, rev_id=revision)
