"""Hair detection against Ultralytics' own `predict`, and how its cost grows with the photograph.

    python benchmarks/hair.py [PHOTOGRAPH UM_PER_PX]

Needs the [train] extra. Times are CPU time on one thread. Both detectors get the same decoded
pixels, turn about. YOLO11n-pose has random weights, so it finds nothing and pays for no boxes.
"""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from somascope_hair import jobs
from somascope_hair.coverage import check_explained
from somascope_hair.detection.detector import Detector
from somascope_hair.labels import read_photo_file
from somascope_hair.photo import Photo
from somascope_hair.requests import DetectRequest, TrackRequest
from somascope_hair.simulation.scenes import shave_pair
from somascope_hair.tracking import track_by_assignment, track_by_correlation
from somascope_shared.operations import Run
from somascope_shared.uploads import Upload


def race(rounds: int, *calls: Callable[[], object]) -> list[float]:
    """Each call's median milliseconds, after one round to warm up."""
    times = [[cpu_ms(call) for call in calls] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def cpu_ms(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return 1000 * (time.process_time() - start)


def jpeg(pixels: np.ndarray) -> Upload:
    return Upload.of(cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes())


def stubble() -> Photo:
    """A simulated 1280 x 1024 photograph at a trichoscope's scale."""
    pixels = Photo(shave_pair(1, "hard", 600)[0].pixels, 12).at(5.54).pixels
    return Photo(np.ascontiguousarray(pixels[:1024, :1280]), 5.54)


def against_ultralytics(detector: Detector, photo: Photo) -> None:
    import torch

    from somascope_hair.training.export import YOLO

    peer = YOLO("yolo11n-pose.yaml")
    peer.predict(photo.pixels, verbose=False, device="cpu")
    torch.set_num_threads(1)
    hairs = detector.detect(photo)
    ours, check, theirs = race(
        40,
        lambda: detector.detect(Photo(photo.pixels, photo.um_per_px)),
        lambda: check_explained(photo, hairs),
        lambda: peer.predict(photo.pixels, verbose=False, device="cpu"),
    )
    print(f"detect {ours:.1f} ms, YOLO11n-pose predict {theirs:.1f} ms: {theirs / ours:.2f}x")
    print(f"the check for missed hair adds {check:.1f} ms: {theirs / (ours + check):.2f}x")


def growth(detector: Detector, photo: Photo) -> None:
    large = Photo(np.tile(photo.pixels, (2, 5, 1)), photo.um_per_px)
    one, ten = race(5, lambda: detector.detect(photo), lambda: detector.detect(large))
    print(f"{photo.um_per_px} µm/px: ten times the pixels, {ten / one:.1f} times the time")


def whole_pair(detector: Detector) -> None:
    shots = shave_pair(2, "medium")
    photos = [Photo(shot.pixels, 12) for shot in shots]
    request = TrackRequest(before=jpeg(shots[0].pixels), after=jpeg(shots[1].pixels), um_per_px=12)
    assignment, correlation, job = race(
        3,
        lambda: track_by_assignment(*photos, *map(detector.detect, photos)),
        lambda: track_by_correlation(*photos, *map(detector.detect, photos)),
        lambda: jobs.track(request, Run()),
    )
    print(
        f"1024 x 1024 pair: assignment {assignment:.0f} ms, correlation {correlation:.0f} ms; "
        f"the whole job, with decoding, skin and pictures, {job:.0f} ms"
    )


def fifty_megapixels(um_per_px: float) -> None:
    """Run in a process of its own, so that the peak memory is this job's."""
    tile = Photo(shave_pair(2, "medium")[0].pixels, 12).at(um_per_px).pixels
    mirrored = np.pad(tile, ((0, 6144 - len(tile)), (0, 8192 - len(tile)), (0, 0)), "symmetric")
    request = DetectRequest(image=jpeg(mirrored), um_per_px=um_per_px)
    del mirrored
    seconds = cpu_ms(lambda: jobs.detect(request, Run()).model_dump_json()) / 1000
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"50 megapixels at {um_per_px:g} µm/px: {seconds:.1f} s, peak {peak_mb:.0f} MB")


def main(arguments: list[str]) -> None:
    cv2.setNumThreads(1)
    if arguments[:1] == ["--memory"]:
        return fifty_megapixels(float(arguments[1]))
    for um_per_px in ("5", "12"):
        subprocess.run([sys.executable, __file__, "--memory", um_per_px], check=True)
    detector = Detector()
    photo = read_photo_file(Path(arguments[0]), float(arguments[1])) if arguments else stubble()
    growth(detector, photo)
    growth(detector, Photo(shave_pair(2, "medium")[0].pixels, 12))
    whole_pair(detector)
    return against_ultralytics(detector, photo)


if __name__ == "__main__":
    main(sys.argv[1:])
