"""Checks every CUDA path against the processor's result, and times both.

It needs only torch, safetensors, numpy, scipy, numba, OpenCV and ONNX Runtime, and no network.
Weights that are not in the models folder are replaced by random ones.
"""

import argparse
import sys
from typing import get_args

from somascope_shared.gpu_checking import SERVICES, Outcome, Size, run_checks

ROW = "{:<8}{:<52}{:>11}{:>10}{:>11}{:>11}{:>6}{:>8}  {}"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SERVICES, default=SERVICES)
    parser.add_argument("--size", choices=get_args(Size), default="full")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    options = parser.parse_args()
    heads = "difference", "allowed", options.device, "processor", "cores", "ratio"
    print(ROW.format("", "Times are for one face, pair or picture", *heads, ""))
    failed = False
    for outcome in run_checks(options.only, options.size, options.device):
        failed |= outcome.state == "failed"
        print(_row(outcome), flush=True)
    return failed


def _row(outcome: Outcome) -> str:
    check, ours, theirs = outcome.check, outcome.device_s, outcome.processor_s
    limits = ("" if x is None else f"{x:.2g}" for x in (outcome.difference, check.tolerance))
    times = (_spelt(seconds) if seconds else "" for seconds in (ours, theirs))
    against = (check.cores, f"{theirs / ours:.1f}x") if ours and theirs else ("", "")
    return ROW.format(outcome.state, check.name, *limits, *times, *against, outcome.remark).rstrip()


def _spelt(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


if __name__ == "__main__":
    sys.exit(main())
