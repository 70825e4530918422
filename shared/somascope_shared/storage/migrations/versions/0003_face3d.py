"""Face galleries and calibrations."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "face3d_calibrations",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("sensor", sa.String(), nullable=False),
        sa.Column("saved_at", sa.DateTime(), nullable=False),
        sa.Column("calibration", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_face3d_calibrations")),
        sa.UniqueConstraint(
            "project", "sensor", name=op.f("uq_face3d_calibrations_project_sensor")
        ),
    )
    op.create_table(
        "face3d_galleries",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_face3d_galleries")),
    )
    op.create_index(
        op.f("ix_face3d_galleries_project_face3d_galleries_id"),
        "face3d_galleries",
        ["project", "id"],
        unique=False,
    )
    op.create_table(
        "face3d_people",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("gallery_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["gallery_id"],
            ["face3d_galleries.id"],
            name=op.f("fk_face3d_people_gallery_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_face3d_people")),
        sa.UniqueConstraint("gallery_id", "name", name=op.f("uq_face3d_people_gallery_id_name")),
    )
    op.create_index(
        op.f("ix_face3d_people_gallery_id_face3d_people_id"),
        "face3d_people",
        ["gallery_id", "id"],
        unique=False,
    )
    op.create_table(
        "face3d_scans",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("person_id", sa.String(), nullable=False),
        sa.Column("file_id", sa.String(), nullable=False),
        sa.Column("file_name", sa.String(), nullable=False),
        sa.Column("camera", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("model_version", sa.String(), nullable=False),
        sa.Column("refusal", sa.String(), nullable=True),
        sa.Column("vector", sa.LargeBinary(), nullable=True),
        sa.Column("report", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("template", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["file_id"], ["files.id"], name=op.f("fk_face3d_scans_file_id")),
        sa.ForeignKeyConstraint(
            ["person_id"],
            ["face3d_people.id"],
            name=op.f("fk_face3d_scans_person_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_face3d_scans")),
    )
    op.create_index(op.f("ix_face3d_scans_file_id"), "face3d_scans", ["file_id"], unique=False)
    op.create_index(op.f("ix_face3d_scans_person_id"), "face3d_scans", ["person_id"], unique=False)
