"""How figures are printed: Markdown on standard output, and progress on standard error."""

import operator
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

_COMPARISONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    relation: Literal["at least", "at most", "under"]
    bound: float
    unit: str = "×"

    @property
    def met(self) -> bool:
        return _COMPARISONS[self.relation](self.measured, self.bound)


def figure(value: float, unit: str = "") -> str:
    """Three significant digits, or the whole number where that has more."""
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{digits}{'' if unit in ('', '×') else ' '}{unit}"


def duration(seconds: float) -> str:
    return figure(seconds, "s") if seconds >= 1 else figure(1000 * seconds, "ms")


def say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


def paragraph(text: str) -> None:
    if text:
        lines = textwrap.wrap(" ".join(text.split()), 100, break_on_hyphens=False)
        print(*lines, sep="\n", end="\n\n", flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    print("\n".join(lines), end="\n\n", flush=True)


def verdicts(targets: Sequence[Target]) -> None:
    if not targets:
        return
    table(
        ["Target", "Measured", "Asked", "Met"],
        [
            [
                target.what,
                figure(target.measured, target.unit),
                f"{target.relation} {figure(target.bound, target.unit)}",
                "yes" if target.met else "**no**",
            ]
            for target in targets
        ],
    )
