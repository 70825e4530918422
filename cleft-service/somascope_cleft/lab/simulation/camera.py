"""How a drawing reaches the service: off centre, cropped, in some light, through some camera."""

import cv2
import numpy as np

from somascope_cleft.faces.alignment import AlignedFace
from somascope_cleft.faces.landmarks import partner
from somascope_cleft.faces.views import Photo, View
from somascope_cleft.lab.simulation.canvas import Canvas, Rng
from somascope_cleft.window import NOSE_AND_MOUTH, WINDOW_PX
from somascope_shared.arrays import Floats, Mask, Picture


def canvas_around(
    face: AlignedFace, margin: int, scale: float, rng: Rng, error_px: float = 0
) -> Canvas:
    """The window and a margin, mirrored half the time."""
    window = NOSE_AND_MOUTH.grown(margin)
    upright = _misplaced(face.view(window), window.shape[0], error_px, rng)
    size = round(window.shape[0] * scale)
    view = View(upright.centre, upright.across, mirrored=rng.random() < 0.5)
    points = {
        partner(name) if view.mirrored else name: complex(view.from_photo(at)) * size
        for name, at in face.landmarks.items()
    }
    return Canvas(face.photo.cut(view, size, cv2.BORDER_REFLECT, cv2.INTER_CUBIC), points, scale)


def view_of(canvas: Canvas, error_px: float, rng: Rng) -> View:
    """The window on a canvas."""
    exact = View(len(canvas.pixels) * (0.5 + 0.5j), WINDOW_PX * canvas.scale)
    return _misplaced(exact, WINDOW_PX, error_px, rng)


def _misplaced(view: View, side_px: int, error_px: float, rng: Rng) -> View:
    """With its place, size and angle off by about so much."""
    shift, turn = (complex(*rng.normal(0, error_px / reach, 2)) for reach in (side_px, 40))
    return View(view.centre + shift * view.across, complex(view.across * np.exp(turn)))


def partly_seen(canvas: Canvas, view: View, rng: Rng) -> Mask:
    """Now and then the face is cropped close, or a strip of it is excluded."""
    points = {name: at * canvas.scale for name, at in canvas.points.items()}
    at = view.grid(WINDOW_PX)
    seen = Photo(canvas.picture()).beyond(at) <= 0
    if rng.random() < 0.4:
        left, right, top, bottom = rng.uniform([1, 1, 6, 0], [16, 16, 45, 22]) * canvas.scale
        seen &= at.real > points["right_mouth_corner"].real - left
        seen &= at.real < points["left_mouth_corner"].real + right
        seen &= at.imag > points["nose_tip"].imag - top
        seen &= at.imag < points["lower_lip_bottom"].imag + bottom
    if rng.random() < 0.12:
        centre = points["upper_lip_top"] + complex(*rng.normal(0, 14 * canvas.scale, 2))
        offsets = (at - centre) / canvas.scale * np.exp(2j * np.pi * rng.random())
        seen &= (abs(offsets.real) > rng.uniform(4, 35)) | (abs(offsets.imag) > rng.uniform(2, 8))
    return seen


def random_light(rng: Rng) -> Floats:
    patches = rng.normal(0, rng.uniform(0, 0.2), (3, 3)).astype(np.float32)
    smooth = cv2.resize(patches, (WINDOW_PX, WINDOW_PX), interpolation=cv2.INTER_CUBIC)
    return np.exp(smooth[..., None] + rng.normal(-0.12, 0.2) + rng.normal(0, 0.05, 3), dtype="f4")


def photographed(window: Picture, light: Floats, rng: Rng) -> Picture:
    image = (window / np.float32(255)) ** float(np.exp(rng.normal(0, 0.2))) * light
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]
    saturation = 0 if rng.random() < 0.03 else rng.uniform(0.6, 1.3)
    image = grey + (image - grey) * saturation
    image += (cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 1.2)) - image) * rng.uniform(
        -1.2, 0.8
    )
    image += rng.standard_normal(grey.shape, np.float32) * rng.uniform(0, 0.012)
    photo = (image * 255).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))]
        saved = cv2.imencode(
            ".jpg", _resized(photo, int(rng.integers(60, 130)))[..., ::-1], quality
        )
        decoded = cv2.imdecode(saved[1], cv2.IMREAD_COLOR_RGB)
        photo = _resized(np.asarray(decoded, np.uint8), WINDOW_PX)
    return np.asarray(photo)


def _resized(pixels: Picture, size: int) -> Picture:
    method = cv2.INTER_AREA if size < len(pixels) else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, (size, size), interpolation=method), np.uint8)
