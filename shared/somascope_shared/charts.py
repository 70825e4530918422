"""One look for every chart in the suite, and its encoding as a PNG."""

import functools
import io
import threading
from collections.abc import Callable
from typing import Any, ParamSpec

import matplotlib
import matplotlib.rcsetup
from matplotlib.figure import Figure

from somascope_shared import pictures

Arguments = ParamSpec("Arguments")


def ink(colour: pictures.Colour) -> str:
    """A colour of the pictures' palette, as matplotlib spells it."""
    return "#{:02x}{:02x}{:02x}".format(*colour)


BLUE, VERMILION, GREEN = ink(pictures.BLUE), ink(pictures.VERMILION), ink(pictures.GREEN)
ORANGE, PURPLE, SKY = ink(pictures.ORANGE), ink(pictures.PURPLE), ink(pictures.SKY)
GREY, INK = ink(pictures.GREY), ink(pictures.INK)
SERIES = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
"""The colours that a panel's lines take in turn."""

_LOOK: dict[Any, Any] = {
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=SERIES),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "figure.dpi": 100,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    # A user's name for something is text, whatever dollar signs it holds. A logarithmic axis
    # therefore needs a plain formatter, such as "{x:g}".
    "text.parse_math": False,
}
_DRAWING = threading.Lock()  # matplotlib's settings belong to the whole process


def chart(draw: Callable[Arguments, Figure]) -> Callable[Arguments, bytes]:
    """Make a function that builds a figure give a PNG of it, in the suite's look."""

    @functools.wraps(draw)
    def encoded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> bytes:
        buffer = io.BytesIO()
        with _DRAWING, matplotlib.rc_context(_LOOK):
            draw(*args, **kwargs).savefig(buffer, format="png", metadata={"Software": None})
        return buffer.getvalue()

    return encoded
