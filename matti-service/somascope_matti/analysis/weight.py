"""How a stand's weight is shared between the feet, on a mat that reads one foot high.

Uneven sensors and dead lines scale each foot's load by its own unknown factor. But sway moves
weight from foot to foot while the total stays the same, so if the total that is read rises as the
weight moves left, the left foot is being over-read, by that slope.
"""

import math

import numpy as np
import scipy

from somascope_shared.arrays import Floats

SWAY_HZ = (0.05, 1.5)  # slower than this, sensors creep
LEAST_TERMS = 10
# Of the log of the two factors' ratio: its spread on worn mats, and how well a slope shows it.
USUAL_BIAS, LEAST_DOUBT = 0.09, 0.04
MOST_BIAS = 0.3  # a steeper slope has another cause, such as a hand on a rail


def left_shares(left: Floats, right: Floats, lean_mm: Floats, duration_s: float) -> Floats:
    """The left foot's share in each frame. `lean_mm` is how far forward the feet are loaded."""
    total = np.maximum(left + right, 1e-9)
    evened = left * math.exp(-_left_bias(left / total, lean_mm, np.log(total), duration_s))
    return np.asarray(evened / np.maximum(evened + right, 1e-9))


def _left_bias(share: Floats, lean_mm: Floats, log_total: Floats, duration_s: float) -> float:
    """The slope of the total on the share, shrunk to nothing as far as it is in doubt.

    Leaning is a second regressor, since heels and toes have their own factors too.
    """
    terms = scipy.fft.dct([share, lean_mm, log_total], norm="ortho")
    half = len(share) // 2
    low, high = (min(math.ceil(2 * duration_s * hertz), half) for hertz in SWAY_HZ)
    sway, jitter = terms[:, low:high], terms[:, half:]
    if high - low < LEAST_TERMS:
        return 0.0
    on_lean = np.linalg.lstsq(sway[1:2].T, sway[::2].T)[0].T
    sway, jitter = (part[::2] - on_lean * part[1] for part in (sway, jitter))
    # The same noise is in the share and in the total, and would pass for a slope.
    noise = jitter @ jitter[0] * (high - low) / jitter.shape[1]
    moved, together = sway @ sway[0] - noise
    if moved <= noise[0]:
        return 0.0
    slope = together / moved
    misses = (sway[1] - slope * sway[0]) ** 2
    variance = sway[0] ** 2 @ np.maximum(misses, misses.mean()) / moved**2 + LEAST_DOUBT**2
    trust = USUAL_BIAS**2 / (USUAL_BIAS**2 + variance)
    return float(trust * slope) if abs(slope) <= MOST_BIAS else 0.0
