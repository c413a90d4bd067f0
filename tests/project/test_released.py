"""What a release stored opens with the same answers. Add a folder for each new format, and never change an old one."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from support.programs import logsketch, query

FORMATS = sorted(Path(__file__).with_name("released").iterdir())
LOG_FORMAT = '%h %l %u %t "%r" %>s %O "%{Referer}i" "%{User-Agent}i" %D'


def assert_same_answers(store, released):
    for question, rows in json.loads((released / "answers.json").read_text()).items():
        found = query(store, *question.split())
        assert len(found) == len(rows), question
        for got, row in zip(found, rows, strict=True):
            # KLLs merge at random, so a quantile is the same only within its bound.
            quantiles = {name: pytest.approx(value, rel=0.016) for name, value in row.items() if value and "_p" in name}
            assert {name: got[name] for name in row} == row | quantiles, question


@pytest.mark.parametrize("released", FORMATS, ids=lambda folder: folder.name)
def test_a_released_store_answers_alike_and_remembers_what_it_read(tmp_path, released):
    shutil.copy(released / "logsketch.db", tmp_path)
    assert_same_answers(tmp_path, released)
    logsketch("ingest", released / "access.log.gz", "--format", LOG_FORMAT, "--host", "one", "--store", tmp_path)
    assert_same_answers(tmp_path, released)


@pytest.mark.parametrize("released", FORMATS, ids=lambda folder: folder.name)
def test_a_released_snapshot_answers_alike(tmp_path, released):
    logsketch("merge", released / "snapshot.lsk", "--store", tmp_path)
    assert_same_answers(tmp_path, released)


@pytest.mark.parametrize("released", FORMATS, ids=lambda folder: folder.name)
def test_the_same_visitors_hash_alike_in_a_later_release(tmp_path, released):
    shutil.copy(released / "logsketch.db", tmp_path)
    (before,) = query(tmp_path)
    lines = gzip.decompress((released / "access.log.gz").read_bytes()).replace(b"/2026:", b"/2025:")
    (tmp_path / "again.log").write_bytes(lines)
    logsketch("ingest", tmp_path / "again.log", "--format", LOG_FORMAT, "--host", "one", "--store", tmp_path)
    (after,) = query(tmp_path)
    assert (after["requests"], after["visitors"]) == (before["requests"] + lines.count(b"\n"), before["visitors"])


@pytest.mark.parametrize("released", FORMATS, ids=lambda folder: folder.name)
def test_a_log_that_has_grown_goes_on_from_a_released_position(tmp_path, released):
    shutil.copy(released / "logsketch.db", tmp_path)
    (before,) = query(tmp_path)
    lines = gzip.decompress((released / "access.log.gz").read_bytes()).splitlines(keepends=True)
    (tmp_path / "grown.log").write_bytes(b"".join([*lines, lines[0], b"no request\n", lines[1]]))
    done = logsketch("ingest", tmp_path / "grown.log", "--format", LOG_FORMAT, "--host", "one", "--store", tmp_path)
    assert query(tmp_path)[0]["requests"] == before["requests"] + 2
    assert f"line {len(lines) + 2}," in done.stderr
