"""Copying lines out of their envelopes, with their pieces joined and their escapes undone."""

from ....sketches.compiler.machine import Bytes, bytes_at, entry, inlined, kernel, record_at
from ..state import BACKSLASH, HASH, LF, NONE, PADDING, SEPARATOR, SPACE, Escapes, Unwrapping, Words
from .text import copy, find_any, four_hex_digits, has, peek, range_end, token, write_utf8

_words_at = record_at(Words)
_JSON_LETTERS, _JSON_BYTES = tuple(b"ntrbf"), tuple(b"\n\t\r\b\f")
_UNICODE = token(b"\\u")
_SYSLOG_CODES, _SYSLOG_BYTES = (token(b"#011"), token(b"#015"), token(b"#033"), token(b"#012")), tuple(b"\t\r\x1b\n")


@kernel
def _undo_unicode(text: Bytes, at: int, end: int, target: Bytes, length: int) -> tuple[int, int]:
    point, at = four_hex_digits(text, at + 2, end)
    if point >> 10 == 0xD800 >> 10 and has(text, at, end, _UNICODE):
        low, after = four_hex_digits(text, at + 2, end)
        if low >> 10 == 0xDC00 >> 10:
            point, at = 0x10000 + (point - 0xD800 << 10) + low - 0xDC00, after
    return at, write_utf8(point, target, length)


@inlined
def _undo_json(text: Bytes, at: int, end: int, target: Bytes, length: int) -> tuple[int, int]:
    if has(text, at, end, _UNICODE):
        return _undo_unicode(text, at, end, target, length)
    byte = peek(text, at + 1, end)
    target[length] = byte
    for index in range(len(_JSON_LETTERS)):
        if byte == _JSON_LETTERS[index]:
            target[length] = _JSON_BYTES[index]
    return at + 2, length + 1


@inlined
def _undo_syslog(text: Bytes, at: int, end: int, line_feeds: bool) -> tuple[int, int]:
    """The end of what starts with `#`, and the byte that it stands for."""
    for index in range(len(_SYSLOG_CODES) - 1 + line_feeds):
        if has(text, at, end, _SYSLOG_CODES[index]):
            return at + 4, _SYSLOG_BYTES[index]
    return at + 1, HASH


@kernel
def _copy_record(job: Unwrapping, text: Bytes, record: int, target: Bytes, length: int) -> int:
    content = _words_at(job.contents).values[record]
    at, end = content >> 32, (content >> 32) + (content & 0xFFFFFFFF)
    # journalctl indents a message's later lines by the width of its header.
    indent = at - _words_at(job.record_starts).values[record]
    mark = LF if job.escapes == Escapes.NONE else BACKSLASH if job.escapes == Escapes.JSON else HASH
    while at < end:
        stop = find_any(text, at, end, mark, LF, LF)
        at, length = stop, copy(text, at, stop, target, length)
        if at == end:
            break
        if text[at] == BACKSLASH:
            at, length = _undo_json(text, at, end, target, length)
            continue
        if text[at] == LF:
            at, byte = range_end(text, at + 1, min(end, at + 1 + indent), SPACE, SPACE), LF
        else:
            at, byte = _undo_syslog(text, at, end, job.escapes == Escapes.SYSLOG_WITH_LINE_FEEDS)
        target[length] = byte
        length += 1
    return length


@entry
def unwrap(job: Unwrapping) -> None:
    text: Bytes = bytes_at(job.text, job.size + PADDING)
    target: Bytes = bytes_at(job.target, job.room)
    breaks: Bytes = bytes_at(job.breaks, job.count)
    length = 0
    for line in range(job.count):
        if breaks[line]:
            target[length], target[length + 1] = SEPARATOR, LF
            length += 2
        _words_at(job.line_starts).values[line] = length
        record = _words_at(job.heads).values[line]
        while record != NONE:
            length = _copy_record(job, text, record, target, length)
            record = _words_at(job.following).values[record]
        target[length] = LF
        length += 1
    job.length = length
