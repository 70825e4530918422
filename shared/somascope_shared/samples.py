"""What `somascope demo` sends. Each service's `demo.py` has `samples() -> list[Sample]`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One simulated request, and how to put its result into words."""

    title: str
    operation: str
    """The path after `/v1/SERVICE/`."""
    describe: Callable[[Mapping[str, Any]], str]
    """A line or two on the result, beside the simulator's truth."""
    options: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[tuple[str, str, bytes]] = ()
    """For a job: the field, file name and content of each input."""
    body: tuple[str, bytes] | None = None
    """For a route that answers directly: the media type and content. The options go in the query,
    and the same request with `Accept: image/png` gives its picture."""
