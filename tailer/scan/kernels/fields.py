"""Where the field of one op may end in one line."""

from ....sketches.compiler.machine import Bytes, inlined, kernel
from ..ops import Op, Step
from ..state import ANY_BYTE, LF, NONE, Scan
from .dates import literal_follows, read_word, run_end
from .text import after_last, find_any, find_quote, has, token

_NEXT_SERVER, _NEXT_GROUP = token(b", "), token(b" : ")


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
def first_end(scan: Scan, op: Op, step: int, text: Bytes, start: int, end: int) -> int:
    """Where to try first, or `NONE`. Not for a date."""
    if step == Step.EMPTY:
        return start
    if step == Step.QUOTED:
        return find_quote(text, start, end)
    if step == Step.RUN:
        return run_end(scan, op, text, start, end)
    if step == Step.UNTIL:
        return _until(op, text, start, end)
    if step == Step.REST:
        return end if _quotes_balance(text, start, end) else NONE
    if step == Step.WORD:
        return read_word(scan, op, text, start, end)[1]
    if step == Step.AHEAD:
        return start if start < end and scan.literals[op.charset + text[start]] != 0 else NONE
    if step == Step.LIST:
        return _list_end(scan, op, text, start, end)
    return end if step == Step.LONGEST else NONE


@kernel
def next_end(op: Op, text: Bytes, start: int, end: int, tried: int) -> int:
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
def fits(scan: Scan, op: Op, text: Bytes, start: int, stop: int, end: int) -> bool:
    if stop < start + op.low or not literal_follows(scan, op, text, stop, end):
        return False
    return op.not_last == NONE or text[max(stop - 1, 0)] != op.not_last or stop == start
