import functools
import io
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from somascope_face3d.camera import Camera
from somascope_face3d.change.measures import by_region
from somascope_face3d.change.pipeline import measure_change
from somascope_face3d.change.sitting import Sitting
from somascope_face3d.formats.scans import read_scan
from somascope_face3d.jobs import change as job
from somascope_face3d.lab.simulation.people import random_field
from somascope_face3d.lab.simulation.treatments import Patient
from somascope_face3d.schemas.change import ChangeRequest, Region
from somascope_face3d.surface.face import find_face
from somascope_face3d.surface.model import face_model
from somascope_face3d.surface.scan import Scan
from somascope_shared.errors import Refusal
from somascope_shared.operations import Run
from somascope_shared.uploads import Upload
from tests.face3d.people import vertices

TURN = Rotation.from_euler("xyz", (40, -110, 15), degrees=True)


@functools.cache
def patient(number=0, expression="neutral"):
    return Patient.of(face_model(), vertices(number, expression))


def moved(by):
    return patient().moved(by)


def noisy(one, seed):
    return one.vertices + np.random.default_rng(seed).normal(0, 0.1, one.vertices.shape)


def upload(one, seed, place=lambda points: points):
    mesh = trimesh.Trimesh(place(noisy(one, seed)), one.triangles, process=False)
    return Upload.of(mesh.export(file_type="ply"), name="scan.ply")


def measure(after, run=None, **options):
    """The first scan is in metres, and the second in millimetres and turned."""
    request = ChangeRequest(before=BEFORE, after=upload(after, 1, TURN.apply), **options)
    return job.change(request, run or Run())


BEFORE = upload(patient(), 0, lambda points: points / 1000)


@pytest.fixture(autouse=True, scope="module")
def first_scan_prepared_once():
    prepare = job._sitting
    first = prepare(BEFORE, read_scan(BEFORE, Camera()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(job, "_sitting", lambda a, scan: first if a is BEFORE else prepare(a, scan))
        yield


def found(after):
    """The measures alone, without the files and the asymmetries."""
    scan = Scan(noisy(after, 1), after.triangles)
    return measure_change(job._sitting(BEFORE, None), Sitting.of(scan, find_face(scan)))


def peak_and_volume(change):
    distances = np.append(change.difference.distance_mm[change.detection.changed], 0)
    volume_ml = change.difference.volume_mm3[change.detection.extent].sum() / 1000
    return distances[np.abs(distances).argmax()], volume_ml


def expressing(**weights):
    model = face_model()
    moves = (size * model.expression[model.expression_index(n)] for n, size in weights.items())
    return Patient.of(model, vertices(0) + sum(moves))


@pytest.mark.parametrize(
    ("site", "peak_mm"), [("chin", 6), ("left_cheek", 1.2), ("nose", -3), ("upper_lip", 3)]
)
def test_a_change_is_measured_where_it_is_and_nowhere_else(site, peak_mm):
    after = patient().treated(np.random.default_rng(1), site, peak_mm)
    result = measure(after)
    assert result.peak_mm == result.regions[site].peak_mm == pytest.approx(peak_mm, abs=0.3)
    assert result.volume_ml == pytest.approx(patient().gain_ml(after), rel=0.1, abs=0.3)
    assert sum(r.volume_ml for r in result.regions.values()) == pytest.approx(
        result.volume_ml, 0.05
    )
    assert (result.regions["forehead"].changed, result.landmarks["nasion"].changed) == (
        False,
        False,
    )


def test_noise_and_new_hair_are_no_change():
    hair = np.clip((patient().rest_mm[:, 1:2] - 74) / 2, 0, 5) * (0, 0.5, 0.8)
    result = measure(moved(hair))
    assert (result.changed, result.peak_mm, result.volume_ml) == (False, 0, 0)
    assert set(result.regions) == set(get_args(Region))
    assert 0.3 <= result.limit_mm < 0.5
    assert np.array(result.registration)[:3, :3] == pytest.approx(TURN.inv().as_matrix(), abs=0.002)


@pytest.mark.parametrize("stable", [[], ["forehead", "nose"]])
def test_both_jaws_advanced_do_not_pull_the_registration_along(stable):
    _, y, z = patient().rest_mm.T
    share = np.clip((-18 - y) / 25, 0, 1) * np.clip((z + 100) / 50, 0, 1)
    result = measure(moved(share[:, None] * (0, 0, 5)), stable=stable)
    assert result.regions["chin"].peak_mm == pytest.approx(5, abs=0.3)
    pogonion = result.landmarks["pogonion"]
    # The advance's part along the skin's normal is what shows.
    moved_mm = np.subtract(pogonion.after_mm, pogonion.before_mm)
    assert pogonion.outward_mm == pytest.approx(5 * moved_mm[2] / pogonion.outward_mm, abs=0.3)
    assert result.regions["forehead"].mean_mm == pytest.approx(0, abs=0.05)


def test_a_swollen_cheek_shows_in_outlines_asymmetry_and_the_mesh():
    after, run = patient().treated(np.random.default_rng(0), "left_cheek", 5), Run()
    top = np.linalg.norm(after.vertices - patient().vertices, axis=1).argmax()
    flat = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    outlines = {
        "on_skin": ((patient().vertices[top] + np.c_[10 * flat, [0] * 4]) / 1000).tolist(),
        "left": (45 * flat + (45, -10)).tolist(),
        "right": (20 * flat + (-45, -10)).tolist(),
    }
    result = measure(after, run, outlines=outlines)
    regions = result.regions
    assert 3.5 < regions["on_skin"].mean_mm < 5
    assert regions["left"].volume_ml == pytest.approx(result.volume_ml, rel=0.1)
    assert (regions["right"].volume_ml, regions["right"].changed) == (0, False)
    assert regions["on_skin"].asymmetry_after_mm > regions["on_skin"].asymmetry_before_mm + 2

    mesh = trimesh.load_mesh(io.BytesIO(run.files["change.ply"]), "ply", process=False)
    highest = mesh.metadata["_ply_raw"]["vertex"]["data"]["quality"].argmax()
    assert np.linalg.norm(1000 * mesh.vertices[highest] - after.vertices[top]) < 3
    red, _, blue, _ = mesh.visual.vertex_colors[highest]
    assert (red > 200, blue < 30, mesh.vertex_normals[highest, 2] > 0) == (True,) * 3


def test_a_region_that_one_scan_lacks_is_null_with_the_reason():
    high = patient().rest_mm[patient().triangles, 1].min(axis=1) > -54
    used, triangles = np.unique(patient().triangles[high], return_inverse=True)
    result = measure(Patient(patient().vertices[used], triangles, patient().rest_mm[used]))
    assert (result.regions["chin"].volume_ml, result.regions["nose"].volume_ml) == (None, 0)
    assert "in both scans" in result.unavailable["regions.chin.volume_ml"]
    assert result.landmarks["pogonion"].outward_mm is None


def test_a_blink_and_a_low_fringe_are_no_change():
    blinking, (x, y, _) = expressing(eyeBlink=1, eyeSquint=0.6), patient().rest_mm.T
    tufts_mm = 6 + 1.5 * random_field(np.random.default_rng(0), blinking.vertices, 4)
    fringe_mm = np.clip((y + 0.3 * x - 66) / 4, 0, 1) * tufts_mm
    change = found(blinking.moved(fringe_mm[:, None] * blinking.flesh_normals()))
    assert peak_and_volume(change) == (0, 0)


def test_a_squint_is_not_taken_for_a_filled_cheek():
    assert peak_and_volume(found(expressing(eyeSquint=1))) == (0, 0)


def test_a_lock_of_hair_that_hangs_past_the_cheekbone_is_no_change():
    x, y, _ = patient().rest_mm.T
    tufts_mm = 6 + 1.5 * random_field(np.random.default_rng(0), patient().vertices, 4)
    lock_mm = np.clip((y + 1.2 * x - 52) / 4, 0, 1) * tufts_mm
    assert peak_and_volume(found(moved(lock_mm[:, None] * patient().flesh_normals()))) == (0, 0)


def test_both_cheeks_swollen_do_not_vanish_into_the_registration():
    x, y, z = patient().rest_mm.T
    height_mm = 3 * np.exp(-((np.abs(x) - 48) ** 2 + (y + 25) ** 2 + (z + 45) ** 2) / (2 * 22**2))
    after = moved(height_mm[:, None] * patient().flesh_normals())
    peak_mm, volume_ml = peak_and_volume(found(after))
    assert peak_mm == pytest.approx(height_mm.max(), abs=0.3)
    assert volume_ml == pytest.approx(patient().gain_ml(after), rel=0.15)


def test_on_another_day_a_filled_cheek_is_found_and_a_lip_that_rests_otherwise_is_not():
    rng, rested = np.random.default_rng(0), expressing(mouthShrugLower=0.15)
    day_mm = sum(a * random_field(rng, rested.vertices, b) for a, b in ((0.35, 25), (0.2, 10)))
    rested = rested.moved(day_mm[:, None] * rested.flesh_normals())
    change = found(rested.treated(rng, "left_cheek", 2.5))
    regions, changed = change.anatomy.regions, change.detection.changed
    assert peak_and_volume(change)[0] == pytest.approx(2.5, abs=0.8)
    assert (changed & regions["left_cheek"]).sum() > 0.8 * changed.sum()


@pytest.mark.parametrize(
    ("after", "code", "words"),
    [
        (lambda: patient(1), "different_person", "two people"),
        (lambda: moved(patient().vertices * (-2, 0, 0)), "mirrored_scan", "mirror"),
        (lambda: moved(patient().vertices * 0.04), "wrong_scale", "104"),
        (lambda: moved(patient().vertices * (1 / 25.4 - 1)), "wrong_scale", "unit"),
        (lambda: expressing(mouthSmile=0.6), "different_expression", "mouth is .* wider"),
    ],
    ids=["stranger", "mirror", "4 % large", "inches", "smile"],
)
def test_what_is_no_change_in_the_face_is_named(after, code, words):
    with pytest.raises(Refusal, match=words) as caught:
        measure(after())
    assert (caught.value.code, caught.value.field) == (code, "after")


def test_growth_is_measured_once_it_is_allowed():
    grown = moved(patient().vertices * 0.04)
    result = measure(grown, allow=["wrong_scale"])
    assert result.regions["left_cheek"].mean_mm > 1
    assert result.regions["chin"].volume_ml > 1


def on_another_day(one, seed):
    rng = np.random.default_rng(seed)
    day_mm = sum(a * random_field(rng, one.vertices, b) for a, b in ((0.4, 25), (0.2, 10)))
    return one.moved(day_mm[:, None] * one.flesh_normals())


def swollen_cheek(size_mm):
    squared = np.sum((patient().rest_mm - (48, -25, -45)) ** 2, axis=1)
    return moved((size_mm * np.exp(-squared / (2 * 25**2)))[:, None] * patient().flesh_normals())


def test_a_broad_swelling_on_another_day_does_not_vanish_into_the_registration():
    after = swollen_cheek(-4)
    days = [measure(on_another_day(after, seed)) for seed in range(1, 4)]
    errors_ml = np.array([day.volume_ml - patient().gain_ml(after) for day in days])
    assert [day.peak_mm for day in days] == pytest.approx([-4] * 3, abs=0.6)
    assert abs(errors_ml.mean()) < 3
    assert np.abs(errors_ml).mean() < np.mean([day.volume_margin_ml for day in days]) < 15


def test_a_swelling_that_runs_out_of_a_scan_has_a_peak_but_no_volume():
    after = swollen_cheek(5)
    near = after.rest_mm[after.triangles, 0].max(axis=1) < 52
    used, triangles = np.unique(after.triangles[near], return_inverse=True)
    result = measure(Patient(after.vertices[used], triangles, after.rest_mm[used]))
    assert (result.peak_mm, result.volume_ml) == (pytest.approx(5, abs=0.4), None)
    assert "past its edge" in result.unavailable["volume_ml"]


def test_a_movement_that_a_day_could_bring_is_neither_a_change_nor_none():
    change = found(patient().treated(np.random.default_rng(0), "chin", 2))
    unsure = replace(
        change.detection, doubtful=change.detection.changed, changed=np.zeros_like(change.stable)
    )
    regions = by_region(replace(change, detection=unsure), change.anatomy.regions)
    assert (regions["chin"].changed, regions["chin"].peak_mm, regions["nose"].peak_mm) == (
        None,
        None,
        0,
    )
    assert "from one day to the next" in regions["chin"].unavailable["volume_ml"]
    assert regions["chin"].mean_mm > 5 * abs(regions["nose"].mean_mm)


def test_a_lower_jaw_moved_a_little_on_another_day_is_not_registered_away():
    _, y, z = patient().rest_mm.T
    share = np.clip((-34 - y) / 16, 0, 1) * np.clip((z + 105) / 45, 0, 1)
    result = measure(on_another_day(moved(share[:, None] * (0, 0, 4)), 1))
    assert result.regions["chin"].peak_mm == pytest.approx(4, abs=1.5)  # with that day's movement
    assert result.regions["forehead"].peak_mm == 0
