"""Finding the suite to call: as told, or else the one that this user runs on this machine."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from somascope.errors import Unreachable

DEFAULT_URL = "http://127.0.0.1:8000"


class LocalSuite(NamedTuple):
    url: str
    key: str


def locate(url: str | None, key: str | None) -> tuple[str, str]:
    """A URL and a key. A local suite's key is only ever paired with that suite's own URL."""
    url = (url or os.environ.get("SOMASCOPE_URL", "")).strip().rstrip("/")
    key = (key or os.environ.get("SOMASCOPE_KEY", "")).strip()
    if url and key:
        return url, key
    same_host = url.replace("://localhost", "://127.0.0.1")
    suites = [suite for suite in _running() if not url or suite.url == same_host]
    if len(suites) > 1:
        urls = ", ".join(suite.url for suite in suites)
        raise Unreachable(f"Several suites run here ({urls}). Choose one with SOMASCOPE_URL.")
    return (suites[0].url, key or suites[0].key) if suites else (url or DEFAULT_URL, key)


@contextmanager
def advertised(suite: LocalSuite) -> Iterator[None]:
    """Leave a note, which only this user can read, for as long as the suite runs."""
    note = _notes() / f"{os.getpid()}.json"
    with suppress(OSError):  # a service account may have no home, and then no use for the note
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.touch(mode=0o600)
        note.write_text(json.dumps(suite))
    try:
        yield
    finally:
        with suppress(OSError):
            note.unlink()


def _notes() -> Path:
    return platformdirs.user_state_path("somascope") / "running"


def _running() -> Iterator[LocalSuite]:
    for note in sorted(_notes().glob("*.json")):
        try:
            os.kill(int(note.stem), 0)  # signal 0 only asks whether the process exists
            yield LocalSuite(*json.loads(note.read_text()))
        except ProcessLookupError:
            note.unlink(missing_ok=True)
        except (OSError, ValueError):
            continue
