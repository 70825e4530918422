"""Cleft calibrations."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "cleft_calibrations",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("method", sa.String(), nullable=False),
        sa.Column("summary", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cleft_calibrations")),
    )
    op.create_index(
        op.f("ix_cleft_calibrations_project_cleft_calibrations_id"),
        "cleft_calibrations",
        ["project", "id"],
        unique=False,
    )
