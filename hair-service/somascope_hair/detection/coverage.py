"""Refusing photographs whose hair the networks mostly miss or doubt, as they do faint hair."""

from functools import cache

import cv2
import numpy as np

from somascope_hair.detection.hairs import Hairs
from somascope_hair.detection.maps import Maps
from somascope_hair.detection.masks import bare_mask
from somascope_hair.geometry.areas import Area
from somascope_hair.geometry.regions import area_mm2, inside
from somascope_hair.geometry.vectors import Points
from somascope_hair.photos.photo import Photo
from somascope_shared.arrays import Mask, Pixels
from somascope_shared.errors import Refusal

SHAFT_UM_PER_PX = 26.0
STRAIGHT_UM = 1150
"""A ridge must run this far unbroken. Skin furrows, glints, clippings and print are shorter."""
CURLED_UM = 800
"""Thin, curled or matted hair shows few runs that long, so a doubt is tried again with this."""
FLANK_UM = 104
"""How far to either side of a shaft the skin is read: just clear of the thickest hair."""
BEARINGS = 32
"""With fewer, a thin shaft that lies between two of them fits neither."""
STEPS_PER_E = 75
"""Shade is the logarithm of brightness, in as many steps as fit into a byte."""
FAINTEST = 3
"""In those steps, about 4 %: how much darker or paler a shaft is than the skin on both sides."""
MARGIN_UM, BURIED_UM = 80, 400
"""A detected hair explains what lies this near its sides, and this far behind its root."""

# A photograph is refused only if its unexplained shaft is past all three of these.
MISSED_SHARE = 0.3
"""Hairs rooted outside the view go uncounted, and give up to half of this when 2 mm long."""
MISSED_MM = 15
"""Twice what printed scale bars, or a stray hair across the view, were seen to give."""
MISSED_MM_PER_MM2 = {STRAIGHT_UM: 0.05, CURLED_UM: 0.35}
"""Chance ridges add up over a large view, and far more of them are short."""
DOUBTFUL_MM_PER_MM2 = 0.1
"""With less long shaft than this, short ridges are more likely to be the furrows of bare skin."""

HINTED, SURE = 0.2, 0.7
"""Between these confidences a shaft is in doubt."""
SHAFT_UM = 250
"""Stubble and specks are often in doubt, however dark they are."""
FEWEST_DOUBTED, MOST_DOUBTED, DISTINCT = 12, 0.5, 0.5
"""With this many shafts in doubt, this share of all, and a contrast under this, simulated fair hair
was undercounted by 40 % or more."""

MOST_BESIDE_MARKINGS = 0.53
"""A grid of 0.5 mm puts more of the skin than this beside a line, and one of 1 mm less. Above it,
simulated counts were from half to 1.7 times the truth, and painting the lines out made it worse."""


def check_open(maps: Maps, skin: Area, roi: Points | None = None) -> None:
    """Refuse if markings cut the skin in `roi` into pieces smaller than a hair."""
    if (share := maps.share_beside_markings(skin, roi)) > MOST_BESIDE_MARKINGS:
        raise Refusal(
            "unusable_photo",
            f"Its markings lie too close together to count the hair: {share:.0%} of the skin is "
            "beside one. Take it again through a plate without a fine grid, or give a clear patch "
            "as roi. If there is no grid, check um_per_px.",
        )


def check_distinct(hairs: Hairs, roi: Points | None = None) -> None:
    """Refuse if most of the hair in `roi` can hardly be told from the skin."""
    shafts = hairs[
        (hairs.confidence > HINTED)
        & (hairs.length_um > SHAFT_UM)
        & ~hairs.clipped
        & inside(hairs.roots, roi)
    ]
    doubted = np.count_nonzero(shafts.confidence < SURE)
    if (
        doubted > max(FEWEST_DOUBTED, MOST_DOUBTED * len(shafts))
        and np.median(np.abs(shafts.contrast)) < DISTINCT
    ):
        raise Refusal(
            "unusable_photo",
            "Its hair is too faint against the skin to count. Dye the hair, or use polarised light "
            "against gloss, and take it again. If it shows plainly, check um_per_px.",
        )


def check_explained(photo: Photo, hairs: Hairs, roi: Points | None = None) -> None:
    """Refuse if much of the hair shaft that shows in `roi` belongs to no confident hair."""
    hairs = hairs.confident()
    found_mm = hairs.length_um[inside(hairs.roots, roi)].sum() / 1000
    for run_um, per_mm2 in MISSED_MM_PER_MM2.items():
        missed_mm = unexplained_mm(photo, hairs, roi, run_um)
        if not missed_mm or (share := missed_mm / (missed_mm + found_mm)) <= MISSED_SHARE:
            return
        area = area_mm2(photo.size, photo.um_per_px, roi, hairs.skin.holds)
        if missed_mm > max(MISSED_MM, per_mm2 * area):
            raise Refusal(
                "unusable_photo",
                f"Its hair is too long or faint to count: {share:.0%} of the hair shaft that "
                "shows belongs to no detected hair. Clip the hair to about 1 mm and take it again, "
                "or give a clipped patch as roi. If it is short already, check um_per_px.",
            )
        if missed_mm < DOUBTFUL_MM_PER_MM2 * area:
            return


def unexplained_mm(
    photo: Photo, hairs: Hairs, roi: Points | None, run_um: int = STRAIGHT_UM
) -> float:
    """The summed length of the long, thin ridges in `roi` that lie under none of `hairs`."""
    grey = Photo(cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY), photo.um_per_px)
    view = grey.at(SHAFT_UM_PER_PX)
    missed = _ridges(view.pixels, run_um) & bare_mask(photo, hairs, view, MARGIN_UM, BURIED_UM)
    # Whatever its width, a ridge is half as long as its outline.
    core = cv2.erode(missed.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    rows, columns = np.divmod(np.flatnonzero(missed > core), view.size[0])
    outline = view.points_in(photo, np.column_stack([columns, rows]))
    return float(inside(outline, roi).sum()) / 2 * SHAFT_UM_PER_PX / 1000


def _ridges(grey: Pixels, run_um: int) -> Mask:
    """Where a line at some bearing stands out from both its flanks all along `run_um`."""
    # Levels under about 10 are mostly noise, which a plain logarithm would magnify.
    steps = (STEPS_PER_E * np.log1p(np.arange(256) / 10)).round().astype(np.uint8)
    shade = cv2.LUT(cv2.GaussianBlur(grey, (0, 0), 0.8), steps)
    contrast = np.zeros_like(shade)
    for signed in (shade, cv2.bitwise_not(shade)):  # dark hair, then pale
        for line, flanks in _probes(run_um):
            depth = cv2.subtract(cv2.erode(signed, flanks), signed)
            held = cv2.erode(depth, line, borderValue=0)
            if held.max() >= FAINTEST:
                contrast = cv2.max(contrast, cv2.dilate(held, line))
    return np.asarray(contrast >= FAINTEST)


@cache
def _probes(run_um: int) -> list[tuple[Pixels, Pixels]]:
    """For each bearing, kernels of every other pixel along a line, and of its two flanks."""
    reach, flank = round(run_um / SHAFT_UM_PER_PX / 2), round(FLANK_UM / SHAFT_UM_PER_PX)
    return [
        (_kernel(bearing, reach, 2), _kernel(bearing + np.pi / 2, flank, 2 * flank))
        for bearing in (np.arange(BEARINGS) + 0.5) * np.pi / BEARINGS
    ]


def _kernel(bearing: float, reach: int, step: int) -> Pixels:
    kernel = np.zeros((2 * reach + 1,) * 2, np.uint8)
    offsets = np.outer([np.sin(bearing), np.cos(bearing)], np.arange(-reach, reach + 1, step))
    kernel[*(reach + offsets.round().astype(int))] = 1
    return kernel
