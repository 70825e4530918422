"""The same photograph as another program might have saved it."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image

from somascope_shared.arrays import Picture


def mirrored(pixels: Picture) -> Picture:
    return pixels[:, ::-1].copy()


def rescaled(pixels: Picture) -> Picture:
    rows, columns = (round(0.75 * length) for length in pixels.shape[:2])
    return np.array(Image.fromarray(pixels).resize((columns, rows), Image.Resampling.LANCZOS))


def turned(pixels: Picture) -> Picture:
    return np.array(Image.fromarray(pixels).rotate(105, Image.Resampling.BICUBIC, expand=True))


def recompressed(pixels: Picture) -> Picture:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=70)
    return np.array(Image.open(buffer))


COPIES: tuple[Callable[[Picture], Picture], ...] = (mirrored, rescaled, turned, recompressed)
