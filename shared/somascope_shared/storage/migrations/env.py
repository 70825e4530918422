"""Alembic's entry point. `storage.migrate` supplies the connection and the transaction."""

from typing import Literal

from alembic import context

from somascope_shared.tables.base import Base, UtcDateTime


def _render(kind: str, item: object, _: object) -> str | Literal[False]:
    """A migration must keep its meaning when the tables' code changes, so it imports none of it."""
    return "sa.DateTime()" if isinstance(item, UtcDateTime) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    render_item=_render,
)
context.run_migrations()
