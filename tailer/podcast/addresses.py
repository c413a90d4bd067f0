"""The user's list of addresses whose requests do not count, such as those of data centres."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...config.errors import UsageError
from ...config.files import read_text

_MAPPED_IPV4 = 0xFFFF << 32
_LOOKS_LIKE_AN_ADDRESS = re.compile(r"[0-9]+\.[0-9*]+\.[^ ]*|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[^ ]*")
_DASH = re.compile(r"(?<=[0-9A-Fa-f:])[-\u2013](?=[0-9A-Fa-f]*[.:])")
_TIME_OR_DATE = re.compile(r"\d\d?:\d\d:\d\d|\d\d?\.\d\d?\.\d{4}")


class AddressList:
    """Each line has an address, a network, or the first and last address of a range. Other cells are labels."""

    def __init__(self, path: Path) -> None:
        firsts: list[int] = []
        lasts: list[int] = []
        for first, last in sorted(_ranges(path)):
            if lasts and first <= lasts[-1]:
                lasts[-1] = max(lasts[-1], last)
            else:
                firsts.append(first)
                lasts.append(last)
        # Big-endian bytes sort as the 128-bit numbers do, which NumPy has no type for.
        self._firsts, self._lasts = (np.array([end.to_bytes(16) for end in ends], "S16") for ends in (firsts, lasts))

    def holds(self, addresses: NDArray[np.uint64]) -> NDArray[np.bool_]:
        """For addresses of two words each, high then low."""
        packed = np.ascontiguousarray(addresses, ">u8").view("S16").ravel()
        return np.asarray(self._firsts.searchsorted(packed, "right") > self._lasts.searchsorted(packed, "left"))


def _ranges(path: Path) -> Iterator[tuple[int, int]]:
    lines = read_text(path).splitlines()
    begun = False
    stray = None
    for number, line in enumerate(lines, 1):
        words = re.findall(r"[^\s,;|\"']+", re.sub(_DASH, " ", line.partition("#")[0]))
        found = [word for word in words if _LOOKS_LIKE_AN_ADDRESS.fullmatch(word) and not _TIME_OR_DATE.match(word)]
        if words and not found:
            stray = f"{path}: line {number} has no address; write it like 192.0.2.0/24, or start it with #"
        try:
            yield from _line_ranges(found)
        except ValueError as error:
            raise UsageError(f"{path}: line {number}: {error}; write it like 192.0.2.0/24") from None
        # Titles and a header may come first.
        if found:
            begun, stray = True, None
        elif begun and stray:
            break
    if stray:
        raise UsageError(stray)


def _line_ranges(words: list[str]) -> Iterator[tuple[int, int]]:
    if len(words) == 2 and "/" not in "".join(words):
        first, last = map(ip_address, words)
        if first.version != last.version or int(first) > int(last) or str(last).startswith("255."):
            raise ValueError(f"{first} to {last} is not a range")
        yield _number(first), _number(last)
        return
    for word in words:
        network = ip_network(word, strict=False)
        yield _number(network.network_address), _number(network.broadcast_address)


def _number(address: IPv4Address | IPv6Address) -> int:
    return int(address) | (_MAPPED_IPV4 if address.version == 4 else 0)
