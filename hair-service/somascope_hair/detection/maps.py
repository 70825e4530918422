"""What the network sees at every place: markings, the axes of shafts, and their widths."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from somascope_hair.geometry.areas import Area
from somascope_hair.geometry.vectors import Points
from somascope_hair.photos.photo import WORKING_UM_PER_PX, Photo, sample
from somascope_shared.arrays import Floats, Mask, Pixels

MAP_STRIDE = 2
MAP_UM_PER_PX = MAP_STRIDE * WORKING_UM_PER_PX
NARROWEST_UM, WIDTH_SPAN = 12.0, 3.0
"""The map of widths runs from 0 to 1, and gives NARROWEST_UM * exp(WIDTH_SPAN * value)."""
MARKED, HINTED = 0.4, 0.12
"""The probabilities from which a place is no skin, and from which it is doubted."""
BESIDE_UM = 130
ROW_UM, SLIGHT_MM2 = 550, 0.045
"""Marks this close make one marking, which must cover more than this."""
ON_A_SHAFT = 0.4
CROWD_UM = 12_000
"""The side of the square in which crowding is judged. Roots show best in clearings, so a small one
would flatter it."""
AXIS_UM = 46.0
"""The width of the line that stands for a shaft's axis, whatever the shaft's own."""


@dataclass(frozen=True)
class Maps:
    photo: Photo
    layers: Pixels
    """(3, rows, columns), with 255 for 1."""

    @classmethod
    def blank(cls, photo: Photo) -> Self:
        columns, rows = (max(round(side / MAP_UM_PER_PX), 1) for side in photo.extent_um)
        return cls(photo, np.zeros((3, rows, columns), np.uint8))

    def paste(self, tile: Floats, corner: Floats, low: Floats, high: Floats) -> None:
        """Take from a tile's maps what lies between two corners, in the photograph's pixels."""
        scale = self.photo.um_per_px / MAP_UM_PER_PX
        (left, top), (right, bottom) = (np.round(at * scale).astype(int) for at in (low, high))
        shift = np.column_stack([np.eye(2), corner * scale - (left, top)])
        for layer, values in zip(self.layers[:, top:bottom, left:right], tile, strict=True):
            levels = cv2.convertScaleAbs(values, alpha=255)
            layer[:] = cv2.warpAffine(
                levels, shift, layer.shape[::-1], borderMode=cv2.BORDER_REPLICATE
            )

    def rule_out(self, clear: Area) -> None:
        """Mark all that lies outside an area."""
        hidden = ~clear.drawn((self.layers.shape[2], self.layers.shape[1]))
        self.layers[0][hidden], self.layers[1][hidden] = 255, 0

    def skin(self) -> Area:
        """The field of view, less all that is marked on it."""
        unmarked = self._markings < 255 * MARKED
        if not self.photo.field.is_whole:
            unmarked &= self.photo.field.drawn(unmarked.shape[::-1])
        return Area(unmarked, self.photo.size)

    def beside_marking(self, points_um: Floats) -> Mask:
        return np.asarray(sample(self._beside_markings, self._places(points_um)) > 255 * MARKED)

    def are_markings(self, paths_um: Floats) -> Mask:
        """Which paths lie along a marking rather than a shaft."""
        marked = sample(self._markings, self._places(paths_um)) / 255
        return np.asarray((marked - self.axis_at(paths_um)).mean(axis=1) > HINTED)

    def axis_at(self, points_um: Floats) -> Floats:
        """The probability that a shaft's axis passes each place."""
        return self._at(1, points_um)

    def width_um_at(self, points_um: Floats) -> Floats:
        """It means something only on an axis."""
        return _width_um(self._at(2, points_um))

    def crowding_at(self, points_um: Floats) -> Floats:
        """How many layers of hair lie on the skin around each place, on average.

        Lines that fall at random leave exp(-layers) of it bare. Hair is wider than its axis.
        """
        skin, window = self.skin().mask, (round(CROWD_UM / MAP_UM_PER_PX),) * 2
        on_axis = self.layers[2][self.layers[1] > 255 * ON_A_SHAFT]
        width_um = _width_um(np.median(on_axis) / 255) if len(on_axis) else 0
        covered, shown = (
            sample(cv2.blur(mask.astype(np.float32), window), self._places(points_um))
            for mask in (skin & (self.layers[1] > 255 * HINTED), skin)
        )
        return np.asarray(-np.log1p(-0.999 * covered / (shown + 1e-6)) * width_um / AXIS_UM)

    def shaft_mm(self, roi: Points | None) -> float:
        """The summed length of all the shafts in a region."""
        on_axis = self._within(roi, self.layers[1] > 255 * ON_A_SHAFT)
        return float(np.count_nonzero(on_axis) * MAP_UM_PER_PX**2 / AXIS_UM / 1000)

    def share_beside_markings(self, skin: Area, roi: Points | None) -> float:
        shown = self._within(roi, skin.mask)
        beside = shown & (self._beside_markings > 255 * MARKED)
        return int(np.count_nonzero(beside)) / max(int(np.count_nonzero(shown)), 1)

    def _within(self, roi: Points | None, mask: Mask) -> Mask:
        if roi is None:
            return mask
        corners = self._places(roi * self.photo.um_per_px).round().astype(np.int32)
        inside = cv2.fillPoly(np.zeros(mask.shape, np.uint8), [corners], 1)
        return np.asarray(mask & (inside > 0))

    @cached_property
    def _markings(self) -> Pixels:
        """One fine, straight hair looks much like a tick. A marking is large, or comes in a row."""
        marked, reach = self.layers[0] > 255 * MARKED, round(ROW_UM / MAP_UM_PER_PX) | 1
        grown = cv2.dilate(marked.view(np.uint8), np.ones((reach, reach), np.uint8))
        count, groups = cv2.connectedComponents(grown)
        areas_mm2 = np.bincount(groups[marked], minlength=count) * (MAP_UM_PER_PX / 1000) ** 2
        return np.asarray(self.layers[0] * (areas_mm2 > SLIGHT_MM2)[np.asarray(groups)])

    @cached_property
    def _beside_markings(self) -> Pixels:
        reach = 2 * round(BESIDE_UM / MAP_UM_PER_PX) + 1
        return cv2.dilate(self._markings, np.ones((reach, reach), np.uint8))

    def _at(self, layer: int, points_um: Floats) -> Floats:
        return np.asarray(sample(self.layers[layer], self._places(points_um)) / np.float32(255))

    def _places(self, points_um: Floats) -> Floats:
        return (points_um + self.photo.um_per_px / 2) / MAP_UM_PER_PX - 0.5


def _width_um(values: Floats) -> Floats:
    return np.asarray(NARROWEST_UM * np.exp(WIDTH_SPAN * values))
