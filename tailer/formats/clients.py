"""Clients' addresses, which the scanner gives as two words, as a sign of a proxy that hides them."""

from collections import Counter
from ipaddress import ip_network

from ...sketches.events import Ints

# Python's own `is_private` takes in the ranges that are set aside for documentation, which stand for public ones.
_PRIVATE_IPV4 = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "169.254.0.0/16", "100.64.0.0/10")
_PRIVATE_RANGES = [(0xFFFF << 32 | int(each[0]), each.num_addresses) for each in map(ip_network, _PRIVATE_IPV4)]
_FEW_ADDRESSES, _NEARLY_ALL, _ENOUGH_REQUESTS = 16, 0.9, 20
_SAMPLED_ROWS, _BLOCKS_APART, _MAX_COUNTED = 64, 8, 256


class ProxyDetector:
    """Tells from a sample of one log's clients whether a proxy stands in for them."""

    def __init__(self) -> None:
        self._requests = self._blocks = 0
        self._private = Counter[tuple[int, int]]()
        self.behind_proxy: bool | None = None
        """Whether nearly all requests come from a few private addresses; `None` until there are enough to tell."""

    def is_due(self) -> bool:
        """Whether to `add` this block. Once there is a verdict, a few blocks are enough to keep it true."""
        self._blocks += 1
        return self.behind_proxy is None or self._blocks % _BLOCKS_APART == 0

    def add(self, high: Ints, low: Ints, header_logged: bool) -> None:
        step = max(1, len(high) // _SAMPLED_ROWS)
        for address in zip(high[::step].tolist(), low[::step].tolist(), strict=True):
            self._requests += step
            if address in self._private or (len(self._private) < _MAX_COUNTED and _is_private(*address)):
                self._private[address] += step
        if self._requests >= _ENOUGH_REQUESTS:
            heaviest = sum(sorted(self._private.values())[-_FEW_ADDRESSES:])
            self.behind_proxy = not header_logged and heaviest >= _NEARLY_ALL * self._requests


def _is_private(high: int, low: int) -> bool:
    if high:
        first = high >> 48 & 0xFFFF
        return first >> 9 == 0xFC00 >> 9 or first >> 6 == 0xFE80 >> 6
    return low == 1 or any(0 <= low - first < size for first, size in _PRIVATE_RANGES)
