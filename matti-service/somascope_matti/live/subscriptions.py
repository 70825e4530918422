"""A mat's results as server-sent events. A reader that falls behind skips frames."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress

from redis import RedisError
from redis.asyncio.client import PubSub

from somascope_matti.live.mats import key_of
from somascope_shared.backend import Backend

BACKLOG = 120  # results: two seconds of a mat
KEEP_ALIVE_S = 15
FAREWELL = b"deleted"


def end_subscriptions(backend: Backend, device_id: str) -> None:
    with suppress(RedisError):
        backend.redis.publish(key_of(device_id), FAREWELL)


async def events(backend: Backend, device_id: str) -> AsyncIterator[bytes]:
    """Ends when the device is deleted or Redis restarts. A browser then reconnects by itself."""
    backlog: deque[bytes] = deque(maxlen=BACKLOG)
    arrived = asyncio.Event()
    async with backend.async_redis.pubsub() as channel:
        await channel.subscribe(key_of(device_id))
        listening = asyncio.create_task(_listen(channel, backlog, arrived))
        listening.add_done_callback(lambda _: arrived.set())
        try:
            while backlog or not listening.done():
                await arrived.wait()
                arrived.clear()
                while backlog:
                    yield backlog.popleft()
        finally:
            listening.cancel()


async def _listen(channel: PubSub, backlog: deque[bytes], arrived: asyncio.Event) -> None:
    sent_at = time.monotonic()
    with suppress(RedisError):
        while True:
            message = await channel.get_message(timeout=1)
            if message and message["data"] == FAREWELL:
                return
            if message and message["type"] == "message":
                backlog.append(b"data: %s\n\n" % message["data"])
            elif message or time.monotonic() - sent_at > KEEP_ALIVE_S:
                backlog.append(b": subscribed\n\n")
            else:
                continue
            sent_at = time.monotonic()
            arrived.set()
