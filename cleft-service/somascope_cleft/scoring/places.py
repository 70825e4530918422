"""Where on one face the heat lies: its peak, its side, and the landmarks that it puts in doubt."""

import torch
from torch import Tensor
from torch.nn import functional

from somascope_cleft.faces.landmarks import Landmarks
from somascope_cleft.features.lighting import blur
from somascope_cleft.fitting.reconstruction import Reconstruction
from somascope_cleft.vocabulary import Side
from somascope_cleft.window import WINDOW_CORNER, WINDOW_PX

PEAK_SMOOTHING_PX = 1.5
MIDLINE_GAP_PX = 2.5
MIN_SECOND_SIDE = 0.08
"""The share of the stronger side's heat at which the weaker side counts as affected too. Heat
rises so steeply with misfit that two clefts of one length can differ eightfold."""
LIPS_WEIGHT = 0.1
HOT, SUSPECT = 0.2, 0.3
"""From this share of the peak's heat, or this chance, a pixel is part of the anomaly."""
ANOMALY_REACH_PX, EXCLUSION_REACH_PX = 6, 1


def peak_of(heat: Tensor) -> complex:
    """In the frame."""
    zoom = heat.shape[-1] / WINDOW_PX
    row, column = divmod(int(blur(heat, PEAK_SMOOTHING_PX * zoom).argmax()), heat.shape[-1])
    return complex(column + 0.5, row + 0.5) / zoom + WINDOW_CORNER


def side_of(heat: Tensor, bow: complex) -> Side:
    """The person's side, for the middle of Cupid's bow at a given place in the frame.

    A cleft on one side drags the lip's free edge up across the midline. So a second side must
    also show when the lips themselves count for little.
    """
    centres = (torch.arange(heat.shape[-1]) + 0.5) * WINDOW_PX / heat.shape[-1]
    x, y = centres + (WINDOW_CORNER - bow).real, centres[:, None] + (WINDOW_CORNER - bow).imag
    whole, upper = (
        [float(each[..., sign * x > MIDLINE_GAP_PX].sum()) for sign in (1, -1)]
        for each in (heat, heat * torch.where(y < 0, 1, LIPS_WEIGHT))
    )
    if all(min(sides) > MIN_SECOND_SIDE * max(sides) for sides in (whole, upper)):
        return "both"
    left, right = min(whole, upper, key=lambda sides: min(sides) / (max(sides) + 1e-12))
    return "left" if left > right else "right"


def points_in_doubt(framed: Landmarks, fit: Reconstruction, heat: Tensor | None) -> set[str]:
    """Those on an unseen part, or near the anomaly of a face whose `heat` stands out.

    A landmark model has only typical lips to go by, and draws one across a gap.
    """
    reach = [(fit.windows.seen.cpu() == 0, EXCLUSION_REACH_PX)]
    if heat is not None:
        smooth = blur(functional.interpolate(heat, WINDOW_PX, mode="area"), PEAK_SMOOTHING_PX)
        anomaly = (smooth > HOT * smooth.max()) | (fit.screening.suspect.cpu() > SUSPECT)
        reach.append((anomaly, ANOMALY_REACH_PX))
    doubtful = set()
    for mask, distance in reach:
        rows, columns = mask[0, 0].nonzero().T + 0.5
        pixels = torch.complex(columns, rows) + WINDOW_CORNER
        doubtful |= {name for name, at in framed.items() if ((pixels - at).abs() < distance).any()}
    return doubtful
