"""`rebuild` replaces what it can read again, and nothing else."""

import gzip
import json
import signal
import subprocess
import sys
import time
from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from logsketch.config.errors import LogsketchError
from logsketch.config.times import DAY, HOUR
from logsketch.sketches.store.store import Store
from logsketch.tailer.ledger import position
from logsketch.tailer.reread.today import outdated
from support import podcast
from support.envelopes import rsyslog
from support.mending import LOCAL, START, iso, rebuild, request, write
from support.programs import logsketch
from support.tailing import compress, lines, sum_of

RULE = '[[route]]\npattern = "^/page-"\nroute = "/page"\n'


@pytest.fixture
def config(tmp_path):
    (path := tmp_path / "logsketch.toml").write_text(RULE)
    return path


def hours(first, last, local=False, each=50):
    """Requests over some hours, a little out of order."""
    random = Random(first)
    times = range(START + int(first * HOUR), START + int(last * HOUR), HOUR // each)
    return [request(time + random.randrange(200), time, local=local) for time in times]


def stored(site, by="route"):
    return Counter({(row["hour"], row[by]): row["requests"] for row in site.rows(by=f"hour,{by}")})


def expected(requests, value=lambda each: each.path, shift=lambda each: 0):
    return Counter((iso((each.time + shift(each)) // HOUR * HOUR), value(each)) for each in requests)


def forget_indexes(site):
    """Make the ledger as the first release left it."""
    with Store.create(site.settings()) as store, store.write() as tx:
        for key, record in tx.records("positions").items():
            tx.set_record("positions", key, position.encode(replace(position.decode(record), index=())))


@pytest.mark.parametrize("indexed", [True, False])
def test_new_route_rules_reach_the_hours_whose_logs_are_whole(site, config, small_segments, indexed):
    logs = {"access.log.2": hours(0, 2.5), "access.log.1": hours(2.5, 30), "access.log": hours(30, 40)}
    for name, requests in logs.items():
        write(site / name, requests)
    write(site / "blog.log", blog := hours(1, 8, each=7))
    site.ingest(".")
    indexed or forget_indexes(site)
    (site / "access.log.2").unlink(), compress(site / "access.log.1")
    job = rebuild(site.settings(config=config), until=START + 35 * HOUR, source="access")
    assert [period.start for period in sorted(job.plan.choices["access"].kept)] == [
        START,
        START + HOUR,
        START + 2 * HOUR,
    ]
    every = [each for requests in logs.values() for each in requests]
    assert stored(site) == expected(blog) + expected(
        every, lambda each: "/page" if 3 * HOUR <= each.time - START < 35 * HOUR else each.path
    )
    assert site.ingest(".").totals.accepted == 0


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("gone", [False, True])
def test_a_corrected_zone_moves_events_and_leaves_none_behind(site, small_segments, gone, indexed):
    write(site / "access.log.1", old := hours(0, 3.5, local=True))
    write(site.log, new := hours(3.5, 12, local=True))
    site.ingest(".", log_format=LOCAL, timezone="UTC")
    indexed or forget_indexes(site)
    if gone:
        (site / "access.log.1").unlink()
    for _ in range(2 - gone):
        rebuild(site.settings(), timezone="Asia/Kolkata", format=LOCAL)
        assert stored(site) == expected(old + new, shift=lambda each: -19_800 * (each.time >= START + 4 * HOUR * gone))


def test_the_zone_of_an_unindexed_import_need_not_be_known_if_all_its_logs_are_there(site):
    write(site.log, requests := hours(0, 5, local=True))
    site.ingest(".", log_format=LOCAL, timezone="America/Denver")
    forget_indexes(site)
    assert not rebuild(site.settings(), since=START + 8 * HOUR, timezone="Asia/Tokyo", format=LOCAL).rebuilt
    rebuild(site.settings(), timezone="Asia/Tokyo", format=LOCAL)
    assert stored(site) == expected(requests, shift=lambda _: -9 * HOUR)


def test_a_corrected_unit_and_lines_that_were_rejected(site):
    timed = [each.line[:-1] + b" 2000\n" for each in hours(0, 1)[:20]]
    site.log.write_bytes(b"".join([*timed[:9], b"! " + timed[9], *timed[10:]]))
    combined = '%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"'
    site.ingest(".", log_format=f"{combined} %D")
    assert [(row["requests"], row["duration_max"]) for row in site.rows()] == [(19, 0.002)]
    rebuild(site.settings(), format=(f"{combined} %{{ms}}T", f"! {combined} %{{ms}}T"))
    assert [(row["requests"], row["duration_max"]) for row in site.rows()] == [(20, 2)]


def test_what_todays_format_cannot_read_stays(site, config):
    write(site / "access.log.1", old := hours(0, 1.9, local=True))
    write(site.log, new := hours(2, 4))
    site.ingest("access.log.1", log_format=LOCAL, timezone="UTC"), site.ingest("access.log")
    job = rebuild(site.settings(config=config), format="combined")
    assert "access.log.1" in job.plan.problems[0]
    assert stored(site) == expected(old) + expected(new, lambda _: "/page")


def test_each_host_is_rebuilt_from_its_own_logs(site, config):
    for host, each in (("web1", 50), ("web2", 20)):
        (site / host).mkdir()
        write(site / host / "access.log", hours(0, 2, each=each))
        site.ingest(host, host=host)
    (site / "web2/access.log").unlink()
    rebuild(site.settings(config=config))
    found = {(row["host"], row["route"] == "/page") for row in site.rows(by="host,route")}
    assert found == {("web1", True), ("web2", False)} and site.stored().lines == 140


def test_beside_the_daemon_no_line_is_lost_and_no_counter_moves(site, config):
    def daemon_reads_on():
        write(site.log, requests[20:30])
        site.log.rename(site / "access.log.1")
        write(site.log, requests[30:40])
        site.poll()

    now = int(time.time())
    requests = [request(now - 100 + number, number) for number in range(50)]
    write(site.log, requests[:20])
    site.start().poll()
    rebuild(site.settings(config=config), meanwhile=daemon_reads_on)
    assert site.counter() == 40
    write(site.log, requests[40:])
    assert (site.poll(), site.counter()) == (sum_of(range(50)), 50)
    rebuilt = {each.time // HOUR for each in requests[:20]}
    assert stored(site) == expected(requests[40:]) + expected(
        requests[:40], lambda each: "/page" if each.time // HOUR in rebuilt else each.path
    )


def test_of_two_rebuilds_at_once_one_changes_nothing(site, config):
    site.log.write_bytes(lines(range(20)))
    site.ingest(".")
    with pytest.raises(LogsketchError, match="another rebuild"):
        rebuild(site.settings(), meanwhile=lambda: rebuild(site.settings(config=config)))
    assert site.stored() == sum_of(range(20))


def test_a_kill_before_the_commit_changes_nothing(site, config):
    write(site.log, requests := hours(0, 3))
    site.ingest(".")
    program = (
        "import os; from logsketch.tailer.reread.rebuild import Rebuild; from logsketch.cli.main import main;"
        " last = Rebuild._rewrite_indexes;"
        " Rebuild._rewrite_indexes = lambda *given: (last(*given), os.kill(os.getpid(), 9)); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "rebuild", "-y", "--config", config, "--store", site.store_path]
    )
    assert done.returncode == -signal.SIGKILL and stored(site) == expected(requests)


def test_status_gives_the_command_which_asks_and_finds_logs_that_have_moved(site, config, tmp_path):
    def run(*arguments, **options):
        return logsketch(*arguments, "--config", config, "--store", site.store_path, **options)

    write(site.log, requests := hours(0, 3))
    site.ingest(".")
    (warning,) = json.loads(run("status", "--output", "json").stdout)["warnings"]
    assert "the route rules" in warning and f"logsketch rebuild --source access --config {config}" in warning
    (tmp_path / "moved").mkdir()
    site.log.rename(tmp_path / "moved/first")
    assert "partly or wholly gone" in run("rebuild", "--yes", status=1).stderr
    assert "150 stored events will be replaced by 150" in run("rebuild", tmp_path / "moved", "--dry-run").stderr
    run("rebuild", tmp_path / "moved", input="n\n", status=1)
    assert stored(site) == expected(requests)
    run("rebuild", tmp_path / "moved", input="y\n")
    assert stored(site) == expected(requests, lambda _: "/page")
    assert "rebuild" not in run("status").stdout and run("lines", "--limit", "1").stdout


def test_deleted_hours_come_back_only_when_a_range_asks_for_them(site):
    write(site.log, requests := hours(0, 3))
    site.ingest(".")
    logsketch(
        "delete", "--since", iso(START + HOUR), "--until", iso(START + 2 * HOUR), "-y", "--store", site.store_path
    )
    rebuild(site.settings())
    assert stored(site) == expected(each for each in requests if each.time // HOUR != START // HOUR + 1)
    rebuild(site.settings(), since=START)
    assert stored(site) == expected(requests)


def test_a_deleted_half_hour_comes_back_only_when_a_range_asks_for_it(site, config):
    write(site.log, requests := hours(0, 3))
    site.ingest(".")
    since = ("--since", iso(START + HOUR * 3 // 2), "--until", iso(START + DAY), "--timezone", "Asia/Kolkata")
    logsketch("delete", *since, "-y", "--store", site.store_path)
    rebuild(site.settings())
    assert stored(site) == expected(each for each in requests if each.time < START + HOUR * 3 // 2)
    rebuild(site.settings(), since=START)
    rebuild(site.settings(config=config))
    assert stored(site) == expected(requests, lambda _: "/page")


def test_days_whose_hours_have_expired_are_replaced_whole(site, config):
    write(site.log, requests := hours(0, 71.9, each=2100))  # A quiet day keeps its hours.
    config.write_text('[retention]\nhours = "2d"\n')
    site.ingest(".", config=config)
    config.write_text(RULE + config.read_text())
    rebuild(site.settings(config=config), since=START + DAY + 5 * HOUR, until=START + DAY + 6 * HOUR)
    found = {(row["day"], row["route"] == "/page") for row in site.rows(by="day,route")}
    assert found == {("2026-03-10", False), ("2026-03-11", True), ("2026-03-12", False)}
    assert site.stored().lines == len(requests)


@pytest.mark.parametrize("since", [None, podcast.MONDAY + 7 * HOUR])
def test_podcast_downloads_are_counted_again(site, tmp_path, small_segments, since):
    requests = podcast.simulate(3)
    site.log.write_text("".join(each.line() for each in requests))
    (episodes := tmp_path / "episodes.csv").write_text("".join(podcast.EPISODES.splitlines(True)[:3]))
    site.ingest(".", log_format=podcast.FORMAT, episodes=episodes)
    with pytest.raises(LogsketchError, match="podcast figures"):
        rebuild(site.settings())
    episodes.write_text(podcast.EPISODES)
    rebuild(site.settings(episodes=episodes), since=since)
    listed = [each for each in podcast.reference(requests) if each.time >= (since or 0) or each.path < "/audio/3"]
    rows = site.rows("podcast", by="hour,episode,app")
    assert {(row["hour"], row["episode"], row["app"]): row["downloads"] for row in rows} == podcast.cells_of(listed)


def test_a_damaged_archive_replaces_nothing_even_before_the_damage_shows(site, config, small_segments):
    write(site.log, requests := hours(0, 60))
    site.ingest(".")
    site.log.write_bytes(
        gzip.compress(site.log.read_bytes(), 0).replace(
            requests[120].line, requests[120].line.replace(b" 200 ", b" 300 ")
        )
    )
    job = rebuild(site.settings(config=config), until=START + 3 * HOUR)
    assert "cannot be decompressed" in job.plan.problems[0] and stored(site) == expected(requests)


def test_durations_that_only_an_unrecorded_format_read_are_not_lost(site):
    site.log.write_bytes(b"".join(each.line[:-1] + b" 2000\n" for each in hours(0, 1)))
    site.ingest(".", log_format='%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i" %D')
    forget_indexes(site)
    with pytest.raises(LogsketchError, match="give the --format"):
        rebuild(site.settings())


def test_what_a_rebuild_had_to_leave_is_not_advised_again(site, config):
    def advice():
        with Store.open(site.store_path) as store, store.read() as tx:
            return outdated(tx, site.settings(config=config), None, None)

    write(site / "access.log.1", hours(0, 1.5)), write(site.log, hours(1.5, 4))
    site.ingest(".")
    (site / "access.log.1").unlink()
    assert advice()
    rebuild(site.settings(config=config))
    assert not advice()


@pytest.mark.parametrize("by_envelope_before", [True, False])
@pytest.mark.parametrize("gone", [False, True])
def test_hosts_that_an_envelope_names(site, tmp_path, small_segments, by_envelope_before, gone):
    def configured(by_envelope, rules=""):
        source = '[[source]]\nname = "web"\npaths = ["logs/access.log*"]\n' + 'host_from = "envelope"\n' * by_envelope
        (path := tmp_path / "logsketch.toml").write_text(f'host = "box"\n{source}{rules}')
        return path

    def host(each):
        return f"web{each.time % 2}"

    def is_rebuilt(each):
        return 3 * HOUR * gone <= each.time - START < 9 * HOUR

    logs = {"access.log.1": hours(0, 2.5), "access.log": hours(2.5, 12)}
    for name, requests in logs.items():
        (site / name).write_text("".join(rsyslog(each.text, each.time, each.time % 2)[0] for each in requests))
    site.ingest(config=configured(by_envelope_before))
    if gone:
        (site / "access.log.1").unlink()
    every = [each for requests in logs.values() for each in requests]
    for _ in range(2):
        rebuild(site.settings(config=configured(True, RULE)), until=START + 9 * HOUR)
        assert stored(site) == expected(every, lambda each: "/page" if is_rebuilt(each) else each.path)
        assert stored(site, "host") == expected(
            every, lambda each: host(each) if by_envelope_before or is_rebuilt(each) else "box"
        )
    rebuild(site.settings(config=configured(False)))
    assert stored(site, "host") == expected(
        every, lambda each: host(each) if by_envelope_before and gone and each.time < START + 3 * HOUR else "box"
    )


def test_one_of_the_hosts_that_an_envelope_names(site, tmp_path, small_segments):
    source = '[[source]]\nname = "web"\npaths = ["logs/access.log"]\nhost_from = "envelope"\n'
    (config := tmp_path / "logsketch.toml").write_text(source)
    requests = hours(0, 5)
    site.log.write_text("".join(rsyslog(each.text, each.time, each.time % 2)[0] for each in requests))
    site.ingest(config=config)
    config.write_text(source + RULE)
    logsketch("rebuild", "--yes", "--host", "web1", "--config", config, "--store", site.store_path)
    assert stored(site) == expected(requests, lambda each: "/page" if each.time % 2 else each.path)
    assert stored(site, "host") == expected(requests, lambda each: f"web{each.time % 2}")
