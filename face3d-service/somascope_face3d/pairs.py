"""Every pair of many faces, worked a block of rows at a time so that a long run can resume."""

import importlib.util
from collections.abc import Callable, MutableMapping

import numpy as np

from somascope_face3d import gmds
from somascope_face3d.calibration import Calibration, Method
from somascope_face3d.methods import NEEDS, Measures, distances, measure
from somascope_face3d.template import Templates, grid_of, model_version
from somascope_shared.arrays import Floats, Indices, Mask
from somascope_shared.compute import torch_device
from somascope_shared.settings import Settings

BLOCK_ROWS = 50
CHUNK = 64  # pairs measured at once: their matrices stay in the processor's cache
GPU_FROM = 32  # scans; for fewer, loading torch takes longer than the work


def measure_all(
    method: Method,
    templates: Templates,
    progress: Callable[[float], None] = lambda fraction: None,
    checkpoints: MutableMapping[str, bytes] | None = None,
) -> Measures:
    """The symmetric (N, N) matrix of each measure that the method needs."""
    count, names = len(templates), NEEDS[method]
    matrices = {}
    for done, name in enumerate(names):
        row = _stress_rows(templates) if name == "stress_mm" else _half_rows(name, templates)
        matrix = np.zeros((count, count), np.float32)
        for start in range(0, count, BLOCK_ROWS):
            block, key = matrix[start : start + BLOCK_ROWS], f"{name}-{model_version()}-{start}"
            if checkpoints is not None and key in checkpoints:
                block[:] = np.frombuffer(checkpoints[key], np.float32).reshape(block.shape)
                continue
            for k in range(len(block)):
                block[k] = row(start + k)
                progress((done + (start + k + 1) / count) / len(names))
            if checkpoints is not None:
                checkpoints[key] = block.tobytes()
        matrices[name] = (matrix + matrix.T) / 2
    return matrices


def distance_matrix(
    method: Method, measures: Measures, templates: Templates, calibration: Calibration
) -> Floats:
    matrix = distances(method, measures, pair_grades(templates), calibration).astype(np.float32)
    np.fill_diagonal(matrix, 0)
    return matrix


def with_refused(matrix: Floats, accepted: Mask) -> Floats:
    """The matrix of the accepted scans, spread out so that each refused one has a row of NaN."""
    whole = np.full((len(accepted),) * 2, np.nan, np.float32)
    whole[np.ix_(accepted, accepted)] = matrix
    return whole


def pair_grades(templates: Templates) -> Indices:
    grades = templates["grade"].astype(np.int8)
    return np.maximum.outer(grades, grades)


def _half_rows(name: str, templates: Templates) -> Callable[[int], Floats]:
    """Rows that hold twice the measure left of the diagonal, to be averaged with their mirror."""

    def row(number: int) -> Floats:
        values = np.zeros(len(templates))
        for start in range(0, number + 1, CHUNK):
            chunk = slice(start, min(start + CHUNK, number + 1))
            values[chunk] = measure(name, templates[number], templates[chunk])
        values[:number] *= 2
        return values

    return row


def _stress_rows(templates: Templates) -> Callable[[int], Floats]:
    """Rows that hold the stress of every face in one, whose table is so made only once."""
    samples = [gmds.sample(grid_of(template)) for template in templates]
    hold = _table_holder(len(templates))

    def row(number: int) -> Floats:
        target = grid_of(templates[number])
        table = hold(gmds.distance_table(target))
        batches = (samples[k : k + table.batch] for k in range(0, len(samples), table.batch))
        return np.concatenate([gmds.embed(batch, target, table).stress_mm for batch in batches])

    return row


def _table_holder(scans: int) -> Callable[[Floats], gmds.Table]:
    worthwhile = scans >= GPU_FROM and Settings().device != "cpu"
    if worthwhile and importlib.util.find_spec("torch") and torch_device().type == "cuda":
        from somascope_face3d.gmds_torch import TorchTable

        return lambda distances_mm: TorchTable(distances_mm, torch_device())
    return gmds.NumpyTable
