"""The pictures that a person judges a score by."""

import functools

import cv2
import numpy as np
import torch
from torch import Tensor

from somascope_cleft.appraisal import Appraisal
from somascope_cleft.faces.views import View
from somascope_cleft.features.outlines import NOSE_AND_LIPS, inside
from somascope_cleft.window import FRAME_PX, NOSE_AND_MOUTH, WHOLE_FACE
from somascope_shared.arrays import Floats, Picture
from somascope_shared.pictures import GREEN, SKY, captioned, side_by_side

PORTRAIT_PX, TILE_PX = 512, 240
MAX_PHOTO_PX = 1600
FEATHER = 0.025  # of the window, over which a reconstruction fades into the photograph


def pictures_of(appraisal: Appraisal) -> dict[str, Picture]:
    aligned = appraisal.face.cut(WHOLE_FACE, PORTRAIT_PX)
    return {
        "heatmap": _heat_on_original(appraisal),
        "aligned": aligned,
        "reconstruction": _reconstructed(appraisal, aligned),
        "filmstrip": _filmstrip(appraisal),
        "landmarks": _landmarks(appraisal),
    }


def _heat_on_original(appraisal: Appraisal) -> Picture:
    """The photograph, reduced if it is large, with the heat and a ring around its peak."""
    face = appraisal.face
    zoom = min(1, MAX_PHOTO_PX / max(face.photo.shape))
    photo = face.photo.reduced(zoom)
    window, heat = face.view(NOSE_AND_MOUTH), _shown_heat(appraisal, float(appraisal.heat.max()))
    matrix = View(window.centre * zoom, window.across * zoom).matrix(len(heat))
    spread = cv2.warpAffine(heat, matrix, photo.shape[1::-1])
    left, top, width, height = cv2.boundingRect((spread > 0).view(np.uint8))
    hot = np.s_[top : top + height + 1, left : left + width + 1]
    photo[hot] = _with_heat(photo[hot], spread[hot])
    radius = abs(window.across) * zoom / 8
    if appraisal.side:
        _ring(photo, appraisal.peak * zoom, radius, SKY, 1 + int(radius / 20))
    return photo


def summary(appraisals: dict[str, Appraisal]) -> Picture:
    """A row under each title. They share one scale of heat, so a smaller difference looks it."""
    hottest = max(float(appraisal.heat.max()) for appraisal in appraisals.values())
    return np.vstack([captioned(_row(each, hottest), title) for title, each in appraisals.items()])


def _row(appraisal: Appraisal, hottest: float) -> Picture:
    original = _original_tile(appraisal)
    heat = cv2.resize(_shown_heat(appraisal, hottest), (TILE_PX, TILE_PX))
    tiles = [
        original,
        _tile(appraisal, appraisal.reconstruction.adapted, original),
        _with_heat(original, heat),
    ]
    captions = ("Photograph", "Reconstruction", "Difference")
    return side_by_side(list(map(captioned, tiles, captions)))


def _shown_heat(appraisal: Appraisal, hottest: float) -> Floats:
    """From 0 to 1. A face that does not stand out is drawn faintly, for it has a peak as well."""
    heat = appraisal.heat[0, 0].numpy()
    strength = 1 if appraisal.side else 0.3
    return np.asarray(strength * np.sqrt(heat / max(hottest, 1e-20)), np.float32)


def _with_heat(photo: cv2.typing.MatLike, heat: cv2.typing.MatLike) -> Picture:
    colours = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    opacity = np.minimum(heat * 2, 0.8, dtype=np.float32)
    return np.asarray(cv2.blendLinear(colours.copy(), photo, opacity, 1 - opacity), np.uint8)


def _reconstructed(appraisal: Appraisal, aligned: Picture) -> Picture:
    window = appraisal.reconstruction.window.rescaled(FRAME_PX, PORTRAIT_PX)
    drawn, result = _picture(appraisal.reconstruction.adapted, window.shape[0]), aligned.copy()
    if drawn.shape == aligned.shape:
        return drawn
    result[window.slices] = _laid_over(aligned[window.slices], drawn)
    return result


def _laid_over(photograph: Picture, drawn: Picture) -> Picture:
    """The default fits the nose and lips alone, so the rest of its window is the photograph's."""
    opacity = _feathered(len(drawn))
    return np.asarray(cv2.blendLinear(drawn, photograph, opacity, 1 - opacity), np.uint8)


@functools.cache
def _feathered(size: int) -> Floats:
    fitted = inside(NOSE_AND_LIPS, torch.device("cpu"), size).numpy()
    return np.asarray(2 * cv2.GaussianBlur(fitted, (0, 0), FEATHER * size) - 1).clip(0, 1)


def _filmstrip(appraisal: Appraisal) -> Picture:
    original = _original_tile(appraisal)
    tiles = {
        f"Adaptation step {step}" if step else "Inversion": _tile(appraisal, frame, original)
        for step, frame in appraisal.reconstruction.frames.items()
    } | {"Photograph": original}
    return side_by_side([captioned(tile, caption) for caption, tile in tiles.items()])


def _landmarks(appraisal: Appraisal) -> Picture:
    window, zoom = NOSE_AND_MOUTH.grown(24), 6
    picture = appraisal.face.cut(window, FRAME_PX * zoom)
    for name, point in appraisal.face.framed_landmarks().items():
        at = (point - complex(window.left, window.top)) * zoom
        if name in appraisal.doubtful:
            _ring(picture, at, 6, SKY, 2)
        else:
            _ring(picture, at, 4, GREEN, cv2.FILLED)
    return captioned(
        picture, "Symmetry rests on these points. Rings are unused until you send them."
    )


def _ring(
    picture: Picture, at: complex, radius: float, colour: tuple[int, ...], width: int
) -> None:
    cv2.circle(picture, (int(at.real), int(at.imag)), round(radius), colour, width, cv2.LINE_AA)


def _original_tile(appraisal: Appraisal) -> Picture:
    return appraisal.face.cut(NOSE_AND_MOUTH, FRAME_PX * TILE_PX // NOSE_AND_MOUTH.shape[0])


def _tile(appraisal: Appraisal, image: Tensor, original: Picture) -> Picture:
    tile = _picture(appraisal.reconstruction.nose_and_mouth(image), TILE_PX)
    if appraisal.reconstruction.window == WHOLE_FACE:
        return tile
    return _laid_over(original, tile)


def _picture(image: Tensor, size: int) -> Picture:
    pixels = (image[0].permute(1, 2, 0) * 255).round().byte().contiguous().cpu().numpy()
    method = cv2.INTER_AREA if size < len(pixels) else cv2.INTER_LANCZOS4
    return np.asarray(cv2.resize(pixels, (size, size), interpolation=method), np.uint8)
