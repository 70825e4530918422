"""The measures that a worn mat may have got wrong, although every load is accounted for."""

import numpy as np

from somascope_matti.analysis.account import Account, Unmet
from somascope_matti.analysis.sway import Sway
from somascope_matti.feet import loads
from somascope_matti.sensor.grid import PITCH_MM
from somascope_shared.arrays import Indices

SAMPLES = 12  # frames
# Of the load that is bridged: a line can hide a foot's whole ridge. Sway shows a part of that.
BRIDGING_ERROR, EVENED_ERROR = 0.8, 0.6
MOST_DOUBT = 0.042
TIP_REACH_MM = 1.4 * PITCH_MM
ON_A_DEAD_LINE = (
    "So much of a foot is on a dead line that the share could be over 5 points out. "
    "Repeat the test on another part of the mat."
)
MOST_SLANT = 0.8  # millimetres forwards with each to the side
SLANTED = (
    "The sway ran along a slant, and on a worn mat too much of its front-back part may be read "
    "as sideways. Record a longer stand."
)


def is_slanted(account: Account, sway: Sway) -> bool:
    """Where one foot's toes read high, leaning forwards looks like a shift onto that foot."""
    (_, together), (_, sideways) = np.cov(sway.upright_mm.T)
    frame = account.level and account.level.frame(0)
    worn = frame and (frame.dead_rows.any() or frame.dead_columns.any())
    return bool(worn and abs(together) > MOST_SLANT * sideways)


def check_aids(account: Account) -> None:
    """A dead line may hide all of a tip, and bridging one beside it counts the tip twice."""
    if account.level:
        frame, doubtful = account.level.frame(0), 0.0
        lines = [
            (np.flatnonzero(x) + 0.5) * PITCH_MM for x in (frame.dead_columns, frame.dead_rows)
        ]
        for kind, x in account.others:
            away = np.hstack([own - at for own, at in zip(lines, x.center_mm, strict=True)])
            doubtful += x.load.sum() * (kind == "aid" and (np.abs(away) < TIP_REACH_MM).any())
        if doubtful > account.load_of("aid", "hand").sum() / 2:
            raise Unmet("The aid stood on a dead line, or right beside one.")


def trusted(account: Account, frames: Indices, share: float, error: float) -> float:
    """The share that was measured in these frames, or `Unmet`."""
    sampled = frames[:: len(frames) // SAMPLES + 1].tolist()
    less, more = sorted(np.mean([_bridged(account, index) for index in sampled], axis=0))
    bridged = more - less / 2  # a line across both feet misleads about each in much the same way
    if share * (1 - share) * error * bridged > MOST_DOUBT:
        raise Unmet(ON_A_DEAD_LINE)
    return share


def _bridged(account: Account, index: int) -> list[float]:
    """The part of each foot's load that was filled in, and not read."""
    parts, feet = [0.0, 0.0], account.contacts_in(slice(index, index + 1))
    if account.level:
        frame, power = account.level.frame(index), 1 / account.recording.sensor.response_exponent
        owners, _ = loads.claim(frame.level, loads.outlines_of([x.pose for x in feet if x.pose]))
        load, dead = frame.level**power, np.maximum.outer(frame.dead_rows, frame.dead_columns)
        for foot in range(len(parts)):
            own = load[owners == foot]
            parts[foot] = float(own @ dead[owners == foot] / max(own.sum(), 1e-9))
    return parts
