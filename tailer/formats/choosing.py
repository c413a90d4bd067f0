"""Choosing the format for a sample of bare lines, and compiling each format once."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from ...config.errors import UsageError
from ...config.settings import Settings
from ...config.sources import PROXY_ADVICE, Source
from ..enrich.enricher import Enricher
from ..scan.pattern import FormatError, Layout
from . import hints, recognise, stock
from .clients import ProxyDetector
from .plan import Wanted
from .reader import CompiledFormat
from .samples import Mismatch, trial


@dataclass(frozen=True)
class ChosenFormat:
    """A format, and what a sample showed of it."""

    format: CompiledFormat
    description: str
    fields: frozenset[str]
    """The dimensions and measures that the log records, and `visitors` if it tells them apart."""
    hints: tuple[str, ...]
    accepted: int
    clocks: int
    """A bit set of the clocks that the sample's times go by."""
    earliest: int


class FormatChooser:
    def __init__(self, settings: Settings, enricher: Enricher, wanted: Wanted) -> None:
        self._settings, self._enricher, self._wanted = settings, enricher, wanted
        self._compiled: dict[tuple[object, ...], CompiledFormat] = {}

    def choose(self, source: Source, sample: bytes, name: str) -> ChosenFormat | None:
        """The source's own format, or a stock one; `None` if the sample is too short to tell. Raises `Mismatch`."""
        compiled = self.given(source) if source.format else None
        found = recognise.layouts(source, sample, name, ranges="range" in self._wanted.raw)
        if found is None:
            return None
        try:
            compiled = compiled or self._compile(source, found)
        except FormatError as error:
            advice = "give the source its own format"
            raise Mismatch(f"{name} is recognised as {found[0].name}, but {error}; {advice}") from None
        return _examine(compiled, source, sample)

    def given(self, source: Source) -> CompiledFormat:
        try:
            return self._compile(source, stock.given(source.type, source.formats))
        except FormatError as error:
            owner = f"the format of source {source.name!r}" if source.name else "the format"
            raise UsageError(f"{owner} cannot be used: {error}") from None

    def _compile(self, source: Source, layouts: Sequence[Layout]) -> CompiledFormat:
        # Sites often have a source for each virtual host, all read in the same way.
        alike = msgspec.structs.replace(source, name="", paths=(), vhost=None, timezone=None, host_from=None)
        if (key := (repr(alike), *layouts)) not in self._compiled:
            self._compiled[key] = CompiledFormat(layouts, source, self._settings, self._enricher, self._wanted)
        return self._compiled[key]


def _examine(compiled: CompiledFormat, source: Source, sample: bytes) -> ChosenFormat:
    scanner, layouts = compiled.scanner, compiled.layouts
    advice = hints.for_sample(layouts, source, sample)
    scanner.take_layout_counts()
    accepted = trial(scanner, sample).accepted
    fields, counts = compiled.recorded(sampled=accepted > 0), scanner.take_layout_counts()
    times, commonest = scanner.column("time"), layouts[counts.index(max(counts[: len(layouts)]))]
    compiled.show_clients(proxies := ProxyDetector())
    # A stock `combined` layout also takes lines without its last two fields.
    is_common = not source.format and "referrer" not in fields
    return ChosenFormat(
        format=compiled,
        description=commonest.name.replace("combined", "common") if is_common else commonest.name,
        fields=fields,
        hints=(*advice, PROXY_ADVICE) if proxies.behind_proxy else advice,
        accepted=accepted,
        clocks=scanner.run.clocks,
        earliest=int(times.min()) if len(times) else 0,
    )
