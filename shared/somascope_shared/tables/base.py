"""What every table builds on."""

import re
import secrets
import time
from datetime import UTC, datetime
from typing import Any, ClassVar, Self

from sqlalchemy import JSON, DateTime, Dialect, MetaData, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from somascope_shared.errors import NotFound


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    """An id that cannot be guessed and sorts by the time it was made."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite drops time zones, so times are stored as UTC and given theirs back when read."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(column_0_N_label)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        datetime: UtcDateTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
    }


class Record(Base):
    """A row with an id, which belongs to one project."""

    __abstract__ = True
    kind: ClassVar[str] = "object"
    """What a 404 calls it."""

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    project: Mapped[str] = mapped_column(sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)

    def __init__(self, **columns: Any) -> None:
        super().__init__(**{"id": new_id(), **columns})

    @classmethod
    def find(cls, session: Session, project: str, row_id: str) -> Self:
        """The project's row with this id. Another project's is as absent as none."""
        row = session.get(cls, row_id)
        if row is None and not re.fullmatch("[0-9a-f]{32}", row_id):
            raise NotFound(cls.kind, "Give its 32-character `id`, as listed, and not its name.")
        if row is None or row.project != project:
            raise NotFound(cls.kind)
        return row
