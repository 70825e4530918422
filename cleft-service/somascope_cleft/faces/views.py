"""Square cuts from a photograph, at any position, size and rotation.

Points are complex numbers, x + iy, with y down and the top-left pixel's corner at 0. Multiplying
by a complex number turns and scales, which is all that alignment does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import ArrayLike

from somascope_shared.arrays import Complexes, Floats, Mask, Picture

MIDDLE = 0.5 + 0.5j
BLACK, WHITE = 8, 247
"""Beyond these levels in every colour, a patch that reaches a view's edge is a crop's surround."""
SUBPIXEL_BITS = 4
KERNEL_PX = 4
FAR = 1000  # views' sides, within which a polygon's corners stay whole numbers of 32 bits

Polygon = Sequence[complex]


@dataclass(frozen=True)
class View:
    """A square in a photograph. Its own coordinates run from 0 to 1 + 1j."""

    centre: complex
    across: complex
    """From its left edge to its right edge."""
    mirrored: bool = False

    def to_photo(self, points: ArrayLike) -> Complexes:
        offsets = np.asarray(points, complex) - MIDDLE
        return np.asarray(
            self.centre + self.across * (-offsets.conj() if self.mirrored else offsets)
        )

    def from_photo(self, points: ArrayLike) -> Complexes:
        offsets = (np.asarray(points, complex) - self.centre) / self.across
        return np.asarray(MIDDLE + (-offsets.conj() if self.mirrored else offsets))

    def grid(self, size: int) -> Complexes:
        """Where each pixel of a cut lies in the photograph."""
        y, x = (np.indices((size, size)) + 0.5) / size
        return self.to_photo(x + 1j * y)

    def matrix(self, size: int) -> Floats:
        """OpenCV's affine map from the pixel indices of a cut to those of the photograph."""
        origin, right, down = self.to_photo((np.array([0, 1, 1j]) + MIDDLE) / size) - MIDDLE
        columns = np.array([right - origin, down - origin, origin])
        return np.array([columns.real, columns.imag])


class Photo:
    """A photograph with its halvings, so that a cut costs the same from any size of file."""

    def __init__(self, pixels: Picture, excluded: Sequence[Polygon] = ()) -> None:
        self.pixels, self.excluded = pixels, excluded
        self.shape: tuple[int, int] = pixels.shape[:2]
        self.centre = complex(*self.shape[::-1]) / 2
        self._levels = [pixels]

    def beyond(self, points: ArrayLike) -> Floats:
        """How far each point lies outside the photograph; negative inside."""
        offsets = np.asarray(points, complex) - self.centre
        outside = abs(offsets.real) - self.centre.real, abs(offsets.imag) - self.centre.imag
        return np.asarray(np.maximum(*outside))

    def holds(self, points: ArrayLike) -> bool:
        return bool((self.beyond(points) <= 0).all())

    def seen(self, view: View, size: int) -> Mask:
        """Which pixels of a cut show the face: photographed, not painted out and not excluded."""
        hidden = _surround(self.cut(view, size, cv2.BORDER_REPLICATE))
        for polygon in self.excluded:
            corners = (view.from_photo(polygon) * size - MIDDLE).view(float).reshape(-1, 2)
            fixed = (corners.clip(-FAR * size, FAR * size) * 2**SUBPIXEL_BITS).astype(np.int32)
            cv2.fillPoly(hidden, [fixed], [1], shift=SUBPIXEL_BITS)
        # An edge bleeds into the next pixel as the picture is reduced.
        hidden = np.asarray(cv2.dilate(hidden, np.ones((3, 3), np.uint8)), np.uint8)
        return np.asarray((self.beyond(view.grid(size)) <= 0) & (hidden == 0))

    def averaged(self, view: View, size: int) -> Floats:
        """An `unrounded` cut that does not alias."""
        fine = self.unrounded(view, 2 * size)
        return np.asarray(cv2.resize(fine, (size, size), interpolation=cv2.INTER_AREA), np.float32)

    def unrounded(self, view: View, size: int, interpolation: int = cv2.INTER_LINEAR) -> Floats:
        """A cut that changes smoothly with the view, and mirrors what the photograph lacks.

        With whole levels, one processor's last digit in a landmark would flip hundreds of pixels.
        """
        source, view = self._source(view, size)
        centre = np.clip([view.centre.real, view.centre.imag], 0, source.shape[1::-1])
        reach = abs(view.across) / 2**0.5 + KERNEL_PX
        left, top, right, bottom = np.r_[centre - reach, centre + reach].clip(0).astype(int)
        moved = replace(view, centre=view.centre - complex(left, top))
        near = source[top:bottom, left:right].astype(np.float32)
        return np.asarray(_warped(near, moved, size, cv2.BORDER_REFLECT, interpolation), np.float32)

    def cut(
        self,
        view: View,
        size: int,
        border: int = cv2.BORDER_CONSTANT,
        interpolation: int = cv2.INTER_LINEAR,
    ) -> Picture:
        """The view as a `size` x `size` picture."""
        return np.asarray(_warped(*self._source(view, size), size, border, interpolation), np.uint8)

    def reduced(self, zoom: float) -> Picture:
        """A copy of the whole photograph, at a `zoom` of 1 or less."""
        size = [max(1, round(zoom * length)) for length in self.shape[::-1]]
        return np.asarray(cv2.resize(self._halved(int(-np.log2(zoom))), size), np.uint8)

    def _source(self, view: View, size: int) -> tuple[Picture, View]:
        """The halving that a cut reduces by less than half, and the view in its pixels."""
        level = max(0, int(np.log2(max(min(abs(view.across) / size, *self.shape), 1))))
        shrunk = View(view.centre / 2**level, view.across / 2**level, view.mirrored)
        return self._halved(level), shrunk

    def _halved(self, times: int) -> Picture:
        while len(self._levels) <= times:
            last = self._levels[-1]
            even = last[: last.shape[0] // 2 * 2, : last.shape[1] // 2 * 2]
            half = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self._levels.append(np.asarray(half, np.uint8))
        return self._levels[times]


def _warped(source: MatLike, view: View, size: int, border: int, interpolation: int) -> MatLike:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(source, view.matrix(size), (size, size), None, flags, border)


def _surround(pixels: Picture) -> Picture:
    """1 where a cut was painted black or white from its edge inwards, as teams mask a face."""
    blank = ((pixels.max(2) < BLACK) | (pixels.min(2) > WHITE)).astype(np.uint8)
    framed = np.pad(blank, 1, constant_values=1)
    cv2.floodFill(framed, None, (0, 0), [2])
    return np.asarray(framed[1:-1, 1:-1] == 2, np.uint8)
