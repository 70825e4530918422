"""The compose file's services, each started from no more than its image would hold."""

import json
import ssl
import struct
import sys

import httpx
import pytest
from websockets.sync.client import connect

from somascope_shared.operations import SERVICE_NAMES
from tests.deploy.containers import Container
from tests.deploy.proxy import CADDYFILE, caddy
from tests.deploy.stack import APIS, samples, stack, succeeded

INSTALLED = """
import pkgutil
print(*(x.name for x in pkgutil.iter_modules() if x.ispkg))
"""
LOAD_ADMISSIONS = """
import pkgutil, sys
from somascope_shared.operations import load_service
[pkgutil.resolve_name(x.admit) for x in load_service(sys.argv[1]).operations if x.admit]
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with stack(tmp_path_factory.mktemp("machine")) as machine:
        yield machine


@pytest.fixture(scope="module")
def gateway(machine):
    return machine.client()


@pytest.mark.parametrize("name", APIS)
def test_an_api_image_holds_its_own_code_and_no_library_that_only_workers_use(machine, name):
    packages = set(machine.containers[name].execute("python", "-c", INSTALLED)[1].split())
    ours = {x for x in packages if x.startswith("somascope")}
    assert ours == {"somascope", "somascope_shared", f"somascope_{name}"}
    assert "torch" not in packages
    assert ("numpy" in packages) == (name == "matti")


@pytest.mark.parametrize("name", SERVICE_NAMES)
def test_each_service_takes_jobs_with_what_its_image_holds(machine, gateway, name):
    assert machine.containers[name].execute("python", "-c", LOAD_ADMISSIONS, name) == (0, "")
    job = gateway.post(f"/v1/{name}/samples", headers={"prefer": "respond-async"})
    assert job.status_code == 202, job.text
    assert succeeded(gateway.post(f"{job.headers['location']}/cancel"))["status"] == "cancelled"


def test_a_job_goes_through_and_into_a_backup_with_nothing_written_to_an_image(machine, gateway):
    """The worker borrows this environment's libraries. test_worker_images.py installs its own."""
    worker = Container(machine, "worker", libraries=sys.prefix)
    assert not worker.is_healthy()
    worker.start("--only", "hair").wait_until_healthy()
    [shave] = samples(gateway, "hair")
    job = succeeded(gateway.post(**shave))
    assert job["result"]["fates"]["cut"] > 10
    worker.stop()

    machine.containers["migrate"].run("backup", "/tmp/backup")
    saved = [
        x.read_bytes() for x in (machine.folder / "volumes").glob("*/backup/**/*") if x.is_file()
    ]
    assert all(gateway.get(path).content in saved for path in job["files"].values())
    for name, container in machine.containers.items():
        assert container.written_outside_volumes() == set(), name


def test_a_request_a_websocket_and_events_pass_through_the_tls_proxy(machine, gateway, tmp_path):
    with caddy(tmp_path, machine.on_loopback(CADDYFILE)) as (address, authority):
        tls = ssl.create_default_context(cafile=authority)
        options = {"headers": gateway.headers, "verify": tls, "trust_env": False, "timeout": 200}
        with httpx.Client(base_url=f"https://{address}", **options) as api:
            mat = api.post("/v1/matti/devices", json={"name": "Gym"}).raise_for_status().json()
            path = f"/v1/matti/devices/{mat['id']}"
            key = {"authorization": f"Bearer {mat['key']}"}
            options = {"ssl": tls, "additional_headers": key, "proxy": None, "open_timeout": 200}
            with (
                connect(f"wss://{address}{path}/stream", **options) as stream,
                api.stream("GET", f"{path}/events") as events,
            ):
                stream.send(struct.pack("<d", 1.5) + bytes(56 * 56))
                assert json.loads(stream.recv())["t"] == 1.5
                event = next(line for line in events.iter_lines() if line.startswith("data:"))
                assert json.loads(event.removeprefix("data:"))["t"] == 1.5
