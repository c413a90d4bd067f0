"""Half lines, stack traces, bad lines and formats that change."""

import gzip
import json
from collections import defaultdict
from itertools import count
from random import Random

import pytest

import logsketch
from logsketch.tailer.reading.logfile import LogFile
from support.tailing import Site, Sum, app_line, append, line, lines, sum_of

TRACE = b"java.lang.IllegalStateException: empty\n\tat shop.Cart.total(Cart.java:12)\n"
CAUSE = b"Caused by: java.io.IOException: closed\n\tat shop.Db.read(Db.java:7)\n"
GARBAGE = b"this is not a request\n"
PIPED = '%h|%t|"%r"|%>s|%b'


def piped(numbers):
    return b"".join(b'192.0.2.1|[10/Mar/2026:12:00:00 +0000]|"GET /%d HTTP/1.1"|200|0\n' % number for number in numbers)


def causes(site):
    return {row["root_cause"]: row["events"] for row in site.rows("app", by="root_cause")}


@pytest.mark.parametrize("restart", [False, True])
def test_a_half_written_line_waits_for_its_end(site, restart):
    append(site.log, line(0) + line(1)[:-15])
    assert site.start().poll(3600, turns=2) == sum_of([0])
    if restart:
        site.start()
    append(site.log, line(1)[-15:])
    assert site.poll() == sum_of([0, 1])
    assert site.faults("rejects") == 0


def test_a_last_line_without_a_newline_counts_when_its_file_is_finished(site):
    append(site.log, lines([0, 1])[:-1])
    site.start().poll()
    site.log.rename(site / "access.log.1")
    assert site.poll() == sum_of([0])
    assert site.poll(601) == sum_of([0, 1])


@pytest.mark.parametrize("missing", [1, 8, 60])
@pytest.mark.parametrize("daemon", [False, True])
def test_a_line_that_ingest_met_unfinished_counts_once(site, missing, daemon):
    text = lines(range(5))
    cut = len(lines(range(3))) - missing
    site.log.write_bytes(text[:cut])
    site.ingest("access.log")
    assert missing > 1 or site.stored() == sum_of(range(3))
    append(site.log, text[cut:])
    site.start().poll() if daemon else site.ingest("access.log")
    assert site.stored() == sum_of(range(5))


def test_nuls_at_the_end_are_read_again(site):
    append(site.log, line(0) + bytes(4 << 20))
    assert site.start().poll() == sum_of([0])
    with site.log.open("r+b") as file:
        file.write(lines(range(3)))
    assert site.poll() == sum_of(range(3))
    assert site.faults("rejects") == 0


def test_a_line_longer_than_a_block_is_one_reject(site):
    append(site.log, lines(range(10)) + b"x" * (7 << 20))
    site.start().poll()
    append(site.log, b"x\n" + line(10))
    assert site.start().poll() == sum_of(range(11))
    assert site.faults("rejects") == 1


def test_bytes_that_are_not_utf8_in_lines_and_in_names(site):
    (site / "caf\udce9\x1b.log").write_bytes(line(0).replace(b"curl", b"\xff\xfe") + line(1))
    assert site.start("*.log").poll() == sum_of([0, 1])
    assert site.rows(by="source")[0]["source"].isprintable()


def test_a_wild_date_is_no_position(site):
    append(site.log, line(0).replace(b"2026", b"2036") + line(1, day=20) + line(2, day=1))
    site.start().poll()
    append(site.log, line(3, day=2))
    site.poll()
    assert site.counter() + site.faults("rejects") == 4
    assert len(site.rows(by="day", until="2027")) == 3


def test_the_last_event_appears_without_waiting_for_the_next(site):
    append(site.log, app_line(0, "ERROR") + TRACE + CAUSE)
    site.start().poll(turns=2)
    assert causes(site) == {"java.io.IOException": 1}


@pytest.mark.parametrize("restart", [False, True])
def test_a_trace_that_is_being_written_is_held(site, restart):
    site.log.touch()
    site.start().poll()
    append(site.log, app_line(0) + app_line(1, "ERROR") + TRACE)
    site.poll()
    if restart:
        site.start()
    append(site.log, CAUSE + app_line(2))
    site.poll(turns=2)
    assert causes(site) == {None: 2, "java.io.IOException": 1}


@pytest.mark.parametrize("split", ["pause", "restart", "rotation"])
def test_the_rest_of_a_trace_is_never_another_event(site, split):
    append(site.log, app_line(0, "ERROR") + TRACE)
    site.start().poll(turns=2)
    if split == "restart":
        site.start()
    if split == "rotation":
        site.log.rename(site / "access.log.1")
    append(site.log, CAUSE)
    site.poll(turns=2)
    append(site.log, app_line(1))
    site.poll(turns=2)
    assert sum(causes(site).values()) == 2


def test_the_last_event_of_a_fresh_archive_is_not_held(site):
    site.start().poll()
    (site / "access.log.1.gz").write_bytes(gzip.compress(app_line(0) + app_line(1)))
    site.poll(0)
    assert causes(site) == {None: 2}


def test_traces_stay_whole_across_blocks(site):
    append(site.log, b"".join(app_line(number, "ERROR") + TRACE + CAUSE for number in range(40_000)))
    site.start().poll(turns=2)
    assert causes(site) == {"java.io.IOException": 40_000}


def test_bad_lines_are_counted_at_once_and_few_are_shown(site, caplog):
    append(site.log, lines(range(10)))
    site.start().poll()
    for number in range(10, 40):
        append(site.log, GARBAGE)
        site.start().poll() if number == 10 else site.poll()
        assert site.faults("rejects") == number - 9
        append(site.log, line(number))
    assert site.poll() == sum_of(range(40))
    assert caplog.text.count("skipped") == 10
    assert "line 11," in caplog.text


def test_good_lines_after_a_burst_of_garbage(site):
    append(site.log, lines(range(10)) + GARBAGE * 2)
    site.start().poll()
    append(site.log, GARBAGE * 200_000)
    site.poll()
    assert site.health.sources[0].mismatched == 1
    append(site.log, line(10))
    assert site.start().poll() == sum_of(range(11))
    assert (site.faults("rejects"), site.health.sources[0].mismatched) == (200_002, 0)


def test_a_file_in_another_format_is_left_unread(site, caplog):
    append(site.log, piped(range(50)))
    assert site.start(log_format="combined").poll(turns=3) == Sum()
    assert (site.faults("rejects"), site.health.sources[0].mismatched) == (0, 1)
    assert caplog.text.count("column") == 1
    assert site.start(log_format=PIPED).poll() == Sum(50, 0)


def test_a_file_that_starts_with_garbage_is_read_once_most_of_it_matches(site):
    append(site.log, GARBAGE * 5000)
    assert site.start().poll() == Sum()
    append(site.log, lines(range(3000)))
    assert site.poll() == sum_of(range(3000))


@pytest.mark.parametrize("changed", [3, 50])
def test_lines_after_a_change_of_format_wait_for_the_new_one(site, caplog, changed):
    append(site.log, lines(range(100)))
    site.start(log_format="combined").poll()
    for number in range(changed):
        append(site.log, piped([number]))
        site.poll()
    assert ("no line from line 101 on matches" in caplog.text) == (changed == 50)
    assert site.start(log_format=PIPED).poll() == Sum(100 + changed, sum_of(range(100)).bytes)
    assert site.counter() == 100 + changed


@pytest.mark.parametrize("step", [1, 30])
def test_a_change_to_another_stock_format_is_recognised(site, step):
    append(site.log, lines(range(100)))
    site.start().poll()
    for first in range(100, 130, step):
        append(site.log, b"".join(b"shop.example:443 " + line(number) for number in range(first, first + step)))
        site.poll()
    assert site.stored() == sum_of(range(130))


def test_stray_messages_do_not_turn_an_access_log_into_an_application_log(site):
    append(site.log, lines(range(10)))
    site.start().poll()
    append(site.log, b"".join(map(app_line, range(30))))
    site.poll()
    site.start().poll()
    append(site.log, lines(range(10, 20)))
    assert site.poll() == sum_of(range(20))


def test_many_logs_that_are_parsed_together_each_keep_their_own_lines(site, tmp_path, monkeypatch):
    names, written, bad = [f"site{number}x" for number in range(12)], defaultdict(list), 0
    (config := tmp_path / "logsketch.toml").write_text(
        "".join(
            f'[[source]]\nname = "{name}"\npaths = ["logs/{name}.log"]\nhost_from = "(site.)"\n'
            + f'vhost = "{name}.example"\n' * (name != "site0x")
            for name in names
        )
    )
    passed, pass_over = [], LogFile.pass_over
    monkeypatch.setattr(LogFile, "pass_over", lambda *given: passed.append(pass_over(*given)))
    monkeypatch.setattr("logsketch.tailer.reading.together._MOST_FILES", 5)
    random, numbers, halves = Random(1), count(), defaultdict(bytes)
    for turn in range(30):
        for name in names:
            path, odd = site / f"{name}.log", random.random() if 0 < turn < 29 else 1
            written[name] += (new := [next(numbers) for _ in range(random.randint(1, 4) if turn else 20)])
            text = halves.pop(name, b"") + GARBAGE * (odd < 0.03) + b"\n" * (0.03 < odd < 0.06) + lines(new)
            bad += odd < 0.03
            if 0.06 < odd < 0.1:
                text, halves[name] = text[:-9], text[-9:]
            append(path, text)
            if 0.1 < odd < 0.12:
                (site / f"{name}.log.{turn}").write_bytes(path.read_bytes())
                path.write_bytes(b"")
        if turn in (0, 15):
            site.start("*.log", config=config)
        site.poll()
    rows = site.rows(by="source,host,vhost")
    assert {(row["source"], row["host"], row["vhost"]): Sum(row["requests"], row["bytes"]) for row in rows} == {
        (name, name[:5], None if name == "site0x" else f"{name}.example"): sum_of(own) for name, own in written.items()
    }
    assert len(passed) > 150 and site.counter() == next(numbers) and site.faults("rejects") == bad
    for name, own in written.items():
        found = logsketch.lines(store=site.store_path, where=f"source={name}", since="2026-03-10T10:05Z", limit=0)
        assert found.lines == lines(number for number in own if number >= 300).decode().splitlines()


@pytest.mark.parametrize("day", ["2026-03-10", "2026-10-25"])
@pytest.mark.parametrize("as_json", [False, True])
def test_application_logs_that_are_parsed_together_count_as_when_read_whole(site, tmp_path, monkeypatch, day, as_json):
    """On the second day Berlin has 02:30 twice, and only a log's own earlier lines tell which is meant."""

    def event(name, turn):
        time, trace = f"{day} 02:{turn * 3 % 60:02}:00", random.choice([b"", b"", TRACE, TRACE + CAUSE])
        if as_json:
            fields = {"@timestamp": time, "level": "WARN", "message": f"{name} is slow", "stack_trace": trace.decode()}
            return json.dumps(fields).encode() + b"\n"
        return f"{time},000 WARN  [main] shop.Cart - {name} is slow\n".encode() + trace

    passed, pass_over = [], LogFile.pass_over
    monkeypatch.setattr(LogFile, "pass_over", lambda *given: passed.append(pass_over(*given)))
    random, names, rests = Random(1), ["cart", "mail", "search", "stock", "users"], defaultdict(bytes)
    for turn in range(40):
        for name in names:
            text = rests[name] + b"".join(event(name, turn) for _ in range(random.randint(1, 3)))
            cut = random.choice([len(text)] * 4 + [len(text) - 9, text.rfind(b"\n", 0, -1) + 1])
            cut = cut if 0 < turn < 39 else len(text)
            append(site / f"{name}.log", text[:cut])
            rests[name] = text[cut:]
        if turn in (0, 25):
            site.start("*.log", timezone="Europe/Berlin")
        site.poll()
    site.poll()
    (tmp_path / "other").mkdir()
    whole = Site(tmp_path / "other")
    whole.ingest(site.folder, timezone="Europe/Berlin")
    options = {"by": "source,hour,message,root_cause", "columns": "events,size_mean", "timezone": "UTC"}
    assert site.rows("app", **options) == whole.rows("app", **options)
    assert len({row["hour"] for row in site.rows("app", **options)}) == (2 if day == "2026-10-25" else 1)
    assert len(passed) > 100 or day == "2026-10-25"
    for since in ("01:00", "01:30"):
        ours, theirs = (
            logsketch.lines("app", store=each.store_path, since=f"{day}T{since}Z", limit=0) for each in (site, whole)
        )
        assert sorted(ours.lines) == sorted(theirs.lines) != []
