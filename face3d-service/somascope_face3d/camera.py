"""What it takes to turn an image's pixels into points."""

from typing import Self

from pydantic import Field, model_validator

from somascope_shared.operations import Schema


class Camera(Schema):
    """Applies to depth and range images alone; other formats carry their own geometry."""

    fx: float | None = Field(None, ge=10, le=1e6)
    """A depth image's focal length in pixels, along its rows."""
    fy: float | None = Field(None, ge=10, le=1e6)
    """The same down its columns. By default, `fx`."""
    cx: float | None = Field(None, ge=-1e5, le=1e5)
    """The column of the principal point. By default, the middle of the image."""
    cy: float | None = Field(None, ge=-1e5, le=1e5)
    """Its row."""
    depth_unit_mm: float | None = Field(None, gt=0, le=1000)
    """What one step of a pixel's value stands for. A range image's is by default `pitch_mm`."""
    pitch_mm: float | None = Field(None, gt=0, le=10)
    """The distance between the pixels of a range image, which has no perspective and no `fx`."""

    @model_validator(mode="after")
    def _one_kind_of_image(self) -> Self:
        if self.fx is not None and self.pitch_mm is not None:
            raise ValueError("Give fx for a depth image or pitch_mm for a range image, not both")
        return self

    def camera_values(self) -> dict[str, float]:
        """Those that are given, without the other fields of a request that includes them."""
        return self.model_dump(include=set(Camera.model_fields), exclude_none=True)
