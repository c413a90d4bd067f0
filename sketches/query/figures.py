"""A group's row: its key and the figures that its merged sketches give."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from ...config.datasets import DATASETS
from ...config.errors import UsageError
from ..events import scale
from ..summary.measure import Description
from ..summary.visitors import Estimate
from .aggregation import Aggregation, Key
from .request import Query

Cell = str | int | float | None


class Row(dict[str, Cell]):
    """A flat result. `estimated` names the columns that are not exact."""

    estimated: frozenset[str] = frozenset()


@lru_cache(maxsize=1024)
def quantile_column(measure: str, share: float) -> str:
    return f"{measure}_p{share * 100:.10g}"


def figure_columns(query: Query, own_measures: Iterable[str] = ()) -> list[str]:
    dataset = DATASETS[query.dataset]
    columns = [dataset.count, f"{dataset.count}_high", *(["bytes"] if "size" in dataset.measures else [])]
    if dataset.distinct:
        columns += [dataset.distinct, f"{dataset.distinct}_low", f"{dataset.distinct}_high"]
    for measure in dict.fromkeys((*dataset.measures, *own_measures)):
        columns += [quantile_column(measure, share) for share in query.quantiles]
        columns += [f"{measure}_min", f"{measure}_max", f"{measure}_mean"]
        if measure not in dataset.measures:
            columns.append(f"{measure}_sum")
    return columns


def rows_of(aggregation: Aggregation, wanted: Collection[Key] | None = None) -> dict[Key, Row]:
    """The rows of all groups, or of those wanted. All have the same columns, null where nothing was recorded."""
    query = aggregation.query
    size = len(aggregation.counts if wanted is None else wanted)
    if query.max_rows is not None and size > query.max_rows:
        raise UsageError(
            f"--by: this makes {size:,} rows, and the most here is {query.max_rows:,};"
            " use --top, a shorter range, or the command line"
        )
    figures: dict[Key, Row] = {}
    measures: set[str] = set()
    for finished, cells in aggregation.sketches(wanted, _needed(query)):
        if not finished:
            continue
        measures |= cells.measures.keys()
        estimates = cells.visitors.estimates() if cells.visitors else None
        described = {name: measure.describe(query.quantiles) for name, measure in cells.measures.items()}
        for key, cell in finished.items():
            row = figures[key] = Row()
            _add_counts(
                row, query, aggregation.counts[key], aggregation.missed(key), estimates[cell] if estimates else None
            )
            for name, descriptions in described.items():
                if description := descriptions[cell]:
                    _add_measure(row, query, name, description)
    blank = dict.fromkeys((*query.by, *figure_columns(query, sorted(measures))))
    for key, found in figures.items():
        row = figures[key] = Row(blank | found)
        row.update(zip(query.by, key, strict=True))
        row.estimated = found.estimated
    return figures


def _needed(query: Query) -> set[str] | None:
    """The sketches behind the wanted columns and the order; None for all."""
    if not query.columns:
        return None
    columns = (*query.columns, (query.sort or "").partition(":")[0])
    stems = {re.sub(r"(_(p[\d.]+|min|max|mean|sum|low|high))?(_previous|_change)?$", "", name) for name in columns}
    dataset = DATASETS[query.dataset]
    names = {"bytes": "size", dataset.distinct: "visitors"}
    return {names.get(stem, stem) for stem in stems - {"", dataset.count, *query.by}}


def _add_counts(row: Row, query: Query, count: int, missed: int, distinct: Estimate | None) -> None:
    dataset = DATASETS[query.dataset]
    row[dataset.count], row[f"{dataset.count}_high"] = count, count + missed
    if dataset.distinct and distinct and distinct.value:
        # There cannot be more visitors than requests, whatever the sketch says.
        for suffix, value in zip(("", "_low", "_high"), distinct, strict=True):
            row[dataset.distinct + suffix] = min(value, count)
        if distinct.low != distinct.high:
            row.estimated |= {dataset.distinct}


def _add_measure(row: Row, query: Query, name: str, found: Description) -> None:
    unit = scale(name)
    columns = [quantile_column(name, share) for share in query.quantiles]
    values = zip([*columns, f"{name}_min", f"{name}_max"], [*found.quantiles, found.least, found.most], strict=True)
    row.update((column, value if unit == 1 else value / unit) for column, value in values)
    row[f"{name}_mean"] = found.total / (found.size * unit)
    if name == "size":
        row["bytes"] = found.total
    elif name != "duration":
        row[f"{name}_sum"] = found.total / unit
    if not found.exact:
        row.estimated |= set(columns)
