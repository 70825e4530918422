from dataclasses import replace

import numpy as np
import pytest

from somascope_hair.detection.coverage import MISSED_MM, check_explained, unexplained_mm
from somascope_hair.lab.simulation.painting import Finish
from somascope_shared.errors import Refusal
from tests.hair.scenes import DARK, WHITE, photo_of, scattered, shoot, skin, strands, unclipped


@pytest.fixture
def no_hairs(easy_hairs):
    return easy_hairs[0][:0]


@pytest.mark.parametrize(("colour", "um_per_px"), [(DARK, 12), (WHITE, 30)])
def test_shafts_are_unexplained_by_their_length_until_detected(detector, colour, um_per_px):
    hairs = strands([(-1700, -1700), (-1700, 1500)], 3000, angle=[0.3, -0.5], colour=colour)
    side = round(4200 / um_per_px)
    photo = photo_of(shoot(hairs, skin(1, tone=0.6), size=(side, side), um_per_px=um_per_px))
    found = detector.detect(photo).confident()
    assert unexplained_mm(photo, found[:0], None) == pytest.approx(6, rel=0.15)
    assert unexplained_mm(photo, found, None) < 0.5


def test_a_stray_hair_and_clippings_on_furrowed_skin_are_let_through(detector, no_hairs):
    hairs = scattered(side=2, length_um=80).littered(np.random.default_rng(0), 12)
    furrowed = replace(skin(), relief=2 * skin().relief)
    photo = photo_of(shoot(hairs + unclipped([2000]), furrowed, glare=0.3))
    assert unexplained_mm(photo, no_hairs, None) > 4
    check_explained(photo, detector.detect(photo))


def test_a_thin_shaft_is_seen_at_every_bearing(no_hairs):
    for angle in np.linspace(0, np.pi / 2, 11):
        hair = strands([(-1100, -1100)], 2200, width_um=40, angle=angle, buried=0)
        photo = photo_of(shoot(hair, size=(240, 240)))
        assert unexplained_mm(photo, no_hairs, None) == pytest.approx(2.2, 0.2)


def test_thin_curled_hair_is_refused_though_little_of_it_runs_straight(no_hairs):
    hairs = scattered(side=4, length_um=2500, width_um=30, angle=np.arange(16), buried=0)
    curled = replace(hairs, curvature_per_um=np.where(np.arange(16) % 4, 1 / 1800, 0))
    photo, nothing = photo_of(shoot(curled, size=(440, 440))), no_hairs
    assert unexplained_mm(photo, nothing, None) < MISSED_MM
    with pytest.raises(Refusal, match="too long or faint"):
        check_explained(photo, nothing)


@pytest.mark.parametrize(("colour", "counted"), [((0.8, 0.68, 0.55), False), (DARK, True)])
def test_fair_hair_that_can_hardly_be_told_from_the_skin_is_refused_until_it_is_dyed(
    detector, colour, counted
):
    hairs = scattered(side=7, length_um=600, width_um=55, colour=colour, buried=0)
    shot = shoot(hairs, skin(2, tone=0.05), finish=Finish(palest=1), size=(600, 600))
    if counted:
        assert len(detector.detect(photo_of(shot)).confident()) == 49
    else:
        with pytest.raises(Refusal, match=r"too faint.*Dye"):
            detector.detect(photo_of(shot))
