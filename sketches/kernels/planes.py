"""Numbers as byte planes: the lowest byte of each, then the next of each, and so on."""

from ..compiler.machine import Bytes, Numbers, Words, bit_length, entry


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


@entry
def join_planes(planes: Bytes, shapes: Words, numbers: Numbers) -> None:
    """Into zeros. `shapes` has each array's count and its number of planes."""
    at = start = 0
    for array in range(0, len(shapes), 2):
        count = shapes[array]
        for plane in range(shapes[array + 1]):
            for index in range(count):
                numbers[start + index] |= planes[at + index] << 8 * plane
            at += count
        start += count
