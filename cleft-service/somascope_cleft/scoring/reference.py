"""The scores of typical faces, which turn an anomaly into a percentile."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self, get_args

import numpy as np
from pydantic import BaseModel

from somascope_cleft.features.unet import WEIGHTS
from somascope_cleft.generators.registry import FaceModel
from somascope_cleft.screening.atypical_pixels import SCREENER_WEIGHTS
from somascope_cleft.vocabulary import (
    REGIONS,
    MapName,
    Preset,
    Recipe,
    Region,
    Verdict,
    preset_recipe,
    with_regions,
)
from somascope_shared.model_folder import digest_of, models_folder, write_atomically

STANDS_OUT_PERCENTILE = 95
REVISION = 4
"""Raise this with any change that moves scores. Stored references and calibrations then lapse."""
MAPS: tuple[MapName, ...] = get_args(MapName)

Scores = Sequence[float]


class Distribution(BaseModel):
    scores: list[float]
    """In rising order."""
    regions: dict[Region, list[float]] = {}
    """The same for each region."""
    noise_band: float
    """Two copies of one photograph differ by less than this 95 times in 100."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def percentile(self, anomaly: float, region: Region | None = None) -> float:
        scores = self.regions[region] if region else self.scores
        ranks = (np.arange(len(scores)) + 0.5) / len(scores)
        return 100 * float(np.interp(anomaly, scores, ranks, left=0, right=1))

    def stands_out(self, anomaly: float) -> bool:
        return self.percentile(anomaly) > STANDS_OUT_PERCENTILE

    def verdict(self, before: float, after: float) -> Verdict:
        if abs(after - before) <= self.noise_band:
            return "within_noise"
        # Among typical scores, another day's light moves one face by several times the band.
        if not self.stands_out(max(before, after)):
            return "both_typical"
        return "closer_to_typical" if after < before else "further_from_typical"


class Reference(BaseModel):
    method: str
    maps: dict[MapName, Distribution]

    @classmethod
    def of(
        cls, method: str, controls: Sequence[Scores], repeats: Sequence[tuple[Scores, Scores]]
    ) -> Self:
        """From scores by `control_recipes`: each control's, and some beside their copies'."""
        by_map = np.sort(controls, axis=0).round(3).T.reshape(len(MAPS), 1 + len(REGIONS), -1)
        changes = np.diff(repeats, axis=1).reshape(len(repeats), len(MAPS), -1)[..., 0]
        bands = (1.96 * np.sqrt(np.square(changes).mean(0))).round(3)
        maps = {
            name: Distribution(
                scores=whole, regions=dict(zip(REGIONS, parts, strict=True)), noise_band=band
            )
            for name, (whole, *parts), band in zip(MAPS, by_map.tolist(), bands, strict=True)
        }
        return cls(method=method, maps=maps)


def control_recipes(preset: Preset) -> list[Recipe]:
    return [recipe for name in MAPS for recipe in with_regions(preset_recipe(preset, name))]


def method_of(model: FaceModel, preset: Preset) -> str:
    """Names all that a score depends on. Scores are comparable only when this is equal."""
    unused = {SCREENER_WEIGHTS} if preset == "paper" else set()
    ours = "".join(digest_of(path) for path in sorted({*WEIGHTS.glob("*.safetensors")} - unused))
    return (
        f"{preset}-{REVISION}-{model.digest[:12]}-{hashlib.sha256(ours.encode()).hexdigest()[:12]}"
    )


def load_reference(model: FaceModel, preset: Preset) -> Reference | None:
    """The installation's own controls if it has any, otherwise the shipped ones if they apply."""
    method = method_of(model, preset)
    paths = _path(method), WEIGHTS / f"reference-{preset}.json"
    references = (Reference.model_validate_json(p.read_bytes()) for p in paths if p.exists())
    return next((reference for reference in references if reference.method == method), None)


def save_reference(reference: Reference, path: Path | None = None) -> Path:
    path = path or _path(reference.method)
    write_atomically(path, f"{reference.model_dump_json()}\n".encode())
    return path


def _path(method: str) -> Path:
    return models_folder("cleft") / "references" / f"{method}.json"
