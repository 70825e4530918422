"""Ready-made pairs of photographs of one site."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from somascope_hair.lab.simulation.camera import Camera, Shot, photograph
from somascope_hair.lab.simulation.skin import grow_skin
from somascope_hair.lab.simulation.strands import grow_strands


@dataclass(frozen=True, kw_only=True)
class Difficulty:
    per_mm2: float
    length_um: float
    stubble_um: float
    grouping: float
    pale: float
    stretch_um: float
    turn: float
    shift: float
    """As a share of the view."""
    zoom: float
    blur_um: float
    clippings_per_mm2: float


# fmt: off
DIFFICULTIES = {
    "easy": Difficulty(per_mm2=0.45, length_um=500, stubble_um=250, grouping=0.05, pale=0,
                       stretch_um=40, turn=0.03, shift=0.05, zoom=0.01, blur_um=9,
                       clippings_per_mm2=0),
    "medium": Difficulty(per_mm2=0.9, length_um=800, stubble_um=150, grouping=0.2, pale=0.06,
                         stretch_um=90, turn=0.15, shift=0.12, zoom=0.04, blur_um=12,
                         clippings_per_mm2=0.03),
    "hard": Difficulty(per_mm2=1.5, length_um=900, stubble_um=70, grouping=0.3, pale=0.12,
                       stretch_um=150, turn=np.pi, shift=0.3, zoom=0.15, blur_um=17,
                       clippings_per_mm2=0.06),
}
# fmt: on
DUST_UM = 20, 100


def shave_pair(
    seed: int, difficulty: str = "easy", side_px: int = 1024, removed: float = 0.06, dust: int = 0
) -> tuple[Shot, Shot]:
    """One site before and after a shave that misses some hairs and pulls out a `removed` share.

    A few hairs show only afterwards, and so may loose clippings. Each visit has its own `dust`.
    The second photograph's `um_per_px` is its true scale.
    """
    rng, level = np.random.default_rng(seed), DIFFICULTIES[difficulty]
    view_um = side_px * 12.0
    site_um = view_um * (1.15 + 2.6 * level.shift)
    skin = grow_skin(rng, site_um)
    strands = grow_strands(
        rng, site_um, level.per_mm2, level.length_um, grouping=level.grouping, pale=level.pale
    )
    lot = rng.random(len(strands))
    shaved = strands.shaved(rng, level.stubble_um).ruffled(rng, 0.15)
    first, second = _cameras(rng, level, side_px)
    litter = round(level.clippings_per_mm2 * (site_um / 1000) ** 2)
    return (
        photograph(skin, strands[lot < 0.97].littered(rng, dust, DUST_UM), first, rng),
        photograph(
            skin,
            shaved[lot > removed].littered(rng, litter).littered(rng, dust, DUST_UM),
            second,
            rng,
        ),
    )


def removal_pair(
    rng: Generator, reduction: float, difficulty: str = "hard", side_px: int = 1024
) -> tuple[Shot, Shot]:
    """One site at baseline and weeks later, when it has about `reduction` fewer hairs.

    Every hair has been cut and has regrown, some finer, and a few follicles have woken.
    """
    level = DIFFICULTIES[difficulty]
    site_um = side_px * 12.0 * (1.15 + 2.6 * level.shift)
    skin = grow_skin(rng, site_um)
    strands = grow_strands(
        rng, site_um, level.per_mm2, level.length_um, grouping=level.grouping, pale=level.pale
    )
    count, woken = len(strands), rng.uniform(0, 0.12)
    regrown = replace(
        strands.ruffled(rng, 0.2),
        length_um=rng.uniform(300, 900) * rng.lognormal(0, 0.35, count),
        width_um=np.maximum(strands.width_um * rng.uniform(1 - 0.3 * reduction, 1, count), 16),
    )
    first, second = _cameras(rng, level, side_px)
    return (
        photograph(skin, strands[rng.random(count) > woken], first, rng),
        photograph(skin, regrown[rng.random(count) < (1 - reduction) * (1 - woken)], second, rng),
    )


def _cameras(rng: Generator, level: Difficulty, side_px: int) -> tuple[Camera, Camera]:
    first = Camera(size=(side_px, side_px), blur_um=level.blur_um * rng.uniform(0.6, 1.2))
    return first, Camera(
        size=first.size,
        um_per_px=12.0 * (1 + level.zoom * rng.uniform(-1, 1)),
        centre_um=tuple(level.shift * side_px * 12.0 * rng.uniform(-1, 1, 2)),
        turn=level.turn * rng.uniform(-1, 1),
        stretch_um=rng.normal(0, level.stretch_um * side_px / 1024, (7, 2)),
        gain=tuple(rng.uniform(0.8, 1.1) * rng.uniform(0.94, 1.06, 3)),
        blur_um=level.blur_um * rng.uniform(0.6, 1.2),
    )
