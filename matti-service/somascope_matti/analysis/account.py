"""The account of every load on the mat, and what a measure may need of it.

Each contact is one of the subject's feet, an aid, a hand, someone else's foot, or unexplained.
"""

import itertools
import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from somascope_matti.analysis import strays
from somascope_matti.analysis.footfalls import Contact, contacts_at, contacts_in
from somascope_matti.analysis.levels import Levels
from somascope_matti.analysis.recording import Recording, runs
from somascope_matti.analysis.sites import Site
from somascope_matti.analysis.subject import Foot, find_subject
from somascope_matti.analysis.survey import SURVEY_EVERY_S, Survey
from somascope_matti.analysis.weighing import Weighing
from somascope_matti.feet import loads
from somascope_matti.sensor.grid import PITCH_MM, Frame, Point
from somascope_shared.arrays import Floats, Indices, Mask

Kind = Literal["aid", "hand", "other_person", "unexplained"]

SURE, SURE_OF_PART = 0.8, 0.97  # the method's certainty of a whole foot, and of a part of one
LIKELY, LEAST_LIKELY_STEPS = 0.6, 2  # so many parts of feet, at this certainty, prove one too
POSSIBLE, LEAST_WALKED, WHOLE_SHARE = 0.35, 3, 0.85
SUPPORT_SHARE, DOUBT_SHARE = 0.02, 0.04  # of body weight
UPRIGHT_SHARE = 0.6
BESIDE_MM = 170.0  # from a foot's centre of pressure: what is unexplained here may be part of it
LARGE_MM = 35.0  # the spread of something too large for the tip of an aid
LEAST_LIFT_S = 0.07
UNRECOGNISED_SHARE = 0.07  # of body weight: more that never looks like a foot is partly smudges
SIDED_ODDS = 2.0  # 88 %, for a measure that a wrong side would reverse
LOST_SHARE = 0.08  # of all that the feet bore
NEARER_MM = 100.0  # the subject must be this much nearer the middle than an ever-present other
SHORTEST_FOOT_MM = 155.0  # the network learnt none much shorter, and reads any such as about 150


class Other(NamedTuple):
    kind: Kind
    contact: Contact


class Need(NamedTuple):
    """The frames in which something that a measure needs holds, and what to say if none do."""

    holds: Mask
    otherwise: str


class Unmet(Exception):
    """A measure's need does not hold for long enough. Its text is the reason."""


@dataclass(frozen=True, kw_only=True)
class Account:
    recording: Recording
    grid: tuple[int, ...]
    feet: list[Foot]
    """The subject's, in order of landing."""
    others: list[Other]
    gaps: Sequence[Point] = ()
    """The cells where dead lines run side by side, and too much is missing to be bridged."""
    suspected: Sequence[Point] = ()
    """Where a smudge may lie hidden under a foot."""
    level: Levels | None = None
    """Of a mat. An insole has none."""

    @cached_property
    def down(self) -> Indices:
        """(n, 2): the index of the left and of the right foot's contact in each frame, or -1."""
        down = np.full((len(self.recording.times_s), 2), -1, np.int32)
        for index, foot in enumerate(self.feet):
            down[foot.contact.frames, foot.slot] = index
        return down

    def samples(self, frames: slice) -> Floats:
        """(n, 2, loads.COLUMNS), in these frames."""
        down = self.down[frames]
        samples = np.zeros((*down.shape, loads.COLUMNS), np.float32)
        for index in np.unique(down[down >= 0]).tolist():
            contact, slot = self.feet[index].contact, self.feet[index].slot
            own = contact.samples[contact.within(frames)]
            samples[max(contact.frames.start - frames.start, 0) :][: len(own), slot] = own
        return samples

    def column(self, column: int) -> Floats:
        """(n, 2): one of `loads.COLUMNS` for each foot, in every frame."""
        values = np.zeros(self.down.shape, np.float32)
        for foot in self.feet:
            values[foot.contact.frames, foot.slot] = foot.contact.samples[:, column]
        return values

    @cached_property
    def load(self) -> Floats:
        return self.column(loads.LOAD)

    @cached_property
    def total(self) -> Floats:
        return np.asarray(self.load.sum(axis=1, dtype=float))

    @cached_property
    def weight(self) -> float:
        """What the feet bear when the subject is upright."""
        return upright_load(self.total)

    def load_of(self, *kinds: Kind) -> Floats:
        return _summed((x for kind, x in self.others if kind in kinds), len(self.down))

    def contacts_in(self, frames: slice) -> list[Contact]:
        """The feet that are down at the first of these frames, left first."""
        return [self.feet[index].contact for index in self.down[frames.start] if index >= 0]

    def on_feet(self, count: int, otherwise: str) -> Need:
        return Need((self.down >= 0).sum(axis=1) == count, otherwise)

    @cached_property
    def upright(self) -> Need:
        reason = "The feet bore too little of the weight: the subject was seated or held."
        return Need(self.total >= UPRIGHT_SHARE * self.weight, reason)

    @cached_property
    def unsupported(self) -> Need:
        holds = self.load_of("aid", "hand") < SUPPORT_SHARE * self.weight
        return Need(holds, "An aid or a hand on the mat bore some of the weight.")

    @cached_property
    def within_edges(self) -> Need:
        cut = np.array([*(foot.contact.is_cut for foot in self.feet), False])
        return Need(
            cut[self.down].sum(axis=1) == 0, "A foot is at the edge, and partly off the mat."
        )

    @cached_property
    def explained(self) -> Need:
        """Something large that was there while both feet were down, such as a knee, is neither."""
        both = self.on_feet(2, "").holds
        doubts = (
            x
            for kind, x in self.others
            if kind == "unexplained"
            and (x.typical[loads.SPREAD] < LARGE_MM or both[x.frames].sum() < len(x.load) / 5)
        )
        reason = "The mat bore a load that could not be explained, and may be the subject's."
        return Need(_summed(doubts, len(both)) < SUPPORT_SHARE * self.weight, reason)

    @cached_property
    def feet_clear(self) -> Need:
        holds = np.ones(len(self.down), bool)
        for kind, x in self.others:
            if kind == "unexplained":
                away = self.samples(x.frames)[..., loads.COP] - x.cop_mm[:, None]
                beside = (np.linalg.norm(away, axis=2) < BESIDE_MM).any(axis=1)
                holds[x.frames] &= ~beside | (x.load < DOUBT_SHARE * self.weight)
        return Need(holds, "A load beside a foot could not be explained, and may be part of it.")

    @cached_property
    def well_read(self) -> Need:
        def is_doubtful(x: Contact) -> bool:
            if x.pose:
                return any(loads.covers(x.pose, gap, -PITCH_MM * 2) for gap in self.gaps)
            return not x.certainty and x.typical[loads.LOAD] > UNRECOGNISED_SHARE * self.weight

        doubtful = np.array([*(is_doubtful(foot.contact) for foot in self.feet), False])
        reason = "A foot was poorly read: it is on dead lines side by side, or faint among smudges."
        return Need(doubtful[self.down].sum(axis=1) == 0, reason)

    @cached_property
    def unsmudged(self) -> Need:
        poses = [*(foot.contact.pose for foot in self.feet), None]
        over = np.array(
            [bool(x and any(loads.covers(x, at) for at in self.suspected)) for x in poses]
        )
        reason = "A foot seems to stand on a smudge. Tare the mat, and repeat the test."
        return Need(over[self.down].sum(axis=1) == 0, reason)

    @cached_property
    def sided(self) -> Need:
        unknown = np.array(
            [*(abs(foot.contact.right_odds) < SIDED_ODDS for foot in self.feet), False]
        )
        reason = "The prints do not show which foot is the left."
        return Need(unknown[self.down].sum(axis=1) == 0, reason)

    @cached_property
    def hides_steps(self) -> bool:
        """Whether much of the load was as large as a foot, and may have been the subject's."""
        loose = (x for kind, x in self.others if kind == "unexplained")
        large = sum(x.load.sum() for x in loose if x.typical[loads.SPREAD] > LARGE_MM)
        large += sum(x.load.sum() for x in self._stand_ins())
        return bool(large > LOST_SHARE * self.total.sum())

    def _stand_ins(self) -> Iterator[Contact]:
        """Feet put down as someone else's, which bear the weight that the subject then lacks."""
        borne, there = self.total + self.load_of("aid", "hand"), self.total > 0
        alone = borne[there & (self.load_of("other_person") == 0)]
        for kind, x in self.others:
            if kind == "other_person" and len(alone) and (both := there[x.frames]).any():
                lacking = np.median(alone) - np.median(borne[x.frames][both])
                if lacking > np.median(x.load[both]) / 2:
                    yield x

    @cached_property
    def is_crowded(self) -> bool:
        """Whether someone else stands there as long and as centrally, so that either may be it."""
        theirs = [contact for kind, contact in self.others if kind == "other_person"]
        ours = [foot.contact for foot in self.feet]
        if sum(x.duration_s for x in theirs) < 0.8 * sum(x.duration_s for x in ours) or not ours:
            return False
        their_mm, our_mm = (math.dist(_middle(x), middle_of(self.grid)) for x in (theirs, ours))
        return their_mm < our_mm + NEARER_MM

    @cached_property
    def has_tiny_feet(self) -> bool:
        lengths = [foot.contact.pose.length_mm for foot in self.feet if foot.contact.pose]
        return bool(lengths) and statistics.median(lengths) < SHORTEST_FOOT_MM

    def periods(self, least_s: float, *needs: Need) -> list[slice]:
        """The times of `least_s` or more in which no foot lands or lifts, and every need holds.

        Raises `Unmet` with the reason of the first need that leaves none.
        """
        holds, found = np.ones(len(self.down), bool), []
        for need in needs:
            holds = holds & need.holds
            found = [x for x in self._uncut(holds) if self.recording.seconds(x) >= least_s]
            if not found:
                raise Unmet(need.otherwise)
        return found

    @cached_property
    def changes(self) -> Indices:
        """The frames in which a foot has landed or lifted, or a stretch begins."""
        moves = np.flatnonzero(np.diff(self.down, axis=0).any(axis=1)) + 1
        return np.union1d(moves, [stretch.start for stretch in self.recording.stretches()])

    def _uncut(self, holds: Mask) -> Iterator[slice]:
        for run in runs(holds):
            inside = self.changes[slice(*np.searchsorted(self.changes, [run.start + 1, run.stop]))]
            yield from itertools.starmap(slice, itertools.pairwise([run.start, *inside, run.stop]))


def draw_up(recording: Recording, survey: Survey, sites: list[Site], weighing: Weighing) -> Account:
    """Cut the load curves into contacts, set aids and hands apart, and find the subject's feet."""
    total = np.zeros(len(recording.times_s))
    for trace in weighing.at_sites or weighing.strays:
        total[trace.frames] += trace.samples[:, loads.LOAD]
    weight = upright_load(total)
    contacts = [
        contact
        for site, trace in zip(sites, weighing.at_sites, strict=True)
        for contact in contacts_at(site, trace, recording, survey, weight)
    ]
    contacts += [x for trace in weighing.strays for x in contacts_in(trace, recording, weight)]
    candidates, others = _sort_out(strays.mended(contacts), survey, weight)
    candidates.sort(key=lambda contact: contact.start_s)
    feet = find_subject(candidates, _summed(contacts, len(total)), middle_of(survey.grid))
    chosen = [foot.contact for foot in feet.values()]
    if not (_is_a_person(chosen) or _is_a_walk(chosen, contacts)):
        feet = {}
    for index, contact in enumerate(candidates):
        if index not in feet:
            is_foot = feet and contact.certainty >= SURE
            others.append(Other("other_person" if is_foot else "unexplained", contact))
    others.sort(key=lambda other: other.contact.start_s)
    return Account(
        recording=recording,
        grid=survey.grid,
        feet=_unbroken(feet.values()),
        others=others,
        gaps=_gaps(survey.level.frame(0)),
        level=survey.level,
    )


def _summed(contacts: Iterable[Contact], frames: int) -> Floats:
    load = np.zeros(frames)
    for contact in contacts:
        load[contact.frames] += contact.load
    return load


def _sort_out(
    contacts: list[Contact], survey: Survey, weight: float
) -> tuple[list[Contact], list[Other]]:
    """Those that may be feet, and those that cannot be."""
    seen = [contact for contact in contacts if contact.certainty]
    sure = [x.typical[loads.PEAK] for x in seen if x.certainty >= SURE]
    peak, timeline = float(np.median(sure)) if sure else 0.0, strays.Timeline(seen)
    candidates, others, rest = [], [], []
    for x in contacts:
        if strays.is_noise(x, weight) or (not x.certainty and strays.is_fringe(x, timeline)):
            continue
        if x.pose is None and x.certainty < SURE_OF_PART and strays.is_tip(x, peak, weight):
            others.append(Other("aid", x))
        elif x.certainty:
            candidates.append(x)
        elif strays.is_hand(x, survey.hands, x.duration_s / SURVEY_EVERY_S / 2):
            others.append(Other("hand", x))
        else:
            rest.append(x)
    for x in strays.joined(rest):
        if strays.may_be_a_foot(x):
            candidates.append(x)
        else:
            others.append(Other("unexplained", x))
    smudges = [x for x in candidates if strays.is_smudge(x, weight)]
    candidates = [x for x in candidates if not strays.is_smudge(x, weight)]
    others = [other for other in others if not strays.is_smudge(other.contact, weight)]
    others += [Other("unexplained", x) for x in smudges if strays.may_be_partner(x, seen, weight)]
    return candidates, others


def _unbroken(feet: Iterable[Foot]) -> list[Foot]:
    """With a foot that is back in its place sooner than any could lift and land never lifted."""
    parts: list[tuple[int, list[Contact]]] = []
    latest: dict[int, list[Contact]] = {}
    for foot in feet:
        old, new = latest.get(foot.slot), foot.contact
        if old and new.start_s - old[-1].end_s < LEAST_LIFT_S and strays.is_one_foot(old[-1], new):
            old.append(new)
        else:
            latest[foot.slot] = [new]
            parts.append((foot.slot, latest[foot.slot]))
    return [Foot(strays.as_one(contacts), slot) for slot, contacts in parts]


def _is_a_person(feet: list[Contact]) -> bool:
    """Paws, knees and things pass for parts of feet now and then, but not for these."""
    if any(x.certainty >= (SURE if x.pose else SURE_OF_PART) for x in feet):
        return True
    likely = sum(x.certainty >= LIKELY for x in feet)
    if likely == len(feet) == 1 and feet[0].pose:  # knees and paws come in company
        return True
    return likely >= max(LEAST_LIKELY_STEPS, 0.6 * len(feet))


def _is_a_walk(feet: list[Contact], contacts: list[Contact]) -> bool:
    """Doubtful prints that take the whole load in turn, a step apart, are a walk on the toes."""
    return (
        len(feet) >= LEAST_WALKED
        and statistics.fmean(x.certainty for x in feet) >= POSSIBLE
        and sum(x.load.sum() for x in feet) > WHOLE_SHARE * sum(x.load.sum() for x in contacts)
        and all(
            0 < a.overlap_s(b) < a.duration_s / 2
            and math.dist(a.ground_mm, b.ground_mm) > BESIDE_MM
            for a, b in itertools.pairwise(feet)
        )
    )


def _gaps(frame: Frame) -> list[Point]:
    rows, columns = (
        np.minimum(x[1:], x[:-1]) > 0.99 for x in (frame.dead_rows, frame.dead_columns)
    )
    found = np.argwhere(np.logical_or.outer(rows, columns))
    return [(x, y) for y, x in ((found + 1) * PITCH_MM).tolist()]


def upright_load(total: Floats) -> float:
    """The plateau at the top of a load curve, below the peaks of any pushing off."""
    loaded = total[total > 0.05 * total.max(initial=0)]
    if not len(loaded):
        return 0.0
    return float(np.median(loaded[loaded >= 0.6 * np.percentile(loaded, 97)]))


def middle_of(grid: tuple[int, ...]) -> Point:
    return grid[1] * PITCH_MM / 2, grid[0] * PITCH_MM / 2


def _middle(contacts: list[Contact]) -> Floats:
    spans = [contact.duration_s for contact in contacts]
    return np.asarray(np.average([contact.center_mm for contact in contacts], 0, spans))
