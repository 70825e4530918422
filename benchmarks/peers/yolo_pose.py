"""Ultralytics' `predict` with YOLO11n-pose at its defaults, on one thread.

The weights are random, so it finds nothing and pays for no boxes.
"""

import functools
import os

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0")

import cv2
import numpy as np
import torch
import ultralytics
from answering import answer

model = ultralytics.YOLO("yolo11n-pose.yaml")
predict = functools.partial(model.predict, verbose=False, device="cpu")
decoded = functools.cache(cv2.imread)


def version() -> str:
    return ultralytics.__version__


def on_pixels(path: str) -> None:
    predict(decoded(path))


def on_file(path: str) -> None:
    predict(path)


def with_picture(path: str) -> None:
    predict(path)[0].save(f"{path}.drawn.png")


predict(np.zeros((64, 64, 3), np.uint8))  # its first call chooses a number of threads
torch.set_num_threads(1)
answer(version, on_pixels, on_file, with_picture)
