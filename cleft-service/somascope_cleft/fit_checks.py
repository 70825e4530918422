"""Reasons not to trust a reconstruction."""

from somascope_cleft.coverings import chance_covered
from somascope_cleft.lighting import flattened
from somascope_cleft.reconstruction import Reconstruction, trusted
from somascope_shared.errors import Refusal

MIN_EXPLAINED = 0.3
SURELY_COVERED = 0.9


def check_fit(reconstruction: Reconstruction) -> None:
    """Refuse what the generator cannot draw, since the score would measure only that failure."""
    if chance_covered(reconstruction.reduced(reconstruction.original)) > SURELY_COVERED:
        raise Refusal(
            "mouth_covered",
            "The lower lip cannot be seen. Remove any mask, dummy or hand, or correct the "
            "`landmarks`.",
        )
    if explained(reconstruction) < MIN_EXPLAINED:
        raise Refusal(
            "failed_fit",
            "The nose and mouth could not be reconstructed. Check that nothing covers them and "
            "that the light is even, or correct the `landmarks`.",
        )


def explained(reconstruction: Reconstruction) -> float:
    """The share of the trusted pixels' variation that inversion reproduces, lighting aside.

    Suspect pixels are left out, so a cleft does not lower it.
    """
    trust = trusted(reconstruction.suspects) * reconstruction.photographed
    images = reconstruction.original, reconstruction.frames[0]
    photo, drawn = (flattened(reconstruction.reduced(image)) for image in images)
    return float(
        1 - ((photo - drawn).square() * trust).sum() / ((photo.square() * trust).sum() + 1e-6)
    )
