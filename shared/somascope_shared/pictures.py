"""What the services' result pictures have in common: colours, lettering and encoding."""

import struct
from collections.abc import Sequence

import numpy as np
from isal import isal_zlib
from PIL import Image, ImageDraw, ImageFont

from somascope_shared.arrays import Picture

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

PNG_SIGNATURE, PNG_RGB, PNG_FILTER_UP = b"\x89PNG\r\n\x1a\n", 2, 2


def encode_png(picture: Picture) -> bytes:
    """A PNG with no metadata. ISA-L packs it four times as fast as the zlib inside libpng."""
    height, width, _ = picture.shape
    pixels = picture.reshape(height, 3 * width)
    rows = np.empty((height, 1 + 3 * width), np.uint8)
    rows[:, 0], rows[0, 1:] = PNG_FILTER_UP, pixels[0]
    np.subtract(pixels[1:], pixels[:-1], out=rows[1:, 1:])
    header = struct.pack(">II5B", width, height, 8, PNG_RGB, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + isal_zlib.compress(rows.data, 1), b"IEND")
    framed = (struct.pack(f">I{len(x)}sI", len(x) - 4, x, isal_zlib.crc32(x)) for x in chunks)
    return b"".join([PNG_SIGNATURE, *framed])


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
