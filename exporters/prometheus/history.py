"""What scrapes would have shown at the end of each stored hour."""

from collections.abc import Iterator
from itertools import pairwise

from ...config.datasets import DATASETS, Rollup
from ...config.settings import Settings
from ...config.times import DAY, HOUR, seconds
from ...sketches.periods import Level, Period
from ...sketches.store.pieces import Piece
from ...sketches.store.plan import in_chunks, plan
from ...sketches.store.store import Store
from ...sketches.summary.cells import Cells
from ...sketches.totals import BOUNDS, COUNTED_BY, MEASURES, Totals
from .views import VIEWS, Gauge, Overall, Subject, view_gauges
from .windows import WINDOWS, Scope, hourly_pieces, smallest_rollup, stored_rollup

Span = tuple[int, int]


def stored_spans(store: Store, since: int, until: int) -> list[Span]:
    """The hours of a range that have lines, in order; whole days where the retention keeps only those."""
    periods = {
        Period.around(max(piece.period.level, Level.HOUR), piece.period.start)
        for name, dataset in DATASETS.items()
        if (rollup := stored_rollup(store, name, dataset.rollups[0]))
        for piece in plan(store, rollup, since, until, usable=lambda summary: summary.period.level <= Level.HOUR)
    }
    whole = (each for each in periods if each.level == Level.DAY or Period.around(Level.DAY, each.start) not in periods)
    return sorted((each.start, each.end) for each in whole if each.end <= until)


def with_quiet_hours(spans: list[Span]) -> Iterator[Span]:
    """Also the empty hours between spans, up to a day of them: a line with a wild date must not fill years."""
    for (start, end), (following, _) in pairwise([*spans, *spans[-1:]]):
        yield start, end
        yield from ((hour, hour + HOUR) for hour in range(end, min(following, end + DAY), HOUR))


def add_span(totals: Totals, store: Store, scope: Scope, span: Span) -> None:
    """Count a span's lines as the daemon would have. Values in a bucket that holds a bound are split by the KLL."""
    for dataset, tables in COUNTED_BY.items():
        labels = ("source", *(name for dimensions in tables.values() for name in dimensions))
        rollup = stored_rollup(store, dataset, smallest_rollup(dataset, labels[1:]))
        for chunk in in_chunks(plan(store, rollup, *span, scope.ids) if rollup else []):
            loaded = store.packed(chunk).cells(MEASURES.get(dataset, ()), labels)
            for name, dimensions in tables.items():
                _add_counts(totals, name, Cells(loaded.keys, loaded.counts), dimensions)
            _add_histograms(
                totals, dataset, Cells.merge([loaded], ("source", "vhost") if "vhost" in labels else ("source",))
            )


def _add_counts(totals: Totals, name: str, table: Cells, dimensions: Rollup) -> None:
    cells = Cells.merge([table], ("source", *dimensions))
    rows = sorted(zip(_labels(cells), cells.counts.tolist(), strict=True), key=lambda row: -row[1])
    if name == "requests":
        totals.add_requests([(source, vhost, method, status, count) for (source, vhost, method, status), count in rows])
    else:
        for (source, *values), count in rows:
            totals.count(name, source, "".join(values), max(count, 0))


def _add_histograms(totals: Totals, dataset: str, cells: Cells) -> None:
    labels = _labels(cells)
    for name, measure in cells.measures.items():
        for cell, description in enumerate(measure.describe()):
            if description:
                source, *vhost = labels[cell]
                site = totals.site(dataset, source, "".join(vhost), description.size)
                running = [0, *measure.at_most(cell, BOUNDS[name]), description.size]
                for bucket, (below, upto) in enumerate(pairwise(running)):
                    site.observe(name, bucket, upto - below, 0 if bucket else description.total)


def _labels(cells: Cells) -> list[tuple[str, ...]]:
    return list(zip(*([value or "" for value in column.tolist()] for column in cells.keys.values()), strict=True))


class PastGauges:
    """Overall figures for the windows of an hour or more, and the charted views for the window of an hour."""

    def __init__(self, store: Store, settings: Settings, subject: Subject, scope: Scope, now: float) -> None:
        self._store, self._settings, self._subject, self._scope, self._now = store, settings, subject, scope, now
        self._overall = Overall(subject)

    def at_end_of(self, span: Span) -> list[Gauge]:
        start, end = span
        gauges: list[Gauge] = []
        for window in WINDOWS:
            length = seconds(window.name)
            if length >= end - start and (pieces := self._pieces(self._overall.rollup, end - length, end)) is not None:
                gauges += self._overall.gauges(self._store, window.name, pieces)
        self._overall.running.forget_unused()
        for view in VIEWS[self._subject.dataset] if end - start == HOUR else ():
            if view.charted and (pieces := self._pieces(view.rollup(self._subject.dataset), start, end)):
                gauges += view_gauges(self._store, self._settings, self._subject, view, "1h", pieces)
        return [gauge for gauge in gauges if not gauge.name.endswith("_timestamp_seconds")]

    def _pieces(self, rollup: Rollup, since: int, until: int) -> list[Piece] | None:
        stored = stored_rollup(self._store, self._subject.dataset, rollup)
        return stored and hourly_pieces(self._store, self._settings, stored, self._scope, since, until, self._now)
