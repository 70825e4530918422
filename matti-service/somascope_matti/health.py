"""A mat's dead lines, learnt over time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from somascope_matti.cleaning import Flags
from somascope_matti.grid import Frame
from somascope_matti.sensor import Cells, Sensor

DEAD_AFTER = 30  # frames in which a line should have read something, and none in which it did


@dataclass
class Health:
    rows: int
    suspicion: NDArray[np.uint8]
    """For each row and then each column, the frames counted against it."""

    @classmethod
    def of(cls, grid: tuple[int, ...], dead_rows: list[int], dead_columns: list[int]) -> Self:
        suspicion = np.zeros(sum(grid), np.uint8)
        suspicion[dead_rows + [grid[0] + column for column in dead_columns]] = DEAD_AFTER
        return cls(grid[0], suspicion)

    @property
    def dead(self) -> tuple[Flags, Flags]:
        flags = self.suspicion >= DEAD_AFTER
        return flags[: self.rows], flags[self.rows :]

    @property
    def dead_lines(self) -> tuple[list[int], list[int]]:
        rows, columns = self.dead
        return np.flatnonzero(rows).tolist(), np.flatnonzero(columns).tolist()

    def read(self, sensor: Sensor, cells: Cells) -> Frame:
        """Read a frame with the known dead lines bridged, and learn from it."""
        reading = cells > sensor.tare
        self.suspicion[np.concatenate([reading.any(axis=1), reading.any(axis=0)])] = 0
        frame = sensor.clean(cells, self.dead)
        bridged = np.concatenate([frame.dead_rows, frame.dead_columns]) > 0
        self.suspicion += bridged & (self.suspicion < DEAD_AFTER)
        return sensor.from_above(frame)
