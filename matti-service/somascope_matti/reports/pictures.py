"""Frames as a person can judge them: the readings, with each foot outlined and named."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from somascope_matti.feet.discriminant import Discriminants
from somascope_matti.feet.finding import Sighting
from somascope_matti.reports.outlines import COLOURS, outline_mm
from somascope_matti.sensor.grid import PITCH_MM, Frame, Point, moved
from somascope_shared import pictures
from somascope_shared.arrays import Floats, Picture
from somascope_shared.pictures import Colour

DEAD_LINE: Colour = (250, 236, 170)
MOST_FRAMES = 12
TILE_PX = 480


def draw_frames(seen: Sequence[tuple[Frame, Sighting]], total: int, method: str) -> bytes:
    """A sheet of frames, in reading order. `total` is how many were sent."""
    tiles = [_draw(frame, sighting) for frame, sighting in seen]
    across = math.ceil(math.sqrt(len(tiles)))
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % across)
    rows = [pictures.side_by_side(tiles[i : i + across]) for i in range(0, len(tiles), across)]
    sheet = np.vstack([np.pad(row, ((0, 8), (0, 0), (0, 0)), constant_values=255) for row in rows])
    shown = f"The first {len(seen)} of {total} frames" if total > len(seen) else "Feet found"
    legend = [*COLOURS.items(), ("other contact", pictures.GREEN), ("dead line", DEAD_LINE)]
    return pictures.encode_png(pictures.captioned(sheet, f"{shown}, by {method}", legend))


def draw_discriminants(images: Discriminants) -> bytes:
    """Each image over an upright print, in the colour of the answer that pressure there favours."""

    def tile(image: Floats, positive: str, negative: str) -> Picture:
        ends = np.where(image[..., None] > 0, pictures.VERMILION, pictures.BLUE)
        cells = 245 + (ends - 245) * np.abs(image[..., None]) / np.abs(image).max()
        zoom = TILE_PX // len(image)
        picture = cells.astype(np.uint8).repeat(zoom, axis=0).repeat(zoom, axis=1)
        legend = (positive, pictures.VERMILION), (negative, pictures.BLUE)
        return pictures.captioned(picture, "", legend)

    tiles = tile(images.forward, "toes up", "toes down"), tile(images.right, "right", "left")
    return pictures.encode_png(pictures.side_by_side(tiles, gap=24))


def _draw(frame: Frame, sighting: Sighting) -> Picture:
    dead = np.maximum.outer(frame.dead_rows, frame.dead_columns)[..., None]
    darkness = np.sqrt(frame.level / max(float(frame.level.max()), 40))[..., None]
    cells = (245 + dead * (np.array(DEAD_LINE) - 245)) * (1 - 0.92 * darkness)
    zoom = max(1, round(TILE_PX / max(frame.level.shape)))
    picture = cells.astype(np.uint8).repeat(zoom, axis=0).repeat(zoom, axis=1)
    picture = np.pad(
        picture, ((0, 0), (0, max(0, 240 - picture.shape[1])), (0, 0)), constant_values=255
    )

    def pixel(point: Point) -> tuple[int, int]:
        return round(point[0] * zoom / PITCH_MM), round(point[1] * zoom / PITCH_MM)

    for foot in sighting.feet:
        colour, pose = COLOURS[foot.side], foot.pose
        outline = np.array([pixel(point) for point in outline_mm(pose)], np.int32)
        cv2.polylines(picture, [outline], True, colour, 2, cv2.LINE_AA)
        cv2.circle(picture, pixel(foot.load.center_mm), 4, colour, -1, cv2.LINE_AA)
        outward = -0.42 if foot.side == "left" else 0.42
        x, y = pixel(moved(pose.center_mm, pose.heading_deg, 0, outward * pose.length_mm))
        letter = {"left": "L", "right": "R", "unknown": "?"}[foot.side]
        cv2.putText(picture, letter, (x - 6, y + 7), cv2.FONT_HERSHEY_SIMPLEX, 0.65, colour, 2)
    for other in sighting.others:
        x, y = pixel(other.load.center_mm)
        cv2.circle(picture, (x, y), 3 * zoom, pictures.GREEN, 2, cv2.LINE_AA)
        if other.kind != "unexplained":
            corner = (x - 14, y - 3 * zoom - 5)
            cv2.putText(picture, other.kind, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, pictures.GREEN)
    return picture
