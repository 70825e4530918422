"""The whole analysis of one recording."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from somascope_matti import methods
from somascope_matti.analysis.account import Account, draw_up
from somascope_matti.analysis.footfalls import Contact
from somascope_matti.analysis.gait import Step, measure_steps, measure_strides
from somascope_matti.analysis.insoles import insole_footfalls
from somascope_matti.analysis.recording import Recording
from somascope_matti.analysis.response import fit_response
from somascope_matti.analysis.sites import find_sites
from somascope_matti.analysis.smudges import find_smudges
from somascope_matti.analysis.subject import Foot
from somascope_matti.analysis.survey import survey
from somascope_matti.analysis.tare import tared
from somascope_matti.analysis.visits import carried
from somascope_matti.analysis.weighing import weigh_all
from somascope_matti.feet.candidates import Method, Pose
from somascope_matti.sensor.grid import Point
from somascope_matti.sensor.readings import Sensor
from somascope_shared.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """Sides are as the frames show them, even where the sensor's mirroring is not known."""

    account: Account
    response: Literal["stated", "fitted", "assumed"]
    steps: list[Step]
    peak: Floats
    """Each cell's highest level."""
    belt_mm_s: Point = (0, 0)
    dead_lines: tuple[list[int], list[int]] = ([], [])
    """On the sensor's own rows and columns."""

    @property
    def recording(self) -> Recording:
        return self.account.recording

    def pose_on_sensor(self, foot: Contact) -> Pose | None:
        """Where the foot was in the middle of its contact."""
        return foot.pose and carried(foot.pose, self.belt_mm_s, (foot.start_s + foot.end_s) / 2)


def analyse(
    recording: Recording, method: Method, progress: Callable[[float], None] = lambda share: None
) -> Analysis:
    """Account for every load in a recording, and find the subject's steps."""
    if recording.insole:
        return _analyse_insoles(recording)
    recording = replace(recording, sensor=tared(recording, method))
    seen = survey(recording, method, lambda share: progress(0.6 * share))
    sites, (smudges, suspected) = find_sites(recording, seen), find_smudges(recording, seen)

    def weighed(recording: Recording, done: float, part: float) -> tuple[Account, Floats]:
        weighing = weigh_all(recording, seen, sites, smudges, lambda x: progress(done + part * x))
        account = draw_up(recording, seen, sites, weighing)
        return replace(account, suspected=suspected), weighing.peak

    account, peak = weighed(recording, 0.6, 0.3)
    fitted = None if recording.response_known else fit_response(account, seen, smudges)
    if fitted:
        recording = replace(recording, sensor=replace(recording.sensor, response_exponent=fitted))
        account, peak = weighed(recording, 0.9, 0.05)
    return Analysis(
        account=account,
        response="stated" if recording.response_known else "fitted" if fitted else "assumed",
        steps=measure_steps(account.feet, account.weight),
        peak=peak,
        belt_mm_s=seen.belt_mm_s,
        dead_lines=seen.health.dead_lines,
    )


def prepare() -> None:
    """Load the default method and run each step once, so that numba has compiled it."""
    frames = np.zeros((3, 56, 56), np.uint8)
    frames[:, 20:32, 22:26] = frames[:, 20:32, 30:34] = 120  # two soles, roughly, and a cane
    frames[:, 5, 5] = 200
    recording = Recording(times_s=np.arange(3) / 10, frames=frames, sensor=Sensor())
    analyse(recording, methods.load_method("network"))


def _analyse_insoles(recording: Recording) -> Analysis:
    insoles, peak = insole_footfalls(recording)
    steps = [step for footfalls in insoles for step in measure_strides(footfalls)]
    steps.sort(key=lambda step: step.footfall.start_s)
    feet = [Foot(x.footfall, int(x.footfall.side == "right")) for x in steps]
    return Analysis(
        account=Account(recording=recording, grid=peak.shape, feet=feet, others=[]),
        response="stated" if recording.response_known else "assumed",
        steps=steps,
        peak=peak,
    )
