"""Hair studies."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "hair_studies",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_hair_studies")),
    )
    op.create_table(
        "hair_subjects",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("study_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study_id"],
            ["hair_studies.id"],
            name=op.f("fk_hair_subjects_study_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_hair_subjects")),
        sa.UniqueConstraint("study_id", "key", name=op.f("uq_hair_subjects_study_id_key")),
    )
    op.create_table(
        "hair_sites",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("subject_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("analysed", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["subject_id"],
            ["hair_subjects.id"],
            name=op.f("fk_hair_sites_subject_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_hair_sites")),
        sa.UniqueConstraint("subject_id", "key", name=op.f("uq_hair_sites_subject_id_key")),
    )
    op.create_table(
        "hair_visits",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("study_id", sa.String(), nullable=False),
        sa.Column("site_id", sa.String(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("phase", sa.String(), nullable=False),
        sa.Column("product", sa.String(), nullable=False),
        sa.Column("timepoint", sa.String(), nullable=True),
        sa.Column("um_per_px", sa.Double(), nullable=False),
        sa.Column("roi", sa.String(), nullable=True),
        sa.Column("reference", sa.String(), nullable=True),
        sa.Column("file_id", sa.String(), nullable=False),
        sa.Column("outcome", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("hairs", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("working", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["file_id"], ["files.id"], name=op.f("fk_hair_visits_file_id")),
        sa.ForeignKeyConstraint(
            ["site_id"], ["hair_sites.id"], name=op.f("fk_hair_visits_site_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["study_id"],
            ["hair_studies.id"],
            name=op.f("fk_hair_visits_study_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_hair_visits")),
        sa.UniqueConstraint(
            "site_id", "time", "phase", name=op.f("uq_hair_visits_site_id_time_phase")
        ),
    )
    op.create_index(op.f("ix_hair_visits_file_id"), "hair_visits", ["file_id"], unique=False)
    op.create_index(op.f("ix_hair_visits_study_id"), "hair_visits", ["study_id"], unique=False)
    op.create_table(
        "hair_corrections",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("visit_id", sa.String(), nullable=False),
        sa.Column("request", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("edit", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["visit_id"],
            ["hair_visits.id"],
            name=op.f("fk_hair_corrections_visit_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_hair_corrections")),
    )
    op.create_index(
        op.f("ix_hair_corrections_visit_id"), "hair_corrections", ["visit_id"], unique=False
    )
