"""Failures that callers are meant to see. The text of any other exception stays private."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Self

log = logging.getLogger(__name__)


class Problem(Exception):
    """A failure with a stable `code` and a `detail` that names the cause and the remedy.

    `extra` holds further members of the problem document, such as `field`.
    """

    def __init__(self, status: int, code: str, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.status, self.code, self.detail, self.extra = status, code, detail, extra

    def document(self) -> dict[str, Any]:
        """The RFC 9457 form."""
        title = HTTPStatus(self.status).phrase
        standard = {"title": title, "status": self.status, "code": self.code, "detail": self.detail}
        return standard | self.extra

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Self:
        return cls(**{name: value for name, value in document.items() if name != "title"})


class Refusal(Problem):
    """The input cannot be measured, and sending it again will not help."""

    def __init__(self, code: str, detail: str, **extra: Any) -> None:
        super().__init__(422, code, detail, **extra)


class TooLarge(Problem):
    """The request is past a stated limit of size."""

    def __init__(self, detail: str, **extra: Any) -> None:
        super().__init__(413, "too_large", detail, **extra)


class NotFound(Problem):
    """No such object, or it belongs to another project: the two are never told apart."""

    def __init__(self, kind: str, remedy: str = "Check the id.") -> None:
        super().__init__(404, "not_found", f"This project has no such {kind}. {remedy}")


class ModelsUnavailable(Problem):
    """A service's third-party weights are not on disk and could not be fetched."""

    def __init__(self, cause: str) -> None:
        remedy = "The operator can run `somascope models pull` once the network is reachable."
        super().__init__(500, "models_unavailable", f"{cause} {remedy}")


class Conflict(Problem):
    """The object is not in a state that allows this."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(409, code, detail)


class StoreUnavailable(Problem):
    """The database or the file store is on another machine, and is down or turns us away."""

    def __init__(self, store: str) -> None:
        super().__init__(503, "unavailable", f"{store} cannot be used now.", retry_after_s=2)

    def __str__(self) -> str:
        """With the cause, which names hosts and users and so is for the operator alone."""
        return f"{self.detail} {first_paragraph(self.__cause__)}"


class StorageFull(Problem):
    def __init__(self) -> None:
        super().__init__(
            507,
            "storage_full",
            "The server's disk is full. Nothing stored was harmed. "
            "Delete jobs that are no longer needed, or ask the operator for more room.",
        )


def first_paragraph(error: BaseException | None) -> str:
    return " ".join(str(error).partition("\n\n")[0].split())


def as_problem(error: BaseException) -> Problem:
    """What a caller is told of any exception. An unexpected one is logged, without its text."""
    if isinstance(error, Problem):
        return error
    # The operating system, obstore and SQLite each report a full disk with a type of their own.
    if any(sign in str(error) for sign in ("No space left on device", "database or disk is full")):
        return StorageFull()
    log.error("unexpected error", exc_info=error)
    return Problem(
        500,
        "internal_error",
        "Somascope failed unexpectedly. The operator can find the cause in the log by request id.",
    )
