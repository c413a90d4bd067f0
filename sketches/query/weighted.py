"""A range's events themselves, as far as the samples have them, each with the number that it stands for."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...config.datasets import DATASETS
from ..events import MISSING, Column, Events, Ints
from ..rollups import SAMPLE
from ..sample.bounds import ROW_WEIGHTS
from ..sample.drawing import Stratum
from ..sample.reading import LEFT_OUT, Sample
from ..store.pieces import Piece
from ..store.plan import in_chunks
from ..store.store import ReadTransaction
from .dimensions import is_time, resolved
from .matching import Rows, check_deadline
from .planner import plan
from .request import Query
from .sampled import sampled_rows
from .tables import Chunk
from .timeline import Timeline


@dataclass(frozen=True)
class WeightedEvents:
    events: Events
    weights: NDArray[np.float64]
    """How many events each row stands for."""
    unsampled: int = 0
    """How many more events there are, in periods that have no sample."""

    @classmethod
    def concatenate(cls, parts: Sequence[Self], unsampled: int = 0) -> Self:
        events = Events.concatenate([part.events for part in parts])
        return cls(events, np.concatenate([part.weights for part in parts]), unsampled)

    @property
    def failed(self) -> NDArray[np.bool_]:
        return _failed(self.events.dataset, self.events.dimension)


def weighted_events(tx: ReadTransaction, query: Query, rows: int) -> WeightedEvents:
    """The matching events with their minute, their duration and the dimensions of `by`.

    However long the range, they are thinned as they are read: to about `rows` failures, and as many other events.
    """
    query = resolved(tx, query)
    where = tuple(each for each in query.where if each.dimension == "host" or is_time(each.dimension))
    found = plan(tx, replace(query.visitors(), by=("host",) * ("host" in query.by), where=where))
    complete = [piece for piece in found.pieces if piece.rollup.dimensions == SAMPLE]
    share = rows / max(_count((*complete, *found.samples)), 1)
    timeline, random = Timeline(replace(query, by=(*query.by, "minute"))), np.random.default_rng(0)
    parts = [
        _of_cells(query, Chunk(tx, timeline, pieces, cells=True), share * _count(pieces), random)
        for pieces in in_chunks(complete)
    ]
    parts += [_of_sample(tx, query, found.samples, rows)] if found.samples else []
    none = np.zeros(0, np.int64)
    parts = parts or [WeightedEvents(Events(query.dataset, none, {}, {"duration": none}), np.zeros(0))]
    return WeightedEvents.concatenate(parts, _count(found.pieces) - _count(complete))


def _count(pieces: Iterable[Piece]) -> int:
    return sum(piece.events for piece in pieces)


def _events(query: Query, rows: Rows, starts: Ints, chosen: Ints, durations: Ints) -> Events:
    dimensions = {name: rows.column(name).take(chosen) for name in query.by}
    return Events(query.dataset, starts[chosen], dimensions, {"duration": durations})


def _failed(dataset: str, column_of: Callable[[str], Column]) -> NDArray[np.bool_]:
    outcomes = DATASETS[dataset].outcomes
    assert outcomes
    column = column_of(outcomes.dimension)
    return np.array([value in outcomes.failures for value in column.values], np.bool_).take(column.codes)


def _chances(weights: Ints, failed: NDArray[np.bool_], most: float) -> NDArray[np.float64]:
    """Each row's chance of staying, which is in proportion to its weight."""
    scales = [
        1 if np.count_nonzero(kind := weights * each) <= most else most / kind.sum() for each in (~failed, failed)
    ]
    return np.minimum(weights * np.array(scales, np.float64).take(failed), 1)


def _of_cells(query: Query, chunk: Chunk, most: float, random: np.random.Generator) -> WeightedEvents:
    """Each duration that a cell keeps, each bucket of its digest, and one row for its events that have none."""
    rows, left = chunk.rows, chunk.counts.copy()
    parts = []
    if measure := chunk.tables.sketches(["duration"]).measures.get("duration"):
        cells = np.arange(len(left)).repeat(measure.exact.sizes)
        parts.append((cells, measure.exact.values, np.ones(len(cells), np.int64)))
        left -= measure.exact.sizes
        for cell, digest in measure.digests.items():
            middles, counts = digest.histogram()
            parts.append((np.full(len(counts), cell), middles, counts))
            left[cell] -= digest.count
    untimed = left.nonzero()[0]
    parts.append((untimed, np.full(len(untimed), MISSING), left[untimed]))
    cells, durations, weights = map(np.concatenate, zip(*parts, strict=True))
    chances = _chances(weights * rows.chosen[cells], _failed(query.dataset, rows.column)[cells], most)
    kept = (random.random(len(chances)) < chances).nonzero()[0]
    events = _events(query, rows, chunk.starts, cells[kept], durations[kept])
    return WeightedEvents(events, weights[kept] / chances[kept])


def _of_sample(tx: ReadTransaction, query: Query, pieces: list[Piece], most: int) -> WeightedEvents:
    sample = Sample((), dict.fromkeys(Stratum, most))
    for piece in pieces:
        check_deadline(query)
        sample.add(*tx.payloads([piece]))
    rows = sampled_rows(tx, pieces, query, sample)
    chosen = rows.chosen.nonzero()[0]
    thresholds = sample.event_thresholds(chosen)
    chosen, thresholds = chosen[thresholds != LEFT_OUT], thresholds[thresholds != LEFT_OUT]
    events = _events(query, rows, sample.times, chosen, sample.measure("duration", chosen))
    return WeightedEvents(events, ROW_WEIGHTS.take(thresholds))
