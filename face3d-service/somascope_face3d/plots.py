"""Charts of many pairs: a distance matrix, and the ROC, DET and CMC curves."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from somascope_shared.arrays import Floats

MOST_LABELS = 40
MOST_CELLS = 600
DET_TICKS = np.array([0.01, 0.1, 1, 5, 20, 50])


def matrix_plot(distances: Floats, names: Sequence[str], title: str) -> bytes:
    axes = _axes(title, size=(7.5, 6.5))
    step = len(distances) // MOST_CELLS + 1
    colours = colormaps["viridis_r"].with_extremes(bad="lightgrey")
    extent = (0.5, len(names) + 0.5, len(names) + 0.5, 0.5)
    image = axes.imshow(distances[::step, ::step], cmap=colours, vmin=0, extent=extent)
    axes.figure.colorbar(image, label="Distance (grey: not compared)")
    axes.grid(False)
    if len(names) <= MOST_LABELS:
        places, labels = range(1, len(names) + 1), [name[-28:] for name in names]
        axes.set_xticks(places, labels, rotation=90, fontsize=8, parse_math=False)
        axes.set_yticks(places, labels, fontsize=8, parse_math=False)
    return _png(axes)


def roc_plot(false_accepts: Floats, false_rejects: Floats, least: float, title: str) -> bytes:
    """`least` is the lowest false-accept rate that the pairs can show."""
    axes = _axes(title, "False-accept rate", "True-accept rate")
    axes.semilogx(np.maximum(false_accepts, least), 1 - false_rejects)
    axes.set(xlim=(min(least, 0.1), 1), ylim=(0, 1.02))
    return _png(axes)


def det_plot(false_accepts: Floats, false_rejects: Floats, title: str) -> bytes:
    axes = _axes(title, "False accepts, %", "False rejects, %")
    ticks, labels = ndtri(DET_TICKS / 100), [f"{tick:g}" for tick in DET_TICKS]
    # A rate of zero lies infinitely far out on these axes, so it is drawn along the edge.
    edge = DET_TICKS[0] / 100
    axes.plot(*(ndtri(rate.clip(edge, 1 - edge)) for rate in (false_accepts, false_rejects)))
    axes.axline((0, 0), slope=1, color="grey", linestyle=":")
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set(xlim=(ticks[0] - 0.05, 0.3), ylim=(ticks[0] - 0.05, 0.3))
    return _png(axes)


def cmc_plot(matched: Floats, title: str) -> bytes:
    axes = _axes(title, "Rank", "Share of probes matched")
    shown = matched[:50]
    axes.plot(np.arange(1, len(shown) + 1), shown, marker=".")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(ylim=(min(shown[0] - 0.05, 0.9), 1.005))
    return _png(axes)


def _axes(title: str, x: str = "", y: str = "", size: tuple[float, float] = (5.5, 4.5)) -> Axes:
    axes = Figure(size, dpi=110, layout="constrained").add_subplot(title=title, xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    return axes


def _png(axes: Axes) -> bytes:
    buffer = io.BytesIO()
    axes.figure.canvas.print_figure(buffer, format="png", metadata={"Software": None})
    return buffer.getvalue()
