"""What scrapes would have shown at the end of each stored hour."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ...config.datasets import DATASETS
from ...config.settings import Settings
from ...config.times import DAY, HOUR, seconds
from ...sketches.periods import Range
from ...sketches.query.aggregation import Aggregation
from ...sketches.query.filters import parse_filter
from ...sketches.query.request import Query
from ...sketches.query.series import series
from ...sketches.query.spans import filled_spans
from ...sketches.store.store import ReadTransaction
from ...sketches.totals import BOUNDS, MEASURES, Totals
from .windows import WINDOWS, Gauge, Overall, Subject, WindowRange, overall_gauges, retained, top_gauges

_SPANS_AT_ONCE = 24


def stored_spans(tx: ReadTransaction, since: int, until: int) -> list[Range]:
    """The hours of a range that have lines, in order; whole days where the retention keeps only those."""
    queries = [Query(dataset=name, since=since, until=until) for name in DATASETS if since < until]
    hours = {each.span.start for query in queries for each in filled_spans(tx, query, "hour")}
    days = {day for query in queries for each in filled_spans(tx, query, "day") for day in each.whole_days}
    spans = [(hour, hour + HOUR) for hour in hours if hour // DAY not in days]
    spans += [(day * DAY, day * DAY + DAY) for day in days]
    return sorted((start, end) for start, end in spans if since <= start and end <= until)


def with_quiet_hours(spans: list[Range]) -> Iterator[Range]:
    """Also the empty hours between spans, up to a day of them: a line with a wild date must not fill years."""
    for (start, end), (following, _) in pairwise([*spans, *spans[-1:]]):
        yield start, end
        yield from ((hour, hour + HOUR) for hour in range(end, min(following, end + DAY), HOUR))


def count_span(totals: Totals, tx: ReadTransaction, name: str, span: Range) -> None:
    """Count a span's own lines as the daemon would have. Values in a bucket that holds a bound are split by the KLL."""

    def grouped(*by: str) -> Aggregation:
        return Aggregation(tx, Query(dataset=name, by=("source", *by), since=span[0], until=span[1], own_only=True))

    for table, dimensions in DATASETS[name].counters.items():
        rows = grouped(*dimensions).counts.most_common()
        totals.add_counts(table, [(tuple(value or "" for value in key), count) for key, count in rows])
    if name not in MEASURES:
        return
    for finished, cells in (grouped("vhost") if name == "access" else grouped()).sketches(None, MEASURES[name]):
        for kind, measure in cells.measures.items():
            descriptions = measure.describe()
            for (source, *vhost), cell in finished.items():
                if found := descriptions[cell]:
                    site = totals.site(name, source or "", "".join(filter(None, vhost)), found.size)
                    running = [0, *measure.at_most(cell, BOUNDS[kind]), found.size]
                    for bucket, (below, upto) in enumerate(pairwise(running)):
                        site.observe(kind, bucket, upto - below, 0 if bucket else found.total)


def past_gauges(
    tx: ReadTransaction, settings: Settings, subject: Subject, spans: Sequence[Range], now: float
) -> Iterator[list[Gauge]]:
    """For each span, the overall figures of the windows that end with it, and the top lists of its hour."""
    lengths = {window.name: seconds(window.name) for window in WINDOWS}
    query = subject.query(settings)
    without_bots = replace(query, where=(parse_filter("bot!=true"),), columns=(subject.dataset.distinct or "",))
    for first in range(0, len(spans), _SPANS_AT_ONCE):
        some = spans[first : first + _SPANS_AT_ONCE]
        ranges = [
            WindowRange(name, end - length, end)
            for start, end in some
            for name, length in lengths.items()
            if length >= end - start
        ]
        ranges = list(retained(ranges, settings, now))
        found: dict[int, list[Gauge]] = {end: [] for _, end in some}
        edges = [(each.since, each.until) for each in ranges]
        everyone = series(tx, query, edges).get((), {})
        people = series(tx, without_bots, edges).get((), {}) if subject.has_bots else {}
        for index, each in enumerate(ranges):
            rows = Overall(everyone.get(index), people.get(index))
            found[each.until] += overall_gauges(subject, query, each.window, rows)
            for name, top in subject.dataset.top_lists.items():
                if top.backfilled and each.window == "1h" and settings.metrics.top:
                    found[each.until] += top_gauges(tx, settings, subject, name, each)
        yield from found.values()
