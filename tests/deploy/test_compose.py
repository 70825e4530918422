import stat
import subprocess

import pytest

from somascope_shared.operations import SERVICE_NAMES
from tests.deploy import compose
from tests.deploy.dockerfile import DOCKERFILE, IMAGES
from tests.servers import program

SECRETS = [
    "SOMASCOPE_ADMIN_KEY",
    "SOMASCOPE_INTERNAL_SECRET",
    "POSTGRES_PASSWORD",
    "REDIS_PASSWORD",
]
SEVERAL_MACHINES = {"STORES_ADDRESS": "10.0.0.5", "SOMASCOPE_FILES_URL": "s3://bucket/prefix"}


@pytest.fixture
def folder(tmp_path):
    return compose.checkout(tmp_path)


def published(services):
    return {
        (name, port.get("host_ip"), port["published"])
        for name, service in services.items()
        for port in service.get("ports", [])
    }


def test_the_dockerfile_passes_its_linter():
    run = subprocess.run([program("dockerfile-utils"), "lint", DOCKERFILE], capture_output=True)
    assert (run.returncode, run.stdout) == (0, b"")


def test_no_image_runs_as_root():
    assert set(IMAGES) == {"gateway", *SERVICE_NAMES, "worker", "worker-cuda"}
    assert {image.user for image in IMAGES.values()} == {"10001:10001"}


def test_only_the_gateway_is_published_and_only_to_this_machine(folder):
    assert published(compose.services(folder)) == {("gateway", "127.0.0.1", "8000")}


def test_all_that_serves_is_checked_restarted_and_started_after_the_migration(folder):
    services = compose.services(folder)
    assert services.pop("migrate")["restart"] == "no"
    for name, service in services.items():
        assert service["healthcheck"]["test"], name
        assert service["restart"] == "unless-stopped", name
        if "build" in service:
            assert service["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
            assert service["read_only"], name


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(folder, secret):
    run = compose.config(folder, **{secret: ""})
    assert run.returncode != 0
    assert f"{secret} is missing a value" in run.stderr


def test_made_secrets_are_private_long_different_and_never_replaced(folder):
    made = (folder / ".env").read_text()
    values = dict(line.split("=", 1) for line in made.splitlines() if line[:1].isupper())
    assert list(values) == SECRETS
    assert [len(value) for value in set(values.values())] == [48] * 4
    assert stat.S_IMODE((folder / ".env").stat().st_mode) == 0o600
    subprocess.run(["make", "--always-make", ".env"], cwd=folder, capture_output=True)
    assert (folder / ".env").read_text() == made


def test_every_process_gets_the_settings_but_only_the_secrets_that_it_uses(folder):
    services = compose.services(folder, SOMASCOPE_RETENTION_DAYS=30)

    def having(variable):
        return {name for name, x in services.items() if x["environment"].get(variable)}

    assert having("SOMASCOPE_ADMIN_KEY") == {"migrate"}
    assert having("SOMASCOPE_INTERNAL_SECRET") == {"gateway", *SERVICE_NAMES}
    assert having("SOMASCOPE_RETENTION_DAYS") == {"gateway", *SERVICE_NAMES, "worker", "migrate"}


def test_redis_refuses_a_password_that_would_break_its_url(folder):
    redis = compose.services(folder, REDIS_PASSWORD="p@ss/word")["redis"]
    shell, *arguments = redis["command"]
    env = redis["environment"] | {"PATH": str(folder)}  # so that no server can start
    run = subprocess.run([f"/bin/{shell}", *arguments], env=env, capture_output=True, text=True)
    assert run.returncode == 1
    assert "REDIS_PASSWORD goes into a URL" in run.stderr


def test_the_gpu_override_gives_the_cuda_worker_the_chosen_device(folder):
    worker = compose.services(folder, "gpu", GPU=1)["worker"]
    assert worker["build"]["target"] == "worker-cuda"
    [device] = worker["deploy"]["resources"]["reservations"]["devices"]
    assert device == {"driver": "nvidia", "device_ids": ["1"], "capabilities": ["gpu"]}


def test_the_tls_override_leaves_no_plain_way_to_the_gateway(folder):
    services = compose.services(folder, "tls", DOMAIN="lab.example.org", TLS="internal")
    assert published(services) == {("proxy", None, "80"), ("proxy", None, "443")}


def test_a_second_machine_runs_workers_alone_on_what_the_first_one_shares(folder):
    assert published(compose.services(folder, "share", **SEVERAL_MACHINES)) == {
        ("gateway", "127.0.0.1", "8000"),
        ("postgres", "10.0.0.5", "5432"),
        ("redis", "10.0.0.5", "6379"),
    }
    [(name, worker)] = compose.services(folder, "join", "gpu").items()
    assert name == "worker"
    assert "@10.0.0.5:5432/" in worker["environment"]["SOMASCOPE_DATABASE_URL"]
    assert worker["environment"]["SOMASCOPE_REDIS_URL"].endswith("@10.0.0.5:6379")


@pytest.mark.parametrize("override", ["share", "join"])
@pytest.mark.parametrize("left_out", SEVERAL_MACHINES)
def test_several_machines_need_an_address_and_a_common_file_store(folder, override, left_out):
    run = compose.config(folder, override, **SEVERAL_MACHINES | {left_out: ""})
    assert f"{left_out} is missing a value" in run.stderr
