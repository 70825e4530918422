"""The one way of timing: wall time, and the processor time of the processes that do the work."""

import ctypes
import math
import os
import resource
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TypeVar

import psutil

_LIBC = ctypes.CDLL(None)

Key = TypeVar("Key")
Result = TypeVar("Result")
Processes = Callable[[], Iterable[psutil.Process]]
"""Asked before and after the work, since processes come and go."""


@dataclass(frozen=True)
class Plan:
    """What every benchmark is handed."""

    seed: int
    quick: bool = False
    """Few repeats and small inputs: for trying a benchmark, and not for figures."""

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float = 0
    """The most memory held by the process that worked most."""

    def __truediv__(self, count: float) -> "Cost":
        return Cost(self.wall_s / count, self.cpu_s / count, self.peak_mb)


def family(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def cpu_seconds(processes: Iterable[psutil.Process]) -> dict[int, float]:
    """Each process's time so far, by its own clock: psutil counts in steps of 10 ms."""
    used, clock = {}, ctypes.c_int()
    for process in processes:
        if _LIBC.clock_getcpuclockid(process.pid, ctypes.byref(clock)) == 0:
            with suppress(OSError):  # it has just ended
                used[process.pid] = time.clock_gettime(clock.value)
    if os.getpid() in used:  # with the commands that it ran and waited for
        used[os.getpid()] += sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return used


def timed(work: Callable[[], Result], processes: Processes) -> tuple[Cost, Result]:
    for process in (watched := list(processes())):
        with suppress(OSError):
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # resets its peak memory
    before, began = cpu_seconds(watched), time.perf_counter()
    result = work()
    wall_s, after = time.perf_counter() - began, cpu_seconds(watched)
    after |= cpu_seconds(process for process in processes() if process.pid not in after)
    used = {pid: seconds - before.get(pid, 0) for pid, seconds in after.items()}
    busiest = max(used, key=lambda pid: (pid != os.getpid(), used[pid]))
    return Cost(wall_s, sum(used.values()), _peak_mb(busiest)), result


def cost_of(work: Callable[[], object], processes: Processes) -> Cost:
    return timed(work, processes)[0]


def cost_here(work: Callable[[], object]) -> Cost:
    """Of work that this process does itself."""
    return cost_of(work, lambda: [psutil.Process()])


def _peak_mb(pid: int) -> float:
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    except (OSError, IndexError):  # it has ended
        return math.nan


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def race(rounds: int, runners: Mapping[Key, Callable[[], Cost]]) -> dict[Key, list[Cost]]:
    """Each runner's costs, taken turn about so that a passing disturbance falls on all alike."""
    costs: dict[Key, list[Cost]] = {key: [] for key in runners}
    for _ in range(rounds):
        for key, runner in runners.items():
            costs[key].append(runner())
    return costs


def pss_mb(processes: Iterable[psutil.Process]) -> float:
    """Memory in use, with each shared page divided among the processes that share it."""
    return sum(process.memory_full_info().pss for process in processes) / 1e6
