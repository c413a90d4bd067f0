"""The values of a column of clients or networks."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..compiler import native
from ..events import MISSING, Column, Ints, Value

_WIDTH = 48
"""Bytes that have room for any address or network."""
kernels = native.load(f"{__package__}.kernels")


class Addresses(Sequence[Value]):
    """Distinct addresses, and host names that were logged in their place; or else /24 and /48 networks."""

    def __init__(self, networks: bool) -> None:
        self.networks = networks
        self._words, self._count = np.empty((0, 2), np.int64), 0
        self._names: dict[int, str] = {}
        """By their digests. A name's high word is `MISSING`, and so is that of null."""
        self._buckets = np.empty(0, np.int32)
        self._is_sorted = False
        self._texts: Sequence[Value] = ()
        self._seed = int.from_bytes(os.urandom(7))

    def __len__(self) -> int:
        return self._count

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_words": self._words[: self._count], "_buckets": self._buckets[:0], "_texts": ()}

    def __getitem__(self, index: Any) -> Any:
        if len(self._texts) < self._count:
            self._texts = self.texts(np.arange(self._count))
        return self._texts[index]

    def __iter__(self) -> Iterator[Value]:
        yield from self[:]

    @classmethod
    def column(cls, high: Ints, low: Ints, name_in: Callable[[int], str], *, networks: bool) -> Column:
        """`name_in(row)` gives the host name that was logged."""
        values, words = cls(networks), np.column_stack([high, low])
        if networks:
            words[:, 0] &= -1 << 16
            words[:, 1] &= np.where((high == 0) & (low >> 32 == 0xFFFF), -1 << 8, 0)
        if len(rows := np.flatnonzero(high == MISSING)):
            digests, firsts, places = np.unique(low[rows], return_index=True, return_inverse=True)
            names = ["" if networks else name_in(row) for row in rows[firsts].tolist()]
            values._names = {digest: name for digest, name in zip(digests.tolist(), names, strict=True) if name}
            words[rows[np.array([not name for name in names])[places]]] = MISSING
        return Column(values._number(words), values)

    def add(self, other: Self, codes: Ints | slice) -> Ints:
        """The codes here of some of another's values. Those that are new are appended."""
        known = other._words[: other._count]
        words = known[codes] if isinstance(codes, slice) else known.take(codes, axis=0)
        if other._names:
            digests = other._names.keys() & words[words[:, 0] == MISSING, 1].tolist()
            self._names |= {digest: other._names[digest] for digest in digests}
        return self._number(words)

    def _number(self, words: Ints) -> Ints:
        if self._count + len(words) >= len(self._words):
            known, room = self._words[: self._count], 1 << (self._count + len(words)).bit_length()
            self._words, self._buckets, self._count = np.empty((room, 2), np.int64), np.zeros(2 * room, np.int32), 0
            if len(known):
                self._number(known)
        codes, self._is_sorted = np.empty(len(words), np.int64), False
        self._count = kernels.number(words, codes, self._words, self._count, self._buckets, self._seed)
        return codes

    def among(self, values: Collection[Value]) -> NDArray[np.bool_]:
        high, low = self._words[: self._count].T
        words = np.array([_words_of(value) for value in values], np.int64).reshape(-1, 2)
        found = np.zeros(self._count, np.bool_)
        likely = np.flatnonzero((high == MISSING) | np.isin(high ^ low, words[:, 0] ^ words[:, 1]))
        found[likely] = [text in values for text in self.texts(likely)]
        return found

    def sort(self) -> Ints | None:
        """Put them in order of their words, and give each old code's new one; or None if they are in order already."""
        if self._is_sorted:
            return None
        high, low = self._words[: self._count].view(np.uint64).T
        # One word orders nearly all, and sorting by it alone is several times quicker than by both.
        leading = np.where(high == 0, low >> np.uint64(1), high >> np.uint64(1) | np.uint64(1 << 63))
        order: Ints = leading.argsort()
        same = np.diff(leading[order]) == 0
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same)) if len(same) else order
        order[tied] = order[tied][np.lexsort((low[order[tied]], high[order[tied]]))]
        self._become(self._words.take(order, axis=0))
        codes = np.empty_like(order)
        codes[order] = np.arange(len(order))
        return codes

    def unite(self, other: Self) -> tuple[Ints, Ints]:
        """Take in another's values, and give the new codes of both. Both are sorted, so this needs no lookups."""
        assert self._is_sorted and other._is_sorted
        words = np.empty((len(self) + len(other), 2), np.int64)
        codes = np.empty(len(self), np.int64), np.empty(len(other), np.int64)
        self._become(words[: kernels.unite(self._words, other._words, words, *codes)])
        self._names |= other._names
        return codes

    def _become(self, words: Ints) -> None:
        self._words, self._count, self._texts, self._is_sorted = words, len(words), (), True
        self._buckets = np.empty(0, np.int32)

    def order(self) -> Ints:
        """Once they are sorted, the codes in the order to show: addresses by number, then names, then null."""
        assert self._is_sorted
        order = np.arange(self._count)
        named = order[len(order) - np.count_nonzero(self._words[: self._count, 0] == MISSING) :]
        named[:] = named[sorted(range(len(named)), key=[(not name, name) for name in self.texts(named)].__getitem__)]
        return order

    def texts(self, codes: Ints) -> list[Value]:
        words = self._words.take(codes, axis=0)
        texts: list[Value] = list(map(bytes.decode, self._written(words).view(f"S{_WIDTH}").ravel().tolist()))
        for row in np.flatnonzero(words[:, 0] == MISSING).tolist():
            texts[row] = self._names.get(words.item(row, 1))
        return texts

    def plain_texts(self, codes: Ints) -> NDArray[np.uint8] | None:
        """A row of ASCII for each, padded with NULs; or None if any is a name or null."""
        words = self._words.take(codes, axis=0)
        return None if (words[:, 0] == MISSING).any() else self._written(words)

    def _written(self, words: Ints) -> NDArray[np.uint8]:
        texts = np.zeros((len(words), _WIDTH), np.uint8)
        kernels.write(words, texts, _WIDTH, self.networks)
        return texts


def among(values: Sequence[Value], wanted: Collection[Value]) -> NDArray[np.bool_]:
    """Which of any column's values are wanted."""
    if isinstance(values, Addresses):
        return values.among(wanted)
    return np.fromiter(map(wanted.__contains__, values), np.bool_, len(values))


def _words_of(text: Value) -> list[int]:
    with suppress(ValueError):
        packed = ip_address((text or "").partition("/")[0]).packed
        return list(np.frombuffer(packed if len(packed) == 16 else bytes(10) + b"\xff\xff" + packed, ">i8"))
    return [MISSING, MISSING]
