"""The one-page report of a recording."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from somascope_matti.analysis.balance import Limits
from somascope_matti.analysis.pipeline import Analysis
from somascope_matti.analysis.sway import CHI_SQUARED_95, Sway
from somascope_matti.reports.outcomes import Outcomes
from somascope_matti.reports.outlines import COLOURS, outline_mm
from somascope_matti.reports.tables import MEASURES, SIDES, load_curves
from somascope_matti.schemas.measures import Assessment
from somascope_matti.sensor.grid import PITCH_MM
from somascope_shared import charts

MOST_POINTS, MOST_OUTLINES = 4000, 30
MARGINS = {"left": 0.055, "right": 1, "bottom": 0.06, "top": 0.92, "wspace": 0.2, "hspace": 0.2}
"""Fixed, since matplotlib lays the whole page out twice to find them."""
OTHERS = {"aid": "o", "hand": "*", "other_person": "s", "unexplained": "X"}
# What each protocol is done for, and so what is shown with its reason even when it is null.
CHIEF = {
    "stand": ("left_weight_percent", "sway_path_mm"),
    "romberg": ("romberg_ratio",),
    "single_leg": ("single_leg_s",),
    "limits_of_stability": ("reach_area_mm2",),
    "sit_to_stand": ("repetitions", "five_rises_s", "left_rising_percent"),
    "heel_raise": ("repetitions",),
    "walk": ("cadence_per_min", "step_length_mm"),
    "jump": ("jump_height_mm",),
}
INKS = {side: charts.ink(colour) for side, colour in COLOURS.items()}


@charts.chart
def draw_report(
    found: Outcomes, result: Assessment, marks: Sequence[tuple[float, str]] = ()
) -> Figure:
    figure = Figure(figsize=(13, 8.5), layout="none")  # type: ignore[arg-type]  # the stubs lack it
    analysis = found.analysis
    leans, sways = result.reach_area_mm2 is not None, result.sway_path_mm is not None
    layout = "PSM;LLM" if leans or sways else "PPM;LLM"
    axes = figure.subplot_mosaic(layout, height_ratios=[2.2, 1], gridspec_kw=MARGINS)
    _prints(axes["P"], analysis, result)
    if leans:
        _reach(axes["S"], found.limits)
    elif sways:
        _sway(axes["S"], found.quiet_sway)
    _measures(axes["M"], result)
    _loads(axes["L"], analysis, marks)
    sensor = result.sensor
    figure.suptitle(
        f"{(result.protocol or 'Nobody').replace('_', ' ').capitalize()}: "
        f"{sensor.duration_s:.1f} s, {sensor.frames:,} frames of {sensor.rows} × {sensor.columns}. "
        f"Sensor response {sensor.response_exponent:.2f} ({sensor.response})."
    )
    return figure


def _prints(panel: Axes, analysis: Analysis, result: Assessment) -> None:
    height, width = np.multiply(analysis.peak.shape, PITCH_MM)
    # A long walkway is laid on its side by a quarter turn, which keeps left and right.
    turned = height > 2 * width and not analysis.recording.insole
    image = np.rot90(analysis.peak, -1) if turned else analysis.peak
    extent = (0, height, width, 0) if turned else (0, width, height, 0)
    # An image would be resampled to every pixel, in floats, which takes 15 MB.
    x, y = (np.arange(lines + 1) * PITCH_MM for lines in image.shape[::-1])
    panel.pcolormesh(x, y, image, cmap="Greys", vmin=0, vmax=max(0.8 * image.max(), 40))
    for step, view in list(zip(analysis.steps, result.steps, strict=True))[:MOST_OUTLINES]:
        if pose := analysis.pose_on_sensor(step.footfall):
            x, y = np.transpose(outline_mm(pose))
            panel.plot(*((height - y, x) if turned else (x, y)), color=INKS[view.side], lw=1.2)
    for kind, marker in OTHERS.items():
        if places := [other.cop_mm for other in result.other_contacts if other.kind == kind]:
            x, y = np.transpose(places[: 4 * MOST_OUTLINES])
            style: dict[str, Any] = {
                "marker": marker,
                "ls": "",
                "ms": 14,
                "mfc": "none",
                "mec": charts.GREEN,
            }
            panel.plot(
                *((height - y, x) if turned else (x, y)), label=kind.replace("_", " "), **style
            )
            panel.legend(loc="upper right")
    title = "Peak pressure and footfalls" if result.steps else "Peak pressure: no human foot found"
    panel.set(title=title, xlabel="mm", xlim=extent[:2], ylim=extent[2:], aspect=1)


def _sway(panel: Axes, sway: Sway) -> None:
    trace = sway.upright_mm[:, ::-1]
    variances, directions = np.linalg.eigh(np.cov(trace.T))
    angles = np.linspace(0, 2 * np.pi, 90)
    radii = np.sqrt(CHI_SQUARED_95 * variances.clip(0))[:, None]
    panel.plot(*trace[:: len(trace) // (5 * MOST_POINTS) + 1].T, color="0.25", lw=0.8)
    ellipse = directions @ (radii * [np.cos(angles), np.sin(angles)])
    panel.plot(*ellipse, "--", color=charts.GREEN, label="95 % ellipse")
    reach = max(10, 1.1 * np.abs(trace).max(), 1.1 * radii.max())
    title = f"Sway, {sway.start_s:.1f} to {sway.end_s:.1f} s"
    panel.set(title=title, xlabel="mm", aspect=1, xlim=(-reach, reach), ylim=(-reach, reach))
    if sway.facing_deg is not None:
        panel.set(xlabel="mm to the right", ylabel="mm forwards")
    panel.legend(loc="upper right")


def _reach(panel: Axes, limits: Limits) -> None:
    panel.plot(*limits.trace_mm[:: len(limits.trace_mm) // MOST_POINTS + 1].T[::-1], color="0.25")
    reach = 1.1 * max(limits.reach_mm)
    panel.set(title="Centre of pressure", xlabel="mm to the right", ylabel="mm forwards", aspect=1)
    panel.set(xlim=(-reach, reach), ylim=(-reach, reach))


def _measures(panel: Axes, result: Assessment) -> None:
    """Those that have a value, and then why any of the protocol's own has none."""
    panel.set(title="Measures")
    panel.axis("off")
    given = [name for name in MEASURES if getattr(result, name) is not None]
    step = 1 / max(len(given) + 8, 34)
    for index, name in enumerate(given):
        (label, unit, *_), y = MEASURES[name], 0.99 - index * step
        panel.text(0.03, y, label, va="top")
        panel.text(0.76, y, f"{getattr(result, name):g}", va="top", ha="right")
        panel.text(0.78, y, unit, va="top")
    lacking = (name for name in CHIEF[result.protocol or "stand"] if name not in given)
    reasons = [textwrap.fill(f"{MEASURES[x].label}: {result.unavailable[x]}", 46) for x in lacking]
    panel.text(0.03, 0.98 - len(given) * step, "\n".join(reasons), color="0.45", va="top")


def _loads(panel: Axes, analysis: Analysis, marks: Sequence[tuple[float, str]]) -> None:
    account, loads = analysis.account, load_curves(analysis)
    times, stride = analysis.recording.times_s, len(loads) // MOST_POINTS + 1
    curves = {side: (load, INKS[side]) for side, load in zip(SIDES, loads.T, strict=True)}
    curves["aids, hands"] = account.load_of("aid", "hand"), charts.GREEN
    # A NaN between the stretches lifts the pen, so that no line crosses a gap in the frames.
    shown = np.arange(0, len(times), stride)
    gaps = np.searchsorted(shown, [part.start for part in analysis.recording.stretches()[1:]])
    for name, (load, ink) in curves.items():
        if load.any() and account.feet:
            points = (
                np.insert(x[shown], gaps, np.nan) for x in (times, 100 * load / account.weight)
            )
            panel.plot(*points, color=ink, lw=1, label=name)
            panel.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0)
    for t, label in (mark for mark in marks if times[0] <= mark[0] <= times[-1]):
        panel.axvline(t, color="0.4", ls=":")
        place: dict[str, Any] = {
            "transform": panel.get_xaxis_transform(),
            "va": "top",
            "parse_math": False,
        }
        panel.text(t, 0.98, f" {label}", **place)
    panel.set_title("Load on each foot", loc="left")
    panel.set(xlabel="s", ylabel="% of body weight", ylim=(0, None))
    panel.margins(x=0)
    panel.update_datalim([(times[0], 0), (times[-1], 0)])  # even if nobody stood there
