"""The compose files, as Compose itself reads them."""

import json
import os
import shutil
import subprocess

from tests.examples import ROOT
from tests.servers import program


def checkout(folder):
    """A copy of the deployment files, with secrets made as the manual says."""
    for name in ("Makefile", "docker-compose.yml", ".env.example"):
        shutil.copy(ROOT / name, folder)
    private = shutil.ignore_patterns("*.env", "certificates")
    shutil.copytree(ROOT / "deploy", folder / "deploy", ignore=private)
    secrets = [".env", "deploy/kubernetes/site/secrets.env"]
    subprocess.run(["make", "--silent", *secrets], cwd=folder, check=True)
    return folder


def config(folder, *overrides, **variables):
    """Run `docker-compose config`, with these variables added to .env."""
    with (folder / ".env").open("a") as file:
        file.writelines(f"{name}='{value}'\n" for name, value in variables.items())
    files = ["docker-compose.yml", *(f"deploy/compose/{name}.yml" for name in overrides)]
    return subprocess.run(
        [program("docker-compose"), "config", "--format", "json"],
        cwd=folder,
        env={"HOME": str(folder), "COMPOSE_FILE": os.pathsep.join(files)},
        capture_output=True,
        text=True,
    )


def services(folder, *overrides, **variables):
    run = config(folder, *overrides, **variables)
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout.replace("$$", "$"))["services"]
