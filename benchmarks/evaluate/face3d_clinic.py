"""`face3d/change` on what a clinic brings: other shapes of change, other scanners, other days."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from benchmarks.evaluate.face3d_change import measured, random_person
from benchmarks.reporting import table
from somascope_face3d.lab.simulation.people import Person, random_field
from somascope_face3d.lab.simulation.treatments import SITES, Patient
from somascope_face3d.surface.face import find_face
from somascope_face3d.surface.geometry import vertex_normals
from somascope_face3d.surface.model import face_model
from somascope_face3d.surface.scan import Scan

SEED = 305  # lower ones were used in development
PAIRS = 12
PLATEAUS_MM = [(45, -5, -40), (0, -72, -22), (-48, -35, -50), (10, 60, -24)]
RIDGES_MM = [  # the bridge of the nose, the fold beside it, the jaw line and the tear trough
    ((0, 8, -4), (0, 28, -19)),
    ((20, -10, -27), (32, -35, -32)),
    ((30, -70, -42), (55, -50, -68)),
    ((18, 18, -32), (38, 12, -35)),
]
Treatment = Callable[[Patient, Generator, float], Patient]


def clinic(folder: Path) -> None:
    """`folder` holds `ict_facekit` and `meshmonk`. A refusal or a null is a miss."""
    real, rows = _real_patient(folder / "meshmonk" / "DemoFace_10K.obj"), []
    shapes = {
        "Flat-topped": _plateau,
        "Ridge": _ridge,
        "Two at once": _two,
        "Broad swelling": _swelling,
        "Jaws moved": _jaws,
    }
    kinds = [(name, treat, "") for name, treat in shapes.items()]
    kinds += [(f"Bump, {how}", _bump, how) for how in ("hair", "another day", "a calm day")]
    kinds += [(f"None, {how}", None, how) for how in ("hair", "blink", "another day", "a calm day")]
    for name, treat, how in kinds:
        outcomes, limits, missed = [], [], [0.0]
        for number in range(PAIRS * (3 if how == "another day" else 1)):
            rng = np.random.default_rng([SEED, len(rows), number])
            before, later = _sittings(random_person(folder / "ict_facekit", rng), rng, how)
            if not how and number % 3 == 2:
                before = later = real
            size_mm = rng.uniform(1, 6) * rng.choice([1, 1, -1])
            after = treat(later, rng, size_mm) if treat else later
            scans = [_scan(one, rng, number % 4, hair=how == "hair") for one in (before, after)]
            if isinstance(found := measured(scans), str):
                outcomes.append([False] * 5)
                continue
            peak_mm, volume_ml = size_mm * bool(treat), _of_face(later).gain_ml(after)
            gap_ml = np.inf if found.volume_ml is None else abs(found.volume_ml - volume_ml)
            if found.peak_mm is None:
                outcomes.append([False, True, False, False, False])
                continue
            right = found.peak_mm * peak_mm > 0 if treat else not found.changed
            close = abs(found.peak_mm - peak_mm) <= 0.3, gap_ml <= max(0.3, abs(volume_ml) / 10)
            outcomes.append([right, False, *close, gap_ml <= (found.volume_margin_ml or 0)])
            limits.append(found.limit_mm)
            missed += [] if right else [abs(peak_mm)]
        counts = [f"{count} of {len(outcomes)}" for count in np.sum(outcomes, axis=0)]
        rows.append([name, *counts, f"{np.median(limits):.2f}", f"{max(missed):.1f}"])
    within = ["Peak within 0.3 mm", "Volume within 10 % or 0.3 ml", "Within its margin"]
    table(["Change", "Said rightly", "In doubt", *within, "Limit, mm", "Most missed, mm"], rows)


def _sittings(person: Person, rng: Generator, how: str) -> tuple[Patient, Patient]:
    head, first = person.head, person.posing(rng)
    moved = {"another day": 1, "a calm day": 0.5}.get(how, 0) * (person.posing(rng) - first)
    if how == "blink":
        lids = head.expression_index(rng.choice(["eyeBlink", "eyeBlink", "eyeSquint", "eyeWide"]))
        moved = rng.uniform(0.5, 1) * head.expression[lids]
    return Patient.of(head, first), Patient.of(head, first + moved)


def _real_patient(path: Path) -> Patient:
    mesh, model = trimesh.load_mesh(path, process=False).subdivide(), face_model()
    triangles = np.array(mesh.faces, "i4")
    fit = find_face(Scan(np.array(mesh.vertices), triangles)).fit
    vertices = fit.pose.apply(np.array(mesh.vertices, "f4"))
    gaps, nearest = KDTree(fit.vertices).query(vertices, 6)
    shares = (gaps + 1) ** -2 / np.sum((gaps + 1) ** -2, axis=1, keepdims=True)
    rest = vertices + np.einsum("nk,nki->ni", shares, (model.mean - fit.vertices)[nearest])
    return Patient(vertices, triangles, rest)


def _of_face(one: Patient) -> Patient:
    _, y, z = one.rest_mm[one.triangles[:, 0]].T
    on_face = (z > -100) & (y > -100 - 0.6 * np.minimum(z + 40, 0))
    return replace(one, triangles=one.triangles[on_face])


def _ramp(values: np.ndarray) -> np.ndarray:
    return values.clip(0, 1) ** 2 * (3 - 2 * values.clip(0, 1))


def _from(one: Patient, places_mm) -> np.ndarray:
    """Each vertex's distance from the nearest of these places on the mean face."""
    nearest = KDTree(one.rest_mm).query(np.atleast_2d(places_mm))[1]
    return KDTree(one.vertices[nearest]).query(one.vertices)[0]


def _hill(one: Patient, places_mm, width_mm: float) -> np.ndarray:
    return np.exp(-((_from(one, places_mm) / width_mm) ** 2) / 2)


def _raised(one: Patient, heights_mm: np.ndarray) -> Patient:
    return one.moved(heights_mm[:, None] * one.flesh_normals())


def _bump(one: Patient, rng: Generator, size_mm: float) -> Patient:
    return one.treated(rng, rng.choice(list(SITES)), size_mm)


def _plateau(one: Patient, rng: Generator, size_mm: float) -> Patient:
    inside_mm = rng.uniform(16, 24) - _from(one, rng.choice(PLATEAUS_MM))
    return _raised(one, size_mm * _ramp(inside_mm / rng.uniform(5, 10)))


def _ridge(one: Patient, rng: Generator, size_mm: float) -> Patient:
    line = np.linspace(*rng.choice(RIDGES_MM), 40)
    return _raised(one, size_mm * _hill(one, line, rng.uniform(3, 5)))


def _two(one: Patient, rng: Generator, size_mm: float) -> Patient:
    second = rng.choice([-0.7, 0.7]) * _hill(one, rng.choice(PLATEAUS_MM[1:3]), 11)
    return _raised(one, size_mm * (_hill(one, PLATEAUS_MM[0], 13) + second))


def _swelling(one: Patient, rng: Generator, size_mm: float) -> Patient:
    cheeks = [(50, -30, -50), (-50, -30, -50)][: rng.integers(1, 3)]
    return _raised(one, size_mm * _hill(one, cheeks, rng.uniform(22, 30)))


def _jaws(one: Patient, rng: Generator, size_mm: float) -> Patient:
    x, y, z = one.rest_mm.T
    below = (-12 - y) / 25 if rng.random() < 0.5 else (-32 - y + np.abs(x) / 5) / 16
    share = _ramp(below) * _ramp((z + 105) / 45) * _ramp((y + 130) / 25)
    return one.moved(share[:, None] * (0, 0, size_mm))


def _scan(one: Patient, rng: Generator, scanner: int, *, hair: bool) -> Scan:
    """A mesh, a depth image, a laser's unsteady stripes, or a cloud stitched from two halves."""
    one = _untidy(one, rng) if hair else one
    if scanner < 2:
        return one.scan(rng, ("mesh", "depth image")[scanner], 0.05)
    front = (one.rest_mm[one.triangles[:, 0], 1:] > (-150, -130)).all(axis=1)
    mesh = trimesh.Trimesh(one.vertices, one.triangles[front], process=False)
    count, seed = int(mesh.area * rng.uniform(0.5, 1.2)), int(rng.integers(2**31))
    points = np.array(trimesh.sample.sample_surface(mesh, count, seed=seed)[0])
    points += rng.normal(0, rng.uniform(0.08, 0.25), points.shape)
    if scanner == 2:
        for pitch_mm in (2, 40):
            heights = np.arange(-200, 200, pitch_mm)
            points[:, 2] += np.interp(points[:, 1], heights, rng.normal(0, 0.09, len(heights)))
    else:
        points += (points[:, :1] > rng.normal(0, 10)) * rng.normal(0, 0.1, 3)
        points += (rng.random((count, 1)) < 0.003) * rng.normal(0, 5, points.shape)
    return Scan(Rotation.random(rng=rng).apply(points) + rng.normal(0, 100, 3))


def _untidy(one: Patient, rng: Generator) -> Patient:
    """With that day's fringe, and holes at the brows, the eyes and six other places."""
    x, y, _ = one.rest_mm.T
    edge_mm = y + rng.normal(0, 0.3) * x + (x / rng.uniform(9, 14)) ** 2 - rng.uniform(62, 85)
    hair_mm = _ramp(edge_mm / 4) * (rng.uniform(3, 9) + 1.5 * random_field(rng, one.vertices, 4))
    one = one.moved(hair_mm[:, None] * vertex_normals(one.vertices, one.triangles))
    gone = _from(one, rng.uniform((-55, -80, -30), (55, 50, -30), (6, 3))) < rng.uniform(2, 6)
    for wide, height, high in ((20, 48, 4), (12, 32, 5)):
        gone |= np.hypot((np.abs(x) - 32) / wide, (y - height) / high) < 1
    used, kept = np.unique(one.triangles[~gone[one.triangles].any(axis=1)], return_inverse=True)
    return Patient(one.vertices[used], kept.astype("i4"), one.rest_mm[used])
