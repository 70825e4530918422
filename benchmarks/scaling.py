"""One worker against two, as separate parts on PostgreSQL, S3 and Redis over loopback."""

import io
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

import somascope
from benchmarks.measuring import Cost, Plan, median, race
from benchmarks.operations.hair import UM_PER_PX, jpeg
from benchmarks.reporting import Target, duration, paragraph, table
from somascope_face3d.lab.simulation.people import Person
from somascope_face3d.lab.simulation.sensors import Sensor, capture
from somascope_face3d.surface.model import face_model
from somascope_hair.lab.simulation.scenes import shave_pair
from tests import servers
from tests.cluster import Cluster, wait_until_serving
from tests.running_suite import KEY

Work = Callable[[somascope.Client], object]


def scaling(plan: Plan) -> list[Target]:
    pairs, scans, rounds = plan.size(40, 6), plan.size(160, 30), plan.size(3, 1)
    works = {
        f"A batch of {pairs} hair pairs": ("hair", _hair_batch(plan, pairs)),
        f"One GMDS matrix of {scans} scans": ("face3d", _matrix(plan, scans)),
    }
    times = {name: _by_workers(service, work, rounds) for name, (service, work) in works.items()}
    paragraph(f"""
        Each worker has one thread. The gateway, the service, PostgreSQL, SeaweedFS and Redis run
        on the same cores as the workers, and share no folder with them. Times run from the upload
        to the last result, with models loaded, and are medians of {rounds} rounds.""")
    table(
        ["Work", "One worker", "Two workers"],
        [[name, *map(duration, seconds)] for name, seconds in times.items()],
    )
    return [
        Target(name, one / two, "at least", aim)
        for (name, (one, two)), aim in zip(times.items(), (1.8, 1.9), strict=True)
    ]


def _by_workers(service: str, work: Work, rounds: int) -> list[float]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        starters = {
            "database": partial(servers.postgres, durable=True),
            "files": servers.s3,
            "redis": servers.redis,
        }
        urls = {f"{name}_url": stack.enter_context(run(folder)) for name, run in starters.items()}
        cluster = stack.enter_context(Cluster(folder, service, **urls))
        cluster.migrate().process.wait()
        gateway = cluster.gateway([replica := cluster.serve(service)])
        _, second = (cluster.worker().wait_until_working() for _ in range(2))
        wait_until_serving(replica, gateway)
        client = stack.enter_context(somascope.Client(gateway.url, KEY, progress_bars=False))

        def with_two() -> Cost:
            began = time.perf_counter()
            work(client)
            return Cost(time.perf_counter() - began, 0)

        def with_one() -> Cost:
            with second.paused():
                return with_two()

        with_two()  # which loads both workers' models
        costs = race(rounds, {1: with_one, 2: with_two})
    return [median(each).wall_s for each in costs.values()]


def _hair_batch(plan: Plan, count: int) -> Work:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, shot in zip("ab", shave_pair(plan.seed, "medium", 1000), strict=True):
            zipped.writestr(f"{name}.jpg", jpeg(shot.pixels))
    manifest = "\n".join(["before,after", *["a.jpg,b.jpg"] * count]).encode()

    def work(client: somascope.Client) -> None:
        sent = client.submit_batch("hair.track", archive.getvalue(), manifest, um_per_px=UM_PER_PX)
        assert client.wait_for_batch(sent.id).counts["succeeded"] == count

    return work


def _matrix(plan: Plan, count: int) -> Work:
    head, rng, sensor = face_model(), np.random.default_rng(plan.seed), Sensor()
    faces = (Person.random(rng, head).posing(rng, "neutral") for _ in range(count))
    scans = [
        (f"{number}.png", capture(rng, face, head.triangles, sensor, (0, 0, 0)).png())
        for number, face in enumerate(faces)
    ]
    inputs = {"scans": scans, "method": "gmds", **sensor.camera.camera_values()}
    return lambda client: client.run("face3d.matrix", inputs)
