"""The two worker images, installed afresh. `make test-images` runs these."""

import pytest

from somascope_shared.operations import SERVICE_NAMES
from tests.deploy import compose
from tests.deploy.containers import Container
from tests.deploy.stack import samples, stack, succeeded

pytestmark = [pytest.mark.images, pytest.mark.timeout(1800)]

UNRESOLVED = """
import onnxruntime, pathlib, subprocess
onnxruntime.preload_dlls()
loaded = pathlib.Path("/proc/self/maps").read_text()
provider = pathlib.Path(onnxruntime.__file__).parent / "capi/libonnxruntime_providers_cuda.so"
lines = subprocess.check_output(["ldd", provider], text=True).splitlines()
print(*{x.split()[0] for x in lines if "not found" in x and x.split()[0] not in loaded})
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with stack(tmp_path_factory.mktemp("machine")) as machine:
        yield machine


@pytest.fixture(scope="module", params=["worker", "worker-cuda"])
def worker(request, machine):
    overrides = ["gpu"] if request.param == "worker-cuda" else []
    service = compose.services(machine.folder / "checkout", *overrides)["worker"]
    service["environment"]["SOMASCOPE_DEVICE"] = "auto"  # this machine may have no GPU
    worker = Container(machine, request.param, service).start()
    worker.wait_until_healthy()
    yield worker
    worker.stop()


@pytest.mark.parametrize("service", SERVICE_NAMES)
def test_every_sample_goes_through(machine, worker, service):
    gateway = machine.client()
    assert [succeeded(gateway.post(**request)) for request in samples(gateway, service)]
    assert worker.written_outside_volumes() == set()


def test_onnx_runtime_has_cuda_in_the_cuda_image_and_lacks_only_the_hosts_driver(worker):
    device = worker.execute("python", "-c", "import onnxruntime; print(onnxruntime.get_device())")
    assert device == (0, "GPU\n" if worker.name == "worker-cuda" else "CPU\n")
    if worker.name == "worker-cuda":
        status, printed = worker.execute("python", "-c", UNRESOLVED)
        assert status == 0, printed
        assert set(printed.split()) <= {"libcuda.so.1"}
