from dataclasses import replace

import numpy as np
import pytest

from somascope_matti.clock import Clock
from somascope_matti.live.state import State
from somascope_matti.sensor import Sensor
from somascope_matti.simulation.movement import Person, film
from somascope_matti.tracking import Tracker


def follow(movement, seconds, mat, rng, method, tracker=None, start_s=0):
    tracker, times = tracker or Tracker(), start_s + np.arange(seconds * 60) / 60
    frames = film(movement, mat, times, rng)
    return [
        tracker.update(t, Sensor().read(cells), method, 0.8).feet
        for t, cells in zip(times.tolist(), frames, strict=True)
    ]


def named(frames):
    return list(dict.fromkeys((foot.id, foot.side) for feet in frames for foot in feet))


def test_each_step_of_a_walk_keeps_one_id_and_one_side(worn, rng, network):
    seen = named(follow(Person(heading_deg=70).walking(), 2, worn, rng, network))
    assert [side for _, side in seen[:3]] == ["left", "right", "left"]
    assert len({number for number, _ in seen}) == len(seen)


def test_a_lifted_foot_is_gone_and_the_standing_one_stays_itself(worn, rng, network):
    frames = follow(Person().balancing(1, 2, on_left=False), 3, worn, rng, network)
    assert all([foot.side for foot in feet] == ["right"] for feet in frames[61:119])
    assert sorted(side for _, side in named(frames)) == ["left", "left", "right"]


def test_one_misleading_frame_does_not_change_a_side(worn, rng, network):
    right = Person().standing(left_share=0)(0)
    looks_left = [replace(right[0], left=True)]
    frames = follow(lambda t: looks_left if 1 <= t < 1.12 else right, 1.5, worn, rng, network)
    assert named(frames) == [(1, "right")]


def test_a_stored_tracker_goes_on_as_if_never_stopped(worn, rng, network):
    state, stand = State(), Person().standing()
    before = follow(stand, 0.5, worn, rng, network, state.tracker)
    after = follow(stand, 0.1, worn, rng, network, State.parse(state.dump()).tracker, 0.5)
    assert len(named(before)) == 2
    assert named(after) == named(before)


def test_after_a_long_silence_feet_are_new(worn, rng, network):
    tracker, stand = Tracker(), Person().standing()
    follow(stand, 0.2, worn, rng, network, tracker)
    assert {x for x, _ in named(follow(stand, 0.2, worn, rng, network, tracker, 60))} == {3, 4}


@pytest.mark.parametrize(
    ("times", "arrivals"),
    [
        ([100.1, 100.1, 100.05, 100.2], ["new", "late", "late", "new"]),
        ([0.0, 0.1], ["restart", "new"]),
        ([90.0, 95.0, 100.0, 101.0], ["late", "late", "late", "new"]),
        ([101.0, 3.0, 4.0], ["new", "restart", "new"]),
    ],
)
def test_the_clock_tells_repeats_from_restarts(times, arrivals):
    assert list(Clock(100.0).admit(times)) == arrivals
