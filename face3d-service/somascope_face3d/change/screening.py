"""Differences between two scans that are no change in the face, and must not be measured as one."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from somascope_face3d.change.chart import sample
from somascope_face3d.change.registration import Alignment, align
from somascope_face3d.change.sitting import Sitting
from somascope_face3d.comparison.template import log_odds, make_template
from somascope_face3d.surface.face import Face, find_face
from somascope_face3d.surface.geometry import Pose
from somascope_face3d.surface.model import face_model
from somascope_face3d.surface.scan import MM_PER_UNIT, Scan
from somascope_shared.arrays import Floats
from somascope_shared.errors import Refusal

# Mirroring or rescaling a scan that needed neither leaves over 90 % of its misfit.
CURED = 0.8
LEAST_SCALE_ERROR = 0.01
# In simulation one face keeps log odds over 30 and a misfit under 0.7 mm through jaw surgery, and
# two faces have under -100 and over 1.1 mm.
STRANGERS_LOG_ODDS, STRANGERS_MISFIT_MM = -5.0, 0.6
# Between two of the 68 landmarks, along an axis: how far surgery and a face at rest stay within.
GESTURES_MM = {
    "the mouth is {} mm {}": (54, 48, 0, 3.8, ("wider", "narrower")),
    "the lips are {} mm {}": (62, 66, 1, 8.0, ("further apart", "closer together")),
    "the brows are {} mm {}": (24, 27, 1, 3.0, ("higher", "lower")),
}
# The length of all the expressions' weights, of which 1 is one in full. Two fits of one face can
# differ by more than the first, so it counts only where much of the skin has moved as well.
MOST_WEIGHT, MOST_WEIGHT_IF_STILL, STILL_MISFIT_MM = 0.65, 1.0, 0.22
SURGICAL = ("jawForward", "jawLeft", "jawRight", "eye")  # or else outside the measured skin
BROWS_TOP_MM, HAIR_MM = 58, 1.0  # higher up, or this far beyond an expression, it may be hair
LEAST_SHOWN = 0.2  # of the movement that the fits claim; true expressions show 0.35 or more


def screen(before: Sitting, after: Sitting, allowed: Collection[str]) -> Alignment:
    """The later scan laid on the earlier one, or a refusal that names why they differ."""

    def attempt(*, mirrored: bool = False, scaling: bool = False) -> Alignment:
        flip = np.diag([-1.0 if mirrored else 1.0, 1, 1])
        start = Pose(flip, before.nasion_mm - flip @ after.nasion_mm)
        return align(after.samples_mm, before.skin, before.anatomy.bare, start, scaling=scaling)

    plain, scaled = attempt(), attempt(scaling=True)
    if np.isinf(plain.misfit_mm):
        raise too_little_overlap()
    mirrored = attempt(mirrored=True, scaling=True)
    for code, cause in _findings(before, after, plain, scaled, mirrored):
        if code not in allowed:
            override = f'If the difference is real, send allow=["{code}"].'
            raise Refusal(code, f"{cause} {override}", field="after")
    return plain


def too_little_overlap() -> Refusal:
    return Refusal(
        "too_little_overlap",
        "The scans share too little stable skin. Scan from the front, or name more as `stable`.",
    )


def refuse_if_misscaled(scan: Scan, other: Scan, field: str) -> None:
    """Past about a tenth, a wrong scale looks like a stranger or like no face at all.

    It shows if the scan, made as large as the other, is of the other's face.
    """
    try:
        face = find_face(other)
        size = max(scan.spread, 1e-9) / (other.spread * MM_PER_UNIT[face.unit])
        resized = find_face(replace(scan, points=scan.points / size, unit="mm"))
    except Refusal:
        return
    units = [scan.unit] if scan.unit else MM_PER_UNIT
    size = min((size * MM_PER_UNIT[unit] for unit in units), key=lambda one: abs(np.log(one)))
    if abs(size - 1) > 0.1 and _odds(face, resized) > 4 * STRANGERS_LOG_ODDS:
        raise Refusal("wrong_scale", _wrong_scale(size), field=field)


def _wrong_scale(size: float) -> str:
    return (
        f"This face is {size:.1%} of the size of the other. Check each scan's unit, and the "
        "scanner's calibration or the camera's values."
    )


def _findings(
    before: Sitting, after: Sitting, plain: Alignment, scaled: Alignment, mirrored: Alignment
) -> Iterator[tuple[str, str]]:
    least_mm = min(one.misfit_mm for one in (plain, scaled, mirrored))
    if least_mm > STRANGERS_MISFIT_MM and _odds(before.face, after.face) < STRANGERS_LOG_ODDS:
        yield "different_person", "The scans seem to be of two people. Check the files."
    if mirrored.misfit_mm < CURED * min(plain.misfit_mm, scaled.misfit_mm):
        yield "mirrored_scan", "One scan is a mirror image. Export both with the same axes."
    if abs(scaled.scale - 1) > LEAST_SCALE_ERROR and scaled.misfit_mm < CURED * plain.misfit_mm:
        yield "wrong_scale", _wrong_scale(1 / scaled.scale)
    if signs := list(_gestures(before, after, plain)):
        advice = "Scan both with the face at rest and the lips together."
        yield "different_expression", f"The expression differs: {', and '.join(signs)}. {advice}"


def _odds(before: Face, after: Face) -> float:
    return float(log_odds(make_template(before), np.array([make_template(after)]))[0])


def _gestures(before: Sitting, after: Sitting, alignment: Alignment) -> Iterator[str]:
    """The fit gives a swelling to the face's shape, and only a whole movement to its expression."""
    model = face_model()
    weights = _expression_shown(before, after, alignment.motion)
    moved = np.tensordot(weights, model.expression[:, model.landmarks], 1)
    named = False
    for sign, (one, other, axis, most_mm, ways) in GESTURES_MM.items():
        if abs(more_mm := float(moved[one, axis] - moved[other, axis])) > most_mm:
            named = True
            yield sign.format(f"{abs(more_mm):.0f}", ways[more_mm < 0])
    most = MOST_WEIGHT if alignment.misfit_mm > STILL_MISFIT_MM else MOST_WEIGHT_IF_STILL
    if not named and np.linalg.norm(weights) > most:
        name = str(model.expression_names[np.abs(weights).argmax()])
        part = next(p for p in ("brow", "cheek", "jaw", "mouth", "nose") if name.startswith(p))
        yield f"the {part} is held otherwise"


def _expression_shown(before: Sitting, after: Sitting, motion: Pose) -> Floats:
    """How the fits' expressions differ, in each half of the face whose surface bears that out.

    Two fits of one face at rest can trade a little expression against its shape.
    """
    model, skin, fit = face_model(), before.skin, after.face.fit
    places, radii = skin.chart.project(motion.apply(fit.vertices))
    usable = skin.measured & before.anatomy.bare
    surface, facing, inside = sample(np.dstack([skin.radii_mm, skin.facing, usable]), places).T
    seen = (inside > 0.99) & fit.measured() & (model.mean[:, 1] < BROWS_TOP_MM)
    gaps_mm, normals = ((radii - surface) * facing)[seen], sample(skin.normals, places[seen])
    names, claimed = model.expression_names, fit.expression - before.face.fit.expression
    claimed[[name.startswith(SURGICAL) for name in names]] = 0
    brows = np.strings.startswith(names, "brow")
    for half in (brows, ~brows):
        moved = np.tensordot(claimed * half, model.expression, 1)[seen]
        outwards_mm = np.einsum("vi,vi->v", moved, normals)
        outwards_mm *= np.abs(gaps_mm) < HAIR_MM + 2 * np.abs(outwards_mm)
        if gaps_mm @ outwards_mm < LEAST_SHOWN * outwards_mm @ outwards_mm:
            claimed[half] = 0
    return claimed
