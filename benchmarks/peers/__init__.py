"""The programs that Somascope is timed against. Each runs in a process of its own."""

import subprocess
import venv
from pathlib import Path

import platformdirs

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
    lines = (FOLDER / f"{name}.txt").read_text().splitlines()
    return next(line.partition("==")[2] for line in lines if line.startswith(f"{package}=="))
