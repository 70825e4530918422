"""The gateway's connections to the services, each of which may have several replicas."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import aiohttp

from somascope_shared.errors import Problem
from somascope_shared.operations import SERVICE_NAMES
from somascope_shared.settings import Settings
from somascope_shared.web.internal import SECRET

RESTART_PATIENCE_S = 15
CONNECT_S = 3
SHUNNED_S = 5  # so that a machine that is gone does not delay every other request

Answer = TypeVar("Answer")


class Replica:
    """One address of a service: a URL, or the path of a Unix socket."""

    def __init__(self, address: str, secret: str) -> None:
        local = address.startswith("/")
        self.origin, self.shunned_until = "http://service" if local else address, 0.0
        self.session = aiohttp.ClientSession(
            connector=(
                aiohttp.UnixConnector(address, limit=0) if local else aiohttp.TCPConnector(limit=0)
            ),
            headers={SECRET: secret},
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_S),  # streams stay open for hours
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
        )


class Upstreams:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._replicas: dict[str, deque[Replica]] = {}
        self.running = tuple(settings.services)
        self.known = tuple(dict.fromkeys((*SERVICE_NAMES, *self.running)))

    async def reach(self, service: str, connect: Callable[[Replica], Awaitable[Answer]]) -> Answer:
        """Try the replicas in turn, waiting out a restart. A failed connection sent nothing."""
        replicas, deadline = self._of(service), time.monotonic() + RESTART_PATIENCE_S
        while True:
            replicas.rotate()
            now = time.monotonic()
            replica = next((one for one in replicas if one.shunned_until < now), replicas[0])
            try:
                return await connect(replica)
            except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
                if now > deadline:
                    raise
                tried_lately, replica.shunned_until = replica.shunned_until > now, now + SHUNNED_S
                await asyncio.sleep(0.1 if tried_lately else 0)

    async def fetch_json(self, service: str, path: str, timeout_s: float) -> Any:
        """Any replica's answer to a GET, or None if none gives one in time."""
        for replica in sorted(self._of(service), key=lambda one: one.shunned_until):
            with suppress(aiohttp.ClientError, TimeoutError):
                async with (
                    asyncio.timeout(timeout_s),
                    replica.session.get(replica.origin + path, raise_for_status=True) as answer,
                ):
                    return await answer.json()
        return None

    async def close(self) -> None:
        for replicas in self._replicas.values():
            for replica in replicas:
                await replica.session.close()

    def _of(self, service: str) -> deque[Replica]:
        if service not in self.running:
            raise Problem(
                503,
                "service_not_running",
                f"The {service} service was not started. Ask the operator to start it.",
            )
        if service not in self._replicas:  # aiohttp's sessions must be made on the event loop
            secret, addresses = self._settings.secret("internal_secret"), self._settings.services
            self._replicas[service] = deque(Replica(one, secret) for one in addresses[service])
        return self._replicas[service]


def unreachable(service: str) -> Problem:
    return Problem(
        503,
        "service_unavailable",
        f"The {service} service did not answer. Try again; with an Idempotency-Key that is safe.",
        retry_after_s=2,
    )
