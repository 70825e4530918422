"""The gateway's connections to the services, each of which may have several replicas."""

import asyncio
import functools
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import aiohttp
from yarl import URL

from somascope_gateway.wire import Wire
from somascope_shared.errors import Problem
from somascope_shared.operations import SERVICE_NAMES
from somascope_shared.settings import Settings
from somascope_shared.web.internal import SECRET

RESTART_PATIENCE_S = 15
CONNECT_S = 3
SHUNNED_S = 5  # so that a machine that is gone does not delay every other request
IDLE_S = 30  # well short of the time after which a service hangs up

Connection = TypeVar("Connection")


class Replica:
    """One address of a service: a URL, or the path of a Unix socket."""

    def __init__(self, address: str, secret: str) -> None:
        self._socket, self._secret = address if address.startswith("/") else None, secret
        self.origin, self.shunned_until = URL("http://service" if self._socket else address), 0.0
        self.head = f"host: {self.origin.raw_authority}\r\n{SECRET}: {secret}\r\n".encode()
        self._idle: dict[Wire, None] = {}

    async def wire(self) -> Wire:
        """An open connection, to be given back with `release`."""
        while self._idle:
            wire, _ = self._idle.popitem()
            if time.monotonic() - wire.idle_since < IDLE_S:
                return wire
            wire.close()
        loop, url = asyncio.get_running_loop(), self.origin
        protocol = functools.partial(Wire, lambda lost: self._idle.pop(lost, None))
        async with asyncio.timeout(CONNECT_S):
            _, wire = await (
                loop.create_unix_connection(protocol, self._socket)
                if self._socket
                else loop.create_connection(
                    protocol, str(url.host), url.port or 80, ssl=url.scheme == "https"
                )
            )
        return wire

    def release(self, wire: Wire, *, all_sent: bool) -> None:
        if wire.reusable and all_sent:
            wire.reset()
            self._idle[wire] = None
        else:
            wire.close()

    @functools.cached_property
    def session(self) -> aiohttp.ClientSession:
        """For WebSockets, and for the gateway's own questions."""
        unix = self._socket and aiohttp.UnixConnector(self._socket, limit=0)
        return aiohttp.ClientSession(
            connector=unix or aiohttp.TCPConnector(limit=0),
            headers={SECRET: self._secret},
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_S),  # streams stay open for hours
        )


class Upstreams:
    def __init__(self, settings: Settings) -> None:
        self._replicas = {
            service: deque(Replica(one, settings.secret("internal_secret")) for one in addresses)
            for service, addresses in settings.services.items()
        }
        self.running = tuple(settings.services)
        self.known = tuple(dict.fromkeys((*SERVICE_NAMES, *self.running)))

    async def reach(
        self, service: str, connect: Callable[[Replica], Awaitable[Connection]]
    ) -> tuple[Replica, Connection]:
        """Try the replicas in turn, waiting out a restart."""
        if (replicas := self._replicas.get(service)) is None:
            detail = f"The {service} service was not started. Ask the operator to start it."
            raise Problem(503, "service_not_running", detail)
        began = now = time.monotonic()
        while now - began < RESTART_PATIENCE_S:
            replicas.rotate()
            for replica in replicas:
                if replica.shunned_until < now:
                    break
            try:
                return replica, await connect(replica)
            except (OSError, aiohttp.ClientConnectionError):
                tried_lately, replica.shunned_until = replica.shunned_until > now, now + SHUNNED_S
                await asyncio.sleep(0.1 if tried_lately else 0)
            now = time.monotonic()
        raise unreachable(service)

    async def fetch_json(self, service: str, path: str, timeout_s: float) -> Any:
        """Any replica's answer to a GET, or None if none gives one in time."""
        for replica in sorted(self._replicas[service], key=lambda one: one.shunned_until):
            with suppress(aiohttp.ClientError, TimeoutError):
                url = replica.origin.with_path(path)
                async with asyncio.timeout(timeout_s), replica.session.get(url) as answer:
                    answer.raise_for_status()
                    return await answer.json()
        return None

    async def close(self) -> None:
        for replicas in self._replicas.values():
            for replica in replicas:
                await replica.session.close()


def unreachable(service: str) -> Problem:
    return Problem(
        503,
        "service_unavailable",
        f"The {service} service did not answer. Try again; with an Idempotency-Key that is safe.",
        retry_after_s=2,
    )
