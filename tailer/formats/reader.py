"""Layouts and the settings for reading them, compiled: from the scanner's columns to events."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...config.settings import Settings
from ...config.sources import Duration, Source
from ...sketches.addresses.values import Addresses
from ...sketches.events import MISSING, VALUE_BITS, Column, Events, Ints
from ..enrich import values
from ..enrich.enricher import Enricher
from ..scan.ops import Part
from ..scan.pattern import Layout
from ..scan.scanner import DERIVING, Scanner
from ..scan.state import Clock, Emit
from . import dates, roles
from .clients import ProxyDetector
from .plan import EXPONENTS, Dimensions, Measure, Planner, Raw, Wanted
from .stock_log4j import OTHER_EVENT

_EXCEPTION, _ROOT_CAUSE = Dimensions(("exception",)), Dimensions(("root_cause",))
_MESSAGE = Dimensions(("message",))
_NUMBER = re.compile(rb"[0-9]{1,18}(\.[0-9]*)?")


@dataclass(frozen=True, slots=True)
class RawFields:
    """Fields of requests as they were logged, row for row with `events`. They hold addresses, so are never stored.

    A field that nobody asked for, or that the format does not record, is `None` or a column of nulls.
    """

    events: Events
    paths: Column
    """Still percent-encoded and with their ids, but without the query string."""
    agents: Column
    ranges: NDArray[np.bytes_] | None
    """The first 32 bytes of the Range header, which is too varied to intern; empty where there was none."""
    sent: Ints | None
    """`%O`: the bytes really sent, headers included."""
    body: Ints | None
    """`%b` or `%B`: the size of the body that was meant to be sent."""
    offsets: Ints | None
    """Each line's offset from UTC in seconds, as logged."""
    addresses: NDArray[np.uint64]
    """Two words a row, high then low. IPv4 is `(0, 0xFFFF << 32 | address)`; a host name's high word is all ones."""

    def take(self, rows: Ints) -> "RawFields":
        columns = (getattr(self, each.name) for each in fields(self))
        taken: list[Any] = [
            each[rows] if isinstance(each, np.ndarray) else None if each is None else each.take(rows)
            for each in columns
        ]
        return RawFields(*taken)


@dataclass(slots=True)
class Rows:
    """What one run of a scanner found. The times are still as they were logged."""

    format: "CompiledFormat"
    events: Events
    raw: RawFields | None
    spans: Ints | None
    clocks: Ints | None
    """What each time counts from; `None` if all are complete and in UTC."""
    offsets: Ints
    messages: list[str]

    def take(self, rows: Ints) -> "Rows":
        raw = None if self.raw is None else self.raw.take(rows)
        events = self.events.take(rows) if raw is None else raw.events
        spans, clocks = (None if each is None else each[rows] for each in (self.spans, self.clocks))
        return Rows(self.format, events, raw, spans, clocks, self.offsets[rows], self.messages)


class CompiledFormat:
    """A scanner for some layouts of one dataset, and the way from its columns to events."""

    def __init__(
        self, layouts: Sequence[Layout], source: Source, settings: Settings, enricher: Enricher, wanted: Wanted
    ) -> None:
        self.layouts, self.dataset = layouts, layouts[0].dataset
        self._duration, self._enricher, self._wanted = source.duration, enricher, wanted
        plan = Planner(layouts, source, enricher, wanted).plan(settings)
        self._extracts = [extract for extract in plan.extracts if extract.emit not in DERIVING]
        self.multiline = layouts[0].multiline
        self.scanner = Scanner([*layouts, OTHER_EVENT] if self.multiline else layouts, plan)
        self._targets = {extract.target: extract.interner for extract in self._extracts}
        self.zone = next((layout.zone for layout in layouts if layout.zone), None)
        self._counts_addresses = plan.counts_visitors and plan.by_address and "high" in self._targets
        self._has_visitors = self._counts_addresses or (plan.counts_visitors and "digest" in self._targets)
        self._has_ranges = Raw("range") in self._targets and source.format is not None
        self._headers = [extract.field for extract in self._extracts if extract.emit == Emit.FORWARDED]
        self._interned = [
            (target, interner)
            for target, interner in self._targets.items()
            if interner and isinstance(target, Dimensions) and wanted.stored(*target.names)
        ]
        self._templates = None if "message" in source.dimensions else self._targets.get(_MESSAGE)
        self._measures = [target for target in self._targets if isinstance(target, Measure)]
        # A source's own dimension may have one of these names, and then keeps its meaning.
        unstored = {name for name in wanted.only or () if name not in source.dimensions}
        self._raw_dimensions: list[str] = [name for name in ("path", "agent", "user") if name in unstored]
        self._address_dimensions = unstored & {"client", "network"}
        parts = [dates.parts_of(layout.line) for layout in layouts]
        self._has_offsets = all(Part.OFFSET in known for known in parts)
        self.lacks_year = any(not known & {Part.YEAR, Part.SHORT_YEAR, Part.EPOCH} for known in parts)

    def recorded(self, sampled: bool) -> frozenset[str]:
        """The dimensions and measures, and `visitors`, in the sample just scanned; without one, all that could be."""
        names = {"size", "exception", "root_cause", "origin"} if self.dataset == "app" else set()
        for extract in self._extracts:
            match extract.target if not sampled or self.scanner.seen(extract.field) else None:
                case Dimensions(dimensions):
                    names.update(dimensions)
                case Measure(name):
                    names.add(name)
                case Raw("message"):
                    names.add("duration")
                case "high" | "digest":
                    names.add("visitors")
        return frozenset(names)

    def show_clients(self, detector: ProxyDetector) -> None:
        """Hand it the addresses in the scanner's columns, if visitors are told apart by them."""
        if self._counts_addresses and detector.is_due():
            column = self.scanner.column
            detector.add(column("high"), column("low"), header_logged=any(map(self.scanner.seen, self._headers)))

    def rows(self, source: Source) -> Rows:
        """A copy of what is in the scanner's columns."""
        column, events = self.scanner.column, self._events(source)
        raw = self._raw_fields(events) if self._wanted.raw and self.dataset == "access" else None
        spans = np.column_stack([column("start"), column("end")]) if self._wanted.spans else None
        clocks = column("clock").copy() if self.scanner.run.clocks != 1 << Clock.UTC or self.lacks_year else None
        return Rows(self, events, raw, spans, clocks, column("offset").copy(), self._messages())

    def _events(self, source: Source) -> Events:
        column, times = self.scanner.column, self.scanner.column("time").copy()
        measures = {each.name: column(each).copy() for each in self._measures}
        if self.dataset == "app" and self._wanted.stored("size"):
            measures["size"] = column("size").copy()
        if self._duration and Raw("message") in self._targets:
            measures["duration"] = self._durations_in_messages(self._duration)
        dimensions = {"source": Column.constant(source.name, len(times)), **self._interned_dimensions()}
        if self.dataset == "access":
            self._add_access_dimensions(dimensions, source)
        return Events(
            self.dataset, times, dimensions, measures, column("visitor").copy() if self._has_visitors else None
        )

    def _messages(self) -> list[str]:
        """The distinct messages in the scanner's columns, masked. Events have only their fingerprints."""
        if not self._templates:
            return []
        _, texts = self._templates.columns(self.scanner.column(_MESSAGE))
        return [text for code in np.bincount(texts.codes).nonzero()[0].tolist() if (text := texts.values[code])]

    def _raw_fields(self, events: Events) -> RawFields:
        column = self.scanner.column
        # A recognised log is known to record ranges only once it has shown one.
        self._has_ranges |= self.scanner.seen(roles.ACCESS["range"][0])
        ranges = self._beginnings(Raw("range")) if self._has_ranges else None
        sent, body = (column(each).copy() if each in self._targets else None for each in (Raw("sent"), Raw("body")))
        zoned = self._has_offsets and self.scanner.run.clocks == 1 << Clock.UTC
        addresses = np.column_stack([column("high"), column("low")]).view(np.uint64)
        offsets = column("offset").copy() if zoned else None
        return RawFields(
            events, self._raw_text("path"), self._raw_text("agent"), ranges, sent, body, offsets, addresses
        )

    def _raw_text(self, name: str) -> Column:
        if interner := self._targets.get(Raw(name)):
            return interner.columns(self.scanner.column(Raw(name)))[0]
        return Column.constant(None, self.scanner.run.rows)

    def _interned_dimensions(self) -> dict[str, Column]:
        column, dimensions = self.scanner.column, dict[str, Column]()
        if _ROOT_CAUSE in self._targets:
            np.copyto(column(_ROOT_CAUSE), column(_EXCEPTION), where=column(_ROOT_CAUSE) == MISSING)
        for target, interner in self._interned:
            dimensions.update(zip(target.names, interner.columns(column(target)), strict=False))
        return dimensions

    def _add_access_dimensions(self, dimensions: dict[str, Column], source: Source) -> None:
        high, low = self.scanner.column("high"), self.scanner.column("low")
        if source.vhost:
            logged = dimensions.get("vhost") or Column.constant(None, len(high))
            dimensions["vhost"] = logged.renamed([value or source.vhost for value in logged.values])
        if (countries := self._enricher.countries) and self._wanted.stored("country"):
            dimensions["country"] = countries.column(high, low)
        for name in self._raw_dimensions:
            dimensions[name] = self._raw_text(name)
        for name in self._address_dimensions:
            dimensions[name] = Addresses.column(high, low, self._client_name, networks=name == "network")

    def _client_name(self, row: int) -> str:
        span = max(int(self.scanner.column(Raw("client"))[row]), 0) if Raw("client") in self._targets else 0
        start, length = divmod(span, 1 << 32)
        return values.text(self.scanner.text[start : start + length].tobytes().lower(), escaped=True)

    def _spans(self, target: Raw) -> tuple[Ints, Ints]:
        """The start and the length of a field in each row; empty where there was none."""
        packed = np.maximum(self.scanner.column(target), 0)
        return packed >> 32, packed & 0xFFFFFFFF

    def _beginnings(self, target: Raw, width: int = 32) -> NDArray[np.bytes_]:
        starts, lengths = self._spans(target)
        windows = sliding_window_view(np.append(self.scanner.text, np.zeros(width, np.uint8)), width)
        beginnings: NDArray[np.bytes_] = (windows[starts] * (np.arange(width) < lengths[:, None])).view(f"S{width}")
        return beginnings.ravel()

    def _durations_in_messages(self, duration: Duration) -> Ints:
        search, exponent = re.compile(str(duration.pattern).encode()).search, EXPONENTS[duration.unit]
        text, (starts, lengths) = self.scanner.text.tobytes(), self._spans(Raw("message"))
        bounds = zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
        found = (search(text[start:end]) for start, end in bounds)
        return np.array([_scaled(match[1], exponent) if match else MISSING for match in found], np.int64)


def _scaled(number: bytes | None, exponent: int) -> int:
    if not number or not _NUMBER.fullmatch(number):
        return MISSING
    whole = number.isdigit() and exponent >= 0
    value = int(number) * 10**exponent if whole else int(Decimal(number.decode()).scaleb(exponent))
    return value if value < 1 << VALUE_BITS else MISSING
