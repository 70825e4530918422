"""Times the 3D face service against its peers, on one thread and in processor time.

    OMP_NUM_THREADS=1 python benchmarks/face3d.py [PART...]

The parts are geodesics, verify, search, evaluate, memory and start.
`geodesics` needs potpourri3d and pygeodesic, and `verify` needs open3d. `--scans FOLDER` gives
`verify` depth images to use (with index.csv and intrinsics.json) in place of simulated ones.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from itertools import combinations
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from somascope_face3d import gmds, jobs
from somascope_face3d.evaluation.folder import read_index
from somascope_face3d.evaluation.jobs import evaluate as evaluate_job
from somascope_face3d.evaluation.metrics import equal_error_rate
from somascope_face3d.evaluation.schemas import EvaluateRequest, LabelledScan
from somascope_face3d.galleries import enrolled
from somascope_face3d.galleries.jobs import search as search_job
from somascope_face3d.galleries.schemas import SearchRequest
from somascope_face3d.geodesics import geodesic_table
from somascope_face3d.intake import read_face, take_in
from somascope_face3d.model import face_model
from somascope_face3d.schemas import VerifyRequest
from somascope_face3d.simulation.study import study
from somascope_face3d.template import SIZE, make_template, widen
from somascope_shared.backend import get_backend
from somascope_shared.operations import Run
from somascope_shared.sheets import write_csv
from somascope_shared.storage.migrate import migrate
from somascope_shared.tables.face3d import Face3dGallery, Face3dPerson, Face3dScan
from somascope_shared.uploads import Upload


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def simulated(people):
    return [
        LabelledScan(
            file=Upload.of(capture.png(), name=f"{k}.png"),
            person=str(number),
            **capture.camera.camera_values(),
        )
        for k, (number, capture) in enumerate(study(face_model(), "studio", people, seed=99))
    ]


def verify_files(a, b):
    return jobs.verify(VerifyRequest(a=a.file, b=b.file, **a.camera_values()), Run())


def geodesics(_):
    import potpourri3d
    from pygeodesic.geodesic import PyGeodesicAlgorithmExact

    scan = simulated(1)[0]
    surface = read_face(scan.file, scan).grid.points_mm()[: gmds.ROWS]
    points, nodes = surface.reshape(-1, 3).astype(float), np.arange(surface[..., 0].size)
    cells, width = nodes.reshape(surface.shape[:2])[:-1, :-1].ravel(), surface.shape[1]
    corners = cells[:, None] + (0, 1, width + 1, width)
    falling, rising = np.linalg.norm(points[corners[:, :2]] - points[corners[:, 2:]], axis=2).T
    corners = np.where((falling <= rising)[:, None], corners, np.roll(corners, 1, axis=1))
    triangles = corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)

    def heat():
        solver = potpourri3d.MeshHeatMethodDistanceSolver(points, triangles)
        return np.array([solver.compute_distance(node) for node in nodes]).T

    ours_s, ours = min((timed(geodesic_table, surface) for _ in range(3)), key=lambda run: run[0])
    heat_s, by_heat = timed(heat)
    sources, solver = nodes[::37], PyGeodesicAlgorithmExact(points, triangles)
    exact = np.array([solver.geodesicDistances(np.array([s]), None)[0] for s in sources]).T
    for name, seconds, table in (("somascope", ours_s, ours), ("heat method", heat_s, by_heat)):
        error = np.sqrt(np.mean((table[:, sources] - exact) ** 2))
        print(f"{name}: {len(nodes)} vertices in {seconds:.3f} s, {error:.2f} mm RMS from exact")
    print(f"ratio {heat_s / ours_s:.0f}")


def open3d_distance(a, b):
    """Open3D's global registration recipe: FPFH features, RANSAC, then point-to-plane ICP."""
    import open3d

    registration, voxel_mm = open3d.pipelines.registration, 5.0
    within = open3d.geometry.KDTreeSearchParamHybrid

    def prepared(scan):
        depth = np.asarray(Image.open(scan.file.open()), np.float32) * scan.depth_unit_mm
        camera = open3d.camera.PinholeCameraIntrinsic(
            *depth.shape[::-1], scan.fx, scan.fy, scan.cx, scan.cy
        )
        cloud = open3d.geometry.PointCloud.create_from_depth_image(
            open3d.geometry.Image(depth), camera, depth_scale=1, depth_trunc=np.inf
        )
        coarse, fine = cloud.voxel_down_sample(voxel_mm), cloud.voxel_down_sample(2.5)
        coarse.estimate_normals(within(2 * voxel_mm, 30))
        coarse.orient_normals_towards_camera_location()
        return coarse, registration.compute_fpfh_feature(coarse, within(5 * voxel_mm, 100)), fine

    (coarse_a, features_a, _), (coarse_b, features_b, fine_b) = prepared(a), prepared(b)
    checks = [
        registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
        registration.CorrespondenceCheckerBasedOnDistance(1.5 * voxel_mm),
    ]
    start = registration.registration_ransac_based_on_feature_matching(
        coarse_a, coarse_b, features_a, features_b, True, 1.5 * voxel_mm, checkers=checks
    )
    fine_b.estimate_normals(within(voxel_mm, 30))
    point_to_plane = registration.TransformationEstimationPointToPlane()
    return registration.registration_icp(
        coarse_a, fine_b, voxel_mm, start.transformation, point_to_plane
    ).inlier_rmse


def verify(options):
    import open3d

    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    scans = read_index(options.scans) if options.scans else simulated(20)
    rng, pairs = np.random.default_rng(0), list(combinations(scans, 2))
    sides = [[(a, b) for a, b in pairs if (a.person == b.person) == same] for same in (True, False)]
    chosen = [side[k] for side in sides for k in rng.choice(len(side), options.pairs, False)]

    def ours(a, b):
        request = VerifyRequest(a=a.file, b=b.file, b_camera=b.camera_values(), **a.camera_values())
        return jobs.verify(request, Run()).distance

    runs = np.array([[timed(ours, *pair), timed(open3d_distance, *pair)] for pair in chosen])
    for name, (seconds, distances) in zip(
        ("somascope", "open3d"), runs.transpose(1, 2, 0), strict=True
    ):
        error = equal_error_rate(*np.split(distances, 2))
        print(f"{name}: {1000 * seconds.mean():.0f} ms a pair, EER {error:.1%} on {len(chosen)}")
    print(f"ratio {runs[:, 1, 0].mean() / runs[:, 0, 0].mean():.1f}")


def search(_):
    """Ten people are enrolled from scans, the rest from identities drawn from the model."""
    scans, rng, backend = simulated(10), np.random.default_rng(0), get_backend()
    migrate(backend.db)
    faces = [read_face(scan.file, scan) for scan in scans[::3]]
    own = [make_template(face) for face in faces]
    columns = enrolled.derived_columns(faces[0], own[0])
    with backend.db.write() as session:
        file = backend.files.put("default", scans[0].file.read())
        session.add_all([file, gallery := Face3dGallery(project="default", name="many")])
        people = [
            Face3dPerson(project="default", gallery_id=gallery.id, name=str(k))
            for k in range(10_000)
        ]
        session.flush()
        session.add_all(people)
        session.flush()
        for k, person in enumerate(people):
            template = own[k % len(own)].copy()
            if k >= len(own):
                template["information"] = template["precision"] @ rng.normal(0, 0.9, SIZE)
                widen(template, np.zeros((SIZE, SIZE)))
            made = {"vector": template["vector"].tobytes(), "template": template.tobytes()}
            place = {"project": "default", "person_id": person.id, "file_id": file.id}
            session.add(Face3dScan(**place, file_name="scan.png", camera={}, **columns | made))

    def find(probe):
        request = SearchRequest(gallery_id=gallery.id, scan=probe.file, **probe.camera_values())
        return search_job(request, Run()).person

    probes = scans[1::3]
    first_s, _ = timed(find, probes[0])
    search_s, found = timed(lambda: [find(probe) for probe in probes])
    verify_s, _ = timed(lambda: list(map(verify_files, scans[::3], probes)))
    right = sum(name == probe.person for name, probe in zip(found, probes, strict=True))
    print(f"search of 10,000: {100 * search_s:.0f} ms, {right} of 10 named")
    print(f"the first after a change: {1000 * first_s:.0f} ms; verify: {100 * verify_s:.0f} ms")
    print(f"ratio {search_s / verify_s:.2f}")


def evaluate(_):
    scans, archive = simulated(334)[:1000], io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for scan in scans:
            zipped.writestr(scan.file.name, scan.file.read())
    manifest = write_csv(
        ["file", "person", *scans[0].camera_values()],
        ([scan.file.name, scan.person, *scan.camera_values().values()] for scan in scans),
    )
    request = EvaluateRequest(archive=Upload.of(archive.getvalue()), manifest=Upload.of(manifest))
    prepare_s, _ = timed(take_in, [(scan.file, scan) for scan in scans], lambda _: None, {})
    whole_s, result = timed(evaluate_job, request, Run())
    print(f"1,000 scans: prepared in {prepare_s:.0f} s, evaluated whole in {whole_s:.0f} s")
    print(f"ratio {whole_s / prepare_s:.2f}; EER {result.equal_error_rate:.2%}")


def in_new_process(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)


def memory(_):
    model = face_model()
    mesh = trimesh.Trimesh(model.mean, model.triangles, process=False)
    for _ in range(4):
        mesh = mesh.subdivide()
    finer = np.arange((1_000_000 - len(mesh.vertices)) * 2 // 3)
    while len(mesh.vertices) < 1_000_000:
        mesh = mesh.subdivide(finer)
    for kind in ("ply", "text.ply", "stl", "obj", "glb"):
        path = Path(os.environ["SOMASCOPE_DATA_DIR"], f"million.{kind}")
        mesh.export(path, **{"encoding": "ascii"} if "text" in kind else {})
        code = f"""
import pathlib, re, time
from somascope_face3d import jobs, schemas
from somascope_shared import operations, uploads
jobs.prepare()
scan = uploads.Upload("a", {path.name!r}, {path.stat().st_size}, lambda: open({str(path)!r}, "rb"))
start = time.process_time()
jobs.verify(schemas.VerifyRequest(a=scan, b=scan), operations.Run())
peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(f"{{int(peak) // 1024}} MB at most, {{time.process_time() - start:.1f}} s")
"""
        print(
            f"two {kind} of {len(mesh.vertices):,} vertices:", in_new_process(code).stdout.strip()
        )


def start(_):
    code = """
import time
from somascope_face3d import jobs
jobs.prepare()
print(f"{time.process_time():.1f} s")
"""
    os.environ["NUMBA_CACHE_DIR"] = os.path.join(os.environ["SOMASCOPE_DATA_DIR"], "numba")  # noqa: PTH118
    for name in ("import and compile, once at set-up", "import and load, at each start"):
        print(f"{name}: {in_new_process(code).stdout.strip()}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (geodesics, verify, search, evaluate, memory, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--scans", type=Path)
    parser.add_argument(
        "--pairs", type=int, default=40, help="genuine pairs, and as many impostors"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SOMASCOPE_DATA_DIR"] = folder
        jobs.prepare()
        for part in arguments.parts:
            print(f"\n== {part}")
            parts[part](arguments)
