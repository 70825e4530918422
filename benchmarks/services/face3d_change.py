"""`face3d/change` against py4dgeo, on meshes of 100,000 vertices."""

from functools import partial
from itertools import cycle, islice

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks.measuring import Cost, Plan, timed
from benchmarks.peers import Peer, python_with, version_of
from benchmarks.reporting import Target, duration, figure, paragraph, table
from benchmarks.stage import Stage
from somascope_face3d.lab.simulation.people import Person
from somascope_face3d.lab.simulation.treatments import SITES, Patient
from somascope_face3d.surface.geometry import unit, vertex_areas
from somascope_face3d.surface.model import face_model

VERTICES, NOISE_MM = 100_000, 0.15


def against_py4dgeo(plan: Plan, stage: Stage) -> list[Target]:
    rng, runs = np.random.default_rng(plan.seed), []
    with Peer(python_with("change"), "m3c2.py") as peer:
        for site in islice(cycle(SITES), plan.size(9, 2)):
            before, peak_mm = _patient(rng), rng.uniform(1, 6)
            after = before.treated(rng, site, peak_mm)
            truth = np.array([peak_mm, before.gain_ml(after)])
            scans = [_scanned(rng, patient) for patient in (before, after)]
            both = _ours(stage, before, scans), _theirs(stage, peer, before, after, scans)
            runs.append([[cost.cpu_s, *np.abs(found - truth)] for cost, found in both])
    ours, theirs = np.mean(runs[1:], axis=0)  # the first pair warms both up
    paragraph(f"""
        Mean time and error over {len(runs) - 1} simulated changes of 1 to 6 mm, between meshes of
        {len(before.vertices):,} vertices with {NOISE_MM} mm of noise, 2 degrees and 1 mm apart.
        py4dgeo is told where the face and the change are.""")
    names = [
        "`change` through the gateway, with its map and mesh",
        f"py4dgeo {version_of('py4dgeo', 'change')}: stable areas, then M3C2, with no server",
    ]
    table(
        ["Change", "Time", "Error of the peak", "Error of the volume"],
        [
            [name, duration(seconds), figure(peak, "mm"), figure(volume, "ml")]
            for name, (seconds, peak, volume) in zip(names, (ours, theirs), strict=True)
        ],
    )
    return [
        Target("face3d: `change` against py4dgeo", theirs[0] / ours[0], "at least", 2),
        Target("face3d: its peak's error, against py4dgeo's", ours[1], "at most", theirs[1], "mm"),
        Target("face3d: its volume's error, likewise", ours[2], "at most", theirs[2], "ml"),
    ]


def _patient(rng: np.random.Generator) -> Patient:
    """A head whose largest triangles have each been given a vertex in the middle."""
    head = Patient.of(face_model(), Person.random(rng, face_model()).posing(rng), 2)
    sizes = trimesh.triangles.area(head.vertices[head.triangles])
    split, kept = np.split(head.triangles[np.argsort(-sizes)], [VERTICES - len(head.vertices)])
    middles = np.arange(len(head.vertices), VERTICES, dtype="i4")
    thirds = [np.column_stack([np.roll(split, turn, axis=1)[:, :2], middles]) for turn in range(3)]
    vertices, rest_mm = (
        np.vstack([x, x[split].mean(axis=1)]) for x in (head.vertices, head.rest_mm)
    )
    return Patient(vertices, np.vstack([kept, *thirds]), rest_mm)


def _scanned(rng: np.random.Generator, patient: Patient) -> np.ndarray:
    turn = Rotation.from_rotvec(1.4 * unit(rng.normal(size=3)), degrees=True)
    noise = rng.normal(0, NOISE_MM, patient.vertices.shape)
    return turn.apply(patient.vertices + noise) + 0.7 * unit(rng.normal(size=3))


def _ours(stage: Stage, patient: Patient, scans: list[np.ndarray]) -> tuple[Cost, np.ndarray]:
    meshes = (trimesh.Trimesh(points, patient.triangles, process=False) for points in scans)
    before, after = (stage.save(".ply", mesh.export(file_type="ply")) for mesh in meshes)
    cost, result = stage.timed("/v1/face3d/change", {"before": before, "after": after})
    return cost, np.array([result["peak_mm"], result["volume_ml"]], float)


def _theirs(
    stage: Stage, peer: Peer, before: Patient, after: Patient, scans: list[np.ndarray]
) -> tuple[Cost, np.ndarray]:
    halfway = (before.vertices + after.vertices) / 2  # its areas allow for the skin's stretching
    areas, pair = vertex_areas(halfway, before.triangles), stage.save(".npz", b"")
    around = np.linalg.norm(after.vertices - before.vertices, axis=1) > 0.02
    face = before.rest_mm[:, 2] > -100
    np.savez(pair, *scans, unit(areas), np.linalg.norm(areas, axis=1), face, around)
    cost, found = timed(partial(peer, "change", pair), peer.processes)
    return cost, np.array(found)
