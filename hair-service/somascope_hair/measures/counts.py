"""The figures that a lab reports, from the records of single hairs."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from somascope_hair.detection.unclipped import chance_error
from somascope_hair.matching.fates import SAME_LENGTH_UM
from somascope_hair.matching.plausibility import regrew
from somascope_hair.measures.estimates import Counts, estimate_counts, is_unclipped
from somascope_hair.schemas.results import Census, Distribution, Hair, HairChange, TrackedHair
from somascope_hair.vocabulary import Fate, Intervention

CUTTABLE_UM = 2 * SAME_LENGTH_UM
"""A shorter hair cannot be seen to have been cut, so it does not count against a razor."""
NON_VELLUS_UM = 30
PHOTOTRICHOGRAM_H = (24, 120)
"""Sooner, slow hairs have not visibly grown; later, the fast ones cross and leave the view."""
UNCLIPPED = "The hair is unclipped, so its whole length does not show."
UNCLIPPED_ERROR = 0.11, 0.08
"""Beside chance, a count's logarithm errs by a + b * log(hairs per root). `somascope hair challenge
unclipped` says how often the interval then covers the truth."""
HIDDEN = "The hair is unclipped, and hides some roots in one photograph and others in the next."
REGROWN = "The hair has grown since the shave by more than the shave took off."
COUNT_CHANGES = ("count_change", "count_reduction_pct")
SHAVE_MEASURES = ("cut_efficiency_pct", "length_removed_pct", "stubble_length_um")


def census(hairs: Sequence[Hair], area_mm2: float, terminal_um: float) -> Census:
    lengths, widths = _whole_lengths(hairs), [hair.width_um for hair in hairs]
    each = max((hair.stands_for for hair in hairs), default=1)
    count, units = round(each * len(hairs)), len({hair.unit for hair in hairs})
    terminal = round(each * sum(width > terminal_um for width in widths))
    non_vellus = round(each * sum(width >= NON_VELLUS_UM for width in widths))
    vellus, unclipped = count - terminal, is_unclipped(hairs)
    return Census(
        count=count,
        count_interval=count_interval(count, each) if unclipped else None,
        area_mm2=round(area_mm2, 2),
        density_per_cm2=round(100 * count / area_mm2, 1),
        terminal_count=terminal,
        vellus_count=vellus,
        non_vellus_count=non_vellus,
        non_vellus_per_cm2=round(100 * non_vellus / area_mm2, 1),
        terminal_to_vellus=round(terminal / vellus, 2) if vellus else None,
        cumulative_width_mm_per_cm2=round(each * sum(widths) / 10 / area_mm2, 2),
        unit_count=round(each * units),
        hairs_per_unit=round(len(hairs) / units, 2) if units else None,
        mean_length_um=_mean(lengths),
        mean_width_um=_mean(widths),
        length_um=_distribution(lengths),
        width_um=_distribution(widths),
        unavailable={"mean_length_um": UNCLIPPED} if unclipped else {},
    )


def count_interval(count: float, per_root: float) -> tuple[int, int]:
    """Of unclipped hair: the more roots are hidden, the wider."""
    error = UNCLIPPED_ERROR[0] + UNCLIPPED_ERROR[1] * math.log(per_root)
    factor = math.exp(1.96 * math.hypot(error, chance_error(count / per_root, per_root)))
    return math.floor(count / factor), math.ceil(count * factor)


def hair_change(
    tracked: Sequence[TrackedHair],
    area_mm2: float,
    *,
    intervention: Intervention,
    elapsed_h: float | None,
    terminal_um: float,
    sees_absence: bool = True,
) -> HairChange:
    """`sees_absence` is false for a method that cannot call a hair removed or new."""
    hairs = [hair for hair in tracked if hair.counted]
    fates = Counter(hair.fate for hair in hairs)
    before = [hair.before for hair in hairs if hair.before]
    after = [hair.after for hair in hairs if hair.after]
    censuses = census(before, area_mm2, terminal_um), census(after, area_mm2, terminal_um)
    estimate = estimate_counts(hairs) if sees_absence else None
    counts = estimate or Counts(censuses[0].count, censuses[1].count)
    reasons = {} if estimate or not sees_absence else dict.fromkeys(COUNT_CHANGES, HIDDEN)
    changes = [hair.length_change_um for hair in hairs if hair.length_change_um is not None]
    shaved = intervention == "shave"
    outgrown = shaved and regrew((hair.fate for hair in tracked), elapsed_h)
    return HairChange(
        area_mm2=round(area_mm2, 2),
        count_before=counts.before,
        count_after=counts.after,
        count_change=counts.after - counts.before if estimate else None,
        count_reduction_pct=counts.reduction_pct if estimate else None,
        count_reduction_interval_pct=counts.interval_pct if estimate else None,
        density_before_per_cm2=round(100 * counts.before / area_mm2, 1),
        density_after_per_cm2=round(100 * counts.after / area_mm2, 1),
        uncertain_count=fates["uncertain"],
        mean_length_change_um=_mean(changes),
        **(_shave(hairs) if shaved and not outgrown else dict.fromkeys(SHAVE_MEASURES)),
        **_growth(hairs, elapsed_h, shaved=shaved),
        fates={fate: fates[fate] for fate in get_args(Fate) if fate != "out_of_view"},
        before=censuses[0],
        after=censuses[1],
        unavailable=reasons | dict.fromkeys(SHAVE_MEASURES if outgrown else (), REGROWN),
    )


def _shave(hairs: Sequence[TrackedHair]) -> dict[str, Any]:
    cuttable = [h for h in hairs if h.before and (h.before.length_um or np.inf) >= CUTTABLE_UM]
    fates = Counter(hair.fate for hair in cuttable)
    done = fates["cut"] + fates["removed"]
    whole = [hair for hair in hairs if hair.length_change_um is not None]
    return {
        "cut_efficiency_pct": _percent(done, done + fates["missed"] + fates["grown"]),
        "length_removed_pct": _percent(
            -sum(hair.length_change_um or 0 for hair in whole),
            sum(_whole_lengths([hair.before for hair in whole if hair.before])),
        ),
        "stubble_length_um": _mean(_whole_lengths([hair.after for hair in hairs if hair.after])),
    }


def _growth(
    hairs: Sequence[TrackedHair], elapsed_h: float | None, *, shaved: bool
) -> dict[str, Any]:
    fates = Counter(hair.fate for hair in hairs)
    growth = [h.length_change_um for h in hairs if h.fate == "grown" and h.length_change_um]
    growing = _percent(fates["grown"], fates["grown"] + fates["unchanged"] + fates["missed"])
    timely = not shaved and PHOTOTRICHOGRAM_H[0] <= (elapsed_h or 0) <= PHOTOTRICHOGRAM_H[1]
    anagen = _percent(len(growth), len(growth) + fates["unchanged"]) if timely else None
    return {
        "growth_rate_um_per_day": _mean([24 * um / elapsed_h for um in growth])
        if elapsed_h
        else None,
        "growing_pct": growing if elapsed_h or not shaved else None,
        "anagen_pct": anagen,
        "telogen_pct": None if anagen is None else round(100 - anagen, 2),
    }


def _whole_lengths(hairs: Sequence[Hair]) -> list[float]:
    return [length for hair in hairs if (length := hair.whole_length_um) is not None]


def _distribution(values: Sequence[float]) -> Distribution | None:
    if not values:
        return None
    p10, p25, median, p75, p90 = np.percentile(values, [10, 25, 50, 75, 90]).round(1)
    mean, sd = np.round([np.mean(values), np.std(values, ddof=len(values) > 1)], 1)
    return Distribution(
        n=len(values), mean=mean, sd=sd, p10=p10, p25=p25, median=median, p75=p75, p90=p90
    )


def _mean(values: Sequence[float]) -> float | None:
    return round(sum(values) / len(values), 1) if values else None


def _percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 2) if whole else None
