"""The window gauges: what they are called, and the queries that give them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...config.datasets import DATASETS, Dataset, TopList
from ...config.settings import Settings
from ...config.times import DAY, HOUR, MINUTE, seconds
from ...sketches.query.answer import answer
from ...sketches.query.columns import figures_of
from ...sketches.query.figures import Row
from ...sketches.query.filters import NULL, Filter, parse_filter
from ...sketches.query.request import QUANTILES, Query
from ...sketches.store.store import ReadTransaction
from ...sketches.summary.folding import OTHER
from ...sketches.totals import MEASURES
from .families import Labels, labelled
from .queries import base_query

_PAGES_FIRST = [(parse_filter("kind!=asset"),), (parse_filter("kind=asset"),)]


class Window(NamedTuple):
    name: str
    step: int
    """Its edges are multiples of this, so that it is never shorter than its name says."""
    max_age: int
    """The oldest that its top lists get while Prometheus scrapes."""

    def at(self, now: float) -> "WindowRange":
        current = int(now) // self.step * self.step
        return WindowRange(self.name, current - seconds(self.name), current + self.step)


WINDOWS = (
    Window("5m", MINUTE, 5 * MINUTE),
    Window("1h", MINUTE, 30 * MINUTE),
    Window("24h", HOUR, 3 * HOUR),
    Window("7d", HOUR, 12 * HOUR),
    Window("30d", HOUR, DAY),
)


class WindowRange(NamedTuple):
    window: str
    since: int
    until: int


def retained(ranges: Iterable[WindowRange], settings: Settings, now: float) -> Iterator[WindowRange]:
    """Those that the retention has left whole, each from midnight UTC if only days are kept where it starts."""
    hours, days = (
        (now - seconds(age)) // DAY * DAY if age else 0 for age in (settings.retention.hours, settings.retention.days)
    )
    for each in ranges:
        if each.since >= days:
            yield each if each.since >= hours else each._replace(since=each.since // DAY * DAY)


class Overall(NamedTuple):
    """A whole dataset in one range: everyone's figures, those without bots, and when its lines begin."""

    everyone: Row | None = None
    people: Row | None = None
    start: int | None = None


class Gauge(NamedTuple):
    name: str
    help: str
    labels: Labels
    value: float
    rank: int = 0
    """0 for a whole site's figure, else its place in a top list. When series run short, high ranks go first."""


@dataclass(frozen=True)
class Subject:
    """A dataset, for this store's own lines or for the fleet."""

    name: str
    fleet: bool

    @property
    def dataset(self) -> Dataset:
        return DATASETS[self.name]

    @property
    def has_bots(self) -> bool:
        return "bot" in self.dataset.dimensions

    def gauge(self, name: str, text: str, labels: Labels, value: float, rank: int = 0) -> Gauge:
        name = f"{'fleet_' * self.fleet}{self.dataset.metric}_{name}"
        return Gauge(name, f"{text}{', on all hosts' * self.fleet}.", labels, value, rank)

    def query(self, settings: Settings, top: TopList | None = None) -> Query:
        """Asks for the figures of a top list, or for the overall ones."""
        measures = ("duration",) * top.timed if top else MEASURES.get(self.name, ())
        quantiles = QUANTILES[:3] if top else QUANTILES
        query = replace(base_query(settings, self.name), own_only=not self.fleet, quantiles=quantiles)
        columns = (
            name
            for name, figure in figures_of(query).items()
            if figure.role == "value"
            and (
                figure.statistic in ("count", "distinct")
                or (figure.statistic == "quantile" and figure.measure in measures)
            )
        )
        return replace(query, columns=tuple(columns), chunk_bytes=1 << 20)


def subjects(tx: ReadTransaction) -> list[Subject]:
    stored = {rollup.dataset for rollup in tx.rollups()}
    kinds = sorted({not origin.own for origin in tx.origins()})
    return [Subject(name, fleet) for fleet in kinds for name in DATASETS if name in stored]


def overall_gauges(subject: Subject, query: Query, window: str, found: Overall) -> Iterator[Gauge]:
    count, distinct, labels = subject.dataset.count, subject.dataset.distinct or "", labelled(window=window)
    row = found.everyone if found.everyone and found.everyone[f"{count}_high"] else Row({count: 0, distinct: 0})
    low, high = (float(row.get(f"{count}_{bound}") or 0) for bound in ("low", "high"))
    if high - low > 0.01 * high:
        return  # Too many of its lines are known only by the hour, and may be on either side of an edge.
    yield from _row_gauges(subject, query, row, "", labels, 0)
    if subject.has_bots and (everyone := row[distinct]) is not None:
        people = min(float((found.people or Row()).get(distinct) or 0), float(everyone))
        yield subject.gauge("human_visitors", "Distinct visitors that are not bots", labels, people)
    if found.start is not None:
        yield subject.gauge("window_start_timestamp_seconds", "When the window's lines begin", labels, found.start)


def top_gauges(
    tx: ReadTransaction, settings: Settings, subject: Subject, name: str, during: WindowRange
) -> Iterator[Gauge]:
    """The figures of the pinned and the heaviest values. They have names of their own, since they do not add up."""
    top = subject.dataset.top_lists[name]
    query = subject.query(settings, top)
    where = tuple(map(parse_filter, _filters(top)))
    query = replace(query, by=top.by, since=during.since, until=during.until)
    pinned = Filter(top.by[-1], frozenset(settings.sketches.pin.get(top.by[-1], ())))
    rows = [*answer(tx, replace(query, where=(*where, pinned))).rows] if pinned.values else []
    where += (pinned._replace(negated=True),) * bool(pinned.values)
    size = len(rows) + settings.metrics.top
    for part in _PAGES_FIRST if "route" in top.by else [()]:
        if len(rows) < size:
            rows += answer(tx, replace(query, where=(*where, *part), top=size - len(rows))).rows
    for rank, row in enumerate(rows, 1):
        labels = labelled(**{dimension: str(row[dimension] or "") for dimension in top.by}, window=during.window)
        yield from _row_gauges(subject, query, row, name, labels, rank)


def _filters(top: TopList) -> list[str]:
    # A log without vhosts still has one site, but "no referrer" is not a referrer.
    unnamed = [] if top.by == ("vhost",) else [f"{top.by[-1]}!={NULL}"]
    return [*top.where, *unnamed, *(f"{name}!={OTHER}" for name in top.by)]


def _row_gauges(subject: Subject, query: Query, row: Row, top: str, labels: Labels, rank: int) -> Iterator[Gauge]:
    prefix, about = (f"{top}_", f"in the window, for the heaviest values of {top}") if top else ("", "in the window")
    figures = figures_of(query)
    for column in query.columns:
        if (value := row.get(column)) is None:
            continue
        figure, extra = figures[column], labelled()
        if figure.statistic == "count":
            name, text = f"{prefix or 'window_'}{column}", column.title()
        elif figure.statistic == "distinct":
            name, text = f"{prefix}{column}", f"Distinct {column}"
        else:
            name, text = f"{prefix}{figure.measure}_quantile_{figure.unit}", f"The quantile q of {figure.measure}"
            extra = labelled(q=str(figure.parameter))
        yield subject.gauge(name, f"{text} {about}", (*labels, *extra), float(value), rank)
