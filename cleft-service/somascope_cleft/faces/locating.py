"""Finds the one face to score, with any landmarks that the caller supplies or corrects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from somascope_cleft.faces.alignment import WHOLE_FACE_TEMPLATE, AlignedFace, align
from somascope_cleft.faces.detection import FaceMesh, find_faces, mesh_near
from somascope_cleft.faces.landmarks import Landmarks, named_points, partner
from somascope_cleft.faces.pointing import search_crop, settle, sight
from somascope_cleft.faces.quality import check_detail, check_pose, check_uncovered
from somascope_cleft.faces.views import Photo, Polygon
from somascope_cleft.window import Window
from somascope_shared.arrays import Picture
from somascope_shared.errors import Refusal

ESSENTIAL = ("right_ala", "left_ala", "right_mouth_corner", "left_mouth_corner")
EYES = ("right_eye", "left_eye")
WHOLE = (*ESSENTIAL, *EYES, "lower_lip_bottom")
HEAD = Window(top=28, left=8, bottom=268, right=248)
"""The square that the mesh expects around a face."""
BROW = 128 + 108j
UPPER_LIP = (112 + 163j, 144 + 163j, 144 + 185j, 112 + 185j)
BYSTANDER_SIZE = 0.5
"""A face smaller than this share of the largest is in the background, and is ignored."""
MAX_CORRECTION = 0.4
"""Of the distance between the eyes. Points further off on average belong to another face."""
MAX_DISAGREEMENT = 0.09
"""The same share, past which the points of the nose and lips have wandered from the mesh's."""
SURELY_PRESENT = 0.9


def locate_face(
    pixels: Picture,
    supplied: Landmarks | None = None,
    excluded: Sequence[Polygon] = (),
    *,
    by_eyes: bool = False,
) -> AlignedFace:
    """The face, framed by its nose and lips, or `by_eyes` too where the photograph has them."""
    photo, supplied = Photo(pixels, excluded), supplied or {}
    if not photo.holds(list(supplied.values())):
        raise _invalid(
            f"One of the landmarks lies outside the {photo.shape[1]} x {photo.shape[0]} photograph."
        )
    meshes = find_faces(photo)
    whole = [mesh for mesh in meshes if _shows(photo, named_points(mesh), WHOLE)]
    whole = [mesh for mesh in whole if not _is_phantom(photo, mesh, whole)]
    if mesh := _nearest(whole, supplied) if supplied else _only(whole):
        rough = named_points(mesh) | supplied
        _check_arrangement(rough)
        refined = _refined(photo, rough, supplied)
        if refined or not _is_crop(photo):
            face = align(photo, rough, WHOLE_FACE_TEMPLATE)
            check_pose(mesh, face)
            check_detail(face)
            points = refined or _uncovered(photo, rough)
            return replace(face, landmarks=points) if by_eyes else _framed(photo, points)

    if all(name in supplied for name in ESSENTIAL):
        _check_arrangement(supplied)
        face = _framed(photo, _refined(photo, supplied, supplied) or _uncovered(photo, supplied))
    else:
        face = _framed(photo, _in_crop(photo, meshes, supplied))
        check_pose(mesh_near(photo, face.view(HEAD)), face)
    check_detail(face)
    return face


def _refined(photo: Photo, rough: Landmarks, supplied: Landmarks) -> Landmarks | None:
    """The rough points with those of the nose and lips found afresh, if the two agree."""
    found = settle(photo, rough, supplied)
    disagreement = _gap(photo, found.points, {name: rough[name] for name in ESSENTIAL})
    sure = found.present > 0.5 and disagreement < MAX_DISAGREEMENT
    return rough | found.points | supplied if sure else None


def _is_phantom(photo: Photo, mesh: FaceMesh, meshes: list[FaceMesh]) -> bool:
    """The detector can take one person's eyes and brow for a second face, upside down."""
    eyes = _between_eyes(mesh)
    hosts = [m for m in meshes if m is not mesh and abs(_between_eyes(m) - eyes) < _eye_distance(m)]
    return any(_refined(photo, named_points(host), {}) for host in hosts) and not _refined(
        photo, named_points(mesh), {}
    )


def _uncovered(photo: Photo, rough: Landmarks) -> Landmarks:
    """A second look is spared the upper lip, so that no cleft can pass for a covering."""
    if not photo.excluded:
        face = align(photo, rough)
        spared = replace(face, photo=Photo(photo.pixels, [face.to_photo(UPPER_LIP).tolist()]))
        check_uncovered(1 - max(sight(face).present, sight(spared).present))
    return rough


def _is_crop(photo: Photo) -> bool:
    """In a close crop, the detector can take the nostrils for eyes and find a whole face."""
    found = search_crop(photo, [])
    brow = align(photo, found.points).to_photo(BROW)
    return found.present > SURELY_PRESENT and not photo.holds(brow)


def _in_crop(photo: Photo, partial: list[FaceMesh], supplied: Landmarks) -> Landmarks:
    hints = [named_points(mesh) for mesh in partial[:1]]
    found = settle(photo, search_crop(photo, hints).points, {})
    if found.present > SURELY_PRESENT and _gap(photo, found.points, supplied) < MAX_CORRECTION:
        return (settle(photo, found.points, supplied) if supplied else found).points | supplied
    if supplied:
        missing = ", ".join(name for name in ESSENTIAL if name not in supplied)
        raise _invalid(f"No face was found at these points, so {missing} must be given.")
    if hints and not _shows(photo, hints[0], ESSENTIAL):
        raise _cut_off()
    raise Refusal(
        "no_face",
        "No face was found. Send a photograph from the front, or give `landmarks` for "
        f"{', '.join(ESSENTIAL)}.",
    )


def _framed(photo: Photo, points: Landmarks) -> AlignedFace:
    if not _shows(photo, points, ESSENTIAL):
        raise _cut_off()
    _check_arrangement(points)
    return align(photo, points)


def _only(meshes: list[FaceMesh]) -> FaceMesh | None:
    sizes = [_eye_distance(mesh) for mesh in meshes]
    if (count := sum(size >= BYSTANDER_SIZE * max(sizes) for size in sizes)) > 1:
        raise Refusal(
            "several_faces",
            f"There are {count} faces. Crop to one, or choose it by giving one of its `landmarks`.",
        )
    return max(meshes, key=_eye_distance, default=None)


def _nearest(meshes: list[FaceMesh], supplied: Landmarks) -> FaceMesh | None:
    def correction(mesh: FaceMesh) -> float:
        return _mean_move(named_points(mesh), supplied) / _eye_distance(mesh)

    return min((m for m in meshes if correction(m) < MAX_CORRECTION), key=correction, default=None)


def _gap(photo: Photo, found: Landmarks, supplied: Landmarks) -> float:
    """As a share of the distance that the eyes would be apart."""
    return _mean_move(found, supplied) / (abs(align(photo, found).frame.across) / 4)


def _mean_move(found: Landmarks, supplied: Landmarks) -> float:
    return float(np.mean([abs(at - found[n]) for n, at in supplied.items() if n in found] or 0))


def _check_arrangement(points: Landmarks) -> None:
    """The mouth must lie below the nose, and each left point on the person's left."""
    right_ala, left_ala, right_corner, left_corner = (points[name] for name in ESSENTIAL)
    leftward = (right_corner + left_corner - right_ala - left_ala) * -1j
    for name, right in points.items():
        left = points.get(partner(name)) if name.startswith("right_") else None
        if left is not None and ((left - right) * leftward.conjugate()).real <= 0:
            raise _invalid(
                f"{name} is not to the person's right of its partner, with the mouth below the "
                "nose. The person's right is on the left of an upright photograph."
            )


def _shows(photo: Photo, points: Landmarks, names: tuple[str, ...]) -> bool:
    return photo.holds([points[name] for name in names])


def _eye_distance(mesh: FaceMesh) -> float:
    points = named_points(mesh)
    return abs(points["left_eye"] - points["right_eye"])


def _between_eyes(mesh: FaceMesh) -> complex:
    points = named_points(mesh)
    return (points["left_eye"] + points["right_eye"]) / 2


def _cut_off() -> Refusal:
    return Refusal("face_cut_off", "Part of the nose or mouth is outside the photograph.")


def _invalid(cause: str) -> Refusal:
    return Refusal("invalid_landmarks", cause)
