"""Merging the sample pieces of shorter periods, or of several hosts, into one sample."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...config.datasets import DATASETS
from ...config.settings import Settings
from ..events import MISSING, Column, Events, Ints
from ..periods import Level, Period
from ..summary.decoding import Packed
from ..summary.ragged import Ragged
from ..summary.spans import TIME
from .drawing import Drawn, SampledRows, Stratum, caps_for, draw
from .encoding import encode, is_sampled
from .ranks import Thresholds
from .reading import Sample


class SampleMerger:
    def __init__(self, settings: Settings, dataset: str, level: Level) -> None:
        self._settings, self._dataset, self._level = settings, dataset, level
        # A reader thins by halves, so twice the caps leaves enough to fill them.
        self._sample = Sample(rows={stratum: 2 * sum(caps_for(level, stratum)) for stratum in Stratum})

    def add(self, payloads: Sequence[bytes], periods: Sequence[Period]) -> None:
        """Take samples, and complete tables of cells."""
        for payload in filter(is_sampled, payloads):
            self._sample.add(payload)
        if complete := [place for place, payload in enumerate(payloads) if not is_sampled(payload)]:
            events, precision = _events_of(Packed([payloads[at] for at in complete]), [periods[at] for at in complete])
            outcomes, sketches = DATASETS[self._dataset].outcomes, self._settings.sketches
            self._sample.add(encode(draw(events, self._level, outcomes, sketches.pin, precision or sketches.precision)))

    def finish(self) -> bytes:
        sample = self._sample
        present = [stratum for stratum in Stratum if sample.of(stratum).parts]
        strata = {stratum: self._cut(stratum) for stratum in present}
        return encode(Drawn(sample.sources, sample.pinned, sample.precision, strata))

    def _cut(self, stratum: Stratum) -> SampledRows:
        """The rows are chosen first, and then one column is unpacked at a time, for the daemon's memory."""
        packed = self._sample.of(stratum)
        numbered = Events("", packed.times, {}, {"row": np.arange(len(packed))}, packed.coupons)
        thresholds = Thresholds.merge([part.thresholds for part in packed.parts])
        kept = SampledRows(numbered, packed.ranks, thresholds).cut(caps_for(self._level, stratum))
        rows, packed = kept.events.measures["row"], self._sample.of(stratum)
        del numbered
        dimensions = {
            name: _narrow(self._sample.of(stratum).column(name)).take(rows) for name in sorted(packed.dimensions)
        }
        measures = {name: packed.measure(name, rows) for name in packed.measures}
        return replace(kept, events=replace(kept.events, dimensions=dimensions, measures=measures))


def _narrow(column: Column) -> Column:
    return Column(column.codes.astype(np.min_scalar_type(len(column.values))), column.values)


def _events_of(tables: Packed, periods: Sequence[Period]) -> tuple[Events, int | None]:
    """An event for each that complete tables count, and their precision.

    A cell does not say which of its visitors had which of its values, and no question can tell.
    """
    cells = tables.cells(by=[name for name in tables.keys if name != TIME])
    owners = np.arange(len(cells)).repeat(cells.counts)
    places = np.arange(len(owners)) - (cells.counts.cumsum() - cells.counts)[owners]

    def spread(values: Ragged, places: Ints) -> Ints:
        found = np.full(len(owners), MISSING)
        rows = (places < values.sizes[owners]).nonzero()[0]
        found[rows] = values.values[values.edges[owners[rows]] + places[rows]]
        return found

    dimensions = {name: _narrow(column).take(owners) for name, column in cells.keys.items()}
    measures = {name: spread(measure.exact, places) for name, measure in cells.measures.items()}
    times = tables.spans(periods).starts[owners]
    if (visitors := cells.visitors) is None:
        return Events("", times, dimensions, measures), None
    coupons = spread(visitors.exact, places % np.maximum(visitors.exact.sizes, 1)[owners])
    return Events("", times, dimensions, measures, coupons), visitors.precision
