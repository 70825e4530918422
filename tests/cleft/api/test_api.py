"""The cleft service as a caller meets it, through the gateway."""

import io
import json
import zipfile

import numpy as np
import pytest
from PIL import ExifTags, Image

from somascope_cleft.lab.simulation.faces import with_drawn
from somascope_shared.pictures import encode_png
from tests.examples import run_examples

BLANK = encode_png(np.full((64, 64, 3), 128, np.uint8))


def saved(pixels, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=92, **options)
    return buffer.getvalue()


def post(client, operation, files, **fields):
    headers = {"prefer": "wait=120"}
    return client.post(f"/v1/cleft/{operation}", files=files, data=fields, headers=headers)


def test_a_sideways_phone_photograph_is_scored_as_it_is_displayed(api, cleft, typical):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "Clinic Nine"})
    photo, landmarks = saved(np.rot90(cleft), exif=exif), json.dumps({"subnasale": [340, 540]})
    job = post(api, "score", {"photo": photo}, landmarks=landmarks).raise_for_status().json()

    result = job["result"]
    rows, columns = np.nonzero(abs(cleft - typical.astype(int)).max(2) > 40)
    assert np.hypot(columns - result["peak"][0], rows - result["peak"][1]).min() < 4
    assert result["percentile"] > 95
    assert result["side"] == "left"
    assert result["landmarks"]["subnasale"] == [340, 540]
    assert result["regions"]["upper_lip"]["percentile"] > 95
    assert result["symmetry"]["lip_height_ratio"] is None
    assert "left_bow_peak" in result["unavailable"]["symmetry.lip_height_ratio"]
    assert {"aligned.png", "reconstruction.png", "heatmap.png", "filmstrip.png"} < set(job["files"])
    for address in job["files"].values():
        assert Image.open(io.BytesIO(api.get(address).content)).info == {}


@pytest.mark.parametrize(
    ("photo", "fields", "code", "field"),
    [
        (BLANK, {}, "no_face", "photo"),
        (BLANK, {"landmarks": '{"nose_tip": [65, 2]}'}, "invalid_landmarks", "landmarks"),
        (b"not a photograph", {}, "unsupported_image", "photo"),
        (b"unread", {"generator": "other"}, "unknown_generator", "generator"),
        (b"unread", {"landmarks": '{"chin": [1, 2]}'}, "invalid_request", "landmarks"),
        (b"unread", {"exclude": "[[[1, 2], [3, 4]]]"}, "invalid_request", "exclude"),
    ],
    ids=["blank", "outside", "text", "generator", "landmark", "line"],
)
def test_a_refusal_names_the_field_and_the_cause(api, photo, fields, code, field):
    response = post(api, "score", {"photo": photo}, **fields)

    assert (response.status_code, response.json()["code"]) == (422, code)
    assert response.json()["field"].startswith(field)


def test_the_manuals_score_is_the_same_after_other_faces_and_in_a_fresh_process(
    suite, study, tmp_path, cleft
):
    (tmp_path / "face.jpg").write_bytes(saved(cleft))
    anomaly, _, side = run_examples("docs/cleft.md", suite, tmp_path).split()[-3:]

    in_a_used_worker = json.loads((study / "comparison.json").read_text())["result"]["before"]
    assert (round(float(anomaly), 3), side) == (in_a_used_worker["anomaly"], "left")
    assert (tmp_path / "pictures" / "summary.png").exists()


@pytest.fixture(scope="module")
def study(suite, tmp_path_factory, typical, cleft):
    """The folder in which the manual's comparison and calibration have run."""
    folder = tmp_path_factory.mktemp("study")
    table = ["Photograph;Patient;Rater;Vermilion;Nasal profile", "lost.jpg;x;0;1;1"]
    with zipfile.ZipFile(folder / "photos.zip", "w") as archive:
        archive.writestr("lips/lost.jpg", b"not a photograph")
        for n, severity in enumerate(np.linspace(0.3, 1, 10)):
            drawn = with_drawn(typical[::2, ::2].copy(), "cleft", "left", severity)
            archive.writestr(f"lips/{n}.jpg", saved(drawn))
            table += [f"{n};Quillon-{n};{rater};{8 - n + rater};2" for rater in (0, 1)]
    (folder / "ratings.csv").write_text("\n".join(table))
    (folder / "pre.jpg").write_bytes(saved(cleft))
    (folder / "post.jpg").write_bytes(saved(typical))
    run_examples("docs/cleft-studies.md", suite, folder)
    return folder


def test_losing_a_cleft_is_a_change_beyond_the_noise(study):
    result = json.loads((study / "comparison.json").read_text())["result"]

    assert result["verdict"] == "closer_to_typical"
    assert result["change"] < -result["noise_band"] < 0


def test_ratings_that_follow_severity_agree_with_the_score(study):
    result = json.loads((study / "study.json").read_text())["result"]

    assert (result["photographs"], result["patients"], result["raters"]) == (10, 10, 2)
    assert [each["code"] for each in result["refused"]] == ["unsupported_image"]
    assert result["agreement"]["mean_pearson"] == pytest.approx(1)
    assert result["correlations"][0]["spearman"]["value"] > 0.9
    assert result["accuracy"]["mean_absolute_error"] < result["accuracy"]["baseline_error"] / 2
    assert len((study / "study" / "correlations.csv").read_text().splitlines()) == 1 + 39
    assert "\nlips/9.jpg,Quillon-9,1.5," in (study / "study" / "scores.csv").read_text()


def test_a_calibration_serves_its_own_project_until_it_is_erased_whole(
    suite, api, study, cleft, typical
):
    calibration = json.loads((study / "study.json").read_text())["result"]["id"]
    address, photo = f"/v1/cleft/calibrations/{calibration}", {"photo": saved(cleft)}

    assert api.get("/v1/cleft/calibrations").json()["items"] == [api.get(address).json()]
    result = post(api, "score", photo, calibration=calibration).json()["result"]
    assert result["rating"] == pytest.approx(4.1, abs=1.5)  # as the raters would, at severity 0.8
    assert result["item_ratings"]["vermilion"]["rating"] == pytest.approx(result["rating"] - 2)
    assert "same mean" in result["unavailable"]["item_ratings.nasal_profile.rating"]
    result = post(api, "score", {"photo": saved(typical)}, calibration=calibration).json()["result"]
    assert (result["rating"], result["rating_clamped"]) == (10.5, "highest")

    stranger = suite.lab("cleft")
    assert post(stranger, "score", photo, calibration=calibration).status_code == 404
    assert stranger.delete(address).status_code == 404
    assert b"Quillon" in suite.stored_bytes()
    assert api.delete(address).status_code == 204
    assert b"Quillon" not in suite.stored_bytes()
    assert api.get(address).status_code == 404
