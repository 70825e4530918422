"""Which lanes a worker listens to, and letting the rest of the suite know that it does."""

import tempfile
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

from redis import Redis, RedisError

from somascope_shared.jobs import signals
from somascope_shared.jobs.lanes import KINDS, Lane
from somascope_shared.operations import QUEUE_NAMES, QueueName

SINGLES_PER_BATCH_JOB = 4  # single requests go first, but a flood of them cannot halt a batch
REPORT_EVERY_S = 0.9
SIGN_OF_LIFE = "somascope-worker.alive"
"""A file in the temporary folder, whose age a container's health check can read."""


class Duties:
    """A worker serves its own queues, and stands in on those that have no worker of their own."""

    def __init__(self, redis: Redis, services: Sequence[str], queues: Collection[QueueName]):
        self._redis, self._singles_in_a_row, self._report_at = redis, 0, 0.0
        self._own = [Lane(*pair) for pair in product(services, queues)]
        everything = [Lane(*pair) for pair in product(services, QUEUE_NAMES)]
        self._others = [lane for lane in everything if lane not in self._own]
        self._standing_in: list[Lane] = []
        self._turns = [lane._replace(kind=kind) for lane in everything for kind in KINDS]

    def report(self) -> None:
        """Renew this worker's registration, and see who else has one. Call it often."""
        if time.monotonic() < self._report_at:
            return
        self._report_at = time.monotonic() + REPORT_EVERY_S
        with suppress(OSError):
            Path(tempfile.gettempdir(), SIGN_OF_LIFE).touch()
        with suppress(RedisError), self._redis.pipeline(transaction=False) as pipeline:
            for lane in self._others:
                pipeline.exists(signals.worker_key(lane.service, lane.queue))
            for lane in self._own:
                pipeline.set(signals.worker_key(lane.service, lane.queue), 1, ex=signals.LEASE_S)
            served = pipeline.execute()
            self._standing_in = [
                lane for lane, has in zip(self._others, served, strict=False) if not has
            ]

    def lanes(self) -> list[Lane]:
        """Those to take from now, the most deserving first."""
        served = {*self._own, *self._standing_in}
        order = ["single", "batch", "help"]
        if self._singles_in_a_row >= SINGLES_PER_BATCH_JOB:
            order[:2] = "batch", "single"
        open_to_us = (lane for lane in self._turns if lane._replace(kind="single") in served)
        return sorted(open_to_us, key=lambda lane: order.index(lane.kind))

    def took_from(self, lane: Lane) -> None:
        self._singles_in_a_row = self._singles_in_a_row + 1 if lane.kind == "single" else 0
        self._turns.sort(key=lambda other: other == lane)
