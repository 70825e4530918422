"""A change in numbers: over the face, by region and at landmarks."""

from collections.abc import Mapping

import numpy as np

from somascope_face3d.change.asymmetry import asymmetries_mm
from somascope_face3d.change.chart import sample
from somascope_face3d.change.detection import LEAST_AREA_MM2
from somascope_face3d.change.pipeline import Change
from somascope_face3d.schemas.change import LandmarkMovement, RegionChange
from somascope_face3d.surface.geometry import Pose
from somascope_shared.arrays import Floats, Mask

LEAST_COVERAGE = 0.25
MOST_FILLED = 0.4  # of a volume; more than this would be a guess
LEAST_DOUBT_MM3 = 100
MARGIN_SHARE = 0.8  # of the limit: how far registration and a day may shift a whole change
BEYOND_MM, MOST_BEYOND, LEAST_BEYOND_MM3 = 8.0, 0.45, 9000
"""A change is carried past the edge of a scan by a blur this wide. With that much there, it is too
broad to have died away. Less only widens the margin."""
UNDECIDED = ("peak_mm", "volume_ml", "volume_margin_ml", "changed_area_mm2")
DOUBTFUL = (
    "It moved by {:.1f} mm, but a face at rest can move so from one day to the next. "
    "Scan it again, with the lips together and the cheeks relaxed."
)


def by_region(change: Change, regions: Mapping[str, Mask]) -> dict[str, RegionChange]:
    asymmetries = asymmetries_mm(change.before, change.after, change.anatomy)
    difference, skin = change.difference, change.before
    moved_mm = skin.chart.average(
        difference.distance_mm * change.detection.extent, difference.measured, BEYOND_MM
    )
    beyond_mm3 = np.abs(moved_mm) * skin.areas_mm2 * ~difference.measured * change.anatomy.skin
    return {
        name: _region(change, cells, asymmetries, float(beyond_mm3[cells].sum()))
        for name, cells in regions.items()
    }


def landmark_movements(change: Change, to_scan: Pose) -> dict[str, LandmarkMovement]:
    movements = {}
    for name, cell in change.anatomy.landmarks().items():
        if not change.difference.measured[cell] or change.detection.covered[cell]:
            movements[name] = LandmarkMovement(outward_mm=None)
            continue
        outward_mm, place = _outward_mm(change, cell), change.before.smooth_mm[cell]
        ends = to_scan.apply(np.array([place, place + outward_mm * change.before.normals[cell]]))
        start, end = ends.astype(float).round(2).tolist()
        movements[name] = LandmarkMovement(
            outward_mm=round(outward_mm, 2),
            changed=None
            if change.detection.doubtful[cell]
            else bool(change.detection.changed[cell]),
            before_mm=start,
            after_mm=end,
        )
    return movements


def _outward_mm(change: Change, cell: tuple[int, int]) -> float:
    """A distance is filed under its outer end, which lies on another ray than a landmark below."""
    place, normal = change.before.smooth_mm[cell], change.before.normals[cell]
    distance_mm = 0.0
    for _ in range(3):
        end = change.before.chart.project((place + max(distance_mm, 0) * normal)[None])[0]
        distance_mm = float(sample(change.difference.distance_mm, end)[0])
    return distance_mm


def _region(
    change: Change, cells: Mask, asymmetries: tuple[Floats, Floats], beyond_mm3: float
) -> RegionChange:
    difference, detection, areas = change.difference, change.detection, change.before.areas_mm2
    seen = cells & difference.measured & ~detection.covered
    coverage = float(areas[seen].sum() / max(areas[cells].sum(), 1))
    if coverage < LEAST_COVERAGE and not (seen & detection.changed).any():
        return RegionChange.none(f"Only {coverage:.0%} of it is bare skin in both scans.")

    def mean(values: Floats) -> float | None:
        known = seen & np.isfinite(values)
        enough = areas[known].sum() >= LEAST_COVERAGE * areas[seen].sum()
        return round(float(np.average(values[known], weights=areas[known])), 3) if enough else None

    changed = seen & detection.changed
    distances = np.append(difference.distance_mm[changed], 0)
    volumes = np.where(cells & detection.extent, difference.volume_mm3, 0)
    filled_mm3, whole_mm3 = np.abs(volumes[~difference.measured]).sum(), np.abs(volumes).sum()
    guessed = filled_mm3 > max(MOST_FILLED * whole_mm3, LEAST_DOUBT_MM3)
    guessed |= beyond_mm3 > max(MOST_BEYOND * whole_mm3, LEAST_BEYOND_MM3)
    margin_mm3 = MARGIN_SHARE * detection.limits.usual_mm * float(areas[volumes != 0].sum())
    margin_mm3 += beyond_mm3
    found = RegionChange(
        changed=bool(changed.any()),
        peak_mm=round(float(distances[np.abs(distances).argmax()]), 2),
        volume_ml=None if guessed else round(float(volumes.sum()) / 1000, 3),
        volume_margin_ml=None if guessed else round(margin_mm3 / 1000, 3),
        mean_mm=mean(difference.distance_mm),
        changed_area_mm2=round(float(areas[changed].sum())),
        limit_mm=round(float(np.median(detection.limits.cells_mm[seen])), 2),
        asymmetry_before_mm=mean(asymmetries[0]),
        asymmetry_after_mm=mean(asymmetries[1]),
        coverage=round(coverage, 3),
    )
    if changed.any() or areas[doubtful := seen & detection.doubtful].sum() < LEAST_AREA_MM2:
        return found
    reason = DOUBTFUL.format(np.abs(difference.distance_mm[doubtful]).max())
    undecided = dict.fromkeys(UNDECIDED, reason)
    return RegionChange.of(
        found, changed=None, **dict.fromkeys(undecided), unavailable=found.unavailable | undecided
    )
