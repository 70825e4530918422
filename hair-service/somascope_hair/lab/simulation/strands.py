"""The hairs of a site, and what shaving and time do to them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from somascope_hair.geometry.rows import Rows
from somascope_shared.arrays import Floats, Indices

# Black, dark brown, brown, auburn, blond and white, as shares of red, green and blue.
COLOURS = np.array(
    [
        (0.07, 0.06, 0.06),
        (0.17, 0.12, 0.09),
        (0.30, 0.20, 0.13),
        (0.45, 0.22, 0.10),
        (0.85, 0.72, 0.48),
        (0.90, 0.88, 0.85),
    ]
)


@dataclass(frozen=True)
class Strands(Rows):
    """Hairs as circular arcs, one row each. Angles are radians, clockwise from the x axis."""

    ids: Indices
    """The same at every visit; -1 for a loose clipping."""
    root_um: Floats
    angle: Floats
    length_um: Floats
    width_um: Floats
    curvature_per_um: Floats
    colour: Floats
    taper: Floats
    """The share of the width that is lost by the tip: none once a hair has been cut."""
    buried_um: Floats
    """How far the shaft shows through the skin behind the root."""
    buried_depth: Floats
    """How dark it shows, from 0 to 1."""

    def shaved(self, rng: Generator, stubble_um: float, missed: float = 0.1) -> Self:
        """Cut to about `stubble_um`, some flush with the skin, but for a `missed` share."""
        stubble = np.clip(stubble_um * rng.normal(1, 0.55, len(self)), 0, 0.7 * self.length_um)
        cut = rng.random(len(self)) >= missed
        return replace(
            self,
            length_um=np.where(cut, stubble, self.length_um),
            taper=np.where(cut, 0, self.taper),
        )

    def grown(self, by_um: Floats | float) -> Self:
        return replace(self, length_um=self.length_um + by_um)

    def ruffled(self, rng: Generator, spread: float) -> Self:
        """Each hair swung about its root, as a razor or the camera's glass leaves it."""
        return replace(self, angle=self.angle + rng.normal(0, spread, len(self)))

    def littered(
        self, rng: Generator, count: int, length_um: tuple[float, float] = (120, 700)
    ) -> Self:
        """With loose clippings lying about."""
        pieces = self[rng.integers(len(self), size=count)]
        return self + replace(
            pieces,
            ids=np.full(count, -1),
            root_um=pieces.root_um + rng.normal(0, 1500, (count, 2)),
            angle=rng.uniform(0, 2 * np.pi, count),
            length_um=rng.uniform(*length_um, count),
            buried_depth=np.zeros(count),
        )


def grow_strands(
    rng: Generator,
    side_um: float,
    per_mm2: float,
    length_um: float,
    *,
    grouping: float = 0.3,
    spread: float = 0.25,
    pale: float = 0.05,
    vellus: float = 0.08,
) -> Strands:
    """Follicular units scattered over a square, their hairs leaning one way within `spread`.

    `grouping` is the chance of each further hair in a unit; `pale` and `vellus` are shares.
    """
    units = rng.poisson(per_mm2 * side_um**2 / 1e6 / (1 + 2 * grouping))
    centres = rng.uniform(-side_um / 2, side_um / 2, (units, 2))
    sizes = 1 + rng.binomial(2, grouping, units)
    unit = np.repeat(np.arange(units), sizes)
    count = len(unit)
    place = np.arange(count) - (np.cumsum(sizes) - sizes)[unit]
    flow = rng.uniform(0, 2 * np.pi) + centres @ rng.normal(0, 0.04 / 1000, 2)
    lean = (flow + rng.normal(0, 0.7 * spread, units))[unit]
    bearing = lean + np.pi / 2 + rng.normal(0, 0.5, units)[unit]
    gap = (place * rng.uniform(80, 190, units)[unit])[:, None]
    roots = centres[unit] + gap * np.column_stack([np.cos(bearing), np.sin(bearing)])

    fine = rng.random(count) < vellus
    widths = rng.uniform(50, 115) * rng.lognormal(0, rng.uniform(0.1, 0.28), count)
    lengths = length_um * rng.lognormal(0, rng.uniform(0.15, 0.45), count)
    shade = np.where(
        rng.random(count) < pale,
        rng.choice([4, 5], p=[0.25, 0.75]),
        rng.choice(4, p=[0.4, 0.35, 0.18, 0.07]),
    )
    shows = np.where((shade >= 4) | fine, 0.12, 1) * rng.uniform(0.15, 0.75)
    curl = rng.uniform(0.05, 0.6) / max(length_um, 700)
    return Strands(
        ids=np.arange(count),
        root_um=roots + rng.normal(0, 18, (count, 2)),
        angle=lean + rng.normal(0, 0.7 * spread, count),
        length_um=np.where(fine, 0.7, 1) * lengths,
        width_um=np.where(fine, rng.uniform(16, 36, count), np.clip(widths, 42, 170)),
        curvature_per_um=np.clip(rng.normal(0, curl, count), -1.6 / lengths, 1.6 / lengths),
        colour=np.clip(
            COLOURS[shade] * rng.lognormal(0, 0.25 - 0.17 * (shade >= 4))[:, None], 0, 1
        ),
        taper=np.where(fine | (rng.random() < 0.15), rng.uniform(0, 0.75, count), 0),
        buried_um=rng.uniform(130, 420) * rng.lognormal(0, 0.3, count),
        buried_depth=shows * rng.uniform(0.1, 1.2, count),
    )
