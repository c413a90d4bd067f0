"""Where a large file is cut for the workers."""

from logsketch.tailer.files.content import Plain
from logsketch.tailer.ingest import cutting
from logsketch.tailer.ledger.position import Position
from support.parsing import as_bytes, parser_for


def test_a_cut_moves_to_the_start_of_an_hour_if_one_is_near(tmp_path):
    hours = [10] * 22_000 + [11] * 38_000
    lines = [f'192.0.2.9 - - [10/Mar/2026:{hour}:00:00 +0000] "GET / HTTP/1.1" 200 10' for hour in hours]
    (tmp_path / "access.log").write_bytes(as_bytes(lines))
    with (tmp_path / "access.log").open("rb") as file:
        content, parser = Plain(file, "access.log", 0), parser_for(lines[:100])
        found = cutting.cuts(content, parser, Position().at.seen, cutting.even_places(content, parser, 0, 3))
        near_an_hour, in_mid_hour, _ = (seen.length / (len(lines[0]) + 1) for seen in found)
    assert abs(near_an_hour - 22_000) < 300
    assert abs(in_mid_hour - 39_400) < 300
