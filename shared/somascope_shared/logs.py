"""One JSON object a line on standard error, holding ids and timings but nothing a caller sent."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
"""Set for the length of a request, and again in the worker that runs its job."""

OWN_LOGGERS = ("somascope_shared", "somascope_gateway")
FIELDS = ("job", "operation", "status", "code", "attempt", "method", "route", "service", "ms")
"""The members of a logging call's `extra` that are written."""


class JsonFormatter(logging.Formatter):
    def __init__(self, process: str) -> None:
        super().__init__()
        self.process = process

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.startswith((*OWN_LOGGERS, "uvicorn"))
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "process": self.process,
            # A library's message can quote the file that it was reading.
            "message": record.getMessage() if ours else f"{record.name}:{record.lineno}",
            "request_id": request_id.get(),
            **{name: getattr(record, name, None) for name in FIELDS},
        }
        if record.exc_info and record.exc_info[1]:
            entry["exception"] = _trace(record.exc_info[1])
        return json.dumps({name: value for name, value in entry.items() if value is not None})


def _trace(error: BaseException) -> list[str]:
    """An exception's type and stack. Its text is left out: it can quote measurements or names."""
    frames = traceback.extract_tb(error.__traceback__)
    return [type(error).__name__, *(f"{f.filename}:{f.lineno} {f.name}" for f in frames)]


def configure(process: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(process))
    handler.addFilter(lambda r: r.levelno >= logging.WARNING or r.name.startswith(OWN_LOGGERS))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in OWN_LOGGERS:
        logging.getLogger(name).setLevel(level)
