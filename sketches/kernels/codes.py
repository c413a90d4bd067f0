"""Columns of codes. As in NumPy, -1 stands for the last place. A kernel gives 1 if a code is out of range."""

from ..compiler.machine import Bytes, Numbers, Words, entry, inlined


@inlined
def _place(code: int, size: int) -> tuple[int, bool]:
    code += code >> 63 & size
    return code, (code < 0) | (code >= size)


@entry
def count_codes(codes: Numbers, counts: Words) -> int:
    for row in range(len(codes)):
        place, outside = _place(codes[row], len(counts))
        if outside:
            return 1
        counts[place] += 1
    return 0


@entry
def mark_codes(codes: Numbers, marks: Bytes) -> int:
    for row in range(len(codes)):
        place, outside = _place(codes[row], len(marks))
        if outside:
            return 1
        marks[place] = 1
    return 0


@entry
def append_digit(numbers: Numbers, base: int, digits: Numbers) -> None:
    for row in range(len(numbers)):
        numbers[row] = numbers[row] * base + digits[row]


@entry
def look_up(table: Numbers, codes: Numbers, found: Numbers) -> int:
    for row in range(len(codes)):
        place, outside = _place(codes[row], len(table))
        if outside:
            return 1
        found[row] = table[place]
    return 0
