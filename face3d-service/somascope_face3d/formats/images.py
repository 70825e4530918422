"""Depth images from a pinhole camera, and range images with a fixed pitch."""

import cv2
import numpy as np

from somascope_face3d.camera import Camera
from somascope_face3d.surface.scan import MOST_POINTS, Scan, too_many_points
from somascope_shared.arrays import Floats, Mask
from somascope_shared.errors import Refusal
from somascope_shared.photos import open_image, stated_pixels
from somascope_shared.uploads import Upload

SPIKE_MM = 8.0  # from the median of its neighbours; above the noise of the coarsest depth cameras
FAR_AWAY_MM = 1e5


def read_image(upload: Upload, camera: Camera) -> Scan:
    if stated_pixels(upload.open()) > MOST_POINTS:
        raise too_many_points()
    image = open_image(upload)
    pixels = np.asarray(image)
    if image.mode == "P" or (pixels.ndim == 3 and np.ptp(pixels[..., :3], axis=2).any()):
        raise Refusal(
            "not_a_depth_image",
            "This is a colour picture. Send the depth itself: one channel of 16 bits, 0 where "
            "nothing was measured.",
        )
    return from_image(np.atleast_3d(pixels)[..., 0], camera)


def from_image(pixels: Floats, camera: Camera) -> Scan:
    """The points of a one-channel image in which 0 means no measurement."""
    pixels = np.nan_to_num(pixels.astype(np.float32), nan=0, posinf=0, neginf=0)
    if camera.pitch_mm is not None:
        return _from_range(pixels * (camera.depth_unit_mm or camera.pitch_mm), camera.pitch_mm)
    if camera.fx is None or camera.depth_unit_mm is None:
        raise Refusal(
            "intrinsics_required",
            "A depth image needs its camera's fx and depth_unit_mm, with fy, cx and cy if known; "
            "a range image with a fixed pitch needs pitch_mm.",
        )
    depth = pixels * camera.depth_unit_mm
    rows, columns = np.nonzero(despike(depth, depth > 0))
    cx = (depth.shape[1] - 1) / 2 if camera.cx is None else camera.cx
    cy = (depth.shape[0] - 1) / 2 if camera.cy is None else camera.cy
    z = depth[rows, columns]
    points = [(columns - cx) * z / camera.fx, (rows - cy) * z / (camera.fy or camera.fx), z]
    return Scan(np.stack(points, axis=1), unit="mm", viewpoint=np.zeros(3))


def _from_range(heights: Floats, pitch_mm: float) -> Scan:
    rows, columns = np.nonzero(despike(heights, heights > 0))
    x, y, z = columns * pitch_mm, rows * pitch_mm, heights[rows, columns]
    # Some range images store distance and others height. A face bulges towards the viewer, and
    # taking the wrong one would mirror it.
    if len(z) and np.sum((z - z.mean()) * (x - x.mean()) ** 2) < 0:
        z = -z
    return Scan(np.stack([x, y, z], 1), unit="mm", viewpoint=np.array([0, 0, -FAR_AWAY_MM]))


def despike(depth_mm: Floats, valid: Mask) -> Mask:
    """The valid pixels that agree with their neighbours."""
    depth_mm = np.where(valid, depth_mm, -FAR_AWAY_MM).astype(np.float32)
    agreeing: Mask = valid & (np.abs(depth_mm - cv2.medianBlur(depth_mm, 3)) < SPIKE_MM)
    return agreeing
