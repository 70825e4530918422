"""What the hair service offers."""

from somascope_hair.requests import DetectRequest, TrackRequest
from somascope_hair.schemas import DetectResult, TrackResult
from somascope_shared.operations import Operation, Service

SERVICE = Service(
    name="hair",
    summary="Find, measure and follow each hair in close-up photographs of skin.",
    operations=(
        Operation(
            name="detect",
            summary="Find and measure the hairs in one photograph.",
            request=DetectRequest,
            result=DetectResult,
            function="somascope_hair.jobs:detect",
            queue="gpu",
        ),
        Operation(
            name="track",
            summary="Say what became of each hair between two photographs of one site.",
            request=TrackRequest,
            result=TrackResult,
            function="somascope_hair.jobs:track",
            queue="gpu",
            time_limit_s=900,
        ),
    ),
)
