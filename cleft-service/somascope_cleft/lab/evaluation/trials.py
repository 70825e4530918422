"""The photographs that the score is tried on: typical faces, and the same faces altered."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from somascope_cleft.dataset import ListedFace, read_file
from somascope_cleft.faces.copies import COPIES, recompressed
from somascope_cleft.lab.simulation.anomalies import Kind, draw_anomaly
from somascope_cleft.lab.simulation.canvas import Canvas, Rng
from somascope_cleft.lab.simulation.faces import canvas_of
from somascope_cleft.lab.simulation.harmless import HARMLESS
from somascope_cleft.vocabulary import Side
from somascope_shared.arrays import Picture

SEVERITIES = (0.3, 0.6, 0.9)
SIDES: tuple[Side, ...] = ("left", "right")


@dataclass(frozen=True)
class Trial:
    group: str
    """`typical`, or what was done to the face."""
    path: Path
    """The typical face."""
    alter: Callable[[Picture], Picture] = np.asarray
    severity: float = 0

    def picture(self) -> Picture:
        return self.alter(read_file(self.path))


def typical_trials(faces: Sequence[ListedFace]) -> list[Trial]:
    return [Trial("typical", face.path) for face in faces]


def kind_trials(
    faces: Sequence[ListedFace], kinds: Mapping[str, Kind], count: int
) -> Iterator[Trial]:
    """Each kind on `count` faces of its own, at each severity and on either side in turn."""
    for index, (turn, name) in enumerate(itertools.product(range(count), kinds)):
        severity, side = SEVERITIES[turn % len(SEVERITIES)], SIDES[turn % len(SIDES)]
        draw = functools.partial(draw_anomaly, kinds=[kinds[name]], side=side, severity=severity)
        yield Trial(name, faces[index % len(faces)].path, drawing(draw, index), severity)


def harmless_trials(faces: Sequence[ListedFace]) -> Iterator[Trial]:
    for name, draw in HARMLESS.items():
        yield from (Trial(name, f.path, drawing(draw, seed)) for seed, f in enumerate(faces))


def crop_trials(faces: Sequence[ListedFace]) -> list[Trial]:
    return [Trial("crop", f.path, functools.partial(cropped, seed=n)) for n, f in enumerate(faces)]


def copy_trials(faces: Sequence[ListedFace]) -> list[Trial]:
    return [Trial(copy.__name__, face.path, copy) for face in faces for copy in COPIES]


def notch_trials(folder: Path) -> Iterator[Trial]:
    """Drawn beforehand, by a simulator that is not this project's."""
    for path in sorted(folder.glob("simulated/*_grade?.jpg")):
        name, _, grade = path.stem.rpartition("_grade")
        plain = folder / f"normal/permissive/sfhq/{name}.jpg"
        yield Trial("other_notch", plain, functools.partial(_instead, path), int(grade))


def drawing(draw: Callable[[Canvas, Rng], None], seed: int) -> Callable[[Picture], Picture]:
    def alter(pixels: Picture) -> Picture:
        canvas = canvas_of(pixels)
        draw(canvas, np.random.default_rng(seed))
        return canvas.picture()

    return alter


def cropped(portrait: Picture, seed: int) -> Picture:
    """Cut below the eyes, close around the nose and lips or with the cheeks, and saved again."""
    canvas, rng = canvas_of(portrait), np.random.default_rng(seed)
    points = canvas.points
    margins = rng.uniform([5, 5, 7], [12, 12, 14]) if seed % 3 else rng.uniform(12, 35, 3)
    edges = (
        points["right_mouth_corner"].real - margins[0],
        points["left_mouth_corner"].real + margins[1],
        max(points["left_eye"].imag, points["right_eye"].imag) + rng.uniform(7, 18),
        points["lower_lip_bottom"].imag + margins[2],
    )
    left, right, top, bottom = (round(edge * canvas.scale) for edge in edges)
    crop = cv2.resize(portrait[top:bottom, left:right], None, None, 4, 4, cv2.INTER_CUBIC)
    return recompressed(np.asarray(crop, np.uint8))


def _instead(path: Path, _: Picture) -> Picture:
    return read_file(path)
