"""An operator registers a StyleGAN2, scores with it by the paper's preset, and adds controls."""

from dataclasses import replace

import pytest
from click.testing import CliRunner
from PIL import Image
from safetensors.torch import load_file

from somascope.cli import main
from somascope_cleft import cohorts
from somascope_cleft.features.unet import WEIGHTS
from somascope_cleft.fitting import presets
from somascope_cleft.generators import registry
from somascope_cleft.jobs import scores
from somascope_cleft.lab.training import loop
from somascope_cleft.schemas.scores import ScoreRequest
from somascope_shared.operations import Run
from somascope_shared.pictures import encode_png
from somascope_shared.uploads import Upload
from tests.cleft.stylegan2_files import nvidia_pickle, random_state


def run(*arguments):
    return CliRunner().invoke(main, ["cleft", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def checkpoint(tmp_path, monkeypatch, model):
    """Random weights draw no face, so the check on the fit is off, and a few steps are plenty."""
    monkeypatch.setattr(registry, "models_folder", lambda _: tmp_path)
    monkeypatch.setattr("somascope_cleft.scoring.reference.models_folder", lambda _: tmp_path)
    for name, plan in presets.PLANS.items():
        short = {
            part: replace(getattr(plan, part), steps=2) for part in ("inversion", "adaptation")
        }
        monkeypatch.setitem(presets.PLANS, name, replace(plan, **short, min_explained=-1e9))
    (tmp_path / "ffhq.pkl").write_bytes(nvidia_pickle(random_state()))
    assert run("register", "tiny", tmp_path / "ffhq.pkl").exit_code == 0
    return tmp_path / "ffhq.pkl"


def test_a_registered_generator_has_percentiles_once_it_has_controls(
    checkpoint, tmp_path, monkeypatch, typical, cleft
):
    def score(**options):
        photo = Upload.of(encode_png(cleft))
        return scores.score(ScoreRequest(photo=photo, generator="tiny", **options), Run())

    folder = tmp_path / "controls"
    folder.mkdir()
    Image.fromarray(typical).save(folder / "a.jpg")
    (folder / "notes.txt").write_text("Consented controls")
    assert "20 are needed" in run("reference", folder, "--generator", "tiny").output

    monkeypatch.setattr(cohorts, "MIN_CONTROLS", 1)
    assert "notes.txt" in run("reference", folder, "--generator", "tiny").output
    limited = run("reference", folder, "--generator", "tiny", "--limit", 1).output
    assert limited.startswith("Wrote the scores of 1 controls")
    assert score().percentile == 100
    assert score(preset="paper", map="ssim").percentile is None


@pytest.mark.parametrize("name", ["pointer", "screener", "yardsticks"])
def test_training_gives_new_weights_of_the_shipped_shape(tmp_path, monkeypatch, typical, name):
    monkeypatch.setattr(loop, "BATCH", 3)
    for face, pixels in (("a", typical[::4, ::4]), ("c", typical[::4, ::-4])):
        Image.fromarray(pixels).save(tmp_path / f"{face}.png")
    table = "file,split,real_photo,child,cheek_ita\na.png,train,1,0,5\nc.png,train,1,0,5"
    (tmp_path / "faces.csv").write_text(table)
    shipped = WEIGHTS / f"{name}.safetensors"
    options = "--steps", 1, "--start", shipped, "--output", tmp_path / "new"
    assert run("train", name, tmp_path, *options).exit_code == 0

    old, new = load_file(shipped), load_file(tmp_path / "new")
    assert {name: t.shape for name, t in new.items()} == {name: t.shape for name, t in old.items()}
    assert all(t.isfinite().all() for t in new.values())
    assert not all(old[name].equal(new[name]) for name in new)


def test_a_name_is_never_reused_or_taken_as_a_path(checkpoint):
    assert run("generators").output.split() == ["mobilestylegan", "tiny"]
    assert "Choose another name" in run("register", "tiny", checkpoint).output
    assert "lower-case letters" in run("register", "../tiny", checkpoint).output
    assert "neither a file" in run("register", "other", "ffhq.pt").output
