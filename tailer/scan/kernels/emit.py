"""The emit stage, which fills the columns from the captures of matches.

It takes a batch of matches one output at a time. The processor can then guess the branches, and wait for the memory of
many lookups at once.
"""

from ....sketches.compiler.machine import Bytes, inlined, kernel, lowest_bit, record_at, vectorised
from ..state import (
    AMPERSAND,
    CLOSE_BRACE,
    COMMA,
    HASH,
    MATCHES,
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
from .interning import hash_of, intern, intern_short, warm_bucket, warm_value
from .messages import write_template
from .rows import get, put
from .shapes import find_shapes
from .text import find, find_any, is_dash, read_number, same, trim
from .urls import host_of, may_hold_id, path_of, split_request, write_route

_table_at = record_at(Table)
_LOW_HALF = (1 << 32) - 1


@inlined
def _derive(batch: Batch, match: int, slot: int, start: int, end: int) -> None:
    batch.spans[slot * MATCHES + match] = start << 32 | end
    batch.captured[match] |= 1 << slot


@inlined
def _field(batch: Batch, text: Bytes, slot: int, match: int) -> tuple[int, int]:
    """A slot's value in a match; empty if it has none."""
    span = batch.spans[slot * MATCHES + match] if batch.captured[match] >> slot & 1 else 0
    start, end = span >> 32, span & _LOW_HALF
    if end - start > 1 and text[start] != SPACE and text[end - 1] != SPACE:
        return start, end
    start, end = trim(text, start, end)
    return start, start if is_dash(text, start, end) else end


@kernel
def _put_verbatim(scan: Scan, output: Output) -> None:
    batch = scan.batch
    for match in range(batch.count):
        if batch.captured[match] >> output.slot & 1:
            span = batch.spans[output.slot * MATCHES + match]
            put(scan, output.target, batch.rows[match], span - (span >> 32))


@kernel
def _split_requests(batch: Batch, text: Bytes, slot: int) -> None:
    for match in range(batch.count):
        start, end = _field(batch, text, slot, match)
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
def _pick(scan: Scan, output: Output, text: Bytes) -> None:
    """Capture the value of one key in `{a=1, b=2}`, `a=1; b=2` or `?a=1&b=2`."""
    key, in_query = scan.literals, output.emit == Emit.PARAMETER
    ends = (AMPERSAND, HASH, QUESTION) if in_query else (COMMA, SEMICOLON, CLOSE_BRACE)
    for match in range(scan.batch.count):
        start, end = _field(scan.batch, text, output.slot, match)
        at = find(text, start, end, key[output.literal])
        while at + output.length <= end:
            starts_key = at == start or _separates(text[at - 1], in_query)
            if starts_key and same(text, at, key, output.literal, output.length):
                at += output.length
                _derive(scan.batch, match, output.target, at, find_any(text, at, end, ends[0], ends[1], ends[2]))
                break
            at = find(text, at + 1, end, key[output.literal])


@inlined
def _list_each(scan: Scan, output: Output, kind: int, text: Bytes) -> int:
    batch, table, slot, limit, count, routes_end = scan.batch, _table_at(output.table), output.slot, output.limit, 0, 0
    for match in range(batch.count):
        start, end = _field(batch, text, slot, match)
        if start == end:
            continue
        in_routes = False
        if kind == Emit.TEXT and end - start <= 8 and count == 0:  # Else it could overtake an earlier one of its row.
            put(scan, output.target, batch.rows[match], intern_short(table, text, start, end))
            continue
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
        field = batch.fields[count]
        field.row, field.start, field.end, field.in_routes = (
            batch.rows[match],
            start,
            min(end, start + limit),
            in_routes,
        )
        count += start < end
    return count


@kernel
def _list_fields(scan: Scan, output: Output, text: Bytes) -> int:
    """List what is to be interned of an output's values, and give their number. Short texts are put at once."""
    if output.emit == Emit.TEXT:
        return _list_each(scan, output, Emit.TEXT.value, text)
    if output.emit == Emit.AGENT:
        return _list_each(scan, output, Emit.AGENT.value, text)
    if output.emit == Emit.HOST:
        return _list_each(scan, output, Emit.HOST.value, text)
    return _list_each(scan, output, output.emit, text)


@kernel
def _put_texts(scan: Scan, output: Output, text: Bytes, count: int) -> None:
    batch, table = scan.batch, _table_at(output.table)
    for index in range(count):
        field = batch.fields[index]
        field.hashed = hash_of(table, batch.routes if field.in_routes else text, field.start, field.end)
        warm_bucket(table, field.hashed)
    for index in range(count):
        warm_value(table, batch.fields[index].hashed)
    for index in range(count):
        field = batch.fields[index]
        code = intern(table, field.hashed, batch.routes if field.in_routes else text, field.start, field.end)
        put(scan, output.target, field.row, code)
        if output.emit == Emit.AGENT:
            put(scan, Col.DIGEST.value, field.row, table.digests[code])


@kernel
def _put_clients(scan: Scan, output: Output, text: Bytes) -> None:
    for match in range(scan.batch.count):
        (start, end), row = _field(scan.batch, text, output.slot, match), scan.batch.rows[match]
        if start == end:
            continue
        if output.emit == Emit.ADDRESS:
            high, low = read_address(scan, text, start, end)
        else:
            peer = get(scan, Col.HIGH.value, row), get(scan, Col.LOW.value, row)
            high, low = forwarded_client(scan, text, start, end, peer)
        put(scan, Col.HIGH.value, row, high)
        put(scan, Col.LOW.value, row, low)


@kernel
def _put_numbers(scan: Scan, output: Output, text: Bytes) -> None:
    batch, kind, slot, target = scan.batch, output.emit, output.slot, output.target
    for match in range(batch.count):
        (start, end), row = _field(batch, text, slot, match), batch.rows[match]
        if start == end:
            if kind == Emit.SIZE and batch.captured[match] >> slot & 1:
                put(scan, target, row, 0)
        elif kind == Emit.DIGEST:
            put(scan, Col.DIGEST.value, row, digest(text, start, end))
        elif kind == Emit.SPAN:
            put(scan, target, row, start << 32 | end - start)
        else:
            put(scan, target, row, read_number(text, start, end, output.exponent))


@vectorised
def _captured_slots(batch: Batch) -> int:
    slots = 0
    for match in range(batch.count):
        slots |= batch.captured[match]
    return slots


@kernel
def flush(scan: Scan, text: Bytes) -> None:
    """Run the outputs over the waiting matches. Where several fill one column, the last that has a value wins."""
    batch = scan.batch
    slots = _captured_slots(batch)
    for index in range(scan.output_count):
        output = scan.outputs[index]
        if slots >> output.slot & 1 == 0:
            continue
        if output.emit == Emit.VERBATIM:
            _put_verbatim(scan, output)
        elif output.table != 0:
            _put_texts(scan, output, text, _list_fields(scan, output, text))
            find_shapes(scan, _table_at(output.table))
            scan.run.full |= _table_at(output.table).full
        elif output.emit == Emit.REQUEST:
            _split_requests(batch, text, output.slot)
            slots = _captured_slots(batch)
        elif output.emit == Emit.PICK or output.emit == Emit.PARAMETER:
            _pick(scan, output, text)
            slots = _captured_slots(batch)
        elif output.emit == Emit.ADDRESS or output.emit == Emit.FORWARDED:
            _put_clients(scan, output, text)
        else:
            _put_numbers(scan, output, text)
    scan.run.seen |= slots
    batch.count = 0


@inlined
def emit(scan: Scan, captured: int) -> None:
    """Have the captured slots fill the present row, by the next `flush`."""
    batch = scan.batch
    match = batch.count
    batch.rows[match], batch.captured[match], batch.count = scan.run.rows, captured, match + 1
    captured &= scan.output_slots
    while captured != 0:
        slot = lowest_bit(captured)
        batch.spans[slot * MATCHES + match] = scan.starts[slot] << 32 | scan.ends[slot]
        captured &= captured - 1
