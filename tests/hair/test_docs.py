import zipfile

import pytest
from PIL import Image

from tests.examples import ROOT, blocks, run_examples
from tests.hair.scenes import scattered, shoot, with_length


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files that the examples name."""
    folder, hairs = tmp_path_factory.mktemp("examples"), scattered(side=4)
    for name, shown in (("before.jpg", hairs), ("after.jpg", with_length(hairs, slice(None), 150))):
        Image.fromarray(shoot(shown, size=(400, 400)).pixels).save(folder / name, quality=92)
    (manifest,) = blocks(ROOT / "docs/hair-studies.md", "csv")
    (folder / "visits.csv").write_text(manifest)
    with zipfile.ZipFile(folder / "photos.zip", "w") as archive:
        for row in manifest.splitlines()[1:]:
            archive.write(
                folder / ("before.jpg" if "before" in row else "after.jpg"), row.split(",")[-1]
            )
    return folder


@pytest.mark.parametrize(
    ("page", "shown"),
    [("hair", '"cut":16'), ("hair-methods", str(["cut"] * 16)), ("hair-studies", "means.csv")],
)
def test_the_examples_run(suite, folder, page, shown):
    assert shown in run_examples(f"docs/{page}.md", suite, folder)
