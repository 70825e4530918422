"""What the job system survives, with the tests' toy service, whose jobs do no work of their own."""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from itertools import pairwise

import httpx

from benchmarks.measuring import Plan, cost_of, median, pss_mb
from benchmarks.reporting import Target, duration, figure, paragraph, table
from benchmarks.suite import Suite, running
from tests.platform.fault_run import fault_run
from tests.platform.toys import batch, finish, queue, start, weigh
from tests.running_suite import eventually

WORKERS = 2


def faults(plan: Plan) -> list[Target]:
    count, kills = plan.size(2000, 50), plan.size(40, 3)
    with running("toy", workers=WORKERS) as suite:
        # A short job ends before its process notices a dead worker, so some must be long.
        jobs = fault_run(suite, count, kills, 3, sleep_s=lambda n: 0.02 if n % 25 else 2)
        log = suite.log
    right = sum((job["result"] or {}).get("weight") == n for n, job in enumerate(jobs, start=1))
    starts = defaultdict(list)
    for entry in (json.loads(line) for line in log.splitlines() if '"job started"' in line):
        starts[entry["job"]].append(datetime.fromisoformat(entry["time"]).timestamp())
    gaps = [later - earlier for times in starts.values() for earlier, later in pairwise(times)]
    paragraph(f"""
        While {count:,} jobs were submitted, a worker, a model process, the service, the gateway or
        Redis was killed with SIGKILL, {kills} times in random order. Redis came back empty each
        time. A running job was interrupted {len(gaps)} times.""")
    wrong = Target(
        "Jobs without exactly one result, the right one", count - right, "at most", 0, ""
    )
    title = "Longest time from an interrupted job's start to its next"
    return [wrong, Target(title, max(gaps), "at most", 15, "s")] if gaps else [wrong]


def backlog(plan: Plan) -> list[Target]:
    count, repeats = plan.size(10_000, 40), plan.size(100, 5)
    members = {f"{number}.txt": str(number) for number in range(count)}
    with running("toy", workers=WORKERS) as suite:
        lab = suite.lab("toy")
        weigh(lab)
        blockers = [start(lab, sleep_s="3600") for _ in range(WORKERS)]  # hold the queue still
        idle, began = _latencies(suite, lab, repeats), time.perf_counter()
        path = batch(lab, "\n".join(["file", *members]), members).headers["location"]
        accepting_s = time.perf_counter() - began
        queued = _latencies(suite, lab, repeats)

        models, began = suite.processes("model_process"), time.perf_counter()
        for blocker in blockers:
            lab.post(f"{blocker}/cancel")
        eventually(lambda: not any(model.is_running() for model in models))
        cancelling_s, memory_mb = time.perf_counter() - began, {}
        for share in (0.1, 0.4, 0.7, 1):
            while lab.get(path, headers={"prefer": "wait=1"}).json()["progress"] < share:
                pass
            memory_mb[f"{100 * share:.0f} % done"] = pss_mb(suite.everything())
        succeeded, working_s = finish(lab, path)["counts"]["succeeded"], time.perf_counter() - began

    paragraph(f"""
        A batch of {count:,} small files is accepted in {duration(accepting_s)}. {WORKERS} workers
        take {duration(working_s)} over it, and {succeeded:,} rows succeed. Times below are medians
        of {repeats} requests, and memory is the summed PSS of all processes.""")
    table(
        ["", "Idle", f"With {count:,} jobs queued"],
        [[name, duration(idle[name]), duration(queued[name])] for name in idle],
    )
    table(list(memory_mb), [[figure(mb, "MB") for mb in memory_mb.values()]])
    return [
        *(Target(f"{n}, against idle", queued[n] / idle[n], "at most", 2) for n in idle),
        Target("Cancelling a job, until its process is gone", cancelling_s, "at most", 1, "s"),
    ]


def _latencies(suite: Suite, lab: httpx.Client, repeats: int) -> dict[str, float]:
    def seconds(call: Callable[[], object]) -> float:
        return median(cost_of(call, suite.everything) for _ in range(repeats)).wall_s

    paths: list[str] = []
    latencies = {
        "Submitting a job": seconds(lambda: paths.append(queue(lab))),
        "Reading a job": seconds(lambda: lab.get(paths[-1])),
    }
    for path in paths:
        lab.post(f"{path}/cancel")
    return latencies
