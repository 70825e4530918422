"""The cleft service as a caller meets it, through the gateway."""

import csv
import io
import json
import zipfile

import numpy as np
import pytest
from PIL import ExifTags, Image

from somascope_cleft.simulation.faces import with_drawn
from somascope_shared.pictures import encode_png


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
    assert {"aligned.png", "reconstruction.png", "heatmap.png", "filmstrip.png"} < set(job["files"])
    for address in job["files"].values():
        assert Image.open(io.BytesIO(api.get(address).content)).info == {}


@pytest.mark.parametrize(
    ("photo", "fields", "code", "field"),
    [
        (encode_png(np.full((64, 64, 3), 128, np.uint8)), {}, "no_face", "photo"),
        (b"not a photograph", {}, "unsupported_image", "photo"),
        (b"unread", {"generator": "other"}, "unknown_generator", "generator"),
        (b"unread", {"landmarks": '{"chin": [1, 2]}'}, "invalid_request", "landmarks"),
    ],
    ids=["blank", "text", "generator", "landmark"],
)
def test_a_refusal_names_the_field_and_the_cause(api, photo, fields, code, field):
    response = post(api, "score", {"photo": photo}, **fields)

    assert (response.status_code, response.json()["code"]) == (422, code)
    assert response.json()["field"].startswith(field)


def test_a_calibration_rates_later_photographs_and_is_erased_whole(suite, typical, cleft):
    lab, archive, table = suite.lab("cleft"), io.BytesIO(), ["Photograph;Patient;Rater;Rating"]
    with zipfile.ZipFile(archive, "w") as photographs:
        for n, severity in enumerate(np.linspace(0.15, 1, 10)):
            photographs.writestr(
                f"lips/{n}.jpg", saved(with_drawn(typical, "cleft", "left", severity))
            )
            table += [f"{n}.JPG;Quillon-{n};{rater};{10 - n + rater}" for rater in (0, 1)]
        photographs.writestr("lips/lost.jpg", b"not a photograph")
    files = {
        "archive": archive.getvalue(),
        "ratings": "\n".join([*table, "lost.jpg;x;0;1"]).encode(),
    }
    job = post(lab, "calibrate", files, higher_is="better").raise_for_status().json()

    result, address = job["result"], f"/v1/cleft/calibrations/{job['result']['id']}"
    assert (result["photographs"], result["patients"], result["raters"]) == (10, 10, 2)
    assert [each["code"] for each in result["refused"]] == ["unsupported_image"]
    assert result["agreement"]["mean_pearson"] == pytest.approx(1)
    assert result["correlations"][0]["spearman"]["value"] > 0.9
    assert result["accuracy"]["mean_absolute_error"] < result["accuracy"]["baseline_error"] / 2
    assert (
        len(list(csv.DictReader(io.StringIO(lab.get(job["files"]["correlations.csv"]).text)))) == 36
    )
    assert lab.get("/v1/cleft/calibrations").json()["items"] == [lab.get(address).json()]

    pair = {"before": saved(cleft), "after": saved(typical)}
    compared = post(lab, "compare", pair, calibration=result["id"]).json()["result"]
    assert compared["verdict"] == "closer_to_typical"
    assert compared["change"] < -compared["noise_band"]
    assert compared["before"]["rating"] < 6 < compared["after"]["rating"]

    stranger = suite.lab("cleft")
    assert post(stranger, "compare", pair, calibration=result["id"]).status_code == 404
    assert stranger.delete(address).status_code == 404
    assert b"Quillon" in suite.stored_bytes()
    assert lab.delete(address).status_code == 204
    assert b"Quillon" not in suite.stored_bytes()
    assert lab.get(address).status_code == 404
