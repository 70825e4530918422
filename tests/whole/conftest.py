import io
import shutil

import pytest
from PIL import Image

from somascope_shared.samples import samples_of

MANIFEST = """\
before,after,um_per_px,subject
s01/before.jpg,s01/after.jpg,12,s01
s02/before.jpg,s02/after.jpg,,s02
"""


@pytest.fixture(scope="module")
def openapi(suite):
    return suite.client().get("/openapi.json").json()


@pytest.fixture(scope="session")
def _shave_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for field, _, content in samples_of("hair")[0].files:
        for place in (folder, folder / "s01", folder / "s02"):
            place.mkdir(exist_ok=True)
            Image.open(io.BytesIO(content)).save(place / f"{field}.jpg", quality=92)
    (folder / "manifest.csv").write_text(MANIFEST)
    archive = shutil.make_archive(tmp_path_factory.mktemp("zip") / "photographs", "zip", folder)
    shutil.move(archive, folder)
    return folder


@pytest.fixture
def study_folder(_shave_study, tmp_path):
    """A simulated shave at 12 µm a pixel, under the names that the docs use."""
    return shutil.copytree(_shave_study, tmp_path / "study")
