import pytest

from somascope_matti.analysis.pipeline import analyse
from somascope_matti.formats.export import Export
from somascope_matti.lab.simulation.movement import film
from somascope_matti.reports.assessment import assess, outcomes_of
from somascope_matti.reports.tables import MEASURES


@pytest.fixture
def measure(worn, rng, network):
    def measure(
        movement, times, protocol="auto", closed_s=None, mat=worn, pitch_mm=21.43, **stated
    ):
        export = Export(
            format="session",
            frames=film(movement, mat, times, rng),
            times_s=times,
            pitch_mm=(pitch_mm, pitch_mm),
            **{"mirrored": False, "response_exponent": 0.8} | stated,
        ).stated()
        found = outcomes_of(analyse(export.recording(), network), export, protocol, closed_s)
        result = assess(found, export)
        explained = {name for name in result.unavailable if not name.startswith("plantar.")}
        assert explained == {name for name in MEASURES if getattr(result, name) is None}
        return result

    return measure
