"""The rows of a run: their cells, and the lines that get none."""

from ....sketches.compiler.machine import inlined, kernel, record_at, vectorised
from ....sketches.events import VISITOR_BITS
from ..state import CLEARED, MAX_SAMPLES, NONE, ROWS, Cells, Col, Line, Sample, Scan
from .hashing import keyed_digest

_cells_at = record_at(Cells)


@inlined
def put(scan: Scan, column: int, row: int, value: int) -> None:
    _cells_at(scan.cells).values[column * ROWS + row] = value


@inlined
def get(scan: Scan, column: int, row: int) -> int:
    return _cells_at(scan.cells).values[column * ROWS + row]


@inlined
def capture(scan: Scan, slot: int, start: int, end: int) -> int:
    """Note a field that the matcher did not find, for `emit`. Gives the slot's bit."""
    scan.starts[slot], scan.ends[slot] = start, end
    return 1 << slot


@inlined
def begin_row(scan: Scan, line: Line) -> None:
    """Start a row with a line's time, and nothing else."""
    cells, row = _cells_at(scan.cells), scan.run.rows
    for column in range(Col.SIZE.value, 0 if row & CLEARED - 1 else scan.column_count):
        for ahead in range(CLEARED):
            cells.values[column * ROWS + row + ahead] = NONE
    put(scan, Col.TIME.value, row, line.time)
    put(scan, Col.CLOCK.value, row, line.clock)
    put(scan, Col.OFFSET.value, row, line.offset)
    put(scan, Col.START.value, row, scan.run.at)
    scan.run.clocks |= 1 << line.clock


@inlined
def end_row(scan: Scan, end: int) -> None:
    put(scan, Col.END.value, scan.run.rows, end)
    scan.run.matched = end
    scan.run.rows += 1
    scan.run.full |= scan.run.rows == ROWS


@kernel
def note_failure(scan: Scan, sample: Sample, reason: int, start: int, end: int, stopped: int, op: int) -> None:
    sample.line, sample.start, sample.end, sample.reason = scan.run.line + 1, start, end, reason
    sample.stopped, sample.op = stopped, op


@kernel
def reject(scan: Scan, reason: int, start: int, end: int, stopped: int, op: int) -> None:
    """`stopped` is how far the line made sense, and `op` what was to come there."""
    run = scan.run
    run.rejects[reason] += 1
    if run.sample_count < MAX_SAMPLES:
        note_failure(scan, run.samples[run.sample_count], reason, start, end, stopped, op)
        run.sample_count += 1


@vectorised
def hash_visitors(scan: Scan) -> None:
    """Fill the visitor column. This hash is part of the stored format: see docs/dimensions.md."""
    values = _cells_at(scan.cells).values
    key_low, key_high, ignored = scan.key_low, scan.key_high, 0 if scan.by_address else NONE
    for row in range(scan.run.rows):
        high, low = values[Col.HIGH.value * ROWS + row] | ignored, values[Col.LOW.value * ROWS + row] | ignored
        text = values[Col.DIGEST.value * ROWS + row]
        visitor = keyed_digest(key_low, key_high, high, low, text) & (1 << VISITOR_BITS) - 1
        values[Col.VISITOR.value * ROWS + row] = NONE if high & low & (text | ~ignored) == NONE else visitor
