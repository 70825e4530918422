"""A suite of one service, with what it takes to make inputs for it and to send them."""

import uuid
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import somascope
from benchmarks.measuring import Cost, timed
from benchmarks.suite import Suite, running
from somascope.errors import error_for
from somascope_shared.sheets import write_csv


@dataclass(frozen=True, eq=False)
class Stage:
    """Where inputs are made: a suite for stored objects, and a folder for files."""

    suite: Suite
    client: somascope.Client
    seed: int

    def post(self, path: str, **body: object) -> Any:
        return self.client.request("POST", path, json=body).json()

    def run(self, path: str, inputs: Mapping[str, Any]) -> Any:
        """A job's result, by one plain request. Paths and bytes go as files, the rest as text."""
        parts = [
            (name, _part(each))
            for name, value in inputs.items()
            for each in (value if isinstance(value, list) else [value])
        ]
        answer = self.suite.api.post(path, files=parts, headers={"prefer": "wait=150"})
        if answer.is_error:
            raise error_for(answer.json())
        job = answer.json()
        return job["result"] if job["status"] == "succeeded" else self.client.wait(job["id"]).result

    def timed(self, path: str, inputs: Mapping[str, Any]) -> tuple[Cost, Any]:
        """What a job costs the whole suite, and its result."""
        return timed(lambda: self.run(path, inputs), self.suite.everything)

    def save(self, suffix: str, content: bytes) -> Path:
        path = self.suite.folder / f"{fresh_name()}{suffix}"
        path.write_bytes(content)
        return path

    def archive(self, members: Mapping[str, Path]) -> Path:
        path = self.save(".zip", b"")
        with zipfile.ZipFile(path, "w") as archive:
            for name, source in members.items():
                archive.write(source, name)
        return path

    def manifest(self, rows: Iterable[Mapping[str, Any]]) -> Path:
        rows = list(rows)
        return self.save(".csv", write_csv(list(rows[0]), (list(row.values()) for row in rows)))


def _part(value: object) -> tuple[str | None, bytes | str]:
    if isinstance(value, Path):
        return value.name, value.read_bytes()
    return ("file", value) if isinstance(value, bytes) else (None, str(value))


@contextmanager
def staged(service: str, seed: int) -> Iterator[Stage]:
    with running(service, workers=1) as suite, suite.python_client() as client:
        yield Stage(suite, client, seed)


def fresh_name() -> str:
    return uuid.uuid4().hex[:12]
