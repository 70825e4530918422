"""Each service's own targets for speed and memory, with our side timed through the gateway."""

import pkgutil
from collections.abc import Mapping

from benchmarks.measuring import Plan
from benchmarks.reporting import Target, paragraph


def peers(plan: Plan) -> list[Target]:
    paragraph("""
        Ratios are of processor time on one thread, with the two sides taking turns. "Through the
        gateway" counts every process of the suite, from the upload to the stored result and its
        pictures.""")
    parts = {
        "hair": "services.hair:peers",
        "face3d": "services.face3d:peers",
        "matti": "matti:frames",
        "cleft": "services.cleft:default",
    }
    return _each(plan, parts)


def largest(plan: Plan) -> list[Target]:
    return _each(plan, {"hair": "services.hair:largest", "face3d": "services.face3d:largest"})


def _each(plan: Plan, parts: Mapping[str, str]) -> list[Target]:
    targets = []
    for service, function in parts.items():
        if service in plan.services:
            paragraph(f"### {service}")
            targets += pkgutil.resolve_name(f"benchmarks.{function}")(plan)
    return targets
