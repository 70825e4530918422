"""Counting long hair, whose shafts cross each other and hide some roots.

The network sees an end well, but of a long hair it may not tell which end. So shafts are traced:
two ends of one shaft make one hair, and the lean of the others says which end is the root.
"""

import numpy as np
from scipy.special import expit

from somascope_hair.detection.hairs import CONFIDENT, PATH_POINTS, evenly_spaced
from somascope_hair.detection.maps import Maps
from somascope_hair.detection.network import Survey
from somascope_hair.detection.sketches import Sketches
from somascope_hair.detection.tracing import STEP_UM, trace
from somascope_hair.detection.votes import Ends, gather
from somascope_hair.geometry.areas import Area
from somascope_hair.geometry.pairing import best_pairs, near_pairs, nearest
from somascope_hair.geometry.regions import area_mm2, inside
from somascope_hair.geometry.vectors import Points, dot, unit
from somascope_shared.arrays import Floats, Indices
from somascope_shared.errors import Refusal

LONG_MM = 2.0
CROSSED = 3.0
"""Hair is unclipped if it is this long on average, and its length times the length of shaft on each
mm² is over this: a hair then crosses about two others."""
LEAST_MM_PER_MM2 = 0.6
"""With less shaft than this, each hair can be followed whatever its length."""
HIDING = 0.59
"""A root that shows stands for exp(HIDING * crowding) hairs. `somascope hair fit unclipped` fits
it."""
MOST_PER_ROOT, WORST_CHANCE = 2.5, 0.2
SAME_END_UM = 60
WEAKEST_END, FIRM_END, DOUBLE_END = 0.3, 0.7, 1.5
TRACED_UM = 900
"""An end that is not firm counts only with this much shaft: glints and furrows have less."""
ARRIVAL_UM, OVERRUN_UM = 70, 320
"""A trace meets an end that it passes this near, with no more than this still to go."""
NEIGHBOURS, ROUNDS, FLOW_LOG_ODDS = 48, 8, 3.0
MARKED_LOG_ODDS, TRUST = 2.5, ((0.03, 0.2), (0.15, 1))
"""With these shares of the ends plainly roots, this much of each end's own odds is believed."""
ROOT_LOG_ODDS = 0.8
"""Long hair leaves the view more often than it ends in it, so an end is more often a root."""


def is_unclipped(survey: Survey, skin: Area, roi: Points | None) -> bool:
    photo, shaft_mm = survey.maps.photo, survey.maps.shaft_mm(roi)
    votes = survey.roots + survey.tips
    ends = votes.score[inside(votes.keypoints_um[:, 0] / photo.um_per_px, roi)].sum()
    length_mm = 2 * shaft_mm / max(ends, 2)
    if length_mm <= LONG_MM:
        return False
    shaft_per_mm2 = shaft_mm / area_mm2(photo.size, photo.um_per_px, roi, skin.holds)
    return bool(shaft_per_mm2 > LEAST_MM_PER_MM2 and length_mm * shaft_per_mm2 > CROSSED)


def follow(survey: Survey) -> Sketches:
    """The hairs that are rooted in view, root first."""
    photo = survey.maps.photo
    ends, as_tip = _either_end(survey.roots, survey.tips)
    trails = trace(survey.maps, ends.keypoints_um[:, 0], _ways(ends))
    paths = np.reshape([evenly_spaced(trail) for trail in trails], (-1, PATH_POINTS, 2))
    hairs = Sketches.of(paths, ends.score)
    long = (hairs.length_um > TRACED_UM) | ~photo.contains(paths[:, -1] / photo.um_per_px)
    weights = 1.0 * (long | (ends.score > FIRM_END))
    cues = np.log((ends.score - as_tip + 0.04) / (as_tip + 0.04))
    hairs = Sketches.of(paths, weights * expit(_root_odds(ends, cues, weights, trails)))
    return _likeliest(hairs + hairs[ends.score > DOUBLE_END])


def hairs_per_root(maps: Maps, roots_um: Floats) -> float:
    """How many hairs each root that is found stands for. Refuses hair that hides too many."""
    if len(roots_um):
        per_root = float(np.exp(HIDING * maps.crowding_at(roots_um)).mean())
        if per_root <= MOST_PER_ROOT and chance_error(len(roots_um), per_root) < WORST_CHANCE:
            return per_root
    raise Refusal(
        "unusable_photo",
        "Its hair is so tangled that most roots are hidden. Clip the hair to about 1 mm, or part "
        "it, and take it again; or give a clear patch as roi. If it is short already, check "
        "um_per_px.",
    )


def chance_error(roots: float, per_root: float) -> float:
    """The standard error of a count, as a share of it, from which roots happen to be hidden."""
    return float(np.sqrt((1 - 1 / per_root) / max(roots, 1)))


def _root_odds(ends: Ends, cues: Floats, weights: Floats, trails: list[Floats]) -> Floats:
    """The log-odds that each end is a root, from its own look and from its neighbours' lean."""
    if len(ends) < 2:
        return cues
    places, ways, pairs = ends.keypoints_um[:, 0], _ways(ends), _meetings(ends, trails)
    near = nearest(places, places, min(len(ends), NEIGHBOURS + 1))[1][:, 1:]
    # A shaft under the skin marks a root. Where few show, an end's own look says little.
    marked = np.sum(weights * (cues > MARKED_LOG_ODDS)) / (weights.sum() + 1)
    own = cues * np.interp(marked, *TRUST) + ROOT_LOG_ODDS
    odds = own
    for _ in range(ROUNDS):
        leans = (weights * np.tanh(odds / 2))[:, None] * ways
        flow = leans[near].sum(axis=1) / (weights[near].sum(axis=1, keepdims=True) + 0.5)
        odds = own + FLOW_LOG_ODDS * dot(ways, flow)
        odds[pairs] -= odds[pairs[:, ::-1]]
    return np.asarray(odds)


def _ways(ends: Ends) -> Floats:
    return unit(ends.keypoints_um[:, 1] - ends.keypoints_um[:, 0])


def _either_end(roots: Ends, tips: Ends) -> tuple[Ends, Floats]:
    """Each end once, and the part of its score for which it was taken for a tip."""
    roots, tips = gather(roots, summed=True), gather(tips, summed=True)
    rows, columns = near_pairs(roots.keypoints_um[:, 0], tips.keypoints_um[:, 0], SAME_END_UM)
    alike = dot(_ways(roots)[rows], _ways(tips)[columns]) > 0.8
    same = best_pairs(rows, columns, np.minimum(roots.score[rows], tips.score[columns]) * alike)
    rows, columns = rows[same], columns[same]
    as_tip, keypoints = np.zeros(len(roots)), roots.keypoints_um.copy()
    as_tip[rows] = tips.score[columns]
    stronger = as_tip[rows] > roots.score[rows]
    keypoints[rows[stronger]] = tips.keypoints_um[columns[stronger]]
    tips = tips[np.delete(np.arange(len(tips)), columns)]
    ends, as_tip = Ends(keypoints, roots.score + as_tip) + tips, np.append(as_tip, tips.score)
    return ends[ends.score > WEAKEST_END], as_tip[ends.score > WEAKEST_END]


def _meetings(ends: Ends, trails: list[Floats]) -> Indices:
    """Pairs of ends of which one's trace stops at the other, no end twice."""
    last = round(OVERRUN_UM / STEP_UM) + 1
    ways, found = _ways(ends), dict[tuple[int, int], float]()
    long = [row for row, trail in enumerate(trails) if len(trail) > last + 2]
    if not long:
        return np.zeros((0, 2), np.intp)
    stretches = np.array([trails[row][-last:] for row in long])
    points, others = near_pairs(stretches.reshape(-1, 2), ends.keypoints_um[:, 0], ARRIVAL_UM)
    arriving = unit(stretches[:, 1] - np.array([trails[row][-last - 2] for row in long]))
    for row, other in set(zip((points // last).tolist(), others.tolist(), strict=True)):
        if dot(arriving[row], ways[other]) < -0.85:
            pair = min(long[row], other), max(long[row], other)
            found[pair] = found.get(pair, 0) + float(ends.score[[*pair]].min())
    pairs, used = [], set[int]()
    for pair in sorted(found, key=found.__getitem__, reverse=True):
        if used.isdisjoint(pair):
            pairs.append(pair)
            used.update(pair)
    return np.array(pairs, np.intp).reshape(-1, 2)


def _likeliest(hairs: Sketches) -> Sketches:
    """With as many hairs confident as their chances of being rooted there add up to."""
    chosen = np.zeros(len(hairs), bool)
    chosen[np.argsort(-hairs.score)[: round(hairs.score.sum())]] = True
    lowest, highest = np.where(chosen, CONFIDENT, 0), np.where(chosen, 1, 0.9 * CONFIDENT)
    return Sketches.of(hairs.paths_um, hairs.score.clip(lowest, highest))
