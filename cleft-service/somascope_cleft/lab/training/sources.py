"""The typical faces that training draws on."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from somascope_cleft.dataset import listed_faces, read_file
from somascope_cleft.faces.alignment import NOSE_AND_LIPS_TEMPLATE, AlignedFace, align
from somascope_cleft.faces.detection import find_faces
from somascope_cleft.faces.landmarks import named_points
from somascope_cleft.faces.pointing import sight
from somascope_cleft.faces.views import Photo
from somascope_cleft.generators.registry import load_model
from somascope_cleft.lab.parallel import each_in_parallel
from somascope_cleft.lab.simulation.faces import generated_face
from somascope_cleft.window import NOSE_AND_MOUTH
from somascope_shared.arrays import Picture

FIRST_SEED = 1000  # lower seeds are left to tests and the demo
GENERATED_WINDOW, GENERATED_SCALE = NOSE_AND_MOUTH.grown(8), 1.5
LISTED_WEIGHT, REAL_WEIGHT, DARKER_BONUS = 2, 3, 2
"""How often a face is drawn, against one of the generator's own."""


@dataclass(frozen=True)
class Source:
    face: AlignedFace
    listed: bool
    """From the folder, and not the generator's own."""


def gather_sources(folder: Path, generated: int) -> list[Source]:
    """The folder's training faces and some of the generator's own, each as often as its weight."""
    listed = listed_faces(folder, "training")
    faces = each_in_parallel(lambda index: _labelled(read_file(listed[index].path)), len(listed))
    sources = []
    for each, face in zip(listed, faces, strict=True):
        weight = LISTED_WEIGHT * (REAL_WEIGHT if each.real else 1) + DARKER_BONUS * each.darker
        sources += [Source(face, listed=True)] * weight if face else []
    return sources + [Source(_generated(FIRST_SEED + n), listed=False) for n in range(generated)]


def _generated(seed: int) -> AlignedFace:
    """The nose and lips alone, which take a fifth of the time, with the pointer's points."""
    pixels = generated_face(load_model().generator, seed, 0.9, GENERATED_WINDOW)
    size = round(GENERATED_WINDOW.shape[0] * GENERATED_SCALE)
    photo = Photo(np.asarray(cv2.resize(pixels, (size, size), None, 0, 0, cv2.INTER_AREA), "u1"))
    corner = complex(GENERATED_WINDOW.left, GENERATED_WINDOW.top)
    usual = {name: GENERATED_SCALE * (at - corner) for name, at in NOSE_AND_LIPS_TEMPLATE.items()}
    return align(photo, sight(align(photo, usual)).points)


def _labelled(pixels: Picture) -> AlignedFace | None:
    meshes = find_faces(photo := Photo(pixels))
    return align(photo, named_points(meshes[0])) if meshes else None
