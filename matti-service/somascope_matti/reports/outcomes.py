"""Each group of measures from an analysis: its values, or the reason that it has none."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from somascope_matti.analysis import balance, doubt, repetitions
from somascope_matti.analysis.account import Account, Need, Unmet
from somascope_matti.analysis.gait import Step, pair_toe_out_deg
from somascope_matti.analysis.pipeline import Analysis
from somascope_matti.analysis.plantar import Print, find_prints
from somascope_matti.analysis.sway import Sway
from somascope_matti.feet.finding import Side
from somascope_matti.schemas import outcomes
from somascope_matti.schemas.frames import Seen
from somascope_shared.arrays import Mask
from somascope_shared.measures import Measured

Group = TypeVar("Group", bound=Measured)
Values = dict[str, Any]

SIDES: tuple[Side, Side] = ("left", "right")
LEAST_STRIDES = 5
LOST_STEPS = "The mat bore loads that could not be explained, and may be further steps."


def group(kind: type[Group], values: Callable[[], Values]) -> Group:
    try:
        return kind(**{name: _rounded(name, value) for name, value in values().items()})
    except Unmet as unmet:
        return kind.none(str(unmet))


@dataclass(frozen=True)
class Outcomes:
    """Each public method gives the values of the group of its name, or raises `Unmet`."""

    analysis: Analysis
    protocol: Seen | None
    eyes_closed_s: float | None = None
    kpa: float | None = None
    """Of one unit of the readings."""

    @property
    def account(self) -> Account:
        return self.analysis.account

    @property
    def loses_steps(self) -> bool:
        if not self.analysis.steps:
            return bool(self.account.load_of("unexplained").any())
        return any(step.walked for step in self.analysis.steps) and self.account.hides_steps

    @cached_property
    def quiet_sway(self) -> Sway:
        if self.protocol == "limits_of_stability":
            raise Unmet("The subject leaned on purpose. For sway, state the protocol `stand`.")
        feet = {"single_leg": (1,), "romberg": (2,)}.get(self.protocol or "", (2, 1))
        return balance.sway_in(
            self.account, balance.quiet_stands(self.account, self._quiet, feet)[0]
        )

    @cached_property
    def flights(self) -> list[repetitions.Jump]:
        return list(repetitions.find_jumps(self.account))

    @cached_property
    def limits(self) -> balance.Limits:
        self._only("limits_of_stability")
        return balance.limits_of_stability(self.account)

    @cached_property
    def movements(self) -> list[slice]:
        """The rises from a chair or onto the toes that the protocol counts."""
        self._only("sit_to_stand", "heel_raise")
        seated = self.protocol == "sit_to_stand"
        return list(
            (repetitions.find_rises if seated else repetitions.find_heel_raises)(self.account)
        )

    @cached_property
    def prints(self) -> dict[Side, list[Print] | Unmet]:
        found: dict[Side, list[Print] | Unmet] = {}
        for side in SIDES:
            try:
                found[side] = find_prints(self.account, side, self.analysis.belt_mm_s)
            except Unmet as unmet:
                found[side] = unmet
        return found

    def share(self) -> Values:
        left = balance.left_weight_share(self.account)
        return {
            "left_weight_percent": 100 * left,
            "weight_asymmetry_percent": abs(200 * left - 100),
        }

    def support(self) -> Values:
        account = self.account
        if self.protocol == "sit_to_stand":
            raise Unmet("The legs of a chair cannot be told from an aid.")
        known = Need(account.load_of("unexplained") == 0, account.explained.otherwise)
        periods = account.periods(0, Need(account.total > 0, ""), known, account.well_read)
        if sum(x.stop - x.start for x in periods) < np.count_nonzero(account.total) / 2:
            raise Unmet(known.otherwise)
        doubt.check_aids(account)
        aids = account.load_of("aid", "hand")
        aided, own = (sum(load[x].sum() for x in periods) for load in (aids, account.total))
        return {"aid_load_percent": 100 * aided / (aided + own)}

    def sway(self) -> Values:
        sway = self.quiet_sway
        front_back, sideways = sway.rms_mm or (None, None)
        slanted = sideways and doubt.is_slanted(self.account, sway)
        return {
            "unavailable": {"sway_ml_rms_mm": doubt.SLANTED} if slanted else {},
            "sway_path_mm": sway.path_mm,
            "sway_speed_mm_s": sway.speed_mm_s,
            "sway_ellipse_mm2": sway.ellipse_mm2,
            "sway_ap_rms_mm": front_back,
            "sway_ml_rms_mm": None if slanted else sideways,
            "sway_duration_s": sway.end_s - sway.start_s,
        }

    def romberg(self) -> Values:
        self._only("romberg")
        opened, closed = balance.romberg(self.account, self._quiet, self.eyes_closed_s)
        return {
            "romberg_ratio": _ratio(closed.speed_mm_s, opened.speed_mm_s),
            "romberg_area_ratio": _ratio(closed.ellipse_mm2, opened.ellipse_mm2),
            "eyes_open_speed_mm_s": opened.speed_mm_s,
            "eyes_closed_speed_mm_s": closed.speed_mm_s,
            "eyes_closed_s": closed.start_s,
        }

    def single_leg(self) -> Values:
        account = self.account
        stands = [
            (account.contacts_in(stand)[0].side, account.recording.seconds(stand))
            for stand in balance.single_leg_stands(account)
        ]
        return {"single_leg_s": max(seconds for _, seconds in stands)} | {
            f"{side}_single_leg_s": max((s for x, s in stands if x == side), default=None)
            for side in SIDES
        }

    def reach(self) -> Values:
        names = "reach_forward_mm", "reach_backward_mm", "left_reach_mm", "right_reach_mm"
        reaches = dict(zip(names, self.limits.reach_mm, strict=True))
        return reaches | {"reach_area_mm2": self.limits.area_mm2}

    def count(self) -> Values:
        self._only("sit_to_stand", "heel_raise", "jump")
        return {"repetitions": len(self.flights if self.protocol == "jump" else self.movements)}

    def rises(self) -> Values:
        self._only("sit_to_stand")
        times, rises = self.account.recording.times_s, self.movements
        return {
            "five_rises_s": times[rises[4].stop - 1] - times[rises[0].start] if rises[4:] else None,
            "rise_time_s": _mean(float(np.ptp(times[rise])) for rise in rises),
        }

    def effort(self) -> Values:
        left = repetitions.left_share_during(self.account, self.movements)
        return {"left_rising_percent": 100 * left}

    def jumps(self) -> Values:
        highest = max(self.flights, key=lambda jump: jump.flight_s, default=None)
        return {
            "jump_count": len(self.flights),
            "jump_height_mm": highest and highest.height_mm,
            "flight_time_s": highest and highest.flight_s,
        }

    def gait(self) -> Values:
        if self.loses_steps:
            raise Unmet(LOST_STEPS)
        steps = self.analysis.steps
        values: Values = {}
        for name, field in (
            ("stance_time_s", "stance_s"), ("swing_time_s", "swing_s"),
            ("step_time_s", "step_s"), ("step_length_mm", "length_mm"),
        ):  # fmt: skip
            left, right = (_mean(_of(steps, field, side)) for side in SIDES)
            values |= {f"left_{name}": left, f"right_{name}": right}
            if name != "swing_time_s":
                values[f"{name.rsplit('_', 1)[0]}_asymmetry_percent"] = _asymmetry(left, right)
        stride_s, length_mm = _mean(_of(steps, "stride_s")), _even_mean(steps, "length_mm")
        step_s = _even_mean(steps, "step_s") or (stride_s and stride_s / 2)
        double = _ratio(_even_mean(steps, "double_s"), step_s)
        return values | {
            "cadence_per_min": _ratio(60, step_s),
            "walking_speed_mm_s": _ratio(length_mm, step_s),
            "stride_time_s": stride_s,
            "stance_time_s": _mean(_of(steps, "stance_s")),
            "step_length_mm": length_mm,
            "step_width_mm": _mean(_of(steps, "width_mm")),
            "double_support_percent": double and 100 * double,
            "stride_time_cv_percent": _variability(steps, "stride_s"),
            "step_length_cv_percent": _variability(steps, "length_mm"),
            "toe_out_deg": self._toe_out_deg(),
        }

    def plantar(self, side: Side) -> Values:
        prints = self.prints[side]
        if isinstance(prints, Unmet):
            raise prints
        parts = {name: [(x, x.regions[name]) for x in prints] for name in prints[0].regions}
        regions = {x: group(outcomes.Region, partial(self._region, parts[x])) for x in parts}
        return self._region([(x, x.peaks > 0) for x in prints]) | {
            "arch_index": _mean(x.arch_index for x in prints),
            "prints": len(prints),
            "regions": regions,
            "cop_line_mm": np.mean([x.cop_line_mm for x in prints], axis=0).round(1).tolist(),
        }

    def _region(self, parts: list[tuple[Print, Mask]]) -> Values:
        peak, integral, area_mm2 = np.mean(
            [(x.peak(cells), x.integral(cells), x.area_mm2(cells)) for x, cells in parts], axis=0
        )
        return {
            "peak_pressure_kpa": self.kpa and self.kpa * peak,
            "pressure_time_integral_kpa_s": self.kpa and self.kpa * integral,
            "contact_area_cm2": area_mm2 / 100,
        }

    def _toe_out_deg(self) -> float | None:
        steps = [step for step in self.analysis.steps if step.walked]
        pairs = [[a.footfall, b.footfall] for a, b in itertools.pairwise(steps) if b.step_s]
        with suppress(Unmet):
            pairs = pairs or list(
                map(self.account.contacts_in, balance.two_footed(self.account, 1))
            )
        return _mean(x for pair in pairs if (x := pair_toe_out_deg(*pair)) is not None)

    @property
    def _quiet(self) -> Need:
        raises = self.movements if self.protocol == "heel_raise" else []
        return repetitions.outside(self.account, raises, "The subject was raising the heels.")

    def _only(self, *protocols: Seen) -> None:
        if self.protocol not in protocols:
            raise Unmet(f"It is an outcome of the protocol {' or '.join(protocols)}.")


def _of(steps: list[Step], field: str, side: Side | None = None) -> list[float]:
    values = (getattr(x, field) for x in steps if side in (None, x.footfall.side))
    return [value for value in values if value is not None]


def _even_mean(steps: list[Step], field: str) -> float | None:
    """With left and right counting alike, so that a limp reads the same from either first foot."""
    means = [_mean(_of(steps, field, side)) for side in (*SIDES, "unknown")]
    return _mean(mean for mean in means if mean is not None)


def _asymmetry(left: float | None, right: float | None) -> float | None:
    return None if left is None or right is None else _ratio(200 * abs(left - right), left + right)


def _variability(steps: list[Step], field: str) -> float | None:
    sides = [values for side in (*SIDES, "unknown") if (values := _of(steps, field, side))]
    count = sum(map(len, sides))
    if count < LEAST_STRIDES:
        return None
    squares = sum(len(values) * statistics.pvariance(values) for values in sides)
    return _ratio(100 * math.sqrt(squares / (count - len(sides))), sum(map(sum, sides)) / count)


def _mean(values: Iterable[float]) -> float | None:
    known = list(values)
    return statistics.fmean(known) if known else None


def _ratio(one: float | None, other: float | None) -> float | None:
    return None if one is None or not other or other < 1e-6 else one / other


def _rounded(name: str, value: Any) -> Any:
    fine = name.endswith(("time_s", "leg_s", "rises_s", "ratio", "index", "rms_mm"))
    return (
        round(float(value), 3 if fine else 1) if isinstance(value, float | np.floating) else value
    )
