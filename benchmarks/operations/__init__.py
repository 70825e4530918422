"""Every operation, by every way of calling it, on small, usual and tenfold inputs."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product

from benchmarks.measuring import Cost, Plan, cost_of, median
from benchmarks.operations.cases import Call, Case, cases_of
from benchmarks.operations.ways import Caller, Timed
from benchmarks.reporting import Target, figure, say, table
from benchmarks.stage import Stage, staged
from somascope import catalogue

ENOUGH_S, MOST_REPEATS = 0.5, 5
MOST_GROWTH = 12

Timings = dict[str, dict[float, dict[str, Cost]]]
"""By operation, size and way of calling."""

METHOD = f"""
    Inputs come from the project's simulators, and one worker runs them with its models warm. A cell
    gives the time from the call to its result, then the processor time of the suite and the caller
    together, in ms: the median of as many calls as fill {ENOUGH_S} s, up to {MOST_REPEATS}. A batch
    has one row. The command line includes starting Python. Memory is the peak of the process that
    worked most, with its models and whatever it kept from earlier calls. Growth is between the
    last two sizes, the usual one and ten times that, over HTTP."""


def operations(
    service: str, plan: Plan, *, slow: bool = False, all_ways: bool = False
) -> list[Target]:
    """The slow cases, or else the others. Without `all_ways`, the tenfold input goes by HTTP."""
    cases = {name: case for name, case in cases_of(service).items() if case.slow == slow}
    with staged(service, plan.seed) as stage:
        timings = _time_service(plan, stage, service, cases, all_ways=all_ways)
    _print(cases, timings)
    growths = {
        name: growth
        for name, case in cases.items()
        if case.linear and (growth := _growth(case, timings[name]))
    }
    targets = []
    for column, what in enumerate(("processor time", "memory") if growths else ()):
        worst = max(growths, key=lambda name: growths[name][column])
        title = f"{service}: the worst growth of {what} where the work is linear (`{worst}`)"
        targets.append(Target(title, growths[worst][column], "at most", MOST_GROWTH))
    return targets


def _time_service(
    plan: Plan, stage: Stage, service: str, cases: dict[str, Case], *, all_ways: bool
) -> Timings:
    entries = catalogue.digest(stage.suite.api.get("/openapi.json").json())[service]
    timings: Timings = defaultdict(dict)
    steps = ("small",) if plan.quick else ("small", "usual", "tenfold")
    # Small inputs go first and simulators last, as the memory that a call leaves behind counts
    # against those that follow.
    for step, name in sorted(product(steps, cases), key=lambda turn: turn[1] == "samples"):
        case = cases[name]
        if not (size := getattr(case, step)) or size in timings[name]:
            continue
        say(f"{service} {name}: {size:g} {case.unit}")
        command, prepare = name.replace("_", "-"), partial(case.prepare, stage, size)
        caller = Caller(stage, (service, command), entries[command])
        if step == "small" and not case.slow:
            _time(stage, prepare, caller.http, repeats=1)  # loads models and libraries
        timings[name][size] = {
            way: _time(stage, prepare, ready, plan.size(MOST_REPEATS, 1))
            for way, ready in caller.ways().items()
            if ready and (way == "HTTP" or step == "small" or (step == "tenfold" and all_ways))
        }
    return timings


def _time(
    stage: Stage, prepare: Callable[[], Call], ready: Callable[[Call], Timed], repeats: int
) -> Cost:
    def once() -> Cost:
        timed = ready(call := prepare())
        return cost_of(lambda: (timed(), call.then()), stage.suite.with_caller)

    costs = [once()]
    while len(costs) < repeats and sum(cost.wall_s for cost in costs) < ENOUGH_S:
        costs.append(once())
    return median(costs)


def _growth(case: Case, sizes: dict[float, dict[str, Cost]]) -> tuple[float, float] | None:
    """Of processor time and of memory."""
    if case.tenfold not in sizes:
        return None
    usual, tenfold = sizes[case.usual]["HTTP"], sizes[case.tenfold]["HTTP"]
    return tenfold.cpu_s / usual.cpu_s, tenfold.peak_mb / usual.peak_mb


def _print(cases: dict[str, Case], timings: Timings) -> None:
    ways = ("HTTP", "Batch", "Python client", "Command line")
    rows = []
    for name, case in cases.items():
        for size, by_way in timings[name].items():
            costs = [by_way.get(way) for way in ways]
            growth = _growth(case, timings[name]) if size == case.tenfold else None
            note = "" if case.linear else " (every pair is compared)"
            rows.append(
                [
                    f"`{name}`" if size == case.small else "",
                    f"{size:,g} {case.unit.removesuffix('s') if size == 1 else case.unit}",
                    *(f"{1e3 * c.wall_s:,.0f} / {1e3 * c.cpu_s:,.0f}" if c else "" for c in costs),
                    figure(max(cost.peak_mb for cost in by_way.values())),
                    f"{growth[0]:.1f}× time, {growth[1]:.1f}× memory{note}" if growth else "",
                ]
            )
    table(["Operation", "Input", *ways, "Memory, MB", "Growth"], rows)
