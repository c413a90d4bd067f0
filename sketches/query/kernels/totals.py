"""Loops over events that each have a group and a value."""

from ...compiler.machine import Numbers, Words, entry, float_bits, inlined, prefetch

_AHEAD = 32
"""With many groups, each total is fetched this many events before it is needed."""
_ONE = 127 << 23
"""The bits of 1.0."""


@inlined
def _group(totals: Words, groups: Words, row: int) -> int:
    prefetch(totals, groups[min(row + _AHEAD, len(groups) - 1)])
    group: int = groups[row]
    return group


@entry
def add(totals: Words, groups: Words, values: Words) -> None:
    for row in range(len(groups)):
        totals[_group(totals, groups, row)] += values[row]


@entry
def count_up_to(totals: Words, groups: Words, values: Words, limit: int) -> None:
    for row in range(len(groups)):
        totals[_group(totals, groups, row)] += values[row] <= limit


@entry
def keep_least(totals: Words, groups: Words, values: Words) -> None:
    for row in range(len(groups)):
        group = _group(totals, groups, row)
        totals[group] = min(totals[group], values[row])


@entry
def keep_most(totals: Words, groups: Words, values: Words) -> None:
    for row in range(len(groups)):
        group = _group(totals, groups, row)
        totals[group] = max(totals[group], values[row])


@inlined
def _bucket(value: int, shift: int) -> int:
    """A float's bits rise with it, and the top ones are its logarithm."""
    return float_bits(value + 1) - _ONE >> shift


@entry
def count_in_buckets(counts: Words, width: int, shift: int, places: Words, groups: Numbers, values: Numbers) -> None:
    """`counts` has `width` buckets for each place. A group whose place is negative is left out."""
    for row in range(len(groups)):
        place = places[groups[row]]
        if place >= 0:
            counts[place * width + _bucket(values[row], shift)] += 1


@entry
def pick_from_buckets(
    wanted: Numbers, width: int, shift: int, places: Words, groups: Numbers, values: Numbers, bits: int, picked: Words
) -> int:
    """List the events in the wanted buckets, each as its place above the `bits` of its value. Gives their number."""
    count = 0
    for row in range(len(groups)):
        place, value = places[groups[row]], values[row]
        if place >= 0:
            picked[count] = place << bits | value
            count += wanted[place * width + _bucket(value, shift)]
    return count
