"""What is known about the sensor that frames came from, and reading them accordingly."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somascope_matti.sensor.cleaning import clean
from somascope_matti.sensor.grid import FULL_SCALE, PITCH_MM, Frame, regrid
from somascope_shared.arrays import Floats, Mask

Cells = NDArray[Any]
"""Readings as the sensor gave them, of any numeric type."""


@dataclass(frozen=True, kw_only=True)
class Sensor:
    row_pitch_mm: float = PITCH_MM
    column_pitch_mm: float = PITCH_MM
    full_scale: float = FULL_SCALE
    mirrored: bool | None = False
    """Whether a left foot looks like a right one. None when nobody has said."""
    rotation_deg: int = 0
    """The clockwise turn that brings the top edge to the top, after any mirroring is undone."""
    response_exponent: float = 1.0
    """Readings rise as pressure to this power."""
    tare: Floats | float = 0.0

    @property
    def pitches_mm(self) -> tuple[float, float]:
        """From row to row and from column to column, seen from above."""
        pitches = self.row_pitch_mm, self.column_pitch_mm
        return pitches[::-1] if self.rotation_deg % 180 else pitches

    def read(self, cells: Cells) -> Frame:
        """One frame cleaned, seen from above and on the common grid."""
        return self.from_above(self.clean(cells))

    def clean(self, cells: Cells, known_dead: Mask | None = None) -> Frame:
        """One frame cleaned, still on the sensor's own rows and columns."""
        return clean(self.counts(cells), known_dead)

    def counts(self, cells: Cells) -> Floats:
        """Readings less the tare, out of `FULL_SCALE`."""
        counts = cells.astype(np.float32, order="C")
        if isinstance(self.tare, np.ndarray) or self.tare:
            counts = np.maximum(counts - self.tare, 0)
        if self.full_scale != FULL_SCALE:
            counts *= FULL_SCALE / self.full_scale
        return counts

    def saturated(self, cells: Cells) -> Floats:
        """How much of each cell of the common grid is on sensors that read their full scale."""
        full = self.turned(cells == self.full_scale).astype(np.float32, order="C")
        rows, columns = (np.zeros(count, np.float32) for count in full.shape)
        return regrid(Frame(full, rows, columns, 0.0), *self.pitches_mm).level

    def turned(self, cells: Cells) -> Cells:
        """A frame's own cells, seen from above."""
        cells = cells[:, ::-1] if self.mirrored else cells
        return np.rot90(cells, -self.rotation_deg // 90) if self.rotation_deg else cells

    def as_sent(self, turned: Cells) -> Cells:
        """The inverse of `turned`."""
        cells = np.rot90(turned, self.rotation_deg // 90)
        return cells[:, ::-1] if self.mirrored else cells

    def from_above(self, frame: Frame) -> Frame:
        if self.mirrored or self.rotation_deg:
            turned = self.turned(frame.level), *self._lines(frame.dead_rows, frame.dead_columns)
            level, rows, columns = map(np.ascontiguousarray, turned)
            frame = Frame(level, rows, columns, frame.noise)
        return regrid(frame, *self.pitches_mm)

    def lines_from_above(
        self, grid: tuple[int, ...], rows: list[int], columns: list[int]
    ) -> tuple[list[int], list[int]]:
        """The numbers of some of the sensor's own rows and columns, as seen from above."""
        marked = np.isin(np.arange(grid[0]), rows), np.isin(np.arange(grid[1]), columns)
        down, across = (np.flatnonzero(lines).tolist() for lines in self._lines(*marked))
        return down, across

    def _lines(self, rows: Cells, columns: Cells) -> tuple[Cells, Cells]:
        columns = columns[::-1] if self.mirrored else columns
        for _ in range(self.rotation_deg // 90):
            rows, columns = columns, rows[::-1]
        return rows, columns


def likely_full_scale(cells: Cells) -> float:
    """The smallest usual range that holds these readings: 0 to 1, or 8, 10, 12 or 16 bits."""
    peak = float(cells.max(initial=0))
    if 0 < peak <= 1 and cells.dtype.kind == "f" and (cells % 1).any():
        return 1.0
    return next((2.0**bits - 1 for bits in (8, 10, 12, 16) if peak < 2**bits), peak)
