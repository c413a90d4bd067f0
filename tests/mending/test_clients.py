"""`query --from-logs` by client, whose rows stay in arrays, against plain counting of the lines that the test wrote."""

import csv
import json
from collections import Counter, defaultdict
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_network
from random import Random
from statistics import median_low

import pytest

import logsketch as library
from support.programs import logsketch

NAMES = ["=sum.example", "b.example", "a.example", None]


def clients_of(random, count):
    """IPv6 addresses have runs of zeros of every length and place."""
    sixes = ([random.choice([0, 0, 1, 0xAB, 0xF00, 0xFE80]) for _ in range(8)] for _ in range(count))
    return [
        *(IPv4Address(bytes(random.choices([0, 9, 10, 99, 100, 255], k=4))) for _ in range(count)),
        *(IPv6Address(":".join(f"{group:x}" for group in groups)) for groups in sixes),
    ]


@pytest.fixture
def logged(site, small_segments):
    """Each line's client and size."""
    random = Random(1)
    clients = clients_of(random, 20_000)
    sizes = [0, 7, 1000, 1001, 20_030, 10**12]
    events = [(client, random.choice(sizes)) for client in [*clients, *clients[:2000], *NAMES * 50]]
    random.shuffle(events)
    line = '{} - - [10/Mar/2026:12:00:00 +0000] "GET / HTTP/1.1" 200 {}\n'.format
    (site / "shop.log").write_text("".join(line(getattr(each, "exploded", each) or "-", size) for each, size in events))
    site.ingest("shop.log", log_format="common")
    return events


def expected(events):
    """The heaviest first; then addresses by number, names, and the lines with no client."""

    def place(client):
        if isinstance(client, IPv4Address | IPv6Address):
            return 0, int(client) | (0xFFFF << 32) * (client.version == 4)
        return (1, client) if client else (2,)

    counts, sizes = Counter(client for client, _ in events), Counter()
    for client, size in events:
        sizes[client] += size
    ordered = sorted(counts, key=lambda client: (-counts[client], place(client)))
    return [{"client": each and str(each), "requests": counts[each], "bytes": sizes[each]} for each in ordered]


def test_every_form_has_every_client_in_order(site, logged):
    rows = expected(logged)
    command = ["query", "--store", site.store_path, "--from-logs", "--by", "client", "--columns", "requests,bytes"]
    assert json.loads(logsketch(*command, "--output", "json").stdout) == rows
    cells = [{name: str("" if cell is None else cell).replace("=", "'=") for name, cell in row.items()} for row in rows]
    assert list(csv.DictReader(logsketch(*command, "--output", "csv").stdout.splitlines())) == cells


def test_filters_sorting_pivots_and_networks(site, logged):
    def ask(*names, **options):
        found = library.query(store=site.store_path, from_logs=True, columns="requests,bytes", **options)
        return [{name: row[name] for name in (*names, "requests", "bytes")} for row in found.rows]

    rows = expected(logged)
    assert ask("client", by="client", sort="bytes:asc", top=50) == sorted(rows, key=lambda row: row["bytes"])[:50]
    some = [*rows[:6], *rows[-2:]]
    where = "client=" + ",".join((row["client"] or "(none)") for row in reversed(some))
    assert ask("client", by="client", where=where) == some
    assert sorted(ask("client", by="client", where=where, pivot="status"), key=some.index) == some
    assert ask(where=where.replace("=", "!=", 1))[0]["requests"] == len(logged) - sum(row["requests"] for row in some)
    networks = Counter(
        None if client in NAMES else str(ip_network((client, 24 if client.version == 4 else 48), strict=False))
        for client, _ in logged
    )
    assert {row["network"]: row["requests"] for row in ask("network", by="network")} == networks


def test_quantiles_follow_their_clients_when_workers_are_merged(site, logged):
    sizes = defaultdict(list)
    for client, size in logged:
        sizes[client and str(client)].append(size)
    ask = partial(library.query, store=site.store_path, from_logs=True, by="client", columns="size_p50,size_min")
    assert {row["client"]: (row["size_p50"], row["size_min"]) for row in ask().rows} == {
        client: (median_low(own), min(own)) for client, own in sizes.items()
    }
    assert ask(where="client=192.0.2.1").rows == []
