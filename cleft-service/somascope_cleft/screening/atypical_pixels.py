"""Marks, before any fitting, the pixels that may be an anomaly and those that are a harmless mark.

The generator is fitted to the other pixels only. It therefore fills the marked ones with what
it knows of typical faces. An anomaly that goes unmarked still shows, in what the fit leaves.
"""

import functools
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from somascope_cleft.faces.windows import Windows
from somascope_cleft.features.lighting import blur
from somascope_cleft.features.unet import WEIGHTS, WindowNetwork
from somascope_shared.compute import torch_device

SCREENER_WEIGHTS = WEIGHTS / "screener.safetensors"
FULLY_MARKED = 0.3
"""From this chance upwards a pixel has no say."""


@dataclass(frozen=True)
class Screening:
    """Chances for each pixel, as (faces, 1, rows, columns)."""

    suspect: Tensor
    harmless: Tensor
    """That it is a mole, a glint on a wet lip, the trail from a runny nose or a shadow's edge."""

    @property
    def excused(self) -> Tensor:
        """How far harmless outweighs any suspicion nearby. A pale scar resembles a wet trail."""
        return (self.harmless - functional.max_pool2d(self.suspect, 9, 1, 4)).clamp(min=0)

    @classmethod
    def blank(cls, windows: Windows) -> "Screening":
        return cls(torch.zeros_like(windows.seen), torch.zeros_like(windows.seen))


def untrained_screener() -> WindowNetwork:
    """Two logits, then three outputs that serve only in training."""
    return WindowNetwork(outputs=5)


@torch.no_grad()
def screen(windows: Windows, network: WindowNetwork) -> Screening:
    """Logits are averaged over mirror images and small shifts, which makes them repeatable."""
    both, ways = torch.cat([windows.images, windows.seen], 1), list(product(([], [3]), (-1, 1)))
    views = torch.cat([_shifted(both.flip(mirror), shift) for mirror, shift in ways])
    found = network(*torch.split(views, 3, 1))[:, :2]
    each = functional.interpolate(found, scale_factor=2, mode="bilinear").chunk(len(ways))
    logits = [
        _shifted(x, -shift).flip(mirror) for x, (mirror, shift) in zip(each, ways, strict=True)
    ]
    return Screening(*(torch.stack(logits).mean(0).sigmoid() * windows.seen).chunk(2, 1))


def unmarked(chance: Tensor) -> Tensor:
    """1 far from any mark, falling to 0 on it and the two pixels around it."""
    widened = functional.max_pool2d(chance, 5, 1, 2)
    return 1 - blur((widened / FULLY_MARKED).clamp(max=1), 1.0).clamp(max=1)


def _shifted(images: Tensor, by_px: int) -> Tensor:
    """Right and down."""
    return functional.pad(images, (by_px, -by_px, by_px, -by_px), mode="replicate")


@functools.cache
def load_screener(path: Path = SCREENER_WEIGHTS) -> WindowNetwork:
    return untrained_screener().loaded(path).to(torch_device())
