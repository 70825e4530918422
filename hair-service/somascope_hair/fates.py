"""What became of each hair, and the evidence for saying so."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from somascope_hair.arrays import Floats, Points
from somascope_hair.detection.shafts import skin_shade
from somascope_hair.hairs import Hairs
from somascope_hair.photo import Photo
from somascope_hair.vocabulary import Fate, Intervention, Reason

# Two measurements of an unchanged hair differ by less than the larger of these.
SAME_LENGTH_UM = 55.0
SAME_LENGTH_SHARE = 0.09
SURE = 0.7
"""A hair seen once is called removed, or new, only from this confidence up."""
EDGE_UM = 70
"""A site this near the edge may lie just beyond it."""
BARE_SHARE = 0.3
"""A site is bare if nothing there has this share of the hair's contrast."""


@dataclass(frozen=True)
class Verdict:
    fate: Fate
    reason: Reason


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
    return Verdict("missed" if intervention == "shave" else "unchanged", "same_length")


def lone_verdicts(
    hairs: Hairs, other: Photo, sites: Points, absent: Literal["removed", "new"]
) -> list[tuple[Verdict, dict[str, float]]]:
    """The fates of hairs that have no partner, from a second look at their sites in `other`.

    With each comes the share of each hair's contrast that was found there.
    """
    remains = _remains(other, sites * other.um_per_px, hairs.contrast)
    in_view, clear = other.contains(sites), other.contains(sites, EDGE_UM)
    verdicts = []
    for row in range(len(hairs)):
        if not in_view[row]:
            verdicts.append(Verdict("out_of_view", "site_out_of_view"))
        elif not clear[row]:
            verdicts.append(Verdict("uncertain", "site_at_edge"))
        elif remains[row] > BARE_SHARE:
            verdicts.append(Verdict("uncertain", "site_not_bare"))
        elif hairs.confidence[row] < SURE:
            verdicts.append(Verdict("uncertain", "faint_hair"))
        else:
            verdicts.append(Verdict(absent, "site_bare"))
    evidence = [{"site_contrast": share} for share in remains.tolist()]
    return [
        (verdict, found if shown else {})
        for verdict, found, shown in zip(verdicts, evidence, in_view, strict=True)
    ]


def _remains(photo: Photo, sites_um: Floats, contrast: Floats) -> Floats:
    """The strongest mark at each site, as a share of a hair's contrast.

    A mark of the other shade counts too: it may be a hair lying across the site.
    """
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = np.column_stack([np.cos(turns), np.sin(turns)])
    spots = np.vstack([[0, 0], 25 * ring[::2], 50 * ring])
    near = photo.grey_at(sites_um[:, None, None] + spots[:, None] + 12 * ring[::3]).mean(axis=2)
    marks = near / np.maximum(skin_shade(photo, sites_um), 1)[:, None] - 1
    own = np.expm1(contrast)[:, None]
    own = np.copysign(np.maximum(np.abs(own), 0.1), own)
    return np.asarray(np.maximum(marks / own, -np.sign(own) * marks).max(axis=1).clip(0))
