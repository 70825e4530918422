"""Uploads and result files, each under a random id that says nothing of its content."""

import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO

from obstore import open_writer
from obstore.store import LocalStore

from somascope_shared.errors import NotFound, StorageFull
from somascope_shared.tables.files import StoredFile
from somascope_shared.uploads import Upload

CHUNK_BYTES = 1 << 20
SYNCERS = 16
IN_MEMORY_BYTES = 32 << 20


class FileStore:
    def __init__(self, folder: Path, reserve_bytes: int = 0) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder, self._reserve_bytes = folder, reserve_bytes
        self._store = LocalStore(folder)

    def require_room(self, size: int) -> None:
        """Refuse new input that would eat into the room kept for results and deletions."""
        if shutil.disk_usage(self._folder).free - size < self._reserve_bytes:
            raise StorageFull

    def put(self, project: str, content: bytes | IO[bytes]) -> StoredFile:
        """Write a file to disk. Commit the returned row together with one that refers to it."""
        stored = self.write(project, content)
        self.make_durable([stored])
        return stored

    def write(self, project: str, content: bytes | IO[bytes]) -> StoredFile:
        """The first half of `put`, for many files that are then made durable together."""
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        stored, digest = StoredFile(project=project, size=0), hashlib.sha256()
        writer = open_writer(self._store, relative_path(stored.id), buffer_size=8 * CHUNK_BYTES)
        while chunk := source.read(CHUNK_BYTES):
            writer.write(chunk)
            digest.update(chunk)
            stored.size += len(chunk)
        writer.close()
        stored.sha256 = digest.hexdigest()
        return stored

    def make_durable(self, files: Iterable[StoredFile]) -> None:
        """obstore does not sync, and a committed row must never name a file that a crash lost."""
        paths = [self._folder / relative_path(file.id) for file in files]
        folders = {folder for path in paths for folder in (path.parent, self._folder)}
        if len(paths) <= SYNCERS:
            for path in (*paths, *folders):
                sync(path)
        else:  # syncs that wait side by side share one write of the file system's journal
            with ThreadPoolExecutor(SYNCERS) as pool:
                list(pool.map(sync, (*paths, *folders)))

    def stream(self, file_id: str) -> Iterator[memoryview]:
        try:
            response = self._store.get(relative_path(file_id))
        except FileNotFoundError:  # deleted since its row was read
            raise NotFound(StoredFile.kind) from None
        return map(memoryview, response.stream(CHUNK_BYTES))

    def read(self, file_id: str) -> bytes:
        return b"".join(self.stream(file_id))

    def as_upload(self, stored: StoredFile, *, field: str, name: str) -> Upload:
        """A stored file in the form that readers take. It is fetched only when opened."""
        file_id, size = stored.id, stored.size

        def fetch() -> IO[bytes]:
            if size <= IN_MEMORY_BYTES:
                return io.BytesIO(self.read(file_id))
            copy = tempfile.TemporaryFile()  # noqa: SIM115 - the reader's to close
            copy.writelines(self.stream(file_id))
            copy.seek(0)
            return copy

        return Upload(field, name, size, fetch, file_id)

    def delete(self, file_ids: Iterable[str]) -> None:
        for file_id in file_ids:
            with suppress(FileNotFoundError):
                self._store.delete(relative_path(file_id))

    def written_before(self, moment: datetime) -> Iterator[str]:
        """The ids of older files. On the way, older writes that never completed are removed."""
        for path in self._folder.glob("*/*"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime >= moment.timestamp():
                    continue
                if "#" in path.name:  # how obstore names a file that it is still writing
                    path.unlink()
                else:
                    yield path.name


def relative_path(file_id: str) -> str:
    return f"{file_id[-2:]}/{file_id}"


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
