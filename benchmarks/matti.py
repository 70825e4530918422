"""The mat service: a frame beside plain torch, sixteen live mats, and an hour's session."""

import asyncio
import itertools
import json
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import aiohttp
import numpy as np
import psutil
import uvloop

from benchmarks.measuring import Cost, Plan, cost_of, cpu_seconds, median, race
from benchmarks.reporting import Target, duration, figure, paragraph, table
from benchmarks.suite import Suite, running
from somascope_matti.feet.candidates import Method
from somascope_matti.feet.finding import find_feet
from somascope_matti.feet.network import Network
from somascope_matti.lab.evaluation.frames import Labelled
from somascope_matti.lab.simulation.mat import Mat
from somascope_matti.lab.simulation.movement import Person, film, quiet_sway
from somascope_matti.lab.simulation.scenes import Repertoire
from somascope_matti.methods import SHIPPED, load_method
from somascope_matti.sensor.readings import Sensor
from somascope_shared.arrays import encode_npy

RATE_HZ = 60
PLAIN = "The same weights in torch, on whole frames"

Device = dict[str, str]
Reel = list[bytes]


def frames(plan: Plan) -> list[Target]:
    """Frames with two feet, one at a time on one thread."""
    import torch

    from somascope_matti.lab.training import models

    finder, judge = models.load(SHIPPED)
    in_torch = Network(
        lambda planes: finder(torch.from_numpy(planes)).numpy(),
        lambda *inputs: [x.numpy() for x in judge(*map(torch.from_numpy, inputs))],
    )
    rng, everywhere = np.random.default_rng(plan.seed), np.arange(56)
    labelled = Labelled.simulate(Repertoire.shipped(rng), plan.size(30, 10), rng)
    standing = labelled.frames[np.isfinite(labelled.feet[:, :, 0]).all(axis=1)]
    body = encode_npy(standing)

    def in_process(method: Method) -> Callable[[], object]:
        return lambda: [find_feet(Sensor().read(cells), method) for cells in standing]

    with running("matti", workers=1) as suite, torch.inference_mode():
        _warm(suite)
        ways = {
            "`network`": in_process(load_method("network")),
            "`network`, posted through the gateway": lambda: suite.api.post(
                "/v1/matti/frames", content=body
            ).raise_for_status(),
            PLAIN: in_process(lambda frame: in_torch.search(frame, everywhere, everywhere)),
            "`discriminant`": in_process(load_method("discriminant")),
        }
        runners = {name: partial(cost_of, way, suite.with_caller) for name, way in ways.items()}
        costs = race(plan.size(5, 3), runners)
    each_s = {name: median(rounds).cpu_s / len(standing) for name, rounds in costs.items()}
    paragraph(f"Processor time for a 56 x 56 frame with two feet, over {len(standing)} frames.")
    table(["Method", "A frame"], [[name, duration(seconds)] for name, seconds in each_s.items()])
    return [
        Target(f"{name}, against plain torch", each_s[PLAIN] / seconds, "at least", 2)
        for name, seconds in each_s.items()
        if "network" in name
    ]


def mats(plan: Plan) -> list[Target]:
    """Mats streaming at 60 Hz through the gateway, each recording a session."""
    reels = [_reel(plan.seed + number, walking=number == 0) for number in range(4)]
    runs = [(16, plan.size(300, 15), False), (8, plan.size(20, 5), True)]
    rows, targets = [], []
    with running("matti", workers=1) as suite:
        _warm(suite)
        for count, seconds, disturbed in runs:
            name = f"{count} mats for {seconds} s"
            name += ", beside a flooding mat and a stalled subscriber" * disturbed
            pairs = [_start_session(suite) for _ in range(count)]
            devices = [device for device, _ in pairs]
            with _disturbance(suite, devices[0], reels[0]) if disturbed else nullcontext():
                delays_ms, memory_mb, each_ms = _stream(suite, devices, reels, seconds)
            time.sleep(1.5)
            stored = sum(suite.api.get(session).json()["frames"] for _, session in pairs)
            lost, delays = len(delays_ms) - stored, np.percentile(delays_ms, [50, 99, 100])
            rows.append([
                name,
                f"{lost} of {len(delays_ms):,}",
                *(figure(delay, "ms") for delay in delays),
                f"{memory_mb[0]:.0f} to {memory_mb[-1]:.0f} MB",
                ", ".join(f"{ms:.2f}" for ms in each_ms),
            ])  # fmt: skip
            targets.append(Target(f"{name}: frames lost", lost, "at most", 0, ""))
            targets.append(Target(f"{name}: p99", delays[1], "under", 25, "ms"))
    paragraph(
        "One mat in four is walking. A delay runs from when a frame was due to its answer. Memory"
        " is of the service and the gateway, from a tenth of the way through to the end."
    )
    costs = "Processor ms a frame: service, gateway, sender"
    table(["Run", "Frames lost", "Median delay", "p99", "Worst", "Memory", costs], rows)
    return targets


def long_walk(suite: Suite, seed: int, minutes: int) -> tuple[Cost, dict]:
    """Post a walk at 60 Hz, and stop its session. Gives what stopping cost, and the session."""
    reel, (device, session) = _reel(seed, walking=True), _start_session(suite)
    for start in range(0, minutes * 60 * RATE_HZ, 3600):
        _post(suite, device, reel, range(start, start + 3600))

    def stop() -> None:
        job = suite.api.post(f"{session}/stop", headers={"prefer": "wait=0"}).json()
        while job["status"] in ("queued", "running"):
            time.sleep(0.1)
            job = suite.api.get(f"/v1/jobs/{job['id']}").json()

    cost, stored = cost_of(stop, suite.everything), suite.api.get(session).json()
    assert stored["measures"], stored
    return cost, stored


def hour(plan: Plan) -> list[Target]:
    minutes = plan.size(60, 2)
    with running("matti", workers=1) as suite:
        cost, stored = long_walk(suite, plan.seed, minutes)
    paragraph(
        f"{minutes} minutes of walking ({stored['frames']:,} frames,"
        f" {stored['measures']['step_count']:,} steps) take {duration(cost.wall_s)} from stopping"
        f" the session to its report, and {duration(cost.cpu_s)} of processor."
    )
    return [Target(f"Analysing {minutes} minutes", cost.wall_s, "under", 60, "s")]


def _warm(suite: Suite) -> None:
    suite.api.post("/v1/matti/frames", content=encode_npy(np.zeros((56, 56)))).raise_for_status()


@contextmanager
def _disturbance(suite: Suite, watched: Device, reel: Reel) -> Iterator[None]:
    """A subscriber that never reads, and a mat that posts as fast as it is answered."""
    (device, _), over = _start_session(suite), threading.Event()

    def flood() -> None:
        for start in itertools.count(0, 600):
            if over.is_set():
                return
            _post(suite, device, reel, range(start, start + 600))

    flooding = threading.Thread(target=flood)
    with suite.api.stream("GET", f"/v1/matti/devices/{watched['id']}/events?cells=true"):
        flooding.start()
        try:
            yield
        finally:
            over.set()
            flooding.join()


def _post(suite: Suite, device: Device, reel: Reel, indices: range) -> None:
    body = b"".join(_record(reel, index) for index in indices)
    suite.api.post(f"/v1/matti/devices/{device['id']}/frames", content=body).raise_for_status()


def _start_session(suite: Suite) -> tuple[Device, str]:
    device = suite.api.post("/v1/matti/devices", json={"name": "mat", "mirrored": False}).json()
    session = {"device": device["id"], "subject": "s1", "test": "benchmark"}
    return device, suite.api.post("/v1/matti/sessions", json=session).headers["location"]


def _reel(seed: int, *, walking: bool) -> Reel:
    """Eleven seconds on a worn mat, which is ten strides of the walk, to play in a loop."""
    rng = np.random.default_rng(seed)
    person = Person(heading_deg=rng.uniform(0, 360))
    movement = person.walking(treadmill=True) if walking else person.standing(0.45, quiet_sway(rng))
    times = 3 + np.arange(11 * RATE_HZ) / RATE_HZ
    return [cells.tobytes() for cells in film(movement, Mat.aged(rng), times, rng)]


def _record(reel: Reel, index: int) -> bytes:
    return struct.pack("<d", index / RATE_HZ) + reel[index % len(reel)]


def _stream(
    suite: Suite, devices: list[Device], reels: list[Reel], seconds: int
) -> tuple[list[float], list[float], list[float]]:
    """Each frame's delay, the servers' memory at times, and each process's cost for a frame."""
    servers, memory_mb = [suite.server("matti"), suite.server("gateway")], []

    def weigh() -> None:
        memory_mb.append(sum(server.memory_info().rss for server in servers) / 1e6)

    before = cpu_seconds(processes := [*servers, psutil.Process()])
    delays_ms = uvloop.run(_stream_all(suite.url, devices, reels, seconds, weigh))
    used_s = [after - before[pid] for pid, after in cpu_seconds(processes).items()]
    return delays_ms, memory_mb, [1000 * used / len(delays_ms) for used in used_s]


async def _stream_all(
    url: str, devices: list[Device], reels: list[Reel], seconds: int, weigh: Callable[[], None]
) -> list[float]:
    """Each answer's delay from when its frame was due, so that falling behind counts."""
    delays_ms: list[float] = []
    start, total = time.monotonic() + 1, seconds * RATE_HZ

    async def mat(http: aiohttp.ClientSession, number: int) -> None:
        device, first = devices[number], start + number / len(devices) / RATE_HZ
        address, key = f"{url}/v1/matti/devices/{device['id']}/stream", device["key"]
        async with http.ws_connect(address, headers={"authorization": f"Bearer {key}"}) as socket:

            async def send() -> None:
                for index in range(total):
                    await asyncio.sleep(first + index / RATE_HZ - time.monotonic())
                    await socket.send_bytes(_record(reels[number % len(reels)], index))

            sending = asyncio.create_task(send())
            for _ in range(total):
                answer = json.loads(await socket.receive_str())
                delays_ms.append(1000 * (time.monotonic() - first - answer["t"]))
            await sending

    async def watch() -> None:
        for _ in range(10):
            await asyncio.sleep(seconds / 10)
            weigh()

    async with asyncio.timeout(seconds + 60), aiohttp.ClientSession() as http:
        await asyncio.gather(watch(), *(mat(http, number) for number in range(len(devices))))
    return delays_ms
