"""Text logs: splitting a block into lines, and gathering lines into events."""

from ....sketches.compiler.machine import Bytes, inlined, kernel, lowest_bit
from ..state import (
    BATCH,
    CR,
    ESC,
    LF,
    MATCHES,
    MAX_EVENT,
    NONE,
    OPEN_BRACKET,
    SEMICOLON,
    SEPARATOR,
    SPACE,
    Col,
    Reason,
    Scan,
    Slot,
)
from .emit import emit, flush
from .matcher import match, match_one
from .one_line_traces import one_line_trace
from .rows import begin_row, end_row, note_failure, put, reject
from .text import WIDE, either, find, find_any, has, is_digit, peek, token, word_at
from .traces import BEFORE, NO_CLASS, begin_trace, trace_line

BOM = token(b"\xef\xbb\xbf")
_END_OF_COLOUR = ord("m")


@inlined
def _past_terminator(text: Bytes, at: int, size: int) -> int:
    """A line ends with a line feed, or with a hole of NULs such as a crash or a truncation leaves."""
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
def _end_event(scan: Scan) -> None:
    if scan.event_start != NONE:
        if scan.trace.captured != 0:
            emit(scan, scan.trace.captured)
        put(scan, Col.SIZE.value, scan.run.rows, scan.event_size)
        end_row(scan, scan.run.at)
        scan.event_start = NONE


@inlined
def _start_of(scan: Scan, index: int, slot: int) -> int:
    start: int = scan.batch.spans[slot * MATCHES + index] >> 32
    return start


@inlined
def _begin_event(scan: Scan, text: Bytes, index: int, after: int, captured: int) -> None:
    line = scan.batch.lines[index]
    begin_row(scan, line)
    scan.batch.rows[index], scan.batch.captured[index] = scan.run.rows, captured
    if not scan.multiline:
        end_row(scan, after)
        return
    scan.event_start, scan.event_line, scan.event_size = scan.run.at, scan.run.line, line.end - line.start + 1
    scan.tail, scan.tails_left = scan.ops[line.stopped_op].tail, scan.ops[line.stopped_op].tail_limit
    begin_trace(scan, _start_of(scan, index, Slot.MESSAGE.value) if captured >> Slot.MESSAGE.value & 1 else line.end)
    one_line_trace(scan, text, line.end)


@kernel
def _continue_event(scan: Scan, text: Bytes, start: int, end: int) -> None:
    scan.event_size += end - start + 1
    trace_line(scan, text, start, end)
    if scan.tails_left > 0 and scan.trace.stage == BEFORE and scan.trace.rank == NO_CLASS:
        batch = scan.batch
        match_one(scan, text, scan.tail, start, end)
        if batch.captured[batch.count] != 0:
            batch.rows[batch.count], batch.count, scan.tails_left = scan.run.rows, batch.count + 1, scan.tails_left - 1


@inlined
def _take_line(scan: Scan, text: Bytes, index: int, after: int, captured: int) -> bool:
    """False if the line starts an event for which there is no room."""
    line = scan.batch.lines[index]
    start, end = line.start, line.end
    if captured == 0 and scan.multiline and not line.dated:
        if scan.event_start != NONE:
            _continue_event(scan, text, start, end)
        elif not _is_blank(text, start, end):
            if scan.run.orphans == 0:
                note_failure(
                    scan, scan.run.first_orphan, Reason.FORMAT.value, start, end, line.stopped, line.stopped_op
                )
            scan.run.orphans += 1
        return True
    if captured != 0:
        scan.ops[line.stopped_op].accepted += 1
    if captured >> Slot.TRACE.value & 1 and scan.event_start != NONE:
        # The layout puts a time in front of each line of a trace.
        _continue_event(scan, text, _start_of(scan, index, Slot.TRACE.value), end)
        return True
    if scan.multiline:
        _end_event(scan)
    if captured != 0 and line.time != NONE:
        if scan.run.full:
            return False
        _begin_event(scan, text, index, after, captured)
    elif captured != 0:
        reject(scan, Reason.TIME.value, start, end, _start_of(scan, index, Slot.DATE.value), NONE)
    elif not _is_blank(text, start, end):
        reason = Reason.FORMAT.value if line.work >= 0 else Reason.TOO_COMPLEX.value
        reject(scan, reason, start, end, line.stopped, line.stopped_op)
    return True


@kernel
def _find_line_ends(scan: Scan, text: Bytes, at: int) -> int:
    """List the next few, and give their number. One at a time, each would cost the processor a wrong guess."""
    ends, count = scan.line_ends, 0
    while (count < BATCH) & (at + WIDE <= scan.run.size):
        found = either(text, at, LF, 0)
        ends[count] = at + lowest_bit(found)
        count, found = count + (found != 0), found & found - 1
        while found != 0:
            ends[count] = at + lowest_bit(found)
            count, found = count + 1, found & found - 1
        at += WIDE
    if count == 0:
        ends[0] = find_any(text, at, scan.run.size, LF, 0, 0)
    return min(max(count, 1), BATCH)


@inlined
def _is_unfinished(scan: Scan, text: Bytes, start: int, end: int, after: int) -> bool:
    """NULs at the very end wait as well: a network file system may yet replace them with data."""
    return after == scan.run.size and scan.run.more != 0 and peek(text, end, after) != LF and after - start <= MAX_EVENT


@kernel
def _split_lines(scan: Scan, text: Bytes) -> int:
    """Make the next lines the batch's, with nothing to match in those that will not be read. Gives their number."""
    at, count, skipping = scan.run.at, 0, scan.run.skipping != 0
    for index in range(_find_line_ends(scan, text, at)):
        end = scan.line_ends[index]
        if end >= at:
            line, after = scan.batch.lines[count], _past_terminator(text, end, scan.run.size)
            if skipping or end - at > MAX_EVENT or _is_unfinished(scan, text, at, end, after):
                line.start = line.end = end
            else:
                line.start, line.end = _content(scan, text, at, end)
            scan.line_ends[count], at, count, skipping = end, after, count + 1, False
    return count


@inlined
def _take_lines(scan: Scan, text: Bytes, count: int) -> int:
    """Gives how many of the batch's lines it took. Only those that start an event stay as matches."""
    run, size = scan.run, scan.run.size
    for index in range(count):
        end, captured = scan.line_ends[index], scan.batch.captured[index]
        after, line_feed = _past_terminator(text, end, size), peek(text, end, size) == LF
        scan.batch.captured[index] = 0
        if run.skipping:
            pass
        elif end - run.at > MAX_EVENT:
            _end_event(scan)
            reject(scan, Reason.TOO_LONG.value, run.at, end, run.at + MAX_EVENT, NONE)
        elif _is_unfinished(scan, text, run.at, end, after):
            return index
        else:
            if scan.event_start != NONE and end - scan.event_start > MAX_EVENT:
                _end_event(scan)
            if run.separated and end == run.at + 1 and text[run.at] == SEPARATOR:
                _end_event(scan)
            elif (run.at < end or line_feed) and not _take_line(scan, text, index, after, captured):
                return index
        run.at, run.line, run.skipping = after, run.line + line_feed, end == size
    return count


@kernel
def read_lines(scan: Scan, text: Bytes) -> None:
    run, batch, count, taken = scan.run, scan.batch, 0, 0
    scan.event_start = NONE
    while run.at < run.size and taken == count:
        batch.count = count = _split_lines(scan, text)
        match(scan, text, scan.entry, 0, count)
        taken = _take_lines(scan, text, count)
        for index in range(taken, count):
            batch.captured[index] = 0
        flush(scan, text)
    if scan.event_start != NONE and run.hold and run.at - scan.event_start <= MAX_EVENT:
        run.at, run.line, run.held = scan.event_start, scan.event_line, True
    else:
        _end_event(scan)
