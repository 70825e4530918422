"""Open3D's registration of two depth images, and two libraries' geodesics on a mesh."""

import numpy as np
import open3d
import potpourri3d
from answering import answer
from pygeodesic.geodesic import PyGeodesicAlgorithmExact

VOXEL_MM = 5.0
registration, within = open3d.pipelines.registration, open3d.geometry.KDTreeSearchParamHybrid


def heat_method(mesh: str, target: str) -> None:
    points, triangles = np.load(mesh).values()
    solver = potpourri3d.MeshHeatMethodDistanceSolver(points, triangles)
    np.save(target, [solver.compute_distance(source) for source in range(len(points))])


def exact_geodesics(mesh: str, sources: list[int]) -> list[list[float]]:
    solver = PyGeodesicAlgorithmExact(*np.load(mesh).values())
    return [solver.geodesicDistances(np.array([source]), None)[0].tolist() for source in sources]


def distance(a: str, a_camera: dict[str, float], b: str, b_camera: dict[str, float]) -> float:
    """Open3D's global registration recipe: FPFH features, RANSAC, then point-to-plane ICP."""
    coarse_a, features_a, _ = _prepared(a, **a_camera)
    coarse_b, features_b, fine_b = _prepared(b, **b_camera)
    checks = [
        registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
        registration.CorrespondenceCheckerBasedOnDistance(1.5 * VOXEL_MM),
    ]
    start = registration.registration_ransac_based_on_feature_matching(
        coarse_a, coarse_b, features_a, features_b, True, 1.5 * VOXEL_MM, checkers=checks
    )
    fine_b.estimate_normals(within(VOXEL_MM, 30))
    point_to_plane = registration.TransformationEstimationPointToPlane()
    return registration.registration_icp(
        coarse_a, fine_b, VOXEL_MM, start.transformation, point_to_plane
    ).inlier_rmse


def _prepared(path: str, fx: float, fy: float, cx: float, cy: float, depth_unit_mm: float):
    depth = np.asarray(open3d.io.read_image(path), np.float32) * depth_unit_mm
    camera = open3d.camera.PinholeCameraIntrinsic(*depth.shape[::-1], fx, fy, cx, cy)
    cloud = open3d.geometry.PointCloud.create_from_depth_image(
        open3d.geometry.Image(depth), camera, depth_scale=1, depth_trunc=np.inf
    )
    coarse, fine = cloud.voxel_down_sample(VOXEL_MM), cloud.voxel_down_sample(VOXEL_MM / 2)
    coarse.estimate_normals(within(2 * VOXEL_MM, 30))
    coarse.orient_normals_towards_camera_location()
    return coarse, registration.compute_fpfh_feature(coarse, within(5 * VOXEL_MM, 100)), fine


open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
answer(heat_method, exact_geodesics, distance)
