"""The scanner's one entry point."""

from ....sketches.compiler.machine import bytes_at, entry
from ..state import NONE, PADDING, Scan
from .emit import flush
from .json import read_records
from .lines import read_lines
from .rows import hash_visitors


@entry
def scan_block(scan: Scan) -> None:
    """Read events from `run.at` until the text ends or `run.full`."""
    text = bytes_at(scan.run.text, scan.run.size + PADDING)
    scan.last_date.op = NONE
    if scan.json:
        read_records(scan, text)
    else:
        read_lines(scan, text)
    flush(scan, text)
    if scan.counts_visitors:
        hash_visitors(scan)
