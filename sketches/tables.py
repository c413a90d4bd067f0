"""From one period's events to its tables: the rollups, the counts by the minute, and the sample."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..config.datasets import DATASETS, Rollup
from ..config.settings import Settings
from ..config.times import MINUTE, seconds
from .events import Column, Events
from .periods import Period
from .rollups import MAX_MINUTE_CELLS, MINUTES, SAMPLE, is_quiet, limits_for, rollups_for, zone_edges
from .sample import encoding as sample_encoding
from .sample.drawing import draw, may_be_complete
from .summary.cells import Cells
from .summary.encoding import encode
from .summary.folding import Familiar, Fold, Limits
from .summary.hll import Coupons, coupons_of
from .summary.ragged import RowValues
from .summary.spans import TIME, time_column


def tabulate(
    events: Events, settings: Settings, period: Period, now: float, familiar: Familiar = Limits.familiar
) -> Iterator[tuple[list[Rollup], bytes]]:
    """Each table's payload, with the rollups that it serves."""
    dataset, level = DATASETS[events.dataset], period.level
    rollups = rollups_for(settings, events.dataset, events.dimensions)
    columns = {name: _simplified(events.dimension(name)) for name in sorted({"source"}.union(*rollups))}
    visitors = None if events.visitors is None else Coupons(coupons_of(events.visitors), settings.sketches.precision)
    measures = {name: RowValues.ascending(values) for name, values in events.measures.items()}
    sketch = partial(Cells.of, folds={}, visitors=visitors, measures=measures)
    quiet = is_quiet(level, len(events))
    limits = replace(limits_for(settings, events.dataset, level, quiet=quiet), familiar=familiar)
    has_minutes = dataset.by_minute and period.end > now - seconds(settings.retention.minutes)
    minutes = {TIME: time_column(events.times, np.arange(period.start, period.end + 1, MINUTE))}
    if quiet and dataset.by_minute:
        cells = sketch(columns | minutes, limits=limits, exact=len(events))
        if not cells.folds:
            yield [*rollups, SAMPLE, *([MINUTES] if has_minutes else [])], encode(cells)
            return
        yield rollups, encode(cells)
    else:
        edges = zone_edges(settings, period)
        cut = {TIME: time_column(events.times, edges)} if len(edges) > 2 else {}
        if quiet:
            yield rollups, encode(sketch(columns | cut, limits=limits))
        else:
            for rollup, cells in _rollup_tables(sketch, rollups, columns | cut, limits):
                yield [rollup], encode(cells)
    if has_minutes:
        keys = {name: columns[name] for name in ("source", *dataset.by_minute)} | minutes
        yield [MINUTES], encode(Cells.of(keys, {}, None, {}, Limits(cells=MAX_MINUTE_CELLS)))
    if dataset.by_minute and may_be_complete(level, len(events)):
        yield [SAMPLE], encode(sketch(columns | minutes, limits=Limits(), exact=len(events)))
    elif dataset.by_minute:
        rows = replace(events, dimensions=columns, visitors=None if visitors is None else visitors.coupons)
        drawn = draw(rows, level, dataset.outcomes, settings.sketches.pin, settings.sketches.precision)
        yield [SAMPLE], sample_encoding.encode(drawn)


def _simplified(column: Column) -> Column:
    if len(column.values) > 1 and column.codes.min() == column.codes.max():
        return Column.constant(column.values[column.codes.item(0)], len(column.codes))
    return column


def _rollup_tables(
    sketch: Callable[..., Cells], rollups: list[Rollup], columns: dict[str, Column], limits: Limits
) -> Iterator[tuple[Rollup, Cells]]:
    """Each dimension is folded once, for all the rollups that have it."""
    folded, folds = dict(columns), dict[str, Fold]()
    for name, keep in limits.of(columns).items():
        folded[name], folds[name] = limits.fold(columns, name, None, keep, Fold())
    limits = replace(limits, keep=Limits.keep)

    def varying(rollup: Rollup) -> set[str]:
        return {name for name in rollup if len(folded[name].values) > 1}

    made: dict[Rollup, Cells] = {}
    for rollup in sorted(rollups, key=lambda rollup: -len(varying(rollup))):
        names = ("source", *rollup, *columns.keys() & {TIME})
        # A rollup whose dimensions hardly vary, such as country with no database, is cheaper to get from another.
        if finer := [cells for other, cells in made.items() if varying(rollup) <= set(other)]:
            cells = min(finer, key=len)
            constants = {name: Column.constant(folded[name].values[0], len(cells)) for name in names}
            made[rollup] = Cells.merge([replace(cells, keys=constants | cells.keys)], names)
        else:
            made[rollup] = sketch({name: folded[name] for name in names}, folds=folds, limits=limits)
        yield rollup, made[rollup]
