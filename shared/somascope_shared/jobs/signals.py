"""What Redis carries about running work. All of it may be lost without harm."""

from collections.abc import Iterable
from contextlib import suppress

from redis import Redis, RedisError

CHANGES = "somascope:job-changes"
"""The channel on which the id of a job is published when its status or progress changes."""
LEASE_S = 4


def lease_key(job_id: str) -> str:
    """Exists while a worker has the job, and holds its progress."""
    return f"somascope:lease:{job_id}"


def worker_key(service: str) -> str:
    """Exists while some worker takes this service's jobs."""
    return f"somascope:worker:{service}"


def warm_key(service: str) -> str:
    """Exists while some worker is idle with this service's models loaded."""
    return f"somascope:warm:{service}"


def models_key(service: str) -> str:
    """Holds the reason for which this service's models are unavailable, if they are."""
    return f"somascope:models:{service}"


def announce(redis: Redis, *job_ids: str) -> None:
    """Wake whoever waits for these jobs. They also look by themselves every second."""
    with suppress(RedisError), redis.pipeline(transaction=False) as pipeline:
        for job_id in job_ids:
            pipeline.publish(CHANGES, job_id)
        pipeline.execute()


def renew_lease(redis: Redis, job_id: str, progress: float) -> None:
    with suppress(RedisError):
        redis.set(lease_key(job_id), progress, ex=LEASE_S)


def mark_serving(redis: Redis, services: Iterable[str]) -> None:
    with suppress(RedisError), redis.pipeline(transaction=False) as pipeline:
        for service in services:
            pipeline.set(worker_key(service), 1, ex=LEASE_S)
        pipeline.execute()


def progress_of(redis: Redis, job_ids: list[str]) -> dict[str, float]:
    with suppress(RedisError):
        leases = redis.mget(map(lease_key, job_ids)) if job_ids else []
        return {job_id: float(lease or 0) for job_id, lease in zip(job_ids, leases, strict=True)}
    return {}
