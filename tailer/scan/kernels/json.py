"""JSON logs: records in any spacing, on their own or in an array."""

from ....sketches.compiler.machine import Bytes, inlined, kernel, lowest_bit
from ..state import (
    BACKSLASH,
    BATCH,
    CLOSE_BRACE,
    CLOSE_BRACKET,
    COLON,
    COMMA,
    CR,
    DASH,
    DOT,
    KEY_BUCKETS,
    LF,
    MAX_DEPTH,
    MAX_EVENT,
    NONE,
    OPEN_BRACE,
    OPEN_BRACKET,
    OPEN_PAREN,
    PLUS,
    QUOTE,
    SPACE,
    Col,
    Reason,
    Scan,
    Slot,
)
from .emit import emit, flush
from .lines import BOM
from .matcher import match_one
from .rows import begin_row, capture, end_row, put, reject
from .text import find, find_any, has, is_digit, is_letter, peek, same, string_end, token, word_at
from .traces import begin_trace, is_own_class, take_origin, trace_line

_VALUE, _FIRST_VALUE, _KEY, _FIRST_KEY, _COLON, _SEPARATOR = range(6)
"""What may come next. A container can close instead of its first item."""
_NULL, _ESCAPED_LF, _ESCAPED_CR = token(b"null"), token(b"\\n"), token(b"\\r")
_CLASS, _CLASS_NAME, _METHOD = token(b'class"'), token(b'className"'), token(b"method")
_SKIPPING_LINE = 0
_OPENING_BYTES = 8


@inlined
def _scalar_end(text: Bytes, at: int, end: int) -> int:
    while at < end and (is_digit(text[at]) or is_letter(text[at]) or text[at] in (DASH, PLUS, DOT)):
        at += 1
    return at


@inlined
def _find_key(scan: Scan, parent: int, text: Bytes, start: int, end: int) -> tuple[int, int, int]:
    """The node, the slot and the rank of a member."""
    number = scan.first_keys[parent * 7 + (end - start) * 31 + text[start] & KEY_BUCKETS - 1] if parent != NONE else 0
    while number != 0:
        key = scan.keys[number - 1]
        number = key.other
        alike = (key.length == end - start) & (key.parent == parent)
        if alike and same(text, start, scan.literals, key.literal, key.length):
            return key.node, key.slot, key.rank
    return NONE, Slot.UNUSED.value, 0


@inlined
def _keep(scan: Scan, captured: int, slot: int, priority: int, start: int, end: int) -> int:
    """The best member of a slot wins, and then the deepest, which makes the last of nested causes the root."""
    if start == end:
        priority = NONE
    if captured >> slot & 1 and priority < scan.depths[slot]:
        return captured
    scan.depths[slot] = priority
    return captured | capture(scan, slot, start, end)


@kernel
def _own_frame(text: Bytes, at: int, end: int) -> tuple[int, int]:
    """The application's first frame in an array of objects: from its class to the end of the method after that."""
    start, is_class, is_method = NONE, False, False
    while True:
        at = find(text, at, end, QUOTE) + 1
        if at > end:
            return NONE, NONE
        stop = string_end(text, at, end)
        if is_method:
            return start, stop
        if is_class:
            start = at if is_own_class(text, at, stop) else NONE
        is_class = has(text, at, end, _CLASS) or has(text, at, end, _CLASS_NAME)
        is_method = start != NONE and at > start and has(text, at, end, _METHOD)
        at = min(stop + 1, end)


@kernel
def _keep_array(scan: Scan, text: Bytes, captured: int, priority: int, start: int, end: int) -> int:
    """A trace as an array of lines; or of frames, where the deepest cause that has an origin gives it."""
    if peek(text, find_any(text, start, end, QUOTE, OPEN_BRACE, OPEN_BRACE), end) != OPEN_BRACE:
        return _keep(scan, captured, Slot.TRACE.value, priority, start, end)
    start, end = _own_frame(text, start, end)
    depth = priority % (2 * MAX_DEPTH)
    return captured if start == NONE else _keep(scan, captured, Slot.ORIGIN.value, depth, start, end)


@kernel
def _read_record(scan: Scan, text: Bytes, at: int, end: int) -> tuple[int, int]:
    """The captured slots and the record's end; or 0 and the place where it stops being JSON, which may be `end`."""
    captured, depth, expected, node, slot, rank = 1, 0, _VALUE, 0, Slot.UNUSED.value, 0
    trace_start, trace_depth, trace_priority = 0, NONE, 0
    while at < end:
        byte, after = text[at], at + 1
        wants_value, priority = expected in (_VALUE, _FIRST_VALUE), rank * 2 * MAX_DEPTH + depth
        if byte <= SPACE:
            # Layouts indent what is nested, so this brace starts the next record.
            if byte == LF and peek(text, after, end) == OPEN_BRACE:
                return 0, at
        elif byte == QUOTE and expected < _COLON:
            stop = string_end(text, after, end)
            if peek(text, stop, end) != QUOTE:
                return 0, stop
            if wants_value:
                captured, expected = _keep(scan, captured, slot, priority, after, stop), _SEPARATOR
            else:
                (node, slot, rank), expected = _find_key(scan, scan.nodes[depth - 1], text, after, stop), _COLON
            after = stop + 1
        elif byte == COLON and expected == _COLON:
            expected = _VALUE
        elif byte == COMMA and expected == _SEPARATOR:
            expected = _KEY if scan.closers[depth - 1] == CLOSE_BRACE else _VALUE
            node, slot = NONE, Slot.UNUSED.value
        elif byte in (OPEN_BRACE, OPEN_BRACKET) and wants_value and depth < MAX_DEPTH:
            if byte == OPEN_BRACKET and slot == Slot.TRACE:
                trace_start, trace_depth, trace_priority = after, depth, priority
            scan.nodes[depth], scan.closers[depth] = node, CLOSE_BRACE if byte == OPEN_BRACE else CLOSE_BRACKET
            depth, expected = depth + 1, _FIRST_KEY if byte == OPEN_BRACE else _FIRST_VALUE
            node, slot = NONE, Slot.UNUSED.value
        elif expected in (_SEPARATOR, _FIRST_KEY, _FIRST_VALUE) and byte == scan.closers[depth - 1]:
            depth, expected = depth - 1, _SEPARATOR
            if depth == trace_depth:
                captured, trace_depth = _keep_array(scan, text, captured, trace_priority, trace_start, at), NONE
            if depth == 0:
                return captured, after
        else:
            after = _scalar_end(text, at, end)
            if after == at or not wants_value:
                return 0, at
            if not has(text, at, after, _NULL):
                captured = _keep(scan, captured, slot, priority, at, after)
            expected = _SEPARATOR
        at = after
    return 0, end


@inlined
def _is_bare_frame(text: Bytes, start: int, end: int) -> bool:
    """Tomcat writes a frame as a space and a name, with no `at`."""
    if peek(text, start, end) != SPACE:
        return False
    return peek(text, find_any(text, start + 1, end, OPEN_PAREN, SPACE, SPACE), end) == OPEN_PAREN


@kernel
def _read_trace(scan: Scan, text: Bytes, start: int, end: int) -> int:
    """A stack trace in one string, or in an array of lines. After bare frames, a cause has no `Caused by`."""
    begin_trace(scan, start)
    at, after_bare_frame = start, False
    while start < end:
        at = find_any(text, min(at, end), end, QUOTE, BACKSLASH, BACKSLASH)
        width = 2 if peek(text, at, end) == BACKSLASH else 1
        if width == 1 or has(text, at, end, _ESCAPED_LF) or has(text, at, end, _ESCAPED_CR):
            if after_bare_frame and is_letter(peek(text, start, at)):
                stop = find_any(text, start, at, COLON, SPACE, SPACE)
                scan.trace.captured |= capture(scan, Slot.CAUSE.value, start, stop)
                after_bare_frame = scan.trace.origin = False
            else:
                if _is_bare_frame(text, start, at) and text[start - 1] == QUOTE:
                    after_bare_frame = True
                    if not scan.trace.origin:
                        take_origin(scan, text, start + 1, at)
                trace_line(scan, text, start, at)
            start = at + width
        at += width
    return scan.trace.captured


@kernel
def _read_time(scan: Scan, text: Bytes, captured: int) -> bool:
    """Into the line of the batch's next match."""
    candidates = captured & scan.time_slots
    while candidates != 0:
        slot = lowest_bit(candidates)
        line = match_one(scan, text, scan.entry, scan.starts[slot], scan.ends[slot])
        if scan.batch.captured[scan.batch.count] != 0 and line.time != NONE:
            return True
        candidates &= candidates - 1
    return False


@kernel
def _count(text: Bytes, at: int, end: int, byte: int) -> int:
    count = 0
    at = find(text, at, end, byte)
    while at < end:
        count, at = count + 1, find(text, at + 1, end, byte)
    return count


@inlined
def _advance(scan: Scan, text: Bytes, to: int) -> None:
    scan.run.line += _count(text, scan.run.at, to, LF)
    scan.run.at = to


@kernel
def _take_record(scan: Scan, text: Bytes, start: int, end: int, captured: int) -> None:
    if scan.required_slots != 0 and captured & scan.required_slots == 0:
        reject(scan, Reason.FORMAT.value, start, end, start, NONE)
        return
    if not _read_time(scan, text, captured):
        reject(scan, Reason.TIME.value, start, end, start, NONE)
        return
    if captured >> Slot.TRACE.value & 1:
        captured |= _read_trace(scan, text, scan.starts[Slot.TRACE.value], scan.ends[Slot.TRACE.value])
    begin_row(scan, scan.batch.lines[scan.batch.count])
    emit(scan, captured)
    put(scan, Col.SIZE.value, scan.run.rows, end - start - _count(text, start, end, CR) + 1)
    end_row(scan, end)
    if scan.batch.count == BATCH:
        flush(scan, text)


@kernel
def _skip_rejected(scan: Scan, text: Bytes) -> bool:
    """Move to what follows a broken record: a brace that starts a line, or one that starts as that record did.

    False if more bytes are needed to find it.
    """
    run, size = scan.run, scan.run.size
    while True:
        _advance(scan, text, find_any(text, run.at, size, LF, OPEN_BRACE, OPEN_BRACE))
        at = run.at
        if at == size or (run.more and at + _OPENING_BYTES > size and run.opening != _SKIPPING_LINE):
            return False
        if text[at] == LF:
            found = run.opening == _SKIPPING_LINE or peek(text, at + 1, size) == OPEN_BRACE
        else:
            found = word_at(text, at, size) == run.opening
        if found:
            run.skipping, run.opening = False, 0
            return True
        _advance(scan, text, at + 1)


@kernel
def _reject_from(scan: Scan, text: Bytes, reason: int, stopped: int, opening: int) -> None:
    run = scan.run
    reject(scan, reason, run.at, find(text, stopped, min(run.size, stopped + 256), LF), stopped, NONE)
    run.skipping, run.opening = True, opening
    # A record that was cut inside a string has swallowed the next one's brace and quote.
    _advance(scan, text, max(run.at + 1, stopped - 2))


@kernel
def read_records(scan: Scan, text: Bytes) -> None:
    run, size = scan.run, scan.run.size
    while run.at < size and not run.full:
        start = run.at
        if run.skipping:
            if not _skip_rejected(scan, text):
                return
        elif text[start] <= SPACE or text[start] in (COMMA, OPEN_BRACKET, CLOSE_BRACKET):
            run.at, run.line = start + 1, run.line + (text[start] == LF)
        elif has(text, start, size, BOM):
            run.at += BOM[2]
        elif run.more and start + _OPENING_BYTES > size and find(text, start, size, LF) == size:
            return
        elif text[start] != OPEN_BRACE:
            _reject_from(scan, text, Reason.FORMAT.value, start, _SKIPPING_LINE)
        else:
            captured, stop = _read_record(scan, text, start, min(size, start + MAX_EVENT))
            too_long = stop == start + MAX_EVENT
            if captured != 0:
                _take_record(scan, text, start, stop, captured)
                _advance(scan, text, stop)
            elif run.more and not too_long and (stop == size or start + _OPENING_BYTES > size):
                return
            else:
                reason = Reason.TOO_LONG.value if too_long else Reason.FORMAT.value
                _reject_from(scan, text, reason, stop, word_at(text, start, size))
