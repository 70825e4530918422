"""What is drawn at each step of a fit, and how far it is from the photograph."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor
from torch.nn import functional

from somascope_cleft.features import perceptual
from somascope_cleft.features.lighting import BLACK_LEVEL, LIGHTING_PX, contrast, local_mean
from somascope_cleft.generators.base import Generator
from somascope_cleft.generators.registry import FaceModel
from somascope_cleft.generators.shortcuts import draw_window
from somascope_cleft.window import FRAME_PX, Window

SMALL_ERROR = 0.2  # of the picture's contrast


class Objective(ABC):
    """Images are (faces, 3, rows, columns), RGB from 0 to 1."""

    def __init__(self, model: FaceModel, targets: Tensor) -> None:
        self.model, self.targets = model, targets

    @abstractmethod
    def first_guess(self) -> Tensor:
        """Whitened latents to start from."""

    @abstractmethod
    def draw(self, generator: Generator, ws: Tensor) -> Tensor: ...

    @abstractmethod
    def loss(self, images: Tensor) -> Tensor:
        """One number for each face."""


class WholeFace(Objective):
    """The paper's: every pixel at the generator's full resolution, by perceptual and L2 loss."""

    def __init__(self, model: FaceModel, targets: Tensor) -> None:
        super().__init__(model, targets)
        self.features = self._features(targets)

    def first_guess(self) -> Tensor:
        return self.targets.new_zeros(len(self.targets), self.model.generator.latent_size)

    def draw(self, generator: Generator, ws: Tensor) -> Tensor:
        return (generator.synthesise(ws, Window.whole(generator.resolution)) + 1) / 2

    def loss(self, images: Tensor) -> Tensor:
        squared = (2 * (images - self.targets)).square()  # on the generator's range of -1 to 1
        maps = perceptual.distances(self._features(images), self.features)
        return torch.stack([each.mean((1, 2, 3)) for each in maps]).sum(0) + squared.mean((1, 2, 3))

    def _features(self, images: Tensor) -> list[Tensor]:
        # Both enlarge alike, but a GPU would then add the gradients of `area` in any order.
        mode = "nearest" if images.shape[-1] < FRAME_PX else "area"
        return perceptual.features(functional.interpolate(images, FRAME_PX, mode=mode))


class TrustedWindow(Objective):
    """The nose and mouth alone, under the photograph's own light, where `trust` is above 0.

    There is no perceptual loss. Its kinks magnify a processor's rounding, and it finds no more.
    """

    def __init__(self, model: FaceModel, targets: Tensor, trust: Tensor) -> None:
        self.trust, self.logs = trust, (targets + BLACK_LEVEL).log()
        self.contrast = contrast(targets, trust)
        super().__init__(model, targets)

    def first_guess(self) -> Tensor:
        return self.model.shortcuts.first_guess(self.targets, self.trust)

    def draw(self, generator: Generator, ws: Tensor) -> Tensor:
        return self.relit(draw_window(generator, self.model.shortcuts.head, ws))

    def light(self, drawn: Tensor) -> Tensor:
        """The smooth gain that turns the generator's light into the photograph's."""
        return local_mean(self.logs - (drawn + BLACK_LEVEL).log(), self.trust, LIGHTING_PX).exp()

    def relit(self, drawn: Tensor) -> Tensor:
        return (drawn + BLACK_LEVEL) * self.light(drawn) - BLACK_LEVEL

    def errors(self, images: Tensor) -> Tensor:
        """Quadratic for small errors and linear beyond, so that a few stray pixels cannot steer."""
        relative = ((images + BLACK_LEVEL).log() - self.logs) / self.contrast
        return (relative.square() + SMALL_ERROR**2).sqrt()

    def loss(self, images: Tensor) -> Tensor:
        return (self.errors(images) * self.trust).mean((1, 2, 3))
