"""Renames, links and downtime: the ways in which tailers are known to lose or repeat lines."""

import gzip
import os
import subprocess

import pytest

from logsketch.tailer.follow import follower, search
from support.programs import require
from support.tailing import PACKERS, append, compress, line, lines, started, sum_of

TEN_MINUTES = 601


def rotate(site, kept=9):
    """As logrotate does, without compression."""
    for number in range(kept, 0, -1):
        for old in site.folder.glob(f"access.log.{number}*"):
            old.rename(site / old.name.replace(f".{number}", f".{number + 1}"))
    site.log.rename(site / "access.log.1")
    site.log.touch()


def test_a_renamed_file_is_drained_and_its_successor_read_from_the_start(site):
    started(site)
    append(site.log, lines(range(100, 150)))
    rotate(site)
    append(site.log, lines(range(150, 160)))
    assert site.poll() == sum_of(range(160))
    assert site.counter() == 160


@pytest.mark.parametrize("new_name", ["access.log.1", "../elsewhere"])
def test_a_writer_may_stay_on_the_renamed_file_for_ten_minutes(site, new_name):
    started(site)
    site.poll(3600)
    site.log.rename(site / new_name)
    append(site.log, line(100))
    site.poll()
    site.poll(590)
    append(site / new_name, line(101))
    assert site.poll() == sum_of(range(102))
    site.poll(TEN_MINUTES)
    assert site.open_logs() == [str(site.log)]
    assert site.poll(200, turns=4) == sum_of(range(102))
    assert site.faults("gaps") == 0


@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize("packing", [None, *PACKERS])
def test_several_rotations_pass_unseen(site, down, packing):
    started(site)
    if down:
        site.stop()
    for day in range(1, 4):
        append(site.log, lines(range(day * 100, day * 100 + 100)))
        rotate(site)
        if packing:
            compress(site / "access.log.1", packing)
    append(site.log, line(400))
    if down:
        site.start()
    assert site.poll(turns=4) == sum_of(range(401))
    assert (site.counter(), site.faults("gaps")) == (401, 0)


@pytest.mark.parametrize(
    "name",
    ["access.log-20260310", "access.2026-03-10.log", "access-2026-03-10-1.log", "access-1.log", "archive/access.log.1"],
)
def test_rotated_names(site, name):
    started(site)
    site.stop()
    (site / "archive").mkdir()
    for first, target in (
        (100, name),
        (200, name.replace("10", "11").replace("-1.", "-2.").replace(".log.1", ".log.2")),
    ):
        append(site.log, lines(range(first, first + 100)))
        compress(site.log.rename(site / target))
    assert site.start().poll() == sum_of(range(300))
    assert [row["source"] for row in site.rows(by="source")] == ["access"]


def test_a_log_is_found_under_any_name_in_its_folder(site):
    started(site)
    site.stop()
    append(site.log, line(100))
    site.log.rename(site / "saved")
    assert site.start().poll() == sum_of(range(101))


def test_rotations_from_before_the_first_start_are_left_to_ingest(site):
    append(site / "access.log.1", lines(range(1000, 1100)))
    started(site)
    site.stop()
    append(site.log, line(100))
    rotate(site)
    compress(site / "access.log.2")
    assert site.start().poll() == sum_of(range(101))
    site.ingest(".")
    assert site.stored() == sum_of(range(101), range(1000, 1100))


def test_the_log_of_a_second_instance_is_no_rotation(site):
    started(site)
    append(site / "access-2.log", lines(range(1000, 1100)))
    append(site / "access-2-2026-03-10.log", lines(range(2000, 2100)))
    rotate(site)
    append(site.log, line(100))
    assert site.poll(turns=4) == sum_of(range(101))


def test_a_second_instance_stays_out_while_the_rotated_log_is_empty(site):
    started(site)
    append(site / "access-2.log", lines(range(1000, 1100)))
    rotate(site)
    site.log.touch()
    site.poll(turns=4)
    (site / "access.log.1").unlink()
    site.poll(700, turns=4)
    assert site.start().poll(turns=4) == sum_of(range(100))


def test_a_first_numbered_rotation_of_an_empty_log_survives_a_crash_between_the_files(site, monkeypatch):
    site.log.touch()
    site.start().poll()
    site.stop()
    append(site / "access-1.log", lines(range(50)))
    append(site.log, lines(range(50, 100)))
    os.utime(site.log, (1e9, 1e9))
    monkeypatch.setattr(follower, "_TURN_EVENTS", 1)
    site.start().follower.poll(site.now)
    assert site.stored() == sum_of(range(50, 100))
    assert site.start().poll(turns=4) == sum_of(range(100))


@pytest.mark.parametrize("rotated", ["access-1.log", "access-1.log.gz"])
def test_an_empty_log_rotates_to_a_number_beside_a_busy_one(site, rotated):
    for folder in "ab":
        (site / folder).mkdir()
    append(site / "a/access.log", lines(range(50)))
    (site / "b/access.log").touch()
    site.start("*/access.log").poll()
    site.stop()
    text = lines(range(50, 100))
    (site / "b" / rotated).write_bytes(PACKERS["gz"](text) if rotated.endswith("gz") else text)
    append(site / "b/access.log", line(100))
    assert site.start("*/access.log").poll(turns=4) == sum_of(range(101))


def test_a_short_copy_shows_that_numbered_names_are_rotations(site):
    started(site, 3)
    (site / "access-2.log").write_bytes(lines(range(2)))
    (site / "access-1.log").write_bytes(line(3))
    site.log.write_bytes(line(4))
    assert site.poll() == sum_of(range(5))


def test_a_missing_middle_rotation_is_reported_once(site, caplog):
    started(site)
    rotate(site)
    append(site.log, line(100))
    rotate(site)
    (site / "access.log.1").unlink()
    site.poll(200, turns=5)
    assert site.faults("gaps") == 1
    assert "access.log.1: this rotation was removed" in caplog.text


def test_a_log_removed_during_downtime_is_reported_once(site, caplog):
    started(site)
    site.stop()
    site.log.write_bytes(line(200))
    assert site.start().poll(turns=5) == sum_of(range(100), [200])
    site.start().poll(turns=5)
    assert site.faults("gaps") == 1
    assert caplog.text.count("no rotated copy was found") == 1


def test_bytes_known_to_be_lost_are_counted(site):
    append(site.log, lines(range(100)) + b"192.0.2.1 - -")
    site.start().poll()
    site.log.write_bytes(b"")
    site.poll(turns=4)
    assert site.faults("lost") == 13


@pytest.mark.parametrize("pattern", ["*.log", "*.log*", "."])
def test_a_glob_matches_live_and_rotated_names(site, pattern):
    started(site, 100, pattern)
    for day in range(1, 6):
        append(site.log, line(99 + day))
        site.log.rename(site / f"access.2026-03-0{day}.log")
        site.log.touch()
        assert site.poll(86400) == sum_of(range(100 + day))


@pytest.mark.parametrize("pattern", ["access.log", "*.log*"])
def test_log4j_renames_its_backups_downwards_and_drops_the_oldest(site, pattern):
    started(site, 10, pattern)
    for roll in range(1, 13):
        append(site.log, lines(range(roll * 10, roll * 10 + 10)))
        for number in range(2, 6):
            if (site / f"access-{number}.log").exists():
                (site / f"access-{number}.log").rename(site / f"access-{number - 1}.log")
        site.log.rename(site / "access-5.log")
        if roll % 3 == 0:
            assert site.poll() == sum_of(range(roll * 10 + 10))


@pytest.mark.parametrize("linked", ["file", "folder"])
def test_a_link_is_pointed_elsewhere(site, linked):
    def point(day):
        (site / day).mkdir()
        (site / "new").symlink_to(site / day / "a.log" if linked == "file" else site / day)
        (site / "new").rename(site / "current")
        return site / day / "a.log"

    monday = point("monday")
    append(monday, lines(range(10)))
    site.start("current" if linked == "file" else "current/a.log").poll()
    append(point("tuesday"), line(10))
    append(monday, line(11))
    assert site.poll() == sum_of(range(12))


@pytest.mark.parametrize(
    "options", [["-L", "access.log", "access.%s.log"], ["-n", "3", "access.log"], ["-t", "access.log"]]
)
def test_rotatelogs(site, options):
    site.start("access*").poll()
    command = [require("rotatelogs"), "-e", *options, "1K"]
    with subprocess.Popen(command, cwd=site.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as rotatelogs:
        for first in range(0, 160, 20):
            text = lines(range(first, first + 20))
            rotatelogs.stdin.write(text)
            rotatelogs.stdin.flush()
            assert rotatelogs.stdout.read(len(text)) == text
            assert site.poll() == sum_of(range(first + 20))


def test_a_dated_file_appears_with_lines_in_it(site):
    site.start("access.*.log").poll()
    append(site / "access.2026-03-10.log", lines(range(10)))
    assert site.poll() == sum_of(range(10))


def test_open_handles_are_bounded(site, monkeypatch):
    monkeypatch.setattr(follower, "MAX_OPEN", 8)
    site.start("*.log")
    for turn in range(2):
        for number in range(50):
            append(site / f"site{number}.log", line(turn * 50 + number))
        assert site.poll() == sum_of(range(turn * 50 + 50))
        assert len(site.open_logs()) <= 8


def test_a_deleted_file_is_drained_and_released(site, monkeypatch):
    started(site)
    for number in range(100, 105):
        append(site.log, line(number))
        site.log.unlink()
        site.log.touch()
        site.poll()
    monkeypatch.setattr(search, "SETTLING", -60)  # From here on the folder counts as unchanged, and is not searched.
    assert site.poll(30) == sum_of(range(105))
    assert site.open_logs() == [str(site.log)]
    append(site.log, line(105))
    site.poll(turns=2)
    assert site.poll(200, turns=4) == sum_of(range(106))
    assert site.faults("gaps") == 0


def test_a_folder_with_configured_logs_is_followed_as_it_is_ingested(site, tmp_path, caplog):
    (config := tmp_path / "logsketch.toml").write_text('[[source]]\nname = "proxy"\npaths = ["logs/access.log"]\n')
    append(site.log, lines(range(10)))
    append(site / "backend.log", lines(range(20, 30)))
    assert site.start(".", config=config).poll() == sum_of(range(10))
    site.log.rename(site / "access.log.1")
    assert site.poll() == sum_of(range(10))
    assert caplog.text.count("backend.log belongs to no configured source") == 1


def test_following_other_files_keeps_the_positions_of_these(site):
    started(site)
    append(site / "other.log", line(100))
    site.start("other.log").poll(turns=4)
    assert site.start().poll(turns=4) == sum_of(range(101))
    assert site.faults("gaps") == 0


@pytest.mark.parametrize("read", [0, 100])
@pytest.mark.parametrize("edited", ["*.log", "../link/access.log"])
def test_a_path_that_is_edited_during_downtime_loses_no_rotation(site, read, edited):
    (site / "../link").symlink_to(site.folder)
    append(site / "access.log.1", lines(range(1000, 1100)))
    started(site, read)
    site.stop()
    for first in (read, 200):
        append(site.log, lines(range(first, first // 200 * 100 + 200)))
        rotate(site)
    assert site.start(edited).poll(turns=4) == sum_of(range(300))


def test_a_log_that_is_lost_while_its_path_is_edited_is_a_gap(site):
    started(site)
    site.stop()
    site.log.write_bytes(line(200))
    site.start("*.log").poll(turns=5)
    assert site.faults("gaps") == 1


@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize("pattern", ["containers/*.log", "pods/*/*.log", "pods/*/*"])
def test_kubelet_rotates_and_the_host_comes_from_the_path(site, tmp_path, pattern, down):
    host_from = "/containers/(\\w+)" if pattern.startswith("containers") else "/pods/(\\w+)"
    config = tmp_path / "logsketch.toml"
    config.write_text(f"[[source]]\nname = 'pods'\npaths = ['logs/{pattern}']\nhost_from = '{host_from}'\n")
    (site / "containers").mkdir()
    for number, pod in enumerate("ab"):
        (site / "pods" / pod).mkdir(parents=True)
        append(site / "pods" / pod / "0.log", line(number))
        (site / "containers" / f"{pod}.log").symlink_to(site / "pods" / pod / "0.log")
    site.start(pattern, config=config).poll()
    live = site / "pods/b/0.log"
    for turn in range(1, 4):
        append(live, lines(range(turn * 100, turn * 100 + 100)))
        for older in live.parent.glob("0.log.*[0-9]"):
            older.with_name(f"{older.name}.tmp").write_bytes(gzip.compress(older.read_bytes()))
            down or site.poll()
            older.with_name(f"{older.name}.tmp").rename(f"{older}.gz")
            older.unlink()
        live.rename(f"{live}.20260310-12000{turn}")
        live.touch()
        down or site.poll()
    site.start(pattern, config=config).poll(turns=4)
    found = {(row["host"], row["source"]): row["requests"] for row in site.rows(by="host,source")}
    assert found == {("a", "pods"): 1, ("b", "pods"): 301}
    assert site.faults("gaps") == 0
