"""A template: fixed words, and the gaps between them.

Its fingerprint depends only on the fixed words and on which gaps hold a variable, so each line has it at once, on every
host. Its text is what all its messages share. That is found by merging, which is commutative and associative.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, takewhile
from typing import Annotated, Self

import msgspec
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

VARIABLE = "{}"
_VARIABLES = re.compile(r"\{\}(?:[ ,]*\{\})+")
_BITS = 32
_TAG, _TAGS = "#", 128

Tokens = tuple[Annotated[str, msgspec.Meta(min_length=1)], ...]
Outline = tuple[str, ...]
"""The fixed words, with `VARIABLE` for each gap that holds one."""


def tag(word: str, common_parts: Iterable[str] = ()) -> str:
    """What stands in a fingerprint for a word that may be a name. The word itself ends the gap before its tag."""
    return ".".join([f"{_TAG}{xxh3_64_intdigest(word.encode()) % _TAGS}", *common_parts])


def is_tag(word: str) -> bool:
    return word.startswith(_TAG)


class Gap(msgspec.Struct, frozen=True, array_like=True):
    """Spaces, marks and words that may vary."""

    sizes: Annotated[int, msgspec.Meta(ge=1)]
    """A bit for each number of words that it has held. The lowest stands for none: only spaces and marks."""
    head: Tokens
    tail: Tokens | None = None
    """Once its contents have differed: how they all ended, while `head` is how they all began."""
    seen: int = 0
    """A bit for each content, by its hash, which tells a few from many."""

    @classmethod
    def of(cls, tokens: Sequence[str], words: int) -> Self:
        seen = 1 << xxh3_64_intdigest("".join(tokens).encode()) % _BITS
        return cls(1 << min(words, _BITS), tuple(tokens), None, seen)

    @property
    def variable(self) -> bool:
        return self.sizes > 1

    @property
    def ending(self) -> Tokens:
        return self.head if self.tail is None else self.tail

    def merged(self, other: "Gap") -> "Gap":
        if self == other:
            return self
        same = self.tail is other.tail is None and self.head == other.head
        tail = None if same else _shared(reversed(self.ending), reversed(other.ending))[::-1]
        return Gap(self.sizes | other.sizes, _shared(self.head, other.head), tail, self.seen | other.seen)

    def __str__(self) -> str:
        if self.tail is None:
            return "".join(self.head)
        if self.sizes >> sum(token == VARIABLE or token[0].isalnum() for token in self.head) > 1:  # Words have varied.
            return _VARIABLES.sub(VARIABLE, "".join((*self.head, VARIABLE, *self.tail)))
        return "".join(self.head).rstrip() + " "


def _shared(left: Iterable[str], right: Iterable[str]) -> Tokens:
    return tuple(token for token, _ in takewhile(lambda pair: pair[0] == pair[1], zip(left, right, strict=False)))


class Template(msgspec.Struct, frozen=True, array_like=True):
    words: Tokens
    """The fixed words, or their tags."""
    gaps: tuple[Gap, ...]
    """One before each word, and one after the last."""

    def __post_init__(self) -> None:
        if len(self.gaps) != len(self.words) + 1:
            raise ValueError("a template has one gap more than words")

    @property
    def outline(self) -> Outline:
        parts = zip((VARIABLE * gap.variable for gap in self.gaps), (*self.words, ""), strict=True)
        return tuple(filter(None, chain.from_iterable(parts)))

    @property
    def fingerprint(self) -> str:
        return xxh3_64_hexdigest(" ".join(self.outline).encode())[:12]

    def merged(self, other: "Template") -> "Template":
        """For two with the same fingerprint."""
        return Template(self.words, tuple(map(Gap.merged, self.gaps, other.gaps)))

    def without(self, index: int) -> "Template":
        """With a variable in place of one fixed word."""
        before, after = self.gaps[index : index + 2]
        word = () if is_tag(self.words[index]) else (VARIABLE,)
        sizes = 1 << min(before.sizes.bit_length() + after.sizes.bit_length() - 2 + len(word), _BITS)
        head = before.head if before.tail is not None else (*before.head, *word, *after.head)
        tail = after.tail if after.tail is not None else (*before.ending, *word, *after.head)
        gap = Gap(sizes, head, None if before.tail is after.tail is None else tail)
        return Template(
            self.words[:index] + self.words[index + 1 :], (*self.gaps[:index], gap, *self.gaps[index + 2 :])
        )

    def __str__(self) -> str:
        words = ("" if is_tag(word) else word for word in (*self.words, ""))
        return "".join(f"{gap}{word}" for gap, word in zip(self.gaps, words, strict=True)).strip()
