"""Drawing, merging, thinning and editing samples, and the estimators where they meet exact tables."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from logsketch.config.settings import Settings
from logsketch.config.sketching import Sketches
from logsketch.config.times import DAY, HOUR, MINUTE
from logsketch.sketches.batch import Delta
from logsketch.sketches.editing import REMOVED, counts_by_hour, edited, values_in, without_ranges
from logsketch.sketches.events import Column, Events
from logsketch.sketches.fleet.frames import Row
from logsketch.sketches.fleet.sketch_validation import Unsound
from logsketch.sketches.fleet.soundness import RowChecker
from logsketch.sketches.periods import Level, Period
from logsketch.sketches.rollups import SAMPLE
from logsketch.sketches.sample.drawing import Stratum, caps_for
from logsketch.sketches.sample.encoding import is_sampled
from logsketch.sketches.sample.merging import SampleMerger
from logsketch.sketches.sample.ranks import WEIGHTS, random_ranks
from logsketch.sketches.sample.reading import Sample
from logsketch.sketches.sample.visitor_sets import VisitorSets
from logsketch.sketches.store.merger import merge_deltas
from logsketch.sketches.summary.cells import Cells
from logsketch.sketches.summary.hll import Coupons, coupons_of
from logsketch.sketches.summary.visitors import Visitors
from logsketch.sketches.tables import tabulate
from support.traffic import LATER, ask, at, correlated_events, estimation_of, random_events, save

START = at("2026-03-02T14:00")
THE_HOUR = Period(Level.HOUR, START)
SETTINGS = Settings(timezone="UTC", sketches=Sketches(pin={"route": ("/page/40x",)}))


def sample_of(events, period=THE_HOUR):
    payload = next(payload for rollups, payload in tabulate(events, SETTINGS, period, LATER) if SAMPLE in rollups)
    return Delta("access", SAMPLE, period, len(events), payload)


def rows_of(payload):
    sample = Sample([payload])
    columns = [sample.column(name).tolist() for name in ("route", "browser", "status")]
    return Counter(
        zip(*columns, sample.times.tolist(), sample.coupons.tolist(), sample.measure("size").tolist(), strict=True)
    )


def counted(events, *names):
    return Counter(zip(*(events.dimensions[name].tolist() for name in names), strict=True))


@pytest.fixture(scope="module")
def busy():
    return correlated_events(1, 150_000, START, START + HOUR)


@pytest.fixture(scope="module")
def store(busy, tmp_path_factory):
    settings = Settings(store=tmp_path_factory.mktemp("store"), timezone="UTC", sketches=SETTINGS.sketches)
    save(settings, busy, now=START + DAY)
    return settings


def test_a_threshold_keeps_the_share_that_its_weight_says():
    ranks = random_ranks(1, 2_000_000)
    assert [(ranks >= each).mean() * WEIGHTS[each] for each in range(24)] == pytest.approx([1] * 24, rel=0.02)


@pytest.mark.parametrize(
    ("where", "name", "values"),
    [("status=5xx", "status", ("500", "503")), ("route=/page/40x", "route", ("/page/40x",))],
)
def test_failures_and_pinned_values_are_exact_in_any_breakdown(store, busy, where, name, values):
    wanted = busy.take(np.isin(busy.dimensions[name].tolist(), values))
    rows = ask(store, by=["referrer", "browser"], where=[where]).rows
    assert {(row["referrer"], row["browser"]): row["requests"] for row in rows} == counted(
        wanted, "referrer", "browser"
    )
    assert all(row["requests_low"] == row["requests_high"] for row in rows)
    assert sum(row["bytes"] for row in rows) == wanted.measures["size"].sum()


def test_a_group_with_only_failures_in_the_sample_is_not_taken_for_exact(store, busy):
    rows = ask(store, by=["route", "browser"], columns=["requests", "requests_low", "requests_high"]).rows
    truth = counted(busy, "route", "browser")
    exact = [row for row in rows if row["requests_low"] == row["requests_high"]]
    assert exact and all(row["requests"] == truth[row["route"], row["browser"]] for row in exact)


def test_counts_by_the_minute_are_exact(store, busy):
    rows = ask(store, by=["minute", "status"], since="2026-03-02T14:07", until="2026-03-02T14:53").rows
    minutes = ((busy.times - START) // MINUTE).tolist()
    truth = Counter(each for each in zip(minutes, busy.dimensions["status"].tolist(), strict=True) if 7 <= each[0] < 53)
    assert {(int(row["minute"][14:16]), row["status"]): row["requests"] for row in rows} == truth
    assert all(row["requests_low"] == row["requests_high"] for row in rows)


def test_a_merge_of_samples_does_not_depend_on_its_order(busy):
    first, second, third = (sample_of(busy.take(slice(start, None, 3))) for start in range(3))
    at_once = merge_deltas(SETTINGS, [first, second, third])
    in_turn = merge_deltas(SETTINGS, [merge_deltas(SETTINGS, [third, first]), second])
    assert rows_of(at_once.payload) == rows_of(in_turn.payload)
    sample = Sample([at_once.payload])
    assert sample.sources == {"www": len(busy)}
    assert 0.7 < len(sample.of(Stratum.ORDINARY)) / sum(caps_for(Level.HOUR, Stratum.ORDINARY)) <= 1


def test_complete_tables_become_a_sample_once_they_are_too_many(busy):
    parts = [sample_of(busy.take(slice(start, None, 15))) for start in range(15)]
    assert not any(is_sampled(part.payload) for part in parts)
    merged = merge_deltas(SETTINGS, parts)
    RowChecker(14).check(Row.of(merged, 1, 1))
    estimation = estimation_of([merged.payload], [])
    _, low, high = estimation.counts({})[()]
    assert len(busy) * 0.96 < low <= len(busy) <= high < len(busy) * 1.04
    ((_, low, high),) = estimation.visitors([()], None).counts()
    assert low <= len(np.unique(busy.visitors)) <= high < low * 1.06


def test_a_flood_of_failures_leaves_the_other_hours_of_its_day_exact(busy):
    flood = replace(
        busy, times=busy.times + HOUR, dimensions=busy.dimensions | {"status": Column.constant("502", len(busy))}
    )
    merger = SampleMerger(SETTINGS, "access", Level.DAY)
    merger.add([sample_of(busy).payload, sample_of(flood, Period(Level.HOUR, START + HOUR)).payload], [])
    counts = estimation_of([merger.finish()], ["status"]).counts({})
    assert counts["503",].value == counted(busy, "status")["503",]
    assert counts["502",].value == pytest.approx(len(flood), rel=0.05)


@pytest.mark.parametrize("budget", [30_000, 5000, 300])
def test_a_reader_thins_to_its_budget_and_stays_honest(busy, budget):
    payloads = [sample_of(busy).payload]
    assert len(Sample(payloads, budget).of(Stratum.ORDINARY)) <= max(budget, 1200)
    truth, counts = counted(busy, "os", "method"), estimation_of(payloads, ["os", "method"], rows=budget).counts({})
    assert np.mean([low <= truth[key] <= high for key, (_, low, high) in counts.items()]) >= 0.85


def test_a_few_busy_visitors_are_counted_whatever_their_hashes(busy):
    for first in range(0, 30, 3):
        estimation = estimation_of(
            [sample_of(replace(busy, visitors=busy.times % 3 + first).take(slice(60_000))).payload], []
        )
        (found,) = estimation.visitors([()], None).counts()
        assert found[:2] == (3, 3)


def visitors_of(hashes, exact=1024):
    cells = np.zeros(len(hashes), np.int64)
    return Visitors.of(cells, Coupons(coupons_of(hashes), 14), np.array([len(hashes)]), exact)


@pytest.mark.parametrize(("first", "second", "both"), [(30_000, 30_000, 6000), (300, 40_000, 100), (5000, 20_000, 0)])
def test_hlls_intersect_with_honest_bounds(first, second, both):
    found = []
    for seed in range(100):
        people = np.random.default_rng(seed).integers(0, 1 << 40, first + second - both)
        found += VisitorSets.of(visitors_of(people[:first])).common(VisitorSets.of(visitors_of(people[-second:])))
    value, low, high = np.array(found).T
    assert ((low <= both) & (both <= high)).mean() >= 0.92
    assert np.median(high - low) < 8 * np.sqrt(((value - both) ** 2).mean())


def test_shared_coupons_are_allowed_for_in_large_sets():
    people = np.random.default_rng(1).integers(0, 1 << 40, 1_900_000)
    first, second = (VisitorSets.of(visitors_of(part, 1 << 21)) for part in (people[:1_000_000], people[-1_000_000:]))
    for truth, (_, low, high) in ((1_000_000, *first.counts()), (100_000, *first.common(second))):
        assert truth - 400 < low <= truth <= high < truth + 400


def test_a_sample_adds_its_new_visitors_to_an_hll(busy):
    estimation, own = estimation_of([sample_of(busy).payload], []), np.unique(busy.visitors)
    held = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        others = np.append(random.integers(0, 1 << 40, 20_000), random.choice(own, 10_000, replace=False))
        ((_, low, high),) = estimation.visitors([()], Cells({}, np.array([1]), visitors_of(others))).counts()
        held.append(low <= len(own) + 20_000 <= high < low * 1.07)
    assert np.mean(held) >= 0.9


@pytest.mark.parametrize("count", [300, 10_000, 40_000])
def test_an_edit_takes_out_a_source_and_a_value_from_every_kind_of_table(count):
    events = random_events(1, count, START, START + HOUR)
    left = events.take(np.array(events.dimensions["source"].tolist()) == "www")
    for rollups, payload in tabulate(events, SETTINGS, THE_HOUR, START + DAY):
        assert edited(payload, ["other"], {"route": "/other".__eq__})[0] is payload
        assert edited(payload, ["www", "api"]) is None
        after, total = edited(payload, ["api"], {"route": {"/page/0x", "/page/1x"}.__contains__})
        RowChecker(14).check(Row.of(Delta("access", rollups[-1], THE_HOUR, total, after), 1, 1))
        assert total == len(left) and values_in(after, "source") == {"www"}
        before = values_in(payload, "route")
        assert values_in(after, "route") <= before - {"/page/0x", "/page/1x"} | {REMOVED}
        assert (REMOVED in values_in(after, "route")) == ("/page/0x" in before)


def test_a_quiet_days_table_is_counted_and_cut_by_the_hour():
    day = Period.around(Level.DAY, START)
    events = random_events(1, 3000, day.start, day.end)

    def by_hour(events):
        return Counter(zip((events.times // HOUR * HOUR).tolist(), events.dimensions["source"].tolist(), strict=True))

    def stored(payload):
        return {(start, source): count for _, (start, _), source, count in counts_by_hour([payload], [day])}

    payload = sample_of(events, day).payload
    assert stored(payload) == by_hour(events)
    gone = (events.times >= START) & (events.times < START + 2 * HOUR) & (events.dimensions["source"].codes == 1)
    after, total = without_ranges(payload, day, [(START, START + 2 * HOUR)], ["api"])
    assert stored(after) == by_hour(events.take(~gone)) and total == (~gone).sum()


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"events": 5}, "do not add up"),
        ({"period": Period(Level.HOUR, 0)}, "outside its period"),
        ({"dataset": "podcast"}, "no such table"),
    ],
)
def test_a_peers_sample_must_fit_its_row(busy, change, fault):
    with pytest.raises(Unsound, match=fault):
        RowChecker(14).check(Row.of(sample_of(busy)._replace(**change), 1, 1))


def test_events_with_no_visitors_or_measures_are_sampled_too(busy):
    bare = Events("access", busy.times, busy.dimensions)
    estimation = estimation_of([sample_of(bare).payload], ["bot"])
    keys = list(estimation.counts({}))
    assert estimation.visitors(keys, None).counts() == [(0, 0, 0)] * 2
    assert estimation.measure("duration", keys, None, [0.5]) == [None] * 2
