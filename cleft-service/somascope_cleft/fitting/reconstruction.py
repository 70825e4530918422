"""Draws a face again as the generator knows faces: the same person, without the anomaly."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from somascope_cleft.faces.alignment import AlignedFace
from somascope_cleft.faces.windows import Windows, as_images
from somascope_cleft.features.outlines import NOSE_AND_LIPS, inside
from somascope_cleft.features.precision import tensor_cores
from somascope_cleft.fitting.adaptation import adapt_convolutions, adapt_head
from somascope_cleft.fitting.inversion import invert
from somascope_cleft.fitting.objectives import TrustedWindow, WholeFace
from somascope_cleft.fitting.presets import Plan
from somascope_cleft.generators.registry import FaceModel
from somascope_cleft.screening.atypical_pixels import Screening, unmarked
from somascope_cleft.vocabulary import Stage
from somascope_cleft.window import FRAME_PX, NOSE_AND_MOUTH, WHOLE_FACE, Window
from somascope_shared.allocator import keeping_large_arrays

Progress = Callable[[float], None]


def unreported(fraction: float) -> None:
    """For callers that show no progress."""


@dataclass(frozen=True)
class Reconstruction:
    """Of one face or several. Images are (faces, channels, rows, columns) from 0 to 1."""

    window: Window
    """The part of the frame that `original` and `frames` show."""
    original: Tensor
    frames: dict[int, Tensor]
    """By adaptation step. Step 0 is the inversion."""
    windows: Windows
    screening: Screening

    @property
    def adapted(self) -> Tensor:
        return self.frames[max(self.frames)]

    def at(self, stage: Stage) -> Tensor:
        return self.adapted if stage == "adapted" else self.frames[0]

    @property
    def looked_at(self) -> Tensor:
        """Over the nose and mouth, 1 on the pixels that the fit had before it."""
        return self.windows.seen if self.window == WHOLE_FACE else _nose_and_lips(self.windows)

    @property
    def heeded(self) -> Tensor:
        """Those, less any harmless mark. They are scored."""
        return self.looked_at * unmarked(self.screening.excused)

    @property
    def trust(self) -> Tensor:
        """Those, less any suspects too. They steered the fit."""
        return _trust(self.windows, self.screening)

    def nose_and_mouth(self, image: Tensor) -> Tensor:
        """That part of `original` or of a frame."""
        if self.window == NOSE_AND_MOUTH:
            return image
        return image[(..., *NOSE_AND_MOUTH.rescaled(FRAME_PX, image.shape[-1]).slices)]

    def reduced(self, image: Tensor) -> Tensor:
        """The same at the frame's scale, whatever the generator's resolution."""
        return functional.interpolate(self.nose_and_mouth(image), NOSE_AND_MOUTH.shape, mode="area")


def reconstruct_windows(
    windows: Windows,
    screening: Screening,
    model: FaceModel,
    plan: Plan,
    progress: Progress = unreported,
) -> Reconstruction:
    """The default: the nose and lips, from the pixels that screening left unmarked."""
    on_step = _counter(plan.inversion.steps + plan.adaptation.steps, progress)
    trust, mirror = _trust(windows, screening), _lit_from_left(windows)
    objective = TrustedWindow(model, mirror(windows.images), mirror(trust))
    latents = invert(objective, plan.inversion, on_step)
    fitted = adapt_head(objective, latents, plan.adaptation, on_step)
    frames = {step: mirror(frame) for step, frame in fitted.items()}
    return Reconstruction(NOSE_AND_MOUTH, windows.images, frames, windows, screening)


@keeping_large_arrays()
@tensor_cores()
def reconstruct_whole(
    faces: Sequence[AlignedFace],
    windows: Windows,
    model: FaceModel,
    plan: Plan,
    progress: Progress = unreported,
) -> Reconstruction:
    """The paper's: invert whole faces, then adapt a private copy of the generator to each."""
    on_step = _counter(plan.inversion.steps + len(faces) * plan.adaptation.steps, progress)
    size, device = model.generator.resolution, model.generator.device
    targets = as_images([face.cut(WHOLE_FACE, size) for face in faces]).to(device)
    latents = invert(WholeFace(model, targets), plan.inversion, on_step)
    each = [
        adapt_convolutions(WholeFace(model, target[None]), ws[None], plan.adaptation, on_step)
        for target, ws in zip(targets, latents, strict=True)
    ]
    frames = {step: torch.cat([one[step] for one in each]) for step in each[0]}
    return Reconstruction(WHOLE_FACE, targets, frames, windows, Screening.blank(windows))


def _lit_from_left(windows: Windows) -> Callable[[Tensor], Tensor]:
    """Mirrors the faces that are brighter on the right.

    A generator is not symmetric, so it would otherwise fit a face and its mirror image differently.
    """
    paired = _nose_and_lips(windows) * windows.seen.flip(3)
    left, right = (half.sum((1, 2, 3), True) for half in (windows.images * paired).chunk(2, 3))
    return lambda images: images.where(left >= right, images.flip(3))


def _nose_and_lips(windows: Windows) -> Tensor:
    return windows.seen * inside(NOSE_AND_LIPS, windows.seen.device)


def _trust(windows: Windows, screening: Screening) -> Tensor:
    return _nose_and_lips(windows) * unmarked(torch.maximum(screening.suspect, screening.harmless))


def _counter(steps: int, progress: Progress) -> Callable[[], None]:
    done = itertools.count(1)
    return lambda: progress(next(done) / steps)
