"""The programs that Somascope is timed against. Each runs in a process of its own."""

import json
import os
import re
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any, Self

import platformdirs
import psutil

from benchmarks.measuring import Cost, cost_of
from benchmarks.reporting import say

FOLDER = Path(__file__).parent


def python_with(name: str) -> Path:
    """The Python of an environment that holds the packages of `NAME.txt`, made on first need."""
    wanted = FOLDER / f"{name}.txt"
    folder = platformdirs.user_cache_path("somascope") / "peers" / name
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        say(f"Installing the packages of {wanted.name} in {folder}")
        venv.create(folder, symlinks=True, with_pip=True)
        install = ["-m", "pip", "install", "--quiet", "--no-compile", "--requirement", wanted]
        subprocess.run([python, *install], check=True)
        installed.write_text(wanted.read_text())
    return python


def version_of(package: str, name: str) -> str:
    pins = (FOLDER / f"{name}.txt").read_text()
    return re.findall(rf"^{package}==([\w.]+)", pins, re.MULTILINE)[0]


class Peer:
    """One of this folder's scripts, running and waiting to have its functions called."""

    def __init__(self, python: Path | str, script: str) -> None:
        reading, writing = os.pipe()  # libraries print what they like on standard output
        self._process = subprocess.Popen(
            [python, FOLDER / script, str(writing)],
            stdin=subprocess.PIPE,
            stdout=sys.stderr,
            pass_fds=[writing],
            text=True,
        )
        os.close(writing)
        self._answers = os.fdopen(reading)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
        self._answers.close()

    def __call__(self, function: str, *arguments: object) -> Any:
        print(json.dumps([function, arguments], default=str), file=self._process.stdin, flush=True)
        if not (line := self._answers.readline()):
            raise RuntimeError(f"The peer ended while running {function}.")
        return json.loads(line)

    def cost(self, function: str, *arguments: object) -> Cost:
        return cost_of(lambda: self(function, *arguments), self.processes)

    def processes(self) -> list[psutil.Process]:
        return [psutil.Process(self._process.pid)]
