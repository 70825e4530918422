"""What became of each hair, and the evidence for saying so."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from somascope_hair.clippings import rooted_log_odds
from somascope_hair.detection.shafts import skin_shade
from somascope_hair.hairs import CONFIDENT, PATH_POINTS, Hairs, along_paths
from somascope_hair.pairing import nearest
from somascope_hair.photo import Photo
from somascope_hair.vectors import Points, as_points, square_to, unit
from somascope_hair.vocabulary import Fate, Intervention, Reason
from somascope_shared.arrays import Floats, Indices, Mask

# Two measurements of an unchanged hair differ by less than the larger of these.
SAME_LENGTH_UM = 55.0
SAME_LENGTH_SHARE = 0.09
SAME: dict[Intervention, Fate] = {"shave": "missed", "none": "unchanged"}
SURE = 0.7
"""A hair seen once is called removed, or new, only from this confidence up."""
EDGE_UM = 50
"""A root or site this near the edge may lie just beyond it."""
LOOSE = {True: 0.0, False: -3.0}
"""The log-odds of being rooted below which a hair is doubted, just after a shave and otherwise."""
BAND_UM = np.linspace(-120, 120, 9)
SAME_PICTURE = 0.08
"""The share of two patches' contrast by which they may differ and still show the same thing."""
CLEAR_UM = 35
"""Nearer than this to a shaft's edge, blur mixes it into whatever else is there."""
BARE_SHARE = 0.3
"""A site is bare if nothing there has this share of the hair's contrast."""


@dataclass(frozen=True)
class Verdict:
    fate: Fate
    reason: Reason


@dataclass(frozen=True)
class Visit:
    photo: Photo
    hairs: Hairs
    paired: Indices
    """The rows that the other visit saw too, which are therefore rooted."""
    shaved: bool = False

    def clearance_um(
        self, points: Points, own: Indices | None = None, from_um: float = 0
    ) -> Floats:
        """How far each point is from the edge of any shaft, from `from_um` along, but its `own`."""
        hairs = self.hairs
        axes = np.linspace(hairs.paths[:, :-1], hairs.paths[:, 1:], 5, axis=2)
        along = hairs.length_um[:, None] * np.linspace(0, 1, 5 * (PATH_POINTS - 1))
        likely = (along >= from_um) & (hairs.confidence[:, None] >= CONFIDENT / 2)
        rows = np.nonzero(likely)[0]
        if not len(rows) or not len(points):
            return np.full(len(points), np.inf)
        shafts = axes.reshape(*likely.shape, 2)[likely]
        distances, near = nearest(shafts, points, min(len(rows), 1 if own is None else 48))
        gaps = distances * self.photo.um_per_px - hairs.width_um[rows[near]] / 2
        if own is not None:
            gaps[rows[near] == own[:, None]] = np.inf
        return np.asarray(gaps.min(axis=1))


def paired_verdict(
    lengths_um: tuple[float, float], clipped: tuple[bool, bool], intervention: Intervention
) -> Verdict:
    """The fate of a hair seen at both visits. A clipped hair is at least as long as it looks."""
    change = lengths_um[1] - lengths_um[0]
    tolerance = max(SAME_LENGTH_UM, SAME_LENGTH_SHARE * max(lengths_um))
    if change < -tolerance and not clipped[1]:
        return Verdict("cut", "shorter")
    if change > tolerance and not clipped[0]:
        return Verdict("grown", "longer")
    if any(clipped):
        return Verdict("uncertain", "tip_out_of_view")
    return Verdict(SAME[intervention], "same_length")


def looks_the_same(
    longer: Photo, hairs: Hairs, shorter_um: Floats, other: Photo, carry: Callable[[Points], Points]
) -> Mask:
    """Whether both photographs show the same thing where each hair is said to have changed.

    In a bundle, the slightest change of light can give a root its neighbour's tip.
    """
    start = np.clip(shorter_um / (hairs.length_um + 1e-6), 0, 1)
    stations = np.linspace(start, 1, 10, axis=1) * (PATH_POINTS - 1)
    stretch = along_paths(hairs.paths, stations)
    aside = square_to(hairs.directions)[:, None, None] * BAND_UM[:, None] / longer.um_per_px
    band = (stretch[:, :, None] + aside).reshape(len(hairs), 10 * len(BAND_UM), 2)
    first, second = (
        np.log1p(photo.grey_at(points * photo.um_per_px))
        for photo, points in ((longer, band), (other, carry(band)))
    )
    first, second = (shades - shades.mean(axis=1, keepdims=True) for shades in (first, second))
    misfit, energy = ((first - second) ** 2).sum(axis=1), (first**2 + second**2).sum(axis=1)
    return np.asarray(misfit < SAME_PICTURE * energy)


def lone_verdicts(
    own: Visit,
    rows: Indices,
    other: Visit,
    carry: Callable[[Points], Points],
    absent: Literal["removed", "new"],
) -> Iterator[tuple[Verdict, dict[str, float]]]:
    """The fates of hairs that have no partner, from a second look at their sites in `other`.

    With each comes the share of the hair's contrast that was found there.
    """
    hairs = own.hairs[rows]
    sites = carry(hairs.roots)
    remains = _remains(
        other, sites, unit(carry(hairs.roots + hairs.directions) - sites), hairs.contrast
    )
    doubts: dict[Reason, Mask] = {
        "site_at_edge": ~(
            other.photo.contains(sites, EDGE_UM) & own.photo.contains(hairs.roots, EDGE_UM)
        ),
        "site_not_bare": remains > BARE_SHARE,
        # A hair that emerges from under another may have its real root further back.
        "root_hidden": own.clearance_um(hairs.roots, rows, from_um=120) < CLEAR_UM,
        "faint_hair": hairs.confidence < SURE,
        "may_be_loose": rooted_log_odds(own.photo, own.hairs, rows, own.paired) < LOOSE[own.shaved],
    }
    for row, shown in enumerate(other.photo.contains(sites)):
        evidence = {"site_contrast": float(remains[row])}
        doubt = next((reason for reason, held in doubts.items() if held[row]), None)
        if not shown:
            yield Verdict("out_of_view", "site_out_of_view"), {}
        else:
            yield Verdict("uncertain", doubt) if doubt else Verdict(absent, "site_bare"), evidence


def _remains(visit: Visit, sites: Points, leans: Floats, contrast: Floats) -> Floats:
    """The strongest mark at each site, as a share of a hair's contrast.

    Right where its stump would be, any mark counts, since a hair lying there could hide it. A
    little way off, one counts unless it is a neighbour that has been accounted for.
    """
    photo, ring = visit.photo, as_points(np.exp(2j * np.pi * np.arange(12) / 12))
    stump = np.array([0, 30])[:, None] * leans[:, None]
    nearby = np.broadcast_to(np.vstack([25 * ring[::2], 50 * ring]), (len(sites), 18, 2))
    spots_um = sites[:, None] * photo.um_per_px + np.hstack([stump, nearby])
    shades = photo.grey_at(spots_um[:, :, None] + 12 * ring[::3]).mean(axis=2)
    marks = shades / np.maximum(skin_shade(photo, sites * photo.um_per_px), 1)[:, None] - 1
    neighbours = visit.clearance_um(spots_um[:, 2:].reshape(-1, 2) / photo.um_per_px) < CLEAR_UM
    marks[:, 2:][neighbours.reshape(-1, 18)] = 0
    own = np.expm1(contrast)[:, None]
    own = np.copysign(np.maximum(np.abs(own), 0.1), own)
    return np.asarray(np.maximum(marks / own, -np.sign(own) * marks).max(axis=1).clip(0))
