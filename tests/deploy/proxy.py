"""Caddy, run on deploy/compose/Caddyfile."""

import subprocess
from contextlib import contextmanager

from tests.examples import ROOT
from tests.running_suite import eventually
from tests.servers import free_ports, program

CADDYFILE = (ROOT / "deploy" / "compose" / "Caddyfile").read_text()


@contextmanager
def caddy(folder, caddyfile):
    """Serve on loopback under Caddy's own authority. Gives the address, and its certificate."""
    [port, plain], log = free_ports(2), folder / "caddy.log"
    here = f"{{\n\tdefault_bind 127.0.0.1\n\thttp_port {plain}\n\thttps_port {port}"
    (folder / "Caddyfile").write_text(caddyfile.replace("{", here, 1))
    env = {"HOME": str(folder), "XDG_DATA_HOME": str(folder)}
    env |= {"DOMAIN": "localhost", "TLS": "internal"}
    with log.open("wb") as file:
        process = subprocess.Popen([program("caddy"), "run"], cwd=folder, env=env, stderr=file)
    try:
        eventually(lambda: process.poll() or "certificate obtained" in log.read_text())
        assert process.poll() is None, log.read_text()
        yield f"localhost:{port}", folder / "caddy/pki/authorities/local/root.crt"
    finally:
        process.terminate()
        process.wait(30)
