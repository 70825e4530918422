from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from somascope_shared.tables.base import Record


class Key(Record):
    """An API key, of which only a hash is kept."""

    __tablename__ = "keys"
    kind = "key"

    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str] = mapped_column(default="")
    scopes: Mapped[list[str]]
    routes: Mapped[list[str] | None]
    """If set, the only requests that it may make, each as `METHOD /path`."""
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


class AuditEvent(Record):
    """Who changed access or removed data, and when."""

    __tablename__ = "audit_events"

    key_id: Mapped[str]
    request_id: Mapped[str]
    action: Mapped[str]
    """`METHOD /path`."""
    status: Mapped[int]
    created: Mapped[str | None]
    """Where the object that the request made can be found, if it made one."""
