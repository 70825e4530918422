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
from somascope_shared.operations import load_service
from somascope_shared.worker.housekeeping import Housekeeper
from somascope_shared.worker.supervisor import Supervisor

SINGLES_PER_BATCH_JOB = 4  # single requests go first, but a flood of them cannot halt a batch
RQ_TTL_S = 16  # RQ then blocks for one second at a time, and calls `run_maintenance_tasks` between


class Worker(SimpleWorker):
    """RQ's loop, with the record in place of RQ's registries, retries and results."""

    max_connection_wait_time = 1.0

    def __init__(self, backend: Backend) -> None:
        self.lanes = sorted(
            {
                lanes.lane_name(service, operation, batch=batch)
                for service in backend.settings.services
                for operation in load_service(service).all_operations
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
        self._busy = True
        try:
            self.connection.delete(job.key)
            self._supervisor.run(job.id)
        finally:
            self._busy = False

    def reorder_queues(self, reference_queue: Queue) -> None:
        self._singles_in_a_row = 0 if _is_batch(reference_queue) else self._singles_in_a_row + 1
        batches_first = self._singles_in_a_row >= SINGLES_PER_BATCH_JOB
        self._ordered_queues.sort(
            key=lambda queue: (_is_batch(queue) != batches_first, queue == reference_queue)
        )

    def run_maintenance_tasks(self) -> None:
        signals.mark_serving(self._backend.redis, self._backend.settings.services)
        self._supervisor.unload_idle(self._backend.settings.model_idle_s)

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
