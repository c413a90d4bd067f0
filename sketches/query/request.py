"""A question, and how it is read from options as the command line and HTTP spell them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from pathlib import Path
from time import time

from ...config.datasets import DATASETS
from ...config.errors import UsageError, suggest
from ...config.times import seconds
from ...config.times import zone as find_zone
from ..events import Value
from ..periods import next_minute
from . import calendar
from .filters import Filter, parse_filter
from .memo import Memo

QUANTILES = (0.5, 0.9, 0.99, 0.999)
MAX_QUANTILES = 100
MAX_GROUPS = 500_000
SEGMENT = "(segment)"
"""A dimension: the place in `Query.edges` of the last edge at or before an event's time."""


@dataclass(frozen=True, kw_only=True)
class Query:
    dataset: str = "access"
    by: tuple[str, ...] = ()
    where: tuple[Filter, ...] = ()
    since: int | None = None
    until: int | None = None
    zone: tzinfo = UTC
    quantiles: tuple[float, ...] = QUANTILES
    top: int | None = None
    sort: str | None = None
    """A column, with `:asc` or `:desc` if not in its natural order."""
    pivot: str | None = None
    compare: bool = False
    new: bool = False
    columns: tuple[str, ...] = ()
    """The figures that are wanted, if not all; the sketches that they do not need are left unread."""
    under: tuple[float, ...] = ()
    """Durations in seconds; for each, the share at or below it is wanted."""
    returning: int | None = None
    """Seconds before the range in which a visitor must have come to count as returning."""
    also: tuple[Filter, ...] = ()
    edges: tuple[int, ...] = ()
    """Ascending times that divide the range into the segments of `SEGMENT`."""
    whole_periods: bool = False
    """For sketches, which cannot be divided: a cell that the question cuts goes whole to where it starts, or if it is
    a day, to its noon. `hour` is then the UTC hour, which cuts no stored one."""
    intersecting: bool = False
    """Whether visitors are wanted one by one, as samples have them, so that two sets can be intersected."""
    lookups: Mapping[str, Mapping[Value, Value]] = field(default_factory=dict)
    """For a dimension that is joined in, such as `title`, its value for each value of the stored one."""
    stored: frozenset[str] = frozenset()
    """The names that the store or the logs have as they are. A user's own `kind` is not worked out from the route."""
    private: bool = False
    """Whether the asker may see the text of messages, which by default stays on its host."""
    own_only: bool = False
    """Only the lines that this store read itself, not those of merged hosts."""
    deadline: float | None = None
    """The `time.monotonic()` at which to give up."""
    max_rows: int | None = None
    chunk_bytes: int = 2 << 20
    """Stored bytes to unpack at once, which takes about ten times as much memory."""
    memo: Memo = field(default=Memo(), compare=False)
    """What it shares with other queries of the same store. By default there is no room."""

    @property
    def sort_column(self) -> str:
        return (self.sort or "").partition(":")[0]

    @property
    def dimensions(self) -> tuple[str, ...]:
        """Those that it groups or filters by."""
        return tuple(dict.fromkeys((*self.by, *(each.dimension for each in self.where))))

    def joining(self, file: Path | None) -> "Query":
        """With the dimensions that its dataset takes from a user's file, such as an episode list."""
        lookups = DATASETS[self.dataset].lookups
        return replace(self, lookups=lookups(file)) if lookups else self

    def previous(self) -> "Query":
        """The period that `compare` compares with."""
        assert self.since is not None and self.until is not None
        start = calendar.previous(self.since, self.until, self.zone)
        return replace(self, since=start, until=self.since, compare=False, new=False)

    def past(self) -> "Query":
        """The counts of all that came before the range."""
        return replace(self.counting(), since=None, until=self.since)

    def counting(self) -> "Query":
        """The same groups with nothing but their counts."""
        columns = (DATASETS[self.dataset].count,)
        return replace(self, columns=columns, sort=None, pivot=None, compare=False, new=False, returning=None, also=())

    def visitors(self) -> "Query":
        """The same groups' visitors, for intersecting."""
        return replace(self.counting(), columns=(DATASETS[self.dataset].distinct or "",), intersecting=True)

    def audience(self, statistic: str) -> "Query":
        """The visitors among whom a row's are looked for, for the statistic "returning" or "also"."""
        everyone = replace(self.visitors(), by=(), where=())
        if statistic == "also":
            return replace(everyone, where=self.also)
        return replace(everyone, since=max((self.since or 0) - (self.returning or 0), 0), until=self.since)

    def narrowed(self, keys: Collection[tuple[Value, ...]]) -> "Query":
        """With filters that let little more than some groups through. The planner then looks for their values."""
        values = zip(self.by, zip(*keys, strict=True), strict=False)
        return replace(self, where=(*self.where, *(Filter(name, frozenset(each)) for name, each in values)))


@contextmanager
def option(name: str) -> Iterator[None]:
    """Blame an option for a `ValueError`."""
    try:
        yield
    except ValueError as error:
        raise UsageError(f"--{name}: {error}") from None


def parse_query(
    dataset: str = "access",
    *,
    by: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    since: str | None = None,
    until: str | None = None,
    timezone: str | None = None,
    quantiles: str | Sequence[float] | None = None,
    top: str | int | None = None,
    sort: str | None = None,
    pivot: str | None = None,
    compare: bool = False,
    new: bool = False,
    columns: str | Sequence[str] = (),
    under: str | float | Sequence[str | float] = (),
    returning: str | None = None,
    also: str | Sequence[str] = (),
    now: float | None = None,
) -> Query:
    """Check what can be checked without the store. Dimensions cannot, since users and peers add their own."""
    if dataset not in DATASETS:
        raise UsageError(f"unknown dataset {dataset!r}; {suggest(dataset, DATASETS)}")
    now = time() if now is None else now
    with option("timezone"):
        zone = find_zone(timezone)
    with option("since"):
        start = None if since is None else next_minute(calendar.parse_time(since, zone, now))
        if start is None and (compare or new or returning):
            needing = "compare" if compare else "new" if new else "returning"
            raise ValueError(f"is needed with --{needing}, to say what came before")
    with option("until"):
        end = None if until is None else next_minute(calendar.parse_time(until, zone, now))
        if compare and start is not None and end is None:
            # Whole hours are compared with whole hours, which rollups answer exactly.
            hourly = calendar.Span.around("hour", start, zone).start == start
            end = calendar.Span.around("hour" if hourly else "minute", int(now), zone).end
        if start is not None and end is not None and end <= start:
            raise ValueError(f"{until or 'now'} is not later than --since {since}")
    with option("where"):
        filters = _filters(where, zone)
    with option("also"):
        others = _filters(also, zone)
    with option("returning"):
        age = None if returning is None else next_minute(seconds(returning))
        if age == 0:
            raise ValueError("the age must be above 0")
    if (age or others) and not DATASETS[dataset].distinct:
        raise UsageError(f"--{'returning' if age else 'also'}: {dataset} counts no visitors")
    with option("under"):
        limits = tuple(dict.fromkeys(map(_limit, words([under] if isinstance(under, int | float) else under))))
        if len(limits) > MAX_QUANTILES or (limits and "duration" not in DATASETS[dataset].measures):
            raise ValueError(f"takes up to {MAX_QUANTILES} limits, for a dataset that has durations")
    with option("quantiles"):
        shares = QUANTILES if quantiles is None else _shares(quantiles)
    with option("top"):
        rows = None if top is None else whole_number(top, 1, 10**9)
    dimensions = (*words(by), pivot)

    def column(name: str) -> str:
        """Tables call an application's distinct count threads."""
        renamed = dataset == "app" and "threads" not in dimensions
        return re.sub(r"^threads(?=$|:|_(low|high|previous|change))", "visitors", name) if renamed else name

    return Query(
        dataset=dataset,
        by=tuple(name for name in dict.fromkeys(words(by)) if name != pivot),
        where=filters,
        since=start,
        until=end,
        zone=zone,
        quantiles=shares,
        top=rows,
        sort=sort and column(sort),
        pivot=pivot,
        compare=compare,
        new=new,
        columns=tuple(map(column, words(columns))),
        under=limits,
        returning=age,
        also=others,
    )


def words(lists: str | Sequence[object]) -> list[str]:
    """The items of one or more comma-separated lists."""
    text = lists if isinstance(lists, str) else ",".join(map(str, lists))
    return [word.strip() for word in text.split(",") if word.strip()]


def whole_number(text: str | int, least: int, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,12}", str(text).strip()) or not least <= int(text) <= most:
        raise ValueError(f"{text!r} is not a whole number from {least} to {most:,}")
    return int(text)


def number(text: str | float) -> float:
    try:
        if abs(value := float(text)) < 1e18:
            return value
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a number")


def _shares(quantiles: str | Sequence[float]) -> tuple[float, ...]:
    shares = tuple(dict.fromkeys(map(number, words(quantiles))))
    for share in shares:
        if not 0 <= share <= 1:
            hint = f"; did you mean {share / 100:g}?" if 1 < share <= 100 else ""
            raise ValueError(f"{share:g} is not between 0 and 1{hint}")
    if len(shares) > MAX_QUANTILES:
        raise ValueError(f"at most {MAX_QUANTILES} can be asked for at once")
    return shares


def _limit(text: str) -> float:
    """Seconds, unless it ends in `ms`."""
    limit = number(text.removesuffix("ms")) / 1000 if text.endswith("ms") else number(text.removesuffix("s"))
    if limit < 0:
        raise ValueError(f"{text} is below 0")
    return limit


def _filters(texts: str | Sequence[str], zone: tzinfo) -> tuple[Filter, ...]:
    return tuple(parse_filter(text, zone) for text in ([texts] if isinstance(texts, str) else texts))
