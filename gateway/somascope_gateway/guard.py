"""The check that every request under `/v1` passes before anything else happens to it."""

import asyncio

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from somascope_gateway.access import KEY_CACHE_S, Access, Identity
from somascope_gateway.audit import audited
from somascope_gateway.limits import RateLimit, limit_body
from somascope_gateway.proxy import Proxy
from somascope_shared.backend import Backend
from somascope_shared.errors import Problem, StoreUnavailable


class Guard:
    """Authenticates and limits a request, then hands it to a service or the gateway's routes."""

    def __init__(self, backend: Backend, access: Access, proxy: Proxy, routes: ASGIApp) -> None:
        self._backend, self._access, self._proxy, self._routes = backend, access, proxy, routes
        self._rate = RateLimit(backend)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if not f"{path}/".startswith(("/v1/", "/metrics/")):
            return await self._routes(scope, receive, send)
        connection, method = HTTPConnection(scope), scope.get("method", "WEBSOCKET")
        identity = scope["identity"] = await self._access.identify(connection)
        if b"token=" in scope["query_string"]:  # used up, and not for any route to see
            pairs = scope["query_string"].split(b"&")
            scope["query_string"] = b"&".join(p for p in pairs if not p.startswith(b"token="))
        await self._rate.spend(identity.key_id)
        identity.require_route(method, path)
        service = self._proxy.service_of(path)
        if service is not None:
            identity.require(service)
        receive = limit_body(self._backend.settings, connection, receive, proxied=bool(service))
        if method in ("POST", "PUT", "PATCH", "DELETE"):
            # Jobs have their own record, and a mat's frames are too many to commit one by one.
            routine = method == "POST" and service is not None and not path.endswith("/key")
            send = audited(
                self._backend, identity, f"{method} {path}", send, only_if_created=routine
            )
        app = self._proxy if service else self._routes
        return await self._while_valid(identity, app, scope, receive, send)

    async def _while_valid(
        self, identity: Identity, app: ASGIApp, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Run the request, and end it if its key is revoked while it waits or streams."""
        loop, last_sent = asyncio.get_running_loop(), ""
        watcher: asyncio.Task[Problem] | None = None

        async def track(message: Message) -> None:
            nonlocal last_sent
            last_sent = message["type"]
            await send(message)

        def start_watching() -> None:
            nonlocal watcher
            watcher = loop.create_task(self._expire_with_key(identity, deadline))

        try:
            async with asyncio.timeout(None) as deadline:
                # Most requests are over long before this, and pay only for the timer.
                timer = loop.call_later(KEY_CACHE_S, start_watching)
                await app(scope, receive, track)
        except TimeoutError:
            if watcher is None or not deadline.expired():
                raise
            if not last_sent:
                raise await watcher from None
            if last_sent in ("websocket.accept", "websocket.send"):
                await send({"type": "websocket.close", "code": 1008, "reason": "key revoked"})
        finally:
            timer.cancel()
            if watcher is not None:
                watcher.cancel()

    async def _expire_with_key(self, identity: Identity, deadline: asyncio.Timeout) -> Problem:
        while True:
            try:
                await self._access.confirm(identity.key_id)
            except StoreUnavailable:
                pass  # which says nothing about the key
            except Problem as problem:
                deadline.reschedule(0)
                return problem
            await asyncio.sleep(1)
