"""Recording who changed access or stored data."""

import logging

from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import Message, Send

from somascope_gateway.access import Identity
from somascope_shared import logs
from somascope_shared.backend import Backend
from somascope_shared.errors import Problem
from somascope_shared.tables.access import AuditEvent

log = logging.getLogger(__name__)


def audited(
    backend: Backend, identity: Identity, action: str, send: Send, *, only_if_created: bool
) -> Send:
    """Wrap `send` so that the outcome is on record before the caller learns it."""

    def record(event: AuditEvent) -> None:
        try:
            with backend.db.write() as session:
                session.add(event)
        except (SQLAlchemyError, Problem):  # the action is done, and its caller must be told
            log.exception("audit event lost")

    async def recording(message: Message) -> None:
        if "status" in message and (message["status"] == 201 or not only_if_created):
            event = AuditEvent(
                project=identity.project,
                key_id=identity.key_id,
                request_id=logs.request_id.get(),
                action=action[:500],
                status=message["status"],
                created=Headers(raw=message["headers"]).get("location"),
            )
            await run_in_threadpool(record, event)
        await send(message)

    return recording
