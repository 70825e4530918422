"""Failures that callers are meant to see. The text of any other exception stays private."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Self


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
        return {"title": title, "status": self.status, "code": self.code, "detail": self.detail} | (
            self.extra
        )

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

    def __init__(self, kind: str) -> None:
        super().__init__(404, "not_found", f"This project has no such {kind}. Check the id.")


class ModelsUnavailable(Problem):
    """A service's third-party weights are not on disk and could not be fetched."""

    def __init__(self, cause: str) -> None:
        remedy = "The operator can run `somascope models pull` once the network is reachable."
        super().__init__(500, "models_unavailable", f"{cause} {remedy}")
