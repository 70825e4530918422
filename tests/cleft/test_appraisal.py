from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from somascope_cleft.appraisal import Appraiser
from somascope_cleft.faces.copies import mirrored
from somascope_cleft.faces.locating import locate_face
from somascope_cleft.fitting.checks import check_fit
from somascope_cleft.fitting.presets import PLANS
from somascope_cleft.lab.evaluation.trials import cropped, drawing
from somascope_cleft.lab.simulation import harmless
from somascope_cleft.lab.simulation.faces import canvas_of, with_drawn
from somascope_cleft.reports.pictures import summary
from somascope_cleft.scoring.reference import Distribution
from somascope_shared.errors import Refusal


@pytest.fixture(scope="module")
def with_cleft(appraiser, cleft):
    return appraiser.appraise(cleft)


@pytest.fixture(scope="module")
def without(appraiser, typical):
    return appraiser.appraise(typical)


def test_a_cleft_stands_out_and_its_face_alone_does_not(with_cleft, without, cleft, typical):
    assert (with_cleft.side, without.side) == ("left", None)
    assert without.percentile < 95 < with_cleft.percentile
    x, y = int(with_cleft.peak.real), int(with_cleft.peak.imag)
    assert cv2.absdiff(cleft, typical)[y - 4 : y + 4, x - 4 : x + 4].mean() > 15


def test_the_reconstruction_is_the_face_without_its_cleft(with_cleft, without):
    fit, truth = with_cleft.reconstruction, without.reconstruction.original
    on_cleft = (fit.original - truth).abs().mean(1, keepdim=True) > 0.12

    def error(image, to):
        return ((image - to).abs() * on_cleft).sum()

    assert error(fit.adapted, to=truth) < 0.5 * error(fit.adapted, to=fit.original)


def test_a_comparison_shows_both_faces_on_one_scale_of_heat(with_cleft):
    milder = replace(with_cleft, heat=with_cleft.heat / 4)
    alone, beside = summary({"a": milder}), summary({"b": with_cleft, "a": milder})

    assert (beside[: len(alone)] == summary({"b": with_cleft})).all()
    assert (beside[len(alone) :] != alone).any()


def test_adaptation_brings_the_person_back(without):
    fit = without.reconstruction
    before, after = (((x - fit.original) * fit.trust).norm() for x in (fit.frames[0], fit.adapted))

    assert after < 0.9 * before


def test_a_mirror_changes_the_side_and_not_the_score(appraiser, cleft, with_cleft):
    other = appraiser.appraise(mirrored(cleft))

    assert other.side == "right"
    assert other.anomaly == pytest.approx(with_cleft.anomaly, abs=0.15)


def test_a_small_cleft_on_both_sides_scores_between(appraiser, typical, with_cleft, without):
    small = appraiser.appraise(with_drawn(typical, "cleft", "both", 0.35))

    assert small.side == "both"
    assert without.anomaly < small.anomaly < with_cleft.anomaly


@pytest.mark.parametrize(
    ("kind", "region"),
    [("lip_pits", "lower_lip"), ("scar", "upper_lip"), ("flat_nostril", "nose")],
)
def test_an_anomaly_stands_out_in_its_own_region(appraiser, typical, kind, region):
    found = appraiser.appraise(with_drawn(typical, kind, "right", 0.8))

    assert min(found.percentile, found.regions[region].percentile) > 95
    assert max(found.regions, key=lambda name: found.regions[name].anomaly) == region
    parts = [each.anomaly for each in found.regions.values()]
    assert np.logaddexp.reduce(parts) == pytest.approx(found.anomaly, abs=1e-4)


def test_a_cleft_counts_with_no_screener_to_mark_it(appraiser, cleft, with_cleft, without):
    found = replace(appraiser, screener=None).appraise(cleft)

    assert found.anomaly > without.anomaly + 3 * appraiser.typical.noise_band
    assert abs(found.peak - with_cleft.peak) < 30


def test_a_mole_and_a_runny_nose_do_not_stand_out(appraiser, typical):
    canvas, rng = canvas_of(typical), np.random.default_rng(1)
    for draw in (harmless.draw_mole, harmless.draw_runny_nose):
        draw(canvas, rng)

    assert appraiser.appraise(canvas.picture()).percentile < 95


@pytest.mark.parametrize("shadow", harmless.SHADOWS)
def test_a_hard_shadow_does_not_stand_out_or_hide_a_cleft(appraiser, typical, cleft, shadow):
    def percentile(face, seed):
        shaded = drawing(harmless.SHADOWS[shadow], seed)(face)
        return appraiser.appraise(shaded).percentile

    assert max(percentile(typical, seed) for seed in range(4)) < 95 < percentile(cleft, 0)


def test_a_close_crop_scores_as_its_whole_face(appraiser, typical, without):
    found = appraiser.appraise(cropped(typical[::2, ::2].copy(), seed=1))

    assert found.anomaly == pytest.approx(without.anomaly, abs=appraiser.typical.noise_band)


def test_what_is_excluded_has_no_say(appraiser, typical, without):
    at = without.face.landmarks["left_bow_peak"] - 24j
    corners = [at + x + 1j * y for x, y in ((-16, -24), (60, -24), (60, 20), (-16, 20))]

    def taped(colour):
        outline = np.array([[corner.real, corner.imag] for corner in corners], np.int32)
        return cv2.fillPoly(typical.copy(), [outline], colour)

    white, blue = (
        appraiser.appraise(taped(c), None, [corners]) for c in ([235] * 3, [30, 60, 200])
    )
    assert white.percentile < 95
    assert white.anomaly == pytest.approx(blue.anomaly, abs=0.3)
    assert "left_bow_peak" in white.doubtful


def test_points_beside_a_cleft_are_in_doubt_and_a_typical_faces_are_not(with_cleft, without):
    assert "left_bow_peak" in with_cleft.doubtful
    assert "right_mouth_corner" not in with_cleft.doubtful
    assert without.doubtful == set()


@pytest.mark.parametrize("face", ["without", "with_cleft"])
def test_rounding_as_another_processor_would_barely_moves_a_score(
    appraiser, face, request, monkeypatch
):
    first = request.getfixturevalue(face)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    again = appraiser.appraise(first.face.photo.pixels)

    assert again.anomaly == pytest.approx(first.anomaly, abs=0.05)


def test_the_published_method_has_a_reference_of_its_own(appraiser, cleft, monkeypatch):
    plan = PLANS["paper"]
    begun = {name: replace(getattr(plan, name), steps=1) for name in ("inversion", "adaptation")}
    monkeypatch.setitem(PLANS, "paper", replace(plan, min_explained=-np.inf, **begun))
    published = Appraiser.load(preset="paper")
    assert published.typical.scores[-1] < appraiser.typical.scores[0]
    unfinished = published.appraise(cleft)
    assert min(unfinished.percentile, unfinished.regions["upper_lip"].percentile) > 95
    assert unfinished.side is not None


def test_a_covered_mouth_is_not_scored(appraiser, typical):
    points, covered = locate_face(typical).landmarks, typical.copy()
    covered[440:760, 190:520] = np.array([150, 190, 220]) - np.indices((320, 330, 3))[0] % 60

    with pytest.raises(Refusal) as caught:
        appraiser.appraise(covered, points)
    assert caught.value.code == "mouth_covered"


def test_a_reconstruction_unlike_the_photograph_is_a_failed_fit(without):
    fit = without.reconstruction

    with pytest.raises(Refusal, match="could not be reconstructed"):
        check_fit(replace(fit, frames={0: fit.frames[0].flip(2)}), PLANS["local"].min_explained)


@pytest.mark.parametrize(("anomaly", "percentile"), [(-9, 0), (1, 12.5), (2.5, 50), (9, 100)])
def test_a_percentile_is_the_share_of_typical_faces_below(anomaly, percentile):
    assert Distribution(scores=[1, 2, 3, 4], noise_band=0).percentile(anomaly) == percentile


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (120, 118, "within_noise"),
        (120, 110, "closer_to_typical"),
        (50, 110, "further_from_typical"),
        (80, 20, "both_typical"),
    ],
)
def test_a_change_counts_only_beyond_the_noise_and_the_typical_range(before, after, verdict):
    assert Distribution(scores=list(range(100)), noise_band=3).verdict(before, after) == verdict
