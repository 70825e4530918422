"""Following one site through its visits."""

import hashlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from somascope_hair.detection.detector import Detector
from somascope_hair.detection.hairs import CONFIDENT, Hairs
from somascope_hair.geometry.packing import PackedArea
from somascope_hair.geometry.regions import area_mm2, inside, polygon
from somascope_hair.geometry.vectors import Points
from somascope_hair.measures import counts, records
from somascope_hair.photos.photo import Photo
from somascope_hair.photos.quality import check_usable
from somascope_hair.registration.views import Views
from somascope_hair.registration.warp import Warp
from somascope_hair.schemas.studies import Outcome, Refused, StudySettings
from somascope_hair.studies.baseline import SinceBaseline, since_baseline
from somascope_hair.studies.changes import Interval, hair_change, pair_measures, skin_change
from somascope_hair.studies.corrections import edited, relinked, standing
from somascope_hair.studies.entries import (
    Entry,
    Working,
    as_columns,
    as_corners,
    as_polygon,
)
from somascope_hair.studies.order import can_retake, visit_order
from somascope_hair.tracking import Tracking, track_by_assignment
from somascope_shared.errors import Refusal

LOOK_BACK = 3
"""A visit is tried against this many earlier ones, so that one stray photograph breaks nothing."""
CONFIRMED = 0.7
"""The least confidence of a hair that two visits have seen."""


@dataclass(frozen=True)
class _Step:
    previous: Entry
    baseline: Entry | None
    interval: Interval


def follow(
    entries: Sequence[Entry], settings: StudySettings, load: Callable[[], Detector]
) -> list[Entry]:
    """Bring each entry's `working` up to date, and give the entries in order."""
    ordered = [entries[index] for index in visit_order([entry.facts for entry in entries])]
    stale = False
    for position, (entry, basis) in enumerate(zip(ordered, _bases(ordered), strict=True)):
        if stale := stale or entry.working is None or entry.working.basis != basis:
            entry.working = _analyse(entry, ordered[:position], settings, basis, load)
    return ordered


def extend(
    earlier: Sequence[Entry],
    entry: Entry,
    settings: StudySettings,
    load: Callable[[], Detector],
) -> None:
    """Analyse a visit that comes after all the others. Only those `needed` are read in full."""
    entry.working = _analyse(entry, earlier, settings, _bases([*earlier, entry])[-1], load)


def needed(earlier: Sequence[Entry], entry: Entry) -> list[Entry]:
    """The visits that one may be tracked from, and their baselines."""
    recent = _candidates(_not_retaken(earlier, entry))
    return [*recent, *filter(None, (_baseline(each, earlier) for each in recent))]


def _bases(ordered: Sequence[Entry]) -> list[str]:
    digest, bases = hashlib.sha256(), []
    for entry in ordered:
        digest.update(f"{entry.id} {len(entry.edits)} ".encode())
        bases.append(digest.hexdigest())
    return bases


def views_between(previous: Entry, entry: Entry, photos: tuple[Photo, Photo]) -> Views:
    """`photos` are the previous one as measured, and this one as stated."""
    hairs = previous.result.corrected_hairs(photos[0]), entry.result.corrected_hairs(photos[1])
    return Views.of(photos, hairs, Warp(photos[0].extent_um, np.array(entry.result.warp)))


def _analyse(
    entry: Entry,
    earlier: Sequence[Entry],
    settings: StudySettings,
    basis: str,
    load: Callable[[], Detector],
) -> Working:
    known = entry.working or Working(outcome=Outcome(status="pending"))
    detector = None if known.detected else load()
    try:
        photo = entry.photo()
        if detector:
            known = _detected(photo, detector, settings.model, _likely_roi(entry, earlier))
        hairs = edited(known.detected_hairs(photo), photo, entry.edits)
        working = _link(entry, photo, hairs, earlier, settings)
    except Refusal as refusal:
        working = Working(outcome=_refused(refusal))
    working.outcome.models = known.outcome.models
    kept = {name: getattr(known, name) for name in ("detected", "skin", "per_root")}
    return working.model_copy(update=kept | {"basis": basis})


def _likely_roi(entry: Entry, earlier: Sequence[Entry]) -> Points | None:
    """Until the photograph is registered, the region is taken to lie where it last did."""
    recent = _candidates(_not_retaken(earlier, entry))
    return (
        polygon(entry.facts.roi)
        if entry.facts.roi or not recent
        else as_polygon(recent[0].result.roi)
    )


def _detected(photo: Photo, detector: Detector, model: str, roi: Points | None) -> Working:
    check_usable(photo)
    found = detector.detect(photo, roi=roi)
    return Working(
        outcome=Outcome(status="pending", models=detector.digests(model)),
        detected=as_columns(found),
        skin=PackedArea.of(found.skin),
        per_root=found.per_root,
    )


def _link(
    entry: Entry, photo: Photo, hairs: Hairs, earlier: Sequence[Entry], settings: StudySettings
) -> Working:
    """Track from the latest visit that matches. With none, the visit stands alone."""
    outcome = Outcome(status="baseline")
    earlier = _not_retaken(earlier, entry)
    for previous in _candidates(earlier):
        later = [each.facts for each in [*earlier[earlier.index(previous) + 1 :], entry]]
        step = _Step(
            previous, _baseline(previous, earlier), Interval.of(previous.facts, later, settings)
        )
        try:
            return _tracked(step, entry, photo, hairs, settings)
        except Refusal as refusal:
            if refusal.code != "different_sites":
                raise
            outcome = _refused(refusal)
    rows = np.flatnonzero(hairs.confidence >= CONFIDENT).tolist()
    regions = polygon(entry.facts.roi), polygon(entry.facts.reference)
    return _working(outcome, photo, hairs, rows, regions, settings)


def _not_retaken(earlier: Sequence[Entry], entry: Entry) -> Sequence[Entry]:
    while earlier and can_retake(entry.facts, (last := earlier[-1]).facts):
        if not (last.excluded or last.result.outcome.refusal):
            break
        earlier = earlier[:-1]
    return earlier


def _candidates(earlier: Sequence[Entry]) -> list[Entry]:
    return [each for each in reversed(earlier) if each.result.outcome.census][:LOOK_BACK]


def _baseline(entry: Entry, earlier: Sequence[Entry]) -> Entry | None:
    """Where its chain of visits began, unless that was a stray photograph."""
    by_id = {each.id: each for each in earlier}
    while previous_id := entry.result.outcome.previous_id:
        entry = by_id[previous_id]
    return entry if entry.result.outcome.status == "baseline" else None


def _tracked(
    step: _Step, entry: Entry, photo: Photo, hairs: Hairs, settings: StudySettings
) -> Working:
    previous, intervention = step.previous, step.interval.intervention
    known, before = previous.result, previous.measured_photo()
    tracking = track_by_assignment(before, photo, _confirmed(known, before), hairs, intervention)
    edits = [edit for edit in standing(entry.edits) if edit.previous_id == previous.id]
    tracking = relinked(tracking, edits, intervention)
    views = tracking.views
    roi, reference = (
        views.backward(own)
        if (own := polygon(text)) is not None and not carried
        else as_polygon(carried)
        for text, carried in (
            (entry.facts.roi, known.roi),
            (entry.facts.reference, known.reference),
        )
    )
    tracked = records.tracked_records(tracking, roi)
    change = hair_change(tracked, views.shared_mm2(roi), step.interval, settings.terminal_um)
    skin = skin_change((before, photo), (tracking.earlier, hairs), views, (roi, reference))
    since: SinceBaseline | None = None
    if step.baseline is previous:
        since = SinceBaseline.of(tracked, views)
    elif step.baseline:
        since = since_baseline(step.baseline, previous, views, photo, hairs)
    outcome = Outcome(
        status="tracked",
        previous_id=previous.id,
        registration=records.registration_record(views, tracking.quality),
        change=pair_measures(change, skin, since.counts if since else None),
    )
    onward = (
        _onward(tracking, entry.facts.roi, roi),
        _onward(tracking, entry.facts.reference, reference),
    )
    rows = [link.after for link in tracking.links if link.after is not None]
    measured = replace(photo, um_per_px=views.after_um_per_px)
    working = _working(outcome, measured, tracking.later, rows, onward, settings)
    working.rows = [(link.before, link.after) for link in tracking.links]
    working.tracked, working.warp = tracked, as_corners(views.warp.coefficients)
    working.baseline_warp = as_corners(since.warp.coefficients) if since else None
    return working


def _working(
    outcome: Outcome,
    photo: Photo,
    hairs: Hairs,
    rows: Sequence[int],
    regions: tuple[Points | None, Points | None],
    settings: StudySettings,
) -> Working:
    seen, roi = records.linked_records(hairs, rows, photo.um_per_px), regions[0]
    counted = itertools.compress(seen.values(), inside(hairs.roots[list(seen)], roi))
    area = area_mm2(photo.size, photo.um_per_px, roi, hairs.skin.holds)
    outcome.census = counts.census(list(counted), area, settings.terminal_um)
    return Working(
        outcome=outcome,
        hairs=as_columns(hairs),
        um_per_px=photo.um_per_px,
        roi=as_corners(roi),
        reference=as_corners(regions[1]),
        seen=seen,
    )


def _confirmed(known: Working, photo: Photo) -> Hairs:
    """A visit's candidates, sure of those that the visit before it saw too."""
    hairs = known.corrected_hairs(photo)
    twice = [after for before, after in known.rows if before is not None and after is not None]
    floor = CONFIRMED * np.isin(np.arange(len(hairs)), twice)
    return replace(hairs, confidence=np.maximum(hairs.confidence, floor))


def _onward(tracking: Tracking, own: str | None, earlier: Points | None) -> Points | None:
    return polygon(own) if own or earlier is None else tracking.views.forward(earlier)


def _refused(refusal: Refusal) -> Outcome:
    return Outcome(status="refused", refusal=Refused(code=refusal.code, detail=refusal.detail))
