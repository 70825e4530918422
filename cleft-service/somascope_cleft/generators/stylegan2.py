"""StyleGAN2 (Karras et al., 2020) with skip connections and constant noise."""

import functools

import torch
from torch import Tensor
from torch.nn import functional

from somascope_cleft.generators.base import GAIN, Generator, Weights, block_windows, reframe
from somascope_cleft.window import Window

BLOCK_MARGIN = 3  # two pixels for the upsampling convolution with its filter, one for the next
BINOMIAL = (0.25, 0.75, 0.75, 0.25)


class StyleGAN2(Generator):
    """Takes weights from `checkpoints.read_checkpoint`, with their constant gains folded in."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        blocks = sum(name.endswith(".torgb.weight") for name in weights)
        self.resolution, self.style_count = 2 ** (blocks + 1), 2 * blocks
        self.limit = weights["clamp"].item()

    def synthesise(self, ws: Tensor, window: Window) -> Tensor:
        return self._blocks(ws, window, self.resolution)[1]

    def features(self, ws: Tensor, window: Window) -> Tensor:
        return torch.cat(self._blocks(ws, window, self.exit_resolution), 1)

    def _blocks(self, ws: Tensor, window: Window, resolution: int) -> tuple[Tensor, Tensor]:
        (_, held), *blocks = block_windows(window, resolution, BLOCK_MARGIN)
        x = self._layer("b4.conv1", self.weights["const"], ws[:, 0], held, held)
        image = self._to_rgb("b4.torgb", x, ws[:, 1])
        for index, (size, wanted) in enumerate(blocks):
            # A block's first latent is the one that coloured the block before it.
            first, second, third = ws[:, 2 * index + 1 : 2 * index + 4].unbind(1)
            between = wanted.grown(1).clipped(size)
            x = self._layer(f"b{size}.conv0", x, first, held, between)
            x = self._layer(f"b{size}.conv1", x, second, between, wanted)
            image = functional.conv_transpose2d(image, _filter(image), stride=2, groups=3)
            image = reframe(image, held.rescaled(1, 2).grown(1), wanted)
            image, held = image + self._to_rgb(f"b{size}.torgb", x, third), wanted
        return x, image

    def _layer(self, name: str, x: Tensor, w: Tensor, held: Window, wanted: Window) -> Tensor:
        """A modulated convolution, which for `conv0` also doubles the resolution."""
        weight, style = self.weights[f"{name}.weight"], self._linear(f"{name}.style", w)
        # With channels last, a processor convolves faster and a GPU filters far slower.
        layout = torch.contiguous_format if x.is_cuda else torch.channels_last
        x = (x * style[:, :, None, None]).contiguous(memory_format=layout)
        if name.endswith("conv0"):
            x = functional.conv_transpose2d(x, weight.transpose(0, 1), stride=2)
            top, left, bottom, right = held.rescaled(1, 2)
            needed = Window(wanted.top - 1, wanted.left - 1, wanted.bottom + 2, wanted.right + 2)
            x = reframe(x, Window(top, left, bottom + 1, right + 1), needed)
            x = functional.conv2d(x, _filter(x), groups=x.shape[1])
        else:
            x = functional.conv2d(reframe(x, held, wanted.grown(1)), weight)
        energy = style.square() @ weight.square().sum((2, 3)).T
        x = x * (energy + 1e-8).rsqrt()[:, :, None, None]
        x = self._activate(name, x + self.weights[f"{name}.bias"][:, None, None], wanted)
        return self._limited(x * GAIN)

    def _to_rgb(self, name: str, x: Tensor, w: Tensor) -> Tensor:
        x = x * self._linear(f"{name}.style", w)[:, :, None, None]
        x = functional.conv2d(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])
        return self._limited(x)

    def _limited(self, x: Tensor) -> Tensor:
        """`clamp`, whose own gradient takes four passes over the features."""
        return functional.hardtanh(x, -self.limit, self.limit)


def _filter(x: Tensor) -> Tensor:
    return _binomial(x.shape[1], x.device)


@functools.cache
def _binomial(channels: int, device: torch.device) -> Tensor:
    taps = torch.tensor(BINOMIAL, device=device)
    return torch.outer(taps, taps).repeat(channels, 1, 1, 1)
