import csv
import io
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")


def write_csv(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    """A CSV in which text stays text: a cell that a spreadsheet would run starts with `'`."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_cell, headings))
    writer.writerows(map(_cell, row) for row in rows)
    text = buffer.getvalue()
    # Excel reads anything beyond ASCII rightly only after a byte-order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value
