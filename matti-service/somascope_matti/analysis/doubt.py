"""The measures that a worn mat may have got wrong, although every load is accounted for."""

import math
from typing import NamedTuple

import numpy as np

from somascope_matti.analysis.account import Account, Unmet
from somascope_matti.analysis.sway import Sway
from somascope_matti.feet import loads
from somascope_matti.sensor.grid import PITCH_MM
from somascope_shared.arrays import Floats, Indices

SAMPLES = 12  # frames
# Of the load that is bridged: a line can hide a foot's whole ridge. Sway shows a part of that.
BRIDGING_ERROR, EVENED_ERROR = 0.8, 0.6
MOST_DOUBT, MOST_BRIDGED, MOST_CLIPPED = 0.05, 0.075, 0.05
STEADY_S, RELIEVING = 2.0, 0.6  # and the correlation of its load with the fall in the subject's
TIP_REACH_MM = 1.4 * PITCH_MM
ON_A_DEAD_LINE = (
    "So much of a foot is on a dead line that the {} out. "
    "Repeat the test on another part of the mat."
)
SATURATED = "So much of a foot is on sensors at the top of their range that the {} out."
MOST_SLANT = 0.8  # millimetres forwards with each to the side
SLANTED = (
    "The sway ran along a slant, and on a worn mat too much of its front-back part may be read "
    "as sideways. Record a longer stand."
)


class Unread(NamedTuple):
    """For each foot, the shares of its load that the sensors did not truly read."""

    bridged: Floats
    clipped: Floats
    crowding: Floats
    """1 over the number of cells that bear it."""

    @property
    def bridged_in_all(self) -> float:
        return math.hypot(*self.bridged)


def is_slanted(account: Account, sway: Sway) -> bool:
    """Where one foot's toes read high, leaning forwards looks like a shift onto that foot."""
    (_, together), (_, sideways) = np.cov(sway.upright_mm.T)
    frame = account.level and account.level.frame(0)
    worn = frame and (frame.dead_rows.any() or frame.dead_columns.any())
    return bool(worn and abs(together) > MOST_SLANT * sideways)


def check_aids(account: Account) -> None:
    """A dead line may hide all of a tip, and bridging one beside it counts the tip twice.

    Beside a smudge, a tip can also pass for someone's foot.
    """
    for kind, x in account.others:
        if kind == "other_person" and x.duration_s > STEADY_S:
            own, theirs = (each - each.mean() for each in (account.total[x.frames], x.load))
            if own @ theirs < -RELIEVING * np.linalg.norm(own) * np.linalg.norm(theirs):
                raise Unmet("What seems to be someone else's foot took weight from the subject's.")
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


def trusted(share: float, unread: Unread, error: float) -> float:
    """The share that was measured, or `Unmet`."""
    # A line across both feet misleads about each in much the same way, and so does a full scale.
    bridged, clipped = (x.max() - x.min() / 2 for x in (unread.bridged, unread.clipped))
    if share * (1 - share) * error * math.hypot(bridged, clipped) > MOST_DOUBT:
        cause = ON_A_DEAD_LINE if bridged > clipped else SATURATED
        raise Unmet(cause.format("share could be over 5 points"))
    return share


def check_movement(unread: Unread) -> None:
    """The fewer cells bear a foot, the further a dead line can move its centre of pressure."""
    effect = "movement could be over a tenth"
    if unread.bridged.max() * np.sqrt(unread.crowding.max()) > MOST_BRIDGED:
        raise Unmet(ON_A_DEAD_LINE.format(effect))
    if unread.clipped.max() > MOST_CLIPPED:
        raise Unmet(SATURATED.format(effect))


def unread_in(account: Account, frames: Indices) -> Unread:
    sampled, recording = frames[:: len(frames) // SAMPLES + 1].tolist(), account.recording
    parts, sensor = np.zeros((2, 3)), recording.sensor
    if not account.level:
        return Unread(*parts.T)
    for index in sampled:
        frame, feet = account.level.frame(index), account.contacts_in(slice(index, index + 1))
        owners, _ = loads.claim(frame.level, loads.outlines_of([x.pose for x in feet if x.pose]))
        load = frame.level ** (1 / sensor.response_exponent)
        dead = np.maximum.outer(frame.dead_rows, frame.dead_columns)
        full = sensor.saturated(recording.frames[index])
        for foot, part in enumerate(parts):
            own = owners == foot
            shares = load[own] / max(load[own].sum(), 1e-9)
            part += shares @ dead[own], shares @ full[own], shares @ shares
    return Unread(*parts.T / len(sampled))
