"""Pairing the hairs of two registered photographs one to one, with "no match" allowed."""

from dataclasses import dataclass

import numpy as np

from somascope_hair.detection.hairs import CONFIDENT, Hairs
from somascope_hair.geometry.pairing import best_pairs, near_pairs
from somascope_hair.geometry.vectors import dot, norm, square_to, unit
from somascope_hair.registration.warp import Warp
from somascope_shared.arrays import Floats, Indices, Mask

SEARCH_UM = 200
# The spread of a root's position between visits. It is larger along the hair, where the shaft
# fades into the skin.
ALONG_UM = 42.0
ACROSS_UM = 30.0
DOT_UM = 110
BELIEVED, BELIEVED_DOT = 0.9, 1.4
"""What the two confidences of a pair must add up to."""
ECHO_UM, ECHO_LEAN = 50, 0.8
"""A faint hair this near a plain one, and leaning its way, is often the same hair again."""
MATCH_GAIN = 6.5
"""The log-odds for a pair that coincides and looks alike, against two unrelated hairs."""


@dataclass(frozen=True)
class Assignment:
    earlier: Hairs
    later: Hairs
    """The candidates, some turned round because the other visit shows their root."""
    before: Indices
    after: Indices


def assign(earlier: Hairs, later: Hairs, warp: Warp, scales: tuple[float, float]) -> Assignment:
    """The likeliest pairs. `scales` are the µm a pixel in which `warp` works, before and after.

    A faint candidate is believed where the other visit has a hair: the site is looked at again.
    """
    before, after = _pairs(earlier, later, warp, scales)
    # Among the hairs left over, try each the other way round.
    spare, unused = (
        np.delete(np.arange(len(earlier)), before),
        np.delete(np.arange(len(later)), after),
    )
    rows, columns = _pairs(_both_ways(earlier[spare]), _both_ways(later[unused]), warp, scales)
    _, once = np.unique(rows % max(len(spare), 1), return_index=True)
    once = once[np.unique(columns[once] % max(len(unused), 1), return_index=True)[1]]
    earlier, rows = _settled(earlier, spare, rows[once])
    later, columns = _settled(later, unused, columns[once])
    return Assignment(earlier, later, np.append(before, rows), np.append(after, columns))


def _pairs(
    earlier: Hairs, later: Hairs, warp: Warp, scales: tuple[float, float]
) -> tuple[Indices, Indices]:
    expected = warp(earlier.roots * scales[0])
    leans = unit(warp(earlier.roots * scales[0] + 50 * earlier.directions) - expected)
    rows, columns = near_pairs(expected, later.roots * scales[1], SEARCH_UM)
    first, second, lean = earlier[rows], later[columns], leans[rows]
    offset = second.roots * scales[1] - expected[rows]
    misplaced = (dot(offset, lean) / ALONG_UM) ** 2 + (
        dot(offset, square_to(lean)) / ACROSS_UM
    ) ** 2
    gain = (
        MATCH_GAIN
        - misplaced / 2
        - _unlikeness(first, second, lean)
        + np.log(first.confidence * second.confidence)
        + np.minimum(first.polarity, 0) / 2
        + np.minimum(second.polarity, 0) / 2
    )
    # A dot that is there both times may be a pore or a freckle, so seeing it twice proves little.
    dots = np.maximum(first.length_um, second.length_um) < DOT_UM
    believed = first.confidence + second.confidence >= np.where(dots, BELIEVED_DOT, BELIEVED)
    along_um = dot(offset, lean)
    believed &= _confirmable(first, earlier, along_um, scales[0])
    believed &= _confirmable(second, later, -along_um, scales[1])
    chosen = best_pairs(rows, columns, np.where(believed, gain, 0))
    return rows[chosen], columns[chosen]


def _confirmable(hairs: Hairs, among: Hairs, along_um: Floats, um_per_px: float) -> Mask:
    """The other visit sees each root `along_um` further up its shaft. It cannot vouch for a faint
    hair that it shows to be rooted out of view, nor for the echo of a plain one."""
    in_view = hairs.skin.holds(hairs.roots + hairs.directions * along_um[:, None] / um_per_px)
    plain = among.confident()
    rows, sources = near_pairs(hairs.roots, plain.roots, ECHO_UM / um_per_px)
    echoes = rows[dot(hairs.directions[rows], plain.directions[sources]) > ECHO_LEAN]
    distinct = np.isin(np.arange(len(hairs)), echoes, invert=True)
    return np.asarray((hairs.confidence >= CONFIDENT) | (in_view & distinct))


def _unlikeness(first: Hairs, second: Hairs, lean: Floats) -> Floats:
    """Log-odds against one hair, from width, shade and direction; stubble shows these poorly."""
    clarity = np.minimum(np.minimum(first.length_um, second.length_um) / 200, 1)
    width = np.minimum((np.log(first.width_um / second.width_um) / 0.3) ** 2 / 2, 1.5)
    swing = np.minimum((norm(second.directions - lean) / 0.45) ** 2 / 2, 2)
    shade = 2.0 * (first.contrast * second.contrast < 0)
    return np.asarray((0.4 + 0.6 * clarity) * width + clarity * swing + shade)


def _both_ways(hairs: Hairs) -> Hairs:
    """Each hair, then each turned round, but for those whose far end is only the picture's edge."""
    return hairs + hairs.turned(~hairs.clipped)


def _settled(hairs: Hairs, spare: Indices, chosen: Indices) -> tuple[Hairs, Indices]:
    """Apply choices made among `_both_ways(hairs[spare])`."""
    reverse, rows = np.divmod(chosen, max(len(spare), 1))
    return hairs.turned(
        np.isin(np.arange(len(hairs)), spare[rows[reverse > 0]]) & ~hairs.clipped
    ), spare[rows]
