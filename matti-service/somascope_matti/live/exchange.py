"""Swapping mats' states into Redis and publishing their results, many mats to a round trip."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from redis import RedisError
from redis.asyncio import Redis

STATE_KEPT_S = 86_400

_SWAP_EACH = f"""
local swapped, at = {{}}, 1
for i, key in ipairs(KEYS) do
    local last = at + 3 + tonumber(ARGV[at + 3])
    swapped[i] = '0'
    if (redis.call('HGET', key, 'version') or '') == ARGV[at] then
        redis.call('HSET', key, 'version', ARGV[at + 1], 'state', ARGV[at + 2])
        redis.call('EXPIRE', key, {STATE_KEPT_S})
        for news = at + 4, last do redis.call('PUBLISH', key, ARGV[news]) end
        swapped[i] = '1'
    end
    at = last + 1
end
return table.concat(swapped)
"""


class Swap(NamedTuple):
    """A mat's new state, which holds only if Redis still has the version expected."""

    key: str
    expected: bytes
    version: bytes
    state: bytes
    news: list[bytes]


class Exchange:
    def __init__(self, redis: Redis) -> None:
        self._swap_each = redis.register_script(_SWAP_EACH)
        self._waiting: dict[asyncio.Future[bool | None], Swap] = {}
        self._sending: set[asyncio.Task[None]] = set()

    def swap(self, swap: Swap) -> asyncio.Future[bool | None]:
        """Whether it held, or None without Redis. Those of one turn of the loop go together."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            task = loop.create_task(self._send())
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)
        self._waiting[held := loop.create_future()] = swap
        return held

    async def _send(self) -> None:
        waiting, self._waiting = self._waiting, {}
        arguments = [
            argument
            for x in waiting.values()
            for argument in (x.expected, x.version, x.state, b"%d" % len(x.news), *x.news)
        ]
        swapped = b""
        try:
            with suppress(RedisError):
                swapped = await self._swap_each([x.key for x in waiting.values()], arguments)
        finally:
            for place, held in enumerate(waiting):
                if not held.cancelled():
                    held.set_result(swapped[place] == ord("1") if swapped else None)
