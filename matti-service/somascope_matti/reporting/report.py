"""The one-page report of a recording, and the chart of a subject's progress."""

import io
import math
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from somascope_matti.analysis.pipeline import Analysis
from somascope_matti.analysis.sway import CHI_SQUARED_95, Sway
from somascope_matti.grid import PITCH_MM
from somascope_matti.reporting.pictures import COLOURS, outline_mm
from somascope_matti.reporting.tables import MEASURES, SIDES, load_curves
from somascope_matti.schemas.measures import Assessment
from somascope_matti.schemas.sessions import SessionView

MOST_POINTS, MOST_OUTLINES = 4000, 30
UNITS = {
    "_mm_s": "mm/s", "_mm2": "mm²", "_mm": "mm", "_s": "s", "_deg": "°", "_percent": "%",
    "_per_min": "steps/min",
}  # fmt: skip
INKS = {side: "#{:02x}{:02x}{:02x}".format(*colour) for side, colour in COLOURS.items()}


def draw_report(analysis: Analysis, result: Assessment) -> bytes:
    figure = Figure(figsize=(13, 8.5), layout="constrained")
    axes = figure.subplot_mosaic("PSM;LLL" if analysis.sway else "PPM;LLL", height_ratios=[2.2, 1])
    _prints(axes["P"], analysis, result)
    if analysis.sway:
        _sway(axes["S"], analysis.sway)
    _measures(axes["M"], result)
    _loads(axes["L"], analysis)
    sensor = result.sensor
    figure.suptitle(
        f"{sensor.duration_s:.1f} s, {sensor.frames:,} frames of {sensor.rows} × {sensor.columns}. "
        f"Sensor response {sensor.response_exponent:.2f} ({sensor.response})."
    )
    return _png(figure)


def draw_progress(sessions: Sequence[SessionView]) -> bytes:
    """A panel for each measure that any session has, with a line for each test."""
    tests = list(dict.fromkeys(session.test for session in sessions))
    names = [name for name in MEASURES if any(getattr(x.measures, name) for x in sessions)]
    down = max(1, math.ceil(len(names) / 3))
    figure = Figure(figsize=(13, 2.8 * down + 0.6), layout="constrained")
    lines, first = {}, sessions[0].started_at
    span_days = max(1, (sessions[-1].started_at - first) / timedelta(days=1))
    for index, name in enumerate(names):
        panel = figure.add_subplot(
            down, 3, index + 1, title=_label(name)[0], ylabel=_label(name)[1]
        )
        for number, test in enumerate(tests):
            own = [x for x in sessions if x.test == test and getattr(x.measures, name) is not None]
            days = [(x.started_at - first) / timedelta(days=1) for x in own]
            values = [getattr(x.measures, name) for x in own]
            (lines[test],) = panel.plot(days, values, "o-", color=f"C{number % 10}")
        panel.set(xlim=(-0.05 * span_days, 1.05 * span_days), xlabel=f"days from {first:%Y-%m-%d}")
    # A test's name is the caller's text, and must not be read as mathematics.
    labels = [test.replace("$", r"\$") for test in lines]
    figure.legend(list(lines.values()), labels, loc="outside upper center", ncols=4)
    return _png(figure)


def _prints(panel: Axes, analysis: Analysis, result: Assessment) -> None:
    height, width = np.multiply(analysis.peak.shape, PITCH_MM)
    # A long walkway is laid on its side by a quarter turn, which keeps left and right.
    turned = height > 2 * width and not analysis.recording.insole
    image = np.rot90(analysis.peak, -1) if turned else analysis.peak
    extent = (0, height, width, 0) if turned else (0, width, height, 0)
    panel.imshow(image, cmap="Greys", extent=extent, vmin=0, vmax=max(0.8 * image.max(), 40))
    for step, view in list(zip(analysis.steps, result.steps, strict=True))[:MOST_OUTLINES]:
        if pose := analysis.pose_on_sensor(step.footfall):
            x, y = np.transpose(outline_mm(pose))
            panel.plot(*((height - y, x) if turned else (x, y)), color=INKS[view.side], lw=1.2)
    title = "Peak pressure and footfalls" if result.steps else "Peak pressure: no human foot found"
    panel.set(title=title, xlabel="mm", xlim=extent[:2], ylim=extent[2:])


def _sway(panel: Axes, sway: Sway) -> None:
    trace = sway.trace_mm - sway.trace_mm.mean(axis=0)
    variances, directions = np.linalg.eigh(np.cov(trace.T))
    angles = np.linspace(0, 2 * np.pi, 90)
    radii = np.sqrt(CHI_SQUARED_95 * variances.clip(0))[:, None]
    panel.plot(*trace[:: len(trace) // (5 * MOST_POINTS) + 1].T, color="0.25", lw=0.8)
    panel.plot(
        *directions @ (radii * [np.cos(angles), np.sin(angles)]), "g--", label="95 % ellipse"
    )
    reach = max(10, 1.1 * np.abs(trace).max(), 1.1 * radii.max())
    title = f"Sway, {sway.start_s:.1f} to {sway.end_s:.1f} s"
    panel.set(title=title, xlabel="mm", aspect=1, xlim=(-reach, reach), ylim=(reach, -reach))
    panel.legend(loc="upper right")


def _measures(panel: Axes, result: Assessment) -> None:
    panel.set(title="Measures")
    panel.axis("off")
    for index, name in enumerate(MEASURES):
        (label, unit), value = _label(name), getattr(result, name)
        y, ink = 0.97 - index / len(MEASURES), "0.6" if value is None else "0.1"
        panel.text(0.05, y, label, color=ink, va="top")
        panel.text(0.74, y, "–" if value is None else f"{value:g}", color=ink, va="top", ha="right")
        panel.text(0.76, y, "" if value is None else unit, color=ink, va="top")


def _loads(panel: Axes, analysis: Analysis) -> None:
    times, (loads, _) = analysis.recording.times_s, load_curves(analysis)
    totals = loads.sum(axis=1)
    usual = np.median(totals[totals > 0]) if totals.any() else 1
    stride = len(times) // MOST_POINTS + 1
    for side, load in zip(SIDES, loads.T, strict=True):
        if load.any():
            panel.plot(
                times[::stride], 100 * load[::stride] / usual, color=INKS[side], lw=1, label=side
            )
    panel.set(title="Load on each foot", xlabel="s", ylabel="% of the usual total", ylim=(0, None))
    panel.margins(x=0)
    if totals.any():
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _label(name: str) -> tuple[str, str]:
    ending = next((ending for ending in UNITS if name.endswith(ending)), "")
    return name.removesuffix(ending).replace("_", " ").capitalize(), UNITS.get(ending, "")


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100, metadata={"Software": None})
    return buffer.getvalue()
