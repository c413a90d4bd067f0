"""Countries from a MaxMind-format database."""

from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...config.errors import UsageError
from ...sketches.events import Column, Ints, Value

if TYPE_CHECKING:
    import maxminddb

_MAX_NETWORKS = 200_000
_IPV4_END = 1 << 48
"""Addresses are looked up by one word: the low one of IPv4, which is below this, or the high one of IPv6."""
_IPV4_START = 0xFFFF << 32


def open_database(path: Path) -> "maxminddb.Reader":
    import maxminddb

    try:
        return maxminddb.open_database(path)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror or error}") from None
    except (maxminddb.InvalidDatabaseError, ValueError):
        raise UsageError(f"{path}: not a MaxMind database; unpack it, and name the .mmdb file") from None


class Countries:
    """Remembers the networks that it has met, so that most addresses are found by one sorted search."""

    def __init__(self, path: Path) -> None:
        self._reader = open_database(path)
        self._has_ipv6 = self._reader.metadata().ip_version == 6
        self._values: list[Value] = [None]
        self._forget()

    def _forget(self) -> None:
        # Rows of first key, last key and code. The two at the ends, for loopback and host names, bound every search.
        self._networks = np.array([[0, 2**64 - 1], [_IPV4_START - 1, 2**64 - 1], [0, 0]], np.uint64)

    def column(self, high: Ints, low: Ints) -> Column:
        is_ipv4 = (high == 0) & (low >> 32 == 0xFFFF)
        keys = np.where(is_ipv4, low, np.where(high >> 48 == 0, 0, high)).view(np.uint64)
        if self._networks.shape[1] > _MAX_NETWORKS:
            self._forget()
        distinct, rows = np.unique(keys, return_inverse=True)
        unknown = distinct[self._find(distinct)[1] < distinct]
        if len(unknown):
            self._learn(unknown.tolist())
        return Column(self._find(distinct)[2].astype(np.int32)[rows], self._values)

    def _find(self, keys: Any) -> Any:
        return self._networks[:, np.searchsorted(self._networks[0], keys, "right") - 1]

    def _learn(self, keys: list[int]) -> None:
        found: list[tuple[int, int, int]] = []
        for key in keys:
            if not found or key > found[-1][1]:
                found.append(self._look_up(key))
        new = np.array(found, np.uint64).T
        self._networks = np.insert(self._networks, np.searchsorted(self._networks[0], new[0]), new, axis=1)

    def _look_up(self, key: int) -> tuple[int, int, int]:
        if key < _IPV4_END:
            record, prefix = self._reader.get_with_prefix_len(IPv4Address(key - _IPV4_START))
            free_bits, lowest = 32 - prefix, _IPV4_START
        else:
            record, prefix = self._reader.get_with_prefix_len(IPv6Address(key << 64)) if self._has_ipv6 else (None, 0)
            free_bits, lowest = max(0, 64 - prefix), _IPV4_END
        if (country := _country(record)) not in self._values:
            self._values.append(country)
        first = key >> free_bits << free_bits
        return max(first, lowest), min(first + (1 << free_bits) - 1, 2**64 - 2), self._values.index(country)


def _country(record: Any) -> Value:
    """The two-letter code, wherever MaxMind, DB-IP, IPinfo or IP2Location put it."""
    for name in ("country_code", "country", "registered_country") if isinstance(record, dict) else ():
        found = record.get(name)
        code = found.get("iso_code") if isinstance(found, dict) else found
        if isinstance(code, str) and len(code) == 2:
            return code.upper()
    return None
