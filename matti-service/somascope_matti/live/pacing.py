"""Keeping a mat that floods, or posts a long backlog, from holding up the others."""

import math
from dataclasses import dataclass

FAIR_HZ = 500.0  # far above any mat's own rate
BURST_S = 0.1
COMPANY_S = 1.0  # another mat that sent a frame within this time is taken to be live


@dataclass
class Traffic:
    """Which mats a replica has heard from lately."""

    latest: object = None
    latest_s: float = -math.inf
    other_s: float = -math.inf
    """When a mat other than the latest was last heard."""


@dataclass(eq=False)
class Pace:
    """One mat's allowance. Alone on a replica, it may go as fast as it likes."""

    traffic: Traffic
    due_s: float = -math.inf

    def wait_s(self, now_s: float) -> float:
        """How long to hold back the frame that is next."""
        traffic = self.traffic
        if traffic.latest is not self:
            traffic.latest, traffic.other_s = self, traffic.latest_s
        traffic.latest_s = now_s
        if now_s - traffic.other_s > COMPANY_S:
            return 0.0
        self.due_s = max(self.due_s, now_s - BURST_S) + 1 / FAIR_HZ
        return max(0.0, self.due_s - now_s)
