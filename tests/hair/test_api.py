"""Through the gateway, to a real worker."""

import io

import pytest
from PIL import Image

from somascope_hair.demo import samples
from tests.hair.scenes import png, scattered, shoot, skin

SCALE = {"um_per_px": "12"}


@pytest.fixture(scope="module")
def photo():
    return png(shoot(scattered(width_um=[28] * 5 + [80] * 20)))


def test_detect_gives_hairs_measures_and_a_picture(api, photo):
    job = api.post("/v1/hair/detect", files={"image": photo}, data=SCALE).raise_for_status().json()
    result = job["result"]
    assert (len(result["hairs"]), result["terminal_count"], result["vellus_count"]) == (25, 20, 5)
    assert result["length_um"]["median"] == pytest.approx(500, abs=15)
    assert result["hairs"][-1]["angle_deg"] == pytest.approx(23, abs=5)
    assert job["provenance"]["models"]["hair/default"].startswith("sha256:")
    assert Image.open(io.BytesIO(api.get(job["files"]["overlay.png"]).content)).width == 800


def test_the_terminal_limit_can_be_moved(api, photo):
    answer = api.post(
        "/v1/hair/detect", files={"image": photo}, data=SCALE | {"terminal_um": "120"}
    )
    assert answer.json()["result"]["vellus_count"] == 25


@pytest.mark.parametrize("method", ["assignment", "correlation"])
def test_the_demo_pair_is_tracked(api, method):
    (sample,) = samples()
    files = [(field, (name, content)) for field, name, content in sample.files]
    job = api.post("/v1/hair/track", files=files, data={**sample.options, "method": method}).json()
    assert job["result"]["fates"]["cut"] > 20
    assert "Simulated" in sample.describe(job["result"])
    assert set(job["files"]) == {"overlay.png", "skin.png"}
    cut = next(hair for hair in job["result"]["hairs"] if hair["fate"] == "cut")
    assert (cut["evidence"]["psr"] is not None) == (method == "correlation")


def test_two_different_sites_are_refused(api, photo):
    files = {"before": photo, "after": png(shoot(scattered(1), skin(1)))}
    answer = api.post("/v1/hair/track", files=files, data=SCALE)
    assert (answer.status_code, answer.json()["code"]) == (422, "different_sites")


@pytest.mark.parametrize(
    ("change", "field", "code"),
    [
        ({"after": b"not a picture"}, "after", "unsupported_image"),
        ({"um_per_px": "0.012"}, "um_per_px", "invalid_request"),
        ({"after_um_per_px": "2"}, "after", "unusable_photo"),
        ({"roi": "1,2,3"}, "roi", "invalid_request"),
        ({"reference": "900,900,10,10"}, "reference", "empty_region"),
        ({"model": "absent"}, "model", "unknown_model"),
        ({"model": "../default"}, "model", "invalid_request"),
        ({"filter": "phase_only"}, None, "invalid_request"),
    ],
)
def test_bad_input_is_refused_by_name(api, photo, change, field, code):
    fields = {"before": photo, "after": photo, **SCALE, **change}
    files = {name: value for name, value in fields.items() if isinstance(value, bytes)}
    data = {name: value for name, value in fields.items() if name not in files}
    problem = api.post("/v1/hair/track", files=files, data=data).json()
    assert (problem["status"], problem["code"], problem.get("field")) == (422, code, field)
