"""Names for the arrays that the steps hand to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Points = Floats
"""(..., 2) as x, y in pixels, with y down and pixel centres on integers."""
Pixels = NDArray[Any]
"""(rows, columns) or (rows, columns, channels), of whichever type OpenCV was given."""


def norm(vectors: Floats) -> Floats:
    """The lengths of (..., 2) vectors."""
    lengths: Floats = np.hypot(vectors[..., 0], vectors[..., 1])
    return lengths


def unit(vectors: Floats) -> Floats:
    """(..., 2) vectors scaled to length 1. One of no length points along x."""
    nudged = vectors + np.array([1e-6, 0])
    return np.asarray(nudged / norm(nudged)[..., None])


def square_to(vectors: Floats) -> Floats:
    """(..., 2) vectors turned a quarter turn."""
    return np.stack([-vectors[..., 1], vectors[..., 0]], axis=-1)


def dot(first: Floats, second: Floats) -> Floats:
    products: Floats = first[..., 0] * second[..., 0] + first[..., 1] * second[..., 1]
    return products


def as_complex(points: Floats) -> NDArray[np.complex128]:
    """x + iy, in which turning and scaling are one multiplication."""
    return np.asarray(points[..., 0] + 1j * points[..., 1], np.complex128)


def as_points(numbers: NDArray[np.complex128]) -> Floats:
    return np.ascontiguousarray(numbers[..., None], np.complex128).view(np.float64)


@dataclass(frozen=True)
class Rows:
    """A dataclass whose fields are arrays of one length, picked from and joined like a table."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Flags | Indices) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        return self.joined([self, other])

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(table, name) for table in tables]) for name in names))
