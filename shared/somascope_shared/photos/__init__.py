"""Reading photographs as cameras, phones and microscopes save them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from somascope_shared.errors import Refusal
from somascope_shared.photos.colour import conversion_to_srgb, is_srgb
from somascope_shared.photos.decoding import ENDINGS, decode, decode_plain, stated_pixels
from somascope_shared.photos.depth import DeepPixels
from somascope_shared.uploads import Upload

__all__ = ["ENDINGS", "open_image", "read_photo", "stated_pixels"]

BAND_PIXELS = 1 << 16  # converted at a time, so that no step holds another copy of the whole


def read_photo(upload: Upload) -> NDArray[np.uint8]:
    """The photograph as a viewer shows it: (rows, columns, 3) sRGB, upright, alpha over white."""
    with upload.blamed():
        if plain := decode_plain(file := upload.open()):
            image, stored = plain
            if image.mode == "RGB" and is_srgb(image):
                return stored
            # Each band is read before anything is written over it, and alpha's room is given back.
            _fill(stored.reshape(-1), image, lambda top, end: Image.fromarray(stored[top:end]))
            stored.resize((image.height, image.width, 3), refcheck=False)
            return stored
        image = decode(file, DeepPixels.as_shown)
        if image.mode.startswith(("I", "F")):
            raise Refusal(
                "unsupported_image",
                "Its pixels are signed or 32-bit numbers, which have no fixed white level. "
                "Save it with 8 or 16 bits a channel.",
            )
        photo = np.empty((image.height, image.width, 3), np.uint8)
        _fill(photo.reshape(-1), image, lambda top, end: image.crop((0, top, image.width, end)))
        return photo


def _fill(
    room: NDArray[np.uint8], image: Image.Image, band_of: Callable[[int, int], Image.Image]
) -> None:
    """From its start, with the image as it is shown."""
    photo = room[: 3 * image.width * image.height].reshape(image.height, image.width, 3)
    to_srgb, rows = conversion_to_srgb(image), max(1, BAND_PIXELS // image.width)
    for top in range(0, image.height, rows):
        colours = to_srgb(band := band_of(top, min(top + rows, image.height)))
        if image.has_transparency_data:
            white = Image.new("RGB", band.size, "white")
            colours = Image.composite(colours, white, band.convert("RGBA"))
        photo[top : top + rows] = np.asarray(colours)


def open_image(upload: Upload) -> Image.Image:
    """Decode an image whole and upright. One of a single channel keeps its stored numbers."""
    with upload.blamed():
        return decode(upload.open(), DeepPixels.as_stored)
