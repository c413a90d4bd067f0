"""The shape of an interned value: the value with zeros for its ids, or with one letter for those of its unknown words.

Agents that differ only in these are parsed once.
"""

from ....sketches.compiler.machine import Bytes, inlined, kernel, record_at
from ..state import DASH, HIDDEN_LETTER, SHORTEST_HIDDEN, SPACE, WORD_BITS, WORD_FACTOR, WORD_PARTS, ZERO, Scan, Table
from .interning import hash_of, intern
from .text import copy, is_digit, is_hex, is_letter, range_end, word_at

_table_at = record_at(Table)
_SMALL_A, _SMALL_Z = b"az"
_SHORTEST_NUMBER, _SHORTEST_HASH, _SHORTEST_TOKEN = 6, 8, 12


@inlined
def _hide_ids(text: Bytes, first: int, end: int, shape: Bytes) -> None:
    at, after_id = first, False
    while at < end:
        start, digits, runs, all_hex = at, 0, 0, True
        while at < end and is_letter(text[at]) | is_digit(text[at]):
            shape[at - first] = text[at]
            runs += is_digit(text[at]) & (at == start or not is_digit(text[at - 1]))
            digits, all_hex, at = digits + is_digit(text[at]), all_hex & is_hex(text[at]), at + 1
        shortest = _SHORTEST_NUMBER if digits == at - start else _SHORTEST_HASH if all_hex else _SHORTEST_TOKEN
        is_id = (runs >= (1 if all_hex else 2) and at - start >= shortest) or (after_id and all_hex)
        for place in range(start, at if is_id else start):
            shape[place - first] = ZERO
        if at < end:
            shape[at - first], after_id = text[at], is_id and text[at] == DASH  # A UUID goes on after a dash.
        at += 1


@inlined
def _is_known(table: Table, text: Bytes, start: int, end: int) -> bool:
    """Whether a piece of a word, with a space after it, is known."""
    for at in range(start, end):
        rest = word_at(text, at, end) | (SPACE << 8 * (end - at) if end - at < 8 else 0)
        for length in WORD_PARTS:
            bit = (rest & (1 << 8 * length) - 1) * WORD_FACTOR >> 64 - WORD_BITS & (1 << WORD_BITS) - 1
            if table.known_words[bit >> 3] >> (bit & 7) & 1:
                return True
    return False


@inlined
def _hide_words(table: Table, text: Bytes, first: int, end: int, shape: Bytes) -> None:
    """A word is small letters, perhaps after one capital. Its length and its capital stay."""
    copy(text, first, end, shape, 0)
    at = first
    while at < end:
        start = at
        while at < end and is_letter(text[at]):
            at += 1
        is_word = at - start >= SHORTEST_HIDDEN and range_end(text, start + 1, at, _SMALL_A, _SMALL_Z) == at
        if is_word and not _is_known(table, text, start, at):
            for place in range(start, at):
                shape[place - first] = HIDDEN_LETTER ^ ~text[place] & SPACE
        at += 1


@inlined
def _find_shapes(table: Table, shape: Bytes) -> None:
    shapes = _table_at(table.shapes)
    for code in range(table.shaped, table.count):
        start, end = table.offsets[code], table.offsets[code + 1]
        if table.hides_words:
            _hide_words(table, table.content, start, end, shape)
        else:
            _hide_ids(table.content, start, end, shape)
        table.shape_codes[code] = intern(shapes, hash_of(shapes, shape, 0, end - start), shape, 0, end - start)
    table.shaped = table.count


@kernel
def find_shapes(scan: Scan, table: Table) -> None:
    """Intern the shapes of the values that are new in a table, and then the shapes of those."""
    while table.shapes != 0:
        _find_shapes(table, scan.scratch)
        table = _table_at(table.shapes)
        scan.run.full |= table.full
