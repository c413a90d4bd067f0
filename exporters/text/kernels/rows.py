"""Writing lines of CSV that need no quoting."""

from ....sketches.compiler.machine import Bytes, Words, entry, inlined

_COMMA, _CR, _LF, _ZERO = b",\r\n0"


@inlined
def _write_number(text: Bytes, at: int, number: int) -> int:
    end = at + 1
    for power in (10, 100, 1000, 10_000):
        end += number >= power
    rest = number // 100_000
    while rest > 0:
        end, rest = end + 1, rest // 10
    for place in range(end - 1, at - 1, -1):
        text[place], number = _ZERO + number % 10, number // 10
    return end


@entry
def write_rows(labels: Bytes, numbers: Words, rows: int, text: Bytes) -> int:
    """Give the text's length. Each row has a label that NULs pad, and numbers from 0 up, which come by column."""
    width, columns, at = len(labels) // rows, len(numbers) // rows, 0
    for row in range(rows):
        label = row * width
        while labels[label] != 0:
            text[at] = labels[label]
            at, label = at + 1, label + 1
        for column in range(columns):
            text[at] = _COMMA
            at = _write_number(text, at + 1, numbers[column * rows + row])
        text[at], text[at + 1], at = _CR, _LF, at + 2
    return at
