from typing import Literal

from pydantic import Field

from somascope_matti.schemas import outcomes
from somascope_matti.schemas.frames import (
    Exponent,
    FullScale,
    MethodName,
    Pitch,
    Point,
    Protocol,
    Seen,
    Side,
    Unit,
)
from somascope_shared.measures import measure
from somascope_shared.operations import Schema
from somascope_shared.uploads import Upload


class RecordingRequest(Schema):
    """Find the steps in a recorded file, and measure balance and gait from them.

    A vendor's export says how it was recorded; an option overrules it. A bare CSV or npy needs
    `pitch_mm`, `rate_hz` and `mirrored`.
    """

    file: Upload
    """A vendor's export, CSV, JSON or npy, zipped or not; or a session's npz."""
    pitch_mm: Pitch | None = None
    rate_hz: float | None = Field(None, ge=1, le=10_000)
    mirrored: bool | None = None
    """Whether a left foot looks like a right one with the first row at the top."""
    rows: int | None = Field(None, ge=2, le=2048)
    """The height of a frame, for a CSV whose frames are neither square nor set apart."""
    full_scale: FullScale | None = None
    """The reading of a saturated sensor, for a file with no unit."""
    response_exponent: Exponent | None = None
    """Readings rise as pressure to this power. For a bare file it is fitted, or else taken as 1."""
    method: MethodName = "network"
    protocol: Protocol = "auto"
    """The test that was done, which decides what is counted. `auto` names what it sees."""
    eyes_closed_s: float | None = Field(None, ge=0, le=1e7)
    """For `romberg`. By default, the start of the second stand, or the middle of the only one."""
    unit: Unit | None = None
    """Of the readings, for plantar pressure from a file that does not say."""


class Measures(
    outcomes.Gait, outcomes.Jumps, outcomes.Effort, outcomes.Rises, outcomes.Count, outcomes.Reach,
    outcomes.SingleLeg, outcomes.Romberg, outcomes.Sway, outcomes.Support, outcomes.Share,
):  # fmt: skip
    step_count: int | None = measure(
        "Step count", null="It is not clear which loads are the subject's feet."
    )
    """Landings of one of the subject's feet alone that take weight, and shuffled steps."""
    protocol: Seen | None = None
    """As stated, or else as seen. Null if nobody was found."""


class ContactView(Schema):
    kind: Literal["aid", "hand", "other_person", "unexplained"]
    start_s: float
    end_s: float
    cop_mm: Point
    load_percent: float | None
    """Its mean load, beside the subject's weight. Null if nobody was found."""


class StepView(Schema):
    side: Side
    start_s: float
    """From the first frame."""
    end_s: float
    complete: bool
    """False if an end of the recording or an edge of the sensor cuts the contact short."""
    center_mm: Point | None
    """On the sensor, in the middle of the contact. Null if the whole foot was never down."""
    heading_deg: float | None
    step_length_mm: float | None
    step_width_mm: float | None
    stride_time_s: float | None
    toe_out_deg: float | None
    """Against the line of progression, which takes three footfalls."""


class JumpView(Schema):
    takeoff_s: float
    flight_s: float
    height_mm: float


class SensorView(Schema):
    """How the frames were read."""

    format: str
    frames: int
    rows: int
    columns: int
    row_pitch_mm: float
    column_pitch_mm: float
    rate_hz: float | None
    duration_s: float
    mirrored: bool | None
    unit: str | None
    peak: float
    """The highest reading, in `unit` if the file names one."""
    response_exponent: float
    response: Literal["stated", "fitted", "assumed"]
    """Weight shares and sway depend on the exponent, so take them with care if it is `assumed`."""
    dead_rows: list[int]
    """Counted from 0, as seen from above like every position."""
    dead_columns: list[int]
    belt_speed_mm_s: float | None
    """If the feet slide as on a treadmill."""


class Assessment(Measures):
    steps: list[StepView]
    """Every contact of one of the subject's feet, in order of landing."""
    other_contacts: list[ContactView] = Field(default_factory=list)
    """Every other load on the mat."""
    plantar: dict[str, outcomes.Plantar] = Field(default_factory=dict)
    """By side."""
    jumps: list[JumpView]
    sensor: SensorView
