"""Mats with faults beyond wear: slow recovery, stuck cells, leaking lines and long dead ones."""

from dataclasses import replace

import numpy as np
import pytest

from somascope_matti.analysis.recovery import recovering
from somascope_matti.lab.simulation import shapes, therapy
from somascope_matti.lab.simulation.mat import Mat, Response, Wear
from somascope_matti.lab.simulation.movement import Person, quiet_sway
from tests.matti.mats import at


@pytest.mark.parametrize(
    ("after", "is_gone"),
    [
        (lambda t: 0.12 * np.exp(-t / 0.5), True),
        (lambda t: 0.06 + 0 * t, False),
        (lambda t: 0.05 + 0.05 * np.exp(-t / 0.3), False),
    ],
    ids=["recovering", "resting", "easing to rest"],
)
def test_a_load_that_dies_away_is_the_mats_own(after, is_gone):
    times = at(30, 3)
    load = np.where(times < 1, 1, after(times - 1)).astype(np.float32)
    assert (recovering(times, load, 0.01) == (is_gone & (times >= 1))).all()


def test_a_stuck_cell_is_no_aid_and_a_leaking_line_no_load(measure, worn):
    smudges = np.zeros_like(worn.smudges)
    smudges[10, 45], smudges[:, 33] = 300, 30
    result = measure(Person().standing(0.6), at(10, 3), mat=replace(worn, smudges=smudges))
    assert (result.other_contacts, result.aid_load_percent) == ([], 0)
    assert result.left_weight_percent == pytest.approx(60, abs=3)


def test_a_foot_along_a_dead_line_gives_no_share(measure, rng):
    mat = replace(Mat.aged(rng), dead_rows=np.array([3]), dead_columns=np.array([33]))
    narrow = Person(size=0.8, newtons=450, center_mm=(606, 600), toe_out_deg=0)
    result = measure(narrow.standing(0.5), at(10, 3), mat=mat)
    assert "dead line" in result.unavailable["left_weight_percent"]


@pytest.mark.parametrize(("at_100_kpa", "is_given"), [(110, True), (420, False)])
def test_sensors_at_the_top_of_their_range_give_no_sway(measure, rng, at_100_kpa, is_given):
    mat = Mat.aged(rng, Wear(0, 0), response=Response(at_100_kpa))
    result = measure(Person().standing(0.5, quiet_sway(rng)), at(15, 5), mat=mat, full_scale=255)
    assert (result.sway_path_mm is not None) == is_given
    assert is_given or "top of their range" in result.unavailable["sway_path_mm"]


@pytest.mark.parametrize("on_left", [True, False])
def test_standing_on_one_foot_shows_what_a_dead_line_hides(measure, rng, on_left):
    mat = replace(Mat.aged(rng, Wear(0, 0, 0)), dead_columns=np.array([33]))
    mat.gain[:, 28:] *= 0.85
    result = measure(Person().balancing(2.4, 9, on_left=on_left), at(15, 5), mat=mat)
    assert result.left_weight_percent == pytest.approx(50, abs=2.5)


def test_a_cane_that_takes_weight_in_time_with_the_sway_is_no_uneven_sensor(measure, rng):
    person, tip = Person(), shapes.tip(rng)
    stand = person.standing(0.5, lambda t: (0, 12 * np.sin(2 * t) + 12 * np.sin(3.3 * t)))
    movement = therapy.propped(
        stand, person, tip, lambda t: [(150, 300)], lambda t: 0.15 + 0.025 * np.sin(2 * t)
    )
    result = measure(movement, at(15, 12), "stand", mat=Mat.aged(rng, Wear(0, 0, 0)))
    assert result.left_weight_percent == pytest.approx(49.8, abs=1)


def test_a_smudge_under_a_foot_that_rises_is_not_its_weight(measure, rng):
    mat = Mat.aged(rng, Wear(0, 0))
    mat.smudges[26:30, 30:32] = 40
    rises = therapy.rising(Person(), 0.6, therapy.chair_rises(2, 2, 0.15))
    assert measure(rises, at(15, 5.5), mat=mat).left_rising_percent == pytest.approx(60, abs=3)


@pytest.mark.parametrize(("size", "pitch_mm"), [(0.52, 21.43), (1, 12), (1, 10.7)])
def test_feet_too_small_to_measure_point_at_the_pitch(measure, rng, size, pitch_mm):
    stand = Person(size=size, newtons=700 * size**2).standing(0.5, quiet_sway(rng))
    result = measure(stand, at(15, 5), mat=Mat.aged(rng, Wear(0, 0)), pitch_mm=pitch_mm)
    assert (result.sway_path_mm, result.step_count) == (None, None)
    assert "check `pitch_mm`" in result.unavailable["sway_path_mm"]


def test_wide_sway_along_a_slant_is_not_taken_for_a_smudge(measure, rng):
    child = Person(size=0.7, newtons=300)
    slant = child.standing(0.4, lambda t: (30 * np.sin(t), 30 * np.sin(t)))
    result = measure(slant, at(15, 2 * np.pi), "stand", mat=Mat.aged(rng, Wear(0, 0)))
    assert result.left_weight_percent == pytest.approx(40, abs=4)


@pytest.mark.parametrize(("place", "is_plain"), [((25, 34), True), ((29, 33), False)])
def test_a_smudge_under_a_foot_that_only_sways_is_not_its_weight(measure, rng, place, is_plain):
    mat, (y, x) = Mat.aged(rng, Wear(0, 0)), np.indices((56, 56))
    for row, column in (place, (8, 10)):
        mat.smudges[:] += 40 * np.exp(-((y - row) ** 2 + (x - column) ** 2) / 2)
    child = Person(size=0.75, newtons=330)
    swaying = child.standing(0.5, lambda t: (7 * np.sin(3 * t), 9 * np.sin(2 * t)))
    result = measure(swaying, at(30, 3 * np.pi), "stand", mat=mat)
    if is_plain:
        assert result.left_weight_percent == pytest.approx(50, abs=2.5)
    else:
        assert "Tare the mat" in result.unavailable["left_weight_percent"]


@pytest.mark.parametrize("counts", [200, 255])
def test_a_cell_that_is_stuck_under_a_foot_is_not_its_weight(measure, rng, counts):
    class Stuck(Mat):
        def read(self, kpa, rng):
            cells = super().read(kpa, rng)
            cells[28, 33] = counts
            return cells

    mat = Stuck(**vars(Mat.aged(rng, Wear(0, 0, 0.05))))
    result = measure(Person(size=0.8, newtons=400).standing(0.5), at(10, 3), mat=mat)
    assert result.left_weight_percent == pytest.approx(50, abs=3)


def test_the_time_that_a_foot_is_all_but_lifted_is_not_part_of_the_share(measure):
    person = Person()
    even, lifted = person.standing(0.5), person.standing(0.965)
    result = measure(lambda t: lifted(t) if 3 < t < 6 else even(t), at(15, 9), "stand")
    assert result.left_weight_percent == pytest.approx(50, abs=4)
