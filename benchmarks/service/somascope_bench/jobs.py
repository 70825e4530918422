from somascope_bench.operations import SpinRequest, SpinResult
from somascope_bench.work import turn
from somascope_shared.operations import Run


def spin(request: SpinRequest, run: Run) -> SpinResult:
    run.files["copy.bin"] = content = request.file.read()
    turn(request.turns)
    return SpinResult(size=len(content))
