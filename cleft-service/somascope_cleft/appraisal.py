"""How far a nose and lip are from the same face without the anomaly."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from torch import Tensor

from somascope_cleft.faces.alignment import NOSE_AND_LIPS_TEMPLATE, AlignedFace
from somascope_cleft.faces.landmarks import Landmarks
from somascope_cleft.faces.locating import locate_face
from somascope_cleft.faces.views import Polygon
from somascope_cleft.faces.windows import Cut, Windows
from somascope_cleft.features.precision import one_thread
from somascope_cleft.features.unet import WindowNetwork
from somascope_cleft.fitting.checks import check_fit, check_in_view, regions_in_view
from somascope_cleft.fitting.presets import PLANS
from somascope_cleft.fitting.reconstruction import (
    Progress,
    Reconstruction,
    reconstruct_whole,
    reconstruct_windows,
    unreported,
)
from somascope_cleft.generators.registry import FaceModel, load_model
from somascope_cleft.scoring.places import peak_of, points_in_doubt, side_of
from somascope_cleft.scoring.reference import Distribution, load_reference, method_of
from somascope_cleft.scoring.scores import anomaly_of, heat_map, region_anomalies
from somascope_cleft.screening.atypical_pixels import Screening, load_screener, screen
from somascope_cleft.vocabulary import (
    DEFAULT_GENERATOR,
    REGIONS,
    MapName,
    Preset,
    Region,
    Side,
    preset_recipe,
)
from somascope_shared.arrays import Picture
from somascope_shared.errors import Refusal

Item = TypeVar("Item")

STANDS_OUT_SUSPECT = 0.5
"""With no reference, a face stands out if any pixel is more likely than not an anomaly."""


class Sitting(NamedTuple):
    """A photograph, and what its sender says of it, in its own pixels."""

    pixels: Picture
    landmarks: Landmarks | None = None
    excluded: Sequence[Polygon] = ()


class Score(NamedTuple):
    anomaly: float
    percentile: float | None


@dataclass(frozen=True)
class Appraisal:
    face: AlignedFace
    reconstruction: Reconstruction
    heat: Tensor
    anomaly: float
    percentile: float | None
    regions: dict[Region, Score]
    """Those that are in view."""
    peak: complex
    """In the photograph."""
    side: Side | None
    doubtful: set[str]
    """Landmarks that were found, not given, on or beside an anomaly or an excluded part."""


@dataclass(frozen=True)
class Appraiser:
    """Scores faces with one generator and one choice of settings."""

    model: FaceModel
    preset: Preset
    map_name: MapName
    typical: Distribution | None
    screener: WindowNetwork | None = field(default_factory=load_screener)
    """None leaves the generator to itself."""

    @classmethod
    def load(
        cls, generator: str = DEFAULT_GENERATOR, preset: Preset = "local", map_name: MapName = "pse"
    ) -> "Appraiser":
        model = load_model(generator)
        reference = load_reference(model, preset)
        return cls(model, preset, map_name, reference.maps[map_name] if reference else None)

    @property
    def method(self) -> str:
        return method_of(self.model, self.preset)

    def appraise(
        self,
        pixels: Picture,
        landmarks: Landmarks | None = None,
        excluded: Sequence[Polygon] = (),
        *,
        progress: Progress = unreported,
    ) -> Appraisal:
        """Align the face, draw it again without its anomaly, and measure the difference."""
        face = locate_face(pixels, landmarks, excluded, by_eyes=PLANS[self.preset].whole_face)
        return self._judge(face, self.reconstruct(face, progress), set(landmarks or ()))

    def appraise_each(
        self, items: Iterable[Item], read: Callable[[Item], Sitting]
    ) -> Iterator[Appraisal | Refusal]:
        """Many photographs, in order, each scored as it would be alone."""
        for item in items:
            try:
                yield self.appraise(*read(item))
            except Refusal as refusal:
                yield refusal.with_traceback(None)  # which would keep the whole photograph

    def reconstruct(self, face: AlignedFace, progress: Progress = unreported) -> Reconstruction:
        """One face at a time: kernels round by the size of a batch, and a fit magnifies that."""
        plan, windows = PLANS[self.preset], Windows.of([Cut.of(face)], self.model.generator.device)
        check_in_view(windows)
        if plan.whole_face:
            return reconstruct_whole([face], windows, self.model, plan, progress)
        with one_thread():
            screening = (
                screen(windows, self.screener) if self.screener else Screening.blank(windows)
            )
            return reconstruct_windows(windows, screening, self.model, plan, progress)

    @one_thread()
    def _judge(self, face: AlignedFace, fit: Reconstruction, given: set[str]) -> Appraisal:
        check_fit(fit, PLANS[self.preset].min_explained)
        heat = heat_map(fit, preset_recipe(self.preset, self.map_name))
        whole, typical = self._score(float(anomaly_of(heat))), self.typical
        by_region = dict(zip(REGIONS, region_anomalies(heat, fit)[0].tolist(), strict=True))
        regions = {
            name: self._score(by_region[name], name) for name in regions_in_view(fit.windows)
        }
        suspect = bool(fit.screening.suspect.max() > STANDS_OUT_SUSPECT)
        stands_out = typical.stands_out(whole.anomaly) if typical else suspect
        points, heat = face.framed_landmarks(), heat.cpu()
        bow = (NOSE_AND_LIPS_TEMPLATE | points)["upper_lip_top"]
        return Appraisal(
            face,
            fit,
            heat,
            whole.anomaly,
            whole.percentile,
            regions,
            complex(face.to_photo(peak_of(heat))),
            side_of(heat, bow) if stands_out else None,
            points_in_doubt(points, fit, heat if stands_out else None) - given,
        )

    def _score(self, anomaly: float, region: Region | None = None) -> Score:
        return Score(anomaly, self.typical.percentile(anomaly, region) if self.typical else None)
