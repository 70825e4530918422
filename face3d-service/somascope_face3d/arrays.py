"""Names for the array types that the steps hand to each other, and the compiler settings."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything that lets loops vectorise, but not the promise that no value is NaN or infinite.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile a loop, cached on disk. Kernels stick to scalar code, which compiles quickly."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compiler(function))
