"""What a caller can ask of the parser beyond the stored columns, or in place of them."""

from ipaddress import ip_network

import pytest

from logsketch.config.errors import UsageError
from logsketch.config.settings import Settings
from logsketch.config.sources import Source
from logsketch.tailer.parsing import Context, End, Parsers
from support.parsing import MODIFIED, NOON, as_bytes, only, read, rows_of

T = "[10/Mar/2026:12:00:00 +0000]"
SOURCE = Source(name="test", paths=(), timezone="UTC")


def request(client="192.0.2.9", target="/a", user="-"):
    return f'{client} - {user} {T} "GET {target} HTTP/1.1" 200 5 "-" "curl/8.5.0"'


def parse(lines, **wanted):
    log = as_bytes(lines)
    return Parsers(Settings(), **wanted).for_file(SOURCE, log, "test.log", MODIFIED).parse(log, Context(), End.FINAL)


def test_personal_dimensions_come_only_when_they_are_named():
    line = request(target="/users/17?token=1", user="ann")
    personal = {"client": "192.0.2.9", "network": "192.0.2.0/24", "path": "/users/17", "user": "ann"}
    personal["agent"] = "curl/8.5.0"
    assert rows_of(*parse(line, only=personal).events) == [{"source": "test", "time": NOON, **personal}]
    assert not personal.keys() & only(line).keys()


def test_each_column_alone_is_what_it_is_among_all():
    for line in (request(), "2026-03-10 12:00:00,000 ERROR [main] a.B - no\na.TopError\n\tat a.B.c(B.java:1)"):
        whole = only(line)
        for name in whole.keys() - {"source", "time"}:
            (row,) = rows_of(*parse(line, only={"visitors" if name == "visitor" else name}).events)
            assert row[name] == whole[name]


def test_clients_and_networks_are_written_as_usual():
    clients = ["192.0.2.9", "2001:db8:1:2::9", "192.0.2.9", "10.0.0.255"]
    lines = [*map(request, clients), request("Host.Example"), request("::ffff:192.0.2.9")]
    rows = rows_of(*parse(lines, only={"client", "network"}).events)
    networks = [str(ip_network(f"{client}/{48 if ':' in client else 24}", strict=False)) for client in clients]
    assert [row["client"] for row in rows] == [*clients, "host.example", "192.0.2.9"]
    assert [row["network"] for row in rows] == [*networks, None, "192.0.2.0/24"]


@pytest.mark.parametrize(
    "events",
    [
        [request() + "\r\n", request(target="/b") + "\n"],
        ["2026-03-10 12:00:00,000 \x1b[31mERROR\x1b[m [main] a.B - no\n\tat a.B.c(B.java:1)\n"] * 2,
        ['{"@timestamp":"2026-03-10T12:00:00Z",\n "level":"INFO","message":"up"}'] * 2,
    ],
)
def test_spans_are_the_events_bytes(events):
    log = b"\n" + "".join(events).encode()
    assert [log[start:end].decode() for start, end in parse(log, spans=True).spans[0]] == events


@pytest.mark.parametrize("given", [None, '%h %l %u %t "%m %U%q %H" %>s %b "-" "%{User-Agent}i"'])
def test_a_query_parameter_as_a_dimension(given):
    targets = {
        "/a?utm_campaign=spring": "spring",
        "/a?x=1&utm_campaign=big+sale%21&y=2": "big sale!",
        "/a?not_utm_campaign=1": None,
        "/a?utm_campaign=": None,
        "/a": None,
    }
    reading = read([request(target=target) for target in targets], format=given, dimensions={"app": "?utm_campaign"})
    assert reading.column("app") == list(targets.values())
    assert set(reading.column("route")) == {"/a"}


def test_a_parameter_needs_a_query_string():
    with pytest.raises(UsageError, match="logs no query string"):
        read([], format="%d %p %m%n", dimensions={"campaign": "?utm_campaign"})


def test_a_sources_own_message_and_origin_take_the_place_of_the_built_in_ones():
    lines = ["2026-03-10 12:00:00,000 eu sale failed", "java.io.IOException: no", "\tat com.shop.Cart.pay(Cart.java:1)"]
    row = only(lines, format="%d %X{region} %X{kind} %m%n", dimensions={"origin": "%X{region}", "message": "%X{kind}"})
    assert (row["origin"], row["message"], row["exception"]) == ("eu", "sale", "java.io.IOException")
