"""Backups: a folder laid out like a data folder, holding one moment's record and its files."""

import hashlib
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from somascope_shared.backend import Backend
from somascope_shared.errors import Conflict
from somascope_shared.storage.files import relative_path, sync

RECORD, FILES = "somascope.db", "files"
TRIES = 5


def back_up(backend: Backend, target: Path) -> int:
    """Copy everything while the suite goes on running, and count the files."""
    with _filling(target):
        record = target / f"{RECORD}.partial"
        for _ in range(TRIES):
            record.unlink(missing_ok=True)
            backend.db.snapshot(record)
            try:
                return _complete(record, backend.settings.data_dir, target)
            except FileNotFoundError:  # deleted since the snapshot, so take a newer one
                continue
        raise Conflict("backup_failed", "Files keep vanishing during the backup, or one is lost.")


def restore(source: Path, data_dir: Path) -> int:
    """Fill an empty data folder from a backup, checking every file, and count the files."""
    if not (source / RECORD).is_file():
        raise Conflict("not_a_backup", f"{source} is not a complete Somascope backup.")
    with _filling(data_dir):
        record = Path(shutil.copy(source / RECORD, data_dir / f"{RECORD}.partial"))
        try:
            return _complete(record, source, data_dir)
        except (FileNotFoundError, sqlite3.DatabaseError) as error:
            raise Conflict("damaged_backup", f"The backup is damaged: {error}.") from None


@contextmanager
def _filling(folder: Path) -> Iterator[None]:
    """Never write over anything, and leave nothing half-made."""
    if folder.exists() and any(folder.iterdir()):
        raise Conflict("not_empty", f"{folder} is not empty. Choose a new folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    try:
        yield
    except BaseException:
        shutil.rmtree(folder / FILES, ignore_errors=True)
        (folder / f"{RECORD}.partial").unlink(missing_ok=True)
        raise


def _complete(record: Path, source: Path, target: Path) -> int:
    """Bring over exactly the files that `record` names. It gets its proper name last of all."""
    with closing(sqlite3.connect(record)) as connection:
        if connection.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("the record fails its check")
        rows = connection.execute("SELECT id, sha256 FROM files").fetchall()
    wanted = {Path(FILES, relative_path(file_id)): digest for file_id, digest in rows}
    for name, digest in wanted.items():
        if not (target / name).exists():
            _copy_checked(source / name, target / name, digest)
    for path in target.glob(f"{FILES}/*/*"):
        if path.relative_to(target) not in wanted:
            path.unlink()
    for path in (*target.glob(f"{FILES}/**/"), record):
        sync(path)
    record.rename(target / RECORD)
    sync(target)
    return len(wanted)


def _copy_checked(source: Path, target: Path, digest: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with shutil.copyfile(source, target).open("rb") as copy:
        if hashlib.file_digest(copy, "sha256").hexdigest() != digest:
            raise Conflict("damaged_file", f"{source} has changed since it was stored.")
    sync(target)
