import math
import os
import subprocess
import sys
from concurrent.futures import Future
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from somascope_shared.gpu_checking import Check, Side, _judge

LIBRARIES = ("torch", "safetensors", "scipy", "numba", "opencv-python-headless", "onnxruntime")
SOUND = Side([1.0, 2.0], True, 0.1, "cuda", "")


def link_with_its_needs(name, folder):
    package = metadata.distribution(name)
    for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
        if not (folder / top).exists():
            (folder / top).symlink_to(package.locate_file(top))
    for need in map(Requirement, package.requires or ()):
        if not need.marker or need.marker.evaluate({"extra": ""}):
            link_with_its_needs(need.name, folder)


def test_every_check_runs_from_a_bare_clone_with_these_libraries_and_no_weights(tmp_path):
    for name in LIBRARIES:
        link_with_its_needs(name, tmp_path)
    run = subprocess.run(
        [sys.executable, "-Sm", "benchmarks.gpu", "--size=tiny", "--device=cpu"],
        env=os.environ | {"PYTHONPATH": str(tmp_path), "SOMASCOPE_MODELS_DIR": ""},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    passed = " ".join(line for line in run.stdout.splitlines() if line.startswith("ok"))
    assert all(name in passed for name in ("GMDS pairs", "`local`", "`paper`", "Hair"))


@pytest.mark.parametrize(
    ("found", "remark"),
    [
        (SOUND._replace(values=[1.0, 2.2]), "it differs from the processor's result"),
        (SOUND._replace(values=[1.0, math.nan]), "its result is not finite"),
        (SOUND._replace(repeats=False), "a second run gave another result"),
        (SOUND._replace(device="cpu"), "it ran on cpu"),
        (
            RuntimeError("CUDA error: launch failure\nAdvice"),
            "RuntimeError: CUDA error: launch failure",
        ),
    ],
)
def test_a_check_fails_with_its_cause(found, remark):
    ours, theirs = Future(), Future()
    (ours.set_exception if isinstance(found, Exception) else ours.set_result)(found)
    theirs.set_result(SOUND)
    outcome = _judge(Check("Sums", "", {}, 0.1), "cuda", ours, theirs)
    assert (outcome.state, outcome.remark) == ("failed", remark)


@pytest.mark.parametrize(("strays", "state"), [(2, "ok"), (3, "failed")])
def test_only_the_excused_share_may_stray(strays, state):
    ours, theirs = Future(), Future()
    ours.set_result(SOUND._replace(values=[1.0] * strays + [0.0] * (100 - strays)))
    theirs.set_result(SOUND._replace(values=[0.0] * 100))
    assert _judge(Check("Sums", "", {}, 0.1, excused=0.02), "cuda", ours, theirs).state == state
