"""Getting a service's models onto the disk, and telling the gateway how that went."""

import os
import pkgutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from redis import Redis, RedisError

from somascope_shared.errors import ModelsUnavailable
from somascope_shared.jobs.signals import models_key
from somascope_shared.operations import load_service


def prepare(service: str, redis: Redis | None) -> None:
    """Fetch weights and fill compilation caches, or wait for the process that is doing so."""
    step = load_service(service).prepare
    if step is None:
        return
    try:
        # Not in the models folder, which may be read-only.
        with FileLock(Path(tempfile.gettempdir(), f"somascope-{os.getuid()}-{service}.lock")):
            pkgutil.resolve_name(step)()
    except ModelsUnavailable as problem:
        _report(redis, service, problem.detail)
        raise
    _report(redis, service, "")


def _report(redis: Redis | None, service: str, fault: str) -> None:
    if redis is not None:
        with suppress(RedisError):
            redis.set(models_key(service), fault)
