"""Numba's decorator, as the services use it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything that lets loops vectorise, but not the promise that no value is NaN or infinite.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def compiled(function: Function) -> Function:
    """Compile a loop on first use, cached on disk. Dividing by zero gives infinity, as in numpy."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compiler(function))
