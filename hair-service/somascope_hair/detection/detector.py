"""The detector: a network finds the ends of hairs, and the photograph gives the rest."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from somascope_hair.detection.joining import combed, join, sketch
from somascope_hair.detection.network import Network
from somascope_hair.detection.shafts import measure_sections
from somascope_hair.hairs import Hairs
from somascope_hair.models import BUILT_IN
from somascope_hair.photo import Photo

FAINTEST = 0.08
"""Candidates down to this confidence are kept, for another visit to confirm."""
EDGE_UM = 30
"""A shaft that ends this near the edge may well go on beyond it."""


class Detector:
    def __init__(self, model: Path = BUILT_IN) -> None:
        self.network = Network(model)

    def detect(self, photo: Photo, progress: Callable[[float], None] = lambda _: None) -> Hairs:
        """Every candidate rooted in the photograph, top to bottom. See `Hairs.confident`."""
        roots, tips = self.network.ends(photo, progress)
        if self.network.finds_tips:
            sketches = join(photo, roots, tips)
        else:
            sketches = sketch(roots.keypoints_um, roots.score)
        sketches = sketches[sketches.score >= FAINTEST]
        sections = measure_sections(photo, sketches.paths_um)
        paths, polarity = sketches.paths_um / photo.um_per_px, combed(sketches)
        hairs = Hairs(
            paths,
            sketches.length_um,
            sections.width_um,
            sections.contrast,
            np.minimum(sketches.score, 1),
            polarity,
            ~(photo.contains(paths[:, 0], EDGE_UM) & photo.contains(paths[:, -1], EDGE_UM)),
        ).turned(polarity < 0)
        hairs = hairs[photo.contains(hairs.roots, EDGE_UM / 3)]
        return hairs[np.argsort(hairs.roots[:, 1])]
