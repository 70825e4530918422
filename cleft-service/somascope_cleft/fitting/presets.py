"""The two ways to fit a face: the default, and the paper's."""

from dataclasses import dataclass

from somascope_cleft.fitting.adaptation import Adaptation
from somascope_cleft.fitting.inversion import Inversion
from somascope_cleft.vocabulary import Preset


@dataclass(frozen=True, kw_only=True)
class Plan:
    whole_face: bool
    """Fit every pixel at full resolution, suspect or not; otherwise the trusted nose and mouth."""
    inversion: Inversion
    adaptation: Adaptation
    min_explained: float
    """Below this share of the nose and mouth's variation, inversion has failed."""


PLANS: dict[Preset, Plan] = {
    "local": Plan(
        whole_face=False,
        # Larger steps overshoot, which magnifies differences in rounding.
        inversion=Inversion(steps=7, rate=0.052, prior=0.3, by_layer=True, momentum=0.5),
        adaptation=Adaptation(steps=2, rate=200),
        min_explained=0.28,
    ),
    "paper": Plan(
        whole_face=True,
        inversion=Inversion(steps=450, rate=0.04, prior=0.1),
        # Slow enough that after the paper's 50 steps the person has returned and the cleft has not.
        adaptation=Adaptation(steps=50, rate=0.00015),
        min_explained=0,  # one latent for a whole head fits the mouth loosely at best
    ),
}
