"""Messages, with `{}` for all that is plainly variable, so that numbers, ids and values fill no table."""

from ....sketches.compiler.machine import LANES, Bytes, bit_length, inlined, kernel, lanes_between, lowest_bit
from ..state import (
    AT,
    BACKSLASH,
    CLOSE_BRACE,
    CLOSE_BRACKET,
    COLON,
    COMMA,
    DOT,
    NINE,
    OPEN_BRACE,
    OPEN_BRACKET,
    OPEN_PAREN,
    PADDING,
    QUOTE,
    SEMICOLON,
    SLASH,
    SPACE,
    ZERO,
)
from .text import copy, find, four_hex_digits, has, is_digit, is_letter, peek, token, write_utf8

_APOSTROPHE, _BACKTICK, _EQUALS, _CLOSE_PAREN, _LESS, _GREATER, _BAR = b"'`=)<>|"
_SMALL_N, _SMALL_R, _SMALL_U = b"nru"
_SMALL_A, _SMALL_Z, _CAPITAL_A, _CAPITAL_Z = b"azAZ"
_MARKS = (QUOTE, COMMA, SEMICOLON, OPEN_PAREN, _CLOSE_PAREN, _LESS, _EQUALS, _GREATER)
_LOW_MARKS = (1 << SPACE + 1) - 1 | sum(1 << mark for mark in _MARKS)
"""A bit for each byte below 64 that ends a word."""
_URL, _CJK_MARK = token(b"://"), token(b"\xe3\x80")
_LONGEST_MESSAGE = 4096
_SHORTEST_KEY = 5
"""Of `key:value`. Shorter ones could be part of an IPv6 address."""


@inlined
def _ends_word(byte: int) -> bool:
    is_bracket = (byte | SPACE == OPEN_BRACE) | (byte | SPACE == CLOSE_BRACE)
    return ((byte < 64) & (_LOW_MARKS >> (byte & 63) & 1 != 0)) | is_bracket | (byte == _BAR)


@inlined
def _is_unspaced(text: Bytes, at: int, end: int) -> bool:
    """Whether a Thai, Japanese or Chinese character or mark starts here. Each has three bytes."""
    lead, second = text[at], peek(text, at + 1, end)
    if lead == 0xE0:
        return second in (0xB8, 0xB9)
    return (0xE3 <= lead <= 0xE9 or lead == 0xEF) and 0x80 <= second <= 0xBF


@kernel
def _phrase_end(text: Bytes, at: int, end: int) -> int:
    """Such text has no spaces, so it ends at another script or at a mark of its own."""
    at += 3
    while at < end and _is_unspaced(text, at, end) and text[at] != 0xEF and not has(text, at, end, _CJK_MARK):
        at += 3
    return min(at, end)


@inlined
def _letters(text: Bytes, at: int) -> int:
    return lanes_between(text, at, _SMALL_A, _SMALL_Z) | lanes_between(text, at, _CAPITAL_A, _CAPITAL_Z)


@inlined
def _word_end(text: Bytes, at: int, end: int) -> tuple[int, bool]:
    """Also whether the word has a digit, a slash or an @."""
    start, variable = at, False
    while at < end:
        digits = lanes_between(text, at, ZERO, NINE)
        length = min(lowest_bit(~(digits | _letters(text, at))), end - at)
        at, variable = at + length, variable | (lowest_bit(digits) < length)
        if at == end or text[at] == SPACE:
            break
        byte = text[at]
        if not is_letter(byte):
            is_key = byte == COLON and not variable and at - start >= _SHORTEST_KEY and not has(text, at, end, _URL)
            if is_key or _ends_word(byte) or _is_unspaced(text, at, end):
                break
            variable |= is_digit(byte) | (byte == SLASH) | (byte == AT) | (byte == BACKSLASH)
        at += 1
    return at, variable


@inlined
def _write_variable(template: Bytes, length: int) -> int:
    template[length], template[length + 1] = OPEN_BRACE, CLOSE_BRACE
    return length + 2


@inlined
def _write_simple(text: Bytes, at: int, end: int, template: Bytes, length: int) -> tuple[int, int]:
    """Take at once the next words that have only letters and digits, with their spaces. Returns `at` and `length`."""
    spaces = lanes_between(text, at, SPACE, SPACE) | lanes_between(text, at + LANES, SPACE, SPACE) << LANES
    digits = lanes_between(text, at, ZERO, NINE) | lanes_between(text, at + LANES, ZERO, NINE) << LANES
    size = min(lowest_bit(~(spaces | digits | _letters(text, at) | _letters(text, at + LANES) << LANES)), 62)
    size = end - at if size >= end - at else bit_length(spaces & (1 << size) - 1)
    digits, done = digits & (1 << size) - 1, 0
    while digits != 0:
        before = (digits & -digits) - 1
        length = copy(text, at + done, at + bit_length(spaces & before), template, length)
        length, done = _write_variable(template, length), min(lowest_bit(spaces & ~before), size)
        digits &= -1 << done
    return at + size, copy(text, at + done, at + size, template, length)


@kernel
def _closing(text: Bytes, at: int, end: int, opener: int, closer: int) -> int:
    """The bracket that closes the one before `at`."""
    depth = 1
    while at < end:
        depth += (text[at] == opener) - (text[at] == closer)
        if depth == 0:
            break
        at += 1
    return at


@inlined
def _enclosed_end(text: Bytes, at: int, end: int, after_word: bool) -> int:
    """Where the quotes or brackets that open at `at` close, if they hold a value; else `at`."""
    byte = text[at]
    if byte in (OPEN_BRACKET, OPEN_BRACE) or (byte == OPEN_PAREN and after_word):
        closer = CLOSE_BRACKET if byte == OPEN_BRACKET else CLOSE_BRACE if byte == OPEN_BRACE else _CLOSE_PAREN
        return _closing(text, at + 1, end, byte, closer)
    if byte in (QUOTE, _APOSTROPHE, _BACKTICK):
        closing = find(text, at + 1, end, byte)
        while closing < end and is_letter(peek(text, closing + 1, end)):  # As in 'O'Brien'.
            closing = find(text, closing + 1, end, byte)
        return closing if closing < end or byte == QUOTE else at
    return at


@kernel
def _copy_first_line(text: Bytes, at: int, end: int, target: Bytes, length: int) -> int:
    """Of a JSON string, in which `\\n` ends a line. A character that is written like `\\u00e9` becomes itself."""
    while True:
        escape = find(text, at, end, BACKSLASH)
        length, kind = copy(text, at, escape, target, length), peek(text, escape + 1, end)
        if escape == end or kind in (_SMALL_N, _SMALL_R):
            return length
        code, at = four_hex_digits(text, min(escape + 2, end), end)
        is_surrogate = code >> 11 == 0xD800 >> 11
        if kind == _SMALL_U and at == escape + 6 and code > QUOTE and code != BACKSLASH and not is_surrogate:
            length = write_utf8(code, target, length)
        else:
            at = min(escape + 2, end)
            length = copy(text, escape, at, target, length)


@kernel
def _write_masked(text: Bytes, at: int, end: int, template: Bytes, length: int, most: int) -> int:
    after_word = is_value = False
    while at < end and length < most:
        if not is_value or text[at] == SPACE:
            stop, length = _write_simple(text, at, end, template, length)
            if stop > at:
                at, after_word, is_value = stop, False, False
                if at == end or text[at] == SPACE or length >= most:
                    continue
        byte = text[at]
        if byte == BACKSLASH and peek(text, at + 1, end) == QUOTE:
            at, byte = at + 1, QUOTE
        stop = at if is_letter(byte) else _enclosed_end(text, at, end, after_word)
        if stop > at or _ends_word(byte) or byte == COLON:
            length = copy(text, at, at + 1, template, length)
            if stop > at:
                length = copy(text, stop, min(stop + 1, end), template, _write_variable(template, length))
            at, after_word, is_value = stop + 1, False, byte in (_EQUALS, COLON)
            continue
        stop, variable = _word_end(text, at, end)
        if stop == at:
            stop = _phrase_end(text, at, end)
        if is_value or variable:
            length = _write_variable(template, length)
            at = stop - (stop - at > 1 and (text[stop - 1] == COLON or text[stop - 1] == DOT))
        length = copy(text, at, min(stop, at + most - length), template, length)
        at, after_word, is_value = stop, True, False
    return min(length, most)


@inlined
def write_template(text: Bytes, at: int, end: int, template: Bytes, length: int, limit: int, json: int) -> int:
    """Append up to `limit` bytes of a message's template to the first `length` of `template`. Returns the new length.

    Variable are: a word with a digit, a slash or an @; a word straight after `=` or `key:`; and what is in quotes,
    in square or curly brackets, or in round ones straight after a word. The far end of `template` is used as scratch.
    """
    end = min(end, at + _LONGEST_MESSAGE)
    if json and find(text, at, end, BACKSLASH) < end:
        scratch = len(template) - PADDING - _LONGEST_MESSAGE
        end = _copy_first_line(text, at, end, template, scratch)
        return _write_masked(template, scratch, end, template, length, length + limit)
    return _write_masked(text, at, end, template, length, length + limit)
