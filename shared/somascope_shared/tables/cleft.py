from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped

from somascope_shared.tables.base import Record


class CleftCalibration(Record):
    """A mapping from a score to one team's rating scale. It holds nothing about any patient."""

    __tablename__ = "cleft_calibrations"
    __table_args__ = (Index(None, "project", "id"),)
    kind = "calibration"

    method: Mapped[str]
    """The generator, weights and revision whose scores it maps."""
    summary: Mapped[dict[str, Any]]
