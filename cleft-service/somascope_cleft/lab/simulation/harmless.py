"""What typical faces have too, and which must not count as an anomaly."""

from collections.abc import Callable

import cv2
import numpy as np

from somascope_cleft.lab.simulation.canvas import Canvas, Rng, bell, choose_site, rgb, step
from somascope_shared.arrays import Floats


def draw_mole(canvas: Canvas, rng: Rng) -> None:
    """A round brown spot, up to 5 mm across, on the skin around the nose and lips."""
    site = choose_site(canvas, _either_side(rng), rng)
    corner = canvas.points[f"{site.side}_mouth_corner"]
    above_lip = site.border - 3j + rng.random() * (site.nostril - site.border + 5j)
    places = (
        above_lip + site.outward * rng.uniform(-7, 7),
        above_lip + site.outward * rng.uniform(0, 18),
        corner + complex(site.outward * rng.uniform(3, 7), rng.uniform(-12, 10)),
        canvas.on_edge("lower_lip_bottom", site.side, rng.random()) + 1j * rng.uniform(4, 8),
        canvas.points["nose_tip"] + complex(rng.normal(0, 8), rng.uniform(-10, 0)),
    )
    at, radius = places[rng.integers(len(places))], rng.uniform(0.7, 2.5)
    along, across = canvas.axes(at, complex(*rng.normal(0, 1, 2)))
    inside = step((radius - np.hypot(along, across * rng.uniform(1, 1.25))) / rng.uniform(0.5, 1.6))
    brown = rgb(1, rng.uniform(0.75, 1), rng.uniform(0.6, 1)) * rng.uniform(0.22, 0.7)
    canvas.paint(canvas.colour_at(at) * brown, inside * rng.uniform(0.7, 1))


def draw_runny_nose(canvas: Canvas, rng: Rng) -> None:
    """A clear trail down from a nostril, with the lamp's glint along it and on its drop."""
    site = choose_site(canvas, _either_side(rng), rng)
    start = site.nostril + rng.normal(0, 1)
    length = max((site.border - start).imag, 7) * rng.uniform(0.55, 1.05)
    down, across = canvas.axes(start, complex(rng.normal(0, 0.06), 1))
    span, width = step(down / 2) * step(length - down), rng.uniform(0.7, 1.8)
    canvas.shade(1 - rng.uniform(0, 0.12) * bell(across / (1.5 * width)) * span)
    mucus = rgb(240, rng.uniform(232, 245), rng.uniform(190, 245)) * rng.uniform(0.8, 1)
    canvas.paint(mucus, bell(across / width) * span * rng.uniform(0, 0.4))
    glint, size = rgb(255, 255, rng.uniform(240, 255)), rng.uniform(0.6, 1.3)
    canvas.paint(glint, bell(across / rng.uniform(0.3, 0.6)) * span * rng.uniform(0.1, 0.6))
    drop = bell(np.hypot(across, down - length + rng.uniform(0, 1.5)) / size)
    canvas.paint(glint, drop * rng.uniform(0.6, 1))


def draw_wet_lip(canvas: Canvas, rng: Rng) -> None:
    """The lamp's glints on the vermilion, mostly the lower lip's."""
    grain = canvas.mottle(rng, rng.uniform(0.8, 2)) * rng.uniform(0, 0.7)
    for _ in range(rng.integers(1, 5)):
        side, along = _either_side(rng), rng.uniform(0, 0.55)
        if rng.random() < 0.75:
            top = canvas.on_edge("lower_lip_top", side, along)
            bottom = canvas.on_edge("lower_lip_bottom", side, along)
        else:
            top = canvas.on_edge("upper_lip_top", side, along)
            bottom = canvas.on_edge("upper_lip_bottom", side, along)
        at = top + rng.uniform(0.3, 0.65) * (bottom - top)
        patch = canvas.blob(at, rng.uniform(0.8, 5), rng.uniform(0.5, 1.3)) * (1 + grain)
        canvas.paint(rgb(255, 250, 250), (patch * rng.uniform(0.3, 1)).clip(0, 1))


def draw_stubble(canvas: Canvas, rng: Rng) -> None:
    """Short hairs on the skin below the nose."""
    points = canvas.points
    lips = [
        canvas.on_edge(edge, side, along) * canvas.scale
        for edge in ("upper_lip_top", "lower_lip_bottom")
        for side in ("left", "right")
        for along in (0, 0.3, 0.6, 0.8, 1)
    ]
    outline = cv2.convexHull(np.array([[p.real, p.imag] for p in lips]).round().astype(np.int32))
    skin = cv2.fillConvexPoly(np.ones(canvas.pixels.shape[:2], np.float32), outline, [0])
    across = canvas.x - points["subnasale"].real
    below_nose = step((canvas.y - points["subnasale"].imag - 2 - 0.006 * across**2) / 4)
    hairs = (canvas.mottle(rng, rng.uniform(0.6, 1.4)) + rng.uniform(0, 1.2)).clip(0, 2)
    density = below_nose * cv2.GaussianBlur(skin, (0, 0), 1.5 * canvas.scale)
    canvas.shade(1 - rng.uniform(0.05, 0.22) * hairs * density)


def draw_shadow_edge(canvas: Canvas, rng: Rng) -> None:
    """The shadow of a hand, a hat or a window's frame, whose edge crosses the nose or lips."""
    origin = canvas.points["upper_lip_top"] + complex(*rng.normal(0, 11, 2))
    beyond = canvas.axes(origin, complex(*rng.normal(0, 1, 2)))[0]
    _cast_shadow(canvas, beyond + rng.uniform(0, 4) * canvas.mottle(rng, 18), rng)


def draw_nose_shadow(canvas: Canvas, rng: Rng) -> None:
    """The nose's own shadow on the lip or cheek, from a lamp above or to one side."""
    left, right = canvas.points["left_ala"], canvas.points["right_ala"]
    width, height = abs(left - right) * rng.uniform(0.33, 0.55), rng.uniform(5, 11)
    centre = complex((left + right).real / 2, canvas.points["subnasale"].imag - height)
    reach, taper = rng.uniform(7, 22) * 1j * np.exp(1j * rng.normal(0, 0.6)), rng.uniform(0, 0.5)

    def within(along: float) -> Floats:
        x, y = canvas.axes(centre + along * reach)
        return np.asarray(height * (1 - taper * along - np.hypot(x / width, y / height)))

    swept = np.max([within(along) for along in np.linspace(0, 1, 6).tolist()], 0)
    depth = swept + rng.uniform(0, 0.6) * canvas.mottle(rng, 8)
    far_side = canvas.axes(centre, reach)[0] - rng.uniform(2, 7)
    _cast_shadow(canvas, depth, rng, step(far_side / rng.uniform(2, 9)))


def _cast_shadow(canvas: Canvas, depth: Floats, rng: Rng, exposed: Floats | float = 1) -> None:
    """`depth` is how far inside it each pixel lies. Light scattered in skin leaves it redder."""
    gain = rng.uniform(0.35, 0.75) ** rgb(rng.uniform(0.8, 1.05), 1, rng.uniform(0.9, 1.1))
    canvas.paint(canvas.pixels * gain, step(depth / rng.uniform(0.8, 4)) * exposed)


MARKS: dict[str, Callable[[Canvas, Rng], None]] = {
    "mole": draw_mole,
    "runny_nose": draw_runny_nose,
    "wet_lip": draw_wet_lip,
}
"""Small enough to be left out of the score."""
SHADOWS: dict[str, Callable[[Canvas, Rng], None]] = {
    "shadow_edge": draw_shadow_edge,
    "nose_shadow": draw_nose_shadow,
}
"""Only their edges are left out. The generator draws the rest as lighting."""
HARMLESS = MARKS | SHADOWS | {"stubble": draw_stubble}


def vary(canvas: Canvas, rng: Rng) -> None:
    """Make another typical face of it: other proportions, lip colour, stubble, shine and shadow."""
    points = canvas.points
    if rng.random() < 0.5:
        anywhere = points["upper_lip_top"] + complex(*rng.normal(0, 22, 2))
        canvas.push(anywhere, complex(*rng.normal(0, 2, 2)), 24, 16)
    if rng.random() < 0.5:
        _reshape_evenly(canvas, rng)
    if rng.random() < 0.3:
        tint = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.05, 3)).astype(np.float32)
        canvas.paint(canvas.pixels * tint, canvas.blob(points["lower_lip_top"], 16, 6))
    if rng.random() < 0.2:
        draw_stubble(canvas, rng)
    if rng.random() < 0.1:
        canvas.shade(1 - rng.uniform(0.1, 0.3) * (canvas.mottle(rng, 1.6) - 1.1).clip(0, 1))
    if rng.random() < 0.3:
        # Darker skin reflects the lamp as strongly as lighter skin, so its highlights stand out.
        grey = canvas.pixels.mean(2)
        highlights = (grey - cv2.GaussianBlur(grey, (0, 0), rng.uniform(3, 8))).clip(0)
        canvas.shade(np.full_like(grey, rng.uniform(0.4, 1)))
        canvas.pixels += rng.uniform(0.2, 1) * highlights[..., None]
    if rng.random() < 0.15:
        origin = points["subnasale"] + complex(*rng.normal(0, 12, 2))
        beyond = canvas.axes(origin, complex(*rng.normal(0, 1, 2)))[0] + 4 * canvas.mottle(rng, 18)
        canvas.shade(1 - rng.uniform(0.15, 0.55) * step(beyond / rng.uniform(2, 12)))


def _reshape_evenly(canvas: Canvas, rng: Rng) -> None:
    """Move both alae, both peaks of the bow or both corners alike."""
    part = ("ala", "alar_base", "bow_peak", "mouth_corner")[rng.integers(4)]
    left, right = (canvas.blob(canvas.points[f"{side}_{part}"], 7, 6) for side in ("left", "right"))
    outward, down = rng.normal(0, [1.5, 1]).tolist()
    canvas.warp(outward * (left - right), down * (left + right))


def _either_side(rng: Rng) -> str:
    return ("left", "right")[rng.integers(2)]
