"""The trivial function that Somascope and its peers all serve."""

import numpy as np


def summarise(frame: bytes) -> dict[str, int]:
    cells = np.frombuffer(frame, np.uint8).reshape(56, 56)
    return {"load": int(cells.sum()), "peak": int(cells.max())}
