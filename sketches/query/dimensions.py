"""The dimensions that a query can name, and how the derived ones are worked out from the stored ones."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pkgutil import resolve_name

from ...config.datasets import CALENDAR, DATASETS, EVERYWHERE
from ...config.errors import UsageError, suggest
from ..events import Column, Value
from ..rollups import is_plain
from ..store.store import ReadTransaction
from ..summary.folding import OTHER
from ..summary.grouping import group
from .filters import check_choices
from .request import SEGMENT, Query, option

RAW_DIMENSIONS = ("client", "network", "path", "agent", "user", "asn")
"""What only the access logs themselves have."""
_RULES = {
    "status_class": "logsketch.sketches.query.dimensions:status_class",
    "kind": "logsketch.sketches.audience.routes:kind",
    "channel": "logsketch.sketches.audience.referrers:channel",
    "bot_kind": "logsketch.sketches.audience.bots:bot_kind",
}
"""Each takes the values of the stored dimensions that it is derived from."""


def status_class(status: Value) -> Value:
    return status if status is None or status.startswith("(") else f"{status[0]}xx"


def known_dimensions(tx: ReadTransaction, dataset: str) -> list[str]:
    return list(dict.fromkeys((*DATASETS[dataset].dimensions, *_in_rollups(tx, dataset), *EVERYWHERE)))


def _in_rollups(tx: ReadTransaction, dataset: str) -> list[str]:
    return [name for rollup in tx.rollups(dataset) if is_plain(rollup.dimensions) for name in rollup.dimensions]


def resolved(tx: ReadTransaction, query: Query, extra: Collection[str] = ()) -> Query:
    """The query as a store understands it, once its names are checked. `extra` are dimensions that only logs have."""
    query = replace(query, stored=frozenset((*_in_rollups(tx, query.dataset), *extra)))
    _check_dimensions(query, [*known_dimensions(tx, query.dataset), *extra])
    for name, filters in (("where", query.where), ("also", query.also)):
        with option(name):
            check_choices(filters, query.stored)
    return _with_messages(tx, query)


def _check_dimensions(query: Query, known: Collection[str]) -> None:
    named = {"--where": [each.dimension for each in query.where], "--also": [each.dimension for each in query.also]}
    for flag, names in ({"--pivot": [query.pivot] if query.pivot else [], "--by": query.by} | named).items():
        for name in names:
            if name not in known and name != SEGMENT:
                elsewhere = [dataset for dataset, found in DATASETS.items() if name in found.dimensions]
                hint = f"it belongs to `query {elsewhere[0]}`" if elsewhere else suggest(name, known)
                if name in RAW_DIMENSIONS:
                    hint = "it is never stored, but --from-logs has it"
                raise UsageError(f"{flag}: {query.dataset} has no dimension {name!r}; {hint}")


def is_time(name: str) -> bool:
    return name in CALENDAR or name == SEGMENT


def bases(query: Query, name: str) -> tuple[str, ...]:
    """The stored dimensions that one is read from."""
    return (name,) if name in query.stored else DATASETS[query.dataset].derived.get(name, (name,))


def stored_dimensions(query: Query) -> list[str]:
    """Those that must be read from the cells."""
    names = (name for name in query.dimensions if name != "host" and not is_time(name))
    return list(dict.fromkeys(base for name in names for base in bases(query, name)))


def _with_messages(tx: ReadTransaction, query: Query) -> Query:
    """The query with messages' text in place of their fingerprints, which filters may still name."""
    if query.dataset != "app" or "message" not in query.dimensions or "message" in query.lookups:
        return query
    from ..messages.texts import message_labels

    texts: dict[Value, Value] = dict(message_labels(tx, query.private).items())
    where = tuple(
        each._replace(values=each.values | {texts[value] for value in each.values & texts.keys()})
        if each.dimension == "message"
        else each
        for each in query.where
    )
    return replace(query, where=where, lookups={**query.lookups, "message": texts})


def column_of(query: Query, name: str, stored: Callable[[str], Column]) -> Column:
    """A dimension's column, given the stored ones. A rule runs once for each distinct value, not for each row."""
    columns = {base: stored(base) for base in bases(query, name)}
    first = next(iter(columns.values()))
    if name in query.lookups:
        # What a dimension's own lookup lacks stays as it is stored; what a joined list lacks is missing.
        lookup, own = query.lookups[name], name in columns
        return first.renamed([lookup.get(value, value if own or value == OTHER else None) for value in first.values])
    if name in columns:
        return first
    if name not in _RULES:
        return Column.constant(None, len(first.codes))
    if len(columns) == 1 and len(first.values) <= len(first.codes):
        return first.renamed(list(map(resolve_name(_RULES[name]), first.values)))
    groups, _, keys = group(columns, len(first.codes))
    derived = Column.of(list(map(resolve_name(_RULES[name]), *(column.tolist() for column in keys.values()))))
    return derived.take(groups)
