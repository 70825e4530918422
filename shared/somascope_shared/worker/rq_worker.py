"""Taking job ids from RQ, in an order that starves no lane."""

import threading
import time
from contextlib import suppress
from types import FrameType
from typing import Any

from redis import Redis, RedisError
from rq import Queue, SimpleWorker
from rq.exceptions import StopRequested
from rq.job import Job as RqJob
from rq.serializers import JSONSerializer

from somascope_shared.backend import Backend
from somascope_shared.jobs import lanes, signals
from somascope_shared.operations import QUEUE_NAMES
from somascope_shared.worker.housekeeping import Housekeeper
from somascope_shared.worker.supervisor import Supervisor

SINGLES_PER_BATCH_JOB = 4  # single requests go first, but a flood of them cannot halt a batch
HAND_OVER_S = 0.02  # long enough for a waiting worker to take the job first
RQ_TTL_S = 16  # RQ then blocks for one second at a time, and calls `run_maintenance_tasks` between


class Worker(SimpleWorker):
    """RQ's loop, with the record in place of RQ's registries, retries and results."""

    max_connection_wait_time = 1.0

    def __init__(self, backend: Backend) -> None:
        self.lanes = sorted(
            {
                lanes.lane_name(service, queue, batch=batch)
                for service in backend.settings.services
                for queue in QUEUE_NAMES
                for batch in (False, True)
            }
        )
        super().__init__(
            self.lanes,
            connection=Redis.from_url(backend.settings.secret("redis_url")),
            serializer=JSONSerializer,
            worker_ttl=RQ_TTL_S,
            maintenance_interval=0,
            log_job_description=False,
        )
        self._backend, self._supervisor = backend, Supervisor(backend)
        self._singles_in_a_row, self._busy = 0, False
        self._ordered_queues.sort(key=_is_batch)

    def serve(self) -> None:
        """Work until told to stop. RQ's own loop ends at any error, such as a Redis restart."""
        housekeeper = Housekeeper(self._backend, self.lanes)
        threading.Thread(target=housekeeper.run_forever, daemon=True).start()
        self._install_signal_handlers()  # type: ignore[no-untyped-call]
        try:
            while not self._stop_requested:
                with suppress(RedisError):
                    self.work()
                time.sleep(0 if self._stop_requested else 0.5)
        except StopRequested:
            pass
        finally:
            self._supervisor.unload_idle(0)

    def execute_job(self, job: RqJob, queue: Queue) -> None:
        if self._warm_elsewhere(lanes.service_of(queue.name)):
            queue.push_job_id(job.id, at_front=True)
            time.sleep(HAND_OVER_S)
            return
        self._busy = True
        try:
            self.connection.delete(job.key, *map(signals.warm_key, self._supervisor.warm))
            self._supervisor.run(job.id)
        finally:
            self._busy = False

    def _warm_elsewhere(self, service: str) -> bool:
        """Whether an idle worker could start at once what this one must first load models for."""
        cold = service not in self._supervisor.warm
        return cold and bool(self.connection.exists(signals.warm_key(service)))

    def reorder_queues(self, reference_queue: Queue) -> None:
        self._singles_in_a_row = 0 if _is_batch(reference_queue) else self._singles_in_a_row + 1
        batches_first = self._singles_in_a_row >= SINGLES_PER_BATCH_JOB
        self._ordered_queues.sort(
            key=lambda queue: (_is_batch(queue) != batches_first, queue == reference_queue)
        )

    def run_maintenance_tasks(self) -> None:
        signals.mark_serving(self._backend.redis, self._backend.settings.services)
        self._supervisor.unload_idle(self._backend.settings.model_idle_s)
        for service in self._supervisor.warm:
            self.connection.set(signals.warm_key(service), 1, ex=2)

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        self._stop_requested = True
        self._supervisor.drain()
        if not self._busy:
            raise StopRequested

    def bootstrap(self, *args: Any, **kwargs: Any) -> None:
        """Register with RQ, but keep our log format and take no remote commands."""
        self.connection.delete(self.key)  # left over if Redis was away when the last loop ended
        self.register_birth()  # type: ignore[no-untyped-call]


def _is_batch(queue: Queue) -> bool:
    return queue.name.endswith(lanes.BATCH_SUFFIX)
