"""Text logs: splitting a block into lines, and gathering lines into events."""

from ....sketches.compiler.machine import Bytes, inlined, kernel, lowest_bit
from ..state import CR, ESC, LF, MAX_EVENT, NONE, OPEN_BRACKET, SEMICOLON, SEPARATOR, SPACE, Col, Reason, Scan, Slot
from .dates import settle_time
from .emit import emit
from .matcher import match
from .one_line_traces import one_line_trace
from .rows import begin_row, end_row, note_failure, put, reject
from .text import WIDE, either, find, find_any, has, is_digit, peek, token, word_at
from .traces import BEFORE, NO_CLASS, begin_trace, trace_line

BOM = token(b"\xef\xbb\xbf")
_END_OF_COLOUR = ord("m")


@inlined
def _past_terminator(text: Bytes, at: int) -> int:
    """A line ends with a line feed, or with a hole of NULs such as a crash or a truncation leaves."""
    size = len(text)
    if peek(text, at, size) == LF:
        return at + 1
    while at + 8 <= size and word_at(text, at, size) == 0:
        at += 8
    while peek(text, at, size) == 0:
        at += 1
    return at


@kernel
def _strip_colours(text: Bytes, start: int, end: int) -> None:
    """Squeeze out the colour codes. Carriage returns fill the gap in front, so the line can be read again."""
    at = kept = start
    while at < end:
        after = at + 2
        if text[at] == ESC and peek(text, at + 1, end) == OPEN_BRACKET:
            while after < end and (is_digit(text[after]) or text[after] == SEMICOLON):
                after += 1
            if peek(text, after, end) == _END_OF_COLOUR:
                at = after + 1
                continue
        text[kept] = text[at]
        at, kept = at + 1, kept + 1
    gap = end - kept
    for at in range(end - 1, start - 1, -1):
        text[at] = text[at - gap] if at - gap >= start else CR


@inlined
def _content(scan: Scan, text: Bytes, start: int, end: int) -> tuple[int, int]:
    if has(text, start, end, BOM):
        start += BOM[2]
    if scan.multiline and find(text, start, end, ESC) < end:
        _strip_colours(text, start, end)
    while start < end and text[start] == CR:
        start += 1
    while start < end and text[end - 1] == CR:
        end -= 1
    return start, end


@inlined
def _is_blank(text: Bytes, at: int, end: int) -> bool:
    while at < end and text[at] <= SPACE:
        at += 1
    return at == end


@kernel
def _end_event(scan: Scan, text: Bytes) -> None:
    if scan.event_start != NONE:
        if scan.trace.captured != 0:
            emit(scan, text, scan.trace.captured)
        put(scan, Col.SIZE.value, scan.run.rows, scan.event_size)
        end_row(scan, scan.run.at)
        scan.event_start = NONE


@inlined
def _begin_event(scan: Scan, text: Bytes, start: int, end: int, after: int, captured: int) -> None:
    begin_row(scan)
    emit(scan, text, captured)
    if not scan.multiline:
        end_row(scan, after)
        return
    scan.event_start, scan.event_line, scan.event_size = scan.run.at, scan.run.line, end - start + 1
    scan.tail, scan.tails_left = scan.ops[scan.stopped_op].tail, scan.ops[scan.stopped_op].tail_limit
    begin_trace(scan, scan.starts[Slot.MESSAGE.value] if captured >> Slot.MESSAGE.value & 1 else end)
    one_line_trace(scan, text, end)


@inlined
def _continue_event(scan: Scan, text: Bytes, start: int, end: int) -> None:
    scan.event_size += end - start + 1
    trace_line(scan, text, start, end)
    if scan.tails_left > 0 and scan.trace.stage == BEFORE and scan.trace.rank == NO_CLASS:
        captured = match(scan, text, scan.tail, start, end)
        if captured != 0:
            emit(scan, text, captured)
            scan.tails_left -= 1


@inlined
def _take_line(scan: Scan, text: Bytes, start: int, end: int, after: int) -> bool:
    """False if the line starts an event for which there is no room."""
    if scan.run.separated and end == start + 1 and text[start] == SEPARATOR:
        _end_event(scan, text)
        return True
    start, end = _content(scan, text, start, end)
    captured = match(scan, text, scan.entry, start, end)
    if captured == 0 and scan.multiline and not scan.dated:
        if scan.event_start != NONE:
            _continue_event(scan, text, start, end)
        elif not _is_blank(text, start, end):
            if scan.run.orphans == 0:
                note_failure(scan, scan.run.first_orphan, Reason.FORMAT.value, start, end)
            scan.run.orphans += 1
        return True
    if captured >> Slot.TRACE.value & 1 and scan.event_start != NONE:
        # The layout puts a time in front of each line of a trace.
        _continue_event(scan, text, scan.starts[Slot.TRACE.value], end)
        return True
    if scan.multiline:
        _end_event(scan, text)
    if captured != 0 and settle_time(scan):
        if scan.run.full:
            return False
        _begin_event(scan, text, start, end, after, captured)
    elif captured != 0:
        scan.stopped = scan.starts[Slot.DATE.value]
        reject(scan, Reason.TIME.value, start, end)
    elif not _is_blank(text, start, end):
        reject(scan, Reason.FORMAT.value if scan.work >= 0 else Reason.TOO_COMPLEX.value, start, end)
    return True


@kernel
def _find_line_ends(scan: Scan, text: Bytes, at: int) -> int:
    """List the next few, and give their number. One at a time, each would cost the processor a wrong guess."""
    ends, count = scan.line_ends, 0
    while (count < len(ends) - WIDE) & (at + WIDE <= len(text)):
        found = either(text, at, LF, 0)
        ends[count] = at + lowest_bit(found)
        count, found = count + (found != 0), found & found - 1
        while found != 0:
            ends[count] = at + lowest_bit(found)
            count, found = count + 1, found & found - 1
        at += WIDE
    if count == 0:
        ends[0] = find_any(text, at, len(text), LF, 0, 0)
    return max(count, 1)


@kernel
def read_lines(scan: Scan, text: Bytes) -> None:
    run, size, listed, taken = scan.run, len(text), 0, 0
    scan.event_start = NONE
    while run.at < size:
        while taken < listed and scan.line_ends[taken] < run.at:
            taken += 1
        if taken == listed:
            listed, taken = _find_line_ends(scan, text, run.at), 0
        end, taken = scan.line_ends[taken], taken + 1
        after, line_feed = _past_terminator(text, end), peek(text, end, size) == LF
        if run.skipping:
            pass
        elif end - run.at > MAX_EVENT:
            _end_event(scan, text)
            scan.stopped = run.at + MAX_EVENT
            reject(scan, Reason.TOO_LONG.value, run.at, end)
        elif after == size and run.more and not line_feed and after - run.at <= MAX_EVENT:
            # NULs at the very end wait as well: a network file system may yet replace them with data.
            break
        else:
            if scan.event_start != NONE and end - scan.event_start > MAX_EVENT:
                _end_event(scan, text)
            if (run.at < end or line_feed) and not _take_line(scan, text, run.at, end, after):
                return
        run.at, run.line, run.skipping = after, run.line + line_feed, end == size
    if scan.event_start != NONE and run.hold and run.at - scan.event_start <= MAX_EVENT:
        run.at, run.line, run.held = scan.event_start, scan.event_line, True
    else:
        _end_event(scan, text)
