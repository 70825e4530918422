"""Starting model processes in milliseconds, as forks of a process that has the kit imported.

CUDA, SQLite's connections and threads do not survive a fork. So their parent is a copy of the
worker from before it had any of those, and it does nothing but fork them and collect them.
"""

import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any

from somascope_shared.allocator import keep_mid_sized_arrays
from somascope_shared.compute import thread_limits
from somascope_shared.parentage import take_title
from somascope_shared.worker import model_process
from somascope_shared.worker.orders import Order, Report

log = logging.getLogger(__name__)


class NurseryDied(SystemExit):
    """The worker can start no model process, so it exits and is started again."""


class Nursery:
    """Make it before opening any store. It ends with the worker, and its children with it."""

    def __init__(self, threads: int) -> None:
        self._line, theirs = Pipe()
        with theirs:
            _fork(partial(_tend, theirs, threads), closing=self._line)

    def start(self, service: str) -> "ModelProcess":
        ours, theirs = Pipe()
        try:
            with theirs:
                self._line.send(service)
                send_handle(self._line, theirs.fileno(), 0)
            return ModelProcess(self._line.recv(), ours, self._line)
        except (EOFError, OSError):
            raise NurseryDied("The parent of this worker's model processes has died.") from None


class ModelProcess:
    """The supervisor's handle on one."""

    def __init__(self, pid: int, pipe: Connection, nursery: Connection) -> None:
        self.pid, self._pipe, self._nursery = pid, pipe, nursery
        self.last_used = time.monotonic()
        self.processor_s = 0.0
        """In all its life, as of its last message or its end."""

    @property
    def alive(self) -> bool:
        """Ask between orders, when all there can be to read is the end of its pipe."""
        return not (self._pipe.closed or self._pipe.poll())

    def start(self, order: Order) -> None:
        with suppress(OSError):  # `receive` reports the death
            self._pipe.send(order)

    def receive(self, timeout_s: float) -> tuple[str, Any]:
        self.last_used = time.monotonic()
        try:
            if not self._pipe.poll(timeout_s):
                return "silence", None
            kind, value, self.processor_s = Report.read(self._pipe.recv_bytes())
        except (EOFError, OSError):
            return "died", None
        return kind, value

    def kill(self) -> None:
        with suppress(EOFError, OSError):  # it does not outlive the nursery
            self._nursery.send(self.pid)
            self.processor_s = max(self.processor_s, self._nursery.recv())
        self._pipe.close()


def _fork(live: Callable[[], object], closing: Connection) -> int:
    if pid := os.fork():
        return pid
    try:
        closing.close()
        live()
    except Exception:
        log.exception("a process failed")
    finally:
        os._exit(1)


def _tend(worker: Connection, threads: int) -> None:
    """Given a service's name, start its process. Given a pid, end that one."""
    take_title("nursery")
    for number in (signal.SIGINT, signal.SIGTERM):  # the worker says when its job must stop
        signal.signal(number, signal.SIG_IGN)
    os.environ.update(thread_limits(threads))
    gc.freeze()  # or the children's collections would copy every shared page
    children: set[int] = set()
    with suppress(EOFError, ConnectionError):  # the worker is gone
        while True:
            match worker.recv():
                case str(service):
                    pipe = recv_handle(worker)
                    pid = _fork(partial(_run_models, service, pipe, os.getpid()), closing=worker)
                    children.add(pid)
                    os.close(pipe)
                    worker.send(pid)
                case pid:
                    children.remove(pid)
                    worker.send(_end(pid))
    for pid in children:
        _end(pid)


def _end(pid: int) -> float:
    """Gives the processor time of its whole life."""
    os.kill(pid, signal.SIGKILL)
    used = os.wait4(pid, 0)[2]
    return used.ru_utime + used.ru_stime


def _run_models(service: str, pipe: int, parent: int) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.set_inheritable(pipe, sys.platform != "linux")
    if sys.platform != "linux":  # macOS's own libraries cannot be loaded after a fork
        arguments = ["-Pm", model_process.__name__, service, str(pipe), str(parent)]
        os.execv(sys.executable, [sys.executable, *arguments])
    take_title(f"model_process {service}")
    keep_mid_sized_arrays()
    model_process.main(service, pipe, parent)
