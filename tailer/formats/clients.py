"""Clients' addresses, which the scanner gives as two words: as text, and as a sign of a proxy that hides them."""

import secrets
from collections import Counter
from collections.abc import Callable
from ipaddress import ip_network
from socket import AF_INET6, inet_ntoa, inet_ntop

import numpy as np

from ...sketches.compiler import native
from ...sketches.events import Column, Ints, Value
from ..scan.state import MAX_ADDRESSES, NONE, AddressTable

_IPV4_PREFIX = bytes(10) + b"\xff\xff"

# Python's own `is_private` takes in the ranges that are set aside for documentation, which stand for public ones.
_PRIVATE_IPV4 = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "169.254.0.0/16", "100.64.0.0/10")
_PRIVATE_RANGES = [(0xFFFF << 32 | int(each[0]), each.num_addresses) for each in map(ip_network, _PRIVATE_IPV4)]
_FEW_ADDRESSES, _NEARLY_ALL, _ENOUGH_REQUESTS = 16, 0.9, 20
_SAMPLED_ROWS, _BLOCKS_APART, _MAX_COUNTED = 64, 8, 256


class AddressTexts:
    """Makes columns of addresses, or of their /24 and /48 networks. Their codes hold from one block to the next."""

    def __init__(self, networks: bool) -> None:
        self._networks = networks
        self._begin()

    def _begin(self) -> None:
        self._table = AddressTable.zeroed()
        self._table.seed = secrets.randbits(62)
        self._texts: list[Value] = []

    def column(self, high: Ints, low: Ints, name_in: Callable[[int], str]) -> Column:
        """`name_in(row)` gives the host name that was logged in place of an address."""
        if len(self._texts) + len(high) > MAX_ADDRESSES:
            self._begin()
        table, words, codes = self._table, np.column_stack([high, low]), np.empty_like(high)
        if self._networks:
            words[:, 0] &= -1 << 16
            words[:, 1] &= np.where((high == 0) & (low >> 32 == 0xFFFF), -1 << 8, 0)
        names = {row: not self._networks and name_in(row) for row in np.flatnonzero(high == NONE).tolist()}
        words[[row for row, name in names.items() if not name]] = NONE
        table.rows, table.addresses, table.codes = len(codes), words.ctypes.data, codes.ctypes.data
        native.load("logsketch.tailer.scan.kernels.numbering").number_addresses(table)
        new = np.ctypeslib.as_array(table.known)[2 * len(self._texts) : 2 * table.count].astype(">i8").view("V16")
        self._texts += map(_network if self._networks else _address, new.tolist())
        for row, name in names.items():
            self._texts[codes[row]] = name or None
        return Column(codes, self._texts)


def _address(packed: bytes) -> str:
    return inet_ntoa(packed[12:]) if packed[:12] == _IPV4_PREFIX else inet_ntop(AF_INET6, packed)


def _network(packed: bytes) -> str:
    return _address(packed) + ("/24" if packed[:12] == _IPV4_PREFIX else "/48")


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
