import os
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select

from somascope_shared.backend import Backend
from somascope_shared.errors import Problem
from somascope_shared.settings import Settings
from somascope_shared.storage import migrate as migration
from somascope_shared.tables.base import Base, now
from somascope_shared.tables.files import StoredFile
from somascope_shared.tables.jobs import Batch, Job, JobFile
from somascope_shared.worker.housekeeping import expire, remove_orphans


def open_backend(folder, **settings):
    backend = Backend(Settings(data_dir=folder, **settings))
    migration.migrate(backend.db)
    return backend


def add_job(backend, content, **columns):
    job = Job(
        project="p", operation="toy.weigh", lane="toy.cpu", given={}, provenance={}, **columns
    )
    job.files = [JobFile(position=0, name="a", file=backend.files.put("p", content))]
    with backend.db.write() as session:
        session.add(job)
    return job


def stored(backend):
    return sorted(path.read_bytes() for path in backend.settings.data_dir.glob("files/*/*"))


def test_the_migrations_give_exactly_the_declared_tables(tmp_path):
    with open_backend(tmp_path).db.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_every_foreign_key_to_a_file_is_indexed():
    """Or each deletion would read that whole table once per stored file."""
    for table in Base.metadata.tables.values():
        leading = {next(iter(index.columns)) for index in (*table.indexes, table.primary_key)}
        to_files = {
            key.parent for key in table.foreign_keys if key.references(StoredFile.__table__)
        }
        assert to_files <= leading, table.name


@pytest.fixture
def next_migration(tmp_path, monkeypatch):
    """Adds a step to a copy of the history."""
    history = shutil.copytree(migration.MIGRATIONS, tmp_path / "history")
    monkeypatch.setattr(migration, "MIGRATIONS", history)
    head = max(history.glob("versions/0*.py")).name[:4]

    def add(body):
        (history / "versions/next.py").write_text(
            f"from alembic import op\nrevision, down_revision = 'next', '{head}'\n"
            f"def upgrade():\n    {body}"
        )

    return add


def test_rebuilding_a_table_keeps_the_rows_that_refer_to_it(tmp_path, next_migration):
    backend = open_backend(tmp_path / "data")
    add_job(backend, b"kept")
    next_migration("with op.batch_alter_table('jobs', recreate='always'): pass")
    migration.migrate(backend.db)
    with backend.db.read() as session:
        assert len(session.scalars(select(JobFile)).all()) == 1
        assert session.connection().exec_driver_sql("PRAGMA foreign_keys").scalar() == 1


def test_a_migration_that_breaks_links_changes_nothing(tmp_path, next_migration):
    backend = open_backend(tmp_path / "data")
    add_job(backend, b"kept")
    next_migration("op.execute('DELETE FROM jobs')")
    with pytest.raises(Problem, match="unchanged"):
        migration.migrate(backend.db)
    with backend.db.read() as session:
        assert len(session.scalars(select(Job)).all()) == 1


def test_data_from_a_newer_release_is_refused(tmp_path):
    backend = open_backend(tmp_path)
    with closing(sqlite3.connect(backend.db.path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Problem, match="newer Somascope"):
        migration.migrate(backend.db)


def test_the_sweep_takes_old_files_without_a_row_and_no_others(tmp_path):
    backend = open_backend(tmp_path)
    add_job(backend, b"owned")
    backend.files.put("p", b"orphan")
    for path in tmp_path.glob("files/*/*"):
        os.utime(path, (0, 0))
    backend.files.put("p", b"about to be committed")
    remove_orphans(backend)
    assert stored(backend) == [b"about to be committed", b"owned"]


def test_nothing_expires_unless_retention_is_set_and_a_batch_goes_only_whole(tmp_path):
    backend, long_ago = open_backend(tmp_path), now() - timedelta(days=40)
    with backend.db.write() as session:
        for name in ("ended", "active"):
            session.add(Batch(id=name, project="p", operation="x", columns=[], created_at=long_ago))
    add_job(backend, b"old", status="succeeded", finished_at=long_ago)
    add_job(backend, b"old batch", status="succeeded", finished_at=long_ago, batch_id="ended")
    add_job(backend, b"early row", status="succeeded", finished_at=long_ago, batch_id="active")
    add_job(backend, b"late row", batch_id="active")
    add_job(backend, b"recent", status="failed", finished_at=now())
    add_job(backend, b"waiting", created_at=long_ago)
    expire(backend)
    assert len(stored(backend)) == 6
    expire(open_backend(tmp_path, retention_days=30))
    assert stored(backend) == [b"early row", b"late row", b"recent", b"waiting"]
