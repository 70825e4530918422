"""How a benchmark describes an operation's inputs."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.stage import Stage
from somascope import catalogue
from somascope_shared.operations import load_service


@dataclass(frozen=True)
class Call:
    ids: Mapping[str, str] = field(default_factory=dict)
    """For the route's path."""
    files: Mapping[str, list[Path]] = field(default_factory=dict)
    options: Mapping[str, object] = field(default_factory=dict)
    then: Callable[[], object] = lambda: None
    """Waits for the work that the operation leaves queued. It is timed with the call."""


@dataclass(frozen=True)
class Case:
    prepare: Callable[[Stage, Any], Call]
    """Called before each timed call, with the size. What is slow in it should be cached."""
    unit: str
    small: float
    usual: float | None
    """None where the operation has no input to grow."""
    linear: bool = True
    slow: bool = False
    """Even its smallest input takes too long for the standard set."""
    queues: str | None = None
    """An internal operation whose work is timed with this one's."""

    @property
    def tenfold(self) -> float | None:
        return self.usual and 10 * self.usual


def case(unit: str, small: float, usual: float | None, **more: Any) -> Callable[[Any], Case]:
    """Makes a function the case of the operation whose name it bears."""
    return lambda prepare: Case(prepare, unit, small, usual, **more)


def cases_of(service: str) -> dict[str, Case]:
    """A case for each operation that the service declares, and for each direct route."""
    module = importlib.import_module(f"benchmarks.operations.{service}")
    cases = {name: value for name, value in vars(module).items() if isinstance(value, Case)}
    cases["samples"] = Case(lambda stage, size: Call(), "request", 1, None)
    declared = {operation.name for operation in load_service(service).all_operations}
    declared |= {name for name, entry in catalogue.load()[service].items() if not entry["is_job"]}
    covered = {*cases, *(each.queues for each in cases.values() if each.queues)}
    if declared != covered:
        raise LookupError(
            f"{module.__name__} needs a case for each of {sorted(declared - covered)}, "
            f"and has none to time for {sorted(covered - declared)}."
        )
    return cases
