"""`lines` and `query --from-logs`, against the lines that the test wrote."""

import gzip
import json
import os
import pty
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from random import Random
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import duckdb
import pytest

import logsketch as library
from logsketch.cli import log_endpoints
from logsketch.config.errors import LogsketchError, UsageError
from logsketch.sketches.query.request import parse_query
from logsketch.sketches.store.store import Store
from logsketch.tailer.ledger import index
from logsketch.tailer.reread import parts
from logsketch.tailer.reread.logs import known_logs
from support.mending import START, iso, request, write
from support.programs import LOGSKETCH, logsketch
from support.tailing import app_line, compress, real_daemon

RELEASED = Path(__file__).parents[1] / "project/released/1"


def traffic(count, first=0, seed=1):
    """A request every ten seconds, logged up to a minute out of order."""
    random = Random(seed)
    return [
        request(START + 10 * number - random.randrange(60), number, status=random.choice([200] * 9 + [503]))
        for number in range(first, first + count)
    ]


def texts(requests):
    return [each.text for each in sorted(requests, key=lambda each: each.time)]


def lines(site, dataset="access", **options):
    return library.lines(dataset, store=site.store_path, timezone="UTC", **options)


@pytest.mark.parametrize("limit", [0, 7])
@pytest.mark.parametrize("packing", [None, "gz", "zip"])
def test_the_matching_lines_of_several_logs_oldest_first(site, small_segments, packing, limit):
    shop, blog = traffic(3000), [each._replace(time=each.time + 5) for each in traffic(1000, 700, seed=2)]
    write(site / "shop.log", shop), write(site / "blog.log", blog)
    site.ingest(".")
    if packing:
        compress((site / "shop.log").rename(site / "shop.log.1"), packing)
    since, until = START + 6000, START + 24_000
    wanted = [each for each in shop + blog if each.status == 503 and since <= each.time < until]
    found = lines(site, where="status=503", since=iso(since), until=iso(until), limit=limit)
    times = {each.text: each.time for each in wanted}
    assert [times[text] for text in found.lines] == sorted(times.values())[: limit or None]
    assert len(set(found.lines)) == (limit or len(wanted)) and (found.notes, found.more) == ([], bool(limit))


def test_a_minute_is_found_without_reading_the_rest_even_past_a_wild_date(site, small_segments, monkeypatch):
    monkeypatch.setattr(index, "MOST_SEGMENTS", 16)
    requests = traffic(6000)
    requests[100] = requests[100]._replace(time=START + 10**8)
    write(site.log, requests)
    site.ingest("access.log")
    with Store.open(site.store_path) as store, store.read() as tx:
        assert 8 <= len(known_logs(tx)[0].segments) <= 17
    sizes, read = [], parts.PartReader.read
    monkeypatch.setattr(parts.PartReader, "read", lambda *given: sizes.append(given[1].size) or read(*given))
    found = lines(site, since=iso(START + 30_000), until=iso(START + 30_060), limit=0).lines
    assert found == texts(each for each in requests if START + 30_000 <= each.time < START + 30_060)
    assert 0 < sum(sizes) < site.log.stat().st_size / 4


def test_an_event_comes_with_its_stack_trace(site):
    trace = b"a.Failure: no\n\tat a.Cart.total(Cart.java:12)\nCaused by: a.Root: why\n"
    site.log.write_bytes(app_line(0) + app_line(1, "ERROR") + trace + app_line(2, "ERROR") + app_line(3))
    site.ingest("access.log", timezone="Asia/Tokyo")
    found = lines(site, "app", where="root_cause=a.Root", since="2026-03-10T03:00", until="2026-03-10T03:01")
    assert found.lines == [(app_line(1, "ERROR") + trace).decode()[:-1]]


@pytest.mark.parametrize("move", ["archive", "olddir", "ingested elsewhere", "copytruncate"])
def test_a_log_is_found_where_it_has_gone(site, tmp_path, move):
    write(site.log, requests := traffic(200))
    site.ingest("access.log")
    if move == "archive":
        os.utime(site.log, (1e9, 1e9))
        logsketch("ingest", site.log, "--store", site.store_path, "--archive", "kept", cwd=tmp_path)
    elif move == "olddir":
        (site / "old").mkdir()
        compress(site.log.rename(site / "old/access.log-20260310"), "xz")
    elif move == "copytruncate":
        shutil.copy(site.log, site / "access.log.1")
        site.log.write_bytes(b"")
    else:
        site.ingest(compress(site.log.rename(tmp_path / "saved")))
    assert lines(site, limit=0) == (texts(requests), [], False)


def test_the_range_that_has_no_logs_is_named(site):
    write(site / "access.log.1", [request(START + 600), request(START + 4000)])
    write(site.log, kept := [request(START + 9000)])
    site.ingest(".")
    (site / "access.log.1").unlink()
    found = lines(site)
    assert found.lines == texts(kept) and "2026-03-10T00:10+00:00 to 2026-03-10T01:07+00:00" in found.notes[0]
    assert lines(site, since=iso(START + 7200)).notes == []
    assert library.query(store=site.store_path, from_logs=True).notes == library.lines(store=site.store_path).notes


def test_control_characters_are_harmless_on_a_terminal_and_untouched_in_a_pipe(site):
    site.log.write_bytes(event := app_line(0).replace(b"item", b"\x1b]0;x\x07 \xff \xc2\x9b") + b"\tat a.B(B.java:1)\n")
    site.ingest("access.log")
    command = [LOGSKETCH, "lines", "app", "--store", site.store_path]
    assert subprocess.run(command, capture_output=True).stdout == event
    screen, terminal = pty.openpty()
    subprocess.run(command, stdout=terminal, check=True)
    assert rb"\x1b]0;x\x07 \xff \x9b 0" + b"\r\n\tat a.B" in os.read(screen, 1 << 16)
    os.close(screen), os.close(terminal)


def test_a_log_that_the_first_release_read_is_indexed_once(tmp_path):
    (store := tmp_path / "store").mkdir()
    shutil.copy(RELEASED / "logsketch.db", store)
    shutil.copy(RELEASED / "access.log.gz", tmp_path)
    logsketch("ingest", tmp_path / "access.log.gz", "--store", store)
    logged = gzip.decompress((RELEASED / "access.log.gz").read_bytes()).decode().splitlines()
    assert sorted(library.lines(store=store, limit=0, where="source=access").lines) == sorted(logged)
    with Store.open(store) as opened, opened.read() as tx:
        assert all(log.is_indexed for log in known_logs(tx) if log.position.source == "access")


def test_figures_by_client_equal_duckdbs_and_nothing_is_stored(site, small_segments):
    write(site.log, requests := traffic(4000))
    site.ingest("access.log")
    before = (site.store_path / "logsketch.db").read_bytes()
    table = duckdb.connect()
    table.execute("CREATE TABLE log AS SELECT unnest(?) client, unnest(?) size, unnest(?) status", [
        [getattr(each, name) for each in requests] for name in ("client", "size", "status")
    ])  # fmt: skip
    exact = table.sql(
        "SELECT client, count(*), sum(size), quantile_disc(size, 0.9) FROM log WHERE status = 200 GROUP BY 1"
    )
    found = library.query(store=site.store_path, from_logs=True, by="client", where="status=200").rows
    assert {(row["client"], row["requests"], row["bytes"], row["size_p90"]) for row in found} == set(exact.fetchall())
    assert (site.store_path / "logsketch.db").read_bytes() == before


def test_networks_paths_and_autonomous_systems(site, tmp_path):
    write(site.log, requests := traffic(500))
    site.ingest("access.log")
    with pytest.raises(LogsketchError, match="ASN database"):
        library.query(store=site.store_path, from_logs=True, by="asn")
    (tmp_path / "asn.mmdb").write_bytes(asn_database(64500, "Example"))
    (config := tmp_path / "logsketch.toml").write_text('[enrich]\nasn = "asn.mmdb"\n')
    found = library.query(store=site.store_path, config=config, from_logs=True, by="asn,network,path").rows
    assert {(row["asn"], row["network"], row["path"]): row["requests"] for row in found} == Counter(
        ("AS64500 Example", "203.0.113.0/24", each.path) for each in requests
    )


def asn_database(number, name):
    """One node, whose branch for addresses from 128.0.0.0 on leads to the only record."""

    def packed(value):
        if isinstance(value, dict):
            return bytes([0xE0 + len(value)]) + b"".join(packed(key) + packed(each) for key, each in value.items())
        if isinstance(value, str):
            return bytes([0x40 + len(value)] if len(value) < 29 else [0x5D, len(value) - 29]) + value.encode()
        return value if isinstance(value, bytes) else b"\xa2" + value.to_bytes(2)

    record = {"autonomous_system_number": number, "autonomous_system_organization": name}
    metadata = {
        "node_count": b"\xc1\1", "record_size": 24, "ip_version": 4, "database_type": "ASN", "languages": b"\0\4",
        "binary_format_major_version": 2, "binary_format_minor_version": 0, "build_epoch": b"\1\2\1", "description": {},
    }  # fmt: skip
    return (
        (1).to_bytes(3) + (17).to_bytes(3) + bytes(16) + packed(record) + b"\xab\xcd\xefMaxMind.com" + packed(metadata)
    )


def test_a_damaged_archive_gives_no_answer(site):
    write(site.log, traffic(2000))
    site.ingest("access.log")
    packed = bytearray(gzip.compress(site.log.read_bytes(), 0))
    packed[-6] ^= 4
    site.log.write_bytes(packed)
    with pytest.raises(LogsketchError, match="cannot be decompressed"):
        library.query(store=site.store_path, from_logs=True)
    assert "cannot be decompressed" in library.lines(store=site.store_path, limit=0).notes[0]


def test_over_http_both_need_the_token(site, tmp_path):
    def get(path, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            with urlopen(Request(f"http://127.0.0.1:{daemon.port}/api/{path}", headers=headers)) as response:
                return json.load(response)
        except HTTPError as error:
            return error.code

    write(site.log, requests := traffic(50))
    with real_daemon(tmp_path / "messages", site.log, "--store", site.store_path) as daemon:
        daemon.await_requests(50)
        token = (site.store_path / "token").read_text().strip()
        assert get("lines") == get("query?from_logs=true") == 401
        assert get("query?from_logs=false")[0]["requests"] == 50
        assert get("lines?limit=0", token) == {"lines": texts(requests), "notes": [], "more": False}
        found = get("query?from_logs&by=client&columns=requests", token)
        assert {row["client"]: row["requests"] for row in found} == Counter(each.client for each in requests)
        assert get("lines?where=nothing=1", token) == get("lines?limit=99999", token) == 400


def test_a_request_is_ended_at_its_limits_and_the_next_one_is_answered(site, monkeypatch):
    def ask(by):
        query = parse_query(by=by, columns="requests", top=1)
        return log_endpoints._in_a_process("asking:ask_logs", site.settings(), query).rows

    line = request(START).line
    site.log.write_bytes(b"".join(line.replace(b"- -", b"- %s" % (b"u%d" % number * 20)) for number in range(400_000)))
    site.ingest("access.log")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    with monkeypatch.context() as patched, pytest.raises(UsageError, match=r"more than 0\.05 seconds"):
        patched.setattr(log_endpoints, "MAX_SECONDS", 0.05)
        ask("status")
    monkeypatch.setattr(log_endpoints, "MAX_MEMORY", 200 << 20)
    with pytest.raises(UsageError, match="more than 200 MB"):
        ask("user,client")
    assert ask("status")[0]["requests"] == 400_000
