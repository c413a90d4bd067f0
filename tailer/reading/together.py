"""Parsing the few new lines of many logs in one call, which costs about as much as a call for one of them.

This is only a short cut. A log with anything unusual in its new lines is left, untouched, to its own reader.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from ...config.times import DAY
from ...sketches.events import Column, Events, Ints
from ..parsing import End, Parsed
from ..scan.clock import Calendar, repeats_an_hour
from ..scan.state import SEPARATOR, Clock
from .logfile import LogFile
from .pending import Pending
from .reader import NewLines

_MOST_FILES = 256
"""In one call, which bounds its memory."""


class _Member(NamedTuple):
    file: LogFile
    new: NewLines
    is_open: bool
    """Whether its last event may go on."""


class _Scanned(NamedTuple):
    events: Events
    owners: Ints
    """The number of each event's member."""
    starts: Ints
    ends: Ints
    """Within its member's text."""
    messages: list[str]
    is_local: bool
    """Whether the times needed a zone."""


def read_together(files: Mapping[LogFile, End], pending: Pending) -> Iterator[LogFile]:
    """Add new lines to the pending work, and give the files that have been read as far as their `End` allows."""
    groups: dict[object, list[_Member]] = defaultdict(list)
    for file in {file.key: file for file in files}.values():  # A copy has the key of its original.
        if new := file.new_lines():
            (group := groups[key := (new.format, new.zone)]).append(_Member(file, new, files[file] is End.OPEN))
            if len(group) == _MOST_FILES:
                yield from _read_group(groups.pop(key), pending)
    for group in groups.values():
        yield from _read_group(group, pending)


def _read_group(group: Sequence[_Member], pending: Pending) -> Iterator[LogFile]:
    texts = [member.new.text for member in group]
    if not (found := _scan(group, texts)):
        return
    sizes = _sizes_to_take(group, found)
    taken = [text[: size or 0] for text, size in zip(texts, sizes, strict=True)]
    # Dropping events would not take their messages out, so what is left is scanned again.
    if taken != texts and any(taken) and not (found := _scan(group, taken)):
        return
    if any(taken):
        events = _with_owners(found.events, found.owners, [member.file for member in group])
        parsed = Parsed([events], consumed=sum(map(len, taken)), accepted=len(events), messages=found.messages)
        pending.add(group[0].file.source, "", parsed)
    times, edges = found.events.times.tolist(), found.owners.searchsorted(np.arange(len(group) + 1)).tolist()
    for (file, new, _), size, first, end in zip(group, sizes, edges, edges[1:], strict=False):
        if size:
            file.pass_over(new, size, times[first:end], found.is_local)
        if size is not None:
            yield file


def _scan(group: Sequence[_Member], texts: Sequence[bytes]) -> _Scanned | None:
    """None if there is no event, or if the times depend on those before them."""
    compiled, zone = group[0].new.format, group[0].new.zone
    source, between = (
        msgspec.structs.replace(group[0].file.source, vhost=None),
        b"%c\n" % SEPARATOR * compiled.multiline,
    )
    parts, spans, messages, is_local = [], [], [], False
    for _ in compiled.scanner.scan(between.join(texts), separated=compiled.multiline):
        rows = compiled.rows(source)
        if rows.clocks is not None:
            times, is_local = rows.events.times, True
            if rows.clocks.max() > Clock.LOCAL or repeats_an_hour(zone, times.min() - DAY, times.max() + DAY):
                return None
            Calendar(zone, 0, "", 0).to_utc(times, rows.clocks, rows.offsets, None, None)
        parts.append(rows.events)
        messages += rows.messages
        spans.append(np.array([compiled.scanner.column("start"), compiled.scanner.column("end")]))
    if not parts:
        return None
    (starts, ends), places = np.hstack(spans), np.cumsum([0, *(len(text) + len(between) for text in texts)])
    owners = places.searchsorted(starts, "right") - 1
    own = places[owners]
    return _Scanned(Events.concatenate(parts), owners, starts - own, ends - own, messages, is_local)


def _sizes_to_take(group: Sequence[_Member], found: _Scanned) -> list[int | None]:
    """How much of each member's text to count; None unless it is all events, of about the same time."""
    edges = found.owners.searchsorted(np.arange(len(group) + 1)).tolist()
    compiled, sizes = group[0].new.format, list[int | None]()
    # A JSON record's span leaves out its line feed.
    starts, ends = found.starts.tolist(), (found.ends + compiled.layouts[0].json).tolist()
    times = found.events.times.tolist()
    for (_, new, is_open), first, end in zip(group, edges, edges[1:], strict=False):
        size = len(new.text)
        is_usual = [0, *ends[first:end]] == [*starts[first:end], size]
        if is_usual and max(times[first:end]) - min(times[first:end]) <= DAY:
            sizes.append(starts[end - 1] if compiled.multiline and is_open else size)
        else:
            sizes.append(None)
    return sizes


def _with_owners(events: Events, owners: Ints, files: Sequence[LogFile]) -> Events:
    """Fill in what comes from each file's settings."""
    columns = {
        "source": Column.of([file.source.name for file in files]).take(owners),
        "host": Column.of([file.setup.host for file in files]).take(owners),
    }
    if events.dataset == "access" and any(vhosts := [file.source.vhost for file in files]):
        logged = events.dimension("vhost").tolist()
        columns["vhost"] = Column.of([name or vhosts[at] for name, at in zip(logged, owners.tolist(), strict=True)])
    return replace(events, dimensions=events.dimensions | columns)
