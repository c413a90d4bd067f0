"""Ragged arrays, in which cell `i` has the values from `edges[i]` up to `edges[i + 1]`."""

from ..compiler.machine import Numbers, Words, entry, inlined

_SHORT = 24
"""Up to this many values are sorted here. For more, NumPy's sort is worth a call."""


@entry
def count_values(cells: Numbers, keys: Words, row_bits: int, sizes: Words) -> None:
    """How many values `deal_values` gives each cell."""
    for index in range(len(keys)):
        sizes[cells[keys[index] & (1 << row_bits) - 1 if row_bits else index]] += keys[index] >= 0


@entry
def deal_values(cells: Numbers, keys: Words, row_bits: int, cursors: Words, values: Words, scratch: Words) -> None:
    """Append each value to its row's cell, unless it is negative. Its row is below it in its key, or is its index.

    In one loop, each read would wait to learn where the write before it goes, which takes twice as long.
    """
    for first in range(0, len(keys), len(scratch)):
        count = min(len(scratch), len(keys) - first)
        for index in range(count):
            scratch[index] = cells[keys[first + index] & (1 << row_bits) - 1 if row_bits else first + index]
        for index in range(count):
            cell = scratch[index]
            scratch[index] = at = cursors[cell]
            cursors[cell] = at + (keys[first + index] >= 0)
        for index in range(count):
            if keys[first + index] >= 0:
                values[scratch[index]] = keys[first + index] >> row_bits


@entry
def count_runs(edges: Words, groups: Words, sizes: Words) -> None:
    """How many values `copy_runs` gives each group."""
    for cell in range(len(groups)):
        if groups[cell] >= 0:
            sizes[groups[cell]] += edges[cell + 1] - edges[cell]


@entry
def copy_runs(edges: Words, values: Words, groups: Words, cursors: Words, target: Words) -> None:
    """Append each cell's values to its group, unless that is negative."""
    for cell in range(len(groups)):
        group, start, end = groups[cell], edges[cell], edges[cell + 1]
        if group >= 0:
            at = cursors[group]
            for index in range(end - start):
                target[at + index] = values[start + index]
            cursors[group] = at + end - start


@inlined
def _insertion_sort(values: Words, start: int, end: int) -> None:
    """It carries each value down through all the others, since the processor cannot guess where it would stop."""
    for last in range(start + 1, end):
        carried = values[last]
        for at in range(last, start, -1):
            below = values[at - 1]
            values[at], carried = max(below, carried), min(below, carried)
        values[start] = carried


@entry
def sort_short_cells(edges: Words, values: Words, left: Words) -> int:
    """List the long cells that are out of order in `left`, and give their number."""
    count = 0
    for cell in range(len(edges) - 1):
        start, end, descents = edges[cell], edges[cell + 1], 0
        for at in range(start + 1, end):
            descents |= values[at] - values[at - 1]
        if descents < 0 and end - start <= _SHORT:
            _insertion_sort(values, start, end)
        elif descents < 0:
            left[count] = cell
            count += 1
    return count


@entry
def drop_repeats(edges: Words, values: Words) -> None:
    """Of sorted cells, in place."""
    start = kept = 0
    for cell in range(1, len(edges)):
        before = -1
        for at in range(start, edges[cell]):
            values[kept] = value = values[at]
            kept, before = kept + (value != before), value
        start, edges[cell] = edges[cell], kept


@entry
def take_steps(edges: Words, values: Words, steps: Words) -> None:
    """Each cell's least value, and then the steps from one to the next."""
    for at in range(1, len(values)):
        steps[at] = values[at] - values[at - 1]
    for cell in range(len(edges) - 1):
        if edges[cell] < len(values):
            steps[edges[cell]] = values[edges[cell]]


@entry
def add_steps(edges: Words, steps: Words) -> None:
    """The reverse, in place. The edges may be another host's, and not yet checked."""
    for cell in range(len(edges) - 1):
        value = 0
        for at in range(max(edges[cell], 0), min(edges[cell + 1], len(steps))):
            steps[at] = value = value + steps[at]
