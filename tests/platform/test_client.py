import socket

import pytest

from somascope.client import Client
from somascope.errors import AccessDenied, Refused, StillRunning, Unreachable
from tests.platform.toys import zipped
from tests.running_suite import KEY


@pytest.fixture
def client(suite):
    with Client(suite.url, KEY) as connected:
        yield connected


def test_paths_bytes_and_options_go_in_and_files_come_out(client, tmp_path):
    (path := tmp_path / "a.txt").write_text("feather")
    seen = []
    inputs = {"file": path, "extras": [("x", b"1"), path], "scale": 2, "box": [1, 2], "trick": None}
    job = client.run("toy.weigh", inputs, progress=seen.append)
    assert (job.result["weight"], job.result["box"]) == (14, [1, 2])
    assert (job.result["extras"], seen[-1]) == (["x", "a.txt"], 1)
    assert [file.read_text() for file in client.download(job, tmp_path / "out")] == ["feather"]


def test_a_batch_is_submitted_awaited_and_saved(client, tmp_path):
    batch = client.submit_batch("toy.weigh", zipped({"a": "abc"}), b"file\na\n", scale=2)
    assert client.wait_for_batch(batch.id).counts["succeeded"] == 1
    assert ",6.0," in client.save(f"/v1/batches/{batch.id}/results.csv", tmp_path / "r").read_text()


def test_each_failure_has_its_exception(suite, client):
    with pytest.raises(Refused, match="file: It cannot be weighed"):
        client.run("toy.weigh", {"file": b"x", "trick": "refuse"})
    with pytest.raises(StillRunning):
        client.wait(client.submit("toy.weigh", {"file": b"x", "sleep_s": 1}).id, timeout_s=0)
    with Client(suite.url, "wrong") as stranger, pytest.raises(AccessDenied):
        stranger.submit("toy.weigh", {"file": b"x"})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with Client(url, KEY, retries=1) as lost, pytest.raises(Unreachable):
            lost.submit("toy.weigh", {"file": b"x"})
