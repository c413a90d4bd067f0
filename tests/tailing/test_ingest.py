"""`ingest` and `status`, mostly as a user calls them."""

import gzip
import json
import os
import pty
import subprocess
import tarfile
import time
import zipfile
from datetime import UTC, datetime

import pytest

from logsketch.config.sources import PROXY_ADVICE
from logsketch.sketches.store.store import Conflict
from logsketch.tailer.files import writers
from logsketch.tailer.ingest import ingest, plan, worker
from logsketch.tailer.ledger.ledger import Ledger
from logsketch.tailer.reading.pending import Pending
from support.programs import LOGSKETCH, logsketch
from support.tailing import PACKERS, app_line, append, line, lines, sum_of

GARBAGE = b"this is not a request\n"


def run(site, *arguments, **options):
    return logsketch(*arguments, "--store", site.store_path, cwd=site.folder, **options)


def pipe(site, data):
    done = subprocess.run([LOGSKETCH, "ingest", "-", "--store", site.store_path], input=data, capture_output=True)
    assert done.returncode == 0, done.stderr
    return site.stored()


@pytest.fixture
def small_shares(monkeypatch):
    monkeypatch.setattr(ingest, "LEAST_SHARE", 1 << 16)
    monkeypatch.setattr(plan, "LEAST_SHARE", 1 << 16)
    monkeypatch.setattr(plan, "MOST_SHARE", 1 << 18)


def test_a_summary_and_a_few_bad_lines_with_no_address_shown(site):
    site.log.write_bytes(lines(range(5)) + b"198.51.100.7 - alice [soon] GET /?key=secret\n" + line(5))
    said = run(site, "ingest", "access.log").stderr
    assert "Counted 6 new events" in said and "rejected 1 line" in said and "access.log: line 6, column" in said
    assert not any(private in said for private in ("198.51", "alice", "secret"))
    assert "Nothing new" in run(site, "ingest", "*.log").stderr


def test_a_progress_bar_on_a_terminal(site):
    site.log.write_bytes(lines(range(100)))
    screen, terminal = pty.openpty()
    subprocess.run([LOGSKETCH, "ingest", site.log, "--store", site.store_path], stderr=terminal, check=True)
    assert b"100%" in os.read(screen, 1 << 16)
    os.close(screen), os.close(terminal)


def test_a_folder_is_read_around_what_cannot_be(site):
    (site / "deep").mkdir()
    (site / "deep/z.log").write_bytes(lines(range(10)))
    (site / "cut.log.gz").write_bytes(gzip.compress(lines(range(100, 200)))[:-8])
    (site / "broken.zip").write_bytes(PACKERS["zip"](line(300))[:-30])
    (site / "logo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 20)
    (site / "dangling").symlink_to("nowhere")
    (site / "empty.log").touch()
    os.mkfifo(site / "fifo")
    with tarfile.open(site / "logs.tar.gz", "w:gz") as tar:
        tar.add(site / "deep/z.log")
    said = run(site, "ingest", ".", "missing.log", status=1).stderr
    for cause in ("cut.log.gz: the compressed data ends", "broken.zip: the zip", "logo.png", "dangling: No such"):
        assert cause in said
    assert "tar archive" in said and "missing.log: no such file" in said and "6 inputs could not" in said
    assert site.stored() == sum_of(range(10))


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
def test_archives_in_several_parts_and_cut_short(site, kind):
    packed = PACKERS[kind](lines(range(100))) + PACKERS[kind](lines(range(100, 200)))
    (site / "a").write_bytes(packed[:-40])
    assert "ends early" in site.ingest("a").problems[0]
    (site / "a").write_bytes(packed)
    assert not site.ingest("a").problems
    assert site.stored() == sum_of(range(200))


def test_each_member_of_a_zip_is_a_log(site):
    site.log.write_bytes(lines(range(10)))
    with zipfile.ZipFile(site / "logs.zip", "w") as archive:
        archive.writestr("a/access.log", lines(range(20)))
        archive.writestr("a/access.log.1", lines(range(100, 120)))
        archive.writestr("__MACOSX/a/._access.log", b"\0\5\x16\7")
    assert not site.ingest(".").problems
    assert site.stored() == sum_of(range(20), range(100, 120))


@pytest.mark.parametrize("kind", PACKERS)
def test_an_interrupted_archive_is_resumed(site, monkeypatch, kind):
    (site / "a").write_bytes(PACKERS[kind](line(0) + line(1) * 45_000))
    monkeypatch.setattr(worker, "COMMIT_EVENTS", 1)

    def interrupt_after_a_commit(_):
        if site.stored().lines:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        site.ingest("a", advance=interrupt_after_a_commit)
    assert site.stored().lines < 45_000
    site.ingest("a")
    assert site.stored() == sum_of([0], [1] * 45_000)


def test_standard_input_counts_once(site):
    first, other = range(50_000), [*range(45_000), 99_999]
    assert pipe(site, lines(first)) == pipe(site, lines(first)) == pipe(site, lines(range(100))) == sum_of(first)
    assert pipe(site, gzip.compress(lines(range(90_000)), 1)) == sum_of(range(90_000))
    assert pipe(site, PACKERS["zip"](lines(range(90_001)))) == sum_of(range(90_001))
    other += range(100_000, 120_000)
    assert pipe(site, lines(other)) == sum_of(range(90_001), other)
    site.log.write_bytes(lines(other))
    assert site.ingest("access.log").totals.accepted == 0


def test_a_duration_that_is_not_read_is_pointed_out_once(site):
    for name in ("access.log", "access.log.1"):
        (site / name).write_text(
            f'192.0.2.1 - - [10/Mar/2026:12:00:00 +0000] "GET /{name} HTTP/1.1" 200 5 "-" "-" 81\n'
        )
    said = run(site, "ingest", site.folder).stderr
    assert said.count("access: a trailing number of unknown unit is ignored") == 1


def test_slices_give_the_same_position_and_line_numbers(site, small_shares):
    site.log.write_bytes(lines(range(1000)))
    site.ingest("access.log")
    append(site.log, lines(range(1000, 15_000)) + GARBAGE + lines(range(15_000, 20_000)) + GARBAGE + line(20_000))
    totals = site.ingest("access.log", workers=2).totals
    assert [reject.line for _, reject in totals.samples] == [15_001, 20_002]
    assert site.stored() == sum_of(range(20_001))
    (file,) = json.loads(run(site, "status", "--output", "json").stdout)["files"]
    assert (file["position"], file["events"], file["rejects"]) == (site.log.stat().st_size, 20_001, 2)


def test_sites_over_the_same_hours_are_read_in_step_and_counted_once(site, small_shares, monkeypatch):
    def request(site, second):
        moment = datetime.fromtimestamp(1_773_100_800 + second, UTC)
        return f'10.0.{site}.1 - - [{moment:%d/%b/%Y:%T} +0000] "GET / HTTP/1.1" 200 {second}\n'.encode()

    seconds = {"a": range(14_400), "b": range(0, 14_400, 2), "c": range(1800, 16_000, 3)}
    for number, (name, own) in enumerate(seconds.items()):
        text = [request(number, second) for second in own]
        (site / f"{name}.log").write_bytes(b"".join([*text[:3000], GARBAGE, *text[3000:]]))
    (site / "d.log").write_bytes((site / "b.log").read_bytes())
    planned = []
    monkeypatch.setattr(ingest, "plan", lambda *given: planned.extend(plan.plan(*given)) or planned)
    totals = site.ingest(".", workers=2).totals
    assert max(len(job.slices) for job in planned if isinstance(job, plan.Band)) == 3
    assert [reject.line for _, reject in totals.samples] == [3001] * 3
    rows = site.rows("access", by="source")
    assert sorted((row["requests"], row["bytes"]) for row in rows) == sorted(
        (len(own), sum(own)) for own in seconds.values()
    )
    assert site.ingest(".", workers=2).totals.accepted == 0


def test_slices_keep_traces_whole(site, small_shares):
    trace = b"a.B: c\n\tat a.D.e(D.java:1)\nCaused by: a.Root: f\n\tat a.D.g(D.java:2)\n"
    site.log.write_bytes(b"".join(app_line(number, "ERROR") + trace for number in range(10_000)))
    site.ingest("access.log", workers=2, timezone="UTC")
    assert [(row["root_cause"], row["events"]) for row in site.rows("app", by="root_cause")] == [("a.Root", 10_000)]


def test_a_format_that_changes_inside_a_sliced_file_loses_nothing(site, small_shares):
    site.log.write_bytes(lines(range(5000)) + b"".join(b"! " + line(number) for number in range(5000, 15_000)))
    own = '! %h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"'
    assert "from line 5001 on" in site.ingest("access.log", workers=2, log_format="combined").problems[0]
    assert not site.ingest("access.log", workers=2, log_format=own).problems
    assert site.stored() == sum_of(range(15_000))


def test_workers_that_meet_copies_count_them_once(site, small_shares):
    for day in range(12):
        text = lines(range(day * 1000, day * 1000 + 1000))
        (site / f"a.log.{day}").write_bytes(text)
        (site / f"b.log.{day}.gz").write_bytes(gzip.compress(text))
    for name in ("big.log", "big-copy.log"):
        (site / name).write_bytes(lines(range(20_000, 30_000)))
    assert site.ingest(".", workers=3).totals.accepted == 22_000
    assert site.stored() == sum_of(range(12_000), range(20_000, 30_000))


def test_a_worker_that_dies_is_reported_and_its_lines_are_read_next_time(site, small_shares, monkeypatch):
    site.log.write_bytes(lines(range(20_000)))
    with monkeypatch.context() as patch, pytest.raises(Exception, match="ended early"):
        patch.setattr(Pending, "commit", lambda *_: os._exit(9))
        site.ingest("access.log", workers=2)
    site.ingest("access.log", workers=2)
    assert site.stored() == sum_of(range(20_000))


def test_the_counters_have_every_line_of_a_followed_log_and_no_other(site):
    site.log.write_bytes(lines(range(10)))
    (site / "old.log").write_bytes(lines(range(100, 200)))
    site.start().poll()
    append(site.log, lines(range(10, 20)))
    site.ingest(".")
    assert (site.stored().lines, site.counter()) == (120, 10)
    assert (site.poll().lines, site.counter()) == (120, 20)


def test_ingest_is_not_starved_by_a_daemon_that_keeps_committing(site, monkeypatch):
    def daemon_commits_during_long_batches(pending, *arguments):
        if pending.tally is None and pending.totals.accepted > 50:
            append(site.log, line(next(written)))
            site.poll()
            append(site.log, line(next(written)))
        return commit(pending, *arguments)

    commit, written = Pending.commit, iter(range(2, 20))
    site.log.write_bytes(line(0))
    site.start().poll()
    append(site.log, line(1))
    (site / "old.log").write_bytes(lines(range(100, 200)))
    monkeypatch.setattr(Pending, "commit", daemon_commits_during_long_batches)
    site.ingest(".")
    assert site.poll() == sum_of(range(next(written)), range(100, 200))


def test_a_path_takes_the_settings_of_its_configured_source(site, tmp_path):
    config = tmp_path / "logsketch.toml"
    config.write_text('[[source]]\nname = "shop"\npaths = ["logs/access.log"]\nvhost = "shop.example"\n')
    (site / "access.log.2.gz").write_bytes(gzip.compress(line(0)))
    (site / "blog.log.1").write_bytes(line(1))
    run(site, "ingest", ".", "--config", config)
    found = {row["source"]: row["vhost"] for row in site.rows(by="source,vhost")}
    assert found == {"shop": "shop.example", "blog": None}


def test_archiving_moves_only_finished_files(site, tmp_path):
    names = ["access.log", "access.log.1", "access.log.2", "access.log.3.gz", "quiet.log", "held.log", "notes.txt"]
    for number, name in enumerate(names):
        text = GARBAGE if name == "notes.txt" else line(number)
        (site / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    for name in names[-3:]:
        os.utime(site / name, (0, time.time() - 3600))
    (archive := tmp_path / "archive").mkdir()
    (archive / "access.log.2.gz").write_bytes(gzip.compress(line(0)))
    with (site / "held.log").open("ab"), (site / "access.log.1").open("ab"):
        run(site, "ingest", ".", "--archive", archive, status=1)
    assert {path.name for path in site.folder.iterdir()} == {"access.log", "access.log.1", "held.log", "notes.txt"}
    assert {path.name: gzip.decompress(path.read_bytes()) for path in archive.iterdir()} == {
        "access.log.2.gz": line(0),
        "access.log.2-2.gz": line(2),
        "access.log.3.gz": line(3),
        "quiet.log.gz": line(4),
    }
    assert "Nothing new" in run(site, "ingest", archive).stderr


def test_status_shows_positions_lag_rejects_and_problems_without_the_scanner(site):
    site.log.write_bytes(lines(range(10)) + GARBAGE)
    (site / "notes.log").write_bytes(GARBAGE * 5)
    site.start("*.log").poll()
    position = site.log.stat().st_size
    append(site.log, line(10))
    status = json.loads(run(site, "status", "--output", "json").stdout)
    stuck, followed = status["files"]
    assert status["daemon_pid"] == os.getpid() and status["size_bytes"] > 0
    assert [followed[key] for key in ("position", "lag", "events", "rejects")] == [position, len(line(10)), 10, 1]
    assert stuck["lag"] == len(GARBAGE) * 5 and "notes.log" in stuck["problem"]
    shown = run(site, "status", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "stuck" in shown.stdout and "numba" not in shown.stderr and "tailer.parsing" not in shown.stderr


def test_endless_conflicts_end_with_a_message(site, monkeypatch):
    def conflict(*_):
        raise Conflict("another writer")

    site.log.write_bytes(line(0))
    monkeypatch.setattr(Ledger, "changes", conflict)
    assert "keeps reading it first" in site.ingest("access.log").problems[0]
    site.start()
    assert not all(site.follower.poll(site.now) for _ in range(10))


def flipped(packed, share):
    damaged = bytearray(packed)
    damaged[int(len(packed) * share)] ^= 4
    return bytes(damaged)


@pytest.mark.parametrize("reader", ["ingest", "small commits", "daemon"])
@pytest.mark.parametrize("kind", PACKERS)
def test_a_damaged_archive_counts_nothing_and_its_good_copy_once(site, monkeypatch, kind, reader):
    monkeypatch.setattr("logsketch.tailer.reading.reader.BLOCK", 1 << 16)
    monkeypatch.setattr(worker, "COMMIT_EVENTS", 1 if reader == "small commits" else 10**6)
    packed = PACKERS[kind](lines(range(5000)))
    (site / "a").write_bytes(line(9000))
    for share in (0.4, 0.9):
        (site / "b").write_bytes(flipped(packed, share))
        assert site.start("*").poll() if reader == "daemon" else site.ingest(".").problems
        assert site.stored() == sum_of([9000])
    (site / "b").write_bytes(packed)
    site.poll() if reader == "daemon" else site.ingest(".")
    assert site.stored() == sum_of([9000], range(5000))


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
def test_a_damaged_second_part_is_not_taken_for_the_end(site, kind):
    (site / "a").write_bytes(PACKERS[kind](line(0)) + flipped(PACKERS[kind](line(1)), 0))
    assert "cannot be decompressed" in site.ingest("a").problems[0]


def test_damaged_standard_input_counts_nothing(site):
    packed = gzip.compress(lines(range(50_000)), 1)
    subprocess.run([LOGSKETCH, "ingest", "-", "--store", site.store_path], input=flipped(packed, 0.1))
    assert pipe(site, packed) == sum_of(range(50_000))


@pytest.mark.parametrize("owner", [True, False])
def test_half_a_line_waits_for_its_writer(site, monkeypatch, owner):
    if not owner:
        monkeypatch.setattr(writers, "has_writer", lambda _: None)
    with site.log.open("ab", buffering=0) as writer:
        writer.write(line(0) + line(1)[:-20])
        assert "still being written" in site.ingest("access.log").totals.notes.pop()
        writer.write(line(1)[-20:])
        site.ingest("access.log")
    assert site.stored() == sum_of([0, 1])


@pytest.mark.parametrize("pattern", ["**/*.log", "**", "**/x/**/a.log"])
def test_a_recursive_glob_follows_links_but_no_loop(site, tmp_path, pattern):
    for number, folder in enumerate([site / "x", tmp_path / "elsewhere"]):
        folder.mkdir()
        (folder / "a.log").write_bytes(line(number))
    for name, target in {"x/up": "..", "self": ".", "x/root": "/", "x/away": tmp_path / "elsewhere"}.items():
        (site / name).symlink_to(target)
    assert not site.ingest(pattern).problems
    assert site.stored() == sum_of([0, 1])


def test_a_backfill_from_elsewhere_takes_the_source_of_its_name_or_the_one_named(site, tmp_path):
    config = tmp_path / "logsketch.toml"
    config.write_text('[[source]]\nname = "shop"\npaths = ["/nowhere/a.log"]\nvhost = "shop.example"\n')
    for number, name in enumerate(["shop.log.1", "b.log", "c.log"]):
        (site / name).write_bytes(line(number))
    run(site, "ingest", "shop.log.1", "--config", config)
    run(site, "ingest", "b.log", "-", "--source", "shop", "--config", config, input=line(3).decode())
    assert "--source NAME" in run(site, "ingest", "c.log", "--config", config).stderr
    assert "did you mean 'shop'" in run(site, "ingest", "-", "--source", "shp", "--config", config, status=2).stderr
    found = {(row["source"], row["vhost"]): row["requests"] for row in site.rows(by="source,vhost")}
    assert found == {("shop", "shop.example"): 3, ("c", None): 1}


def test_status_says_when_a_source_logs_only_its_proxy(site):
    site.log.write_bytes(b"".join(b"10.0.0.1 " + line(number).partition(b" ")[2] for number in range(2000)))
    site.ingest("access.log")
    assert f"access: {PROXY_ADVICE}" in run(site, "status").stdout
    append(site.log, lines(range(2000, 22_000)))
    site.ingest("access.log")
    assert PROXY_ADVICE not in run(site, "status").stdout


def test_a_folder_with_configured_logs_gives_only_those(site, tmp_path, caplog):
    (config := tmp_path / "logsketch.toml").write_text('[[source]]\nname = "proxy"\npaths = ["logs/access.log"]\n')
    append(site.log, lines(range(10)))
    append(site / "access.log.1", lines(range(10, 20)))
    append(site / "backend.log", lines(range(20, 30)))
    site.ingest(".", config=config)
    assert site.stored() == sum_of(range(20)) and "backend.log belongs to no configured source" in caplog.text
    site.ingest("backend.log", config=config)
    assert site.stored() == sum_of(range(30))
