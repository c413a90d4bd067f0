from collections import Counter
from math import ceil

import msgpack
import numpy as np
import pytest
from datasketches import hll_sketch, kll_floats_sketch
from hypothesis import given, settings
from hypothesis import strategies as st

from logsketch.config.errors import LogsketchError
from logsketch.config.settings import Settings
from logsketch.config.sketching import Sketches
from logsketch.sketches.batch import Batch
from logsketch.sketches.events import MISSING, VALUE_BITS, Column
from logsketch.sketches.periods import Level, Period
from logsketch.sketches.summary.cells import Cells
from logsketch.sketches.summary.decoding import Packed, decode
from logsketch.sketches.summary.digest import Digest
from logsketch.sketches.summary.digesting import digests_of
from logsketch.sketches.summary.encoding import encode
from logsketch.sketches.summary.folding import MAX_STORED_CELLS, OTHER, Limits
from logsketch.sketches.summary.grouping import group
from logsketch.sketches.summary.hll import Coupons, coupons_of
from logsketch.sketches.summary.ragged import Ragged, RowValues
from logsketch.sketches.summary.visitors import Visitors
from logsketch.sketches.tables import tabulate
from support.traffic import LATER, random_events, some_events

ROUTES = ("vhost", "route", "status", "bot")
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def table(events, rollup=ROUTES, **sketches):
    tables = tabulate(events, Settings(timezone="UTC", sketches=Sketches(**sketches)), Period(Level.HOUR, 0), LATER)
    return next(decode(payload) for rollups, payload in tables if rollup in rollups)


def true_quantile(values, share):
    return sorted(values)[max(ceil(round(share * len(values), 9)), 1) - 1]


@quick
@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.integers(MISSING, (1 << VALUE_BITS) - 1), st.integers(MISSING, 9)),
        min_size=1,
    ),
    st.integers(1, 5),
)
def test_small_cells_are_exact_however_they_are_split_and_stored(rows, parts):
    tables = []
    for chunk in filter(None, (rows[start::parts] for start in range(parts))):
        routes, durations, visitors = zip(*chunk, strict=True)
        tables.append(
            decode(encode(table(some_events([0] * len(chunk), route=routes, duration=durations, visitors=visitors))))
        )
    merged = Cells.merge(tables, ["route"])
    found = zip(
        merged.counts, merged.visitors.estimates(), merged.measures["duration"].describe([0.07, 0.5]), strict=True
    )
    assert set(merged.keys["route"].tolist()) == {row[0] for row in rows}
    for route, (count, visitors, described) in zip(merged.keys["route"].tolist(), found, strict=True):
        own = [row for row in rows if row[0] == route]
        values = [row[1] for row in own if row[1] != MISSING]
        assert count == len(own)
        assert set(visitors) == {len({row[2] for row in own} - {MISSING})}
        quantiles = [true_quantile(values, share) for share in (0.07, 0.5) if values]
        assert described == ((len(values), sum(values), min(values), max(values), quantiles, True) if values else None)


@pytest.mark.parametrize("shape", ["long tail", "two modes", "whole milliseconds", "mostly zero", "huge"])
def test_quantiles_and_ranks_keep_their_bound_after_many_merges(shape):
    random = np.random.default_rng(1)
    tail = random.lognormal(10, 1.5, 200_000)
    values = {
        "long tail": tail,
        "two modes": np.where(random.random(len(tail)) < 0.99, 1000, 5e7) + tail / 1e3,
        "whole milliseconds": (tail // 1e4) * 1000,
        "mostly zero": tail * (random.random(len(tail)) < 0.02),
        "huge": tail.clip(0, 1e7) * 1e6,
    }[shape].astype(np.int64)
    digest = Digest.merge(digests_in_parts(values, 48))
    ordered = sorted(values.tolist())
    shares = [0, 0.01, 0.5, 0.9, 0.99, 0.999, 0.9999, 1]
    assert digest.quantiles(shares) == pytest.approx([true_quantile(ordered, share) for share in shares], rel=0.016)
    assert (digest.count, digest.total, digest.least, digest.most) == (
        len(ordered),
        sum(ordered),
        ordered[0],
        ordered[-1],
    )
    limits = np.geomspace(0.5, ordered[-1] * 2, 500)
    counts = digest.at_most(limits.tolist())
    assert counts == sorted(counts)
    assert (np.searchsorted(ordered, limits / 1.016) <= counts).all()
    assert (counts <= np.searchsorted(ordered, limits * 1.016, "right")).all()


def digests_in_parts(values, parts):
    sizes = np.array([len(part) for part in np.array_split(values, parts)])
    return digests_of(Ragged.from_sizes(sizes, np.array(values, np.int64)).sort(), range(parts))


def test_quantiles_repeat_and_a_common_value_is_exact():
    random = np.random.default_rng(5)
    values = np.append(random.lognormal(10, 1, 90_000).astype(np.int64), [123_457] * 10_000)
    parts = digests_in_parts(random.permutation(values), 20)
    (answers,) = {tuple(Digest.merge(parts).quantiles([0.5, 0.9, 0.99])) for _ in range(20)}
    assert answers[1] == true_quantile(values.tolist(), 0.9) == 123_457


@pytest.mark.parametrize("count", [100, 3000, 200_000])
def test_a_stored_cell_reads_back_as_standard_sketches(count):
    events = random_events(2, count, 0, 3600)
    whole = decode(encode(Cells.merge([decode(encode(table(events)))], [])))
    fed = hll_sketch(14)
    for visitor in events.visitors.tolist():
        fed.update(visitor)
    assert hll_sketch.deserialize(whole.visitors.hll(0)).get_estimate() == pytest.approx(fed.get_estimate(), rel=0.02)
    sizes = events.measures["size"]
    kll = kll_floats_sketch.deserialize(next(whole.measures["size"].klls([0])))
    assert (kll.n, kll.get_max_value()) == (count, sizes.max())
    assert (sizes <= kll.get_quantile(0.5, True)).mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("count", [3000, 15_000, 100_000])
def test_the_95_percent_interval_holds_about_95_percent_of_the_time(count):
    random = np.random.default_rng(count)
    held = []
    for _ in range(300):
        items = Coupons(coupons_of(random.integers(0, 1 << 40, count)), 14)
        (found,) = Visitors.of(np.zeros(count, np.int64), items, np.array([count])).estimates()
        held.append(found.low <= count <= found.high)
    assert 0.92 <= np.mean(held) <= 0.985


def test_unpacking_some_cells_gives_what_unpacking_all_does():
    packed = Packed([encode(table(random_events(seed, 100_000, 0, 3600, routes=400))) for seed in (6, 7)])
    whole = packed.cells()
    wanted = np.random.default_rng(6).random(len(whole)) < 0.01
    some = packed.cells(wanted=wanted)
    assert len(some.measures["size"].exact.values) < len(whole.measures["size"].exact.values) / 10
    for cell in wanted.nonzero()[0]:
        assert some.measures["size"].exact[cell].tolist() == whole.measures["size"].exact[cell].tolist()
        assert some.visitors.exact[cell].tolist() == whole.visitors.exact[cell].tolist()


def test_tables_unpacked_together_are_those_unpacked_apart():
    busy = random_events(7, 30_000, 0, 3600, routes=900)
    bare = some_events([0, 0], route=["/page/0x", "/new"], size=[5, MISSING])
    payloads = [encode(table(events)) for events in (busy, bare, random_events(8, 300, 0, 3600))]
    together, apart = Packed(payloads).cells(), [decode(payload) for payload in payloads]
    assert together.counts.tolist() == [count for each in apart for count in each.counts.tolist()]
    assert together.keys["route"].tolist() == [route for each in apart for route in each.keys["route"].tolist()]
    assert together.folds == apart[0].folds != {}
    for name in ("duration", "size"):
        alone = [each.measures[name].describe([0.5]) if name in each.measures else [None] * len(each) for each in apart]
        assert together.measures[name].describe([0.5]) == [cell for cells in alone for cell in cells]
    nobody = [(0, 0, 0)] * len(apart[1])
    assert together.visitors.estimates() == apart[0].visitors.estimates() + nobody + apart[2].visitors.estimates()


@pytest.mark.parametrize(("size", "mean"), [(1, 10), (5000, 10), (300_000, 4), (50, 20)])
@pytest.mark.parametrize("prepare", [RowValues, RowValues.ascending])
def test_many_values_are_sorted_into_their_cells_whatever_their_range(size, mean, prepare):
    random = np.random.default_rng(size)
    cells, values = random.integers(0, size, 50_000), random.lognormal(mean, 1.5, 50_000).astype(np.int64)
    values[:3] = MISSING, 0, (1 << VALUE_BITS) - 1
    found = Ragged.deal(cells, prepare(values), np.bincount(cells, minlength=size)).sort()
    pairs = zip(np.arange(size).repeat(found.sizes).tolist(), found.values.tolist(), strict=True)
    assert list(pairs) == sorted(zip(cells[1:].tolist(), values[1:].tolist(), strict=True))


@pytest.mark.parametrize("widths", [(), (1, 1), (127, 1), (128,), (2, 64), (200, 200), (3000,) * 7])
def test_rows_are_grouped_however_many_combinations_there_could_be(widths):
    random = np.random.default_rng(1)
    columns = {
        str(place): Column(random.choice([0, width // 2, width - 1], 500), [str(value) for value in range(width)])
        for place, width in enumerate(widths)
    }
    groups, size, keys = group(columns, 500)
    rows = [column.tolist() for column in columns.values()]
    assert size == max(len(set(zip(*rows, strict=True))), 1)
    assert [column.take(groups).tolist() for column in keys.values()] == rows


def test_sketches_of_different_precision_are_never_united():
    events = random_events(3, 2000, 0, 3600)
    with pytest.raises(ValueError, match="different precision"):
        Cells.merge([table(events), table(events, precision=12)], [])


@quick
@given(st.lists(st.lists(st.integers(0, 12), min_size=1, max_size=60), min_size=1, max_size=6), st.integers(1, 4))
def test_folding_keeps_the_total_and_bounds_what_it_hid(batches, keep):
    tables = [
        table(some_events([0] * len(batch), route=list(map(str, batch))), keep={"route": keep}) for batch in batches
    ]
    merged = tables[0]
    for each in tables[1:]:
        merged = decode(encode(Cells.merge([merged, each], ["source", *ROUTES], Limits(lambda _: keep))))
    counts = dict(zip(merged.keys["route"].tolist(), merged.counts.tolist(), strict=True))
    truth = Counter(str(route) for batch in batches for route in batch)
    assert sum(counts.values()) == truth.total()
    assert len(counts.keys() - {OTHER}) <= keep
    for route, count in truth.items():
        missed = merged.folds["route"].missed(route) if merged.folds else 0
        assert counts.get(route, 0) <= count <= counts.get(route, 0) + missed


def test_a_table_is_bounded_when_its_dimensions_multiply():
    random = np.random.default_rng(4)
    columns = {name: list(map(str, random.integers(0, 400, 150_000))) for name in ("vhost", "route")}
    cells = table(some_events([0] * 150_000, **columns))
    assert len(cells) <= MAX_STORED_CELLS
    assert cells.counts.sum() == 150_000


def test_a_batch_keeps_each_hosts_events_apart(tmp_path):
    batch = Batch(Settings(store=tmp_path))
    batch.add(some_events([10, 20, 30, 4000], host=["web1", None, "web1", "web2"]))
    batch.add(some_events([40]))
    deltas = batch.finish(LATER)
    assert {(delta.host, delta.period.start, delta.events) for delta in deltas} == {
        ("web1", 0, 2),
        (None, 0, 2),
        ("web2", 3600, 1),
    }
    assert not any("host" in (*delta.rollup, *decode(delta.payload).keys) for delta in deltas)


def test_a_payload_of_a_later_version_is_refused():
    with pytest.raises(LogsketchError, match="payload version 99"):
        decode(msgpack.packb([99, b""]))
