"""Names for the kinds of array that the services' steps hand to each other, and their files."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Complexes = NDArray[np.complex128]
"""Points of the plane as x + iy, in which turning and scaling are one multiplication."""
Pixels = NDArray[Any]
"""(rows, columns) or (rows, columns, channels), of whichever type the source gave."""
Picture = NDArray[np.uint8]
"""(rows, columns, 3) RGB."""


def encode_npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
