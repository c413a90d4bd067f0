"""The backtracking matcher that runs a format's ops over a batch of lines.

Within a line, each field must wait for the end of the one before. So each op is tried on all the lines that have come
to it, and the processor works on several at once. Every line still meets its choices in the order of the format.
"""

from ....sketches.compiler.machine import Bytes, bit_length, inlined, kernel, lowest_bit, shift_down, vectorised
from ..ops import Op, Step
from ..state import BATCH, MATCHES, NONE, Attempt, Line, Scan, Slot
from .dates import read_date, settle_time
from .fields import first_end, fits, next_end
from .last_date import remember, repeated_end

WORK_PER_BYTE = 64
WORK_PER_LINE = 8192
"""Bytes looked at plus ops tried. The bound keeps the time linear in the line's length, whatever the line."""
_DATED = 1 << Slot.DATE.value
_RETRY = -1
"""In place of a step: the field has been tried before."""


@kernel
def _read_dates(scan: Scan, text: Bytes, depth: int, lane: int, line: Line) -> int:
    """The end of an attempt's date. Those before it on the path are read too, since a time may have several parts."""
    attempt, stop = scan.attempts[depth], NONE
    is_only = attempt.captured & _DATED == 0
    for place in range(depth if is_only else 0, depth + 1):
        each = scan.attempts[place]
        if scan.ops[each.op].step == Step.DATE:
            stop = read_date(scan, scan.ops[each.op], text, each.starts[lane], line.end, each.captured & _DATED == 0)
    if stop != NONE:
        settle_time(scan, line)
        if is_only:
            remember(scan, attempt.op, text, attempt.starts[lane], stop, line)
    return stop


@inlined
def _date_end(scan: Scan, text: Bytes, depth: int, lane: int, line: Line) -> int:
    attempt, stop = scan.attempts[depth], NONE
    if attempt.captured & _DATED == 0:
        stop = repeated_end(scan.last_date, attempt.op, text, attempt.starts[lane], line)
    if stop == NONE:
        stop = _read_dates(scan, text, depth, lane, line)
    if stop != NONE:
        line.dated = True
    return stop


@inlined
def _try_each(scan: Scan, op: Op, step: int, text: Bytes, first: int, depth: int, lanes: int) -> int:
    """End an attempt's field in some lines, and give those in which it does not fit."""
    starts, nexts, failed = scan.attempts[depth].starts, scan.attempts[depth + 1].starts, 0
    while lanes != 0:
        lane = lowest_bit(lanes)
        line, start, end = scan.batch.lines[first + lane], starts[lane], scan.limits[lane]
        if step == _RETRY:
            tried = nexts[lane] - op.length
            stop = next_end(op, text, start, end, tried)
            line.work, line.resumed = line.work - (abs(stop - tried) if stop != NONE else 0), max(start, stop)
        elif step == Step.DATE:
            stop = _date_end(scan, text, depth, lane, line)
        else:
            stop = first_end(scan, op, step, text, start, end)
            line.work -= end - start if step == Step.REST else 0
        nexts[lane] = stop + op.length
        if not fits(scan, op, text, start, stop, end):
            failed |= 1 << lane
        lanes &= lanes - 1
    return failed


@kernel
def _try_plain(scan: Scan, op: Op, text: Bytes, depth: int, lanes: int) -> int:
    """The usual steps each get a loop of their own, which calls nothing and so keeps its state in registers."""
    if op.step == Step.EMPTY:
        return _try_each(scan, op, Step.EMPTY.value, text, 0, depth, lanes)
    if op.step == Step.QUOTED:
        return _try_each(scan, op, Step.QUOTED.value, text, 0, depth, lanes)
    if op.step == Step.RUN:
        return _try_each(scan, op, Step.RUN.value, text, 0, depth, lanes)
    return _try_each(scan, op, Step.UNTIL.value, text, 0, depth, lanes)


@kernel
def _try(scan: Scan, op: Op, step: int, text: Bytes, first: int, depth: int, lanes: int) -> int:
    if step == Step.DATE:
        return _try_each(scan, op, Step.DATE.value, text, first, depth, lanes)
    if step == Step.EMPTY or step == Step.QUOTED or step == Step.RUN or step == Step.UNTIL:
        return _try_plain(scan, op, text, depth, lanes)
    return _try_each(scan, op, step, text, first, depth, lanes)


@inlined
def _fail(scan: Scan, first: int, depth: int, lanes: int) -> int:
    """Note how far some lines came, and give those that have used up their budget."""
    attempt, exhausted = scan.attempts[depth], 0
    while lanes != 0:
        lane = lowest_bit(lanes)
        line, start = scan.batch.lines[first + lane], attempt.starts[lane]
        stop = scan.attempts[depth + 1].starts[lane] - scan.ops[attempt.op].length
        if start > line.stopped:
            line.stopped, line.stopped_op = start, attempt.op
        line.work -= 1 + max(max(start, stop) - line.resumed, 0)
        attempt.retrying &= ~((stop == NONE) << lane)
        exhausted, lanes = exhausted | (line.work < 0) << lane, lanes & lanes - 1
    return exhausted


@inlined
def _resume(scan: Scan, first: int, attempt: Attempt, lanes: int) -> None:
    while lanes != 0:
        scan.batch.lines[first + lowest_bit(lanes)].resumed = attempt.starts[lowest_bit(lanes)]
        lanes &= lanes - 1


@vectorised
def _accept(scan: Scan, first: int, depth: int, lanes: int) -> int:
    """Give those of some lines that end here, with the captures of the path that led to them."""
    attempt, batch, ended = scan.attempts[depth], scan.batch, 0
    for lane in range(bit_length(lanes)):
        ended |= (attempt.starts[lane] == scan.limits[lane]) << lane
    lanes = ended = ended & lanes
    for earlier in range(depth if ended != 0 else 0):
        op = scan.ops[scan.attempts[earlier].op]
        scan.openings[op.opens], place, length = earlier, op.closes * MATCHES + first, op.length
        starts, nexts = scan.attempts[scan.openings[op.closes]].starts, scan.attempts[earlier + 1].starts
        for lane in range(bit_length(ended) if op.closes != Slot.UNUSED else 0):
            span, before = starts[lane] << 32 | nexts[lane] - length, batch.spans[place + lane]
            batch.spans[place + lane] = span if ended >> lane & 1 else before
    while lanes != 0:
        index, lanes = first + lowest_bit(lanes), lanes & lanes - 1
        batch.lines[index].stopped_op, batch.captured[index] = attempt.op, attempt.captured
    return ended


@kernel
def match(scan: Scan, text: Bytes, index: int, first: int, count: int) -> None:
    """Match 1 to `BATCH` of the batch's lines from op `index` on. One that matches gets a bit set that is never empty.

    Ops only lead forward, so a path has each at most once, and captures a slot once.
    """
    depth, is_new, unsettled = 0, True, shift_down(-1, BATCH - count)
    attempt = scan.attempts[0]
    attempt.op, attempt.captured, attempt.lines = index, 1, unsettled
    for lane in range(count):
        line = scan.batch.lines[first + lane]
        line.work, line.stopped, line.dated = WORK_PER_LINE + WORK_PER_BYTE * (line.end - line.start), NONE, False
        attempt.starts[lane] = line.resumed = line.start
        scan.limits[lane], scan.batch.captured[first + lane] = line.end, 0
    while unsettled != 0 and depth >= 0:
        attempt = scan.attempts[depth]
        op = scan.ops[attempt.op]
        if is_new:
            if op.accepts:
                unsettled &= ~_accept(scan, first, depth, attempt.lines & unsettled)
            attempt.retrying = attempt.lines if op.flexible else 0
        lanes = unsettled & (attempt.lines if is_new else attempt.retrying)
        if lanes != 0:
            failed = _try(scan, op, op.step if is_new else _RETRY, text, first, depth, lanes)
            unsettled, fitting = unsettled & ~_fail(scan, first, depth, failed), lanes & ~failed
            following, is_new = scan.attempts[depth + 1], fitting != 0
            following.op, following.captured, following.lines = op.next, attempt.captured | 1 << op.closes, fitting
            depth += is_new
        elif op.otherwise != NONE and attempt.lines & unsettled != 0:
            _resume(scan, first, attempt, attempt.lines & unsettled)
            attempt.op, is_new = op.otherwise, True
        else:
            depth, is_new = depth - 1, False


@inlined
def match_one(scan: Scan, text: Bytes, index: int, start: int, end: int) -> Line:
    """Match a span in the place of the batch's next match, which it does not yet become."""
    line = scan.batch.lines[scan.batch.count]
    line.start, line.end = start, end
    match(scan, text, index, scan.batch.count, 1)
    return line
