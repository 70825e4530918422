"""From a file to its one full-size picture, upright."""

import logging
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

import imagecodecs
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from somascope_shared.errors import Refusal
from somascope_shared.photos import tiff
from somascope_shared.photos.colour import stated_profile
from somascope_shared.photos.depth import FULL, DeepPixels

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "AVIF", "HEIF")
ENDINGS = frozenset(
    [".avif", ".bmp", ".heic", ".heif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"]
)
"""Of those formats' files. Only the content decides how a file is read."""
MAX_MEGAPIXELS = 120  # above the 108 of the largest common phone sensors

# How raw files begin, other than those that begin as any TIFF does.
_RAW = re.compile(
    rb"II\*\0....CR|....ftypcrx |II....HEAPCCDR|FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|FOVb|\0MRM",
    re.DOTALL,
)
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_BITS_AT = 24
_PNG_MAY_BE_TURNED = (b"eXIf", b"exif\0", b"adobe.xmp")  # Pillow decodes it all to find out

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = None  # `_check_size` has the limit, with a message that names it
logging.getLogger("tifffile").disabled = True  # it quotes a file's tags, which can name a person

Narrowing = Callable[[DeepPixels], Image.Image]
"""Pillow holds 8 bits a colour, so this says what becomes of more."""


def decode_plain(file: IO[bytes]) -> tuple[Image.Image, NDArray[np.uint8]] | None:
    """A short cut for an upright colour JPEG or PNG: its header, and its RGB or RGBA numbers.

    They are decoded straight into their array, where Pillow or OpenCV would hold them twice.
    """
    with suppress(Exception):  # whatever is wrong, `decode` names it
        image = _open(file, ["JPEG", "PNG"])
        if image.mode not in ("RGB", "RGBA") or "transparency" in image.info:
            return None
        file.seek(0)
        data = file.read()
        if image.format == "PNG":
            if data[_PNG_BITS_AT] == 8 and not any(mark in data for mark in _PNG_MAY_BE_TURNED):
                return image, imagecodecs.png_decode(data)
        elif image.getexif().get(ExifTags.Base.Orientation, 1) == 1 and _is_whole_jpeg(data):
            return image, imagecodecs.jpeg8_decode(data, outcolorspace="RGB")
    return None


def _is_whole_jpeg(data: bytes) -> bool:
    """Whether its last scan has an end. libjpeg would fill a missing part with grey."""
    return data.rfind(b"\xff\xd9") > data.rfind(b"\xff\xda")


def decode(file: IO[bytes], narrow: Narrowing) -> Image.Image:
    """However the file states its colours, `info["icc_profile"]` holds them."""
    file.seek(0)
    start = file.read(32)
    file.seek(0)
    if _RAW.match(start):
        raise tiff.camera_raw()
    try:
        image = _open_tiff(file, narrow) if start.startswith(_TIFF) else _open(file)
        image.load()
        is_deep_png = image.format == "PNG" and start[_PNG_BITS_AT] == 16
        if is_deep_png or (image.format == "HEIF" and image.mode == "I;16"):
            image = _with_all_bits(image, file, narrow)
        ImageOps.exif_transpose(image, in_place=True)
    except (Refusal, MemoryError):
        raise
    except UnidentifiedImageError:
        raise Refusal(
            "unsupported_image",
            "This is not a JPEG, PNG, TIFF, WebP, BMP, AVIF or HEIC image, or it is cut off before "
            "its header ends. Send the whole photograph in one of those formats.",
        ) from None
    except Exception:  # the decoders have no common error for damage
        raise Refusal(
            "damaged_image", "The image is cut off or damaged. Copy or export it again."
        ) from None
    return image


def stated_pixels(file: IO[bytes]) -> int:
    """By its header alone; 0 if that cannot be read, for `decode` to say why."""
    file.seek(0)
    with suppress(Exception):
        return math.prod(Image.open(file, formats=list(FORMATS)).size)
    return 0


def _open(file: IO[bytes], formats: Sequence[str] = FORMATS) -> Image.Image:
    image = Image.open(file, formats=list(formats))
    _check_size(*image.size)
    image.info["icc_profile"] = image.info.get("icc_profile") or stated_profile(image, file)
    return image


def _open_tiff(file: IO[bytes], narrow: Narrowing) -> Image.Image:
    page = tiff.main_page(file)
    _check_size(page.imagewidth, page.imagelength)
    if not tiff.is_deep(page):
        return _open(tiff.beginning_with(page, file))
    image = narrow(tiff.deep_pixels(page))
    image.info["icc_profile"] = page.iccprofile
    image.getexif()[ExifTags.Base.Orientation] = page.tags.valueof("Orientation", 1)
    return image


def _with_all_bits(deep: Image.Image, file: IO[bytes], narrow: Narrowing) -> Image.Image:
    file.seek(0)
    samples = np.asarray(deep) if deep.mode == "I;16" else imagecodecs.png_decode(file.read())
    uses_its_range = deep.format == "HEIF" or deep.info["icc_profile"]
    image = narrow(DeepPixels(np.atleast_3d(samples), FULL if uses_its_range else None))
    image.info = {name: value for name, value in deep.info.items() if name != "transparency"}
    return image


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise Refusal(
            "too_many_pixels",
            f"The image is {width} x {height}, over the limit of {MAX_MEGAPIXELS} megapixels. "
            "Crop it or scale it down.",
        )
