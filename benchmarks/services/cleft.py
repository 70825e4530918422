"""The default cleft score through the gateway, against the paper's preset."""

from benchmarks.measuring import Cost, Plan, median
from benchmarks.operations.cleft import photograph
from benchmarks.reporting import Target, duration, figure, paragraph, table
from benchmarks.stage import Stage, staged


def paper(plan: Plan) -> list[Target]:
    with staged("cleft", plan.seed) as stage:
        costs = {"local": _score(stage, "local", 5), "paper": _score(stage, "paper", 1)}
    paragraph("""
        `score` through the gateway, on one generated face with a cleft drawn on, with the default
        generator. `local` is the default preset, and the median of five.""")
    table(
        ["Preset", "Processor time", "Peak memory"],
        [[f"`{name}`", duration(c.cpu_s), figure(c.peak_mb, "MB")] for name, c in costs.items()],
    )
    ratio = costs["paper"].cpu_s / costs["local"].cpu_s
    return [Target("cleft: the default against the paper's preset", ratio, "at least", 50)]


def _score(stage: Stage, preset: str, repeats: int) -> Cost:
    inputs = {"photo": photograph(stage, 1, 0.8), "preset": preset}  # which loads the models too
    return median(stage.timed("/v1/cleft/score", inputs)[0] for _ in range(repeats))
