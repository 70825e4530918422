"""Numbers and dates as people spell them. What could be read in two ways is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from dateutil import parser

_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_YEAR_FIRST = re.compile(r"\d{4}")


class Numbers:
    """Reads a table's numbers, whose decimal mark the clear ones among them reveal."""

    def __init__(self, cells: Iterable[str]) -> None:
        clear = (cell for cell in cells if not _MAYBE_THOUSANDS.fullmatch(cell))
        self._marks = {match[1] for cell in clear if (match := _DECIMAL.fullmatch(cell))}

    def standard(self, cell: str) -> str:
        """The cell with a decimal point. Anything but a number is left for validation to name."""
        cell = cell.replace("−", "-")
        match = _DECIMAL.fullmatch(cell)
        if match is None:
            return cell
        if _MAYBE_THOUSANDS.fullmatch(cell) and (self._marks or {"."}) != {match[1]}:
            whole, rest = cell.split(match[1])
            raise ValueError(
                f"{cell} could be {whole}{rest} or a fraction. "
                f"Write {whole}{rest}, or add a digit: {cell}0"
            )
        return cell.replace(",", ".")


class Dates:
    """Reads a column of dates, whose order of day and month the clear ones among them reveal."""

    def __init__(self, cells: Iterable[str]) -> None:
        self._orders: set[bool] = set()
        for cell in set(cells):
            with suppress(ValueError):
                if (numbers := re.findall(r"\d+", cell)) and not _is_named(cell):
                    moment = _parse(cell, day_first=True)
                    if moment.day > 12 and not _YEAR_FIRST.match(cell):
                        self._orders.add(int(numbers[0]) == moment.day)

    def standard(self, cell: str) -> str:
        """The date, with its time if it has one, in ISO 8601."""
        orders = {False} if _YEAR_FIRST.match(cell) else self._orders or {True, False}
        readings = {_parse(cell, day_first=order) for order in orders}
        if len(readings) > 1:
            first, second = sorted(readings)
            raise ValueError(
                f"{cell} could be {first:%Y-%m-%d} or {second:%Y-%m-%d}. Write it as one of these"
            )
        return readings.pop().isoformat()


def _is_named(cell: str) -> bool:
    return re.search(r"[A-Za-z]{3}", cell) is not None


def _parse(cell: str, *, day_first: bool) -> datetime:
    """Parsed over two different defaults, so that a missing day, month or year shows."""
    with suppress(ValueError, OverflowError):
        first, second = (
            parser.parse(cell[:100], default=datetime(*default), dayfirst=day_first)  # noqa: DTZ001
            for default in ((2000, 1, 1), (2004, 3, 2))
        )
        if first == second:
            return first
    raise ValueError(f"{cell} is not a whole date. Write it as 2026-03-31 or 2026-03-31 14:30")
