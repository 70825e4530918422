"""Numba's decorator, as this package uses it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use and cache on the disk. The function keeps its types."""
    return cast(Function, numba.njit(cache=True, fastmath=True)(function))
