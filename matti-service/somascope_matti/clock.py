"""A mat's own clock, which repeats itself, runs late and starts again."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Arrival = Literal["new", "late", "restart"]

RESTART_S = 2.0  # a network delays a frame by less than this


@dataclass(slots=True)
class Clock:
    latest_s: float | None = None

    def admit(self, times: Sequence[float]) -> Iterator[Arrival]:
        """What each frame of one post is. A repeat counts as late.

        A run of frames that reaches the present is being sent again, however far back it starts.
        """
        breaks = [i for i in range(1, len(times)) if times[i] < times[i - 1]]
        for start, stop in itertools.pairwise([0, *breaks, len(times)]):
            for t in times[start:stop]:
                if self.latest_s is None or t > self.latest_s:
                    self.latest_s = t
                    yield "new"
                elif times[stop - 1] < self.latest_s - RESTART_S:
                    self.latest_s = t
                    yield "restart"
                else:
                    yield "late"
