"""What arrives may be anything. It is refused by name and changes nothing, or else it is safe to use."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace as changed
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zstandard
from msgspec.structs import replace

from logsketch.config.errors import LogsketchError
from logsketch.config.times import HOUR
from logsketch.sketches.fleet.frames import (
    FORMAT,
    MAX_FRAME,
    Closing,
    Header,
    Mark,
    Opening,
    Row,
    read_frames,
    write_frames,
)
from logsketch.sketches.fleet.soundness import RowChecker
from logsketch.sketches.periods import Level
from logsketch.sketches.rollups import is_plain
from logsketch.sketches.summary.arrays import pack_numbers
from logsketch.sketches.summary.decoding import decode
from logsketch.sketches.summary.encoding import encode
from support.fleet import MARCH, rewrite
from support.mutation import with_a_changed_kll
from support.traffic import random_events, save


@pytest.fixture
def snapshot(host):
    web = host("web").read(3)
    save(web.settings, random_events(1, 6000, MARCH, MARCH + HOUR))
    return web.export()


@pytest.fixture
def refused(host):
    hub = host("hub").read(1)
    before = hub.dump()

    def check(path, reason=""):
        with pytest.raises(LogsketchError, match=f"^{path}: .*{reason}"):
            hub.merge(path)
        assert hub.dump() == before

    return check


def test_every_cut_and_every_changed_byte_is_refused(host, refused):
    path = host("small").read(1).export()
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place])
        refused(path, "cut short|not a logsketch snapshot")
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        refused(path)
    path.write_bytes(whole * 2)
    refused(path, "follows its end")


def test_a_snapshot_is_plain_msgpack_and_a_newer_one_says_to_upgrade(snapshot, refused):
    with snapshot.open("rb") as file:
        signature, *frames = msgpack.Unpacker(file)
    assert signature == ["logsketch snapshot", FORMAT]
    snapshot.write_bytes(b"".join(map(msgpack.packb, [[signature[0], FORMAT + 1], *frames])))
    refused(snapshot, f"format {FORMAT + 1}, newer .* upgrade")
    snapshot.write_bytes(b"".join(map(msgpack.packb, [signature, *frames[:4], *frames[5:]])))
    refused(snapshot, "wrong checksum")


def test_an_oversized_part_is_refused_within_bounded_memory(tmp_path, refused):
    path = tmp_path / "huge.lsk"
    with path.open("wb") as file:
        file.write(msgpack.packb(["logsketch snapshot", FORMAT]) + b"\x92\x00\xc6" + (1 << 31).to_bytes(4))
        file.truncate(1 << 31)
    tracemalloc.start()
    refused(path, "over 64 MB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * MAX_FRAME


def last_row(change):
    def apply(frames):
        place = max(place for place, frame in enumerate(frames) if isinstance(frame, Row) and is_plain(frame.rollup))
        return [*frames[:place], change(frames[place]), *frames[place + 1 :]]

    return apply


def test_a_table_that_would_unpack_to_gigabytes_is_refused(snapshot, refused):
    def swell(row):
        version, _, *rest = msgpack.unpackb(row.payload)
        return replace(row, payload=msgpack.packb([version, zstandard.compress(bytes(100 << 20)), *rest]))

    refused(rewrite(snapshot, last_row(swell)), "too large once unpacked")


@pytest.mark.parametrize(
    "fields",
    [
        {"events": 7},
        {"first": 0},
        {"first": 3},
        {"revision": 0, "first": 0},
        {"level": Level.YEAR},
        {"start": MARCH + 1},
        {"start": 1 << 60},
        {"dataset": "other"},
        {"rollup": ("host",)},
        {"rollup": ("vhost", "vhost")},
        {"revision": 1},
        {"revision": 3},
        {"payload": b"\x90"},
    ],
    ids=str,
)
def test_a_wrong_last_row_keeps_all_rows_out(snapshot, refused, fields):
    refused(rewrite(snapshot, last_row(lambda row: replace(row, **fields))), "damaged")


@pytest.mark.parametrize("kind", [Header, Opening, Mark, Closing])
def test_parts_that_are_missing_or_repeated_are_refused(snapshot, refused, kind):
    with snapshot.open("rb") as file:
        frames = list(read_frames(file))
    for times in (0, 2):
        rewrite_as = [copy for frame in frames for copy in [frame] * (times if isinstance(frame, kind) else 1)]
        with snapshot.open("wb") as file:
            write_frames(file, rewrite_as)
        refused(snapshot, "damaged")


@pytest.mark.parametrize(
    ("place", "byte", "reason"),
    [
        (2, 7, "another kind"),
        (3, 1, "unknown flags"),
        (5, 255, "another kind"),
        (15, 1, "miscounts"),
        (18, 0, "too many levels"),
        (18, 200, "too many levels"),
        (23, 127, "levels are out of order"),
        (-1, 255, "outside its range"),
    ],
)
def test_a_kll_is_checked_field_by_field(snapshot, refused, place, byte, reason):
    def spoil(kll):
        image = bytearray(kll)
        image[place] = byte
        return bytes(image)

    change = last_row(lambda row: replace(row, payload=with_a_changed_kll(row.payload, spoil)))
    refused(rewrite(snapshot, change), f"a KLL.* {reason}")


@pytest.mark.parametrize("registers", [np.full(1 << 14, 64), np.full(1 << 14, 40), np.zeros(1 << 14), np.ones(1 << 8)])
def test_impossible_registers_are_refused(host, refused, registers):
    def spoil(row):
        cells = decode(row.payload)
        visitors = changed(cells.visitors, sketches=dict.fromkeys(cells.visitors.sketches, registers.astype(np.uint8)))
        return replace(row, payload=encode(changed(cells, visitors=visitors)))

    web = host("web")
    save(web.settings, random_events(2, 60_000, MARCH, MARCH + HOUR))
    refused(rewrite(web.export(), last_row(spoil)), "an HLL")


def test_no_mutation_of_a_payload_crashes_the_process_that_takes_it():
    """In a process of its own, since the failure that this looks for is a crash inside the library."""
    tests = Path(__file__).parents[1]
    done = subprocess.run(
        [sys.executable, "-m", "support.mutation", "0", "2500"], cwd=tests, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    accepted, refused = map(int, done.stdout.split())
    assert accepted > 100 and refused > 1000


@pytest.mark.parametrize("part", ["codes", "values"])
def test_tables_that_are_checked_together_cannot_make_up_for_each_other(host, part):
    def resized(row, by):
        outline = msgpack.unpackb(row.payload)
        arrays = outline[3] if part == "codes" else outline[5]["size"][0]
        arrays[-1] = pack_numbers(np.zeros(arrays[-1][0] + by, np.int64))
        return replace(row, payload=msgpack.packb(outline))

    web = host("web")
    save(web.settings, *(random_events(hour, 300, MARCH + hour * HOUR, MARCH + (hour + 1) * HOUR) for hour in (0, 1)))
    with web.export().open("rb") as file:
        first, second = {row.start: row for row in read_frames(file) if isinstance(row, Row)}.values()
    for by in (0, 1):
        rows, checker = [resized(first, by), resized(second, -by)], RowChecker(14)
        checker.look_ahead(rows)
        assert [checker.passes(row) for row in rows] == [not by] * 2
