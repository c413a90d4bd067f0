"""Numbers as byte planes: the lowest byte of each, then the next of each, and so on."""

from ..compiler.machine import Bytes, Numbers, Words, bit_length, entry, inlined


@entry
def split_planes(numbers: Numbers, planes: Bytes) -> int:
    """Give the number of planes, without those that would be all zeros."""
    count, bits = len(numbers), 0
    for index in range(count):
        bits |= numbers[index]
    width = bit_length(bits) + 7 >> 3
    for plane in range(width):
        for index in range(count):
            planes[plane * count + index] = numbers[index] >> 8 * plane
    return width


@inlined
def _join_three(planes: Bytes, first: int, count: int, width: int, numbers: Numbers, start: int) -> None:
    """The usual three planes in one pass. In place of one that is absent, it reads the first and ignores it."""
    second, third = first + count * (width > 1), first + 2 * count * (width > 2)
    mask = (1 << 8 * min(width, 3)) - 1
    for index in range(count):
        number = planes[first + index] | planes[second + index] << 8 | planes[third + index] << 16
        numbers[start + index] = number & mask


@entry
def join_planes(planes: Bytes, shapes: Words, numbers: Numbers) -> None:
    """`shapes` has each array's count and its number of planes."""
    first = start = 0
    for array in range(0, len(shapes), 2):
        count, width = shapes[array], shapes[array + 1]
        if width:
            _join_three(planes, first, count, width, numbers, start)
        for index in range(0 if width else count):
            numbers[start + index] = 0
        for plane in range(3, width):
            for index in range(count):
                numbers[start + index] |= planes[first + plane * count + index] << 8 * plane
        first, start = first + width * count, start + count


@entry
def swap_nibbles(octets: Bytes, swapped: Bytes) -> None:
    """Exchange the high four bits of each byte in the first half with the low four of its like in the second."""
    half = len(octets) >> 1
    for at in range(half):
        first, second = octets[at], octets[half + at]
        swapped[at], swapped[half + at] = first & 15 | second << 4, first >> 4 | second & 240
