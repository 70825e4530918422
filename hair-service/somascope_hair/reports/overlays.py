"""The pictures by which a person can judge a result."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from somascope_hair.geometry.areas import Area
from somascope_hair.geometry.vectors import Points
from somascope_hair.measures.skin import NOTICEABLE, SkinMaps
from somascope_hair.photos.photo import Photo
from somascope_hair.registration.views import Views
from somascope_hair.reports.canvas import Canvas
from somascope_hair.schemas.results import DetectResult, Hair, TrackedHair
from somascope_hair.vocabulary import Fate
from somascope_shared import pictures
from somascope_shared.arrays import Floats, Picture
from somascope_shared.pictures import Colour, captioned, side_by_side

FATE_COLOURS: dict[Fate, Colour] = {
    "cut": pictures.GREEN,
    "missed": pictures.ORANGE,
    "unchanged": pictures.ORANGE,
    "grown": pictures.SKY,
    "removed": pictures.VERMILION,
    "new": pictures.BLUE,
    "uncertain": pictures.YELLOW,
    "out_of_view": pictures.GREY,
}
MAP_SIDE_PX = 520
MAP_RANGE = 3 * NOTICEABLE


def detection_picture(
    photo: Photo, result: DetectResult, terminal_um: float, roi: Points | None, skin: Area
) -> Picture:
    canvas = Canvas.of(photo)
    canvas.veil(skin)
    canvas.outline(roi)
    for hair in result.hairs:
        colour = pictures.GREEN if hair.width_um > terminal_um else pictures.YELLOW
        canvas.hair(hair, colour if hair.counted else pictures.GREY)
    legend = [
        (f"{result.terminal_count} terminal", pictures.GREEN),
        (f"{result.vellus_count} vellus", pictures.YELLOW),
        *([] if skin.is_whole else [("not skin", pictures.PURPLE)]),
    ]
    count = f"About {result.count}" if result.count_interval else result.count
    title = f"{count} hairs on {result.area_mm2:.1f} sq mm. A dot marks each root."
    return captioned(canvas.view.pixels, title, legend)


def device_picture(photo: Photo, skin: Area) -> Picture:
    canvas = Canvas.of(photo)
    canvas.veil(skin)
    return captioned(
        canvas.view.pixels, "The device's profile.", [("never measured", pictures.PURPLE)]
    )


def labelled_picture(photo: Photo, hairs: Sequence[Hair], labels: Sequence[str]) -> Picture:
    canvas = Canvas.of(photo)
    for hair in hairs:
        canvas.hair(hair, pictures.GREEN)
    for hair, label in zip(hairs, labels, strict=True):
        canvas.label(hair, pictures.GREEN, label)
    return captioned(canvas.view.pixels, f"{len(hairs)} hairs. A dot marks each root.")


def tracking_picture(
    photos: tuple[Photo, Photo],
    hairs: Sequence[TrackedHair],
    views: Views,
    roi: Points | None,
    labels: Sequence[str] = (),
) -> Picture:
    """Before beside after, each hair in its fate's colour and the other view outlined."""
    first, second = (Canvas.of(photo) for photo in photos)
    first.veil(views.skins[0])
    second.veil(views.skins[1])
    first.outline(views.backward(_border(photos[1])))
    second.outline(views.forward(_border(photos[0])))
    first.outline(roi, pictures.PURPLE)
    colours = [FATE_COLOURS[hair.fate if hair.counted else "out_of_view"] for hair in hairs]
    for hair, colour in zip(hairs, colours, strict=True):
        for canvas, seen, other, carry in (
            (first, hair.before, hair.after, views.backward),
            (second, hair.after, hair.before, views.forward),
        ):
            if seen:
                canvas.hair(seen, colour)
            elif other and hair.counted:
                canvas.site(carry(np.array(other.root)), colour)
    for hair, colour, label in zip(hairs, colours, labels, strict=False):
        for canvas, seen in (first, hair.before), (second, hair.after):
            if seen:
                canvas.label(seen, colour, label)
    fates = Counter(hair.fate for hair in hairs if hair.counted)
    legend = [
        (f"{fates[fate]} {fate}", colour) for fate, colour in FATE_COLOURS.items() if fates[fate]
    ]
    legend.append((f"{len(hairs) - fates.total()} not counted", pictures.GREY))
    title = "Before and after. A ring marks the site of a hair seen only in the other photograph."
    return captioned(side_by_side([first.view.pixels, second.view.pixels]), title, legend)


def skin_picture(
    before: Photo, maps: SkinMaps, roi: Points | None, reference: Points | None
) -> Picture:
    panels = []
    for name, change, rise in (
        ("Redness", maps.redness, pictures.VERMILION),
        ("Pigment", maps.pigment, pictures.INK),
    ):
        canvas = Canvas.of(before, MAP_SIDE_PX)
        canvas.view.pixels[:] = cv2.resize(_tinted(change, rise), canvas.view.size)
        canvas.outline(roi, pictures.PURPLE)
        canvas.outline(reference, pictures.GREEN)
        legend = [
            (f"+{MAP_RANGE:.0f}", rise),
            (f"-{MAP_RANGE:.0f}", pictures.BLUE),
            ("not measured", pictures.GREY),
        ]
        panels.append(captioned(canvas.view.pixels, f"{name} change:", legend))
    return side_by_side(panels)


def _tinted(change: Floats, rise: Colour) -> Picture:
    stops = np.transpose([pictures.BLUE, pictures.PAPER, rise])
    channels = np.stack(
        [np.interp(change, [-MAP_RANGE, 0, MAP_RANGE], stop) for stop in stops], axis=-1
    )
    return np.where(np.isnan(change)[..., None], pictures.GREY, channels).astype(np.uint8)


def _border(photo: Photo) -> Points:
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * photo.size - 0.5
    return np.linspace(corners, np.roll(corners, -1, axis=0), 16, axis=1).reshape(-1, 2)
