"""Everything that the client raises."""

from collections.abc import Mapping
from typing import Any


class SomascopeError(Exception):
    """The base of the family."""


class Unreachable(SomascopeError):
    """The gateway did not answer, even after retries."""


class StillRunning(SomascopeError):
    """The wait ran out. The job or batch goes on, under `id`."""

    def __init__(self, id: str) -> None:  # noqa: A002
        super().__init__(f"{id} has not finished yet. It goes on, and can be waited for again.")
        self.id = id


class ApiError(SomascopeError):
    """The server answered with a problem, or a job ended in one."""

    def __init__(self, problem: Mapping[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.problem = problem
        self.status: int = problem["status"]
        self.code: str = problem["code"]


class Refused(ApiError):
    """The input is at fault, and sending it again will not help."""


class AccessDenied(ApiError):
    """The key is missing, wrong or lacks the scope."""


class NotFound(ApiError):
    """The key's project has no such object."""


def error_for(problem: Mapping[str, Any]) -> ApiError:
    kinds: dict[int, type[ApiError]] = {401: AccessDenied, 403: AccessDenied, 404: NotFound}
    kinds |= dict.fromkeys((400, 405, 413, 415, 422), Refused)
    return kinds.get(problem["status"], ApiError)(problem)
