"""A face to draw on, whose landmarks move with its skin.

Lengths are in pixels of the 256 px frame, where one pixel is about a millimetre on an adult.
"""

import copy
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from somascope_cleft.faces.landmarks import Landmarks
from somascope_shared.arrays import Floats, Picture

Rng = np.random.Generator
Edge = Literal["upper_lip_top", "upper_lip_bottom", "lower_lip_top", "lower_lip_bottom"]


class Canvas:
    """An upright face. `scale` is its pixels for each pixel of the frame."""

    def __init__(self, pixels: Picture, landmarks: Landmarks, scale: float) -> None:
        self.pixels: Floats = pixels.astype(np.float32)
        self.points = {name: point / scale for name, point in landmarks.items()}
        self.scale = scale
        self.moved = np.zeros(pixels.shape[:2], np.complex64)
        """How far each pixel has been warped since the canvas was made or copied."""
        self.x = (np.arange(pixels.shape[1], dtype=np.float32)[None] + 0.5) / scale
        self.y = (np.arange(pixels.shape[0], dtype=np.float32)[:, None] + 0.5) / scale

    def copy(self) -> "Canvas":
        other = copy.copy(self)
        other.pixels, other.points = self.pixels.copy(), dict(self.points)
        other.moved = np.zeros_like(self.moved)
        return other

    def picture(self) -> Picture:
        return np.asarray(self.pixels.clip(0, 255).round(), np.uint8)

    def colour_at(self, point: complex) -> Floats:
        at, size = point * self.scale, int(2 * self.scale) + 1
        patch = cv2.getRectSubPix(self.pixels, (size, size), (at.real, at.imag))
        return np.asarray(patch.mean((0, 1)), np.float32)

    def vermilion(self) -> Floats:
        return self.colour_at((self.points["lower_lip_top"] + self.points["lower_lip_bottom"]) / 2)

    def on_edge(self, edge: Edge, side: str, along: float) -> complex:
        """A point on one of the lips' edges, `along` the way from its middle to a corner."""
        middle, corner = self.points[edge], self.points[f"{side}_mouth_corner"]
        return middle + complex(along * (corner - middle).real, along**2 * (corner - middle).imag)

    def displaced(self, right: Floats | float, down: Floats | float) -> Floats:
        x, y = np.broadcast_arrays(self.x - right, self.y - down)
        columns, rows = ((v * self.scale - 0.5).astype(np.float32) for v in (x, y))
        moved = cv2.remap(self.pixels, columns, rows, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)
        return np.asarray(moved, np.float32)

    def warp(self, right: Floats | float, down: Floats | float) -> None:
        """Fill each pixel from so far left of it and above it. The landmarks follow."""
        self.pixels = self.displaced(right, down)
        shift = np.broadcast_to(right + np.complex64(1j) * down, self.moved.shape)
        self.moved += shift
        x, y = np.broadcast_arrays(self.x - right, self.y - down)
        reach = int(9 * self.scale)
        for name, point in self.points.items():
            row, column = int(point.imag * self.scale), int(point.real * self.scale)
            near = tuple(slice(max(v - reach, 0), max(v + reach, 0)) for v in (row, column))
            gaps = np.square(x[near] - point.real) + np.square(y[near] - point.imag)
            if gaps.size:  # it moves as the pixel did that was filled from nearest to it
                self.points[name] = point + complex(shift[near].flat[gaps.argmin()])

    def push(self, centre: complex, shift: complex, width: float, height: float) -> None:
        weight = self.blob(centre, width, height)
        self.warp(weight * shift.real, weight * shift.imag)

    def paint(self, colour: Floats, opacity: Floats) -> None:
        self.pixels += (colour - self.pixels) * opacity[..., None]

    def shade(self, gain: Floats) -> None:
        self.pixels *= gain[..., None]

    def blob(self, centre: complex, width: float, height: float) -> Floats:
        return bell((self.x - centre.real) / width) * bell((self.y - centre.imag) / height)

    def axes(self, origin: complex, heading: complex = 1) -> tuple[Floats, Floats]:
        """How far each pixel lies along a heading from an origin, and across it."""
        x, y, unit = self.x - origin.real, self.y - origin.imag, complex(heading / abs(heading))
        return x * unit.real + y * unit.imag, y * unit.real - x * unit.imag

    def mottle(self, rng: Rng, size: float) -> Floats:
        """Smooth noise of about unit strength, with patches of a given size."""
        rows, columns = self.pixels.shape[:2]
        cells = [int(length / self.scale / size) + 2 for length in (rows, columns)]
        coarse = rng.standard_normal(cells, np.float32)
        return np.asarray(cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC))


@dataclass(frozen=True)
class Site:
    """The line from the upper lip's lower edge to the nostril on one side."""

    side: str
    foot: complex
    border: complex
    """Where it crosses the edge of the vermilion."""
    nostril: complex
    ala: complex

    @property
    def outward(self) -> int:
        return 1 if self.side == "left" else -1

    @property
    def height(self) -> float:
        return max(self.foot.imag - self.nostril.imag, 8.0)

    def rise(self, canvas: Canvas) -> Floats:
        """For each row, 0 at the foot and 1 at the nostril."""
        return (self.foot.imag - canvas.y) / self.height

    def offset(self, canvas: Canvas, bend: float) -> Floats:
        """How far each pixel lies outward of the line, bowed by `bend` pixels."""
        rise = self.rise(canvas).clip(-0.2, 1.2)
        line = self.foot.real + (self.nostril - self.foot).real * rise + bend * np.sin(3.14 * rise)
        return np.asarray((canvas.x - line) * self.outward)


def choose_site(canvas: Canvas, side: str, rng: Rng) -> Site:
    points = canvas.points
    foot = canvas.on_edge("upper_lip_bottom", side, rng.uniform(0.1, 0.48))
    border = complex(foot.real, min(points[f"{side}_bow_peak"].imag, foot.imag - 2))
    base, centre = points[f"{side}_alar_base"], points["subnasale"]
    nostril = centre + rng.uniform(0.35, 0.7) * (base - centre) - 1j
    return Site(side, foot, border, nostril, points[f"{side}_ala"])


def bell(x: Floats) -> Floats:
    # The limit keeps the tails clear of subnormal numbers, which are slow.
    return np.asarray(np.exp(-0.5 * np.minimum(x * x, 40)))


def step(x: Floats) -> Floats:
    return (x + 0.5).clip(0, 1)


def rgb(red: float, green: float, blue: float) -> Floats:
    return np.array([red, green, blue], np.float32)
