from somascope_shared.operations import Operation, Schema, Service
from somascope_shared.uploads import Upload


class SpinRequest(Schema):
    """Reads a file, keeps the processor busy, and gives the file back as a result file."""

    file: Upload
    turns: int = 0


class SpinResult(Schema):
    size: int


SERVICE = Service(
    name="bench",
    summary="For benchmarks.",
    operations=(
        Operation(
            name="spin",
            summary="Work for a while.",
            request=SpinRequest,
            result=SpinResult,
            function="somascope_bench.jobs:spin",
        ),
    ),
)
