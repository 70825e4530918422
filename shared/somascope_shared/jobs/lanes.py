"""The RQ queues, fed from the record a few jobs at a time so that projects take turns.

Anyone may feed a lane at any time. A job that is fed twice runs once, because claiming its row is
conditional, and one that Redis loses is still `queued` in the record and is fed again.
"""

import time
from contextlib import suppress

from redis import Redis, RedisError
from rq import Queue
from rq.serializers import JSONSerializer
from sqlalchemy import select

from somascope_shared.backend import Backend
from somascope_shared.operations import QueueName
from somascope_shared.tables.jobs import Job

DEPTH = 4  # enough that no worker waits to be fed, few enough that a newcomer is soon served
LAST_FED = "somascope:last-fed"
BATCH_SUFFIX = ".batch"
NO_FUNCTION = "somascope.job"  # only the id travels; the worker finds the rest in the record


def lane_name(service: str, queue: QueueName, *, batch: bool) -> str:
    return f"{service}.{queue}{BATCH_SUFFIX if batch else ''}"


def service_of(lane: str) -> str:
    return lane.partition(".")[0]


def queue(redis: Redis, lane: str) -> Queue:
    return Queue(lane, connection=redis, serializer=JSONSerializer)


def feed(backend: Backend, lane: str) -> None:
    """Top up one lane. Without Redis this does nothing, and housekeeping catches up later."""
    with suppress(RedisError):
        rq_queue = queue(backend.redis, lane)
        waiting = rq_queue.get_job_ids()
        if len(waiting) >= DEPTH:
            return
        backlog = _backlog(backend, lane, waiting)
        if not backlog:
            return
        stamps = backend.redis.hmget(LAST_FED, list(backlog))
        last_fed = {p: float(stamp or 0) for p, stamp in zip(backlog, stamps, strict=True)}
        turns = sorted(
            (turn, last_fed[project], job_id, project)
            for project, job_ids in backlog.items()
            for turn, job_id in enumerate(job_ids)
        )
        with backend.redis.pipeline() as pipeline:
            for _, _, job_id, project in turns[: DEPTH - len(waiting)]:
                rq_queue.enqueue_call(NO_FUNCTION, job_id=job_id, pipeline=pipeline)
                pipeline.hset(LAST_FED, project, time.time())
            pipeline.execute()


def put_first(redis: Redis, job: Job) -> None:
    """Let an interrupted job go next, since it has waited its turn once already."""
    with suppress(RedisError):
        queue(redis, job.lane).enqueue_call(NO_FUNCTION, job_id=job.id, at_front=True)


def _backlog(backend: Backend, lane: str, waiting: list[str]) -> dict[str, list[str]]:
    """Each project's oldest queued jobs that are not in RQ yet."""
    queued = select(Job.project, Job.id).where(
        Job.status == "queued", Job.lane == lane, Job.id.not_in(waiting)
    )
    backlog: dict[str, list[str]] = {}
    project = ""
    with backend.db.read() as session:
        # One index seek a project, however long the backlog is.
        while rows := session.execute(
            queued.where(Job.project > project).order_by(Job.project, Job.id).limit(DEPTH)
        ).all():
            project = rows[0].project
            backlog[project] = [row.id for row in rows if row.project == project]
    return backlog
