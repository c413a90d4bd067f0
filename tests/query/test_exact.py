"""The same engine on a stream of events, against DuckDB."""

import pickle
from datetime import datetime

import pytest

from logsketch.config.times import DAY, HOUR
from logsketch.sketches.query import exact, external_sort, recording
from logsketch.sketches.query.request import parse_query
from support.traffic import at

START = at("2026-03-28T00:00")
FIGURES = ("requests", "bytes", "visitors", "duration_p50", "duration_p99", "duration_under_0.1")


@pytest.fixture
def ask(today, tmp_path, monkeypatch):
    """With so little memory that everything goes through files, and in two processes' worth of parts."""
    monkeypatch.setattr(recording, "_IN_MEMORY", 10_000)
    monkeypatch.setattr(external_sort, "_BAND", 1000)
    monkeypatch.setattr(external_sort, "RUN", 20_000)
    monkeypatch.setattr(external_sort, "_STRIDE", 64)

    def answer(**options):
        query = parse_query(**{"timezone": "UTC"} | options)
        parts = [exact.ExactAnswer(query, tmp_path) for _ in range(2)]
        for block, start in enumerate(range(0, len(today.events), 7000)):
            parts[block % 2].add(today.events.take(slice(start, start + 7000)))
        parts[0].merge(pickle.loads(pickle.dumps(parts[1])))
        return parts[0].answer(totals=True)

    return answer


def test_rows_pivots_and_totals_are_exact(ask, today):
    found = ask(by="day,browser", pivot="host", where="route!~/page/1.*", under=0.1, timezone="Asia/Kolkata")
    levels = [(found.rows, "day,browser,host"), (found.row_totals, "day,browser"), (found.column_totals, "host")]
    for rows, names in [*levels, ([found.total], "")]:
        by = names.split(",") if names else []
        truth = today.truth(by, "route NOT LIKE '/page/1%'", zone="Asia/Kolkata")
        assert len(rows) == len(truth)
        for row in rows:
            assert not row.estimated
            true = truth[today.key(row, by)]
            assert [row[name] for name in FIGURES] == pytest.approx([true[name] for name in FIGURES], rel=1e-12)


def test_comparisons_intersections_and_times_are_exact(ask, today):
    since, until = START + DAY + 18 * HOUR, START + DAY + 20 * HOUR
    columns = "requests_previous,visitors_returning,visitors_also,first_seen,duration_logged"
    found = ask(by="route", top=5, since="2026-03-29T18:00", until="2026-03-29T20:00", compare=True,
                returning="1h", also="status=503", columns=columns)  # fmt: skip
    truth, before = (
        today.truth(["route"], since=since, until=until),
        today.truth(["route"], "true", since - 2 * HOUR, since),
    )
    inside = f"time >= {since} AND time < {until}"
    for row in found.rows:
        timed = today.truth(["route"], "duration IS NOT NULL", since, until)[row["route"],]["requests"]
        assert row["duration_logged"] == timed / row["requests"]
        assert row["requests_previous"] == before[row["route"],]["requests"]
        assert datetime.fromisoformat(row["first_seen"]).timestamp() == truth[row["route"],]["first"]
        for name, others in (
            ("returning", f"time >= {since - HOUR} AND time < {since}"),
            ("also", f"{inside} AND status = '503'"),
        ):
            sql = f"SELECT count(DISTINCT visitor) FROM events WHERE {inside} AND route = ?"
            sql += f" AND visitor IN (SELECT visitor FROM events WHERE {others})"
            assert (row[f"visitors_{name}"],) == today.db.execute(sql, [row["route"]]).fetchone()


@pytest.mark.parametrize("sort", [None, "requests:asc", "bytes", "visitors:asc", "duration_p99", "duration_mean:asc"])
@pytest.mark.parametrize("top", [None, 7])
def test_rows_from_arrays_are_those_of_the_general_way(ask, monkeypatch, sort, top):
    options = {"by": "browser,status,referrer", "sort": sort, "top": top, "until": "2026-03-28T12:00"}
    listed = ask(**options)
    monkeypatch.setattr(exact, "can_list", lambda _: False)
    general = ask(**options)
    assert len(general.rows) >= 7
    assert (listed.rows, listed.total, listed.groups) == (general.rows, general.total, general.groups)
