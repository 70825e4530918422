"""How the mats on one replica share its processor, so that none holds up the others."""

import asyncio
import math
from dataclasses import dataclass

FAIR_HZ = 500.0  # far above any mat's own rate
BURST_S = 0.1
COMPANY_S = 1.0  # another mat that sent a frame within this time is taken to be live
BREATHER_S = 0.01  # after a look, which costs as much as five frames without one
BEAT_S = 0.006  # six frames of sixteen mats, for 3 ms of delay on average


async def next_beat() -> None:
    """Wait for a moment that all mats share.

    Frames tracked back to back find the processor's caches warm, and share a trip to Redis.
    """
    await asyncio.sleep(-asyncio.get_running_loop().time() % BEAT_S)


@dataclass
class Traffic:
    """Which mats a replica has heard from lately."""

    latest: object = None
    latest_s: float = -math.inf
    other_s: float = -math.inf
    """When a mat other than the latest was last heard."""
    looker: object = None
    looked_s: float = -math.inf
    """For which mat the method last ran, and when."""


@dataclass(eq=False)
class Pace:
    """One mat's allowance. Alone on a replica, it may go as fast as it likes."""

    traffic: Traffic
    due_s: float = -math.inf
    in_company: bool = False
    """Whether another mat was live at this one's last frame."""

    def is_hurried(self, now_s: float) -> bool:
        """Whether a look should wait if it can. Mats that started together then drift apart."""
        return self.traffic.looker is not self and now_s - self.traffic.looked_s < BREATHER_S

    def note_look(self, now_s: float) -> None:
        self.traffic.looker, self.traffic.looked_s = self, now_s

    def wait_s(self, now_s: float) -> float:
        """How long to hold back the frame that is next."""
        traffic = self.traffic
        if traffic.latest is not self:
            traffic.latest, traffic.other_s = self, traffic.latest_s
        traffic.latest_s = now_s
        self.in_company = now_s - traffic.other_s <= COMPANY_S
        if not self.in_company:
            return 0.0
        self.due_s = max(self.due_s, now_s - BURST_S) + 1 / FAIR_HZ
        return max(0.0, self.due_s - now_s)
