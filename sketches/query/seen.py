"""When groups were first and last seen: a search from years down to minutes, as far as the store knows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from .calendar import GRAINS, Span, parse_time
from .columns import Bounded
from .matching import Key
from .request import Query

if TYPE_CHECKING:
    from .aggregation import Aggregation, CountBounds


def seen(
    query: Query, keys: Collection[Key], aggregate: Callable[[Query], "Aggregation"], *, last: bool
) -> dict[Key, Bounded]:
    """The start of each group's first or last period. It has no bounds if a sample may have missed the true one."""
    found: dict[Key, Bounded] = {}
    searches: dict[tuple[int | None, int | None], list[Key]] = {(query.since, query.until): list(keys)}
    for grain in reversed(GRAINS):
        narrower: dict[tuple[int | None, int | None], list[Key]] = defaultdict(list)
        for (since, until), some in searches.items():
            by = tuple(dict.fromkeys((*query.by, grain)))
            groups = aggregate(replace(query.counting().narrowed(some), by=by, since=since, until=until))
            for key, span, tally in _outermost(groups, grain, some, last):
                exact = tally.low == tally.high - tally.hidden
                # A cut cell does not know its finer periods, and a sample's first minute may be much too late.
                if key not in found or (tally.low and (exact or last or grain != "minute")):
                    start, sure = max(span.start, since or 0), exact and found.get(key, (0, 0, 0))[1] is not None
                    found[key] = (start, start, start) if sure else (start, None, None)
                    narrower[start, min(span.end, until or span.end)].append(key)
        searches = narrower
    return found


def _outermost(
    groups: "Aggregation", grain: str, keys: list[Key], last: bool
) -> Iterator[tuple[Key, Span, "CountBounds"]]:
    """Each group's first or last period of a grain."""
    query, width = groups.query, len(keys[0])
    place = query.by.index(grain)
    starts = {label: parse_time(label or "", query.zone, 0) for label in {key[place] for key in groups.counts}}
    ordered = sorted(groups.counts, key=lambda key: starts[key[place]], reverse=not last)
    outermost = {key[:width]: key for key in ordered}
    for key in outermost.keys() & keys:
        yield key, Span.around(grain, starts[outermost[key][place]], query.zone), groups.tallies(outermost[key])
