import os
import re
import shlex
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from datetime import datetime
from statistics import median

import pytest

from logsketch.cli.sample.logs import SampleLogs
from logsketch.cli.sample.traffic import REQUESTS_A_SECOND, Traffic
from logsketch.config.times import DAY, HOUR
from support.programs import LOGSKETCH, eventually, logsketch, query

NOW = 1_773_144_000


@pytest.fixture(scope="module")
def week():
    traffic = Traffic(NOW)
    return traffic, [each for at in range(NOW - 7 * DAY, NOW, HOUR) for each in traffic.between(at, at + HOUR)]


def test_the_history_has_a_rhythm_and_regulars(week):
    _, requests = week
    moments = [datetime.fromtimestamp(request.time) for request in requests]
    by_hour, by_weekday = Counter(each.hour for each in moments), Counter(each.weekday() for each in moments)
    assert moments == sorted(moments)
    assert by_hour[12] > 3 * by_hour[3]
    assert by_weekday[2] > 1.2 * by_weekday[5]
    days = Counter(client for client, _ in {(each.client, each.time // DAY) for each in requests})
    assert 0.05 < sum(count > 1 for count in days.values()) / len(days) < 0.5
    assert len(requests) / (7 * DAY) == pytest.approx(REQUESTS_A_SECOND, rel=0.15)


def test_the_incident_stands_out(week):
    traffic, requests = week
    start, end = traffic.incident
    during = [each for each in requests if start <= each.time < end]
    assert sum(each.status == 503 for each in during) == sum(each.status == 503 for each in requests) > 50
    assert median(each.seconds for each in during) > 3 * median(each.seconds for each in requests)


def test_the_live_rate_is_about_the_one_asked_for(tmp_path):
    logs = SampleLogs(tmp_path, Traffic(NOW))
    assert sum(logs.write_live(at, at + 1, 10) for at in range(NOW, NOW + 1200)) == pytest.approx(12_000, rel=0.3)


@contextmanager
def demo(tmp_path, *options):
    """Gives what it has printed once it has read its history."""
    printed = tmp_path / "printed"
    environment = os.environ | {"XDG_STATE_HOME": str(tmp_path / "state"), "TMPDIR": str(tmp_path)}
    command = [LOGSKETCH, "demo", "--days", "1", "--rate", "50", "--listen", "127.0.0.1:0", *options]
    with printed.open("w") as file, subprocess.Popen(command, stderr=file, env=environment) as process:
        try:
            eventually(lambda: process.poll() is not None or "Explorer" in printed.read_text(), 300)
            assert process.poll() is None, printed.read_text()
            yield printed.read_text()
        finally:
            process.terminate()
    assert process.returncode == 0, printed.read_text()


def test_what_it_suggests_works_and_it_leaves_nothing_behind(tmp_path):
    config = tmp_path / "real.toml"
    config.write_text('store = "real-store"\n[[source]]\nname = "real"\npaths = ["printed"]\n')
    with demo(tmp_path, "--config", config) as printed:
        suggestions = re.findall(r"(?m)^  (\S*logsketch .*)", printed)
        assert len(suggestions) == 4
        for suggestion in suggestions:
            assert subprocess.check_output(shlex.split(suggestion), text=True).count("\n") > 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["printed", "real.toml"]


def test_a_kept_folder_is_carried_on_and_every_line_counts(tmp_path):
    folder, started = tmp_path / "kept", time.time()
    for _ in range(2):
        with demo(tmp_path, "--dir", folder):
            size = (folder / "access.log").stat().st_size
            eventually(lambda size=size: (folder / "access.log").stat().st_size > size)
    logsketch("ingest", "--store", folder / "store", "--host", "demo", folder / "access.log")
    lines = (folder / "access.log").read_text().splitlines()
    stamps = [datetime.strptime(line.split("[")[1][:26], "%d/%b/%Y:%H:%M:%S %z").timestamp() for line in lines]
    assert stamps == sorted(stamps)
    assert stamps[0] < started - 20 * HOUR < started < stamps[-1]
    assert query(folder / "store")[0]["requests"] == len(lines)
    assert query(folder / "store", "app")[0]["duration_p50"] > 0


def test_it_does_not_write_among_other_files(tmp_path):
    (tmp_path / "access.log").write_text("mine\n")
    assert "has other files" in logsketch("demo", "--dir", tmp_path, status=2).stderr
    assert (tmp_path / "access.log").read_text() == "mine\n"
