"""The Python client and the `somascope` command."""

from typing import TYPE_CHECKING, Any

from somascope.errors import (
    AccessDenied,
    ApiError,
    NotFound,
    Refused,
    SomascopeError,
    StillRunning,
    Unreachable,
)

if TYPE_CHECKING:
    from somascope.client import Batch, Client, Job

__all__ = [
    "AccessDenied",
    "ApiError",
    "Batch",
    "Client",
    "Job",
    "NotFound",
    "Refused",
    "SomascopeError",
    "StillRunning",
    "Unreachable",
]


def __getattr__(name: str) -> Any:
    """The client loads on first use, so that `somascope --help` need not wait for httpx."""
    if name not in __all__:
        raise AttributeError(name)
    from somascope import client

    return getattr(client, name)
