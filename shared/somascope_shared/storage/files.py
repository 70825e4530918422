"""Uploads and result files, each under a random id that says nothing of its content."""

import hashlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from obstore import open_writer
from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from somascope_shared.errors import (
    NotFound,
    Problem,
    StorageFull,
    StoreUnavailable,
    first_paragraph,
)
from somascope_shared.tables.files import StoredFile
from somascope_shared.uploads import Upload

CHUNK_BYTES = 1 << 20
PART_BYTES = 8 * CHUNK_BYTES
SYNCERS = 16
IN_MEMORY_BYTES = 32 << 20
OWNER = "installation"
"""The one object that is not a stored file. It holds the id of the record that owns the rest."""
_STORED_PATH = re.compile(r"[0-9a-f]{2}/([0-9a-f]{32})")


class FileStore:
    """An object store, in which a write is durable once it returns."""

    def __init__(self, store: LocalStore | S3Store, name: str) -> None:
        self._store, self.name = store, name

    def require_room(self, size: int) -> None:
        """Refuse new input that would eat into the room kept for results and deletions."""

    def put(self, project: str, content: bytes | IO[bytes]) -> StoredFile:
        """Write a file for good. Commit the returned row together with one that refers to it."""
        stored = self.write(project, content)
        self.make_durable([stored])
        return stored

    def write(self, project: str, content: bytes | IO[bytes]) -> StoredFile:
        """The first half of `put`, for many files that are then made durable together."""
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        stored = StoredFile(project=project)
        chunks = iter(lambda: source.read(CHUNK_BYTES), b"")
        stored.size, stored.sha256 = self.write_as(stored.id, chunks)
        return stored

    def write_as(self, file_id: str, chunks: Iterable[bytes | memoryview]) -> tuple[int, str]:
        """Write under this id, and give the size and SHA-256."""
        size, digest = 0, hashlib.sha256()
        with self._reaching():
            writer = open_writer(self._store, relative_path(file_id), buffer_size=PART_BYTES)
            for chunk in chunks:
                writer.write(chunk)
                digest.update(chunk)
                size += len(chunk)
            writer.close()
        return size, digest.hexdigest()

    def make_durable(self, files: Iterable[StoredFile]) -> None:
        """A committed row must never name a file that a crash lost."""

    def stream(self, file_id: str) -> Iterator[memoryview]:
        try:
            with self._reaching():
                response = self._store.get(relative_path(file_id))
        except FileNotFoundError:  # deleted since its row was read
            raise NotFound(StoredFile.kind) from None
        return map(memoryview, response.stream(CHUNK_BYTES))

    def read(self, file_id: str) -> bytes:
        with self._reaching():
            return b"".join(self.stream(file_id))

    def as_upload(self, stored: StoredFile, *, field: str, name: str) -> Upload:
        """A stored file in the form that readers take. It is fetched only when opened."""
        file_id, size = stored.id, stored.size

        def fetch() -> IO[bytes]:
            if size <= IN_MEMORY_BYTES:
                return io.BytesIO(self.read(file_id))
            copy = tempfile.TemporaryFile()  # noqa: SIM115 - the reader's to close
            with self._reaching():
                copy.writelines(self.stream(file_id))
            copy.seek(0)
            return copy

        return Upload(field, name, size, fetch, file_id)

    def delete(self, file_ids: Iterable[str]) -> None:
        if paths := list(map(relative_path, file_ids)):
            with self._reaching():
                self._store.delete(paths)

    def ids(self, before: datetime | None = None) -> Iterator[str]:
        """Every stored file, or the older ones. Objects that Somascope did not name are not."""
        with self._reaching():
            for page in self._store.list(chunk_size=1000):
                for entry in page:
                    ours = _STORED_PATH.fullmatch(entry["path"])
                    if ours and (before is None or entry["last_modified"] < before):
                        yield ours[1]

    def discard_unfinished(self, before: datetime) -> None:
        """Remove older writes that never completed. On S3, a lifecycle rule does that."""

    def owner(self) -> str | None:
        with self._reaching(), suppress(FileNotFoundError):
            return bytes(self._store.get(OWNER).bytes()).decode() or None
        return None

    def set_owner(self, installation: str) -> None:
        with self._reaching():
            self._store.put(OWNER, installation.encode())

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except (BaseError, OSError) as error:  # its writers and streams raise the latter
            if isinstance(self._store, S3Store) and getattr(error, "errno", None) is None:
                raise StoreUnavailable("The file store") from error
            raise


class Folder(FileStore):
    """A local disk, which can fill up and which obstore does not sync."""

    def __init__(self, folder: Path, reserve_bytes: int = 0) -> None:
        for each in (folder.parent, folder):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
        super().__init__(LocalStore(folder), str(folder))
        self._folder, self._reserve_bytes = folder, reserve_bytes
        self._lasting: set[Path] = set()  # subfolders whose own entry is known to be on the disk

    def require_room(self, size: int) -> None:
        if shutil.disk_usage(self._folder).free - size < self._reserve_bytes:
            raise StorageFull

    def make_durable(self, files: Iterable[StoredFile]) -> None:
        paths = [self._folder / relative_path(file.id) for file in files]
        folders = {path.parent for path in paths}
        paths += [*folders, *([self._folder] if folders - self._lasting else [])]
        if len(paths) <= SYNCERS:
            for path in paths:
                sync(path)
        else:  # syncs that wait side by side share one write of the file system's journal
            with ThreadPoolExecutor(SYNCERS) as pool:
                list(pool.map(sync, paths))
        self._lasting |= folders

    def delete(self, file_ids: Iterable[str]) -> None:
        for file_id in file_ids:  # obstore would stop at the first that is gone already
            (self._folder / relative_path(file_id)).unlink(missing_ok=True)

    def discard_unfinished(self, before: datetime) -> None:
        for path in self._folder.glob("??/*#*"):  # how obstore names a file that it is writing
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < before.timestamp():
                    path.unlink()


def open_files(url: str, reserve_bytes: int = 0) -> FileStore:
    """`file:///folder`, or `s3://[KEY:SECRET@]bucket[/prefix][?endpoint=URL&region=NAME]`."""
    parts = urlsplit(url)
    if parts.scheme == "file":
        return Folder(Path(unquote(parts.path)), reserve_bytes)
    config: Any = dict(parse_qsl(parts.query))
    if parts.username:
        config["access_key_id"] = unquote(parts.username)
        config["secret_access_key"] = unquote(parts.password or "")
    plain = config.get("endpoint", os.environ.get("AWS_ENDPOINT_URL", "")).startswith("http://")
    try:
        store = S3Store(
            parts.hostname,
            prefix=unquote(parts.path).strip("/") or None,
            config=config,
            # The default gives a whole transfer 30 s, which a large scan on a slow link outlasts.
            client_options={"allow_http": plain, "timeout": "1h", "read_timeout": "2min"},
            retry_config={"retry_timeout": timedelta(seconds=20)},
        )
    except (BaseError, ValueError) as error:
        detail = f"SOMASCOPE_FILES_URL: {first_paragraph(error)}"
        raise Problem(500, "not_configured", detail) from None
    return FileStore(store, f"s3://{parts.hostname}{parts.path}")


def relative_path(file_id: str) -> str:
    return f"{file_id[-2:]}/{file_id}"


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
