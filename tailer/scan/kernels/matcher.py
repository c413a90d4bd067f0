"""The backtracking matcher that runs a format's ops over one line."""

from ....sketches.compiler.machine import Bytes, inlined, kernel
from ..ops import Op, Step
from ..state import ANY_BYTE, LF, NONE, Scan, Slot
from .dates import literal_follows, read_date, read_word, run_end
from .text import after_last, find_any, find_quote, has, token

WORK_PER_BYTE = 64
WORK_PER_LINE = 8192
"""Bytes looked at plus ops tried. The bound keeps the time linear in the line's length, whatever the line."""
_UNTRIED = -2
_NEXT_SERVER, _NEXT_GROUP = token(b", "), token(b" : ")


@inlined
def capture(scan: Scan, slot: int, start: int, end: int) -> int:
    scan.starts[slot], scan.ends[slot] = start, end
    return 1 << slot


@inlined
def _until(op: Op, text: Bytes, at: int, end: int) -> int:
    """The next place where the field may end: at what follows it, at a byte that it cannot hold, or at `end`."""
    if op.seek == ANY_BYTE:
        return at
    if op.seek == LF and op.stop == LF:
        return end
    return find_any(text, at, end, op.seek, op.stop, op.other_stop)


@kernel
def _quotes_balance(text: Bytes, at: int, end: int) -> bool:
    balanced = True
    at = find_quote(text, at, end)
    while at < end:
        balanced = not balanced
        at = find_quote(text, at + 1, end)
    return balanced


@kernel
def _list_end(scan: Scan, op: Op, text: Bytes, at: int, end: int) -> int:
    while True:
        at = run_end(scan, op, text, at, end)
        following = at + (2 if has(text, at, end, _NEXT_SERVER) else 3 if has(text, at, end, _NEXT_GROUP) else 0)
        if following == at or run_end(scan, op, text, following, end) == following:
            return at
        at = following


@inlined
def _first_end(scan: Scan, index: int, text: Bytes, start: int, end: int, captured: int) -> int:
    """Where to try ending the field of op `index` first, or `NONE`."""
    op = scan.ops[index]
    if op.step == Step.EMPTY:
        return start
    if op.step == Step.QUOTED:
        return find_quote(text, start, end)
    if op.step == Step.RUN:
        return run_end(scan, op, text, start, end)
    if op.step == Step.UNTIL:
        return _until(op, text, start, end)
    if op.step == Step.DATE:
        stop = read_date(scan, index, text, start, end, captured >> Slot.DATE.value & 1 == 0)
        scan.dated |= stop != NONE
        return stop
    if op.step == Step.REST:
        scan.work -= end - start
        return end if _quotes_balance(text, start, end) else NONE
    if op.step == Step.WORD:
        return read_word(scan, op, text, start, end)[1]
    if op.step == Step.AHEAD:
        return start if start < end and scan.literals[op.charset + text[start]] != 0 else NONE
    if op.step == Step.LIST:
        return _list_end(scan, op, text, start, end)
    return end if op.step == Step.LONGEST else NONE


@kernel
def _next_end(op: Op, text: Bytes, start: int, end: int, tried: int) -> int:
    """Where to end a flexible field now that `tried` has failed, or `NONE`."""
    if op.step == Step.RUN or op.step == Step.LIST:
        return tried - 1 if tried > start + op.low else NONE
    if op.step == Step.UNTIL:
        stopped = tried == end or text[tried] == op.stop or text[tried] == op.other_stop
        return NONE if stopped else _until(op, text, tried + 1, end)
    if tried == start:
        return NONE
    return tried - 1 if op.seek == ANY_BYTE else max(start, after_last(text, start, tried, op.seek) - 1)


@inlined
def _fits(scan: Scan, op: Op, text: Bytes, start: int, stop: int, end: int) -> bool:
    if stop < start + op.low or not literal_follows(scan, op, text, stop, end):
        return False
    return op.not_last == NONE or stop == start or text[stop - 1] != op.not_last


@inlined
def _push(scan: Scan, depth: int, index: int, start: int, tried: int, captured: int) -> int:
    retry = scan.retries[depth]
    retry.op, retry.start, retry.tried, retry.captured = index, start, tried, captured
    return depth + 1


@kernel
def match(scan: Scan, text: Bytes, index: int, at: int, end: int) -> int:
    """The bit set of the slots that were captured, which is never empty; or 0 if the span does not match.

    Ops only lead forward, so the stack holds at most two retries for each, and a slot is captured once on any path.
    """
    captured, depth, resumed = 1, 0, at
    scan.work = WORK_PER_LINE + WORK_PER_BYTE * (end - at)
    scan.stopped, scan.dated = NONE, 0
    op, stop = scan.ops[index], _UNTRIED
    while True:
        if stop == _UNTRIED:
            if at == end and op.accepts:
                op.accepted += 1
                scan.stopped_op = index
                return captured
            if op.otherwise != NONE:
                depth = _push(scan, depth, op.otherwise, at, _UNTRIED, captured)
            stop = _first_end(scan, index, text, at, end, captured)
        if op.flexible and stop != NONE:
            depth = _push(scan, depth, index, at, stop, captured)
        if _fits(scan, op, text, at, stop, end):
            scan.starts[op.opens], scan.ends[op.closes] = at, stop
            index, at, stop, captured = op.next, stop + op.length, _UNTRIED, captured | 1 << op.closes
            op = scan.ops[index]
            continue
        if at > scan.stopped:
            scan.stopped, scan.stopped_op = at, index
        scan.work -= 1 + max(max(at, stop) - resumed, 0)
        if depth == 0 or scan.work < 0:
            return 0
        depth -= 1
        retry = scan.retries[depth]
        index, at, captured, op = retry.op, retry.start, retry.captured, scan.ops[retry.op]
        stop = _UNTRIED if retry.tried == _UNTRIED else _next_end(op, text, at, end, retry.tried)
        resumed = max(at, stop)
        scan.work -= abs(stop - retry.tried) if stop >= 0 else 0
