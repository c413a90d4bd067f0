"""Interned text on the Python side, where each distinct value is interpreted once."""

import ctypes
import secrets
from collections.abc import Callable, Iterable

import numpy as np

from ...sketches.events import Column, Ints, Value
from ...sketches.summary.grouping import look_up
from .state import HIDDEN_LETTER, MAX_VALUE, SHORTEST_HIDDEN, TABLE_CODES, WORD_BITS, WORD_FACTOR, WORD_PARTS, Table

Meaning = tuple[Value, ...]
Interpret = Callable[[bytes], Meaning]

_FLOOD = 8192
"""More shapes than a site's own visitors bring."""
_HIDDEN = chr(HIDDEN_LETTER) * (SHORTEST_HIDDEN // 2)


class Interner:
    """A bounded table of raw values, each of which stands for a value in each of some dimensions."""

    def __init__(self, interpret: Interpret, dimensions: int, limit: int) -> None:
        assert limit <= MAX_VALUE
        self.table = Table.zeroed()
        self.table.key[:] = secrets.token_bytes(len(self.table.key))
        self.limit = limit
        """Longer values are cut to this many bytes."""
        self._interpret = interpret
        # The entry after the last code stays 0, so that the kernels' -1 for no value becomes the code of null.
        self._recode = [np.zeros(TABLE_CODES + 1, np.uint16) for _ in range(dimensions)]
        self._begin()

    def _begin(self) -> None:
        """New lists, because columns that were handed out still use the old ones."""
        self._interpreted = 0
        self._values: list[list[Value]] = [[None] for _ in self._recode]
        self._codes: list[dict[Value, int]] = [{None: 0} for _ in self._recode]

    def clear(self) -> None:
        """Zero the fields from the count to the buckets."""
        start, end = Table.count.offset, Table.offsets.offset  # type: ignore[attr-defined]
        ctypes.memset(self.table.address + start, 0, end - start)
        self._begin()

    def make_room(self) -> None:
        if self.table.full:
            self.clear()

    def columns(self, codes: Ints) -> list[Column]:
        if self._interpreted < self.table.count:
            self._catch_up()
        return list(map(Column, [look_up(recode, codes) for recode in self._recode], self._values))

    def raw(self, code: int) -> bytes:
        return memoryview(self.table.content)[self.table.offsets[code] : self.table.offsets[code + 1]].tobytes()  # type: ignore[arg-type]

    def _meanings(self, codes: range) -> list[Meaning]:
        return [self._interpret(self.raw(code)) for code in codes]

    def _catch_up(self) -> None:
        first, count = self._interpreted, self.table.count
        meanings = self._meanings(range(first, count))
        for recode, values, codes, new in zip(
            self._recode, self._values, self._codes, zip(*meanings, strict=True), strict=True
        ):
            for value in dict.fromkeys(new):
                if value not in codes:
                    codes[value] = len(values)
                    values.append(value)
            recode[first:count] = np.fromiter(map(codes.__getitem__, new), np.uint16, len(new))
        self._interpreted = count


class _FloodInterner(Interner):
    """In a flood, interprets once all the values that differ only in words which mean nothing to the interpreter."""

    def __init__(self, interpret: Interpret, dimensions: int, limit: int, words: Callable[[], Iterable[str]]) -> None:
        super().__init__(interpret, dimensions, limit)
        self._words, self._shapes = words, Interner(interpret, 0, limit)
        self._of_shapes: list[Meaning | None] = []
        """None where the meaning quotes a hidden word, so that each value has its own."""

    def make_room(self) -> None:
        if self._shapes.table.full:
            self._shapes.clear()
            self._of_shapes.clear()
            self.clear()
        super().make_room()

    def _meanings(self, codes: range) -> list[Meaning]:
        if not self.table.shapes:
            if codes.stop > _FLOOD:
                self._hide_words()
            return super()._meanings(codes)
        shared: dict[Meaning, Meaning] = {}
        for code in range(len(self._of_shapes), self._shapes.table.count):
            meaning = self._interpret(self._shapes.raw(code))
            self._of_shapes.append(None if _HIDDEN in str(meaning) else shared.setdefault(meaning, meaning))
        shapes = zip(codes, self.table.shape_codes[codes.start : codes.stop], strict=True)
        return [self._of_shapes[shape] or self._interpret(self.raw(code)) for code, shape in shapes]

    def _hide_words(self) -> None:
        for word in self._words():
            if len(word.rstrip()) >= WORD_PARTS[0]:
                bit = int.from_bytes(word[: WORD_PARTS[-1]].encode(), "little") * WORD_FACTOR % 2**64 >> 64 - WORD_BITS
                self.table.known_words[bit >> 3] |= 1 << (bit & 7)
        self.table.shapes, self.table.hides_words = self._shapes.table.address, True
        self.table.shaped = self.table.count


class ShapeInterner(Interner):
    """Interprets only its values' shapes, which have zeros for ids, so that a flood of ids costs no Python."""

    def __init__(self, interpret: Interpret, dimensions: int, limit: int, words: Callable[[], Iterable[str]]) -> None:
        """`words` gives those that the interpreter looks for."""
        super().__init__(interpret, 0, limit)
        self._shapes = _FloodInterner(interpret, dimensions, limit, words)
        self.table.shapes = self._shapes.table.address
        self._shape_codes = np.ctypeslib.as_array(self.table.shape_codes)
        self._shape_codes[-1] = TABLE_CODES  # No value has no shape.

    def make_room(self) -> None:
        self._shapes.make_room()
        if self.table.full or self._shapes.table.count == 0 < self.table.count:
            self.clear()

    def columns(self, codes: Ints) -> list[Column]:
        return self._shapes.columns(look_up(self._shape_codes, codes))
