"""Columns of codes. As in NumPy, -1 stands for the last place. Each kernel gives 1 if a code is out of range."""

from ..compiler.machine import Numbers, Words, bit_count, entry, inlined, lowest_bit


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
def mark_codes(codes: Numbers, marks: Words) -> int:
    """Set a bit for each code. Every other word of `marks` is left for `rank_codes`."""
    for row in range(len(codes)):
        code = codes[row]
        if (code < 0) | (code >= 32 * len(marks)):
            return 1
        marks[code >> 6 << 1] |= 1 << (code & 63)
    return 0


@entry
def rank_codes(codes: Numbers, marks: Words, present: Words, places: Numbers) -> int:
    """List the marked codes, and give each row the place of its own. Returns their number."""
    count = 0
    for word in range(len(marks) >> 1):
        bits, marks[2 * word + 1] = marks[2 * word], count
        while bits != 0:
            present[count] = 64 * word + lowest_bit(bits)
            bits, count = bits & bits - 1, count + 1
    for row in range(len(codes)):
        at, bit = codes[row] >> 6 << 1, codes[row] & 63
        places[row] = marks[at + 1] + bit_count(marks[at] & (1 << bit) - 1)
    return count


@entry
def look_up(table: Numbers, codes: Numbers, found: Numbers) -> int:
    for row in range(len(codes)):
        place, outside = _place(codes[row], len(table))
        if outside:
            return 1
        found[row] = table[place]
    return 0
