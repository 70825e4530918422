"""The nose and mouth of aligned faces, as the tensors that every later step takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from somascope_cleft.faces.alignment import NOSE_AND_LIPS_TEMPLATE, AlignedFace
from somascope_cleft.faces.landmarks import Landmarks
from somascope_cleft.window import NOSE_AND_MOUTH, WINDOW_CORNER, WINDOW_PX
from somascope_shared.arrays import Floats, Mask, Picture

SILL_PX = 1.5
"""The nose reaches this far below its base, to take in the floor of the nostril."""


@dataclass(frozen=True)
class Cut:
    """One face's window. It holds nothing else of the photograph."""

    pixels: Floats
    seen: Mask
    """False where a crop left no pixels, and on what the caller excluded."""
    regions: Mask
    """(regions, rows, columns), in the order of `vocabulary.REGIONS`. They tile the window."""

    @classmethod
    def of(cls, face: AlignedFace) -> "Cut":
        seen = face.photo.seen(face.view(NOSE_AND_MOUTH), WINDOW_PX)
        return cls(face.unrounded(NOSE_AND_MOUTH), seen, regions_of(face.framed_landmarks()))


@dataclass(frozen=True)
class Windows:
    """Several cuts on one device, each field as (faces, channels, rows, columns) from 0 to 1."""

    images: Tensor
    seen: Tensor
    regions: Tensor

    @classmethod
    def of(cls, cuts: Sequence[Cut], device: torch.device) -> "Windows":
        seen = torch.from_numpy(np.stack([cut.seen[None] for cut in cuts]))
        regions = torch.from_numpy(np.stack([cut.regions for cut in cuts]))
        images = as_images([cut.pixels for cut in cuts])
        return cls(*(each.to(device).float() for each in (images, seen, regions)))


def as_images(pictures: Sequence[Picture | Floats]) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).contiguous() / 255


def regions_of(framed: Landmarks) -> Mask:
    """The window, parted along the base of the nose and between the lips."""
    points = {name: at - WINDOW_CORNER for name, at in (NOSE_AND_LIPS_TEMPLATE | framed).items()}
    centres = np.arange(WINDOW_PX) + 0.5

    def line(paired: str, middle: complex) -> Floats:
        through = np.sort([points[f"right_{paired}"], middle, points[f"left_{paired}"]])
        return np.asarray(np.interp(centres, through.real, through.imag))

    between_lips = (points["upper_lip_bottom"] + points["lower_lip_top"]) / 2
    nose = centres[:, None] < line("alar_base", points["subnasale"]) + SILL_PX
    lower_lip = (centres[:, None] > line("mouth_corner", between_lips)) & ~nose
    return np.stack([nose, ~nose & ~lower_lip, lower_lip])
