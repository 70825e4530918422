"""The folder of typical faces that training, the shipped reference and evaluation read."""

import csv
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from somascope_shared.arrays import Picture
from somascope_shared.photos import read_photo
from somascope_shared.uploads import Upload

Part = Literal["training", "reference", "test"]
Tone = Literal["darker", "middle", "lighter"]
REFERENCE_SHARE = 0.4
DARKER_ITA_DEG, LIGHTER_ITA_DEG = 10, 41  # the usual bounds of "brown" and "light"


@dataclass(frozen=True)
class ListedFace:
    path: Path
    real: bool
    child: bool
    skin_ita_deg: float
    """Individual typology angle: lower is darker."""

    @property
    def darker(self) -> bool:
        return self.skin_ita_deg < DARKER_ITA_DEG

    @property
    def tone(self) -> Tone:
        lighter = self.skin_ita_deg > LIGHTER_ITA_DEG
        return "darker" if self.darker else "lighter" if lighter else "middle"


def listed_faces(folder: Path, part: Part) -> list[ListedFace]:
    """The faces that `faces.csv` lists, in a fixed shuffled order.

    Its train split is divided by person, so that percentiles come from faces the network never
    saw. Faces under `noncommercial/` are only ever scored.
    """
    with (folder / "faces.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if _part(row) == part]
    return [
        ListedFace(
            folder / row["file"],
            row["real_photo"] == "1",
            row["child"] == "1",
            float(row["cheek_ita"]),
        )
        for row in np.random.default_rng(0).permutation(np.array(rows))
    ]


def read_file(path: Path) -> Picture:
    return read_photo(Upload.of(path.read_bytes(), field=path.name))


def _part(row: dict[str, str]) -> Part | None:
    if row["split"] == "test":
        return "test"
    if "noncommercial" in row["file"]:
        return None
    person = Path(row["file"]).stem.split("_")[0] if row["real_photo"] == "1" else row["file"]
    return "reference" if zlib.crc32(person.encode()) / 2**32 < REFERENCE_SHARE else "training"
