"""Scoring tracking on pairs of photographs whose true fates are known."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from somascope_hair.geometry.pairing import best_pairs, near_pairs, nearest_pairs
from somascope_hair.geometry.vectors import Points, norm
from somascope_hair.lab.evaluation.photographs import TOLERANCE_UM
from somascope_hair.lab.simulation.camera import Shot
from somascope_hair.measures.estimates import estimate_counts
from somascope_hair.measures.records import tracked_records
from somascope_hair.photos.photo import Photo
from somascope_hair.tracking import Tracking
from somascope_shared.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class TruePair:
    group: str
    before: Photo
    after: Photo
    roots: Points
    """(hairs, 2, 2): before and after, NaN at a visit where the hair does not exist."""
    length_um: Floats
    """(hairs, 2)."""
    shared: Mask
    """Whose site lies in both photographs."""

    @classmethod
    def simulated(cls, group: str, before: Shot, after: Shot) -> Self:
        """The tracker is told the first photograph's scale for both, as a user would tell it."""
        ids = np.union1d(before.ids, after.ids)
        roots, lengths = np.full((len(ids), 2, 2), np.nan), np.full((len(ids), 2), np.nan)
        sites = np.zeros((len(ids), 2))
        for visit, shot in enumerate((before, after)):
            rows = np.searchsorted(ids, shot.ids)
            roots[rows, visit], lengths[rows, visit] = shot.paths[:, 0], shot.length_um
            sites[rows] = shot.sites_um
        first, second = (Photo(shot.pixels, before.um_per_px) for shot in (before, after))
        shared = first.contains(before.camera.to_photo(sites))
        return cls(
            group,
            first,
            second,
            roots,
            lengths,
            shared & second.contains(after.camera.to_photo(sites)),
        )

    @property
    def persisting(self) -> Mask:
        return np.asarray(self.shared & np.isfinite(self.length_um).all(axis=1))

    @property
    def reduction_pct(self) -> float:
        gone, new = self.only_at(0).sum(), self.only_at(1).sum()
        return float(100 * (gone - new) / (self.persisting.sum() + gone))

    def only_at(self, visit: int) -> Mask:
        return self.shared & np.isnan(self.length_um[:, 1 - visit])


@dataclass(frozen=True)
class PairScore:
    """A refused pair has only `persisting`, so that all its hairs count as missed."""

    persisting: int
    refused: bool = True
    matches: int = 0
    right: int = 0
    recalled: int = 0
    removed: int = 0
    rightly_removed: int = 0
    truly_removed: int = 0
    count_change_error: float = np.nan
    length_change_errors_um: Floats = field(default_factory=lambda: np.zeros(0))


def score_pair(truth: TruePair, tracking: Tracking | None) -> PairScore:
    if tracking is None:
        return PairScore(int(truth.persisting.sum()))
    paired = [
        (k.before, k.after) for k in tracking.links if k.before is not None and k.after is not None
    ]
    before, after = np.array(paired, np.intp).reshape(-1, 2).T
    first, second = tracking.earlier[before], tracking.later[after]
    reports, hairs = right_matches(truth, first.roots, second.roots)
    changes = (second.length_um - first.length_um)[reports] - np.diff(truth.length_um[hairs])[:, 0]

    removed = [link.before for link in tracking.links if link.verdict.fate == "removed"]
    counts = estimate_counts([hair for hair in tracked_records(tracking, None) if hair.counted])
    gone = truth.only_at(0)
    found, _ = nearest_pairs(
        tracking.earlier.roots[np.array(removed, np.intp)],
        truth.roots[gone, 0],
        TOLERANCE_UM / truth.before.um_per_px,
    )
    true_change = truth.only_at(1).sum() - gone.sum()
    return PairScore(
        persisting=int(truth.persisting.sum()),
        refused=False,
        matches=len(paired),
        right=len(hairs),
        recalled=int(truth.persisting[hairs].sum()),
        removed=len(removed),
        rightly_removed=len(found),
        truly_removed=int(gone.sum()),
        count_change_error=abs((counts.after - counts.before if counts else 0) - true_change)
        / max((truth.persisting | gone).sum(), 1),
        length_change_errors_um=changes,
    )


def right_matches(truth: TruePair, before: Points, after: Points) -> tuple[Indices, Indices]:
    """The matches with both roots near those of one true hair, and those hairs, each once."""
    both = np.flatnonzero(np.isfinite(truth.length_um).all(axis=1))
    tolerance = TOLERANCE_UM / truth.before.um_per_px
    reports, hairs = near_pairs(before, truth.roots[both, 0], tolerance)
    hairs = both[hairs]
    misses = norm(np.stack([before, after], axis=1)[reports] - truth.roots[hairs]) / tolerance
    chosen = best_pairs(reports, hairs, (misses[:, 1] <= 1) * (10 - misses.sum(axis=1)))
    return reports[chosen], hairs[chosen]


def summarise_pairs(scores: Sequence[PairScore]) -> dict[str, float]:
    def ratio(part: str, whole: str) -> float:
        total = sum(getattr(score, whole) for score in scores)
        return sum(getattr(score, part) for score in scores) / total if total else np.nan

    count_errors = [score.count_change_error for score in scores if not score.refused]
    length_errors = np.abs(np.concatenate([score.length_change_errors_um for score in scores]))
    return {
        "pairs": len(scores),
        "refused": sum(score.refused for score in scores),
        "precision": ratio("right", "matches"),
        "recall": ratio("recalled", "persisting"),
        "removed_precision": ratio("rightly_removed", "removed"),
        "removed_recall": ratio("rightly_removed", "truly_removed"),
        "count_change_error": float(np.mean(count_errors)) if count_errors else np.nan,
        "length_change_error_um": float(np.median(length_errors)) if len(length_errors) else np.nan,
    }
