import math

import numpy as np
import pytest

from somascope_matti.analysis.pipeline import analyse
from somascope_matti.formats.export import Export
from somascope_matti.lab.simulation import shapes, soles, therapy
from somascope_matti.lab.simulation.mat import Press
from somascope_matti.lab.simulation.movement import Person
from somascope_matti.reports.assessment import assess, outcomes_of
from tests.matti.mats import at


def test_sway_is_split_along_the_way_the_subject_faces(measure):
    sway = lambda t: (12 * math.sin(2 * t), 4 * math.sin(3.1 * t))  # noqa: E731
    result = measure(Person(heading_deg=115).standing(sway=sway), at(20, 10))
    assert result.sway_ap_rms_mm == pytest.approx(12 / math.sqrt(2), rel=0.1)
    assert result.sway_ml_rms_mm == pytest.approx(4 / math.sqrt(2), rel=0.1)
    assert (result.protocol, result.repetitions) == ("stand", None)


@pytest.mark.parametrize(("closes_s", "stated_s"), [(6, None), (4, 4)])
def test_the_romberg_ratio_compares_before_and_after_the_eyes_close(measure, closes_s, stated_s):
    def sway(t):
        radius = 7 if t < closes_s else 14
        return radius * math.sin(math.pi * t), radius * math.cos(math.pi * t)

    result = measure(Person().standing(sway=sway), at(20, 12), "romberg", stated_s)
    assert result.romberg_ratio == pytest.approx(2, rel=0.1)
    assert result.eyes_closed_s == pytest.approx(closes_s, abs=0.1)


def test_leaning_each_way_gives_the_limits_of_stability_and_no_sway(measure):
    ahead = therapy.curve([1, 2, 2.4, 3.6, 4, 5], [0, 40, 40, -30, -30, 0])
    right = therapy.curve([5, 6, 6.4, 7.6, 8, 9], [0, 80, 80, -50, -50, 0])
    result = measure(
        Person(heading_deg=250).standing(sway=lambda t: (ahead(t), right(t))), at(20, 9)
    )
    assert (result.protocol, result.sway_path_mm) == ("limits_of_stability", None)
    assert (result.reach_forward_mm, result.reach_backward_mm) == pytest.approx((40, 30), rel=0.12)
    assert (result.left_reach_mm, result.right_reach_mm) == pytest.approx((50, 80), rel=0.1)


def test_rising_from_a_chair_on_the_mat_is_counted_timed_and_no_walk(measure, rng):
    person, on_feet = Person(heading_deg=10), therapy.chair_rises(5, 2, 0.15)
    legs = [(ahead, right) for ahead in (-180, -520) for right in (-220, 220)]
    feet = therapy.rising(person, 0.35, on_feet)
    seat = lambda t: max(1 - on_feet(t), 0.05)  # noqa: E731
    movement = therapy.propped(feet, person, shapes.tip(rng), lambda t: legs, seat, relieves=False)
    result = measure(movement, at(20, 11.5))
    assert (result.protocol, result.repetitions, result.step_count) == ("sit_to_stand", 5, 0)
    assert result.five_rises_s == pytest.approx(8.4, abs=0.2)
    assert (result.left_rising_percent, result.left_weight_percent) == pytest.approx(
        (35, 35), abs=4
    )


def test_heel_raises_are_counted(measure):
    result = measure(therapy.raising_heels(Person(), 0.6, 3, 1.5), at(20, 6))
    assert (result.protocol, result.repetitions, result.step_count) == ("heel_raise", 3, 0)
    assert result.left_rising_percent == pytest.approx(60, abs=4)


def test_hops_on_one_spot_are_of_one_foot(measure):
    jumps = Person().jumping(1, 0.25)
    result = measure(lambda t: jumps(t)[:1], at(30, 3.5))
    assert (result.protocol, result.repetitions) == ("jump", 3)


def test_a_stated_protocol_that_was_not_done_counts_none(measure):
    result = measure(Person().standing(), at(15, 2), "sit_to_stand")
    assert (result.protocol, result.repetitions, result.five_rises_s) == ("sit_to_stand", 0, None)


def test_a_limp_is_summed_up_for_each_side(measure):
    walk = Person().walking(1.2, 0.78, 300, treadmill=True)
    late = lambda t: [x for x in walk(t) if x.left] + [x for x in walk(t - 0.06) if not x.left]  # noqa: E731
    result = measure(late, at(50, 6))
    assert (result.left_step_time_s, result.right_step_time_s) == pytest.approx(
        (0.54, 0.66), abs=0.02
    )
    assert result.step_time_asymmetry_percent == pytest.approx(20, abs=4)
    assert result.double_support_percent == pytest.approx(30, abs=4)
    assert result.left_swing_time_s == pytest.approx(0.42, abs=0.03)
    assert result.stride_time_cv_percent < 2


def plantar(sole, network, pitch_mm=5, **stated):
    """Of a right foot that bears 700 N for half a second."""
    kpa = Press(sole, (200, 220), 25, 700).pressure((440 // pitch_mm, 400 // pitch_mm), pitch_mm)
    frames = np.array([kpa * (5 <= index < 15) for index in range(20)])
    export = Export(format="npy", frames=frames).stated(
        pitch_mm=pitch_mm, rate_hz=20, mirrored=False, **stated
    )
    return kpa, assess(outcomes_of(analyse(export.recording(), network), export), export)


def test_plantar_pressure_is_read_from_the_sensors_own_cells(network):
    kpa, result = plantar(shapes.mean_foot(), network, unit="kPa")
    foot = result.plantar["right"]
    assert foot.peak_pressure_kpa == pytest.approx(kpa.max(), abs=0.1)
    assert foot.pressure_time_integral_kpa_s == pytest.approx(kpa.max() / 2, abs=0.1)
    assert foot.contact_area_cm2 == pytest.approx((kpa > 0.012 * kpa.max()).sum() / 4, rel=0.03)
    areas = [region.contact_area_cm2 for region in foot.regions.values()]
    assert sum(areas) == pytest.approx(foot.contact_area_cm2, abs=0.5)
    assert foot.regions["hallux"].peak_pressure_kpa > foot.regions["lesser_toes"].peak_pressure_kpa
    assert "No whole left foot" in result.unavailable["plantar.left.arch_index"]


def test_the_arch_index_tells_a_high_arch_from_a_flat_foot_without_a_unit(network, rng):
    high, flat = (plantar(soles.Foot(arch=x).sole(rng), network)[1] for x in (0.9, 0.15))
    assert high.plantar["right"].arch_index < 0.21 < 0.26 < flat.plantar["right"].arch_index
    assert "`unit`" in flat.unavailable["plantar.right.peak_pressure_kpa"]


def test_a_coarse_mat_gives_no_plantar_pressure(network):
    _, result = plantar(shapes.mean_foot(), network, pitch_mm=20, unit="kPa")
    assert "13 mm" in result.unavailable["plantar.right.peak_pressure_kpa"]


def test_a_flight_is_timed_more_finely_than_the_frames_come(measure):
    result = measure(Person().jumping(1.5, 0.315), at(30, 5.3), "jump")
    assert [jump.flight_s for jump in result.jumps] == pytest.approx([0.315] * 3, abs=0.01)
