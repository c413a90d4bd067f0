"""Lines in an envelope give the events that they give bare."""

import json
import os
import random
from datetime import UTC, datetime
from itertools import pairwise

import msgspec
import pytest

from logsketch.config.settings import Settings
from logsketch.config.sources import Source
from logsketch.tailer.parsing import MAX_EVENT, Context, End, Mismatch, Parsers
from support.envelopes import CONTAINERS, SYSLOGS, cri, docker, journal, rfc5424, rsyslog, traditional
from support.parsing import MODIFIED, NOON, as_bytes, feed, moment, parser_for, read, rows_of

ALL = (*CONTAINERS, *SYSLOGS)
NOISE = [b"", b"\n", b"\\", b'"', b"\\u12", b"\\ud83d", b"#01", b"\0\0", b"\xff", b"\x1e", b"\x1b[1m", b"{", b"\r"]
TRACE = [
    "a.b.TopError: no",
    "\tat a.b.Shop.pay(Shop.java:1)",
    "Caused by: a.b.RootError",
    "    at a.b.Disk.get(D.java:2)",
]


def when(time, pattern):
    return datetime.fromtimestamp(time, UTC).strftime(pattern)


def request(time=NOON):
    start = f"203.0.113.{time % 7} - - [{when(time, '%d/%b/%Y:%H:%M:%S +0000')}]"
    return [f'{start} "GET /caf\u00e9/\U0001f600 HTTP/1.1" 200 {time % 999} "-" "a \\"b\\" \\\\n"']


def server_error(time=NOON):
    return [f"[{when(time, '%a %b %d %H:%M:%S.000001 %Y')}] [core:error] [pid 1:tid 2] AH00126: Invalid URI"]


def java(time=NOON):
    return [f"{when(time, '%Y-%m-%d %H:%M:%S,000')} ERROR [main] a.b.Shop - failed", *TRACE[: time % 5]]


def java_json(time=NOON):
    record = {"@timestamp": when(time, "%Y-%m-%dT%H:%M:%SZ"), "level": "WARN", "stack_trace": "\n".join(TRACE)}
    return json.dumps(record | {"logger_name": "a.b.Shop", "message": "slow"}, indent=time % 2 or None).split("\n")


def wrapped(envelope, lines, time=NOON, **options):
    return "".join(record for line in lines for record in envelope(line, time, **options)).encode()


def in_order(rows):
    return sorted(rows, key=lambda row: row["time"])


@pytest.mark.parametrize("envelope", ALL)
@pytest.mark.parametrize("write", [request, server_error, java, java_json])
def test_any_format_in_any_envelope(envelope, write):
    lines = [line for time in range(NOON, NOON + 10) for line in write(time)]
    got = read(wrapped(envelope, lines))
    assert (got.rows, got.rejects) == (read(lines).rows, {})


def interleaved(rng, envelope, writers, count):
    """A log of two senders, whose records are shuffled together, and the events that they wrote."""
    queues, events = ([], []), []
    for time in range(NOON, NOON + count):
        lines, sender, size = rng.choice(writers)(time), rng.randrange(2), rng.choice([5, 40, 16384])
        events.append(lines)
        queues[sender].extend(record for line in lines for record in envelope(line, NOON, sender, size))
    turns = rng.sample([0] * len(queues[0]) + [1] * len(queues[1]), sum(map(len, queues)))
    return "".join(queues[sender].pop(0) for sender in turns).encode(), events


def read_with_restarts(parsers, log, cuts):
    """Each piece gets a new parser, which knows only the stored context, as after a crash."""
    rows, rejects, offset, stored = [], 0, 0, msgspec.msgpack.encode(Context())
    for stop, end in [*((cut, End.OPEN) for cut in cuts), (len(log), End.FINAL)]:
        parser = parsers.for_file(SOURCE, log, "test.log", MODIFIED)
        parsed = parser.parse(log[offset:stop], msgspec.msgpack.decode(stored, type=Context), end)
        offset, stored = offset + parsed.consumed, msgspec.msgpack.encode(parsed.context)
        rows += [row for events in parsed.events for row in rows_of(events)]
        rejects += parsed.rejects.total()
    assert (offset, parsed.context.line, parsed.context.counted) == (len(log), log.count(b"\n"), ())
    return in_order(rows), rejects


SOURCE = Source(name="test", paths=(), timezone="UTC")


@pytest.fixture(scope="module")
def parsers():
    return Parsers(Settings(), spans=True)


@pytest.mark.parametrize("envelope", [docker, cri, rsyslog])
@pytest.mark.parametrize("writers", [[request], [java], [java_json], [request, java], [request, server_error]])
@pytest.mark.parametrize("steps_back", [32, 0])
def test_interleaved_senders_are_exact_wherever_reading_stops(parsers, envelope, writers, steps_back, monkeypatch):
    monkeypatch.setattr("logsketch.tailer.envelopes.streams._STEPS_BACK", steps_back)
    rng = random.Random(f"{envelope.__name__} {writers[-1].__name__} {steps_back}")
    log, events = interleaved(rng, envelope, writers, 16)
    rows = [row for lines in events for row in read_with_restarts(parsers, as_bytes(lines), [])[0]]
    assert read_with_restarts(parsers, log, sorted(rng.sample(range(len(log)), 8))) == (rows, 0)


@pytest.mark.parametrize("envelope", [docker, cri, rsyslog, rfc5424])
@pytest.mark.parametrize(("write", "given"), [(request, "combined"), (java, "log4j")])
def test_a_damaged_log_gives_the_same_in_any_pieces(envelope, write, given):
    parser = parser_for(wrapped(envelope, write()), format=given)
    for seed in range(int(os.environ.get("FUZZ_SECONDS", "1")) * 15):
        rng = random.Random(seed)
        log = interleaved(rng, envelope, [write], 4)[0]
        for at in rng.sample(range(len(log)), 4):
            log = log[:at] + rng.choice(NOISE) + log[at + rng.choice([0, 1, 60]) :]
        cuts = [0, *sorted(rng.sample(range(len(log)), 4)), len(log)]
        whole, pieces = feed(parser, [log]), feed(parser, [log[start:end] for start, end in pairwise(cuts)])
        assert (in_order(pieces.rows), pieces.rejects) == (in_order(whole.rows), whole.rejects), seed
        assert pieces.lines == log.count(b"\n")


@pytest.mark.parametrize("envelope", [docker, cri, rsyslog])
def test_slices_add_up_to_the_whole(envelope):
    rng = random.Random(1)
    parts = [interleaved(rng, envelope, [request, java], 5)[0] for _ in range(12)]
    parser = parser_for(log := b"".join(parts))
    cuts = [0, *(near + parser.boundary(log[near:]) for near in (100, len(log) * 2 // 3)), len(log)]
    sliced = [row for start, end in pairwise(cuts) for row in feed(parser, [log[start:end]]).rows]
    assert sorted(sliced, key=repr) == sorted(read(log).rows, key=repr)


@pytest.mark.parametrize("envelope", [docker, rsyslog, lambda line, time: [line + "\n"]])
def test_a_format_that_first_shows_up_later_reaches_its_dataset(envelope):
    early, late = wrapped(envelope, request() * 3), wrapped(envelope, [*server_error(NOON + 1), *request(NOON + 2)])
    got = feed(parser_for(early), [early, late])
    assert ([row.get("level") for row in in_order(got.rows)], got.rejects) == ([None] * 3 + ["ERROR", None], {})


@pytest.mark.parametrize("envelope", [docker, lambda line, time: [line + "\n"]])
@pytest.mark.parametrize(("requests", "errors"), [(1, 9), (5, 5), (9, 1)])
def test_nginx_with_requests_in_json_and_errors_in_text(envelope, requests, errors):
    record = {"time_iso8601": "2026-03-10T12:00:00+00:00", "remote_addr": "203.0.113.1", "status": "200"}
    served = json.dumps(record | {"request_method": "GET", "request_uri": "/a"})
    got = read(wrapped(envelope, ["2026/03/10 12:00:00 [error] 7#7: *1 open() failed"] * errors + [served] * requests))
    assert (got.column("status").count("200"), got.column("level").count("ERROR"), got.rejects) == (
        requests,
        errors,
        {},
    )


@pytest.mark.parametrize("envelope", [docker, rsyslog, lambda line, _: [f"{line}\n"]])
@pytest.mark.parametrize("source", [{}, {"type": "json"}])
@pytest.mark.parametrize("kinds", ["rrm" * 20, "mmmmr" * 20, "m" * 300 + "r" * 900, "r" * 300 + "m", "mmmbrbxm"])
@pytest.mark.parametrize("sampled", [1, None])
def test_requests_and_messages_that_are_both_in_json(envelope, source, kinds, sampled):
    records = {
        "r": {"remote_addr": "203.0.113.1", "request": "GET /a HTTP/1.1", "status": 200},
        "m": {"level": "INFO", "logger_name": "a.b.Shop", "message": "paid"},
        "b": {"message": "no level"},
        "x": {"job": "unknown"},
    }
    log = [wrapped(envelope, [json.dumps({"timestamp": "2026-03-10T12:00:00Z"} | records[kind])]) for kind in kinds]
    got = feed(parser_for(b"".join(log[:sampled]), **source), log if len(log) < 10 else [b"".join(log)])
    assert not got.rejects
    assert len(got.rows) == len(kinds)
    assert got.column("status").count("200") == kinds.count("r")
    assert got.column("logger").count("a.b.Shop") == kinds.count("m")


@pytest.mark.parametrize("kinds", ["rrmrrmrr" * 5, "mmrm" * 10, "r" * 2000 + "mrm" * 10])
def test_json_records_that_share_a_line_are_counted_or_reported(kinds):
    records = {"r": {"remote_addr": "203.0.113.1", "request": "GET /a HTTP/1.1", "status": 200}, "m": {"level": "INFO"}}
    log = "".join(json.dumps({"timestamp": "2026-03-10T12:00:00Z"} | records[kind]) + "\r" for kind in kinds).encode()
    got = feed(parser_for(log[:65536]), [log])
    assert len(got.rows) + got.rejects.total() == len(kinds)


@pytest.mark.parametrize(("indent", "between"), [(None, "\n"), (1, "\n"), (None, "\n, "), (None, ",\n"), (None, "")])
def test_a_json_record_with_only_a_time_counts_however_the_records_are_laid_out(indent, between):
    records = [{"level": "INFO"}] * 30 + [{"job": "unknown"}] + [{"level": "INFO"}] * 30
    texts = [json.dumps({"timestamp": "2026-03-10T12:00:00Z"} | each, indent=indent) + between for each in records]
    blocks = ["".join(part).encode() for part in (texts[:30], texts[30:32], texts[32:])]
    got = feed(parser_for(blocks[0]), blocks)
    assert (len(got.rows), got.rejects.total()) == (len(records), 0)


@pytest.mark.parametrize("source", [{}, {"format": "combined"}, {"type": "apache"}])
def test_a_container_that_has_served_nothing_yet(source):
    early, late = wrapped(cri, ["/docker-entrypoint.sh: ready", *server_error()]), wrapped(cri, request())
    got = feed(parser_for(early, **source), [early, late])
    assert (len(got.rows), got.column("status").count("200"), got.rejects) == (2, 1, {})


@pytest.mark.parametrize("envelope", [docker, cri, rsyslog])
@pytest.mark.parametrize("source", [{}, {"format": "log4j"}])
def test_a_log_that_is_first_seen_with_half_a_record(envelope, source):
    log = wrapped(envelope, java(NOON + 4))
    for length in (9, 45, 70):
        assert feed(parser_for(log[:length], **source), [log[:length], log[length:]]).rows == read(java(NOON + 4)).rows


def test_named_fields_are_for_the_dataset_that_has_them():
    log = wrapped(docker, [*server_error(), request()[0].replace(" HTTP", "?from=mail HTTP")])
    assert read(log, dimensions={"campaign": "?from"}).column("campaign") == ["mail", None]
    with pytest.raises(Mismatch, match="no field 'tenant'"):
        read(log, dimensions={"tenant": "tenant"})


@pytest.mark.parametrize("envelope", [docker, cri, rsyslog])
@pytest.mark.parametrize("source", [{}, {"format": "%t %a %>s"}])
def test_what_fits_no_format_is_refused_and_the_envelope_is_named(envelope, source):
    with pytest.raises(Mismatch, match="inside"):
        parser_for(wrapped(envelope, ["12:00:00 | 7 | who knows"] * 5), **source)


def test_a_format_that_spells_out_the_header_still_reads_it():
    log = wrapped(traditional, ["203.0.113.1 200"])
    assert read(log, format="%{%b %d %T}t %v shop: %h %>s").column("vhost") == ["web0"]


def test_a_log_that_only_looks_like_syslog_is_read_bare():
    lines = [f"2026-03-10T12:00:00.000+01:00 INFO a.b.Shop: {text}" for text in ["up", "ready", *request()]]
    assert read(lines).column("level") == ["INFO"] * 3


def test_broken_lines_are_rejects_with_their_numbers_and_other_programs_are_passed_over():
    cron = b"Mar 10 12:00:00 web0 CRON[9]: pam_unix(cron:session): session opened\n"
    got = read(wrapped(traditional, request()) + cron + wrapped(traditional, [request()[0][:50], *request()]))
    assert (len(got.rows), got.rejects, [each.line for each in got.samples]) == (2, {"format": 1}, [3])
    got = read(wrapped(cri, request()) + b"garbage\n" + wrapped(cri, ["half a li", *request()]))
    assert (len(got.rows), got.rejects, [each.line for each in got.samples]) == (2, {"format": 2}, [2, 3])


@pytest.mark.parametrize("envelope", [rsyslog, journal])
def test_a_trace_within_one_message(envelope):
    log = b"-- Boot 0123456789abcdef --\n" + wrapped(envelope, ["\n".join(java(NOON + 4))] * 2)
    assert read(log).rows == read(java(NOON + 4) * 2).rows


def test_a_visitor_cannot_split_a_line_with_syslogs_escape():
    lines = [request()[0].replace('"-"', '"https://example.org/#012"')]
    assert read(wrapped(rsyslog, lines)) == read(lines)


@pytest.mark.parametrize("envelope", SYSLOGS)
def test_the_host_can_come_from_the_envelope(envelope):
    log = b"".join(wrapped(envelope, java(NOON + 4), sender=sender) for sender in (1, 0, 1))
    assert read(log, host_from="envelope").column("host") == ["web1", "web0", "web1"]
    assert read(log).column("host") == [None] * 3
    with pytest.raises(Mismatch, match="no syslog headers"):
        read(request(), host_from="envelope")


@pytest.mark.parametrize(
    ("line", "timezone", "expected"),
    [
        ("05:29:59.000 [main] INFO  a.b.Shop - up", None, "2026-03-09T23:59:59Z"),
        ("2026-03-10 05:29:59,000 INFO  [main] a.b.Shop - up", None, "2026-03-09T23:59:59Z"),
        ("2026-03-10 05:29:59,000 INFO  [main] a.b.Shop - up", "Europe/Berlin", "2026-03-10T04:29:59Z"),
    ],
)
def test_a_containers_stamp_gives_the_date_and_zone_that_a_line_lacks(line, timezone, expected):
    log = wrapped(cri, [line], moment("2026-03-10T00:00:01Z"))
    assert read(log, timezone=timezone).column("time") == [moment(expected)]


def test_an_event_waits_for_its_trace_only_until_its_sender_has_paused():
    log = wrapped(cri, java(), sender=1) + wrapped(cri, request())
    parser = parser_for(log)
    assert parser.parse(log, Context(), End.OPEN).accepted == 0
    assert parser.parse(log, Context(), End.QUIET).accepted == 2
    assert parser.parse(log + wrapped(cri, request(), NOON + 5), Context(), End.OPEN).accepted == 3


def test_a_line_that_never_ends_does_not_stop_the_others():
    others = wrapped(cri, request()) * (2 * MAX_EVENT // 150)
    log = cri("never ends", NOON, sender=1, size=5)[0].encode() + others
    parsed = parser_for(log[:5000]).parse(log, Context(), End.OPEN)
    assert (parsed.consumed, parsed.accepted, parsed.rejects) == (len(log), others.count(b"\n"), {"format": 1})


def test_spans_lead_back_to_the_text_as_it_was_logged(parsers):
    first, second = (wrapped(docker, java(NOON + 4), sender=sender, size=30).splitlines(True) for sender in (0, 1))
    log = b"".join(record for pair in zip(first, second, strict=True) for record in pair)
    parser = parsers.for_file(SOURCE, log, "0.log", MODIFIED)
    (spans,) = parser.parse(log, Context(), End.FINAL).spans
    assert [parser.logged_text(log[start:end]) for start, end in spans] == [as_bytes(java(NOON + 4))] * 2


def test_a_context_that_the_first_release_stored_still_decodes():
    assert msgspec.msgpack.decode(b"\x94\x07\xc3\x00\xc0", type=Context) == Context(7, True, 0, None)
