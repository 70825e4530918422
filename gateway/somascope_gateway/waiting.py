"""Waiting for jobs, without holding a thread or a connection."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress

from redis import RedisError
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.responses import Response

from somascope_gateway.access import Identity
from somascope_shared.backend import Backend
from somascope_shared.errors import Problem
from somascope_shared.jobs import signals
from somascope_shared.jobs.views import AnyJob, view_job
from somascope_shared.tables.jobs import OPEN, Job

SUBMISSION_WAIT_S = 30
MAX_WAIT_S = 600
RECHECK_S = 1  # announcements only speed things up; the record is what counts
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)', re.IGNORECASE | re.ASCII)


def preferred_wait_s(connection: HTTPConnection, default_s: float) -> float:
    """How long the caller's `Prefer` header (RFC 7240) asks to wait."""
    prefer = ",".join(connection.headers.getlist("prefer"))
    if wait := _WAIT.search(prefer):
        return min(float(wait[1]), MAX_WAIT_S)
    return 0 if "respond-async" in prefer.lower() else default_s


class JobWatch:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._waiters: dict[str, set[asyncio.Event]] = defaultdict(set)

    async def listen(self) -> None:
        """Wake the waiters of each announced job, for as long as the gateway runs."""
        while True:
            with suppress(RedisError):
                async with self._backend.async_redis.pubsub() as subscription:
                    await subscription.subscribe(signals.CHANGES)
                    while True:
                        if message := await subscription.get_message(True, timeout=RECHECK_S):
                            for waiter in self._waiters.get(message["data"].decode(), ()):
                                waiter.set()
            await asyncio.sleep(RECHECK_S)

    async def follow(
        self, caller: Identity, job_id: str, for_s: float = float("inf")
    ) -> AsyncIterator[AnyJob]:
        """The job now, then at least every second, until it ends or the time is up."""
        deadline, waiter = time.monotonic() + for_s, asyncio.Event()
        self._waiters[job_id].add(waiter)
        try:
            while True:
                waiter.clear()
                yield (job := await run_in_threadpool(self.read, caller, job_id))
                left_s = deadline - time.monotonic()
                if job.status not in OPEN or left_s <= 0:
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(waiter.wait(), min(left_s, RECHECK_S))
        finally:
            self._waiters[job_id].discard(waiter)
            if not self._waiters[job_id]:
                del self._waiters[job_id]

    async def wait(self, caller: Identity, job_id: str, for_s: float) -> AnyJob:
        async for job in self.follow(caller, job_id, for_s):  # noqa: B007 - only the last counts
            pass
        return job

    async def answer_submission(self, connection: HTTPConnection, job_id: str) -> Response:
        """200 with the result, 202 if the job outlasts the wait, or else the job's problem."""
        wait_s = preferred_wait_s(connection, SUBMISSION_WAIT_S)
        job = await self.wait(connection.scope["identity"], job_id, wait_s)
        if job.status == "cancelled":
            raise Problem(409, "cancelled", "The job was cancelled meanwhile.", id=job.id)
        if job.error is not None:
            status = 500 if job.error.status >= 500 else 422
            raise Problem.from_document(job.error.model_dump() | {"status": status, "id": job.id})
        return Response(
            job.model_dump_json(),
            202 if job.status in OPEN else 200,
            {"location": f"/v1/jobs/{job.id}"},
            "application/json",
        )

    def read(self, caller: Identity, job_id: str) -> AnyJob:
        with self._backend.db.read() as session:
            job = Job.find(session, caller.project, job_id)
            caller.require(job.service)
            running = [job.id] if job.status == "running" else []
            return view_job(job, signals.progress_of(self._backend.redis, running).get(job.id, 0))
