"""Scores many photographs, and builds a reference from those of typical faces."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from somascope_cleft.appraisal import Appraiser, Sitting
from somascope_cleft.faces.copies import COPIES
from somascope_cleft.schemas.calibrations import RefusedPhotograph
from somascope_cleft.scoring.reference import Reference, control_recipes
from somascope_cleft.scoring.scores import anomalies_by
from somascope_cleft.vocabulary import Recipe
from somascope_shared.errors import Refusal
from somascope_shared.operations import Run

MIN_CONTROLS = 20
"""With fewer, the 95th percentile lies beyond the last of them."""
REPEATED_CONTROLS = 300
"""A few faces move far more than the rest, and a small sample misses them."""
FACES_IN_A_PART = 8
REPEATS_SHARE = 0.5  # of a reference's progress

Read = Callable[[str], Sitting]
PART = TypeAdapter(list[list[float] | dict[str, str]])


@dataclass(frozen=True)
class Cohort:
    scores: dict[str, list[float]]
    """By photograph, one for each recipe."""
    refused: list[RefusedPhotograph]


def score_cohort(
    appraiser: Appraiser,
    names: Sequence[str],
    read: Read,
    recipes: Sequence[Recipe],
    run: Run,
    purpose: str,
    span: tuple[float, float] = (0, 1),
) -> Cohort:
    """In parts that idle workers share and a restart keeps. `purpose` is unique within a job."""
    size = FACES_IN_A_PART
    parts = {f"{purpose}-{at}": names[at : at + size] for at in range(0, len(names), size)}

    def score_part(part: str) -> bytes:
        return PART.dump_json(
            [
                {"code": found.code, "detail": found.cause}
                if isinstance(found, Refusal)
                else anomalies_by(found.reconstruction, recipes)[0].tolist()
                for found in appraiser.appraise_each(parts[part], read)
            ]
        )

    start, end = span
    done = run.spread(list(parts), score_part, lambda x: run.progress(start + x * (end - start)))
    outcomes = (outcome for part in parts for outcome in PART.validate_json(done[part]))
    by_name = dict(zip(names, outcomes, strict=True))
    return Cohort(
        {name: each for name, each in by_name.items() if isinstance(each, list)},
        [RefusedPhotograph(photograph=n, **x) for n, x in by_name.items() if isinstance(x, dict)],
    )


def build_reference(
    appraiser: Appraiser, names: Sequence[str], read: Read, run: Run
) -> tuple[Reference, Cohort]:
    """Score every control, and an altered copy of each, up to a limit, to measure the noise."""
    _require(len(names), [])
    score = functools.partial(score_cohort, recipes=control_recipes(appraiser.preset), run=run)
    controls = score(appraiser, names, read, purpose="controls", span=(0, 1 - REPEATS_SHARE))
    _require(len(controls.scores), controls.refused)
    repeated = list(controls.scores)[:REPEATED_CONTROLS]

    def read_copy(name: str) -> Sitting:
        return Sitting(COPIES[repeated.index(name) % len(COPIES)](read(name).pixels))

    copies = score(appraiser, repeated, read_copy, purpose="copies", span=(1 - REPEATS_SHARE, 1))
    pairs = [(controls.scores[name], again) for name, again in copies.scores.items()]
    return Reference.of(appraiser.method, list(controls.scores.values()), pairs), controls


def _require(count: int, refused: list[RefusedPhotograph]) -> None:
    if count < MIN_CONTROLS:
        raise Refusal(
            "too_few_controls",
            f"There are {count} usable photographs; {MIN_CONTROLS} are needed.",
            refused=[each.model_dump() for each in refused],
        )
