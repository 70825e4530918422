"""The pictures by which a person can judge a result."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from somascope_hair.photo import Photo
from somascope_hair.schemas import DetectResult, Hair, TrackedHair
from somascope_hair.skin import NOTICEABLE, SkinMaps
from somascope_hair.vectors import Points
from somascope_hair.views import Views
from somascope_hair.vocabulary import Fate
from somascope_shared import pictures
from somascope_shared.arrays import Floats, Indices
from somascope_shared.pictures import Colour, Picture, captioned, side_by_side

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
SIDE_PX = (800, 2400)
"""A picture is drawn at the detector's scale, held between these sizes."""
MAP_SIDE_PX = 520
MAP_RANGE = 3 * NOTICEABLE
FRACTION_BITS = 4


@dataclass(frozen=True)
class Canvas:
    photo: Photo
    view: Photo

    @classmethod
    def of(cls, photo: Photo, side_px: float | None = None) -> Self:
        longest_um = max(photo.extent_um)
        side_px = side_px or float(np.clip(longest_um / 13, *SIDE_PX))
        return cls(photo, photo.at(longest_um / side_px))

    def hair(self, hair: Hair, colour: Colour, label: str | None = None) -> None:
        """A line along the shaft, and a dot on the root."""
        path = self._fixed(np.array(hair.path))
        cv2.polylines(self.view.pixels, [path], False, colour, 2, cv2.LINE_AA, FRACTION_BITS)
        for radius, shade in ((4, pictures.PAPER), (3, colour)):
            self._circle(path[0], radius, shade, cv2.FILLED)
        if label:
            corner = (path[0] // 2**FRACTION_BITS + (-28, -7)).tolist()
            cv2.putText(
                self.view.pixels,
                label,
                corner,
                cv2.FONT_HERSHEY_SIMPLEX,
                0.4,
                pictures.PAPER,
                1,
                cv2.LINE_AA,
            )

    def site(self, point: Points, colour: Colour) -> None:
        """A ring where a hair would be."""
        self._circle(self._fixed(point), 9, colour, 2)

    def outline(self, polygon: Points | None, colour: Colour = pictures.PAPER) -> None:
        if polygon is not None:
            cv2.polylines(
                self.view.pixels,
                [self._fixed(polygon)],
                True,
                colour,
                1,
                cv2.LINE_AA,
                FRACTION_BITS,
            )

    def _circle(self, centre: Indices, radius: int, colour: Colour, thickness: int) -> None:
        cv2.circle(
            self.view.pixels,
            centre.tolist(),
            radius << FRACTION_BITS,
            colour,
            thickness,
            cv2.LINE_AA,
            FRACTION_BITS,
        )

    def _fixed(self, points: Points) -> Indices:
        return np.asarray(self.photo.points_in(self.view, points) * 2**FRACTION_BITS, np.int32)


def detection_picture(
    photo: Photo, result: DetectResult, terminal_um: float, roi: Points | None
) -> Picture:
    canvas = Canvas.of(photo)
    canvas.outline(roi)
    for hair in result.hairs:
        colour = pictures.GREEN if hair.width_um > terminal_um else pictures.YELLOW
        canvas.hair(hair, colour if hair.counted else pictures.GREY)
    legend = [
        (f"{result.terminal_count} terminal", pictures.GREEN),
        (f"{result.vellus_count} vellus", pictures.YELLOW),
    ]
    title = f"{result.count} hairs on {result.area_mm2:.1f} sq mm. A dot marks each root."
    return captioned(canvas.view.pixels, title, legend)


def labelled_picture(photo: Photo, hairs: Sequence[Hair], labels: Sequence[str]) -> Picture:
    canvas = Canvas.of(photo)
    for hair, label in zip(hairs, labels, strict=True):
        canvas.hair(hair, pictures.GREEN, label)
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
    first.outline(views.backward(_border(photos[1])))
    second.outline(views.forward(_border(photos[0])))
    first.outline(roi, pictures.PURPLE)
    for hair, label in itertools.zip_longest(hairs, labels):
        colour = FATE_COLOURS[hair.fate if hair.counted else "out_of_view"]
        for canvas, seen, other, carry in (
            (first, hair.before, hair.after, views.backward),
            (second, hair.after, hair.before, views.forward),
        ):
            if seen:
                canvas.hair(seen, colour, label)
            elif other and hair.counted:
                canvas.site(carry(np.array(other.root)), colour)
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
