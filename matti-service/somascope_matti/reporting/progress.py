"""The chart of a subject's measures over their sessions."""

import math
from collections.abc import Sequence
from datetime import timedelta

from matplotlib.figure import Figure

from somascope_matti.reporting.tables import MEASURES, label_of
from somascope_matti.schemas.sessions import SessionView
from somascope_shared.charts import chart

DAY = timedelta(days=1)


@chart
def draw_progress(sessions: Sequence[SessionView]) -> Figure:
    """A panel for each measure that any session has, with a line for each test."""
    tests = list(dict.fromkeys(session.test for session in sessions))
    names = [name for name in MEASURES if any(getattr(x.measures, name) for x in sessions)]
    down = max(1, math.ceil(len(names) / 3))
    figure = Figure(figsize=(13, 2.8 * down + 0.6))
    lines, first = {}, sessions[0].started_at
    span_days = max(1, (sessions[-1].started_at - first) / DAY)
    for index, name in enumerate(names):
        label, unit = label_of(name)
        panel = figure.add_subplot(down, 3, index + 1, title=label, ylabel=unit)
        for test in tests:
            own = [x for x in sessions if x.test == test and getattr(x.measures, name) is not None]
            days = [(x.started_at - first) / DAY for x in own]
            (lines[test],) = panel.plot(days, [getattr(x.measures, name) for x in own], "o-")
        panel.set(xlim=(-0.05 * span_days, 1.05 * span_days), xlabel=f"days from {first:%Y-%m-%d}")
    figure.legend(list(lines.values()), list(lines), loc="outside upper center", ncols=4)
    return figure
