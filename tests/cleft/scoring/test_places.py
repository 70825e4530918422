import pytest
import torch

from somascope_cleft.scoring.places import side_of
from somascope_cleft.window import WINDOW_CORNER, WINDOW_PX

BOW = 128 + 180j


def heat_at(places, zoom):
    """By distance from the bow: to the person's left, and down."""
    heat = torch.zeros(1, 1, WINDOW_PX * zoom, WINDOW_PX * zoom)
    for offset, amount in places.items():
        at = (BOW + offset - WINDOW_CORNER) * zoom
        heat[..., int(at.imag), int(at.real)] = amount
    return heat


@pytest.mark.parametrize("zoom", [1, 4])
@pytest.mark.parametrize(
    ("places", "side"),
    [
        ({7 - 8j: 1, 6 + 3j: 1, -8 + 5j: 0.6}, "left"),  # one cleft, and the lip's edge dragged up
        ({-7 - 8j: 1, 8 + 5j: 0.6}, "right"),
        ({7 - 8j: 1, -7 - 8j: 0.2}, "both"),
        ({7 + 3j: 1, -7 + 3j: 0.5}, "both"),  # two notches
        ({7 + 3j: 1, -7 - 8j: 0.03}, "left"),
    ],
)
def test_the_side_is_where_the_cleft_is(places, side, zoom):
    assert side_of(heat_at(places, zoom), BOW) == side
