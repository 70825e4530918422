"""Reading photographs as cameras, phones and microscopes save them."""

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from somascope_shared.errors import Refusal
from somascope_shared.uploads import Upload

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF")
MAX_MEGAPIXELS = 120  # above the 108 of the largest common phone sensors

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = None  # `open_image` has the limit, with a message that names it


def read_photo(upload: Upload) -> NDArray[np.uint8]:
    """The photograph as a viewer shows it: (rows, columns, 3) RGB, upright, alpha over white."""
    image = open_image(upload)
    if image.mode.startswith("I;16"):
        # Pillow's own conversion clips 16-bit grey at 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        with upload.blamed():
            raise Refusal(
                "unsupported_image",
                "Its pixels are signed or 32-bit numbers, which have no fixed white level. "
                "Save it with 8 or 16 bits a channel.",
            )
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def open_image(upload: Upload) -> Image.Image:
    """Decode an image whole and apply its EXIF rotation, keeping its own depth and channels."""
    with upload.blamed():
        try:
            image = Image.open(upload.open(), formats=FORMATS)
            _check_size(*image.size)
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
        except UnidentifiedImageError:
            raise Refusal(
                "unsupported_image",
                "This is not a JPEG, PNG, TIFF, WebP or HEIC image, or it is cut off before its "
                "header ends. Send the whole photograph in one of those formats.",
            ) from None
        except (OSError, SyntaxError, ValueError, EOFError, RuntimeError):
            raise Refusal(
                "damaged_image", "The image is cut off or damaged. Copy or export it again."
            ) from None
    return image


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise Refusal(
            "too_many_pixels",
            f"The image is {width} x {height}, over the limit of {MAX_MEGAPIXELS} megapixels. "
            "Crop it or scale it down.",
        )
