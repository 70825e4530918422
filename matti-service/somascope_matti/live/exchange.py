"""Swapping mats' states into Redis and publishing their results, many mats to a round trip."""

import asyncio
import math
from dataclasses import dataclass

from redis import RedisError
from redis.asyncio import Redis

STATE_KEPT_S = 86_400
SPACING_S = 0.004  # a round trip costs more than tracking a frame, so busy mats share one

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


@dataclass(frozen=True, slots=True)
class Swap:
    """A mat's new state, which holds only if Redis still has the version expected."""

    key: str
    expected: bytes
    version: bytes
    state: bytes
    news: list[bytes]


class Exchange:
    def __init__(self, redis: Redis) -> None:
        self._swap_each = redis.register_script(_SWAP_EACH)
        self._waiting: list[Swap] = []
        self._next: asyncio.Task[bytes | None] | None = None
        self._sent_s = -math.inf

    async def swap(self, swap: Swap, *, in_company: bool) -> bool | None:
        """Whether it held, or None without Redis. A mat that is alone waits for no others."""
        if self._next is None:
            self._next = asyncio.create_task(self._send(SPACING_S if in_company else 0))
        place = len(self._waiting)
        self._waiting.append(swap)
        swapped = await asyncio.shield(self._next)
        return None if swapped is None else swapped[place] == ord("1")

    async def _send(self, spacing_s: float) -> bytes | None:
        clock = asyncio.get_running_loop().time
        await asyncio.sleep(self._sent_s + spacing_s - clock())
        swaps, self._waiting, self._next, self._sent_s = self._waiting, [], None, clock()
        arguments = [
            argument
            for x in swaps
            for argument in (x.expected, x.version, x.state, b"%d" % len(x.news), *x.news)
        ]
        try:
            swapped: bytes = await self._swap_each([x.key for x in swaps], arguments)
        except RedisError:
            return None
        return swapped
