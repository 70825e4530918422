"""Brings a face into the generator's framing: scale, orientation and background."""

from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import ArrayLike

from somascope_cleft.faces.landmarks import Landmarks
from somascope_cleft.faces.views import MIDDLE, Photo, View
from somascope_cleft.window import FRAME_PX, Window
from somascope_shared.arrays import Complexes, Floats, Picture

WHOLE_FACE_TEMPLATE: Landmarks = {
    "right_eye": 96.2 + 122j,
    "left_eye": 159.8 + 122j,
    "right_ala": 106.9 + 158.6j,
    "left_ala": 149.1 + 158.6j,
    "right_mouth_corner": 97.9 + 185.9j,
    "left_mouth_corner": 158.1 + 185.9j,
}
"""Where the default generator puts these points on average."""
NOSE_AND_LIPS_TEMPLATE: Landmarks = {
    "right_ala": 107.5 + 158j,
    "left_ala": 148.5 + 158j,
    "right_alar_base": 110.5 + 163.5j,
    "left_alar_base": 145.5 + 163.5j,
    "nose_tip": 128 + 153j,
    "subnasale": 128 + 166j,
    "right_bow_peak": 120.25 + 179j,
    "left_bow_peak": 135.75 + 179j,
    "right_mouth_corner": 101.5 + 186.5j,
    "left_mouth_corner": 154.5 + 186.5j,
    "upper_lip_top": 128 + 180j,
    "upper_lip_bottom": 128 + 186j,
    "lower_lip_top": 128 + 189j,
    "lower_lip_bottom": 128 + 198.5j,
}
"""Where typical faces have these points on average, once they are in that framing."""

OVERSAMPLING = 4
"""Cuts up to the frame's scale are made this much larger and averaged down, so as not to alias."""
COARSE_PX = 64
BACKGROUND_BLUR, BACKGROUND_FADE = 0.02, 0.12  # of the frame, after FFHQ's own alignment


@dataclass(frozen=True)
class AlignedFace:
    photo: Photo
    frame: View
    landmarks: Landmarks
    """In the photograph's pixels."""

    def to_frame(self, points: ArrayLike) -> Complexes:
        return self.frame.from_photo(points) * FRAME_PX

    def to_photo(self, points: ArrayLike) -> Complexes:
        return self.frame.to_photo(np.asarray(points) / FRAME_PX)

    def framed_landmarks(self) -> Landmarks:
        return {name: complex(self.to_frame(point)) for name, point in self.landmarks.items()}

    def view(self, window: Window) -> View:
        """A square window of the frame, as it lies in the photograph."""
        centre = complex(window.left + window.right, window.top + window.bottom) / 2
        across = self.frame.across * window.shape[1] / FRAME_PX
        return View(complex(self.to_photo(centre)), across)

    def cut(self, window: Window, frame_px: int = FRAME_PX) -> Picture:
        """A square window at any scale. What the photograph lacks is mirrored and blurred."""
        view, size = self.view(window), window.shape[1] * frame_px // FRAME_PX
        fine = size * (OVERSAMPLING if frame_px <= FRAME_PX else 1)
        pixels = self.photo.cut(view, fine, cv2.BORDER_REFLECT, cv2.INTER_CUBIC)
        return np.asarray(self._finished(pixels, view, size), np.uint8)

    def unrounded(self, window: Window) -> Floats:
        """That cut at the frame's scale, in fractions of a level."""
        view, size = self.view(window), window.shape[1]
        pixels = self.photo.unrounded(view, size * OVERSAMPLING, cv2.INTER_CUBIC).clip(0, 255)
        return np.asarray(self._finished(pixels, view, size), np.float32)

    def _finished(self, pixels: MatLike, view: View, size: int) -> MatLike:
        if not self.photo.holds(view.to_photo([0, 1, 1j, 1 + 1j])):
            pixels = self._blur_background(pixels, view)
        return cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA)

    def _blur_background(self, pixels: MatLike, view: View) -> MatLike:
        frame = abs(self.frame.across)
        beyond = (self.photo.beyond(view.grid(COARSE_PX)) / frame).astype(np.float32)
        small = cv2.resize(pixels, beyond.shape, interpolation=cv2.INTER_AREA)
        width = int(4 * BACKGROUND_BLUR * COARSE_PX * frame / abs(view.across)) | 1
        # Further out it fades to one colour, or a close crop would be ringed with copies of eyes.
        fade = np.clip(beyond / BACKGROUND_FADE, 0, 1)
        plain = np.full_like(small, np.median(small, axis=(0, 1)))
        small = cv2.blendLinear(plain, cv2.stackBlur(small, (width, width)), fade, 1 - fade)
        background, distance = (cv2.resize(each, pixels.shape[:2]) for each in (small, beyond))
        share = np.clip(distance / BACKGROUND_BLUR, 0, 1)
        return cv2.blendLinear(background, pixels, share, 1 - share)


def align(
    photo: Photo, landmarks: Landmarks, template: Landmarks = NOSE_AND_LIPS_TEMPLATE
) -> AlignedFace:
    """Fit a template to those of its points that are known.

    The height comes from the nose and mouth alone. An infant's short midface would otherwise
    put them where the generator draws cheeks.
    """
    names = [name for name in template if name in landmarks]
    wanted = np.array([template[name] for name in names]) / FRAME_PX - MIDDLE
    found = np.array([landmarks[name] for name in names])
    spread = wanted - wanted.mean()
    across = np.vdot(spread, found) / np.vdot(spread, spread)
    centres = found / across - wanted
    lower = [not name.endswith("eye") for name in names]
    centre = complex(centres.real.mean(), centres[lower].imag.mean()) * across
    return AlignedFace(photo, View(complex(centre), complex(across)), landmarks)
