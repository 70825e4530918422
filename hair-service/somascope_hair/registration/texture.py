"""Registration from the skin itself: furrows, pores and pigment, with the hair left out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from somascope_hair.arrays import Floats, Pixels
from somascope_hair.hairs import Hairs
from somascope_hair.masks import hair_mask, masked_blur
from somascope_hair.photo import Photo, within
from somascope_hair.regions import dense_map
from somascope_hair.registration.warp import Warp

FINEST_UM_PER_PX = 28.0
LARGEST_SIDE_PX = 1000
PATCH_PX = 44
SEARCH_PX = 9
PATCHES_A_SIDE = 11
CLEAR_PEAK = 0.33
"""Patches of unrelated skin correlate this well about one time in twenty."""


@dataclass(frozen=True)
class Texture:
    view: Photo
    """The band-passed skin, of unit spread and zero under hair."""
    origin_um: float
    """Where the centre of its first pixel lies in the photograph, along either axis."""

    @classmethod
    def of(cls, photo: Photo, hairs: Hairs, um_per_px: float) -> Self:
        small = photo.at(um_per_px)
        skin = ~hair_mask(photo, hairs, small, margin_um=35)
        shade = np.log(small.pixels[..., 1] + np.float32(4))
        detail = masked_blur(shade, skin, 1.0) - masked_blur(shade, skin, 5.0)
        spread = 1.5 * np.median(np.abs(detail[skin])) if skin.any() else 0
        # Clipping keeps glints, which move with the lamp, from outvoting the skin.
        pixels = np.clip(detail / np.float32(spread + 1e-4), -2.5, 2.5) * skin
        return cls(Photo(pixels, um_per_px), (um_per_px - photo.um_per_px) / 2)

    def to_um(self, points: Floats) -> Floats:
        return points * self.view.um_per_px + self.origin_um

    def to_px(self, points_um: Floats) -> Floats:
        return (points_um - self.origin_um) / self.view.um_per_px

    @cached_property
    def features(self) -> tuple[Floats, Pixels]:
        levels = cv2.convertScaleAbs(self.view.pixels, alpha=50, beta=127)
        points, descriptors = cv2.SIFT.create(2500).detectAndCompute(levels, None)
        return self.to_um(np.array([point.pt for point in points]).reshape(-1, 2)), descriptors


@dataclass(frozen=True)
class Patches:
    source_um: Floats
    target_um: Floats
    tried: int


def texture_scale(*photos: Photo) -> float:
    return max(FINEST_UM_PER_PX, *(max(photo.extent_um) / LARGEST_SIDE_PX for photo in photos))


def seed(before: Texture, after: Texture) -> tuple[Floats, Floats] | None:
    """Corresponding points from SIFT features, for a site with too few hairs to go by."""
    (source, known), (target, sought) = before.features, after.features
    if min(len(source), len(target)) < 10:
        return None
    matches = [
        (best.queryIdx, best.trainIdx)
        for best, second in cv2.BFMatcher().knnMatch(known, sought, 2)
        if best.distance < 0.85 * second.distance
    ]
    if len(matches) < 4:
        return None
    rows, columns = np.transpose(matches)
    _, agreed = cv2.estimateAffinePartial2D(
        source[rows], target[columns], ransacReprojThreshold=180, maxIters=20_000
    )
    kept = agreed.ravel() > 0
    return (source[rows[kept]], target[columns[kept]]) if kept.sum() >= 4 else None


def match_patches(before: Texture, after: Texture, warp: Warp) -> Patches:
    """Where a grid of patches really lie, each looked for near where `warp` puts it."""
    lookup = dense_map(lambda points: after.to_px(warp(before.to_um(points))), before.view.size)
    moved = cv2.remap(after.view.pixels, lookup, None, cv2.INTER_LINEAR)
    half, reach = PATCH_PX // 2, PATCH_PX // 2 + SEARCH_PX
    axes = (
        np.arange(reach, side - reach + 1, max(0.7 * PATCH_PX, side / PATCHES_A_SIDE)).astype(int)
        for side in before.view.size
    )
    centres = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    centres = centres[within(after.to_px(warp(before.to_um(centres))), after.view.size, half)]
    found = []
    for x, y in centres:
        patch = before.view.pixels[y - half : y + half, x - half : x + half]
        window = moved[y - reach : y + reach, x - reach : x + reach]
        scores = cv2.matchTemplate(window, patch, cv2.TM_CCORR_NORMED)
        _, peak, _, (column, row) = cv2.minMaxLoc(scores)
        if peak > CLEAR_PEAK and min(column, row) > 0 and max(column, row) < 2 * SEARCH_PX:
            dx = column + _vertex(*scores[row, column - 1 : column + 2]) - SEARCH_PX
            dy = row + _vertex(*scores[row - 1 : row + 2, column]) - SEARCH_PX
            found.append([(x, y), (x + dx, y + dy)])
    pairs = before.to_um(np.reshape(found, (-1, 2, 2)) - 0.5)
    return Patches(pairs[:, 0], warp(pairs[:, 1]), len(centres))


def _vertex(left: float, middle: float, right: float) -> float:
    return (left - right) / min(2 * (left - 2 * middle + right), -1e-9)
