"""Distances along a surface that is given as a grid of points.

The update is that of fast marching with circular wavefronts, applied in raster sweeps instead of
from a heap (Weber, Devir, Bronstein, Bronstein and Kimmel, 2008). The order of a sweep does not
depend on the source, so the processor's vector lanes each carry a different one.
"""

import numpy as np

from somascope_shared.arrays import Floats, Indices
from somascope_shared.compiled import compiled

LANES = 128
UNREACHED_MM = 1e4
# The (row, column) direction of each sweep. The first four reach everywhere; the repeats let
# paths bend round the nose.
SWEEPS = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)] * 2)


def geodesic_table(points_mm: Floats, sources: Indices | None = None) -> Floats:
    """(nodes, sources) distances in mm on a (rows, columns, 3) surface; by default, all pairs.

    Nodes are numbered row by row.
    """
    rows, columns, _ = points_mm.shape
    sources = np.arange(rows * columns) if sources is None else sources
    triangles = _unfold(points_mm)
    table = np.empty((rows, columns, len(sources)), np.float32)
    for start in range(0, len(sources), LANES):
        row, column = np.divmod(sources[start : start + LANES], columns)
        lanes = -(-len(row) // 32) * 32
        distances = np.full((rows + 2, columns + 2, lanes), UNREACHED_MM, np.float32)
        distances[row + 1, column + 1, np.arange(len(row))] = 0
        for number, (down, right) in enumerate(SWEEPS):
            # At first, nothing lies upstream of the sources.
            first = (row.min() if down > 0 else rows - 1 - row.max()) if number < 4 else 0
            _sweep(distances, triangles[number % 4], int(down), int(right), int(first))
        table[..., start : start + LANES] = distances[1:-1, 1:-1, : len(row)]
    return table.reshape(rows * columns, -1)


def _unfold(points: Floats) -> Floats:
    """(4 sweeps, rows, columns, 2, 6): the two triangles upstream of each node, laid flat.

    Each has the node's diagonal neighbour at the origin and a side neighbour at (base, 0), and
    holds base, 1 / (2 base), the node's x and y, and its distances to those two neighbours.
    """
    rows, columns, _ = points.shape
    padded = np.pad(points, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")

    def towards(down: int, right: int) -> Floats:
        return padded[1 - down : 1 - down + rows, 1 - right : 1 - right + columns] - points

    def length(vectors: Floats) -> Floats:
        return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)))

    flat = np.empty((4, rows, columns, 2, 6), np.float32)
    for number, (down, right) in enumerate(SWEEPS[:4]):
        diagonal = towards(down, right)
        far = length(diagonal)
        for k, side in enumerate((towards(down, 0), towards(0, right))):
            near, base = length(side), length(side - diagonal)
            x = (far**2 - near**2 + base**2) / (2 * base)
            y = np.sqrt(np.maximum(far**2 - x**2, 0))
            flat[number, :, :, k] = np.stack([base, 0.5 / base, x, y, far, near], axis=-1)
    return flat


@compiled
def _sweep(distances: Floats, triangles: Floats, down: int, right: int, first_row: int) -> None:
    rows, columns = triangles.shape[:2]
    zero = np.float32(0)
    for i in range(first_row, rows):
        r = i + 1 if down > 0 else rows - i
        for j in range(columns):
            c = j + 1 if right > 0 else columns - j
            node, diagonal = distances[r, c], distances[r - down, c - right]
            for k in range(2):
                side = distances[r - down, c] if k == 0 else distances[r, c - right]
                t = triangles[r - 1, c - 1, k]
                base, half_inverse, x, y, far, near = t[0], t[1], t[2], t[3], t[4], t[5]
                for s in range(len(node)):
                    a, b = diagonal[s], side[s]
                    # The source, unfolded into the triangle's plane, lies at (u, -v).
                    u = ((a - b) * (a + b) + base * base) * half_inverse
                    v_squared = a * a - u * u
                    v = np.sqrt(max(v_squared, zero))
                    crossing = u * y + x * v
                    through = (v_squared >= 0) & (crossing >= 0) & (crossing <= base * (y + v))
                    straight = np.sqrt((x - u) * (x - u) + (y + v) * (y + v))
                    best = min(node[s], min(a + far, b + near))
                    node[s] = min(best, straight) if through else best
