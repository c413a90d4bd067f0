"""The rows of a run: their cells, and the lines that get none."""

from ....sketches.compiler.machine import inlined, kernel, record_at
from ....sketches.events import VISITOR_BITS
from ..ops import Part
from ..state import CLEARED, MAX_SAMPLES, NONE, ROWS, Cells, Col, Sample, Scan
from .hashing import keyed_digest

_cells_at = record_at(Cells)


@inlined
def put(scan: Scan, column: int, row: int, value: int) -> None:
    _cells_at(scan.cells).values[column * ROWS + row] = value


@inlined
def get(scan: Scan, column: int, row: int) -> int:
    return _cells_at(scan.cells).values[column * ROWS + row]


@inlined
def begin_row(scan: Scan) -> None:
    """Start a row with the time that has been settled, and nothing else."""
    cells, row = _cells_at(scan.cells), scan.run.rows
    for column in range(Col.SIZE.value, 0 if row & CLEARED - 1 else scan.column_count):
        for ahead in range(CLEARED):
            cells.values[column * ROWS + row + ahead] = NONE
    put(scan, Col.TIME.value, row, scan.time)
    put(scan, Col.CLOCK.value, row, scan.clock)
    put(scan, Col.OFFSET.value, row, scan.parts[Part.OFFSET.value])
    put(scan, Col.START.value, row, scan.run.at)
    scan.run.clocks |= 1 << scan.clock


@inlined
def end_row(scan: Scan, end: int) -> None:
    put(scan, Col.END.value, scan.run.rows, end)
    scan.run.matched = end
    scan.run.rows += 1
    scan.run.full |= scan.run.rows == ROWS


@kernel
def note_failure(scan: Scan, sample: Sample, reason: int, start: int, end: int) -> None:
    sample.line, sample.start, sample.end, sample.reason = scan.run.line + 1, start, end, reason
    sample.stopped, sample.op = scan.stopped, scan.stopped_op


@kernel
def reject(scan: Scan, reason: int, start: int, end: int) -> None:
    run = scan.run
    run.rejects[reason] += 1
    if run.sample_count < MAX_SAMPLES:
        note_failure(scan, run.samples[run.sample_count], reason, start, end)
        run.sample_count += 1


@kernel
def hash_visitors(scan: Scan) -> None:
    """Fill the visitor column. This hash is part of the stored format: see docs/dimensions.md."""
    values = _cells_at(scan.cells).values
    key_low, key_high, ignored = scan.key_low, scan.key_high, 0 if scan.by_address else NONE
    for row in range(scan.run.rows):
        high, low = values[Col.HIGH.value * ROWS + row] | ignored, values[Col.LOW.value * ROWS + row] | ignored
        text = values[Col.DIGEST.value * ROWS + row]
        visitor = keyed_digest(key_low, key_high, high, low, text) & (1 << VISITOR_BITS) - 1
        values[Col.VISITOR.value * ROWS + row] = NONE if high & low & (text | ~ignored) == NONE else visitor
