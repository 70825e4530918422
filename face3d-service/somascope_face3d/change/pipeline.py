"""From two scans of one face to what changed between them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from somascope_face3d.change import registration
from somascope_face3d.change.anatomy import Anatomy
from somascope_face3d.change.detection import Detection, detect
from somascope_face3d.change.difference import Difference, subtract
from somascope_face3d.change.limits import Limits, find_limits
from somascope_face3d.change.resting import swollen
from somascope_face3d.change.screening import screen, too_little_overlap
from somascope_face3d.change.sitting import Sitting
from somascope_face3d.change.skin import Skin, drape
from somascope_face3d.surface.geometry import Pose
from somascope_shared.arrays import Mask

REFITS = 2
LEAST_STABLE_MM2 = 1000
FLANK, SKIRT = 0.2, 0.05  # of a swelling's height: where skin counts as still, and where it ends


class _Anchor(NamedTuple):
    cells: Mask
    step: Pose
    swelling: Mask | None = None


@dataclass(frozen=True)
class Change:
    before: Skin
    after: Skin
    """Both in the frame of the first scan's fit."""
    anatomy: Anatomy
    difference: Difference
    detection: Detection
    stable: Mask
    """The skin that the scans were registered on."""
    motion: Pose
    """From the frame of the second scan's fit to the first's."""


def measure_change(
    before: Sitting, after: Sitting, named: Mask | None = None, allowed: Collection[str] = ()
) -> Change:
    """Register on what did not change, subtract, and keep what noise cannot explain.

    `named` is the skin that the caller knows to be stable. Without it, each round registers on what
    the last one found unchanged. `allowed` holds the codes of refusals to waive.
    """
    anatomy, stable = before.anatomy, before.anatomy.bare if named is None else named
    motion = screen(before, after, allowed).motion
    if named is not None:
        motion = registration.align(after.samples_mm, before.skin, named, motion).motion
    # Both go through the same steps from one start, so what the steps get wrong cancels.
    earlier = drape(before.skin, before.points_mm, before.noise_mm)
    anchor: _Anchor | None = None
    for refit in range(REFITS + 1):
        later = drape(before.skin, motion.apply(after.points_mm), after.noise_mm)
        stable = stable & earlier.measured & later.measured
        if earlier.areas_mm2[stable].sum() < LEAST_STABLE_MM2:
            raise too_little_overlap()
        difference = subtract(earlier, later, anatomy)
        if named is None and not refit:
            anchor = _find_anchor(earlier, difference, anatomy, grown="wrong_scale" in allowed)
            if anchor:
                stable, motion = anchor.cells, motion.then(anchor.step)
                continue
        limits = find_limits(difference, earlier, anatomy, stable, anchor.cells if anchor else None)
        if anchor and anchor.swelling is not None:
            break
        if refit < REFITS:
            if named is None:
                by_chance = limits.daily_mm and anchor is None
                stable = _outside_changes(difference, limits, before) if by_chance else limits.still
            motion = motion.then(registration.refit(earlier, difference, stable, limits.usual_mm))
    detection = detect(difference, limits, earlier, anatomy, anchor.swelling if anchor else None)
    return Change(earlier, later, anatomy, difference, detection, stable, motion)


def _find_anchor(
    skin: Skin, difference: Difference, anatomy: Anatomy, *, grown: bool
) -> _Anchor | None:
    """Other skin to register on, where so much has moved that the best fit is a false one."""
    firm = registration.anchored(skin, difference, anatomy)
    on_firm = firm and _Anchor(anatomy.firm & difference.measured, firm.step)
    if firm and (grown or firm.is_plain):
        return on_firm
    if (heights_mm := swollen(difference, skin, anatomy)) is None:
        return on_firm if firm and firm.is_needed else None
    shares = heights_mm / heights_mm.flat[np.abs(heights_mm).argmax()]
    cells = anatomy.bare & difference.measured & (shares < FLANK)
    flattened = replace(difference, even_mm=difference.even_mm - heights_mm)
    return _Anchor(cells, registration.refit(skin, flattened, cells, math.inf), shares > SKIRT)


def _outside_changes(difference: Difference, limits: Limits, sitting: Sitting) -> Mask:
    """From one day to the next all the skin moves a little, and the stillest is so by chance."""
    anatomy = sitting.anatomy
    found = detect(difference, limits, sitting.skin, anatomy)
    return ((anatomy.bare & ~found.extent) | (anatomy.firm & ~found.changed)) & ~found.covered
