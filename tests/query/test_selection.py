"""Reading only the cells that a filter names, and remembering them, changes no answer."""

from dataclasses import replace

import pytest

from logsketch.sketches.query import selection
from logsketch.sketches.query.answer import answer
from logsketch.sketches.query.memo import Memo
from logsketch.sketches.query.request import parse_query
from logsketch.sketches.store.reading import ReadTransaction
from logsketch.sketches.store.store import Store

QUESTIONS = [
    {},
    {"by": "browser"},
    {"by": "hour,status", "top": 2},
    {"by": "host,route", "since": "2026-03-29T17:20"},
    {"by": "method", "also": "status=503"},
]


@pytest.mark.parametrize("world", ["today", "old"])
@pytest.mark.parametrize("where", ["route=/page/2x,/page/5x", "route~/page/[25]x", "status_class=4xx"])
def test_answers_are_those_from_whole_tables(request, monkeypatch, world, where):
    options = {"where": where, "timezone": "UTC", "columns": "visitors,bytes,duration_max"}
    queries = [parse_query(**options, **{"since": "2026-03"} | each) for each in QUESTIONS]
    with Store.open(request.getfixturevalue(world).settings.store) as store:
        monkeypatch.setattr(selection, "_MANY_BYTES", 1 << 60)
        expected = [answer(store, query).rows for query in queries]
        assert all(expected)
        monkeypatch.setattr(selection, "_MANY_BYTES", 0)
        for memo in (Memo(), Memo(50_000), roomy := Memo(1 << 30)):
            assert [answer(store, replace(query, memo=memo)).rows for query in queries] == expected
        if world == "today":
            monkeypatch.delattr(ReadTransaction, "payloads")
            assert answer(store, replace(queries[1], memo=roomy)).rows == expected[1]
