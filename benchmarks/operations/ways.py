"""The four ways to call an operation. Each returns once the result is in the caller's hands."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.operations.cases import Call
from benchmarks.stage import Stage
from somascope.catalogue import ARRAY_BODY, Entry
from tests.running_suite import KEY, SOMASCOPE, environment

Timed = Callable[[], object]


@dataclass(frozen=True)
class Caller:
    """Each method gets a call ready, and gives the part of it to time."""

    stage: Stage
    command: tuple[str, str]
    entry: Entry

    def ways(self) -> dict[str, Callable[[Call], Timed] | None]:
        return {
            "HTTP": self.http,
            "Batch": self.batch if self.entry["has_batch"] else None,
            "Python client": self.client,
            "Command line": self.command_line,
        }

    def http(self, call: Call) -> Timed:
        if not self.entry["is_job"]:
            return lambda: self.stage.suite.api.post(**self._direct(call)).raise_for_status().json()
        return partial(self.stage.run, self._path(call), {**call.files, **_texts(call)})

    def batch(self, call: Call) -> Timed:
        client = self.stage.client
        archive = self.stage.archive({p.name: p for paths in call.files.values() for p in paths})
        row = {name: "|".join(path.name for path in paths) for name, paths in call.files.items()}
        manifest = self.stage.manifest([row])

        def run() -> None:
            batch = client.submit_batch(self._path(call), archive, manifest, **_texts(call))
            succeeded = client.wait_for_batch(batch.id).counts["succeeded"]
            results = client.request("GET", f"/v1/batches/{batch.id}/results.csv").text
            if not succeeded:
                raise RuntimeError(f"{' '.join(self.command)}: {results}")

        return run

    def client(self, call: Call) -> Timed:
        client = self.stage.client
        if not self.entry["is_job"]:

            def post() -> object:
                parts = self._direct(call)
                return client.request("POST", parts.pop("url"), **parts).json()

            return post
        return partial(client.run, self._path(call), {**call.files, **_texts(call)})

    def command_line(self, call: Call) -> Timed:
        arguments = {name: [value] for name, value in call.ids.items()} | dict(call.files)
        words = [
            word if each["required"] else _option(each["name"], word)
            for each in self.entry["inputs"]
            for word in arguments.get(each["name"], ())
        ]
        words += [_option(name, text) for name, text in _texts(call).items()]
        return partial(
            subprocess.run,
            [*SOMASCOPE, *self.command, *words, "--json"],
            env=environment(url=self.stage.suite.url, key=KEY),
            stdout=subprocess.DEVNULL,
            check=True,
        )

    def _path(self, call: Call) -> str:
        return self.entry["path"].format(**call.ids)

    def _direct(self, call: Call) -> dict:
        ((body,),) = call.files.values()
        return {
            "url": self._path(call),
            "params": _texts(call),
            "content": body.read_bytes(),
            "headers": {"content-type": ARRAY_BODY},
        }


def _option(name: str, value: object) -> str:
    return f"--{name.replace('_', '-')}={value}"


def _texts(call: Call) -> dict[str, str]:
    return {name: str(value) for name, value in call.options.items()}
