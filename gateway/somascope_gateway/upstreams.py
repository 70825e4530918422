"""The gateway's connections to the services."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import aiohttp

from somascope_shared.errors import Problem
from somascope_shared.operations import SERVICE_NAMES
from somascope_shared.settings import Settings
from somascope_shared.web.internal import SECRET

ORIGIN = "http://service"
RESTART_PATIENCE_S = 15

Answer = TypeVar("Answer")


class Upstreams:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sessions: dict[str, aiohttp.ClientSession] = {}
        self.running = tuple(settings.services)
        self.known = tuple(dict.fromkeys((*SERVICE_NAMES, *self.running)))

    def session(self, service: str) -> aiohttp.ClientSession:
        if service not in self.running:
            raise Problem(
                503,
                "service_not_running",
                f"The {service} service was not started. Ask the operator to start it.",
            )
        if service not in self._sessions:
            self._sessions[service] = aiohttp.ClientSession(
                connector=aiohttp.UnixConnector(self._settings.services[service], limit=0),
                headers={SECRET: self._settings.secret("internal_secret")},
                skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
                timeout=aiohttp.ClientTimeout(),  # none: streams stay open for hours
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
            )
        return self._sessions[service]

    async def fetch_json(self, service: str, path: str, timeout_s: float) -> Any:
        """A service's answer to a GET, or None if it gives none in time."""
        try:
            async with asyncio.timeout(timeout_s):
                async with self.session(service).get(
                    ORIGIN + path, raise_for_status=True
                ) as answer:
                    return await answer.json()
        except (aiohttp.ClientError, TimeoutError):
            return None

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()


async def patiently(connect: Callable[[], Awaitable[Answer]]) -> Answer:
    """Wait out a service's restart. A connection that was refused sent nothing, so this is safe."""
    deadline = time.monotonic() + RESTART_PATIENCE_S
    while True:
        try:
            return await connect()
        except aiohttp.ClientConnectorError:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.1)


def unreachable(service: str) -> Problem:
    return Problem(
        503,
        "service_unavailable",
        f"The {service} service did not answer. Try again; with an Idempotency-Key that is safe.",
        retry_after_s=2,
    )
