"""One HTTP/1.1 connection to a service, parsed by httptools.

A general client's redirects, cookies and URL handling cost more than all else that the gateway does
to a mat's frame, and the only server at the far end is our own.
"""

import asyncio
import time
from collections.abc import Callable
from typing import cast

from httptools import HttpParserError, HttpResponseParser

BUFFER_BYTES = 256 * 1024  # of an answer; beyond that, a slow caller slows the service


class Broken(Exception):
    """The service hung up before its answer was whole."""


class Wire(asyncio.Protocol):
    """Carries one exchange at a time. `status` is 0 until the answer's head has arrived."""

    def __init__(self, on_lost: Callable[["Wire"], object]) -> None:
        self._parser, self._on_lost = HttpResponseParser(self), on_lost
        self._loop = asyncio.get_running_loop()
        self._change: asyncio.Future[None] | None = None
        self._lost = self._congested = False
        self.reset()

    def reset(self) -> None:
        self.status, self.whole, self.idle_since = 0, False, time.monotonic()
        self.headers: list[tuple[bytes, bytes]] = []
        self._body: list[bytes] = []
        self._buffered, self.reusable = 0, False

    def write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)

    async def drain(self) -> None:
        """Wait until the service can take more, or has answered without it."""
        while self._congested and not self.status:
            await self.change()

    def take_body(self) -> bytes:
        """What has arrived of the body since the last call."""
        if self._buffered > BUFFER_BYTES and not self._lost:
            self._transport.resume_reading()
        body, self._body, self._buffered = b"".join(self._body), [], 0
        return body

    @property
    def has_body(self) -> bool:
        return self._buffered > 0

    def change(self) -> asyncio.Future[None]:
        """Resolves when anything next happens on the connection."""
        if self._lost:
            raise Broken
        self._change = self._loop.create_future()
        return self._change

    def close(self) -> None:
        self._transport.abort()

    def _changed(self) -> None:
        if self._change is not None and not self._change.done():
            self._change.set_result(None)

    # What asyncio calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except HttpParserError:
            self.close()
        if self._buffered > BUFFER_BYTES:
            self._transport.pause_reading()
        self._changed()

    def connection_lost(self, error: Exception | None) -> None:
        self._lost, self.reusable = True, False
        self._on_lost(self)
        self._changed()

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        self._changed()

    # What httptools calls.

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.append((name.lower(), value))

    def on_headers_complete(self) -> None:
        self.status = self._parser.get_status_code()

    def on_body(self, data: bytes) -> None:
        self._body.append(data)
        self._buffered += len(data)

    def on_message_complete(self) -> None:
        self.whole, self.reusable = True, self._parser.should_keep_alive()
