import json
import ssl
import subprocess

import httpx
import pytest

from tests.deploy.proxy import CADDYFILE, caddy
from tests.servers import free_ports, program


@pytest.mark.parametrize(
    ("tls", "expected"),
    [
        ("you@example.org", '"email": "you@example.org"'),
        ("/certificates/cert.pem /certificates/key.pem", '"key": "/certificates/key.pem"'),
    ],
)
def test_caddy_understands_each_source_of_certificates(tmp_path, tls, expected):
    (tmp_path / "Caddyfile").write_text(CADDYFILE)
    env = {"HOME": str(tmp_path), "DOMAIN": "lab.example.org", "TLS": tls}
    adapted = subprocess.check_output([program("caddy"), "adapt"], cwd=tmp_path, env=env)
    assert expected in json.dumps(json.loads(adapted))


def test_a_request_that_fails_leaves_no_subject_or_token_in_the_proxys_log(tmp_path):
    no_gateway = CADDYFILE.replace("gateway:8000", f"127.0.0.1:{free_ports(1)[0]}")
    with caddy(tmp_path, no_gateway.replace("15s", "0s")) as (address, authority):
        url = f"https://{address}/v1/matti/subjects/s-014/progress?token=a-token"
        tls = ssl.create_default_context(cafile=authority)
        assert httpx.get(url, verify=tls, trust_env=False).status_code == 502
    log = (tmp_path / "caddy.log").read_text()
    assert '"status":502' in log
    assert "s-014" not in log
    assert "a-token" not in log
