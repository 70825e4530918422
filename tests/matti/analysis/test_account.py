"""Aids, helpers, odd feet and edges: every load is accounted for."""

from dataclasses import replace

import numpy as np
import pytest

from somascope_matti.lab.simulation import shapes, soles, therapy
from somascope_matti.lab.simulation.mat import Press
from somascope_matti.lab.simulation.movement import Person
from tests.matti.mats import at

TIP = shapes.tip(np.random.default_rng(1))
PEOPLE = [
    Person(heading_deg=200),
    Person(size=0.75, newtons=350, center_mm=(600, 800), heading_deg=20),
]


def kinds(result):
    return {other.kind for other in result.other_contacts}


def test_a_cane_spoils_neither_the_response_nor_the_share_and_is_no_single_leg_stand(measure):
    person = Person()
    on_both, on_one = person.standing(0.7), person.standing(1)
    borne = therapy.curve([4, 4.2], [0, 0.22])
    movement = therapy.propped(
        lambda t: on_both(t) if t < 4 else on_one(t), person, TIP, lambda t: [(150, 300)], borne
    )
    result = measure(movement, at(20, 8), response_exponent=None)
    assert result.left_weight_percent == pytest.approx(70, abs=4)
    assert kinds(result) == {"aid"}
    assert "aid" in result.unavailable["single_leg_s"]


@pytest.mark.parametrize("start_s", [-1, 1.5])
@pytest.mark.parametrize("person", PEOPLE, ids=["adult", "child"])
def test_a_helpers_foot_is_not_the_patients(measure, person, start_s):
    helper = Press(shapes.mean_foot(), (980, 760), 130, 300)
    result = measure(therapy.helped(person.balancing(3.5, 5.5), helper, start_s), at(20, 6))
    assert result.left_weight_percent == pytest.approx(50, abs=4)
    assert result.left_single_leg_s == pytest.approx(2, abs=0.15)
    assert (result.step_count, kinds(result)) == (1, {"other_person"})


def test_steps_are_not_counted_if_a_foot_taken_for_anothers_bore_the_subject(measure):
    person = Person()
    walk = therapy.stepping(person, 4, 1.2, 150, 0)
    stray = Press(shapes.mean_foot(), (950, 600), 130, 0.4 * person.newtons)

    def relieved(t):
        share = 0.6 if 2 < t < 4 else 1
        return [replace(foot, newtons=share * foot.newtons) for foot in walk(t)]

    assert measure(therapy.helped(walk, stray, 2, 4), at(20, 7.5)).step_count == 4
    assert measure(therapy.helped(relieved, stray, 2, 4), at(20, 7.5)).step_count is None


def test_loads_that_nothing_explains_are_not_said_to_hold_no_step(measure):
    box = Press(np.ones_like(TIP), (600, 600), 0, 3000)
    result = measure(lambda t: [box] * (0.5 < t < 1.5), at(20, 2))
    assert (kinds(result), result.step_count) == ({"unexplained"}, None)


def test_two_people_who_could_each_be_the_subject_give_no_measures(measure):
    one, other = (Person(center_mm=(x, 600)).standing() for x in (300, 900))
    result = measure(lambda t: one(t) + other(t), at(15, 3))
    assert "Two people" in result.unavailable["left_weight_percent"]


@pytest.mark.parametrize("kind", soles.KINDS)
def test_any_foot_is_weighed_and_is_no_single_leg_stand(measure, rng, kind):
    sole = soles.KINDS[kind](rng)
    result = measure(Person(sole=sole, heading_deg=rng.uniform(0, 360)).standing(0.6), at(15, 2.5))
    assert result.weight_asymmetry_percent == pytest.approx(20, abs=9)
    assert (result.protocol, result.step_count, result.single_leg_s) == ("stand", 0, None)


def test_a_foot_that_rests_under_a_twentieth_of_the_weight_is_down(measure):
    result = measure(Person().standing(0.95), at(20, 4))
    assert result.left_weight_percent == pytest.approx(95, abs=3)
    assert (result.step_count, result.single_leg_s) == (0, None)


def test_each_toe_tap_ends_a_single_leg_stand(measure):
    result = measure(therapy.tapping(Person(), 1.6, 0.4, 0.08), at(20, 7))
    assert result.left_single_leg_s == pytest.approx(1.6, abs=0.15)
    assert result.step_count == 0


@pytest.mark.parametrize(("center_mm", "heading_deg"), [((1095, 600), 0), ((1100, 600), 25)])
def test_a_foot_over_the_edge_gives_no_share_and_no_single_leg(measure, center_mm, heading_deg):
    result = measure(Person(center_mm=center_mm, heading_deg=heading_deg).standing(), at(15, 3))
    assert result.single_leg_s is None
    assert "edge" in result.unavailable["left_weight_percent"]


def test_standing_with_one_foot_on_the_floor_is_no_single_leg_stand(measure):
    result = measure(Person(center_mm=(1200, 600)).standing(), at(15, 3))
    assert "floor" in result.unavailable["single_leg_s"]


@pytest.mark.parametrize("person", PEOPLE, ids=["adult", "child"])
def test_a_shuffle_has_steps_and_no_sway(measure, person):
    result = measure(
        therapy.stepping(replace(person, center_mm=(600, 600)), 6, 0.8, 90, drag=0.15), at(20, 7)
    )
    assert (result.protocol, result.step_count, result.sway_ellipse_mm2) == ("walk", 6, None)
    assert result.step_length_mm == pytest.approx(90, rel=0.1)


def test_slow_steps_behind_a_loaded_frame_are_all_counted(measure):
    person, corners = Person(), [(x, y) for x in (0, 400) for y in (-280, 280)]
    borne = therapy.repeating(4, 2.2, [0, 0.15, 0.7, 0.88], [0, 0.65, 0.65, 0])
    walk = therapy.propped(
        therapy.stepping(person, 4, 2.2, 150, drag=0), person, TIP, lambda t: corners, borne
    )
    result = measure(walk, at(15, 11))
    assert [x.side for x in result.steps if x.start_s > 0] == ["left", "right"] * 2
    assert result.cadence_per_min == pytest.approx(60 / 2.2, rel=0.05)
    assert (result.protocol, result.single_leg_s, kinds(result)) == ("walk", None, {"aid"})


def test_a_walk_on_the_toes_has_sides_and_lengths(measure):
    result = measure(Person(heading_deg=140).walking(on_toes=True), at(40, 2.05))
    assert [step.side for step in result.steps[:3]] == ["left", "right", "left"]
    assert result.step_length_mm == pytest.approx(400, rel=0.05)


def test_a_hand_on_the_mat_ends_a_single_leg_stand(measure, rng):
    balance, hand = Person().balancing(1, 9), Press(shapes.hand(rng), (350, 300), 0, 200)
    movement = lambda t: balance(t) + [replace(hand)] * (t > 3)  # noqa: E731
    assert measure(movement, at(20, 5)).left_single_leg_s == pytest.approx(2, abs=0.1)


def test_a_seated_foot_that_lifts_and_comes_back_to_its_print_is_still_the_subjects(measure):
    rises = therapy.rising(Person(), 0.45, therapy.chair_rises(3, 2, 0.2))
    result = measure(lambda t: rises(t)[3.4 < t < 3.65 :], at(15, 7.5), "sit_to_stand")
    assert "other_person" not in kinds(result)
    assert result.repetitions == 3


def test_steps_are_not_counted_among_large_loads_that_nothing_explains(measure):
    walk = therapy.stepping(Person(), 3, 0.8, 120, 0)
    thing = Press(np.ones_like(TIP), (220, 600), 0, 1500, size=1.1)
    result = measure(therapy.helped(walk, thing, 1.6, 3.6), at(20, 5), "walk")
    assert kinds(result) == {"unexplained"}
    assert (result.step_count, result.cadence_per_min) == (None, None)
    assert "further steps" in result.unavailable["cadence_per_min"]


def test_no_load_on_aids_is_given_while_a_seeming_foot_takes_the_subjects_weight(measure):
    borne = therapy.curve([0, 1, 2], [0.15, 0.35, 0.15], 2)
    person, sole = Person(), shapes.mean_foot()
    movement = therapy.propped(person.standing(0.5), person, sole, lambda t: [(0, 450)], borne)
    result = measure(movement, at(15, 4))
    assert kinds(result) == {"other_person"}
    assert "took weight" in result.unavailable["aid_load_percent"]
