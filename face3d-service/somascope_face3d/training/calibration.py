"""The built-in calibration, from simulated studies that nothing was trained on."""

import numpy as np

from somascope_face3d.calibration import Calibration, Curve, Method
from somascope_face3d.evaluation.calibrate import calibrate
from somascope_face3d.methods import NEEDS, fused_distance
from somascope_face3d.pairs import measure_all, pair_grades
from somascope_face3d.quality import GRADES
from somascope_face3d.template import learnt, model_version
from somascope_face3d.training.template import Cohort

GMDS_SCANS = 210  # of each study; GMDS takes fifty times as long a pair as the others
# Real sensors err in ways that the simulator does not, so the published methods' distances must
# be this much clearer, either way, than simulation alone would ask.
CAUTION = 0.85


def built_in_calibration(cohorts: list[Cohort]) -> Calibration:
    calibration = Calibration(
        model_version=model_version(), curves={}, bands_mm=dict.fromkeys(GRADES, (0.5, 1.0))
    )
    studies = [(cohort.people, cohort.widened(learnt().drift)) for cohort in cohorts]
    groups: list[tuple[int | None, tuple[Method, ...]]] = [
        (None, ("fused",)),
        (3 * GMDS_SCANS, ("residual",)),
        (GMDS_SCANS, ("cascade", "gmds")),
    ]
    for scans, methods in groups:
        pairs = []
        for people, templates in ((p[:scans], t[:scans]) for p, t in studies):
            below = np.tri(len(people), k=-1, dtype=bool)
            matrices = measure_all(methods[0], templates).values()
            labels = pair_grades(templates), people[:, None] == people
            pairs.append([matrix[below] for matrix in (*labels, *matrices)])
        grades, same, *values = map(np.concatenate, zip(*pairs, strict=True))
        measures = dict(zip(NEEDS[methods[0]], values, strict=True))
        for method in methods:
            calibration = calibrate(method, measures, grades, same, calibration, 1 / CAUTION)
            for curve in calibration.curves[method].values():
                _allow_for_real_sensors(method, curve)
    return calibration


def _allow_for_real_sensors(method: Method, curve: Curve) -> None:
    def same_below(rate: float, distance: float) -> float:
        if method != "fused":
            return _scaled(method, distance, CAUTION)
        # Where odds are true, impostors reach odds of 1 / rate at no more than that rate.
        return min(distance, float(fused_distance(-np.log(rate))))

    curve.thresholds = [
        (float(f"{rate:.3g}"), float(f"{same_below(rate, distance):.5g}"))
        for rate, distance in curve.thresholds
    ]
    if (limit := curve.genuine_limit) is not None:
        if method == "fused":
            curve.genuine_limit = max(limit, float(fused_distance(np.log(0.01))))
        else:
            curve.genuine_limit = _scaled(method, limit, 1 / CAUTION)


def _scaled(method: Method, distance: float, factor: float) -> float:
    """The distance that this multiple of its millimetres would give."""
    if method == "cascade" and 1 < distance < 2:  # in the band, it is 2 - 1 / (1 + millimetres)
        return 2 - 1 / (1 + factor * (1 / (2 - distance) - 1))
    return factor * distance
