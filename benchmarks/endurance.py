"""What the job system costs and survives: `python -m benchmarks.jobs [faults] [backlog]`.

Both run a real suite on loopback with the tests' toy service, whose jobs do no work of their own.
"""

import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import psutil

from tests.platform.fault_run import fault_run
from tests.platform.toys import batch, finish, queue, start, weigh
from tests.running_suite import RunningSuite, eventually

FAULT_JOBS, KILLS = 2_000, 40
BACKLOG = 10_000


def faults(suite):
    # A short job ends before its process notices a dead worker, so some must be long.
    jobs = fault_run(suite, FAULT_JOBS, KILLS, 3, sleep_s=lambda n: 0.02 if n % 25 else 2)
    right = sum((job["result"] or {}).get("weight") == n for n, job in enumerate(jobs, start=1))
    starts = defaultdict(list)
    for line in suite.log.splitlines():
        if '"job started"' in line:
            entry = json.loads(line)
            starts[entry["job"]].append(datetime.fromisoformat(entry["time"]).timestamp())
    gaps = [later - earlier for times in starts.values() for earlier, later in pairwise(times)]
    print(f"{KILLS} processes killed; {right} of {FAULT_JOBS} jobs have their one right result")
    print(f"{len(gaps)} interruptions; longest from one start to the next {max(gaps):.1f} s")


def backlog(suite):
    lab = suite.lab("toy")
    weigh(lab)
    print(f"a whole job, request to result: {median_ms(lambda: weigh(lab)):.1f} ms")
    blockers = [start(lab, sleep_s="3600") for _ in range(2)]  # so that the queue stays as it is

    def latencies():
        queued = []
        submitting = median_ms(lambda: queued.append(queue(lab)))
        polling = median_ms(lambda: lab.get(queued[-1]))
        for path in queued:
            lab.post(f"{path}/cancel")
        return submitting, polling

    idle, began = latencies(), time.perf_counter()
    members = {f"{number}.txt": str(number) for number in range(BACKLOG)}
    path = batch(lab, "\n".join(["file", *members]), members).headers["location"]
    print(f"accepting a batch of {BACKLOG:,} files: {time.perf_counter() - began:.1f} s")
    for name, before, after in zip(("submit", "poll"), idle, latencies(), strict=True):
        print(f"{name}: {before:.1f} ms idle, {after:.1f} ms with the batch queued")

    models, began = suite.processes("model_process"), time.perf_counter()
    for blocker in blockers:
        lab.post(f"{blocker}/cancel")
    eventually(lambda: not any(model.is_running() for model in models))
    print(f"cancelling, until the process is gone: {time.perf_counter() - began:.2f} s")
    for share in (0.1, 0.4, 0.7, 1):
        while lab.get(path, headers={"prefer": "wait=1"}).json()["progress"] < share:
            pass
        print(f"{share:.0%} done after {time.perf_counter() - began:.0f} s: {memory_mb(suite)} MB")
    print(finish(lab, path)["counts"])


def median_ms(call, repeats=100):
    def once():
        began = time.perf_counter()
        call()
        return time.perf_counter() - began

    return 1000 * statistics.median(once() for _ in range(repeats))


def memory_mb(suite):
    processes = [psutil.Process(suite.launcher.pid), *suite.processes()]
    return sum(process.memory_full_info().pss for process in processes) // 1_000_000


if __name__ == "__main__":
    for name in sys.argv[1:] or ["faults", "backlog"]:
        with tempfile.TemporaryDirectory() as folder, RunningSuite(Path(folder), "toy") as running:
            {"faults": faults, "backlog": backlog}[name](running)
