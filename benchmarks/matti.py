"""Speed of the matti service: `python -m benchmarks.matti frames|mats|hour`."""

import asyncio
import io
import itertools
import json
import struct
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import aiohttp
import click
import numpy as np

from somascope_matti.evaluation.frames import Labelled
from somascope_matti.feet import find_feet
from somascope_matti.methods import SHIPPED, load_method
from somascope_matti.network import Network
from somascope_matti.sensor import Sensor
from somascope_matti.simulation.mat import Mat
from somascope_matti.simulation.movement import Person, film, quiet_sway
from somascope_matti.simulation.scenes import Repertoire
from tests.running_suite import RunningSuite

RATE_HZ = 60


@click.group()
def main() -> None:
    pass


@main.command()
def frames() -> None:
    """One frame at a time on one thread: as served, and the same weights plainly in torch."""
    import torch

    from somascope_matti.training import models

    torch.set_num_threads(1)
    finder, judge = models.load(SHIPPED)
    in_torch = Network(
        lambda planes: finder(torch.from_numpy(planes)).numpy(),
        lambda *inputs: [x.numpy() for x in judge(*map(torch.from_numpy, inputs))],
    )
    everywhere = np.arange(56)
    methods = {
        "network": load_method("network"),
        "torch, whole frames": lambda frame: in_torch.search(frame, everywhere, everywhere),
        "discriminant": load_method("discriminant"),
    }
    rng, sensor = np.random.default_rng(7), Sensor()
    labelled = Labelled.simulate(Repertoire.shipped(rng), 30, rng)
    standing = labelled.frames[np.isfinite(labelled.feet[:, :, 0]).all(axis=1)]
    best = dict.fromkeys(methods, np.inf)
    with torch.inference_mode():
        for _ in range(5):
            for name, method in methods.items():
                started = time.process_time()
                for cells in standing:
                    find_feet(sensor.read(cells), method)
                best[name] = min(best[name], (time.process_time() - started) / len(standing))
    for name, seconds in best.items():
        print(f"{name:22}{1000 * seconds:6.3f} ms a frame{seconds / best['network']:6.2f} x")


@main.command()
@click.option("--count", default=16)
@click.option("--seconds", default=300)
@click.option("--disturbed", is_flag=True, help="Add a flooding mat and a stalled subscriber.")
def mats(count: int, seconds: int, disturbed: bool) -> None:
    """Mats streaming at 60 Hz through the gateway, each recording a session."""
    reels = [_reel(seed, walking=seed % 4 == 0) for seed in range(4)]
    with _suite() as suite:
        pairs = [_start_session(suite) for _ in range(count)]
        servers = {name: suite.processes(f"web.server {name}")[0] for name in ("matti", "gateway")}
        before = {name: sum(x.cpu_times()[:2]) for name, x in servers.items()}
        memory: list[float] = []

        def weigh() -> None:
            memory.append(sum(x.memory_info().rss for x in servers.values()) / 1e6)

        devices = [device for device, _ in pairs]
        with _disturbance(suite, devices[0], reels[0]) if disturbed else nullcontext():
            delays = asyncio.run(_stream_all(suite.url, devices, reels, seconds, weigh))
        time.sleep(1.5)
        stored = sum(suite.api.get(session).json()["frames"] for _, session in pairs)
        print(f"sent {count * seconds * RATE_HZ:,}, answered {len(delays):,}, stored {stored:,}")
        p50, p99, worst = 1000 * np.percentile(delays, [50, 99, 100])
        print(f"delay: median {p50:.1f} ms, p99 {p99:.1f} ms, worst {worst:.0f} ms")
        print("memory of both processes over the run, MB:", *(f"{mb:.0f}" for mb in memory))
        for name, process in servers.items():
            used = sum(process.cpu_times()[:2]) - before[name]
            print(f"{name}: {1000 * used / len(delays):.2f} ms of processor a frame")


@main.command()
@click.option("--walking/--standing", default=True)
@click.option("--minutes", default=60)
def hour(walking: bool, minutes: int) -> None:
    """Post a long session at 60 Hz, stop it, and time its analysis."""
    reel = _reel(1, walking=walking)
    with _suite() as suite:
        device, session = _start_session(suite)
        for start in range(0, minutes * 60 * RATE_HZ, 3600):
            _post(suite, device, reel, range(start, start + 3600))
        started = time.monotonic()
        job = suite.api.post(f"{session}/stop", headers={"prefer": "wait=190"}).json()
        took = time.monotonic() - started
        used = sum(suite.processes("model_process")[0].cpu_times()[:2])
        result = job["result"]
        print(f"{result['sensor']['frames']:,} frames, {result['step_count']:,} steps")
        print(f"from stop to result: {took:.1f} s, of which {used:.1f} s of processor")


@contextmanager
def _suite() -> Iterator[RunningSuite]:
    with (
        tempfile.TemporaryDirectory() as folder,
        RunningSuite(Path(folder), "matti", workers=1) as suite,
    ):
        empty = io.BytesIO()
        np.save(empty, np.zeros((56, 56)))
        suite.api.post("/v1/matti/frames", content=empty.getvalue())  # answers once warmed up
        yield suite


@contextmanager
def _disturbance(suite: RunningSuite, watched: dict[str, str], reel: list[bytes]) -> Iterator[None]:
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


def _post(suite: RunningSuite, device: dict[str, str], reel: list[bytes], indices: range) -> None:
    body = b"".join(_record(reel, index) for index in indices)
    suite.api.post(f"/v1/matti/devices/{device['id']}/frames", content=body).raise_for_status()


def _start_session(suite: RunningSuite) -> tuple[dict[str, str], str]:
    device = suite.api.post("/v1/matti/devices", json={"name": "mat", "mirrored": False}).json()
    session = {"device": device["id"], "subject": "s1", "test": "benchmark"}
    return device, suite.api.post("/v1/matti/sessions", json=session).headers["location"]


def _reel(seed: int, *, walking: bool) -> list[bytes]:
    """Eleven seconds on a worn mat, which is ten strides of the walk, to play in a loop."""
    rng = np.random.default_rng(seed)
    person = Person(heading_deg=50 * seed)
    movement = person.walking(treadmill=True) if walking else person.standing(0.45, quiet_sway(rng))
    times = 3 + np.arange(11 * RATE_HZ) / RATE_HZ
    return [cells.tobytes() for cells in film(movement, Mat.aged(rng), times, rng)]


def _record(reel: list[bytes], index: int) -> bytes:
    return struct.pack("<d", index / RATE_HZ) + reel[index % len(reel)]


async def _stream_all(
    url: str,
    devices: list[dict[str, str]],
    reels: list[list[bytes]],
    seconds: int,
    weigh: Callable[[], None],
) -> list[float]:
    """Each answer's delay from when its frame was due, so that falling behind counts."""
    delays: list[float] = []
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
                answer = json.loads(await socket.receive_str(timeout=60))
                delays.append(time.monotonic() - first - answer["t"])
            await sending

    async def watch() -> None:
        for _ in range(10):
            await asyncio.sleep(seconds / 10)
            weigh()

    async with aiohttp.ClientSession() as http:
        await asyncio.gather(watch(), *(mat(http, number) for number in range(len(devices))))
    return delays


if __name__ == "__main__":
    main()
