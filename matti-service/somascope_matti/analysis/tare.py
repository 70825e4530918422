"""Taking out smudges, as seen at moments when nobody is on the mat, stuck cells and leaks."""

from dataclasses import replace

import cv2
import numpy as np

from somascope_matti.analysis.recording import Recording
from somascope_matti.feet.candidates import Method
from somascope_matti.feet.finding import find_feet
from somascope_matti.sensor.cleaning import box_sums
from somascope_matti.sensor.grid import FULL_SCALE
from somascope_matti.sensor.readings import Cells, Sensor

SAMPLES, LEAST_EMPTY = 500, 3
EMPTY_SHARE = 0.35  # of the usual load: less than this is not a person's weight
EMPTY_SPREAD = 1.4  # times the lightest frames' load; more has a heel or a toe in it
LEAST_STUCK, STUCK_SHARE = 20, 0.15  # frames; and of the cells that always read something
TIP_CELLS = 12  # the most that a tip loads
LEAK_COUNTS, LONGEST_LOAD_MM = 5.0, 750.0  # above the other lines; and two feet in tandem, and more


def tared(recording: Recording, method: Method) -> Sensor:
    """The recording's sensor, with what stays on the empty mat added to its tare."""
    sensor = recording.sensor
    frames = np.asarray(recording.frames[:: len(recording.frames) // SAMPLES + 1])
    sensor = _without_stuck(_without_leaks(sensor, frames), frames)
    totals = np.array([sensor.clean(cells).level.sum() for cells in frames])
    lightest, usual = np.percentile(totals, [1, 90])
    empty = frames[totals <= min(EMPTY_SPREAD * lightest, EMPTY_SHARE * usual)]
    if len(empty) < LEAST_EMPTY:
        return sensor
    cells = np.median(empty, axis=0)
    # Someone seated may have their feet on the mat, so lightly that they take amplifying to see.
    faint = sensor.read(empty.mean(axis=0))
    for gain in (1, 4):
        if find_feet(faint._replace(level=gain * faint.level), method).feet:
            return sensor
    smudged = sensor.clean(cells).level > 0
    return replace(sensor, tare=np.where(smudged, cells, sensor.tare).astype(np.float32))


def _without_stuck(sensor: Sensor, frames: Cells) -> Sensor:
    """A stuck cell never changes, where the rest jitter. Nor does a full one under a cane."""
    least, most = frames.min(axis=0), frames.max(axis=0)
    still, counts = (least == most) & (least > 0), sensor.counts(least)
    if len(frames) < LEAST_STUCK or still.sum() > STUCK_SHARE * np.count_nonzero(least):
        return sensor
    around = np.where(still, np.float32(0), counts)
    stands_out = cv2.dilate(around, np.ones((3, 3), np.uint8)) < counts / 2
    in_a_sole = box_sums(np.sign(around), 3) > TIP_CELLS
    stuck = still & stands_out & (in_a_sole | (least < sensor.full_scale))
    return replace(sensor, tare=np.where(stuck, least, sensor.tare).astype(np.float32))


def _without_leaks(sensor: Sensor, frames: Cells) -> Sensor:
    """A line whose wire leaks reads high from end to end, all the time."""
    usual = sensor.counts(np.median(frames[:: len(frames) // 25 + 1], axis=0))
    leaks = np.zeros_like(usual)
    for axis, pitch_mm in enumerate((sensor.row_pitch_mm, sensor.column_pitch_mm)):
        low, middle = np.percentile(usual, [10, 50], axis, keepdims=True) - np.median(usual)
        if usual.shape[axis] * pitch_mm > LONGEST_LOAD_MM:
            leaks += np.where(low > LEAK_COUNTS, middle, 0)
    if not leaks.any():
        return sensor
    tare = sensor.tare + leaks * sensor.full_scale / FULL_SCALE
    return replace(sensor, tare=tare.astype(np.float32))
