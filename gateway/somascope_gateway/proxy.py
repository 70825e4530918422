"""Passing a request to its service and the answer back, streaming both ways."""

import asyncio
import functools
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any

import aiohttp
from starlette.requests import HTTPConnection, Request
from starlette.types import Receive, Scope, Send
from yarl import URL

from somascope_gateway.upstreams import Replica, Upstreams, unreachable
from somascope_gateway.waiting import JobWatch
from somascope_shared import logs
from somascope_shared.errors import Problem
from somascope_shared.web import internal
from somascope_shared.web.problems import WEBSOCKET_PROBLEM

# Only these cross, so no credential reaches a service and no caller can claim an identity.
REQUEST_HEADERS = {b"accept", b"content-type", b"content-length", b"idempotency-key"}
ANSWER_HEADERS = {
    b"allow",
    b"content-disposition",
    b"content-length",
    b"content-type",
    b"location",
    b"retry-after",
}
SMALL_BYTES = 64 * 1024  # up to here, one piece is faster than a stream

Reach = Callable[[Callable[[Replica], Awaitable[Any]]], Awaitable[Any]]


class Proxy:
    """Plain ASGI on aiohttp, which costs a tenth of FastAPI with httpx."""

    def __init__(self, upstreams: Upstreams, watch: JobWatch) -> None:
        self._upstreams, self._watch = upstreams, watch

    def service_of(self, path: str) -> str | None:
        area = path.removeprefix("/v1/").partition("/")[0]
        return area if area in self._upstreams.known else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        service = str(self.service_of(scope["path"]))
        reach = functools.partial(self._upstreams.reach, service)
        try:
            if scope["type"] == "websocket":
                await _relay_websocket(reach, scope, receive, send)
            elif job_id := await _relay_http(reach, Request(scope, receive), send):
                answer = await self._watch.answer_submission(HTTPConnection(scope), job_id)
                await answer(scope, receive, send)
        except aiohttp.WSServerHandshakeError as refusal:
            raise _handshake_problem(refusal) from None
        except aiohttp.ClientError as error:
            cause = error.__cause__
            raise cause if isinstance(cause, Problem) else unreachable(service) from None


def _target(replica: Replica, scope: Scope) -> URL:
    query = scope["query_string"]
    target = scope["raw_path"] + (b"?" + query if query else b"")
    return URL(replica.origin + target.decode("latin-1"), encoded=True)


def _headers(scope: Scope) -> dict[str, str]:
    passed = {k.decode(): v.decode("latin-1") for k, v in scope["headers"] if k in REQUEST_HEADERS}
    passed[internal.PROJECT] = scope["identity"].project
    passed[internal.REQUEST_ID] = logs.request_id.get() or ""
    return passed


async def _relay_http(reach: Reach, request: Request, send: Send) -> str | None:
    """Relay one exchange. If the service queued a job, give its id instead of answering."""
    body: bytes | AsyncIterator[bytes]
    chunked = "transfer-encoding" in request.headers
    if chunked or int(request.headers.get("content-length", 0)) > SMALL_BYTES:
        body = request.stream()
    else:
        body = await request.body()
    answer: aiohttp.ClientResponse = await reach(
        lambda replica: replica.session.request(
            request.method,
            _target(replica, request.scope),
            headers=_headers(request.scope),
            data=body or None,
            allow_redirects=False,
        )
    )
    async with answer:
        if internal.JOB in answer.headers:
            return answer.headers[internal.JOB]
        headers = [(k.lower(), v) for k, v in answer.raw_headers if k.lower() in ANSWER_HEADERS]
        start = {"type": "http.response.start", "status": answer.status, "headers": headers}
        if answer.content_length is not None and answer.content_length <= SMALL_BYTES:
            whole = await answer.read()
            await send(start)
            await send({"type": "http.response.body", "body": whole})
        else:
            await send(start)
            await _until_either(_stream(answer, send), _disconnection(request.receive))
    return None


async def _stream(answer: aiohttp.ClientResponse, send: Send) -> None:
    async for chunk in answer.content.iter_any():
        await send({"type": "http.response.body", "body": chunk, "more_body": True})
    await send({"type": "http.response.body"})


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def _relay_websocket(reach: Reach, scope: Scope, receive: Receive, send: Send) -> None:
    async def inward() -> None:
        while (message := await receive())["type"] == "websocket.receive":
            if message.get("bytes") is not None:
                await service.send_bytes(message["bytes"])
            else:
                await service.send_str(message["text"])

    async def outward() -> None:
        kinds = {aiohttp.WSMsgType.TEXT: "text", aiohttp.WSMsgType.BINARY: "bytes"}
        while (message := await service.receive()).type in kinds:
            await send({"type": "websocket.send", kinds[message.type]: message.data})
        orderly = message.type is aiohttp.WSMsgType.CLOSE
        code, reason = (message.data or 1000, message.extra) if orderly else (1012, "restarting")
        await send({"type": "websocket.close", "code": code, "reason": reason})

    await receive()  # the request to connect
    service: aiohttp.ClientWebSocketResponse = await reach(
        lambda replica: replica.session.ws_connect(_target(replica, scope), headers=_headers(scope))
    )
    async with service:
        await send({"type": "websocket.accept"})
        await _until_either(inward(), outward())


def _handshake_problem(refusal: aiohttp.WSServerHandshakeError) -> Problem:
    if refusal.headers and WEBSOCKET_PROBLEM in refusal.headers:
        return Problem.from_document(json.loads(refusal.headers[WEBSOCKET_PROBLEM]))
    return Problem(404, "not_found", "There is no WebSocket at this path.")


async def _until_either(*steps: Coroutine[Any, Any, None]) -> None:
    """Run the steps until one ends. A connection that breaks under one of them is an ending too."""
    tasks = [asyncio.ensure_future(step) for step in steps]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
    for error in [task.exception() for task in done]:
        if error is not None and not isinstance(error, OSError):
            raise error
