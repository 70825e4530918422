"""How a service declares what it offers. Routes, OpenAPI and worker dispatch derive from this."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict

SERVICE_NAMES = ("hair", "face3d", "matti", "cleft")

QueueName = Literal["cpu", "gpu"]


class Schema(BaseModel):
    """The base of requests and results: unknown fields, NaN and infinity are errors.

    A docstring under a field becomes its description in OpenAPI.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


@dataclass
class Run:
    """What an operation's function is handed to report on the job it is running."""

    progress: Callable[[float], None] = lambda fraction: None
    """Call with the share of the work done, from 0 to 1, as often as is convenient."""
    files: dict[str, bytes] = field(default_factory=dict)
    """Pictures and tables to return, by file name."""
    models: dict[str, str] = field(default_factory=dict)
    """The version or digest of each model used, for the job's provenance."""


@dataclass(frozen=True, kw_only=True)
class Operation:
    """One kind of job, served at `POST /v1/SERVICE/NAME`."""

    name: str
    summary: str
    request: type[Schema]
    """The input files (fields of type `Upload`) and options. Its docstring describes the route."""
    result: type[Schema]
    """Its top-level numbers and strings are the headline measures of a batch's `results.csv`."""
    function: str
    """`"module:name"` of `function(request, run: Run) -> result`. Only workers import it."""
    queue: QueueName = "cpu"
    """`gpu` is for work that gains from one; it runs on the processor where there is none."""
    time_limit_s: float = 300


@dataclass(frozen=True, kw_only=True)
class Service:
    """What `somascope_NAME.operations.SERVICE` holds."""

    name: str
    summary: str
    operations: tuple[Operation, ...] = ()
    prepare: str | None = None
    """`"module:name"` of a function that fetches weights and fills compilation caches on disk."""

    def operation(self, name: str) -> Operation:
        return next(operation for operation in self.operations if operation.name == name)


def load_service(name: str) -> Service:
    """A service's declaration, found by name so that the kit depends on no service."""
    service: Service = pkgutil.resolve_name(f"somascope_{name}.operations:SERVICE")
    return service
