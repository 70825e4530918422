"""Keeping a record and a file store together.

A record sweeps away the files that it does not know, so one mistyped URL could otherwise cost
another suite all its files, or scatter this one's over two stores.
"""

from sqlalchemy import func, select

from somascope_shared.errors import Conflict, NotFound
from somascope_shared.storage.database import Database
from somascope_shared.storage.files import FileStore
from somascope_shared.tables.base import new_id
from somascope_shared.tables.files import Installation, StoredFile


def pair(database: Database, files: FileStore) -> None:
    """Mark the store as this record's, unless either has lived with another."""
    with database.write() as session:
        if session.scalar(select(Installation.id)) is None and files.owner() is None:
            newest = session.scalar(select(func.max(StoredFile.id)))  # as after a restore
            if _holds(files, newest) if newest else next(files.ids(), None) is None:
                session.add(Installation(id=(installation := new_id())))
                files.set_owner(installation)
    if not is_paired(database, files):
        raise _mismatch(database, files)


def is_paired(database: Database, files: FileStore) -> bool:
    """False if the store is not marked yet. One that is marked as another's is refused."""
    if (owner := files.owner()) is None:
        return False
    with database.read() as session:
        if owner != session.scalar(select(Installation.id)):
            raise _mismatch(database, files)
    return True


def _mismatch(database: Database, files: FileStore) -> Conflict:
    return Conflict(
        "wrong_file_store",
        f"{files.name} is not the file store of {database.name}. Check SOMASCOPE_DATABASE_URL and "
        "SOMASCOPE_FILES_URL. To move to other stores, use `somascope backup` and `restore`.",
    )


def _holds(files: FileStore, file_id: str) -> bool:
    try:
        files.stream(file_id)
    except NotFound:
        return False
    return True
