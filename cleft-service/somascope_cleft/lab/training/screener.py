"""Trains the network that marks suspect and harmless pixels, on typical faces and drawings."""

from collections.abc import Collection, Mapping, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from somascope_cleft.features.outlines import NOSE_AND_LIPS, inside
from somascope_cleft.features.resnet import imagenet_weights
from somascope_cleft.features.unet import WindowNetwork
from somascope_cleft.lab.simulation import camera
from somascope_cleft.lab.simulation.anomalies import KINDS, draw_anomaly
from somascope_cleft.lab.simulation.canvas import Canvas, Rng
from somascope_cleft.lab.simulation.harmless import MARKS, SHADOWS, vary
from somascope_cleft.lab.simulation.scribbles import draw_scribble
from somascope_cleft.lab.training.loop import begun, train, with_seen
from somascope_cleft.lab.training.sources import Source
from somascope_cleft.screening.atypical_pixels import untrained_screener
from somascope_cleft.vocabulary import Side
from somascope_cleft.window import WINDOW_PX
from somascope_shared.arrays import Floats, Pixels

SCALE = 1.5
"""Drawings are made this much larger and reduced, as a camera would see them."""
FRAMING_ERROR_PX = 1.0
DRAWINGS = (0, 1, 1, 1, 2, 2, 3)
"""How many a picture gets, each as likely as the next."""
SEVERITIES = (0.25, 1.05)
SCRIBBLED, COMBINED, BOTH_SIDES = 0.3, 0.15, 0.15
"""The shares of first drawings that are scribbles, as later ones all are; of the others that have
several kinds; and of clefts, scars and notches that are on both sides."""
TOGETHER = (
    "flat_nostril", "leaning_columella", "thin_vermilion", "bulge", "uneven_bow", "notch",
    "scar", "cleft",
)  # fmt: skip
"""What a cleft and its repair bring with them, in the order of drawing: shapes before colours."""
ALONE = (*KINDS, *4 * ["scar"], "cleft", "flat_nostril", "wide_corner", "lip_pits")
MARKED = {"mole": 0.28, "wet_lip": 0.3, "runny_nose": 0.15}
SHADED = {"shadow_edge": 0.2, "nose_shadow": 0.2}
SHADOW_EDGE_PX = 2
FAINT, PLAIN = 0.025, 0.1
"""Relative changes of colour between which a pixel's label rises from 0 to 1."""
VISIBLE_PIXELS = 4
"""A drawing that changes fewer labelled pixels than this does not count in full."""
COLOUR_GAIN = 2.5
"""A face's hues differ far less than those that ImageNet's first layer was made for."""
LABEL_PX = WINDOW_PX // 2
LABELS = (max(DRAWINGS), 1, 3)
"""Channels: where each drawing is, where the marks are, and the change in place and brightness."""


def example(source: Source, rng: Rng, left_out: Collection[str] = ()) -> tuple[Pixels, Pixels]:
    """One face with two sets of drawings, through two cameras, and the labels of each."""
    canvas = camera.canvas_around(source.face, 0, SCALE, rng, FRAMING_ERROR_PX)
    seen = camera.partly_seen(canvas, camera.view_of(canvas, 0, rng), rng)
    vary(canvas, rng)
    lit = _reduced(canvas.pixels)
    for name, draw in SHADOWS.items():
        if rng.random() < SHADED[name]:
            draw(canvas, rng)
    plain = _reduced(canvas.pixels)
    softly_shaded = lit * cv2.GaussianBlur((plain + 1) / (lit + 1), (0, 0), SHADOW_EDGE_PX)
    for name, draw in MARKS.items():
        if rng.random() < MARKED[name]:
            draw(canvas, rng)
    typical, light = _reduced(canvas.pixels), camera.random_light(rng)
    level = np.asarray(cv2.blur(_grey(typical), (15, 15)), np.float32) + 15
    marks = np.maximum(_changed(softly_shaded, plain, level), _changed(plain, typical, level))
    pictures, labels = [], []
    for copy in (canvas.copy(), canvas.copy()):
        window, places = typical, [np.zeros_like(marks)] * max(DRAWINGS)
        for index in range(rng.choice(DRAWINGS)):
            _draw_something(copy, KINDS if index else left_out, rng)
            before, window = window, _reduced(copy.pixels)
            places[index] = _changed(before, window, level)
        changes = (copy.moved.real / 2, copy.moved.imag / 2, 3 * _grey(window - typical) / level)
        labels.append([*places, marks, *(_reduced(each, LABEL_PX) for each in changes)])
        photo = camera.photographed(window.clip(0, 255).round().astype(np.uint8), light, rng)
        pictures.append(with_seen(photo, seen))
    return np.stack(pictures), np.array(labels, np.float16)


def train_screener(
    examples: Sequence[Tensor], steps: int, start: Mapping[str, Tensor] | None, rate: float
) -> WindowNetwork:
    """It also learns to say what a drawing changed, which teaches it typical shapes faster."""
    pairs, labels = examples
    torch.manual_seed(0)
    network = untrained_screener()
    weight, bias = (each.data for each in network.head.parameters())
    weight[8:], bias[8:], bias[:8] = 0, 0, -4  # at first, nothing is marked or changed
    network, first = begun(network, start), imagenet_weights()["conv1.weight"]
    network.encoder.conv1.weight.copy_(first.mean(1, keepdim=True).lerp(first, COLOUR_GAIN))

    def loss_of(rows: Tensor) -> Tensor:
        both, truth = (each[rows].transpose(0, 1).flatten(0, 1).float() for each in (pairs, labels))
        windows, seen = torch.split(both / 255, 3, 1)
        looked_at = functional.avg_pool2d(seen * inside(NOSE_AND_LIPS, seen.device), 2)
        return _loss(network(windows, seen), truth * looked_at, looked_at)

    return train(network, loss_of, len(pairs), steps, rate)


def _draw_something(canvas: Canvas, left_out: Collection[str], rng: Rng) -> None:
    severity, names = rng.uniform(*SEVERITIES), [ALONE[rng.integers(len(ALONE))]]
    if rng.random() < COMBINED:
        chosen = {*rng.choice(TOGETHER[:-2], 2).tolist(), TOGETHER[rng.integers(-2, 0)]}
        names = [name for name in TOGETHER if name in chosen]
    names = [name for name in names if name not in left_out]
    if not names or rng.random() < SCRIBBLED:
        draw_scribble(canvas, severity, rng)
        return
    side: Side = "left" if rng.random() < 0.5 else "right"
    if names[-1] in TOGETHER[-3:] and rng.random() < BOTH_SIDES:
        side = "both"
    draw_anomaly(canvas, rng, [KINDS[name] for name in names], side, min(severity, 1))


def _reduced(image: Floats, size: int = WINDOW_PX) -> Floats:
    return np.asarray(cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA), np.float32)


def _grey(image: Floats) -> Floats:
    return np.asarray(image @ np.full(3, 1 / 3, np.float32))


def _changed(before: Floats, after: Floats, level: Floats) -> Floats:
    change = cv2.GaussianBlur(_grey(abs(after - before)) / level, (0, 0), 1)
    return _reduced(((change - FAINT) / (PLAIN - FAINT)).clip(0, 1), LABEL_PX)


def _loss(outputs: Tensor, labels: Tensor, looked_at: Tensor) -> Tensor:
    """Right pixel by pixel, every drawing found, no false alarm, and alike in both pictures."""
    drawings, marks, changes = torch.split(labels, list(LABELS), 1)
    logits, suspect = outputs[:, :2], outputs[:, :1]
    anomaly = drawings.amax(1, keepdim=True)
    truth = torch.cat([anomaly, marks * (1 - anomaly)], 1)
    pixels = functional.binary_cross_entropy_with_logits(logits, truth, looked_at)

    def anywhere(where: Tensor) -> Tensor:
        return (suspect + (where + 1e-12).log()).logsumexp((2, 3)) - 1

    untouched = (functional.max_pool2d(anomaly, 7, 1, 3) < 0.05) * looked_at
    visible = (drawings.sum((2, 3)) / VISIBLE_PIXELS).clamp(max=1)
    missed = (functional.softplus(-anywhere(drawings)) * visible).sum(1).mean()
    alarms = functional.softplus(anywhere(untouched)).mean()
    difference = torch.sub(*logits.clamp(min=-9).chunk(2)) * torch.mul(*untouched.chunk(2))
    restoring = functional.smooth_l1_loss(outputs[:, 2:] * looked_at, changes, beta=0.5)
    return (
        10 * pixels + 0.5 * (missed + alarms) + 0.15 * difference.square().mean() + 25 * restoring
    )
