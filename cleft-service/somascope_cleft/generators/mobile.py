"""MobileStyleGAN (Belousov, 2021): StyleGAN2 distilled into separable convolutions and wavelets."""

import torch
from torch import Tensor
from torch.nn import functional

from somascope_cleft.generators.base import Generator, block_windows, reframe
from somascope_cleft.window import Window

BLOCK_MARGIN = 2  # two 3 x 3 convolutions


class MobileStyleGAN(Generator):
    """The stem, seven blocks of three styles each up to 512 px, and a head of Haar wavelets."""

    resolution = 1024
    style_count = 23

    def synthesise(self, ws: Tensor, window: Window) -> Tensor:
        half = window.rescaled(2, 1)
        x = self._trunk(ws, half, self.resolution // 2) * self._style("head", ws[:, -1])
        return reframe(_inverse_haar(self._pointwise("head", x)), half.rescaled(1, 2), window)

    def features(self, ws: Tensor, window: Window) -> Tensor:
        return self._trunk(ws, window, self.exit_resolution)

    def _trunk(self, ws: Tensor, window: Window, resolution: int) -> Tensor:
        styles = iter(ws.unbind(1))
        (_, held), *blocks = block_windows(window, resolution, BLOCK_MARGIN)
        x = self.weights["const"] * self._style("b4", next(styles))
        # As a matrix product: a convolution would repack this large kernel on every call.
        patches = functional.unfold(x, 3, padding=1).view(len(x), -1, 4, 4)
        x = self._activate("b4", self._pointwise("b4", patches), held)
        for size, wanted in blocks:
            x = _inverse_haar(x * self._style(f"b{size}.up", next(styles)))
            between = wanted.grown(1).clipped(size)
            x = self._separable(f"b{size}.conv0", x, next(styles), held.rescaled(1, 2), between)
            x = self._separable(f"b{size}.conv1", x, next(styles), between, wanted)
            held = wanted
        return x

    def _separable(self, name: str, x: Tensor, w: Tensor, held: Window, wanted: Window) -> Tensor:
        x = reframe(x * self._style(name, w), held, wanted.grown(1))
        x = functional.conv2d(x, self.weights[f"{name}.depthwise"], groups=x.shape[1])
        return self._activate(name, self._pointwise(name, x), wanted)

    def _pointwise(self, name: str, x: Tensor) -> Tensor:
        return self._linear(name, x.permute(0, 2, 3, 1).contiguous()).permute(0, 3, 1, 2)

    def _style(self, name: str, w: Tensor) -> Tensor:
        return self._linear(f"{name}.style", w)[:, :, None, None]


def _inverse_haar(x: Tensor) -> Tensor:
    """A quarter of the channels at twice the size. The low band comes first, then triples."""
    x = x.permute(0, 2, 3, 1)
    faces, rows, columns, channels = x.shape
    low, highs = torch.split(x / 2, [channels // 4, 3 * channels // 4], 3)
    down, across, diagonal = torch.unflatten(highs, 3, (-1, 3)).movedim(4, 0).contiguous()
    upper, lower, upper_step, lower_step = (
        low + down,
        low - down,
        across + diagonal,
        across - diagonal,
    )
    pixels = [
        torch.stack([upper + upper_step, upper - upper_step], 3),
        torch.stack([lower + lower_step, lower - lower_step], 3),
    ]
    return torch.stack(pixels, 2).view(faces, 2 * rows, 2 * columns, -1).permute(0, 3, 1, 2)
