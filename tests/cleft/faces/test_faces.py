import cv2
import numpy as np
import pytest

from somascope_cleft.faces import locating
from somascope_cleft.faces.detection import FaceMesh, find_faces
from somascope_cleft.faces.locating import ESSENTIAL, locate_face
from somascope_cleft.faces.quality import check_pose
from somascope_cleft.faces.views import Photo, View
from somascope_cleft.lab.simulation.faces import PORTRAIT
from somascope_shared.errors import Refusal


@pytest.fixture(scope="module")
def face(typical):
    return locate_face(typical)


def refusal_of(pixels, landmarks=None):
    with pytest.raises(Refusal) as caught:
        locate_face(np.ascontiguousarray(pixels), landmarks)
    return caught.value


def test_a_cut_takes_the_pixels_that_its_view_names():
    pixels = np.random.default_rng(0).integers(0, 255, (12, 16, 3), np.uint8)
    photo, square = Photo(pixels), pixels[2:10, 4:12]

    assert (photo.cut(View(8 + 6j, 8), 8) == square).all()
    assert (photo.cut(View(8 + 6j, 8j), 8) == np.rot90(square)).all()
    assert (photo.cut(View(8 + 6j, 8, mirrored=True), 8) == square[:, ::-1]).all()


@pytest.mark.parametrize("view", [View(40 + 30j, 20 + 9j), View(3 + 57j, 30j), View(79, -25 - 25j)])
def test_an_unrounded_cut_is_the_same_picture_and_follows_its_view_smoothly(view):
    photo = Photo(np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8))
    cut, nudged = photo.unrounded(view, 32), View(view.centre + 1e-4, view.across)

    assert abs(cut - photo.cut(view, 32, cv2.BORDER_REFLECT)).max() < 0.6
    assert 0 < abs(cut - photo.unrounded(nudged, 32)).max() < 0.05


def test_a_generated_face_is_already_in_the_frame(typical):
    face = locate_face(typical, by_eyes=True)
    centre = 4 * complex(128 - PORTRAIT.left, 128 - PORTRAIT.top)

    assert abs(face.frame.centre - centre) < 25
    assert abs(face.frame.across - 1024) < 100


@pytest.mark.parametrize("degrees", [40, 90, 180, 250])
def test_a_small_turned_face_is_found_where_it_was_put(typical, face, degrees):
    matrix = cv2.getRotationMatrix2D((352, 432), degrees, 0.5) + np.array([[0, 0, 300], [0, 0, 0]])
    found = locate_face(cv2.warpAffine(typical, matrix, (1400, 1000), borderValue=(90, 90, 90)))

    for name, point in face.landmarks.items():
        assert abs(found.landmarks[name] - complex(*matrix @ [point.real, point.imag, 1])) < 4


@pytest.mark.parametrize("masked", [False, True])
def test_a_crop_of_the_nose_and_mouth_is_framed_as_its_whole_face_is(typical, face, masked):
    crop = typical[420:760, 160:544].copy()
    if masked:
        found = locate_face(np.pad(crop, ((100, 100), (100, 100), (0, 0))))
        centre = found.frame.centre - 100 - 100j
    else:
        found = locate_face(np.rot90(crop, 2).copy())
        centre = 384 + 340j - found.frame.centre

    assert abs(centre + 160 + 420j - face.frame.centre) < 6
    assert abs(found.frame.across) == pytest.approx(abs(face.frame.across), rel=0.02)


def test_what_is_cropped_painted_out_or_excluded_is_not_seen():
    pixels = np.full((20, 16, 3), 120, np.uint8)
    pixels[:3] = pixels[10:13, 2:5] = 0  # a surround, and a nostril
    seen = Photo(pixels, [[8 + 8j, 12 + 8j, 12 + 12j, 8 + 12j]]).seen(View(10 + 10j, 20), 20)

    assert [part.any() for part in (seen[:3], seen[8:12, 8:12], seen[:, 16:])] == [False] * 3
    assert seen[5:, :6].all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (240, 320)])
def test_noise_is_no_face(shape):
    noise = np.random.default_rng(0).integers(0, 255, (*shape, 3), np.uint8)

    assert refusal_of(noise).code == "no_face"


def test_of_two_faces_a_landmark_chooses_one(typical, face):
    pair, width = np.hstack([typical, typical]), typical.shape[1]
    chosen = locate_face(pair, {"nose_tip": face.landmarks["nose_tip"] + width})

    assert refusal_of(pair).code == "several_faces"
    assert abs(chosen.frame.centre - face.frame.centre - width) < 8


@pytest.mark.parametrize("order", [1, -1])
def test_a_face_seen_upside_down_on_the_brow_is_no_second_person(typical, face, monkeypatch, order):
    (real,) = locating.find_faces(Photo(typical))
    eyes = real.pair(33, 263).mean(0)
    turned = ((each - eyes) * [-0.6, -0.6, 0.6] + eyes for each in (real.direct, real.mirrored))
    meshes = [real, FaceMesh(*turned)][::order]
    monkeypatch.setattr(locating, "find_faces", lambda _: meshes)

    assert locate_face(typical).frame == face.frame


@pytest.mark.parametrize("noise", [0, 12])
def test_blur_is_refused_even_under_noise(typical, noise):
    grain = np.random.default_rng(0).normal(0, noise, (*typical.shape[:2], 1))
    blurred = (cv2.GaussianBlur(typical, (0, 0), 12) + grain).clip(0, 255).astype(np.uint8)

    assert refusal_of(blurred).code == "blurred"


def test_a_tiny_face_is_refused(typical):
    tiny = cv2.resize(typical, None, fx=0.08, fy=0.08, interpolation=cv2.INTER_AREA)

    assert refusal_of(tiny).code == "face_too_small"


def test_a_turned_head_and_an_open_mouth_are_refused_but_a_lifted_lip_is_not(typical, face):
    [mesh] = find_faces(face.photo)

    def moved(vertices, by):
        meshes = mesh.direct.copy(), mesh.mirrored.copy()
        for each in meshes:
            each[vertices] += by
        return FaceMesh(*meshes)

    turn = cv2.Rodrigues(np.array([0, 0.8, 0]))[0]
    with pytest.raises(Refusal, match="head is turned"):
        check_pose(FaceMesh(mesh.direct @ turn, mesh.mirrored @ turn), face)
    with pytest.raises(Refusal, match="wide open"):
        check_pose(moved([88, 14, 318], [0, 120, 0]), face)
    check_pose(moved([13], [0, -120, 0]), face)


def test_supplied_landmarks_stand_in_where_no_face_is_found(monkeypatch, typical, face):
    texture = np.random.default_rng(0).integers(0, 255, (300, 300, 3), np.uint8)
    points = dict(zip(ESSENTIAL, [108 + 120j, 192 + 120j, 90 + 175j, 210 + 175j], strict=True))

    monkeypatch.setattr(locating, "find_faces", lambda photo: [])
    found = locate_face(typical, {name: face.landmarks[name] for name in ESSENTIAL})
    assert abs(found.landmarks["subnasale"] - face.landmarks["subnasale"]) < 2
    swapped = points | {"left_ala": 108 + 120j, "right_ala": 192 + 120j}
    assert "person's right" in refusal_of(texture, swapped).detail
    assert "outside" in refusal_of(texture, points | {"nose_tip": 301}).detail
    assert "right_ala" in refusal_of(texture, {"nose_tip": 150 + 100j}).detail
