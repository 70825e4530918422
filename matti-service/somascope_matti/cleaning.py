"""Noise removal and the bridging of dead lines, on a sensor's own grid."""

import math

import numpy as np
from numpy.typing import NDArray

from somascope_matti.compiled import compiled
from somascope_matti.grid import Floats, Frame

Flags = NDArray[np.bool_]

TILE = 4  # cells: small enough that a third of the tiles are unloaded even under a seated adult
NOISE_SIGMAS = 4.0  # a neighbourhood's sum must clear the noise by this much to count as load
WIDEST_GAP = 3  # lines: interpolating across more would invent a foot's shape
CROSSING_SHARE = 0.15  # of the frame's peak, on both sides of a silent line, to call it dead


def clean(cells: Floats, known_dead: tuple[Flags, Flags] | None = None) -> Frame:
    """Bridge dead lines and zero every cell that holds only noise.

    `known_dead` marks the rows and columns that earlier frames showed to be dead.
    """
    baseline, noise, chatter = _background(cells)
    rows, columns = _dead_rows(cells, chatter), _dead_rows(cells.T, chatter)
    if known_dead is not None:
        rows |= known_dead[0]
        columns |= known_dead[1]
    level = _denoised(_bridged(cells, rows, columns), baseline, noise)
    return Frame(level, rows.astype(np.float32), columns.astype(np.float32), noise)


def _background(cells: Floats) -> tuple[float, float, float]:
    """The mean, the deviation and the share that reads above zero, in the quietest tiles."""
    sums = _tile_sums(cells)
    if sums.shape[1] < TILE * TILE:  # one foot could cover all of so small a sensor
        return 0.0, 0.0, 0.0
    third = sums.shape[1] // 3
    # Twice the lower tercile takes in nearly all unloaded tiles, so the estimate is not biased low.
    quiet = sums[0] <= 2 * abs(np.partition(sums[0], third)[third])
    mean, square, chatter = (sums @ quiet / (np.count_nonzero(quiet) * TILE * TILE)).tolist()
    return mean, math.sqrt(max(square - mean * mean, 0.0)), chatter


@compiled
def _tile_sums(cells: Floats) -> Floats:
    """(3, tiles): the sum of the readings, of their squares, and of how many are above zero."""
    down, across = cells.shape[0] // TILE, cells.shape[1] // TILE
    sums = np.zeros((3, down * across), np.float32)
    for tile in range(down * across):
        top, left = tile // across * TILE, tile % across * TILE
        total = squares = reading = np.float32(0)
        for row in range(top, top + TILE):
            for column in range(left, left + TILE):
                value = cells[row, column]
                total += value
                squares += value * value
                reading += np.float32(value > 0)
        sums[0, tile], sums[1, tile], sums[2, tile] = total, squares, reading
    return sums


@compiled
def _dead_rows(cells: Floats, chatter: float) -> Flags:
    """Rows that read nothing, although noise or the load on both sides says that they should."""
    count, width = cells.shape
    silent = np.ones(count, np.bool_)
    for row in range(count):
        for column in range(width):
            if cells[row, column] > 0:
                silent[row] = False
                break
    if (1 - chatter) ** width < 1e-4:
        return silent
    dead = np.zeros(count, np.bool_)
    firm = CROSSING_SHARE * cells.max()
    live = np.flatnonzero(~silent)
    for index in range(len(live) - 1):
        above, below = live[index], live[index + 1]
        if 1 < below - above <= WIDEST_GAP:
            dead[above + 1 : below] = np.minimum(cells[above], cells[below]).max() > firm
    return dead


@compiled
def _bridged(cells: Floats, rows: Flags, columns: Flags) -> Floats:
    bridged = cells.copy()
    _bridge_rows(bridged, rows)
    _bridge_rows(bridged.T, columns)
    return bridged


@compiled
def _bridge_rows(cells: Floats, dead: Flags) -> None:
    live = np.flatnonzero(~dead)
    for index in range(len(live) - 1):
        above, below = live[index], live[index + 1]
        if below - above > WIDEST_GAP + 1:
            continue
        # A heel is three cells wide, so a straight line across one would cut off its peak.
        curved = 0 < index < len(live) - 2 and live[index + 2] - live[index - 1] == 4
        for row in range(above + 1, below):
            share = (row - above) / (below - above)
            for column in range(cells.shape[1]):
                value = (1 - share) * cells[above, column] + share * cells[below, column]
                if curved:
                    value += (2 * value - cells[above - 1, column] - cells[below + 1, column]) / 6
                cells[row, column] = max(value, 0)


@compiled
def _denoised(cells: Floats, baseline: float, noise: float) -> Floats:
    """Keep the cells whose 3 x 3 neighbourhood is loaded: that spares a faint midfoot."""
    excess = cells - np.float32(baseline)
    around = box_sums(excess, 1)
    floor = NOISE_SIGMAS * 3 * noise
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            if around[row, column] <= floor or excess[row, column] < 0:
                excess[row, column] = 0
    return excess


@compiled
def box_sums(cells: Floats, radius: int) -> Floats:
    """The sum over the square that reaches `radius` cells from each cell."""
    count, width = cells.shape
    sums = np.zeros((count, width), np.float32)
    line = np.empty(width + 2 * radius, np.float32)
    for row in range(count):
        line[:] = 0
        for other in range(max(0, row - radius), min(count, row + radius + 1)):
            for column in range(width):
                line[column + radius] += cells[other, column]
        for shift in range(2 * radius + 1):
            for column in range(width):
                sums[row, column] += line[column + shift]
    return sums
