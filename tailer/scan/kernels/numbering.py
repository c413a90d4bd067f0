"""Giving each distinct address a code. There are too many of them for a table of interned text."""

from ....sketches.compiler.machine import entry, mix, record_at
from ..state import ADDRESS_BUCKETS, AddressTable, Words

_words_at = record_at(Words)
_ODD = 0x2545F4914F6CDD1D


@entry
def number_addresses(table: AddressTable) -> None:
    addresses, codes = _words_at(table.addresses).values, _words_at(table.codes).values
    for row in range(table.rows):
        high, low = addresses[2 * row], addresses[2 * row + 1]
        bucket = mix(mix(high ^ table.seed, _ODD) ^ low, _ODD) & ADDRESS_BUCKETS - 1
        code = table.buckets[bucket] - 1
        while code >= 0 and (table.known[2 * code] != high) | (table.known[2 * code + 1] != low):
            bucket = bucket + 1 & ADDRESS_BUCKETS - 1
            code = table.buckets[bucket] - 1
        if code < 0:
            code = table.count
            table.known[2 * code], table.known[2 * code + 1] = high, low
            table.count = table.buckets[bucket] = code + 1
        codes[row] = code
