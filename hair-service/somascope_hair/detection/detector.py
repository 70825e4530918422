"""The detector: two networks find ends, shafts and markings, which are made into hairs."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from somascope_hair.detection import unclipped
from somascope_hair.detection.clippings import doubt_debris
from somascope_hair.detection.coverage import SHAFT_UM, check_distinct, check_explained, check_open
from somascope_hair.detection.hairs import Hairs
from somascope_hair.detection.joining import join, whole
from somascope_hair.detection.maps import Maps
from somascope_hair.detection.network import Network, Survey
from somascope_hair.detection.shafts import measure_sections
from somascope_hair.detection.sketches import Sketches, combed
from somascope_hair.detection.votes import Ends, gather
from somascope_hair.geometry.regions import inside
from somascope_hair.geometry.vectors import Points
from somascope_hair.models import BUILT_IN, SURVEYOR, SURVEYOR_KEY
from somascope_hair.photos.photo import Photo
from somascope_shared.model_folder import digest_of

FAINTEST = 0.08
"""Candidates down to this confidence are kept, for another visit to confirm."""
FITTED = 0.15
"""Fainter ones keep the surveyor's rough width."""
GLOSS_MASKS = (0.3, 1), (1, 0.42)
"""Gloss gives a fine, dark shaft the shade of dark skin, and the networks then doubt true hairs.
From this much gloss to this, a clipped shaft's confidence is raised to a power down to this."""
ENTERING = 0.4
"""What is left of the confidence of a hair that may have come in from outside."""
EDGE_UM = 35
"""A shaft that ends this near the edge may well go on beyond it."""


class Detector:
    def __init__(self, model: Path = BUILT_IN, surveyor: Path = SURVEYOR) -> None:
        self.network, self.surveyor = Network(model), _shared(surveyor)
        # A lab's own detector was trained for hair that the surveyor may not know.
        self._surveyors_share = 0.5 if digest_of(model) == digest_of(BUILT_IN) else 0.0

    def digests(self, name: str) -> dict[str, str]:
        """Both networks, as provenance names them when this is registered as `name`."""
        return {f"hair/{name}": self.network.digest, SURVEYOR_KEY: self.surveyor.digest}

    def detect(
        self,
        photo: Photo,
        progress: Callable[[float], None] = lambda _: None,
        roi: Points | None = None,
    ) -> Hairs:
        """Every candidate rooted in the photograph, top to bottom. See `Hairs.confident`.

        Whether the hair is unclipped, or cannot be counted at all, is judged within `roi`.
        """
        survey = self.surveyor.survey(photo, lambda done: progress(done / 2))
        maps, skin = survey.maps, survey.maps.skin()
        check_open(maps, skin, roi)
        long = unclipped.is_unclipped(survey, skin, roi)
        sketches = unclipped.follow(survey) if long else self._clipped(survey, progress)
        sketches = sketches[(sketches.score >= FAINTEST) & ~maps.are_markings(sketches.paths_um)]
        polarity = sketches.polarity if long else combed(sketches)
        paths = sketches.paths_um / photo.um_per_px
        paths[polarity < 0] = paths[polarity < 0, ::-1]
        sections = measure_sections(maps, paths * photo.um_per_px, sketches.score > FITTED)
        seen = Hairs(
            paths,
            sketches.length_um,
            sections.width_um,
            sections.contrast,
            np.minimum(sketches.score, 1),
            np.abs(polarity),
            long | ~(photo.contains(paths[:, 0], EDGE_UM) & photo.contains(paths[:, -1], EDGE_UM)),
            skin,
        )
        masked = (seen.length_um > SHAFT_UM) & (not long)
        confidence = seen.confidence ** np.interp(masked * sections.gloss, *GLOSS_MASKS)
        # A shaft that comes in from outside looks much like one rooted at the very edge.
        entering = ~photo.contains(seen.roots - seen.directions * EDGE_UM / photo.um_per_px)
        hairs = replace(seen, confidence=confidence * np.where(entering, ENTERING, 1))
        hairs = hairs[photo.contains(hairs.roots)]
        hairs = hairs[np.argsort(hairs.roots[:, 1])]
        if not long:
            check_explained(photo, hairs, roi)
            check_distinct(seen, roi)
            return doubt_debris(photo, hairs)
        roots = hairs.confident().roots
        roots_um = roots[inside(roots, roi)] * photo.um_per_px
        return replace(hairs, per_root=unclipped.hairs_per_root(maps, roots_um))

    def _clipped(self, survey: Survey, progress: Callable[[float], None]) -> Sketches:
        maps = survey.maps
        own = self.network.survey(maps.photo, lambda done: progress(0.5 + done / 2))
        if not self.network.finds_tips:
            return whole(gather(own.roots, summed=False))
        roots = self._pooled(own.roots, survey.roots, maps)
        tips = self._pooled(own.tips, survey.tips, maps)
        return join(maps, gather(roots, summed=True), gather(tips, summed=True))

    def _pooled(self, own: Ends, surveyed: Ends, maps: Maps) -> Ends:
        """Beside a marking, which a detector may take for hair, the surveyor alone votes."""
        votes = own + surveyed
        shares = np.where(maps.beside_marking(votes.keypoints_um[:, 0]), 1, self._surveyors_share)
        shares[: len(own)] = 1 - shares[: len(own)]
        return replace(votes, score=votes.score * shares)[shares > 0]


def maps_of(photo: Photo) -> Maps:
    """What the surveyor sees, without looking for hairs."""
    return _shared(SURVEYOR).survey(photo).maps


@functools.cache
def _shared(surveyor: Path) -> Network:
    return Network(surveyor)
