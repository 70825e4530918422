"""What the services' result pictures have in common: colours, lettering and encoding."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Picture = NDArray[np.uint8]
"""(rows, columns, 3) RGB."""
Colour = tuple[int, int, int]

# The Okabe-Ito palette, whose colours stay distinct for colour-blind readers.
ORANGE: Colour = (230, 159, 0)
SKY: Colour = (86, 180, 233)
GREEN: Colour = (0, 158, 115)
YELLOW: Colour = (240, 228, 66)
BLUE: Colour = (0, 114, 178)
VERMILION: Colour = (213, 94, 0)
PURPLE: Colour = (204, 121, 167)
GREY: Colour = (140, 140, 140)
INK: Colour = (30, 30, 30)
PAPER: Colour = (255, 255, 255)


def encode_png(picture: Picture) -> bytes:
    """A PNG with no metadata. Photographs hold few repeats, so no time goes on seeking any."""
    options = (
        *(cv2.IMWRITE_PNG_COMPRESSION, 1),
        *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY),
        *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP),
    )
    return cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def captioned(picture: Picture, title: str, legend: Sequence[tuple[str, Colour]] = ()) -> Picture:
    """The picture under a white band that holds a title and a colour legend, wrapped to fit."""
    width = picture.shape[1]
    size = int(np.clip(width // 45, 14, 30))
    font, gap, line = ImageFont.load_default(size), size // 2, size * 3 // 2
    entries = [(word, None) for word in title.split()] + list(legend)
    band = Image.new("RGB", (width, line * (len(entries) + 1)), PAPER)
    draw = ImageDraw.Draw(band)
    x, y = gap, gap // 2
    for text, colour in entries:
        swatch = 2 * size if colour else 0
        advance = swatch + round(font.getlength(text) + size * 0.3)
        if x > gap and x + advance > width:
            x, y = gap, y + line
        if colour:
            draw.rectangle((x + size * 3 // 4, y + gap // 2, x + size * 7 // 4, y + size), colour)
        draw.text((x + swatch, y), text, INK, font)
        x += advance
    return np.vstack([np.asarray(band)[: y + line], picture])


def side_by_side(pictures: Sequence[Picture], gap: int = 8) -> Picture:
    """One row of pictures on white, standing on a common base line."""
    height = max(len(picture) for picture in pictures)
    padded = [
        np.pad(picture, ((height - len(picture), 0), (0, gap), (0, 0)), constant_values=255)
        for picture in pictures
    ]
    return np.hstack(padded)[:, : -gap or None]
