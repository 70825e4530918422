"""Running the examples in the docs, as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.running_suite import KEY, environment

ROOT = Path(__file__).parents[1]
STRICT_SHELL = 'set -euo pipefail\ncurl() { command curl -sS --fail-with-body "$@"; }\n'


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run_examples(page, suite, folder):
    """Run a page's `sh` blocks in order in one shell, then its `python` blocks in one interpreter.

    `folder` is the working directory, and holds the files that they name. Gives what they printed.
    """
    env = environment(url=suite.url, key=KEY, data_dir=suite.data_dir)
    env |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}", "no_proxy": "*"}
    shell, python = ("".join(blocks(ROOT / page, language)) for language in ("sh", "python"))
    assert shell or python, f"{page} has no examples"
    printed = ""
    for command in (["bash", "-c", STRICT_SHELL + shell], [sys.executable, "-c", python]):
        run = subprocess.run(command, cwd=folder, env=env, capture_output=True)
        printed += (run.stdout + run.stderr).decode(errors="replace")
        assert run.returncode == 0, printed[-3000:]
    return printed
