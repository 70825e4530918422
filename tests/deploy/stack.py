"""`docker compose up`, but for the workers, on a real PostgreSQL."""

from contextlib import contextmanager

from psycopg import sql
from sqlalchemy import make_url

from somascope_shared.operations import SERVICE_NAMES
from tests import servers
from tests.deploy import compose
from tests.deploy.containers import Container, Machine

APIS = ("gateway", *SERVICE_NAMES)
AWKWARD_PASSWORD = "p@ss/w:rd #1 100% $HOME?"


@contextmanager
def stack(folder):
    """A `Machine` on which Redis, the gateway and the four services are healthy."""
    (folder / "checkout").mkdir()
    services = compose.services(
        compose.checkout(folder / "checkout"),
        "tls",
        POSTGRES_PASSWORD=AWKWARD_PASSWORD,
        DOMAIN="localhost",
        TLS="internal",
    )
    servers.program("redis-server")
    with (
        servers.postgres(folder) as url,
        Machine(folder, services, postgres=make_url(url).port) as machine,
    ):
        _set_up_as_its_image_would(url, services["postgres"]["environment"])
        Container(machine, "redis").start().wait_until_healthy()
        Container(machine, "migrate").run()
        for name in APIS:
            Container(machine, name).start().wait_until_healthy()
        yield machine


def _set_up_as_its_image_would(url, variables):
    user, password = sql.Identifier(variables["POSTGRES_USER"]), variables["POSTGRES_PASSWORD"]
    servers.execute(url, sql.SQL("CREATE DATABASE {}").format(user))
    servers.execute(url, sql.SQL("ALTER USER {} PASSWORD {}").format(user, password))


def samples(api, service):
    """Have a worker simulate the service's samples, and give each as arguments for `api.post`."""
    job = succeeded(api.post(f"/v1/{service}/samples"))
    for sample in job["result"]["samples"]:
        files = [
            (x["field"], (x["name"], api.get(job["files"][x["file"]]).content))
            for x in sample["files"]
        ]
        request = {"url": f"/v1/{service}/{sample['operation']}"}
        if files[0][0] is None:
            body = {"content": files[0][1][1], "headers": {"content-type": "application/x-npy"}}
            yield request | body | {"params": sample["options"]}
        else:
            yield request | {"data": sample["options"], "files": files}


def succeeded(response):
    assert response.status_code == 200, response.text
    return response.json()
