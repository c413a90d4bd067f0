"""The emit stage, which fills the columns from the captures of matches.

It takes a batch of matches one output at a time. The processor can then guess the branches, and wait for the memory of
many lookups at once.
"""

from ....sketches.compiler.machine import Bytes, inlined, kernel, lowest_bit, record_at
from ..state import (
    AMPERSAND,
    BATCH,
    CLOSE_BRACE,
    COMMA,
    HASH,
    OPEN_BRACE,
    QUESTION,
    SEMICOLON,
    SPACE,
    Batch,
    Col,
    Emit,
    Output,
    Scan,
    Slot,
    Table,
)
from .addresses import forwarded_client, read_address
from .hashing import digest
from .interning import hash_of, intern, intern_short, warm
from .messages import write_template
from .rows import get, put
from .shapes import find_shapes
from .text import find, find_any, is_dash, read_number, same, trim
from .urls import host_of, may_hold_id, path_of, split_request, write_route

_table_at = record_at(Table)
_LOW_HALF = (1 << 32) - 1


@inlined
def _derive(batch: Batch, match: int, slot: int, start: int, end: int) -> None:
    batch.spans[slot * BATCH + match] = start << 32 | end
    batch.captured[match] |= 1 << slot


@kernel
def _gather(scan: Scan, output: Output, text: Bytes) -> int:
    """List the matches in which an output's slot has a value, and give their number."""
    batch, slot, is_size, count = scan.batch, output.slot, output.emit == Emit.SIZE, 0
    for match in range(batch.count):
        if batch.captured[match] >> slot & 1:
            span, field = batch.spans[slot * BATCH + match], batch.fields[count]
            start, end = trim(text, span >> 32, span & _LOW_HALF)
            field.match, field.row, field.start, field.end = match, batch.rows[match], start, end
            count += (start < end) & (not is_dash(text, start, end))
            if is_size:
                put(scan, output.target, field.row, 0)
    return count


@kernel
def _put_verbatim(scan: Scan, output: Output) -> None:
    batch = scan.batch
    for match in range(batch.count):
        if batch.captured[match] >> output.slot & 1:
            span = batch.spans[output.slot * BATCH + match]
            put(scan, output.target, batch.rows[match], span - (span >> 32))


@kernel
def _split_requests(batch: Batch, text: Bytes, count: int) -> None:
    for index in range(count):
        field = batch.fields[index]
        match, start, end = field.match, field.start, field.end
        method_end, path_end = split_request(text, start, end)
        if method_end > start:
            _derive(batch, match, Slot.METHOD.value, start, method_end)
            _derive(batch, match, Slot.PATH.value, method_end + 1, path_end)
            if path_end < end:
                _derive(batch, match, Slot.PROTOCOL.value, path_end + 1, end)


@inlined
def _separates(byte: int, in_query: bool) -> bool:
    return byte in (QUESTION, AMPERSAND) if in_query else byte in (SPACE, OPEN_BRACE, COMMA, SEMICOLON)


@kernel
def _pick(scan: Scan, output: Output, text: Bytes, count: int) -> None:
    """Capture the value of one key in `{a=1, b=2}`, `a=1; b=2` or `?a=1&b=2`."""
    key, in_query = scan.literals, output.emit == Emit.PARAMETER
    ends = (AMPERSAND, HASH, QUESTION) if in_query else (COMMA, SEMICOLON, CLOSE_BRACE)
    for index in range(count):
        field = scan.batch.fields[index]
        at = find(text, field.start, field.end, key[output.literal])
        while at + output.length <= field.end:
            starts_key = at == field.start or _separates(text[at - 1], in_query)
            if starts_key and same(text, at, key, output.literal, output.length):
                at += output.length
                end = find_any(text, at, field.end, ends[0], ends[1], ends[2])
                _derive(scan.batch, field.match, output.target, at, end)
                break
            at = find(text, at + 1, field.end, key[output.literal])


@kernel
def _narrow(scan: Scan, output: Output, text: Bytes, count: int) -> int:
    """Cut the fields down to what is interned of them, and give the longest length."""
    batch, kind, limit, longest, routes_end = scan.batch, output.emit, output.limit, 0, 0
    for index in range(count):
        field = batch.fields[index]
        start, end, in_routes = field.start, field.end, False
        if kind == Emit.HOST:
            start, end = host_of(text, start, end)
        elif kind == Emit.ROUTE or kind == Emit.PATH:
            start, end = path_of(text, start, end)
            if kind == Emit.ROUTE and may_hold_id(text, start, end):
                start, end, in_routes = routes_end, write_route(text, start, end, batch.routes, routes_end), True
                routes_end = min(end, start + limit)
        elif kind == Emit.TEMPLATE:
            end = write_template(text, start, end, batch.routes, routes_end, limit, scan.json)
            start, routes_end, in_routes = routes_end, end, True
        end = min(end, start + limit)
        field.start, field.end, field.in_routes, longest = start, end, in_routes, max(longest, end - start)
    return longest


@inlined
def _put_code(scan: Scan, output: Output, row: int, code: int) -> None:
    put(scan, output.target, row, code)
    if output.emit == Emit.AGENT:
        put(scan, Col.DIGEST.value, row, _table_at(output.table).digests[code])


@kernel
def _put_short_texts(scan: Scan, output: Output, text: Bytes, count: int) -> None:
    batch, table = scan.batch, _table_at(output.table)
    for index in range(count):
        field = batch.fields[index]
        if field.start < field.end:
            code = intern_short(table, batch.routes if field.in_routes else text, field.start, field.end)
            _put_code(scan, output, field.row, code)


@kernel
def _put_texts(scan: Scan, output: Output, text: Bytes, count: int) -> None:
    batch, table = scan.batch, _table_at(output.table)
    for index in range(count):
        field = batch.fields[index]
        field.hashed = hash_of(table, batch.routes if field.in_routes else text, field.start, field.end)
    for index in range(count):
        warm(table, batch.fields[index].hashed)
    for index in range(count):
        field = batch.fields[index]
        if field.start < field.end:
            code = intern(table, field.hashed, batch.routes if field.in_routes else text, field.start, field.end)
            _put_code(scan, output, field.row, code)


@kernel
def _put_clients(scan: Scan, output: Output, text: Bytes, count: int) -> None:
    for index in range(count):
        field = scan.batch.fields[index]
        if output.emit == Emit.ADDRESS:
            high, low = read_address(scan, text, field.start, field.end)
        else:
            peer = get(scan, Col.HIGH.value, field.row), get(scan, Col.LOW.value, field.row)
            high, low = forwarded_client(scan, text, field.start, field.end, peer)
        put(scan, Col.HIGH.value, field.row, high)
        put(scan, Col.LOW.value, field.row, low)


@kernel
def _put_numbers(scan: Scan, output: Output, text: Bytes, count: int) -> None:
    for index in range(count):
        field = scan.batch.fields[index]
        if output.emit == Emit.DIGEST:
            put(scan, Col.DIGEST.value, field.row, digest(text, field.start, field.end))
        elif output.emit == Emit.SPAN:
            put(scan, output.target, field.row, field.start << 32 | field.end - field.start)
        else:
            put(scan, output.target, field.row, read_number(text, field.start, field.end, output.exponent))


@kernel
def flush(scan: Scan, text: Bytes) -> None:
    """Run the outputs over the waiting matches. Where several fill one column, the last that has a value wins."""
    batch = scan.batch
    for index in range(scan.output_count):
        output = scan.outputs[index]
        if output.emit == Emit.VERBATIM:
            _put_verbatim(scan, output)
            continue
        count = _gather(scan, output, text)
        if output.table != 0:
            if _narrow(scan, output, text, count) > 8:
                _put_texts(scan, output, text, count)
            else:
                _put_short_texts(scan, output, text, count)
            find_shapes(scan, _table_at(output.table))
            scan.run.full |= _table_at(output.table).full
        elif output.emit == Emit.REQUEST:
            _split_requests(batch, text, count)
        elif output.emit == Emit.PICK or output.emit == Emit.PARAMETER:
            _pick(scan, output, text, count)
        elif output.emit == Emit.ADDRESS or output.emit == Emit.FORWARDED:
            _put_clients(scan, output, text, count)
        else:
            _put_numbers(scan, output, text, count)
    for match in range(batch.count):
        scan.run.seen |= batch.captured[match]
    batch.count = 0


@inlined
def emit(scan: Scan, text: Bytes, captured: int) -> None:
    """Have the captured slots fill the present row, by the next `flush`."""
    batch = scan.batch
    match = batch.count
    batch.rows[match], batch.captured[match], batch.count = scan.run.rows, captured, match + 1
    captured &= scan.output_slots
    while captured != 0:
        slot = lowest_bit(captured)
        batch.spans[slot * BATCH + match] = scan.starts[slot] << 32 | scan.ends[slot]
        captured &= captured - 1
    if batch.count == BATCH:
        flush(scan, text)
