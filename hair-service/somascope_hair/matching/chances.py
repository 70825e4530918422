"""How likely a hair that was seen once is to be real, and to be absent from the other visit.

The weights are those of two logistic regressions, which `somascope hair fit chances` makes on
simulated pairs. They are calibrated, not cautious, so that their sums are counts.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from somascope_hair.geometry.rows import Rows
from somascope_hair.vocabulary import Reason
from somascope_shared.arrays import Floats

REAL = {
    "always": 5.5,
    "faint": -5.0,
    "reversible": -5.0,
    "stub": -6.3,
    "overlaid": -0.9,
    "loose": -1.7,
    "at_edge": 0.0,
}
ABSENT = {
    "always": 6.9,
    "faint": -5.6,
    "at_edge": -2.1,
    "remains": -6.1,
    "covered": -0.6,
    "close_shave": -0.4,
}
DOUBTS: dict[Reason, tuple[str, ...]] = {
    "site_not_bare": ("remains", "covered", "close_shave"),
    "root_hidden": ("overlaid",),
    "faint_hair": ("faint", "reversible", "stub"),
    "may_be_loose": ("loose",),
}
"""The clues that each reason for an uncertain fate stands for."""
USUALLY_MISSED = 0.05
"""About this share of the hairs that stay are seen only once."""
USUAL_SHARE, USUAL_HAIRS = 0.1, 5
"""Before a site's own hairs are heard, this share of this many is taken to be absent."""


@dataclass(frozen=True)
class Clues(Rows):
    """For each lone hair, mostly from 0 to 1."""

    always: Floats
    faint: Floats
    reversible: Floats
    """Its root is hard to tell from its tip."""
    stub: Floats
    overlaid: Floats
    """Its root lies under another shaft."""
    loose: Floats
    """It looks like a clipping, after a shave."""
    at_edge: Floats
    remains: Floats
    """The share of its contrast that is found at its site in the other photograph."""
    covered: Floats
    """Another hair lies on that site."""
    close_shave: Floats


def chances(clues: Clues, paired: int) -> tuple[Floats, Floats]:
    """That each is real; and if so, absent. The share of absent hairs is the site's own."""
    evidence, share = np.array([_weighed(clues, REAL), _weighed(clues, ABSENT)]), 0.5
    for _ in range(8):
        real, absent = expit(evidence + prior_log_odds(share)[:, None])
        share = (real @ absent + USUAL_SHARE * USUAL_HAIRS) / (real.sum() + paired + USUAL_HAIRS)
    return real, absent


def prior_log_odds(share: float) -> Floats:
    """Of being real, and absent. The more hairs have gone, the fewer lone ones are false."""
    return np.array([np.log(share + USUALLY_MISSED), logit(share)])


def weightiest_doubts(clues: Clues) -> list[Reason]:
    """What speaks most against each hair's being real and absent."""
    against = [
        _weighed(clues, {name: -REAL.get(name, 0) - ABSENT.get(name, 0) for name in names})
        for names in DOUBTS.values()
    ]
    reasons = list(DOUBTS)
    return [
        "site_at_edge" if at_edge else reasons[row]
        for row, at_edge in zip(np.argmax(against, axis=0), clues.at_edge, strict=True)
    ]


def _weighed(clues: Clues, weights: dict[str, float]) -> Floats:
    return np.asarray(sum(weight * getattr(clues, name) for name, weight in weights.items()))
