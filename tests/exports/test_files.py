"""Parquet and JSON Lines, read back with the sketch library and checked against the events themselves."""

import json
import subprocess
import sys
from base64 import b64decode
from collections import Counter
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow.parquet as pq
import pytest
from datasketches import hll_sketch, hll_union, kll_floats_sketch

from logsketch.config.atomic_write import atomic_write
from logsketch.config.errors import LogsketchError
from logsketch.config.settings import Settings
from logsketch.config.sketching import Retention, Sketches
from logsketch.sketches.events import MISSING
from logsketch.sketches.store.store import Store
from logsketch.sketches.store.upkeep import compact_all
from support.hostile import HOSTILE
from support.programs import logsketch, query
from support.traffic import at, random_events, save, some_events

START, END = at("2025-03-28"), at("2025-04-02")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Two hosts, over a change of month and of the clocks."""
    store = tmp_path_factory.mktemp("store")
    parts = [random_events(seed, 8000, START, END, routes=3) for seed in (1, 2)]
    for host, events in zip(("web1", "web2"), parts, strict=True):
        save(Settings(store=store, host=host), events)
    with Store.create(Settings(store=store)) as opened:
        compact_all(opened, Settings(store=store), END + 90 * 86400)
    return store, parts[0].concatenate(parts)


def export(store, path, *options, visitors=("--with-visitors",)):
    logsketch("export", "--store", store, "--to", path, "--timezone", "UTC", *visitors, *options)
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_every_event_is_in_exactly_one_row(fleet, tmp_path):
    store, events = fleet
    rows = export(store, tmp_path / "all.parquet")
    names = ("source", "vhost", "route", "status", "bot")
    assert list(rows[0])[:8] == ["period_start", "period_end", "host", *names]
    found = Counter()
    for row in rows:
        found[row["period_start"].timestamp(), *(row[name] for name in names)] += row["requests"]
    hours = (events.times // 3600 * 3600).tolist()
    assert found == Counter(zip(hours, *(events.dimensions[name].tolist() for name in names), strict=True))
    assert sum(row["requests"] for row in rows if row["host"] == "web1") == 8000
    assert sum(row["size_bytes_sum"] for row in rows) == events.measures["size"].sum()
    assert (tmp_path / "all.parquet").stat().st_mode & 0o007 == 0


@pytest.mark.parametrize("keyed", [False, True])
def test_unasked_visitors_are_written_only_if_they_are_keyed(tmp_path, keyed):
    (tmp_path / "secret").write_text("a long secret of the site's own")
    sketches = Sketches(secret_file=tmp_path / "secret" if keyed else None)
    save(Settings(store=tmp_path / "store", sketches=sketches), some_events([START], visitors=[1]))
    (row,) = export(tmp_path / "store", tmp_path / "a.jsonl", visitors=())
    assert ("visitors_hll" in row) == keyed


def test_the_sketches_merge_in_the_library(fleet, tmp_path):
    store, events = fleet
    union, durations = hll_union(14), kll_floats_sketch(200)
    for row in export(store, tmp_path / "all.jsonl", "--grain", "day", "--by", "status"):
        union.update(hll_sketch.deserialize(b64decode(row["visitors_hll"])))
        durations.merge(kll_floats_sketch.deserialize(b64decode(row["duration_microseconds_kll"])))
    exact = events.measures["duration"][events.measures["duration"] != MISSING]
    assert union.get_estimate() == pytest.approx(len(set(events.visitors.tolist())), rel=0.025)
    assert (durations.n, durations.get_max_value()) == (len(exact), np.float32(exact.max()))
    assert np.mean(exact <= durations.get_quantile(0.9, True)) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(("grain", "length"), [("day", 10), ("month", 7)])
def test_periods_are_those_of_the_time_zone_and_a_range_cuts_them(fleet, tmp_path, grain, length):
    store, events = fleet
    options = ["--timezone", "Europe/Berlin", "--since", "2025-03-29T12:00", "--where", "status=404", "--by", "status"]
    rows = export(store, tmp_path / "some.jsonl", "--grain", grain, *options)
    wanted = (events.times >= at("2025-03-29T11:00")) & (np.array(events.dimensions["status"].tolist()) == "404")
    local = (datetime.fromtimestamp(time, ZoneInfo("Europe/Berlin")) for time in events.times[wanted].tolist())
    assert {row["period_start"][:length]: row["requests"] for row in rows} == Counter(
        time.isoformat()[:length] for time in local
    )
    assert rows[0]["period_start"] == "2025-03-29T12:00:00+01:00"
    assert "2025-04-01T00:00:00+02:00" in [row["period_end"] for row in rows]


def test_busy_days_whose_hours_are_gone_are_written_as_days(tmp_path):
    settings = Settings(store=tmp_path / "store", retention=Retention(hours="2d"))
    save(settings, some_events([START + 3600, START + 7200] * 20_000 + [END]))
    with Store.create(settings) as store:
        compact_all(store, settings, END + 7200)
    rows = export(settings.store, tmp_path / "old.parquet")
    assert [(row["period_start"].timestamp(), row["period_end"].timestamp(), row["requests"]) for row in rows] == [
        (START, START + 86400, 40_000),
        (END, END + 3600, 1),
    ]


@pytest.mark.parametrize("name", ["text.parquet", "text.jsonl"])
def test_hostile_text_is_kept_and_what_is_not_recorded_is_null(tmp_path, name):
    save(Settings(store=tmp_path / "store"), some_events([START] * len(HOSTILE), route=HOSTILE))
    rows = export(tmp_path / "store", tmp_path / name)
    assert {row["route"] for row in rows} == set(HOSTILE)
    assert {(row["vhost"], row["visitors_hll"], row["duration_microseconds_kll"]) for row in rows} == {(None,) * 3}


def test_a_measure_that_appears_late_has_its_columns_from_the_start(tmp_path):
    late = some_events([END], "app")
    late.measures["rows"] = np.array([2500])
    save(Settings(store=tmp_path / "store"), some_events([START], "app"), late)
    rows = export(tmp_path / "store", tmp_path / "app.parquet", "--dataset", "app")
    assert [(row["period_start"], row["rows_thousandths_sum"]) for row in rows] == [
        (datetime.fromtimestamp(START, UTC), None),
        (datetime.fromtimestamp(END, UTC), 2500),
    ]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "kept.jsonl"
    path.write_text("old")
    with (
        pytest.raises(LogsketchError, match=r"kept\.jsonl: cannot write the file: No space"),
        atomic_write(path) as file,
    ):
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


def test_snapshots_and_openmetrics_are_reached(fleet, tmp_path):
    store, events = fleet
    logsketch("export", "--store", store, "--to", tmp_path / "all.lsk")
    logsketch("merge", "--store", tmp_path / "copy", tmp_path / "all.lsk")
    assert query(tmp_path / "copy")[0]["requests"] == len(events)
    logsketch("export", "--store", store, "--to", tmp_path / "old.om", "--until", "2025-03-29", "--label", "job=web")
    assert 'job="web"' in (tmp_path / "old.om").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--to out.parqet", "did you mean '.parquet'?"),
        ("--to out.lsk --since 7d", "--since does not go with .lsk"),
        ("--to out.om --where status=200", "--where does not go with .om"),
        ("--to out.om --label job", "write it like job=web"),
        ("--to out.jsonl --grain daily", "--grain: unknown grain 'daily'"),
        ("--to out.jsonl --by day", "choose with --grain"),
        ("--to out.jsonl --by rout", "did you mean 'route'?"),
    ],
)
def test_wrong_usage_is_explained_and_writes_nothing(fleet, tmp_path, options, message):
    assert message in logsketch("export", "--store", fleet[0], *options.split(), status=2, cwd=tmp_path).stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("library", "target", "extra"),
    [("pyarrow", "out.parquet", "parquet"), ("psycopg", "postgresql://127.0.0.1:0/none", "postgresql")],
)
def test_a_missing_extra_is_named(fleet, tmp_path, library, target, extra):
    without = f"import sys; sys.modules[{library!r}] = None; from logsketch.cli.main import main; main()"
    command = [sys.executable, "-c", without, "export", "--store", fleet[0], "--to", target]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1
    assert f"pip install '.[{extra}]'" in done.stderr


@pytest.mark.parametrize(("stored_in", "midnight"), [("Asia/Kolkata", "00:00"), ("UTC", "00:30")])
def test_a_day_in_a_half_hour_zone_has_just_the_events_between_its_ends(tmp_path, stored_in, midnight):
    events = random_events(1, 30_000, at("2025-03-28T17:00"), at("2025-03-28T20:00"), routes=3)
    save(Settings(store=tmp_path / "store", timezone=stored_in), events)
    options = ("--timezone", "Asia/Kolkata", "--grain", "day", "--by", "host")
    first, second = export(tmp_path / "store", tmp_path / "days.jsonl", *options)
    assert first["period_end"] == second["period_start"] == f"2025-03-29T{midnight}:00+05:30"
    before = int((events.times < datetime.fromisoformat(first["period_end"]).timestamp()).sum())
    assert (first["requests"], second["requests"]) == (before, len(events) - before)
