import sqlite3
import stat
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from msgspec.structs import replace

from logsketch.config.datasets import DATASETS
from logsketch.config.errors import UsageError
from logsketch.config.settings import Settings
from logsketch.config.sketching import Retention, Sketches
from logsketch.config.times import DAY, HOUR
from logsketch.sketches.batch import Batch
from logsketch.sketches.periods import Level, Period
from logsketch.sketches.store import catchup
from logsketch.sketches.store.compaction import Compactor
from logsketch.sketches.store.pieces import FLEET
from logsketch.sketches.store.plan import plan
from logsketch.sketches.store.store import Change, Conflict, Store, StoreError
from logsketch.sketches.store.upkeep import compact_all, due, settle
from support.traffic import LATER, ask, at, random_events, save, some_events

MARCH = at("2026-03-01T00:00")


@pytest.fixture
def settings(tmp_path):
    return Settings(store=tmp_path / "store", host="one")


def tidied(settings, now=LATER):
    with Store.create(settings) as store:
        compact_all(store, settings, now)
    return levels(settings)


def levels(settings):
    """Of the pieces that cover all the history, in each default rollup."""
    with Store.open(settings.store) as store, store.read() as tx:
        rollups = [rollup for rollup in tx.rollups() if rollup.dimensions in DATASETS["access"].rollups]
        return [[piece.period.level for piece in plan(tx, rollup)] for rollup in rollups]


def sql(settings, query):
    with closing(sqlite3.connect(settings.store / "logsketch.db")) as db, db:
        return db.execute(query).fetchall()


@pytest.mark.parametrize("days", [4, 70])
def test_processes_share_the_upkeep_and_leave_none(settings, monkeypatch, days):
    events = random_events(1, 600, MARCH - 2 * DAY, MARCH + (days - 2) * DAY)
    save(settings, events.take(slice(0, 300)), events.take(slice(300, None)))
    monkeypatch.setattr(catchup, "_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(catchup, "compact_all", lambda *_: None)
    catchup.catch_up(settings, workers=2)
    assert levels(settings) == [[Level.YEAR]] * 5
    statuses = Counter(events.dimensions["status"].tolist())
    assert {row["status"]: row["requests"] for row in ask(settings, by="status").rows} == statuses


def test_a_merge_in_many_bands_and_chunks_has_every_figure(settings):
    events = random_events(2, 60_000, MARCH, MARCH + 6 * HOUR, routes=300)
    save(settings, events)
    with Store.create(settings) as store:
        steps = settle(store, Compactor(store, settings, room=10_000), due(store, Level.DAY, LATER), LATER)
        assert len(list(steps)) > 100
    assert levels(settings) == [[Level.DAY]] * 5
    routes, sizes = np.array(events.dimensions["route"].tolist()), events.measures["size"]
    rows = ask(settings, by="route").rows
    assert len(rows) == len(set(routes))
    for row in rows:
        own = routes == row["route"]
        assert (row["requests"], row["bytes"], row["size_max"]) == (own.sum(), sizes[own].sum(), sizes[own].max())
        assert row["visitors"] == pytest.approx(len(set(events.visitors[own])), rel=0.03)
        assert row["size_p90"] == pytest.approx(np.quantile(sizes[own], 0.9, method="inverted_cdf"), rel=0.016)


@pytest.mark.parametrize("rewritten", [False, True])
def test_a_summary_is_dropped_if_its_period_changes_in_a_pause(settings, rewritten):
    save(settings, random_events(3, 30_000, MARCH, MARCH + 6 * HOUR))
    with Store.create(settings) as store:
        with store.read() as tx:
            rollup = tx.rollup("access", DATASETS["access"].rollups[-1])
        steps = Compactor(store, settings, room=10_000).summarise(rollup, Period(Level.DAY, MARCH), FLEET)
        next(steps)
        save(settings, random_events(4, 10_000, MARCH + 5 * HOUR, MARCH + 6 * HOUR))
        if rewritten:
            tidied(settings)
        list(steps)
    assert ask(settings).rows[0]["requests"] == 40_000


def test_cells_and_records_commit_together_or_not_at_all(settings):
    batch = Batch(settings)
    batch.add(some_events([MARCH]))
    deltas = batch.finish(LATER)
    with Store.create(settings) as store:
        store.commit(deltas, [Change("positions", "a", None, b"1")])
        with pytest.raises(Conflict):
            store.commit(deltas, [Change("positions", "b", None, b"1"), Change("positions", "a", b"0", b"2")])
        with store.read() as tx:
            assert tx.records("positions") == {"a": b"1"}
    assert ask(settings).rows[0]["requests"] == 1


def test_the_store_is_not_world_readable(settings):
    with Store.create(settings):
        assert not any(path.stat().st_mode & stat.S_IRWXO for path in (settings.store, *settings.store.iterdir()))


@pytest.mark.parametrize(
    "change", ["payloads SET bytes = zeroblob(99)", "pieces SET start = start + 3600", "pieces SET events = 7"]
)
def test_damage_is_found_before_any_sketch_is_read(settings, change):
    save(settings, random_events(1, 2000, MARCH, MARCH + HOUR))
    sql(settings, f"UPDATE {change}")
    with pytest.raises(StoreError, match=r"damaged .*wrong checksum"):
        ask(settings)


@pytest.mark.parametrize("content", [b"", b"\0" * 8192, b"not a database" * 100])
def test_a_ruined_store_is_never_started_afresh(settings, content):
    save(settings, some_events([MARCH]))
    (settings.store / "logsketch.db").write_bytes(content)
    with pytest.raises(StoreError, match="damaged"):
        Store.create(settings)
    assert (settings.store / "logsketch.db").read_bytes() == content


def test_a_store_keeps_the_precision_that_it_was_made_with(settings):
    save(settings, some_events([MARCH]))
    with pytest.raises(UsageError, match="precision = 14"):
        Store.create(replace(settings, sketches=Sketches(precision=12)))


def test_a_year_is_one_piece_and_a_late_line_still_reaches_it(settings):
    save(settings, random_events(2, 300, at("2026-01-01T00:00"), at("2027-01-01T00:00")))
    assert tidied(settings) == [[Level.YEAR]] * 5
    save(settings, some_events([MARCH]))
    assert ask(settings).rows[0]["requests"] == 301
    assert tidied(settings) == [[Level.YEAR]] * 5
    assert ask(settings).rows[0]["requests"] == 301


def test_growth_counts_a_shared_table_once(settings):
    save(settings, random_events(4, 4000, MARCH, MARCH + 2 * DAY))
    ((stored,),) = sql(settings, "SELECT sum(length(bytes)) FROM payloads")
    with Store.open(settings.store) as store, store.read() as tx:
        assert tx.growth() == stored // 2


def test_recent_minutes_become_one_hour(settings):
    for second in range(0, HOUR, 400):
        save(settings, some_events([MARCH + second] * 2), now=MARCH + second)
    tidied(settings, MARCH + HOUR + 100)
    with Store.open(settings.store) as store, store.read() as tx:
        last = plan(tx, tx.rollups()[0], MARCH + HOUR - 900, MARCH + HOUR)
    assert [(piece.period.level, piece.events) for piece in last] == [(Level.MINUTE, 2)] * 2
    tidied(settings, MARCH + 3 * HOUR)
    assert sql(settings, "SELECT DISTINCT level, events FROM pieces") == [(Level.HOUR, 18)]
    assert sql(settings, "SELECT count(*) FROM payloads") == [(1,)]


def test_a_route_that_turns_heavy_late_in_a_flooded_hour_gets_its_row(settings):
    floods = [some_events([MARCH] * 3000, route=[f"/{part}-{n}" for n in range(3000)]) for part in range(4)]
    save(settings, *floods, some_events([MARCH] * 50, route=["/late"] * 50))
    tidied(settings)
    (row,) = ask(settings, where="route=/late").rows
    assert row["requests"] == 50 <= row["requests_high"] <= 54
    assert len(ask(settings, by="route").rows) == 501


@hypothesis_settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["one", "two", "tidy"]),
            st.sampled_from([0, 70, HOUR, DAY, 40 * DAY]),
            st.integers(0, 2 * DAY),
        ),
        max_size=12,
    )
)
def test_every_event_counts_once_in_any_order_of_commits_and_upkeep(tmp_path_factory, steps):
    settings = Settings(store=tmp_path_factory.mktemp("store"))
    save(settings)
    now, written = MARCH, []
    for host, wait, age in steps:
        now += wait
        if host == "tidy":
            tidied(settings, now)
        else:
            save(replace(settings, host=host), some_events([now, now - age], "app"), now=now)
            written += [(host, now), (host, now - age)]
        assert sum(row["events"] for row in ask(settings, "app").rows) == len(written)
        found = {
            (row["host"], at(row["day"] + "T00:00")): row["events"] for row in ask(settings, "app", by="host,day").rows
        }
        days = [(host, time // DAY * DAY) for host, time in written]
        assert found == {day: days.count(day) for day in days}


def test_retention_turns_hours_into_days_and_returns_the_space(settings):
    events = random_events(3, 330_000, MARCH, MARCH + 6 * DAY)
    save(settings, events, some_events([at("2099-01-01T00:00")]))
    tidied(settings, MARCH + 6 * DAY)
    before = (settings.store / "logsketch.db").stat().st_size
    tidied(replace(settings, retention=Retention(hours="2d", days="5d")), MARCH + 6 * DAY)
    assert (settings.store / "logsketch.db").stat().st_size < before * 0.7
    assert ask(settings).rows[0]["requests"] == (events.times >= MARCH + DAY).sum() + 1
    assert sql(
        settings, f"SELECT count(DISTINCT start) FROM pieces WHERE level = {Level.HOUR:d} AND start < {MARCH + 6 * DAY}"
    ) == [(48,)]
