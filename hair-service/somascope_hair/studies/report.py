"""A study's report: its figures, tables and plots."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from somascope_hair.studies import plots, statistics, store
from somascope_hair.studies.schemas import (
    Effect,
    Estimate,
    PairCount,
    Report,
    ReportRequest,
    VisitSummary,
    name_key,
)
from somascope_hair.studies.series import PHASE_ORDER, visit_order
from somascope_hair.studies.sites import Site
from somascope_hair.studies.statistics import Cell, Observation
from somascope_hair.studies.timepoints import timepoints
from somascope_shared.backend import get_backend
from somascope_shared.errors import Conflict
from somascope_shared.fields import invalid
from somascope_shared.operations import Run, Schema
from somascope_shared.sheets import write_csv
from somascope_shared.tables.hair import HairCorrection, HairSite, HairSubject, HairVisit

PAIR_MEASURES = (
    "cut_efficiency_pct",
    "length_removed_pct",
    "stubble_length_um",
    "growth_rate_um_per_day",
    "growing_pct",
    "count_reduction_pct",
    "count_reduction_from_baseline_pct",
    "redness_change",
    "reddened_area_mm2",
    "pigment_change",
    "darkened_area_mm2",
)
PHOTO_MEASURES = ("density_per_cm2", "terminal_per_cm2", "mean_length_um", "mean_width_um")
MEASURES = PAIR_MEASURES + PHOTO_MEASURES
FACTS = ("subject", "site", "product", "time", "phase", "timepoint")
HAIR_COLUMNS = ("length_um", "width_um", "angle_deg", "confidence", "clipped")
MOST_PRODUCTS = 30
"""Every two products are compared, so a column of free text would never finish."""
ROUNDS = 5


@dataclass(frozen=True)
class _Line:
    """A visit as the report sees it, with one spelling for its product and its timepoint."""

    visit: VisitSummary
    day: float
    previous_id: str | None
    """The site's visit before this one, whether or not the two could be matched."""

    @property
    def pair_refused(self) -> bool:
        return self.visit.previous_id != self.previous_id

    def measures(self) -> dict[str, float | None]:
        """A change that spans a refused visit may span a shave too, so it is not compared."""
        change, census, found = self.visit.change, self.visit.census, dict.fromkeys(MEASURES)
        if change:
            names = ("count_reduction_from_baseline_pct",) if self.pair_refused else PAIR_MEASURES
            found |= change.model_dump(include=set(names))
        if census and self.visit.status != "refused":
            found |= census.model_dump(include=set(PHOTO_MEASURES))
            found["terminal_per_cm2"] = round(100 * census.terminal_count / census.area_mm2, 1)
        return found


def report(request: ReportRequest, run: Run) -> Report:
    for _ in range(ROUNDS):
        with get_backend().db.read() as session:
            stale = _stale_sites(session, request.study_id)
            if not stale:
                return _report(session, request, run)
        _catch_up(stale, run)
    raise Conflict("study_changing", "Visits keep arriving. Ask again once the last is in.")


def _stale_sites(session: Session, study_id: str) -> Sequence[str]:
    sites = select(HairSite.id).where(HairSite.analysed != HairSite.revision)
    return session.scalars(sites.join(HairSubject).filter_by(study_id=study_id)).all()


def _catch_up(site_ids: Sequence[str], run: Run) -> None:
    """Analyse sites here rather than wait for their jobs, which may be cancelled or behind this."""
    database = get_backend().db
    # Their own jobs start from the other end, so that two workers meet rather than race.
    for done, site_id in enumerate(sorted(site_ids, reverse=True)):
        run.progress(0.9 * done / len(site_ids))
        with database.read() as session:
            row = session.get(HairSite, site_id)
            if row is None or row.analysed == row.revision:
                continue
            site = Site.load(session, row)
        save = site.analyse().saver(changed=False)
        with database.write() as session:
            save(session)


def _report(session: Session, request: ReportRequest, run: Run) -> Report:
    rows = session.scalars(
        select(HairVisit).filter_by(study_id=request.study_id).order_by(HairVisit.id)
    )
    lines = _lines([store.summary_of(row) for row in rows])
    products = {name_key(line.visit.product): line.visit.product for line in lines}
    control = _control(request, products)
    days = {line.visit.timepoint: line.day for line in lines}
    table = statistics.subject_means(_observations(lines))
    cells = sorted(
        table, key=lambda c: (MEASURES.index(c.measure), days[c.timepoint], PHASE_ORDER[c.phase])
    )
    corrections = (
        select(func.count(HairCorrection.id)).join(HairVisit).filter_by(study_id=request.study_id)
    )
    pairs = Counter(line.visit.product for line in lines if line.previous_id)
    refused = Counter(line.visit.product for line in lines if line.pair_refused)
    result = Report(
        subjects=len({line.visit.subject_id for line in lines}),
        corrections=session.scalar(corrections) or 0,
        pairs=[
            PairCount(product=p, pairs=pairs[p], refused=refused[p])
            for p in sorted(products.values())
        ],
        means=[
            each for c in cells for each in statistics.estimates(c, table[c], request.confidence)
        ],
        effects=[
            each
            for c in cells
            for each in statistics.effects(c, table[c], control, request.confidence)
        ],
    )
    for line in lines:
        run.models |= {
            f"{name}@{digest[7:15]}": digest for name, digest in line.visit.models.items()
        }
    run.files |= {
        "means.csv": _table(Estimate, result.means),
        "effects.csv": _table(Effect, result.effects),
        "refusals.csv": _table(PairCount, result.pairs),
        "visits.csv": _visit_table(lines),
        "hairs.csv": _hair_table(session, lines),
        **plots.report_pictures(result, request.confidence),
    }
    return result


def _lines(visits: Sequence[VisitSummary]) -> list[_Line]:
    times, spellings = timepoints(visits), dict[str, str]()
    sites = defaultdict(list)
    for visit in visits:
        product = spellings.setdefault(name_key(visit.product), visit.product)
        sites[visit.subject, visit.site].append(
            visit.model_copy(update={"product": product, "timepoint": times[visit.id][1]})
        )
    lines = []
    for _, series in sorted(sites.items()):
        ordered = [series[index] for index in visit_order(series)]
        previous = [None, *(visit.id for visit in ordered)]
        lines += [
            _Line(v, times[v.id][0], before) for v, before in zip(ordered, previous, strict=False)
        ]
    return lines


def _control(request: ReportRequest, products: dict[str, str]) -> str | None:
    if request.control is None:
        if len(products) > MOST_PRODUCTS:
            raise invalid(
                [("control", f"Name one, as the study has over {MOST_PRODUCTS} products")]
            )
        return None
    if name_key(request.control) not in products:
        known = ", ".join(itertools.islice(products.values(), MOST_PRODUCTS))
        raise invalid([("control", f"No visit has this product. The study has: {known}")])
    return products[name_key(request.control)]


def _observations(lines: Sequence[_Line]) -> Iterator[Observation]:
    for line in lines:
        visit = line.visit
        for measure, value in line.measures().items():
            if value is not None:
                cell = Cell(measure, visit.timepoint or "", visit.phase)
                yield Observation(cell, visit.product, visit.subject_id, value)


def _table(model: type[Schema], rows: Sequence[Schema]) -> bytes:
    return write_csv(model.model_fields, (row.model_dump().values() for row in rows))


def _facts(visit: VisitSummary) -> list[object]:
    written = visit.model_dump(mode="json", include=set(FACTS))
    return [written[name] for name in FACTS]


def _visit_table(lines: Sequence[_Line]) -> bytes:
    rows = (
        [
            *_facts(line.visit),
            line.visit.id,
            line.visit.status,
            line.pair_refused,
            line.visit.refusal and line.visit.refusal.detail,
            line.visit.change and line.visit.change.uncertain_count,
            *line.measures().values(),
        ]
        for line in lines
    )
    return write_csv(
        [*FACTS, "visit_id", "status", "pair_refused", "refusal", "uncertain_count", *MEASURES],
        rows,
    )


def _hair_table(session: Session, lines: Sequence[_Line]) -> bytes:
    def rows() -> Iterator[list[object]]:
        for line in lines:
            facts = _facts(line.visit)
            for hair in session.scalar(select(HairVisit.hairs).filter_by(id=line.visit.id)) or ():
                seen = hair["after"] or {}
                yield [
                    *facts,
                    *(hair[name] for name in ("id", "fate", "counted", "length_change_um")),
                    *seen.get("root", (None, None)),
                    *map(seen.get, HAIR_COLUMNS),
                ]

    headings = [
        *FACTS,
        "hair",
        "fate",
        "counted",
        "length_change_um",
        "root_x",
        "root_y",
        *HAIR_COLUMNS,
    ]
    return write_csv(headings, rows())
