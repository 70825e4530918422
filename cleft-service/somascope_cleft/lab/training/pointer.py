"""Trains the network that finds the nose and lips. It sees scribbles, but no kind of anomaly."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from somascope_cleft.faces.pointing import NAMES, VERDICTS, read_maps, untrained_pointer
from somascope_cleft.faces.views import Photo, View
from somascope_cleft.features.unet import WindowNetwork
from somascope_cleft.lab.simulation import camera
from somascope_cleft.lab.simulation.canvas import Canvas, Rng
from somascope_cleft.lab.simulation.harmless import MARKS, vary
from somascope_cleft.lab.simulation.scribbles import draw_scribble
from somascope_cleft.lab.training.loop import begun, train, with_seen
from somascope_cleft.lab.training.sources import Source
from somascope_cleft.window import NOSE_AND_MOUTH, WINDOW_PX
from somascope_shared.arrays import Mask, Picture, Pixels

VERDICT_SHARES = (0.78, 0.08, 0.14)
FRAMING_ERRORS_PX = (1.5, 1.5, 4, 11)
"""From a settled frame to the first look at a crop."""
SPREAD_PX = 1.5


def example(source: Source, rng: Rng) -> tuple[Pixels, Pixels, Pixels]:
    """A view, its points as shares of its side, and its verdict."""
    verdict = rng.choice(len(VERDICTS), p=VERDICT_SHARES)
    if VERDICTS[verdict] == "something_else":
        window, seen = _something_else(source, rng)
        points = np.zeros(len(NAMES), complex)
    else:
        covered = VERDICTS[verdict] == "covered"
        error_px = 2 if covered else float(rng.choice(FRAMING_ERRORS_PX))
        canvas = camera.canvas_around(source.face, int(3 * error_px), 1, rng)
        vary(canvas, rng)
        if rng.random() < 0.3:
            list(MARKS.values())[rng.integers(len(MARKS))](canvas, rng)
        for _ in range(rng.choice([0, 0, 1, 1, 2, 4])):
            draw_scribble(canvas, rng.uniform(0.2, 1.3), rng)
        if covered:
            _cover_mouth(canvas, rng)
        view = camera.view_of(canvas, error_px, rng)
        window = Photo(canvas.picture()).averaged(view, WINDOW_PX).round().astype(np.uint8)
        seen = camera.partly_seen(canvas, view, rng)
        points = view.from_photo([canvas.points[name] for name in NAMES])
    window = camera.photographed(window, camera.random_light(rng), rng)
    shares = np.column_stack([points.real, points.imag]).astype(np.float32)
    return with_seen(window, seen), shares, np.array(verdict)


def train_pointer(
    examples: Sequence[Tensor], steps: int, start: Mapping[str, Tensor] | None, rate: float
) -> WindowNetwork:
    views, points, verdicts = examples
    torch.manual_seed(0)
    network = begun(untrained_pointer(), start)

    def loss_of(rows: Tensor) -> Tensor:
        logits = network(*torch.split(views[rows] / 255, 3, 1))
        found, verdict = read_maps(logits)
        wanted, shown = points[rows].clamp(0.02, 0.98), (verdicts[rows] == 0)[:, None]
        misses = ((WINDOW_PX * (found - wanted)).square().sum(2) + 0.1).sqrt()
        placing = 0.5 * misses + 0.5 * _off_target(logits[:, : len(NAMES)], wanted)
        chosen = verdicts[rows, None] == torch.arange(len(VERDICTS), device=rows.device)
        return (placing * shown).mean() - 3 * (verdict.log_softmax(1) * chosen).mean()

    return train(network, loss_of, len(views), steps, rate)


def _off_target(maps: Tensor, wanted: Tensor) -> Tensor:
    """The cross-entropy of each map against a small bell on its point."""
    size = maps.shape[-1]
    positions = (torch.arange(size, device=maps.device) + 0.5) / size
    distances = (positions - wanted[..., None]) * WINDOW_PX / SPREAD_PX
    across, down = (-0.5 * distances.square()).softmax(3).unbind(2)
    bells = (down[..., None] * across[:, :, None]).flatten(2)
    return -(bells * functional.log_softmax(maps.flatten(2), 2)).sum(2)


def _something_else(source: Source, rng: Rng) -> tuple[Picture, Mask]:
    """The nose and lips on their side or upside down, another part of the photograph, or noise."""
    photo, mouth = source.face.photo, source.face.view(NOSE_AND_MOUTH)
    across = mouth.across * np.exp(complex(rng.normal(0, 0.35), rng.uniform(1.1, 2 * np.pi - 1.1)))
    centre = mouth.centre + complex(*rng.normal(0, 0.1 * abs(mouth.across), 2))
    anywhere = complex(*rng.uniform(0, photo.shape[::-1]))
    if abs(anywhere - mouth.centre) > 0.6 * abs(mouth.across) and rng.random() < 0.65:
        centre, across = anywhere, across * np.exp(complex(-rng.random(), rng.uniform(0, 7)))
    view = View(centre, complex(across))
    window = photo.averaged(view, WINDOW_PX).round().astype(np.uint8)
    if rng.random() < 0.08:
        noise = Canvas(window, {}, 1).mottle(rng, rng.uniform(1, 15))[..., None]
        window = (rng.uniform(0, 255, 3) + rng.uniform(0, 70) * noise).clip(0, 255).astype(np.uint8)
    return window, photo.beyond(view.grid(WINDOW_PX)) <= 0


def _cover_mouth(canvas: Canvas, rng: Rng) -> None:
    """With cloth, plastic or skin."""
    mouth = canvas.points["lower_lip_top"] + complex(*rng.normal(0, 3, 2))
    x, y = canvas.axes(mouth, complex(1, rng.normal(0, 0.4)))
    (width, height), power = rng.uniform([22, 16], [60, 45]).tolist(), int(rng.choice([2, 8]))
    distance = (abs(x / width) ** power + abs(y / height) ** power) ** (1 / power)
    skin = canvas.colour_at(canvas.points["left_ala"] + 7)
    colour = skin * rng.uniform(0.7, 1.2) if rng.random() < 0.45 else rng.uniform(10, 250, 3)
    along = [y, x, np.hypot(x, y)][rng.integers(3)] / rng.uniform(5, 20)
    folds = [along % 1 - 0.5, abs(np.sin(np.pi * along)) ** 0.4 - 0.8][rng.integers(2)]
    texture = rng.uniform(0, 0.15) * canvas.mottle(rng, rng.uniform(1.5, 15))
    shading = 1 + texture + folds * max(0, rng.uniform(-0.4, 0.8))
    canvas.paint(colour * shading[..., None], ((1 - distance) * rng.uniform(8, 40)).clip(0, 1))
