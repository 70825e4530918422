"""Submitting jobs while the suite's processes are killed at random."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil

from tests.platform.toys import ASYNC, weigh

VICTIMS = ("somascope worker", "model_process", "serve toy", "serve gateway", "unixsocket")


def kill_one(suite, word, rng=random):
    """SIGKILL a process of the suite whose command line has the word. False if there is none."""
    processes = suite.processes(word)
    if word == "unixsocket":  # Redis rewrites its command line
        processes = processes or suite.processes("redis.sock")
    with suppress(psutil.Error, IndexError):
        rng.choice(processes).kill()
        return True
    return False


def persistently(call):
    """What a careful caller does: repeat an idempotent request until it is answered."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if (answer := call()).status_code != 503:
                return answer.raise_for_status().json()
        time.sleep(0.1)
    raise TimeoutError


def fault_run(suite, jobs, kills, pause_s, sleep_s):
    """Job `n` weighs `n + 1` bytes. Checks that none is doubled, and gives them as they ended."""
    lab, rng = suite.lab("toy"), random.Random(0)

    def havoc():
        for turn in range(kills):
            time.sleep(rng.uniform(0.5, 1.5) * pause_s)
            if turn % len(VICTIMS) == 0:
                order = rng.sample(VICTIMS, len(VICTIMS))
            while not kill_one(suite, order[turn % len(VICTIMS)], rng):
                time.sleep(0.1)

    def submit(number):
        time.sleep(max(0, began + number / jobs * kills * pause_s - time.monotonic()))
        headers = ASYNC | {"idempotency-key": str(number)}
        content = b"x" * (number + 1)
        return persistently(lambda: weigh(lab, content, sleep_s=sleep_s(number), headers=headers))[
            "id"
        ]

    def finished(job_id):
        return persistently(lambda: lab.get(f"/v1/jobs/{job_id}", headers={"prefer": "wait=120"}))

    began, killer = time.monotonic(), threading.Thread(target=havoc, daemon=True)
    killer.start()
    with ThreadPoolExecutor(4) as pool:
        accepted = list(pool.map(submit, range(jobs)))
    killer.join(120)
    assert not killer.is_alive()
    on_record, cursor = [], ""
    while cursor is not None:
        page = persistently(lambda at=cursor: lab.get("/v1/jobs", params={"cursor": at}))
        on_record, cursor = on_record + [job["id"] for job in page["items"]], page["next"]
    assert sorted(on_record) == sorted(accepted)
    return [finished(job_id) for job_id in accepted]
