"""The function behind `calibrate`."""

from dataclasses import asdict

import numpy as np

from somascope_cleft import schemas
from somascope_cleft.appraisal import Appraiser
from somascope_cleft.jobs import load_scoring
from somascope_cleft.names import RECIPES
from somascope_cleft.scoring import anomaly_of, heat_map
from somascope_cleft.studies import calibration
from somascope_cleft.studies.chart import calibration_chart
from somascope_cleft.studies.ratings import Ratings, read_ratings
from somascope_cleft.studies.statistics import (
    Estimate,
    Values,
    krippendorff_alpha,
    mean_rater_correlation,
)
from somascope_shared.archives import Archive
from somascope_shared.errors import Refusal
from somascope_shared.operations import Run
from somascope_shared.photos import read_photo
from somascope_shared.sheets import write_csv
from somascope_shared.tables.base import new_id, now
from somascope_shared.tables.cleft import CleftCalibration


def calibrate(request: schemas.CalibrateRequest, run: Run) -> schemas.CalibrateResult:
    archive = Archive(request.archive)
    ratings = read_ratings(request.ratings, archive.find)
    appraiser, _ = load_scoring(schemas.Scoring(generator=request.generator), run)
    by_name, refused = _score_all(appraiser, archive, ratings.photographs, run)
    ratings, scores = ratings.only(set(by_name)), np.array(list(by_name.values()))
    try:
        ratings.check_enough("scorable")
    except Refusal as refusal:
        refusal.extra["refused"] = [each.model_dump() for each in refused]
        raise
    findings = calibration.calibrate(scores, ratings, higher_is_worse=request.higher_is == "worse")

    summary = _summary(request, ratings, findings)
    document, method = summary.model_dump(mode="json"), run.models["method"]
    row = CleftCalibration(id=summary.id, project=run.project, method=method, summary=document)
    run.commits.append(lambda session: session.add(row))
    run.owners.add(summary.id)
    run.files["calibration.png"] = calibration_chart(findings)
    run.files["correlations.csv"] = _correlations_table(findings)
    run.files["scores.csv"] = _scores_table(ratings, scores, findings)
    correlations = [
        asdict(recipe) | _both(pair)
        for recipe, pair in zip(RECIPES, findings.correlations, strict=True)
    ]
    return schemas.CalibrateResult.model_validate(
        document | {"correlations": correlations, "refused": refused}
    )


def _score_all(
    appraiser: Appraiser, archive: Archive, names: list[str], run: Run
) -> tuple[dict[str, list[float]], list[schemas.RefusedPhotograph]]:
    scores, refused = {}, []
    outcomes = appraiser.appraise_each(names, lambda name: read_photo(archive.upload(name)))
    for done, (name, outcome) in enumerate(outcomes, 1):
        if isinstance(outcome, Refusal):
            refused.append(
                schemas.RefusedPhotograph(photograph=name, code=outcome.code, detail=outcome.detail)
            )
        else:
            scores[name] = [anomaly_of(heat_map(outcome.reconstruction, r)) for r in RECIPES]
        run.progress(done / len(names))
    return scores, refused


def _summary(
    request: schemas.CalibrateRequest, ratings: Ratings, findings: calibration.Findings
) -> schemas.CalibrationSummary:
    errors = {
        "mean_absolute_error": round(findings.mean_absolute_error, 4),
        "baseline_error": round(findings.baseline_error, 4),
    }
    return schemas.CalibrationSummary(
        id=new_id(),
        name=request.name,
        created_at=now(),
        generator=request.generator,
        higher_is=request.higher_is,
        photographs=len(ratings.photographs),
        patients=len(set(ratings.patients)),
        raters=ratings.values.shape[1],
        agreement=schemas.RaterAgreement(
            krippendorff_alpha=krippendorff_alpha(ratings.values),
            mean_pearson=mean_rater_correlation(ratings.values),
        ),
        mapping=schemas.RatingMapping(**asdict(RECIPES[findings.column]), **asdict(findings.line)),
        accuracy=schemas.MappingAccuracy.model_validate(
            _both(findings.held_out_correlations) | errors
        ),
    )


def _both(pair: tuple[Estimate, Estimate]) -> dict[str, dict[str, float]]:
    return {"pearson": asdict(pair[0]), "spearman": asdict(pair[1])}


def _correlations_table(findings: calibration.Findings) -> bytes:
    figures = [f"{name}{end}" for name in ("pearson", "spearman") for end in ("", "_low", "_high")]
    rows = [
        [*asdict(recipe).values(), *asdict(pearson).values(), *asdict(spearman).values()]
        for recipe, (pearson, spearman) in zip(RECIPES, findings.correlations, strict=True)
    ]
    return write_csv([*asdict(RECIPES[0]), *figures], rows)


def _scores_table(ratings: Ratings, scores: Values, findings: calibration.Findings) -> bytes:
    headings = ["photograph", "consensus", "held_out_prediction"]
    headings += ["_".join(asdict(recipe).values()) for recipe in RECIPES]
    numbers = np.column_stack([findings.consensus, findings.held_out, scores]).round(3).tolist()
    return write_csv(
        headings, ([n, *row] for n, row in zip(ratings.photographs, numbers, strict=True))
    )
