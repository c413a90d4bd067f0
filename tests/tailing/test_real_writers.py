"""Real Apache and Log4J, rotating under load, while the daemon is killed again and again.

For a long run: KILLS=100 pytest tests/tailing/test_real_writers.py
"""

import gzip
import os
import random
import subprocess
import time
from contextlib import suppress

from support.apache import COMBINED, Apache
from support.java import java_command
from support.programs import eventually, require
from support.tailing import real_daemon

KILLS = int(os.environ.get("KILLS", 4))
SEED = int(os.environ.get("KILL_SEED", 0))

# Debian's settings for Apache, but with every rotation kept, so that the lines can be counted afterwards.
LOGROTATE = """%s/access.log {
    daily
    missingok
    rotate 1000
    compress
    delaycompress
    notifempty
    create 640
    sharedscripts
    postrotate
        kill -USR1 %d
    endscript
}
"""
ROLLING = """<Configuration><Appenders>
  <RollingFile name="file" fileName="logs/app.log" filePattern="logs/app-%i.log.gz">
    <PatternLayout pattern="%d %-5p [%t] %c - %m%n"/>
    <SizeBasedTriggeringPolicy size="200KB"/>
    <DefaultRolloverStrategy max="1000" fileIndex="min"/>
  </RollingFile>
</Appenders><Loggers><Root level="info"><AppenderRef ref="file"/></Root></Loggers></Configuration>"""
PROGRAM = """
    long count = 0;
    while (System.in.available() == 0) {
        if (++count % 10 == 0) log.error("order " + count, new RuntimeException(new java.io.IOException("closed")));
        else log.info("order " + count);
        if (count % 4 == 0) Thread.sleep(1);
    }
    System.out.println(count);
"""


def kill_repeatedly(daemon, counter, between=lambda: None):
    """At any moment: while starting, while catching up, and after a scrape, which must never show less."""
    chance, highest = random.Random(SEED), 0
    eventually(lambda: daemon.metric(counter))
    for _ in range(KILLS):
        until = time.monotonic() + chance.uniform(0.3, 2.2)
        between()
        while time.monotonic() < until:
            with suppress(OSError):
                seen = daemon.metric(counter) or 0
                assert seen >= highest
                highest = seen
            time.sleep(0.1)
        daemon.kill()
        if chance.random() < 0.5:
            between()
        daemon.start()


def assert_counts(daemon, counter, written, damaged=0):
    eventually(lambda: (daemon.metric(counter) or 0) >= written)
    assert daemon.metric(counter) == written
    assert (daemon.metric("logsketch_lines_rejected_total") or 0) == damaged
    assert not daemon.metric("logsketch_gaps_total")


def test_apache_under_wrk_and_logrotate(site, tmp_path):
    logrotate, counter = require("logrotate"), "logsketch_http_requests_total"
    with (
        Apache(tmp_path / "apache", f'CustomLog {site.log} "{COMBINED} %D"') as apache,
        real_daemon(tmp_path / "messages", site.log, "--store", site.store_path) as daemon,
    ):
        (tmp_path / "logrotate.conf").write_text(LOGROTATE % (site.folder, apache.process.pid))
        (tmp_path / "pace.lua").write_text("function delay() return 1 end")

        def rotate():
            subprocess.run([logrotate, "-f", "-s", tmp_path / "state", tmp_path / "logrotate.conf"], check=True)
            time.sleep(0.3)

        command = [require("wrk"), "-t1", "-c8", "-d1h", "-s", tmp_path / "pace.lua", f"{apache.url}/index.html"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as wrk:
            try:
                kill_repeatedly(daemon, counter, rotate)
            finally:
                wrk.kill()
        apache.stop()
        texts = [(gzip.decompress if log.suffix == ".gz" else bytes)(log.read_bytes()) for log in site.folder.iterdir()]
        # Very rarely, Apache's threads write a line without its time.
        written, lines = (sum(text.count(mark) for text in texts) for mark in (b"] ", b"\n"))
        assert len(texts) > KILLS
        assert_counts(daemon, counter, written, damaged=lines - written)
    assert site.stored().lines == written
    print(f"{written} lines in {len(texts)} files")


def test_log4j_rolling_into_gzip(site, tmp_path):
    command, counter = java_command(tmp_path, PROGRAM, ROLLING), "logsketch_app_events_total"
    arguments = site / "app.log", "--store", site.store_path, "--timezone", "UTC"
    with real_daemon(tmp_path / "messages", *arguments) as daemon:
        eventually(lambda: "waiting for it" in daemon.messages.read_text())
        with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as java:
            try:
                kill_repeatedly(daemon, counter)
            finally:
                written = int(java.communicate(b"stop\n")[0])
        assert len(list(site.folder.glob("*.gz"))) > 1
        assert_counts(daemon, counter, written)
    causes = {row["root_cause"]: row["events"] for row in site.rows("app", by="root_cause")}
    assert causes == {None: written - written // 10, "java.io.IOException": written // 10}
    print(f"{written} events in {len(list(site.folder.iterdir()))} files")
