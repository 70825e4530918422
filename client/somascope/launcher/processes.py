"""Child processes that are started again when they die, and never outlive the launcher."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

MAX_RESTART_DELAY_S = 5
STEADY_AFTER_S = 5  # a process that lived this long is started again at once

# Reads from the launcher until that ends, however it ends, and then clears up after it.
_JANITOR = 'trap "" TERM; read _; kill -TERM 0; sleep 3; rm -rf "$0"; kill -KILL 0'


@dataclass
class Child:
    name: str
    command: Sequence[str]
    pass_fds: Sequence[int] = ()
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    delay_s: float = 0
    restart_at: float | None = None


class ProcessGroup:
    """The children share a process group of their own, so Ctrl-C reaches the launcher alone."""

    def __init__(self, env: Mapping[str, str], scratch: Path, say: Callable[[str], None]) -> None:
        self._env, self._say = env, say
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, scratch], stdin=subprocess.PIPE, process_group=0
        )
        self.children: dict[str, Child] = {}

    def spawn(
        self, command: Sequence[str], pass_fds: Sequence[int] = ()
    ) -> subprocess.Popen[bytes]:
        """Start a process in the group, to run once."""
        return subprocess.Popen(
            command,
            env=self._env,
            stdin=subprocess.DEVNULL,
            pass_fds=pass_fds,
            process_group=self._janitor.pid,
            umask=0o077,
        )

    def keep_running(self, name: str, command: Sequence[str], pass_fds: Sequence[int] = ()) -> None:
        self.children[name] = Child(name, command, pass_fds)
        self._start(self.children[name])

    def revive(self) -> None:
        """Start again whatever has died, waiting longer each time that it dies young."""
        now = time.monotonic()
        for child in self.children.values():
            if child.process is None or child.process.poll() is None:
                continue
            if child.restart_at is None:
                young = now - child.started_at < STEADY_AFTER_S
                child.delay_s = min(MAX_RESTART_DELAY_S, 0.1 + 2 * child.delay_s) if young else 0
                child.restart_at = now + child.delay_s
                self._say(f"{child.name} ended ({child.process.returncode}); starting it again.")
            if now >= child.restart_at:
                self._start(child)

    def stop(self, names: Iterable[str], grace_s: float) -> None:
        """Ask these children to end, and wait a while for them. `close` deals with the rest."""
        processes = [process for name in names if (process := self.children[name].process)]
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + grace_s
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))

    def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):  # macOS, for a group of zombies
            os.killpg(self._janitor.pid, signal.SIGKILL)
        self._janitor.communicate()
        self.stop(self.children, grace_s=5)

    def _start(self, child: Child) -> None:
        child.process = self.spawn(child.command, child.pass_fds)
        child.started_at, child.restart_at = time.monotonic(), None
