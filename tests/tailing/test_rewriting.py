"""Files that are truncated, replaced or still being compressed, so that their bytes change under the reader."""

import gzip
import os
import shutil

import pytest

from logsketch.tailer.follow import follower
from support.tailing import append, line, lines, started, sum_of


@pytest.mark.parametrize("regrown", [1, 100, 500])
def test_truncation_starts_a_new_log_however_far_it_regrows(site, regrown):
    started(site)
    site.log.write_bytes(lines(range(1000, 1000 + regrown)))
    assert site.poll() == sum_of(range(100), range(1000, 1000 + regrown))


def test_copytruncate_leaves_the_unread_end_in_the_copy(site):
    started(site)
    append(site.log, lines(range(100, 120)))
    shutil.copy(site.log, site / "access.log.1")
    site.log.write_bytes(lines(range(120, 130)))
    assert site.poll(turns=4) == sum_of(range(130))
    assert site.faults("gaps") == 0


def test_a_copy_that_is_shorter_than_what_was_read_adds_nothing(site):
    started(site, 500)
    shutil.copy(site.log, site / "access.log.1")
    append(site.log, lines(range(500, 520)))
    site.poll()
    site.log.write_bytes(line(520))
    assert site.poll(turns=4) == site.start().poll() == sum_of(range(521))


def test_a_writer_that_keeps_its_offset_leaves_a_hole(site):
    with site.log.open("wb", buffering=0) as writer:
        writer.write(lines(range(100)))
        site.start().poll()
        for first in (100, 200):
            os.truncate(site.log, 0)
            writer.seek(1 << 33, os.SEEK_CUR)
            writer.write(lines(range(first, first + 100)))
            assert site.poll() == sum_of(range(first + 100))
    assert site.faults("rejects") == 0


def test_a_file_replaced_by_a_longer_copy_goes_on_from_its_position(site):
    started(site)
    (site / "new").write_bytes(lines(range(101)))
    (site / "new").rename(site.log)
    assert site.poll() == sum_of(range(101))


def test_a_file_that_lost_its_end_in_a_power_cut_is_not_counted_again(site):
    started(site, 2000)
    append(site.log, lines(range(2000, 2010)))
    site.poll()
    site.stop()
    os.truncate(site.log, len(lines(range(2000))))
    append(site.log, lines(range(3000, 3020)))
    assert site.start().poll(turns=4) == sum_of(range(2010), range(3000, 3020))


def test_a_gzip_that_is_still_being_written_is_read_again(site):
    started(site)
    site.stop()
    packed = gzip.compress(lines(range(5000)))
    site.log.unlink()
    (site / "access.log.1.gz").write_bytes(packed[: len(packed) // 2])
    assert site.start().poll() == sum_of(range(100))
    append(site / "access.log.1.gz", packed[len(packed) // 2 :])
    assert site.poll(turns=4) == sum_of(range(5000))
    assert site.faults("rejects") == site.faults("gaps") == 0


def test_a_stop_inside_a_gzip_resumes_there(site, monkeypatch):
    monkeypatch.setattr(follower, "_TURN_EVENTS", 1)
    (site / "access.log.gz").write_bytes(gzip.compress(lines(range(80_000)), 1))
    assert site.start("*.gz").follower.poll(site.now)
    assert 0 < site.stored().lines < 80_000
    assert site.start("*.gz").poll() == sum_of(range(80_000))
