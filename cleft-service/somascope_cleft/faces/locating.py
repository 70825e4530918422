"""Finds the one face to score, with any landmarks that the caller supplies or corrects."""

import numpy as np

from somascope_cleft.faces.alignment import AlignedFace, align
from somascope_cleft.faces.detection import FaceMesh, find_faces, find_lower_face
from somascope_cleft.faces.landmarks import Landmarks, named_points
from somascope_cleft.faces.quality import check_detail, check_pose
from somascope_cleft.faces.views import Photo
from somascope_shared.errors import Refusal
from somascope_shared.pictures import Picture

ESSENTIAL = ("right_ala", "left_ala", "right_mouth_corner", "left_mouth_corner")
EYES = ("right_eye", "left_eye")
WHOLE = (*ESSENTIAL, *EYES, "lower_lip_bottom")
BYSTANDER_SIZE = 0.5
"""A face smaller than this share of the largest is in the background, and is ignored."""
MAX_CORRECTION = 0.4
"""Of the distance between the eyes. Points further off on average belong to another face."""


def locate_face(pixels: Picture, supplied: Landmarks | None = None) -> AlignedFace:
    photo, supplied = Photo(pixels), supplied or {}
    if not photo.holds(list(supplied.values())):
        raise _invalid(
            f"One of the landmarks lies outside the {photo.shape[1]} x {photo.shape[0]} photograph."
        )
    meshes = _candidates(photo)
    mesh = _nearest(meshes, supplied) if supplied else _only(meshes)
    landmarks = (named_points(mesh) if mesh else {}) | supplied
    if missing := [name for name in ESSENTIAL if name not in landmarks]:
        raise _invalid(f"No face was found at these points, so {', '.join(missing)} must be given.")
    if not _shows(photo, landmarks, ESSENTIAL):
        raise Refusal("face_cut_off", "Part of the nose or mouth is outside the photograph.")
    _check_arrangement(landmarks)
    face = align(photo, landmarks)
    if mesh:
        check_pose(mesh, face)
    check_detail(face)
    return face


def _candidates(photo: Photo) -> list[FaceMesh]:
    meshes = find_faces(photo)
    if whole := [mesh for mesh in meshes if _shows(photo, named_points(mesh), WHOLE)]:
        return whole
    if lower := find_lower_face(photo):
        points = named_points(lower)
        if _shows(photo, points, ESSENTIAL) and not _shows(photo, points, EYES):
            return [lower]
    return meshes[:1]


def _only(meshes: list[FaceMesh]) -> FaceMesh:
    if not meshes:
        raise Refusal(
            "no_face",
            "No face was found. Send a photograph from the front, or give `landmarks` for "
            f"{', '.join(ESSENTIAL)}.",
        )
    largest = max(meshes, key=_eye_distance)
    count = sum(_eye_distance(mesh) >= BYSTANDER_SIZE * _eye_distance(largest) for mesh in meshes)
    if count > 1:
        raise Refusal(
            "several_faces",
            f"There are {count} faces. Crop to one, or choose it by giving one of its `landmarks`.",
        )
    return largest


def _nearest(meshes: list[FaceMesh], supplied: Landmarks) -> FaceMesh | None:
    def correction(mesh: FaceMesh) -> float:
        found = named_points(mesh)
        moves = [abs(point - found[name]) for name, point in supplied.items()]
        return float(np.mean(moves)) / _eye_distance(mesh)

    return min((m for m in meshes if correction(m) < MAX_CORRECTION), key=correction, default=None)


def _check_arrangement(points: Landmarks) -> None:
    """The mouth must lie below the nose, and each left point on the person's left."""
    right_ala, left_ala, right_corner, left_corner = (points[name] for name in ESSENTIAL)
    leftward = (right_corner + left_corner - right_ala - left_ala) * -1j
    for name, right in points.items():
        left = points.get(name.replace("right_", "left_")) if name.startswith("right_") else None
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


def _invalid(cause: str) -> Refusal:
    return Refusal("invalid_landmarks", cause)
