"""Telling what kind of file an upload is, by its content."""

import codecs
import io
import itertools
import mmap
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
import python_calamine

from somascope_matti.formats import saved, tabled, vendors
from somascope_matti.formats.export import Export
from somascope_matti.formats.frame_arrays import NPY_MAGIC, read_npy
from somascope_matti.formats.json_frames import read_json
from somascope_matti.formats.plain import read_csv
from somascope_matti.sensor.readings import Cells
from somascope_shared.archives import Archive, with_plain_spaces
from somascope_shared.errors import Refusal, TooLarge
from somascope_shared.uploads import Upload

ZIP_MAGIC, XLS_MAGIC = b"PK", b"\xd0\xcf\x11\xe0"
MOST_TEXT_MB, MOST_WHOLE_MB = 1000, 100  # text is read a line at a time; xls and JSON at once
TELLING_LINES = 200
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
READERS = {
    r"ROW_SPACING|ASCII_DATA|^\W*DATA_TYPE": vendors.read_tekscan,
    r"Pict-No|Time/picture": vendors.read_emed,
    f"^{vendors.FOOTSCAN_FRAME}": vendors.read_footscan,
    r"^(Exercises|Platform)\W+\{|^Frequency, ?Hz": vendors.read_zebris,
    r"^SENSELS|^Sensel Width": tabled.read_xsensor,
    r"^\s*time\[secs\]": tabled.read_pliance,
}


def read_export(upload: Upload, rows: int | None = None) -> Export:
    """`rows` is the height of a frame, for a plain CSV that does not show it."""
    with upload.open() as file:
        if not _begins(file, ZIP_MAGIC):
            return _read_file(file, upload.size, rows)
        archive = Archive(replace(upload, open=lambda: file))
        names = archive.names
        if "frames.npy" in names and len(names) > 1:
            stored = (name for name in saved.MEMBERS if f"{name}.npy" in names)
            return saved.read({x: _array(archive.upload(f"{x}.npy").open()) for x in stored})
        if len(names) != 1:
            raise Refusal(
                "unsupported_recording",
                "This is an xlsx workbook. Save it as CSV, or send the vendor's own export."
                if "xl/workbook.xml" in names
                else f"The zip holds {len(names)} files. Zip one recording, or send a batch.",
            )
        member = archive.upload(names[0])
        with member.open() as content:
            return _read_file(content, member.size, rows)


def _read_file(file: IO[bytes], size: int, rows: int | None) -> Export:
    if _begins(file, NPY_MAGIC):
        return Export(format="npy", frames=_array(file))
    is_xls = _begins(file, XLS_MAGIC)
    is_json = bool(re.match(rb"(\xef\xbb\xbf)?\s*(\{\s*\"|\[\s*[\[{])", _start(file, 200)))
    most_mb = MOST_WHOLE_MB if is_xls or is_json else MOST_TEXT_MB
    if size > most_mb * 1e6:
        raise TooLarge(f"This kind of file may be {most_mb} MB at most. Export a shorter part.")
    if is_json:
        return read_json(file.read(), rows)
    lines = _sheet_lines(file) if is_xls else _text_lines(file)
    head = list(itertools.islice(lines, TELLING_LINES))
    whole: Iterable[str] = itertools.chain(head, lines)
    for sign, reader in READERS.items():
        if any(re.search(sign, line[:200]) for line in head):
            return reader(whole)
    return read_csv(whole, rows)


def _begins(file: IO[bytes], magic: bytes) -> bool:
    return _start(file, len(magic)) == magic


def _start(file: IO[bytes], count: int) -> bytes:
    start = file.read(count)
    file.seek(0)
    return start


def _array(file: IO[bytes]) -> Cells:
    """Mapped from the disk when it is there, so that an hour of frames takes no memory."""
    if isinstance(file, io.BytesIO):
        return read_npy(file.getvalue())
    with file:
        return read_npy(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _text_lines(file: IO[bytes]) -> Iterator[str]:
    # Only ASCII matters here, and Latin-1, which the vendors write, can decode any byte.
    with io.TextIOWrapper(file, "latin-1") as text:
        for line in text:
            line = _unquoted(line.removeprefix(codecs.BOM_UTF8.decode("latin-1")))
            yield line.replace("\xc2\xa0", " ").replace("\xa0", " ")  # no-break, in UTF-8 or not


def _unquoted(line: str) -> str:
    """A comma inside quotes separates nothing. Where it may mark thousands, it is no number."""
    parts = line.split('"')
    parts[1::2] = [
        part.replace(",", "'" if _THOUSANDS.fullmatch(part) else ".").replace(";", ".")
        for part in parts[1::2]
    ]
    return "".join(parts)


def _sheet_lines(file: IO[bytes]) -> Iterator[str]:
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(file)
        shown = python_calamine.SheetTypeEnum.WorkSheet, python_calamine.SheetVisibleEnum.Visible
        name = next(each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown)
        rows = _with_merged_numbers(book.get_sheet_by_name(name, load_merged_cells=True))
    except BaseException as error:
        # A damaged file can make the Rust reader panic, which is no ordinary exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise Refusal(
            "damaged_recording", "The Excel file is cut off or damaged. Export or copy it again."
        ) from None
    return (with_plain_spaces("\t".join(map(str, row))) + "\n" for row in rows)


def _with_merged_numbers(sheet: python_calamine.CalamineSheet) -> list[list[Any]]:
    """A merged number counts for each of its cells. Merged text is a title, and stands once."""
    rows: list[list[Any]] = sheet.to_python()
    origin = sheet.start or (0, 0)
    for corners in sheet.merged_cell_ranges:
        (top, left), (bottom, right) = np.subtract(corners, origin).tolist()
        inside = 0 <= top < len(rows) and 0 <= left < len(rows[top])
        if inside and isinstance(value := rows[top][left], float | int):
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [value] * len(row[left : right + 1])
    return rows
