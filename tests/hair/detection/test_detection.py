import numpy as np
import pytest

from somascope_hair import jobs
from somascope_hair.detection import network
from somascope_hair.detection.hairs import follicular_units
from somascope_hair.geometry.areas import Area
from somascope_hair.geometry.pairing import nearest_pairs
from somascope_hair.geometry.regions import inside, polygon
from somascope_hair.lab.simulation.painting import Finish
from somascope_hair.photos.photo import Photo
from somascope_hair.photos.quality import check_usable
from somascope_hair.schemas.requests import DetectRequest
from somascope_shared.errors import Refusal
from somascope_shared.operations import Run
from somascope_shared.uploads import Upload
from tests.hair.scenes import (
    DARK,
    WHITE,
    framed,
    nearest,
    photo_of,
    plated,
    png,
    scattered,
    shoot,
    skin,
    strands,
    unclipped,
)


def found_in(detector, shot):
    """The reported hairs, in the order of the true ones, which they must match one to one."""
    hairs = detector.detect(photo_of(shot)).confident()
    rows, columns = nearest_pairs(shot.paths[:, 0], hairs.roots, 70 / shot.um_per_px)
    assert len(hairs) == len(rows) == len(shot.ids)
    return hairs[columns[np.argsort(rows)]]


@pytest.mark.parametrize("um_per_px", [2, 5.5, 12, 30])
def test_length_and_width_do_not_depend_on_the_scale(detector, um_per_px):
    lengths, widths = np.linspace(250, 650, 4), np.array([50, 70, 90, 120])
    side = round(2800 / um_per_px)
    hairs = scattered(side=2, length_um=lengths, width_um=widths)
    found = found_in(detector, shoot(hairs, size=(side, side), um_per_px=um_per_px))
    assert found.length_um == pytest.approx(lengths, abs=35)
    assert found.width_um == pytest.approx(widths, abs=14)


@pytest.mark.parametrize("sheen", [0, 0.5])
@pytest.mark.parametrize(("tone", "colour"), [(0.05, DARK), (0.5, WHITE), (1, DARK)])
def test_width_does_not_depend_on_tone_colour_or_gloss(detector, tone, colour, sheen):
    widths = np.resize([30, 60, 90, 120], 16)
    hairs, finish = scattered(side=4, width_um=widths, colour=colour), Finish(sheen=sheen)
    shot = shoot(hairs, skin(1, tone), finish=finish, um_per_px=9, blur_um=8)
    found = detector.detect(photo_of(shot)).confident()
    rows, columns = nearest_pairs(shot.paths[:, 0], found.roots, 8)
    for width in widths[:4]:
        measured = found.width_um[columns[widths[rows] == width]]
        assert np.median(measured) == pytest.approx(width, rel=0.1)


@pytest.mark.parametrize(("shape", "ink"), [("disc", (15, 15, 15)), ("slot", (240, 240, 60))])
def test_a_surround_and_markings_are_neither_hair_nor_skin(detector, shape, ink):
    shot = shoot(scattered(1))
    pixels, opening = framed(plated(shot.pixels, ink), shape, 0)
    found = detector.detect(Photo(pixels, 12)).confident()
    clear = Area(opening & (np.abs(pixels - shot.pixels.astype(int)).max(axis=2) < 40), (520, 520))
    rooted = shot.paths[clear.holds(shot.paths[:, 0], 4), 0]
    assert len(nearest_pairs(rooted, found.roots, 6)[0]) >= 0.9 * len(rooted)
    assert len(nearest_pairs(shot.paths[:, 0], found.roots, 12)[0]) >= len(found) - 1
    assert found.skin.share == pytest.approx(clear.share, rel=0.05)


def test_a_fine_grid_is_refused_unless_the_region_is_clear_of_it(detector):
    pixels = shoot(scattered(1)).pixels
    ruled = np.arange(390) % 42 < 4
    pixels[:390][ruled], pixels[:390, np.arange(520) % 42 < 4] = 15, 15
    with pytest.raises(Refusal, match="without a fine grid"):
        detector.detect(Photo(pixels, 12))
    roi = polygon("0,410,520,110")
    assert inside(detector.detect(Photo(pixels, 12), roi=roi).confident().roots, roi).any()


def test_unclipped_hair_is_counted_and_has_widths_but_no_lengths():
    errors = []
    for seed, buried in enumerate([0.4, 0, 0.4, 0]):
        angles = np.random.default_rng(seed).normal(0.4, 0.5, 36)
        hairs = scattered(seed, side=6, length_um=5000, width_um=60, angle=angles, buried=buried)
        image = Upload.of(png(shoot(hairs)))
        result = jobs.detect(DetectRequest(image=image, um_per_px=12), Run())
        assert result.count_interval[0] <= 36 <= result.count_interval[1]
        assert result.width_um.median == pytest.approx(60, rel=0.1)
        assert {hair.length_um for hair in result.hairs} == {None}
        assert "unclipped" in result.unavailable["mean_length_um"]
        errors.append(abs(result.count / 36 - 1))
    assert np.mean(errors) < 0.1


def test_a_mat_of_long_hair_is_refused_unless_the_region_is_clear_of_it(detector):
    mat = unclipped([*range(-3000, -1200, 110), *range(1200, 3400, 110)])
    photo = photo_of(shoot(scattered(side=2) + mat))
    with pytest.raises(Refusal, match=r"Clip the hair.*um_per_px"):
        detector.detect(photo)
    roi = polygon("0,180,520,150")
    found = detector.detect(photo, roi=roi).confident()
    assert found.length_um[inside(found.roots, roi)] == pytest.approx([500] * 4, abs=40)


def test_dark_and_white_hairs_on_dark_skin_are_found_root_first(detector):
    hairs = scattered(side=4, angle=2.5)
    hairs.colour[::3], hairs.buried_depth[::3] = WHITE, 0
    found = found_in(detector, shoot(hairs, skin(1, tone=0.95)))
    assert list(found.contrast > 0) == [row % 3 == 0 for row in range(16)]
    assert np.arctan2(*found.directions.T[::-1]) == pytest.approx(2.5, abs=0.15)


def test_fine_hair_that_gloss_hides_on_the_darkest_skin_is_counted(detector):
    hairs = scattered(width_um=np.resize([35, 35, 35, 90], 25), buried=0)
    shot = shoot(hairs, skin(1, 1), finish=Finish(sheen=0.6, sheen_at=0.1, sheen_edge=0))
    found = detector.detect(photo_of(shot)).confident()
    matched, _ = nearest_pairs(shot.paths.mean(axis=1), found.paths.mean(axis=1), 15)
    assert 22 <= len(matched) <= len(found) <= 26


def test_stubble_flush_with_the_skin_is_found_and_is_shorter_than_it_is_wide(detector):
    assert found_in(detector, shoot(scattered(side=4, length_um=0))).length_um.mean() < 60


def test_a_clipping_that_lies_across_combed_stubble_is_no_hair(detector):
    clipping = strands([(2200, -2400)], length_um=600, angle=1.9, buried=0)
    shot = shoot(scattered(side=4, length_um=200) + clipping)
    assert len(detector.detect(photo_of(shot)).confident()) == 16


def test_crossing_hairs_keep_their_own_tips(detector):
    shot = shoot(strands([(-400, -250), (-400, 250)], length_um=[900, 1100], angle=[0.5, -0.5]))
    assert found_in(detector, shot).tips == pytest.approx(shot.paths[:, -1], abs=4)


def test_touching_hairs_are_two_hairs_of_one_unit(detector):
    shot = shoot(strands([(0, 0), (0, 85), (-1500, 900)], length_um=[450, 700, 500], angle=0))
    found = found_in(detector, shot)
    assert found.length_um == pytest.approx([450, 700, 500], abs=40)
    assert found.width_um == pytest.approx(80, abs=25)  # together they are 165 wide
    assert list(follicular_units(found.roots * 12)) == [0, 0, 1]


@pytest.mark.parametrize("length_um", [1500, 4000])
def test_a_long_hair_is_measured_along_its_curve(detector, length_um):
    hair = strands([(-1800, -900)], length_um, angle=-0.1, curvature=1.3 / length_um)
    # Its chord is 7 % shorter.
    assert found_in(detector, shoot(hair)).length_um == pytest.approx(length_um, rel=0.03)


def test_a_hair_that_leaves_the_view_is_clipped_and_one_that_enters_is_left_out(detector):
    hairs = scattered(side=3, angle=0) + strands([(2700, 0), (-3500, 0)], 900, angle=0)
    shot = shoot(hairs)
    found = detector.detect(photo_of(shot)).confident()
    assert len(found) == 10
    assert list(np.flatnonzero(found.clipped)) == [nearest(found, shot.paths[9, 0])]


@pytest.mark.parametrize("seed", range(4))
def test_bare_skin_has_no_hairs(detector, seed):
    shot = shoot(strands([]), skin(seed, tone=seed / 4), glare=0.15)
    check_usable(photo_of(shot))
    assert len(detector.detect(photo_of(shot)).confident()) == 0


def test_tiles_find_each_hair_once(detector, monkeypatch):
    monkeypatch.setattr(network, "TILE_PX", 130)
    assert found_in(detector, shoot(scattered())).length_um == pytest.approx(500, abs=30)


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        ({"gain": (0.05,) * 3}, "too dark"),
        ({"gain": (3,) * 3}, "burnt out"),
        ({"blur_um": 130}, "out of focus"),
        ({"size": (100, 400)}, "1.2 x 4.8 mm"),
    ],
)
def test_an_unusable_photograph_is_refused_with_its_cause(camera, cause):
    with pytest.raises(Refusal, match=cause):
        check_usable(photo_of(shoot(scattered(), **camera)))


def test_a_blank_picture_is_refused():
    with pytest.raises(Refusal, match="no detail"):
        check_usable(Photo(np.full((300, 300, 3), 150, np.uint8), 12))
