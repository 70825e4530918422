"""Ending the waits and streams of a key that is revoked, or expires, while they are open."""

import asyncio
import logging
from typing import Any, cast

from somascope_gateway.access import Access
from somascope_shared.errors import Problem

log = logging.getLogger(__name__)

CHECK_EVERY_S = 1

Task = asyncio.Task[Any]


class UnderWay:
    """One watcher serves all requests, so that a short one pays for no timer."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._key_ids: dict[Task, str] = {}
        self._causes: dict[Task, Problem] = {}

    def enter(self, key_id: str) -> Task:
        """The current task will be cancelled if its key stops being valid before it leaves."""
        task = cast(Task, asyncio.current_task())
        self._key_ids[task] = key_id
        return task

    def leave(self, task: Task) -> None:
        del self._key_ids[task]
        self._causes.pop(task, None)

    def cause_of_end(self, task: Task) -> Problem | None:
        """None if something else cancelled it."""
        if (problem := self._causes.get(task)) is not None:
            task.uncancel()
        return problem

    async def watch(self) -> None:
        while True:
            # Only requests that outlast the pause: the one that revokes its own key must finish.
            lasting = dict(self._key_ids)
            await asyncio.sleep(CHECK_EVERY_S)
            for task, key_id in lasting.items():
                if task in self._key_ids and task not in self._causes:
                    await self._check(task, key_id)

    async def _check(self, task: Task, key_id: str) -> None:
        try:
            await self._access.confirm(key_id)
        except Problem as problem:
            if problem.status == 401 and task in self._key_ids:
                self._causes[task] = problem
                task.cancel()
        except Exception:
            log.exception("a key could not be checked")
