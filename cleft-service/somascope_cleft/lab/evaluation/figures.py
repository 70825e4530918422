"""Measures the score on the test split and the check sets. A refusal counts as a miss."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from somascope_cleft.appraisal import Appraisal, Appraiser
from somascope_cleft.dataset import Tone, listed_faces, read_file
from somascope_cleft.lab.evaluation import trials
from somascope_cleft.lab.evaluation.metrics import intraclass_correlation
from somascope_cleft.lab.evaluation.trials import SEVERITIES, Trial
from somascope_cleft.lab.simulation.anomalies import KINDS
from somascope_cleft.lab.simulation.rehearsals import REHEARSALS
from somascope_cleft.scoring.reference import STANDS_OUT_PERCENTILE
from somascope_cleft.scoring.scores import anomaly_of, misfit_heat
from somascope_cleft.vocabulary import Side, preset_recipe
from somascope_shared.arrays import Picture
from somascope_shared.errors import Refusal
from somascope_shared.roc import Roc

Figures = Iterator[tuple[str, object]]

CHANGED_LEVELS, NEAR_PX = 12, 3


@dataclass(frozen=True)
class Outcome:
    """An appraisal without its pictures."""

    trial: Trial
    anomaly: float = -np.inf
    misfit: float = -np.inf
    """The generator's part of the anomaly."""
    percentile: float = 0
    peak_on_change: bool = False
    side: Side | None = None
    refusal: str | None = None

    @property
    def stands_out(self) -> bool:
        return self.percentile > STANDS_OUT_PERCENTILE


class Evaluation:
    """Settings are chosen with `development`, whose faces and kinds are not those of the test."""

    def __init__(
        self,
        appraiser: Appraiser,
        folder: Path,
        limit: int | None,
        repeats: int,
        *,
        development: bool = False,
    ) -> None:
        self.appraiser, self.folder, self.repeats = appraiser, folder, repeats
        self.development = development
        faces = listed_faces(folder, "reference" if development else "test")[:limit]
        self.listed, outcomes = faces, self._outcomes(trials.typical_trials(faces))
        self.refused = Counter(each.refusal for each in outcomes if each.refusal)
        self.typical = {
            f: each for f, each in zip(faces, outcomes, strict=True) if not each.refusal
        }
        self.faces = list(self.typical)

    def everything(self) -> Figures:
        yield from self.bias()
        yield from self.detection()
        yield from self.harmless()
        yield from self.repeatability()
        if not self.development:
            yield from self.other_simulator()
            yield from self.photographs()

    def bias(self) -> Figures:
        yield f"typical faces refused, beside {len(self.typical)} scored", dict(self.refused)
        groups = {tone: [f for f in self.faces if f.tone == tone] for tone in get_args(Tone)}
        groups |= {"children": [f for f in self.faces if f.child]}
        groups |= {"real": [f for f in self.faces if f.real], "all": self.faces}
        for name, faces in groups.items():
            yield f"{name}: over the 95th", _count(self.typical[f].stands_out for f in faces)
        darker, lighter = (
            [self.typical[f] for f in groups[name]] for name in ("darker", "lighter")
        )
        yield "AUROC, darker against lighter", _auroc(darker, lighter)

    def detection(self) -> Figures:
        kinds = REHEARSALS if self.development else KINDS
        drawn = self._outcomes(trials.kind_trials(self.listed, kinds, self.repeats))
        by_severity = {
            f"severity {s}": [o for o in drawn if o.trial.severity == s] for s in SEVERITIES
        }
        typical = list(self.typical.values())
        for name, group in (_by_group(drawn) | by_severity | {"pooled": drawn}).items():
            yield f"{name} ({len(group)}): AUROC", _auroc(group, typical)
            yield f"{name}: AUROC of the generator's part", _auroc(group, typical, "misfit")
        yield "drawn faces refused", dict(Counter(o.refusal for o in drawn if o.refusal))
        yield "peak on the drawing", _count(o.peak_on_change for o in drawn)

    def other_simulator(self) -> Figures:
        drawn = self._outcomes(trials.notch_trials(self.folder))
        by_grade = [[o for o in drawn if o.trial.severity == grade] for grade in (1, 2, 3)]
        for grade, group in enumerate(by_grade, 1):
            yield f"notch grade {grade} ({len(group)}): AUROC", _auroc(group, self.typical.values())
        scores = np.array([[o.anomaly for o in group] for group in by_grade])
        yield "notch: rises with grade", _count(map(all, np.diff(scores.T) > 0))
        yield "notch: peak on it", _count(o.peak_on_change for o in drawn)

    def harmless(self) -> Figures:
        marked = self._outcomes(trials.harmless_trials(self.faces[: self.repeats]))
        for name, group in _by_group(marked).items():
            yield (
                f"{name}: over the 95th, or refused",
                _count(o.stands_out or o.refusal for o in group),
            )

    def repeatability(self) -> Figures:
        faces = self.faces[: self.repeats]
        again = self._outcomes([*trials.crop_trials(faces), *trials.copy_trials(faces)])
        originals = {face.path: outcome.anomaly for face, outcome in self.typical.items()}
        for name, group in _by_group(again).items():
            pairs = [(originals[o.trial.path], o.anomaly) for o in group if not o.refusal]
            yield f"{name}: scored", _count(not o.refusal for o in group)
            yield f"{name}: ICC", intraclass_correlation(np.array(pairs))

    def photographs(self) -> Figures:
        paths = [
            self.folder / "cleft/cleftgan_sample.png",
            *sorted(self.folder.glob("photos/*.jpg")),
        ]
        for o in self._outcomes(Trial(path.name, path) for path in paths):
            found = f"anomaly {o.anomaly:.2f}, percentile {o.percentile:.1f}, side {o.side}"
            yield o.trial.group, o.refusal or found

    def _outcomes(self, tried: Iterable[Trial]) -> list[Outcome]:
        return [self._outcome(trial) for trial in tried]

    def _outcome(self, trial: Trial) -> Outcome:
        try:
            found = self.appraiser.appraise(trial.picture())
        except Refusal as refusal:
            return Outcome(trial, refusal=refusal.code)
        misfit = found.anomaly
        if self.appraiser.preset == "local":
            recipe = preset_recipe("local", self.appraiser.map_name)
            misfit = float(anomaly_of(misfit_heat(found.reconstruction, recipe)))
        hit = bool(trial.severity) and _peak_on_change(found, read_file(trial.path))
        return Outcome(trial, found.anomaly, misfit, found.percentile or 0, hit, found.side)


def _peak_on_change(found: Appraisal, plain: Picture) -> bool:
    rows, columns = np.nonzero(cv2.absdiff(plain, found.face.photo.pixels).max(2) > CHANGED_LEVELS)
    return bool((abs(columns + 0.5 + 1j * (rows + 0.5) - found.peak) <= NEAR_PX).any())


def _by_group(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    names = dict.fromkeys(outcome.trial.group for outcome in outcomes)
    return {name: [each for each in outcomes if each.trial.group == name] for name in names}


def _auroc(higher: Iterable[Outcome], lower: Iterable[Outcome], score: str = "anomaly") -> float:
    return Roc.of(*(np.array([getattr(o, score) for o in group]) for group in (lower, higher))).area


def _count(flags: Iterable[object]) -> str:
    counted = Counter(map(bool, flags))
    return f"{counted[True]} of {counted.total()}"
