"""Visitors, hashed and put in registers exactly as DataSketches' HLL does it."""

from ..compiler.machine import Bytes, Words, bit_length, entry, inlined, shift_down
from .constants import ADDRESS_BITS

_SEED_AND_LENGTH = 9001 ^ 8
_FIRST, _SECOND = 0x87C37B91114253D5 - 2**64, 0x4CF5AD432745937F
_THIRD, _FOURTH = 0xFF51AFD7ED558CCD - 2**64, 0xC4CEB9FE1A85EC53 - 2**64


@inlined
def _avalanche(word: int) -> int:
    word = (word ^ shift_down(word, 33)) * _THIRD
    word = (word ^ shift_down(word, 33)) * _FOURTH
    return word ^ shift_down(word, 33)


@inlined
def _murmur3(key: int) -> tuple[int, int]:
    """MurmurHash3 x64 128 of eight bytes."""
    block = key * _FIRST
    low = ((block << 31 | shift_down(block, 33)) * _SECOND ^ _SEED_AND_LENGTH) + _SEED_AND_LENGTH
    low, high = _avalanche(low), _avalanche(low + _SEED_AND_LENGTH)
    return low + high, low + 2 * high


@entry
def make_coupons(hashes: Words, coupons: Words) -> None:
    """-1 stays -1."""
    for row in range(len(hashes)):
        low, high = _murmur3(hashes[row])
        value = 65 - bit_length(high | 2)
        coupons[row] = -1 if hashes[row] == -1 else value << ADDRESS_BITS | low & (1 << ADDRESS_BITS) - 1


@entry
def fill_registers(registers: Bytes, coupons: Words) -> None:
    for row in range(len(coupons)):
        slot = coupons[row] & len(registers) - 1
        registers[slot] = max(registers[slot], coupons[row] >> ADDRESS_BITS)
