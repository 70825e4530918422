"""Passing a request to its service and the answer back, streaming both ways."""

import asyncio
import json
from collections.abc import Coroutine
from typing import Any

import aiohttp
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import Receive, Scope, Send
from yarl import URL

from somascope_gateway.upstreams import Replica, Upstreams, unreachable
from somascope_gateway.waiting import JobWatch
from somascope_gateway.wire import Broken, Wire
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
JOB = internal.JOB.encode()
SMALL_BYTES = 64 * 1024  # up to here, an answer in one piece is faster than a stream
_OURS = f"{internal.PROJECT}: %s\r\n{internal.REQUEST_ID}: %s\r\n"


class Proxy:
    """Serves a request whose scope the guard has given a `service` and an `identity`."""

    def __init__(self, upstreams: Upstreams, watch: JobWatch) -> None:
        self._upstreams, self._watch = upstreams, watch

    def service_of(self, path: str) -> str | None:
        area = path.removeprefix("/v1/").partition("/")[0]
        return area if area in self._upstreams.known else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await _relay_websocket(self._upstreams, scope, receive, send)
        replica, wire = await self._upstreams.reach(scope["service"], Replica.wire)
        all_sent = False
        try:
            all_sent = await _pass_request(replica, wire, scope, receive)
            job_id = await _pass_answer(wire, scope, receive, send)
        except Broken:
            raise unreachable(scope["service"]) from None
        finally:
            replica.release(wire, all_sent=all_sent)
        if job_id:
            answer = await self._watch.answer_submission(HTTPConnection(scope), job_id.decode())
            await answer(scope, receive, send)
        return None


def _target(scope: Scope) -> bytes:
    path: bytes = scope["raw_path"]
    return b"%s?%s" % (path, scope["query_string"]) if scope["query_string"] else path


async def _pass_request(replica: Replica, wire: Wire, scope: Scope, receive: Receive) -> bool:
    """False if the service answered before it had the whole body."""
    headers = scope["header_values"]
    chunked = b"transfer-encoding" in headers
    unsent = b"%s %s HTTP/1.1\r\n%s%s%s%s\r\n" % (
        scope["method"].encode(),
        _target(scope),
        replica.head,
        (_OURS % (scope["identity"].project, logs.request_id.get())).encode(),
        b"".join([b"%s: %s\r\n" % pair for pair in headers.items() if pair[0] in REQUEST_HEADERS]),
        b"transfer-encoding: chunked\r\n" if chunked else b"",
    )
    while not wire.status:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body, more = message["body"], message["more_body"]
        if chunked:
            body = b"%x\r\n%s\r\n" % (len(body), body) if body else b""
            body += b"" if more else b"0\r\n\r\n"
        wire.write(unsent + body)
        if not more:
            return True
        unsent = b""
        await wire.drain()
    return False


async def _pass_answer(wire: Wire, scope: Scope, receive: Receive, send: Send) -> bytes | None:
    """If the service queued a job, give its id instead of answering."""
    while not wire.status:
        await wire.change()
    headers = dict(wire.headers)
    if JOB in headers:
        return headers[JOB]
    passed = [pair for pair in wire.headers if pair[0] in ANSWER_HEADERS]
    start = {"type": "http.response.start", "status": wire.status, "headers": passed}
    bodiless = scope["method"] == "HEAD"
    if wire.whole or bodiless or int(headers.get(b"content-length", SMALL_BYTES)) < SMALL_BYTES:
        while not (wire.whole or bodiless):
            await wire.change()
        await send(start)
        await send({"type": "http.response.body", "body": wire.take_body()})
    else:
        await send(start)
        await _until_either(_stream(wire, send), _disconnection(receive))
    return None


async def _stream(wire: Wire, send: Send) -> None:
    while wire.has_body or not wire.whole:
        if wire.has_body:
            await send({"type": "http.response.body", "body": wire.take_body(), "more_body": True})
        else:
            await wire.change()
    await send({"type": "http.response.body"})


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def _relay_websocket(
    upstreams: Upstreams, scope: Scope, receive: Receive, send: Send
) -> None:
    async def connect(replica: Replica) -> aiohttp.ClientWebSocketResponse:
        url = URL(f"{replica.origin}{_target(scope).decode('latin-1')}", encoded=True)
        headers = {
            internal.PROJECT: scope["identity"].project,
            internal.REQUEST_ID: logs.request_id.get() or "",
        }
        return await replica.session.ws_connect(url, headers=headers)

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
    try:
        _, service = await upstreams.reach(scope["service"], connect)
    except aiohttp.WSServerHandshakeError as refusal:
        if refusal.headers and WEBSOCKET_PROBLEM in refusal.headers:
            raise Problem.from_document(json.loads(refusal.headers[WEBSOCKET_PROBLEM])) from None
        raise Problem(404, "not_found", "There is no WebSocket at this path.") from None
    async with service:
        await send({"type": "websocket.accept"})
        await _until_either(inward(), outward())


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
