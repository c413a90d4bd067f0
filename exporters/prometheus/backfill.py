"""History as an OpenMetrics file, for `promtool tsdb create-blocks-from openmetrics`."""

import logging
import re
import time
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from ...config.atomic_write import atomic_write
from ...config.datasets import DATASETS
from ...config.errors import LogsketchError, UsageError
from ...config.settings import Settings
from ...config.times import HOUR, MINUTE
from ...sketches.counters import decode_totals, stored_totals
from ...sketches.periods import Range
from ...sketches.store.store import ReadTransaction
from ...sketches.totals import Totals
from .counters import counter_families
from .families import Family, Labels, Series, labelled
from .gauges import gauge_families
from .history import count_span, past_gauges, stored_spans, with_quiet_hours
from .windows import subjects

log = logging.getLogger(__name__)

STEP = 5 * MINUTE
"""As far as Prometheus looks back for a sample."""
HEAD = 3 * HOUR
"""Prometheus holds this much in memory, and at a start drops every job's samples from before a block's end."""
_APART = labelled(backfill="true")
"""The live counters start from another value. In one series with these, the step between would look like traffic."""
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


@dataclass
class _Track:
    """One series: its value at the end of some of the spans."""

    spans: "array[int]" = field(default_factory=lambda: array("q"))
    values: "array[float]" = field(default_factory=lambda: array("d"))


def write_openmetrics(
    tx: ReadTransaction,
    settings: Settings,
    path: Path,
    since: int | None = None,
    until: int | None = None,
    labels: Mapping[str, str] | None = None,
) -> int:
    """Write the whole hours of a range, with `labels` on every series. Gives the number of samples."""
    now, target = time.time(), _target_labels(settings, labels or {})
    end = int(min(until or _counting_since(tx, settings), now - HEAD))
    spans = list(with_quiet_hours(stored_spans(tx, since or 0, end)))
    if not spans:
        raise LogsketchError(
            f"{tx.path} has no whole hour of lines in this range; it ends {HEAD // HOUR} hours ago"
            " at the latest, and without --until when the daemon began to count"
        )
    log.info("Working out the metrics of %s hours ...", f"{len(spans):,}")
    families, tracks = _collect(tx, settings, spans, now)
    samples = 0
    with atomic_write(path) as file:
        for name, family in families.items():
            samples += _write_family(file, family, tracks[name], spans, target)
        file.write(b"# EOF\n")
    first, last = (datetime.fromtimestamp(each, UTC).isoformat() for each in (spans[0][0], spans[-1][1]))
    log.info("The history runs from %s until %s, with %s.", first, last, ", ".join(map("=".join, target)))
    return samples


def _counting_since(tx: ReadTransaction, settings: Settings) -> float:
    """Where Prometheus may have scraped the live counters, history beside them would count each line twice."""
    return decode_totals(stored_totals(tx), settings.metrics.max_series).started


def _target_labels(settings: Settings, given: Mapping[str, str]) -> Labels:
    """Those given, over what Prometheus would most likely call this daemon."""
    dimensions = (name for dataset in DATASETS.values() for name in dataset.dimensions)
    taken = {"source", "window", "q", "le", "backfill", *dimensions}
    for name in given:
        if name in taken:
            raise UsageError(f"--label: the metrics have a label {name!r} of their own; choose another name")
        if not re.fullmatch(r"(?!__)[A-Za-z_][A-Za-z0-9_]*", name):
            raise UsageError(f"--label: {name!r} is not a label's name; use letters, digits and _, as in job=web")
    host, port = settings.http.address()
    instance = f"{'localhost' if host in _LOOPBACK else settings.host}:{port}"
    return labelled(**{"job": "logsketch", "instance": instance, **given})


def _collect(
    tx: ReadTransaction, settings: Settings, spans: list[Range], now: float
) -> tuple[dict[str, Family], dict[str, dict[Series, _Track]]]:
    """Go through the spans in order, and turn what each shows into series, which is how the file is ordered."""
    known = subjects(tx)
    past = [past_gauges(tx, settings, subject, spans, now) for subject in known if subject.dataset.distinct]
    totals = Totals(settings.metrics.max_series)
    families: dict[str, Family] = {}
    tracks: dict[str, dict[Series, _Track]] = defaultdict(lambda: defaultdict(_Track))
    for index, span in enumerate(spans):
        for subject in known:
            if not subject.fleet:
                count_span(totals, tx, subject.name, span)
        gauges = gauge_families(gauge for each in past for gauge in next(each))
        for family in (*counter_families(totals), *gauges):
            for series, value in family.samples.items():
                families[family.name] = family
                tracks[family.name][series].spans.append(index)
                tracks[family.name][series].values.append(value)
    return families, tracks


def _write_family(
    file: BinaryIO, family: Family, tracks: dict[Series, _Track], spans: list[Range], target: Labels
) -> int:
    name = f"logsketch_{family.name}"
    file.write(f"# HELP {name} {family.help}\n# TYPE {name} {family.kind}\n".encode())
    extra = target if family.kind == "gauge" else (*target, *_APART)
    blank = replace(family, samples={(suffix, (*extra, *labels)): 0 for suffix, labels in tracks})
    lines = [line.rpartition(" ")[0] for line in blank.text().decode().split("\n")[2:-1]]
    points = _held if family.kind == "gauge" else _rising
    samples = 0
    for line, track in zip(lines, tracks.values(), strict=True):
        text = [f"{line} {value:.15g} {when}\n" for when, value in points(track, spans)]
        file.write("".join(text).encode())
        samples += len(text)
    return samples


def _rising(track: _Track, spans: list[Range]) -> Iterator[tuple[int, float]]:
    """A counter: exact at the edges of each span, and on a straight line between them."""
    before, previous_end = 0.0, None
    for index, after in zip(track.spans, track.values, strict=True):
        start, end = spans[index]
        for when in range(start + STEP if start == previous_end else start, end, STEP):
            yield when, min(round(before + (after - before) * (when - start) / (end - start), 6), after)
        yield end, after
        before, previous_end = after, end


def _held(track: _Track, spans: list[Range]) -> Iterator[tuple[int, float]]:
    """A gauge: as it was at the end of a span, until the span that adjoins it ends."""
    for index, value in zip(track.spans, track.values, strict=True):
        end = spans[index][1]
        adjoining = [following for start, following in spans[index + 1 : index + 2] if start == end]
        yield from ((when, value) for when in range(end, max(adjoining, default=end + STEP), STEP))
