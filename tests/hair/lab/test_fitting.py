import numpy as np
import pytest

from somascope_hair.detection.detector import maps_of
from somascope_hair.lab.evaluation import fitting
from tests.hair.scenes import photo_of, scattered, shoot


def test_the_fitted_chances_call_plainly_removed_hairs_real_and_absent(detector, easy_pair):
    weights = fitting.fit_chances(detector, [(easy_pair, "shave")])
    assert min(weights["REAL"]["always"], weights["ABSENT"]["always"]) > 1


def test_the_fit_of_hidden_roots_rises_when_more_are_hidden():
    angles = np.random.default_rng(0).normal(0.4, 0.5, 25)
    hairs = scattered(length_um=5000, width_um=60, angle=angles)
    plain, doubled = (
        fitting.fit_hiding([shoot(each)])["fitted"] for each in (hairs, hairs + hairs)
    )
    crowding = maps_of(photo_of(shoot(hairs))).crowding_at(np.full((1, 2), 3000.0)).item()
    gain = crowding * (doubled["HIDING"] - plain["HIDING"])
    assert gain == pytest.approx(np.log(2), abs=0.2)
