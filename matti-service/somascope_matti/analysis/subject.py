"""Which contacts are the subject's feet, and which foot each is.

One person has a left and a right foot, each in one place at a time. The two are alike in size,
point the same way, and pass one weight between them. A beam search finds the labelling of all the
contacts that fits this best, so a faint or odd print is known by the company that it keeps, and a
perfect one that fits nobody's stance is someone else's. Scores are log-odds for each `EVIDENCE_S`.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from somascope_matti.analysis.footfalls import Contact
from somascope_matti.feet.candidates import across_mm
from somascope_matti.sensor.grid import Point, bearing, offset, turn
from somascope_shared.arrays import Floats

BEAM, HOPELESS = 10, 25.0
EVIDENCE_S = 0.7  # a step. A longer contact counts for as many steps as it lasts
UNRECOGNISED, MOST_FOOT_ODDS, SIDE_ODDS = -2.0, 4.0, 5.0
PART_SIDE_ODDS = 1.5  # a heel or a forefoot shows little of its side
PARTNER, UNCROSSED, CROSSING_MM = 2.0, 1.5, 60.0
CLASH, MOST_CLASH_S = 12.0, 0.5  # a second: one foot's contacts overlap only by some stray load
FLIGHT_S = 0.4  # between the contacts of a runner's two feet
STANCE_MM, STRIDE_MM = 360.0, 950.0  # between two feet that stand, and that walk
SPLAY_DEG, UNEQUAL = 45.0, 0.13  # between one person's headings, and in the log of their lengths
WIDEST_STEP_MM = 280.0
HOP = 6.0  # against two feet in turn on one spot
ASIDE_MM, LEAP_MM, SHORTEST_SWING_S = 60.0, 260.0, 0.2
NEWCOMER, COUPLED = 9.0, 4.0
RETURN_S, PRINT_MM = 2.0, 30.0
OFF_CENTER_MM = 500.0  # costs one unit: the subject is placed in the middle, and helpers around


class Labelling(NamedTuple):
    """One label, on top of those before it."""

    score: float
    last: tuple[int, int]
    """The latest contact of the left foot and of the right, or -1."""
    side: int | None = None
    evidence: float = 0.0
    """For this side against the other."""
    linked: bool = False
    """Whether this foot has the other foot's last contact as its partner."""
    before: "Labelling | None" = None


@dataclass(frozen=True)
class Foot:
    contact: Contact
    slot: int
    """0 or 1: left or right, even where that is too doubtful to report."""


def find_subject(contacts: Sequence[Contact], total: Floats, middle_mm: Point) -> dict[int, Foot]:
    """The subject's feet by their index among the contacts, which are in order of landing.

    `total` is everything that the mat bears in each frame.
    """

    @functools.lru_cache(maxsize=4 * BEAM)
    def affinity(first: int, second: int, returns: bool) -> float:
        one, other = contacts[first], contacts[second]
        joins = not returns and one.overlap_s(other) > 1 and _adds_weight(one, other, total)
        return _affinity(one, other) - NEWCOMER * joins

    beam = [Labelling(0.0, (-1, -1))]
    for index, contact in enumerate(contacts):
        off_center = math.dist(contact.center_mm, middle_mm) / max(OFF_CENTER_MM, *middle_mm)
        best: dict[tuple[int, int], Labelling] = {}
        for old in beam:
            for new in _extended(old, index, contacts, _foot_odds(contact) - off_center, affinity):
                if new.last not in best or new.score > best[new.last].score:
                    best[new.last] = new
        beam = sorted(best.values(), key=lambda labelling: -labelling.score)[:BEAM]
        beam = [x for x in beam if _may_win(x, beam[0], contacts, index)]
    labels, link = [], beam[0]
    while link.before:
        labels.append(link)
        link = link.before
    return dict(_sided(labels[::-1], contacts))


def _may_win(one: Labelling, best: Labelling, contacts: Sequence[Contact], index: int) -> bool:
    """A labelling that is far behind can still win if the leader has a foot that it must keep."""
    now_s = contacts[index].start_s
    held_s = sum(max(contacts[i].end_s - now_s, 0) for i in best.last if i >= 0)
    return one.score > best.score - HOPELESS * (1 + held_s)


def _extended(
    old: Labelling,
    index: int,
    contacts: Sequence[Contact],
    foot_odds: float,
    affinity: Callable[[int, int, bool], float],
) -> Iterator[Labelling]:
    """With the next contact as nobody's, as the left foot, and as the right."""
    yield Labelling(old.score, old.last, before=old)
    new = contacts[index]
    lasting, most = max(1, new.duration_s / EVIDENCE_S), SIDE_ODDS if new.pose else PART_SIDE_ODDS
    for side, sign in ((0, -1), (1, 1)):
        same, other = (contacts[i] if i >= 0 else None for i in old.last[::-sign])
        clash_s = max(same.overlap_s(new), 0) if same else 0
        if same and (clash_s > MOST_CLASH_S or same.end_s >= new.end_s):
            continue
        evidence, linked = sign * max(-most, min(new.right_odds, most)), False
        score = old.score + lasting * (foot_odds + min(evidence, 0) * 0.6) - CLASH * clash_s
        score -= _leap(same, new) if same else 0
        if other and (overlap_s := other.overlap_s(new)) > -FLIGHT_S:
            beside = sign * UNCROSSED * _rightwards(same, other, new)
            fit = affinity(old.last[1 - side], index, bool(same and _returns(same, new)))
            score += max(1, overlap_s / EVIDENCE_S) * (fit + beside)
            evidence, linked = evidence + 2 * beside, True
        last = (old.last[0], index) if side else (index, old.last[1])
        yield Labelling(score, last, side, evidence, linked, old)


def _foot_odds(contact: Contact) -> float:
    odds = math.log(max(contact.certainty, 1e-6) / max(1 - contact.certainty, 1e-6))
    return max(UNRECOGNISED, min(odds, MOST_FOOT_ODDS))


def _affinity(first: Contact, second: Contact) -> float:
    """How well two contacts pass for the feet of one person, whichever is which."""
    overlap_s, score = first.overlap_s(second), PARTNER
    reach_mm = STANCE_MM if overlap_s > 2 else STRIDE_MM if overlap_s > 0 else 2 * STRIDE_MM
    shared = slice(second.frames.start, min(first.frames.stop, second.frames.stop))
    apart_mm = math.dist(first.center_mm, second.center_mm)
    score -= max(apart_mm - reach_mm, 0) / 80
    score -= HOP * (overlap_s <= 0 and math.dist(first.ground_mm, second.ground_mm) < CROSSING_MM)
    if first.pose and second.pose:
        askew = abs(turn(first.pose.heading_deg, second.pose.heading_deg))
        # A prosthesis or a shoe may be read backwards, and a walker may turn.
        score -= max(min(askew, 200 - askew) - SPLAY_DEG, 0) / 12 + (askew > 90)
        unequal = abs(math.log(first.pose.length_mm / second.pose.length_mm))
        score -= min(15 * max(unequal - UNEQUAL, 0), 3)
        if overlap_s > 2:
            score -= min(askew, 180 - askew) / SPLAY_DEG
        else:
            score -= min(max(abs(across_mm(first.pose, second.pose)) - WIDEST_STEP_MM, 0) / 40, 5)
    if overlap_s > 1:
        one, other = first.load[first.within(shared)], second.load[second.within(shared)]
        score += COUPLED * _coupling(one, other)
    return score


def _returns(old: Contact, new: Contact) -> bool:
    """Whether it is back in the very print that it has just left, as no newcomer would be."""
    if not (old.pose and new.pose) or old.overlap_s(new) < -RETURN_S:
        return False
    return math.dist(old.pose.center_mm, new.pose.center_mm) < PRINT_MM


def _leap(old: Contact, new: Contact) -> float:
    """What it costs for one foot to get from one place to the next: too fast, or far aside."""
    swing_s, one, other = -old.overlap_s(new), old.pose, new.pose
    if swing_s > 1 or new.slid:
        return 0.0
    too_fast = swing_s < SHORTEST_SWING_S and math.dist(old.ground_mm, new.ground_mm) > LEAP_MM
    aside_mm = 0.0
    if one and other and abs(turn(one.heading_deg, other.heading_deg)) <= SPLAY_DEG:
        ahead, right = offset(one.center_mm, one.heading_deg, other.center_mm)
        aside_mm = abs(right) - ASIDE_MM - 0.3 * abs(ahead)  # a foot turns out from its course
    return min(max(aside_mm, 0) / 30, MOST_FOOT_ODDS) + MOST_FOOT_ODDS * too_fast


def _adds_weight(first: Contact, second: Contact, total: Floats) -> bool:
    """Whether the second lands beside a standing foot, or leaves it, and nothing else feels it."""
    span = max(2, round(len(first.load) / first.duration_s))  # a second, in frames
    changes = []
    for edge, way in ((second.frames.start, 1), (second.frames.stop, -1)):
        if first.frames.start + span <= edge <= first.frames.stop - span:
            without, beside = (total[edge - span : edge], total[edge : edge + span])[::way]
            borne = second.load[::way][:span].sum() / span
            felt = abs(without.mean() + borne - beside.mean())
            changes.append(borne > 0.1 * without.mean() and felt < 0.25 * borne)
    return bool(changes) and all(changes)


def _coupling(one: Floats, other: Floats) -> float:
    """Up to 1 if weight passes between the two, and -1 if one's changes greatly on its own."""
    one, other = (x[: len(x) // 5 * 5].reshape(-1, 5).mean(axis=1) for x in (one, other))
    if len(one) < 4:
        return 0.0
    spreads, total = (one.std(), other.std()), one.mean() + other.mean()
    together = float(np.mean((one - one.mean()) * (other - other.mean())))
    if max(spreads) > 0.1 * total and abs(together) < 0.15 * max(spreads) ** 2:
        return -1.0
    return float(max(-together, 0) / (max(spreads) ** 2 + (0.003 * total) ** 2))


def _rightwards(same: Contact | None, other: Contact, new: Contact) -> float:
    """About 1 or -1: how clearly the new contact lies to the right of its partner."""
    poses = [contact.pose for contact in (other, new) if contact.pose]
    if len(poses) == 2:
        right_mm = across_mm(*poses)
    elif same and math.dist(same.ground_mm, new.ground_mm) > 300 and same.overlap_s(other) > -0.4:
        course = bearing(same.ground_mm, new.ground_mm)  # of a walk on the toes
        return 2 * max(
            -1, min(-offset(same.ground_mm, course, other.ground_mm)[1] / CROSSING_MM, 1)
        )
    elif poses:
        right_mm = offset(other.center_mm, poses[0].heading_deg, new.center_mm)[1]
        right_mm *= math.dist(other.center_mm, new.center_mm) < 1.5 * STANCE_MM
    else:
        return 0.0
    return max(-1.0, min(right_mm / CROSSING_MM, 1.0))


def _sided(labels: list[Labelling], contacts: Sequence[Contact]) -> Iterator[tuple[int, Foot]]:
    """Feet that are linked as partners settle their sides together."""
    groups: list[list[tuple[int, int, float]]] = []
    for index, label in enumerate(labels):
        if label.side is not None:
            groups += [[]] * (not label.linked)
            groups[-1].append((index, label.side, label.evidence))
    for group in groups:
        odds = max(0.0, sum(evidence for _, _, evidence in group))
        for index, side, _ in group:
            yield index, Foot(replace(contacts[index], right_odds=odds if side else -odds), side)
