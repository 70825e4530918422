"""An analysis summed up as measures, each with a value or the reason that it has none."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from somascope_matti.analysis.account import SHORTEST_FOOT_MM, Account
from somascope_matti.analysis.gait import Step
from somascope_matti.analysis.pipeline import Analysis
from somascope_matti.analysis.protocols import recognise
from somascope_matti.formats.export import BARE, KPA, Export
from somascope_matti.reports.outcomes import SIDES, Outcomes, Values, group
from somascope_matti.reports.sightings import rounded
from somascope_matti.schemas import outcomes
from somascope_matti.schemas.frames import Protocol, Seen
from somascope_matti.schemas.measures import Assessment, ContactView, JumpView, SensorView, StepView
from somascope_shared.measures import Measured, measures_of

NO_FEET = "No human foot was found."
SCALE_HINT = " Check `pitch_mm`, and give `full_scale` if the readings are not a mat's counts."
PITCH_HINT = " There were other loads. If they were feet, check `pitch_mm`."
CROWDED = "Two people stood on the mat, and neither was clearly in the middle or there for longer."
TINY_FEET = (
    f"The feet read as under {SHORTEST_FOOT_MM:.0f} mm long, which is too small to measure. "
    "Unless they are a toddler's, check `pitch_mm`."
)
ONE_INSOLE = "An insole shows when its foot is down, and not where."
SIDES_UNKNOWN = "It is not known whether the mat is mirrored. State `mirrored`, or calibrate it."
IN_A_SHOE = ("cadence", "stance", "stride", "swing")

GROUPS: dict[type[Measured], Callable[[Outcomes], Values]] = {
    outcomes.Share: Outcomes.share,
    outcomes.Support: Outcomes.support,
    outcomes.Sway: Outcomes.sway,
    outcomes.Romberg: Outcomes.romberg,
    outcomes.SingleLeg: Outcomes.single_leg,
    outcomes.Reach: Outcomes.reach,
    outcomes.Count: Outcomes.count,
    outcomes.Rises: Outcomes.rises,
    outcomes.Effort: Outcomes.effort,
    outcomes.Jumps: Outcomes.jumps,
    outcomes.Gait: Outcomes.gait,
}


def outcomes_of(
    analysis: Analysis, export: Export, protocol: Protocol = "auto", closed_s: float | None = None
) -> Outcomes:
    """`closed_s` is when the eyes closed, in a Romberg test."""
    seen: Seen | None = "walk" if analysis.recording.insole else None
    named = protocol if protocol != "auto" else seen or recognise(analysis.account, analysis.steps)
    return Outcomes(analysis, named, closed_s, KPA.get(export.unit or ""))


def assess(found: Outcomes, export: Export) -> Assessment:
    analysis, sides_known = found.analysis, found.analysis.recording.sensor.mirrored is not None
    hint = SCALE_HINT if export.format in BARE else PITCH_HINT * bool(analysis.account.others)
    unfit = _why_unfit(analysis.account)
    nobody = unfit or (None if analysis.steps else NO_FEET + hint)
    parts = [
        kind.none(nobody) if nobody else _withheld(group(kind, partial(values, found)), analysis)
        for kind, values in GROUPS.items()
    ]
    unsided = nobody or (None if sides_known else SIDES_UNKNOWN)
    return Assessment.of(
        *parts,
        protocol=found.protocol,
        step_count=None if unfit or found.loses_steps else sum(x.walked for x in analysis.steps),
        steps=[_step(step, analysis, sides_known) for step in analysis.steps],
        other_contacts=list(_others(analysis.account)),
        plantar={
            side: outcomes.Plantar.none(unsided)
            if unsided
            else group(outcomes.Plantar, partial(found.plantar, side))
            for side in SIDES
        },
        jumps=[
            JumpView(
                takeoff_s=round(x.takeoff_s, 3),
                flight_s=round(x.flight_s, 3),
                height_mm=round(x.height_mm),
            )
            for x in (found.flights if not analysis.recording.insole else [])
        ],
        sensor=_sensor(analysis, export),
    )


def _why_unfit(account: Account) -> str | None:
    """Why feet that were found give no measure at all."""
    return CROWDED if account.is_crowded else TINY_FEET if account.has_tiny_feet else None


def _withheld(part: Measured, analysis: Analysis) -> Measured:
    """Without the measures that this kind of sensor cannot give."""
    recording, reasons = analysis.recording, {}
    for name in measures_of(type(part)):
        if recording.insole and not any(word in name for word in IN_A_SHOE):
            reasons[name] = ONE_INSOLE
        elif name.startswith(SIDES) and recording.sensor.mirrored is None:
            reasons[name] = SIDES_UNKNOWN
    return part.model_copy(
        update=dict.fromkeys(reasons) | {"unavailable": part.unavailable | reasons}
    )


def _others(account: Account) -> Iterator[ContactView]:
    for kind, x in account.others:
        yield ContactView(
            kind=kind,
            start_s=round(x.start_s, 3),
            end_s=round(x.end_s, 3),
            cop_mm=rounded(x.center_mm),
            load_percent=_rounded(
                100 * float(x.load.mean()) / account.weight if account.feet else None, 1
            ),
        )


def _step(step: Step, analysis: Analysis, sides_known: bool) -> StepView:
    foot = step.footfall
    pose = analysis.pose_on_sensor(foot)
    return StepView(
        side=foot.side if sides_known else "unknown",
        start_s=round(foot.start_s, 3),
        end_s=round(foot.end_s, 3),
        complete=foot.complete,
        center_mm=rounded(pose.center_mm) if pose else None,
        heading_deg=round(pose.heading_deg, 1) % 360 if pose else None,
        step_length_mm=_rounded(step.length_mm, 1),
        step_width_mm=_rounded(step.width_mm, 1),
        stride_time_s=_rounded(step.stride_s, 3),
        toe_out_deg=_rounded(step.toe_out_deg, 1),
    )


def _sensor(analysis: Analysis, export: Export) -> SensorView:
    recording, sensor = analysis.recording, analysis.recording.sensor
    count, (rows, columns) = len(recording.frames), export.frames.shape[1:]
    interval_s = recording.interval_s
    dead = sensor.lines_from_above(recording.frames.shape[1:], *analysis.dead_lines)
    return SensorView(
        format=export.format,
        frames=count,
        rows=rows,
        columns=columns,
        row_pitch_mm=round(sensor.row_pitch_mm, 3),
        column_pitch_mm=round(sensor.column_pitch_mm, 3),
        rate_hz=round(1 / interval_s, 2) if interval_s else None,
        duration_s=round(float(recording.times_s[-1] - recording.times_s[0]), 3),
        mirrored=sensor.mirrored,
        unit=export.unit,
        peak=round(float(recording.frames.max()), 3),
        response_exponent=round(sensor.response_exponent, 3),
        response=analysis.response,
        dead_rows=dead[0],
        dead_columns=dead[1],
        belt_speed_mm_s=round(math.hypot(*analysis.belt_mm_s)) or None,
    )


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
