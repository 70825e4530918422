"""The benchmarks are too slow for the tests, but what they leave out can be seen quickly."""

import dataclasses
import subprocess
import sys

import pytest

from benchmarks.operations import cases
from benchmarks.reporting import Target, verdicts
from somascope_shared.operations import SAMPLES, SERVICE_NAMES, load_service


@pytest.mark.parametrize("service", SERVICE_NAMES)
def test_every_operation_has_an_input_to_be_timed_with(service):
    routed = {each.name for each in load_service(service).all_operations if not each.internal}

    assert routed <= cases.cases_of(service).keys()


def test_a_new_operation_without_one_is_an_error(monkeypatch):
    matti, new = load_service("matti"), dataclasses.replace(SAMPLES, name="weigh")
    grown = dataclasses.replace(matti, operations=(*matti.operations, new))
    monkeypatch.setattr(cases, "load_service", lambda name: grown)

    with pytest.raises(LookupError, match="weigh"):
        cases.cases_of("matti")


def test_a_missed_target_is_printed_as_missed(capsys):
    verdicts([Target("Fast", 1.99, "at least", 2), Target("Small", 999, "under", 1000, "MB")])

    assert capsys.readouterr().out.splitlines()[2:4] == [
        "| Fast | 1.99× | at least 2× | **no** |",
        "| Small | 999 MB | under 1,000 MB | yes |",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_peak_memory_is_that_of_the_work_and_not_of_earlier_work():
    """In a new process, since this one may hold enough freed memory to do the work in."""
    script = (
        "from benchmarks.measuring import cost_here\n"
        "for size in (100_000_000, 1): print(cost_here(lambda: b'x' * size).peak_mb)"
    )
    large, small = map(float, subprocess.check_output([sys.executable, "-c", script]).split())

    assert large - small == pytest.approx(100, abs=10)


def test_evaluating_names_the_missing_data_before_it_runs_anything(tmp_path):
    command = ["-m", "benchmarks.evaluate", tmp_path, "matti", "--out", tmp_path / "out"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=False)

    assert done.returncode == 1
    assert f"{tmp_path}/matti/check.npz, for matti.check" in done.stderr
    assert "hair" not in done.stderr
    assert not (tmp_path / "out").exists()
