"""Getting a service's models onto the disk, and telling the gateway how that went."""

import pkgutil
from contextlib import suppress

from filelock import FileLock
from redis import Redis, RedisError

from somascope_shared.errors import ModelsUnavailable
from somascope_shared.jobs.signals import models_key
from somascope_shared.operations import load_service
from somascope_shared.settings import Settings


def prepare(service: str, settings: Settings, redis: Redis | None) -> None:
    """Fetch weights and fill compilation caches, or wait for the process that is doing so."""
    step = load_service(service).prepare
    if step is None:
        return
    try:
        try:
            settings.models_dir.mkdir(parents=True, exist_ok=True)
            with FileLock(settings.models_dir / f"{service}.preparing"):
                pkgutil.resolve_name(step)()
        except OSError as error:
            raise ModelsUnavailable(f"The models folder is unusable: {error.strerror}.") from error
    except ModelsUnavailable as problem:
        _report(redis, service, problem.detail)
        raise
    _report(redis, service, "")


def _report(redis: Redis | None, service: str, fault: str) -> None:
    if redis is not None:
        with suppress(RedisError):
            redis.set(models_key(service), fault)
