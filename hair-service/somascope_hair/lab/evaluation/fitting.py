"""Fitting the constants that depend on the networks, on simulated scenes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
from numpy.random import Generator
from scipy.optimize import least_squares, minimize
from scipy.special import expit

from somascope_hair.detection.detector import Detector
from somascope_hair.detection.hairs import CONFIDENT
from somascope_hair.detection.unclipped import HIDING, follow
from somascope_hair.geometry.pairing import nearest_pairs
from somascope_hair.lab.evaluation.challenges import DENSITIES_PER_CM2, rooted, unclipped_shot
from somascope_hair.lab.evaluation.pairs import TruePair
from somascope_hair.lab.evaluation.photographs import TOLERANCE_UM
from somascope_hair.lab.evaluation.trials import Table
from somascope_hair.lab.simulation.camera import Shot
from somascope_hair.lab.simulation.scenes import DIFFICULTIES, removal_pair, shave_pair
from somascope_hair.matching.absence import Visit, clues_about, lone
from somascope_hair.matching.chances import ABSENT, REAL, Clues, prior_log_odds
from somascope_hair.photos.photo import Photo
from somascope_hair.tracking import track_by_assignment
from somascope_hair.vocabulary import Intervention
from somascope_shared.arrays import Floats, Mask
from somascope_shared.errors import Refusal

SIDE_PX = 768
MOST_DUST = 12
RIDGE = 0.02
MISLABELLED = 0.02
"""In a bundle, a hair is sometimes scored against its neighbour's truth."""

Case = tuple[TruePair, Intervention]


def chances(rng: Generator, repeats: int) -> Table:
    """The weights of `matching.chances`."""
    return fit_chances(Detector(), cases(rng, repeats))


def unclipped(rng: Generator, repeats: int) -> Table:
    """`HIDING` of `detection.unclipped`."""
    shots = (unclipped_shot(rng, density) for density in DENSITIES_PER_CM2 * repeats)
    return fit_hiding(shots)


def fit_hiding(shots: Iterable[Shot]) -> Table:
    scenes = []
    for shot in shots:
        survey = Detector().surveyor.survey(Photo(shot.pixels, shot.um_per_px))
        hairs = follow(survey)
        roots_um = hairs.paths_um[hairs.score >= CONFIDENT, 0]
        scenes.append((survey.maps.crowding_at(roots_um), rooted(shot)))

    def misses(hiding: Floats) -> list[float]:
        return [np.log(np.exp(hiding * at).sum() / true) for at, true in scenes]

    (hiding,) = least_squares(misses, [HIDING], loss="soft_l1", f_scale=0.1).x.round(2)
    return {"fitted": {"HIDING": hiding}}


def cases(rng: Generator, repeats: int) -> Iterator[Case]:
    """Shaves, and regrowth after up to 95 % of the hairs have gone, at each difficulty."""
    for level in list(DIFFICULTIES) * repeats:
        seed, dust = rng.integers([1 << 31, MOST_DUST]).tolist()
        shave = shave_pair(seed, level, SIDE_PX, rng.uniform(0.03, 0.2), dust)
        yield TruePair.simulated(level, *shave), "shave"
        removal = removal_pair(rng, rng.uniform(0, 0.95), level, SIDE_PX)
        yield TruePair.simulated(level, *removal), "none"


def fit_chances(detector: Detector, cases: Iterable[Case]) -> Table:
    lessons: list[tuple[Clues, Mask, Mask, Floats]] = []
    for case in cases:
        with suppress(Refusal):
            lessons += _lone_hairs(detector, *case)
    clues = Clues.joined([lesson[0] for lesson in lessons])
    real, absent, prior = (np.concatenate([lesson[n] for lesson in lessons]) for n in (1, 2, 3))
    return {
        "REAL": _regression(clues, list(REAL), real, prior[:, 0]),
        "ABSENT": _regression(clues[real], list(ABSENT), absent[real], prior[real, 1]),
    }


def _lone_hairs(
    detector: Detector, truth: TruePair, intervention: Intervention
) -> Iterator[tuple[Clues, Mask, Mask, Floats]]:
    """For each visit: the clues, which hairs are real, which absent, and the site's log-odds."""
    photos = truth.before, truth.after
    earlier, later = map(detector.detect, photos)
    tracking = track_by_assignment(*photos, earlier, later, intervention)
    both = [(k.before, k.after) for k in tracking.links if None not in (k.before, k.after)]
    paired = np.array(both, np.intp).reshape(-1, 2).T
    visits = (
        Visit(truth.before, tracking.earlier, paired[0]),
        Visit(truth.after, tracking.later, paired[1], shaved=intervention == "shave"),
    )
    tolerance = TOLERANCE_UM / truth.before.um_per_px
    for side, carry in enumerate((tracking.views.forward, tracking.views.backward)):
        own = visits[side]
        rows = lone(own.hairs, own.paired)
        clues, shown = clues_about(own, rows, visits[1 - side], carry)
        free = np.flatnonzero(np.isfinite(truth.length_um[:, side]))
        taken = nearest_pairs(own.hairs.roots[own.paired], truth.roots[free, side], tolerance)[1]
        free = np.delete(free, taken)
        real, absent = np.zeros((2, len(rows)), bool)
        # A hair that was drawn short, or back to front, is still a hair to be counted.
        for ends in own.hairs.roots[rows], own.hairs.tips[rows]:
            left = np.flatnonzero(~real)
            found, true = nearest_pairs(ends[left], truth.roots[free, side], 3 * tolerance)
            real[left[found]] = True
            absent[left[found]] = np.isnan(truth.length_um[free[true], 1 - side])
            free = np.delete(free, true)
        gone = truth.only_at(side).sum()
        prior = prior_log_odds((gone + 0.5) / (gone + truth.persisting.sum() + 1))
        yield clues[shown], real[shown], absent[shown], np.tile(prior, (shown.sum(), 1))


def _regression(clues: Clues, names: list[str], truth: Mask, offset: Floats) -> dict[str, float]:
    """Logistic, in which every clue but the first can only count against."""
    values, signs = np.column_stack([clues.columns[name] for name in names]), 1 - 2 * truth

    def cost(weights: Floats) -> float:
        misfit = -np.log(MISLABELLED + expit(-signs * (values @ weights + offset))).sum()
        return float(misfit + RIDGE * weights @ weights)

    bounds = [(None, None), *[(None, 0)] * (len(names) - 1)]
    weights = minimize(cost, np.zeros(len(names)), bounds=bounds).x.round(1)
    return dict.fromkeys(clues.columns, 0.0) | dict(zip(names, weights.tolist(), strict=True))
