"""Mats and their sessions."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "matti_devices",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("profile", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("key_id", sa.String(), nullable=True),
        sa.Column("dead_rows", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("dead_columns", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["key_id"], ["keys.id"], name=op.f("fk_matti_devices_key_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_matti_devices")),
    )
    op.create_index(
        op.f("ix_matti_devices_project_matti_devices_id"),
        "matti_devices",
        ["project", "id"],
        unique=False,
    )
    op.create_table(
        "matti_sessions",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("device_id", sa.String(), nullable=True),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("test", sa.String(), nullable=False),
        sa.Column("profile", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("stopped_at", sa.DateTime(), nullable=True),
        sa.Column("frames", sa.Integer(), nullable=False),
        sa.Column("measures", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["device_id"],
            ["matti_devices.id"],
            name=op.f("fk_matti_sessions_device_id"),
            ondelete="SET NULL",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_matti_sessions")),
    )
    op.create_index(
        op.f("ix_matti_sessions_device_id"), "matti_sessions", ["device_id"], unique=False
    )
    op.create_index(
        "ix_matti_sessions_of_subject", "matti_sessions", ["project", "subject", "id"], unique=False
    )
    op.create_table(
        "matti_chunks",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("session_id", sa.String(), nullable=False),
        sa.Column("times", sa.LargeBinary(), nullable=False),
        sa.Column("cells", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["session_id"],
            ["matti_sessions.id"],
            name=op.f("fk_matti_chunks_session_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_matti_chunks")),
    )
    op.create_index(
        op.f("ix_matti_chunks_session_id"), "matti_chunks", ["session_id"], unique=False
    )
