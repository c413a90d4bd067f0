"""Stack traces whose line feeds a layout has replaced, so that they stand on the event's first line."""

from ....sketches.compiler.machine import Bytes, inlined, kernel
from ..state import OPEN_PAREN, SPACE, TAB, Scan
from .text import after_last, find, has, token
from .traces import BEFORE, THROWABLE, begin_trace, trace_line

_FRAME, _CAUSED_BY, _ESCAPED_TAB = token(b"at "), token(b"Caused by: "), token(b"\\t")
_CAUSE_INITIAL = ord("C")


@kernel
def _take_causes(scan: Scan, text: Bytes, start: int, end: int) -> None:
    """An indented cause is a suppressed exception's."""
    at = find(text, start, end, _CAUSE_INITIAL)
    while at < end:
        if has(text, at, end, _CAUSED_BY) and text[at - 1] != TAB and not has(text, at - 2, end, _ESCAPED_TAB):
            trace_line(scan, text, at, end)
        at = find(text, at + 1, end, _CAUSE_INITIAL)


@kernel
def _take_frames(scan: Scan, text: Bytes, start: int, end: int) -> None:
    """Whatever the separator, a frame is `at NAME(...)`. It counts only after the name of an exception."""
    message, taken = start, start
    parenthesis = find(text, start, end, OPEN_PAREN)
    while parenthesis < end:
        frame = after_last(text, start, parenthesis, SPACE) - _FRAME[2]
        if frame >= start and has(text, frame, end, _FRAME):
            if scan.trace.stage != BEFORE:
                _take_causes(scan, text, taken, frame)
            trace_line(scan, text, frame, end)
            if scan.trace.rank != THROWABLE:
                begin_trace(scan, message)
                return
            taken = parenthesis
        start, parenthesis = parenthesis + 1, find(text, parenthesis + 1, end, OPEN_PAREN)
    if scan.trace.stage != BEFORE:
        _take_causes(scan, text, taken, end)


@inlined
def one_line_trace(scan: Scan, text: Bytes, end: int) -> None:
    """Read any trace between the start of the message and the end of its line. To follow `begin_trace`."""
    if find(text, scan.trace.message, end, OPEN_PAREN) < end:
        _take_frames(scan, text, scan.trace.message, end)
