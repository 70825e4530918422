"""Child processes that are started again when they die, and never outlive the launcher."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import click

MAX_RESTART_DELAY_S = 5
STEADY_AFTER_S = 5  # a process that lived this long is started again at once

# Reads from the launcher until that ends, however it ends, and then clears up after it.
_JANITOR = 'trap "" TERM; read _; kill -TERM 0; sleep 3; rm -rf "$0"; kill -KILL 0'


class Process(Protocol):
    def poll(self) -> int | None: ...

    def terminate(self) -> None: ...


@dataclass
class _Child:
    start: Callable[[], Process]
    process: Process
    started_at: float
    delay_s: float = 0
    restart_at: float | None = None


class Keeper:
    def __init__(self) -> None:
        self._children: dict[str, _Child] = {}

    def keep_running(self, name: str, start: Callable[[], Process]) -> None:
        self._children[name] = _Child(start, start(), time.monotonic())

    def revive(self) -> None:
        """Start again whatever has died, waiting longer each time that it dies young."""
        now = time.monotonic()
        for name, child in self._children.items():
            if (status := child.process.poll()) is None:
                continue
            if child.restart_at is None:
                young = now - child.started_at < STEADY_AFTER_S
                child.delay_s = min(MAX_RESTART_DELAY_S, 0.1 + 2 * child.delay_s) if young else 0
                child.restart_at = now + child.delay_s
                click.echo(f"{name} ended ({status}); starting it again.", err=True)
            if now >= child.restart_at:
                child.process, child.started_at, child.restart_at = child.start(), now, None

    def stop(self, names: Iterable[str], grace_s: float) -> None:
        """Ask these children to end, and wait a while for them."""
        processes = [self._children[name].process for name in names]
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + grace_s
        while any(each.poll() is None for each in processes) and time.monotonic() < deadline:
            time.sleep(0.02)


class ProcessGroup(Keeper):
    """The children share a process group of their own, so Ctrl-C reaches the launcher alone."""

    def __init__(self, env: Mapping[str, str], scratch: Path) -> None:
        super().__init__()
        self._env = env
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, scratch], stdin=subprocess.PIPE, process_group=0
        )

    def spawn(
        self, command: Sequence[str], pass_fds: Sequence[int] = ()
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            env=self._env,
            stdin=subprocess.DEVNULL,
            pass_fds=pass_fds,
            process_group=self._janitor.pid,
            umask=0o077,
        )

    def close(self) -> None:
        """Kill all that is left."""
        with suppress(ProcessLookupError, PermissionError):  # macOS, for a group of zombies
            os.killpg(self._janitor.pid, signal.SIGKILL)
        self._janitor.communicate()
        self.stop(self._children, grace_s=5)
