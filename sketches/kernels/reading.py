"""Reading a few of a stored table's cells, and counting their values without a sort."""

from ..compiler.machine import Numbers, Words, entry, shift_down
from .digests import bucket_of


@entry
def locate_values(counts: Words, shortfalls: Numbers, cells: Words, starts: Words, sizes: Words) -> int:
    """Where the values of some cells, given in order, lie among all. Gives how many all have, or -1 if none can."""
    total = found = signs = 0
    for cell in range(len(counts)):
        code = shortfalls[cell] - 1
        size = (counts[cell] - (shift_down(code, 1) ^ -(code & 1))) * (code != -1)
        if found < len(cells) and cells[found] == cell:
            starts[found], sizes[found] = total, size
            found += 1
        total += size
        signs |= size | total
    return total if signs >= 0 and found == len(cells) else -1


@entry
def tally_values(values: Words, counts: Words) -> None:
    """Add values, in any order, to the counts of all the buckets."""
    for index in range(len(values)):
        counts[min(bucket_of(values[index]), len(counts) - 1)] += 1
