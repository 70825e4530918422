"""The request and result of measuring a change."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from somascope_face3d.camera import Camera
from somascope_face3d.schemas.comparisons import Point, ScanReport
from somascope_shared.errors import Fault, Invalid
from somascope_shared.measures import Measured, measure
from somascope_shared.operations import in_words
from somascope_shared.uploads import Upload

Region = Literal[
    "forehead",
    "left_eye",
    "right_eye",
    "nose",
    "left_cheek",
    "right_cheek",
    "upper_lip",
    "lower_lip",
    "chin",
]
Confusion = Literal["different_person", "mirrored_scan", "wrong_scale", "different_expression"]
RegionName = Annotated[
    str,
    Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$"),
    in_words("Use up to 40 letters, digits and _, starting with a letter"),
]
Coordinate = Annotated[float, Field(gt=-1e9, lt=1e9)]
Outline = Annotated[
    list[tuple[Coordinate, Coordinate]] | list[tuple[Coordinate, Coordinate, Coordinate]],
    Field(min_length=3, max_length=1000),
]
ONE_SIDE = "Too little of it, or of the other side of the face, was measured."


class ChangeRequest(Camera):
    """Measures what changed in one face between two scans, as by surgery, filler or growth.

    Scans are read as by `verify`. Returns the colour map `change.png` and the coloured mesh
    `change.ply`.
    """

    before: Upload
    after: Upload
    after_camera: Camera | None = None
    """`after`'s camera as JSON, if it is not `before`'s."""
    outlines: dict[RegionName, Outline] = Field(default_factory=dict, max_length=20)
    """Regions of your own, by name. Corners are `[x, y]` on the axes of `change.png`, or
    `[x, y, z]` on the skin, in the coordinates of the file `before`."""
    stable: list[RegionName] = Field(default_factory=list, max_length=29)
    """The regions to register on, built in or your own. By default, those found unchanged."""
    allow: list[Confusion] = Field(default_factory=list, max_length=4)
    """Refusals to waive, such as `wrong_scale` for a child who has grown."""

    @model_validator(mode="after")
    def _regions_are_known(self) -> Self:
        built_in = get_args(Region)
        if taken := [name for name in self.outlines if name in built_in]:
            raise Invalid(Fault("outlines", f"{taken[0]} is built in. Choose another name."))
        known = [*built_in, *self.outlines]
        if unknown := [name for name in self.stable if name not in known]:
            raise Invalid(Fault("stable", f"{unknown[0]} is not one of {', '.join(known)}."))
        return self


class RegionChange(Measured):
    """Of the part of a region that both scans show. Outwards is positive."""

    changed: bool | None = None
    """Whether any of it moved by more than the limit of detection. Null if that is in doubt."""
    peak_mm: float | None = measure("Peak change", "mm")
    """The greatest distance between the surfaces within a change, outwards positive; else 0."""
    volume_ml: float | None = measure(
        "Volume change",
        "ml",
        null="Too much of the change lies in a hole of one scan, or past its edge.",
    )
    """The volume gained less that lost, within the changes and their skirts."""
    volume_margin_ml: float | None = measure("Margin of the volume", "ml", null="It has no volume.")
    """How far the volume may be out. It grows with its area, the limit and what is unseen."""
    mean_mm: float | None = measure("Mean change", "mm")
    """The mean distance, whether over the limit or not, so that it can be averaged in a trial."""
    changed_area_mm2: float | None = measure("Area changed", "mm²")
    """The area of skin that moved by more than the limit of detection."""
    limit_mm: float | None = measure("Limit of detection", "mm")
    """The median over the region of the least distance that is called a change."""
    asymmetry_before_mm: float | None = measure("Asymmetry before", "mm", null=ONE_SIDE)
    """The mean distance from the earlier skin to the mirror image of its other side."""
    asymmetry_after_mm: float | None = measure("Asymmetry after", "mm", null=ONE_SIDE)
    """The mean distance from the later skin to its mirror image, about the earlier midline."""
    coverage: float | None = None
    """The share of the region that was measured."""


class LandmarkMovement(Measured):
    outward_mm: float | None = measure("Movement", "mm", null="It is not in both scans.")
    """How far the landmark moved along the skin's normal, outwards positive."""
    changed: bool | None = None
    before_mm: Point | None = None
    after_mm: Point | None = None
    """Both in the frame of the file `before`."""


class ChangeResult(RegionChange):
    """Its own measures are those of the whole face."""

    regions: dict[str, RegionChange]
    landmarks: dict[str, LandmarkMovement]
    stable_area_mm2: float
    """How much skin the scans were registered on."""
    registration: list[list[float]]
    """The 4 x 4 matrix that takes `after` onto `before`, both in mm."""
    before: ScanReport
    after: ScanReport
