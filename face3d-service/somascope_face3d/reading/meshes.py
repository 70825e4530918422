"""Meshes and bare point clouds."""

import io
import re

import numpy as np

from somascope_face3d.scan import Scan
from somascope_shared.errors import Refusal

_NUMBER = r"[-+]?(?:[\d.]++(?:,\d+)?(?:e[-+]?\d+)?|nan|inf)"
_FIRST_ROW = re.compile(rf'(?im)^[ \t]*"?{_NUMBER}"?(?:[ \t,;]+"?{_NUMBER}"?){{2}}')


def read_mesh(data: bytes, kind: str) -> Scan:
    """Every part of the file as one scan. Nothing is repaired: later steps need only points."""
    import trimesh  # half a second that a study of depth images need not spend

    text = data.removeprefix(b"\xef\xbb\xbf")
    scene = trimesh.load_scene(io.BytesIO(text), kind, process=False, skip_materials=True)
    points, triangles, count = [np.empty((0, 3))], [np.empty((0, 3), int)], 0
    for node in scene.graph.nodes_geometry:
        placement, name = scene.graph[node]
        part = scene.geometry[name]
        points.append(trimesh.transform_points(part.vertices, placement))
        if len(faces := np.asarray(getattr(part, "faces", ()))):
            if faces.min() < 0 or faces.max() >= len(part.vertices):
                raise ValueError("a triangle names a vertex that is not there")
            triangles.append(faces + count)
        count += len(part.vertices)
    if count == 0:
        raise ValueError("no geometry")
    joined = np.concatenate(triangles)
    return Scan(np.concatenate(points), joined if len(joined) else None)


def read_xyz(data: bytes) -> Scan:
    """A point a line: x, y and z first, after any title or header."""
    text = data.decode("utf-8-sig", "replace").replace("\r", "\n")
    first = _FIRST_ROW.search(text, 0, 10_000)
    if first is None:
        raise Refusal(
            "unsupported_scan", "No line starts with three numbers. Save x, y and z, as UTF-8 text."
        )
    # Where something else separates the numbers, a comma is a decimal mark.
    decimal_comma = re.search(r'\d"?[ \t;]+"?[-+\d]|"\d+,\d', first.group()) is not None
    marks = str.maketrans(',;"', ".  " if decimal_comma else "   ")
    rows = io.StringIO(text[first.start() :].translate(marks))
    return Scan(np.loadtxt(rows, usecols=(0, 1, 2), ndmin=2))
