"""`face3d/change` on simulated patients, drawn from the full ICT model."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.reporting import table
from somascope_face3d.change.measures import by_region
from somascope_face3d.change.pipeline import measure_change
from somascope_face3d.change.sitting import Sitting
from somascope_face3d.lab.simulation.people import Person
from somascope_face3d.lab.simulation.treatments import SITES, Patient
from somascope_face3d.lab.training.face_model import read_ict
from somascope_face3d.schemas.change import RegionChange
from somascope_face3d.surface.face import find_face
from somascope_face3d.surface.scan import Scan
from somascope_shared.errors import Refusal

SEED = 306  # lower ones were used in development
SCANNERS = ("mesh", "depth image")
PATIENTS, PAIRS = 5, 8
WARP_MM = 0.05


def accuracy(folder: Path) -> None:
    """Changes of 1 to 6 mm, a third of them inwards. A refusal or a null is a miss."""
    rows = []
    for scanner, warp_mm in product(SCANNERS, (0, WARP_MM)):
        errors = []
        for site, _ in product(SITES, range(PATIENTS)):
            rng = np.random.default_rng([SEED, len(rows), len(errors)])
            before = _patient(random_person(folder, rng), rng)
            peak_mm = rng.uniform(1, 6) * rng.choice([1, 1, -1])
            after = before.treated(rng, site, peak_mm)
            found, volume_ml = (
                _measured(rng, before, after, scanner, warp_mm),
                before.gain_ml(after),
            )
            got = (None, None) if isinstance(found, str) else (found.peak_mm, found.volume_ml)
            gaps = np.nan_to_num(np.abs(np.array(got, float) - (peak_mm, volume_ml)), nan=np.inf)
            errors.append([*gaps, max(0.3, abs(volume_ml) / 10)])
        peak, volume, allowed = np.transpose(errors)
        cells = [f"{np.sum(good)} of {len(good)}" for good in (peak <= 0.3, volume <= allowed)]
        rows.append(
            [scanner, f"{warp_mm:g}", *cells, f"{np.median(peak):.2f}", f"{np.median(volume):.2f}"]
        )
    within = ["Peak within 0.3 mm", "Volume within 10 % or 0.3 ml"]
    table(["Scans", "Smooth error, mm", *within, "Median error, mm", "Median error, ml"], rows)


def pairs(folder: Path) -> None:
    """What is said of pairs in which nothing changed, or something other than the face did."""

    def mirrored(one: Patient) -> Patient:
        flipped = one.vertices * np.array([-1, 1, 1], "f4")
        return replace(one, vertices=flipped, triangles=one.triangles[:, ::-1].copy())

    def scaled(one: Patient, rng: np.random.Generator) -> Patient:
        size = 1 + rng.choice([-1, 1]) * rng.uniform(0.02, 0.1)
        return replace(one, vertices=(one.vertices * size).astype("f4"))

    kinds: dict[str, tuple[int, Callable[..., Patient]]] = {
        "Unchanged": (5 * PAIRS, lambda one, person, rng: one),
        "Another expression": (PAIRS, lambda one, person, rng: _patient(person, rng, "mild")),
        "Mirrored": (PAIRS, lambda one, person, rng: mirrored(one)),
        "Scaled by 2 to 10 %": (PAIRS, lambda one, person, rng: scaled(one, rng)),
        "Another person": (
            PAIRS,
            lambda one, person, rng: _patient(random_person(folder, rng), rng),
        ),
    }
    rows = []
    for kind, (count, later) in kinds.items():
        outcomes, limits = Counter[str](), []
        for number in range(count):
            rng = np.random.default_rng([SEED + 1, len(rows), number])
            before = _patient(person := random_person(folder, rng), rng)
            found = _measured(
                rng, before, later(before, person, rng), SCANNERS[number % 2], WARP_MM
            )
            if not isinstance(found, str):
                limits.append(found.limit_mm)
                found = {True: "a change", False: "no change", None: "in doubt"}[found.changed]
            outcomes[found] += 1
        said = ", ".join(f"{times} {what}" for what, times in outcomes.most_common())
        rows.append([kind, said, f"{np.median(limits):.2f}" if limits else ""])
    table(["Pair", "Outcomes", "Median limit of detection, mm"], rows)


_head = cache(read_ict)


def random_person(folder: Path, rng: np.random.Generator) -> Person:
    return Person.random(rng, _head(folder / "ict_face.npz"))


def _patient(person: Person, rng: np.random.Generator, expression="neutral") -> Patient:
    return Patient.of(person.head, person.posing(rng, expression))


def _measured(rng, before: Patient, after: Patient, scanner, warp_mm: float) -> RegionChange | str:
    return measured([patient.scan(rng, scanner, warp_mm) for patient in (before, after)])


def measured(scans: list[Scan]) -> RegionChange | str:
    """The whole face's change, or the code of the refusal."""
    try:
        change = measure_change(*(Sitting.of(scan, find_face(scan)) for scan in scans))
    except Refusal as refusal:
        return refusal.code
    return by_region(change, {"face": change.anatomy.face})["face"]
