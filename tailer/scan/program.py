"""Compiling patterns to the table of ops that the matcher runs."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import pairwise, zip_longest
from typing import NamedTuple

from .ops import Key, Op, Step
from .pattern import (
    DIGITS,
    Ahead,
    Capture,
    Chars,
    Choice,
    Date,
    Fail,
    FormatError,
    Layout,
    MayEnd,
    Node,
    Nodes,
    Piece,
    Quoted,
    Rest,
    Text,
    Words,
)
from .state import ANY_BYTE, KEY_BUCKETS, LF, MAX_KEYS, MAX_LITERALS, MAX_OPS, MAX_TAILS, NINE, NONE, ZERO, Scan, Slot

_ALL_BYTES = frozenset(range(256))
_TOO_LARGE = "it is too large to compile; use fewer alternatives, fields or optional parts"


class _Rest(NamedTuple):
    """What is left to match: a literal, and then the ops from `op` on."""

    literal: bytes
    op: int
    starts: frozenset[int]
    """The bytes that it can start with."""


class Program:
    """Writes layouts into a `Scan`. A pattern is compiled from its end, so that each field knows what follows it."""

    def __init__(self, scan: Scan, slots: Mapping[str, int]) -> None:
        self._scan, self._slots = scan, slots
        self._literals: dict[bytes, int] = {}
        self._literal_bytes = 0
        self._label = ""
        self._tail = (NONE, 0)
        self.expectations: list[str] = []
        """For each op, what a line that stops there should have had."""
        self.layout_ops: list[range] = []

    def add_layouts(self, layouts: Iterable[Layout]) -> None:
        heads = []
        for layout in layouts:
            self._tail = (NONE, 0)
            if layout.tail:
                self._tail = self._whole_line(layout.tail).op, 1 if layout.tail_once else MAX_TAILS
            first = len(self.expectations)
            heads.append(self._whole_line(layout.line))
            self.layout_ops.append(range(first, len(self.expectations)))
        self._scan.entry = self._alternatives(heads).op

    def add_paths(self, paths: Iterable[tuple[str, int]]) -> None:
        """Make JSON paths fill slots, the best first. A dot is a step into an object or a part of a member's name."""
        keys: dict[tuple[int, str], Key] = {}

        def add(parent: int, names: list[str], slot: int, rank: int) -> None:
            for count in range(1, len(names) + 1):
                name = ".".join(names[:count])
                if "*." in name:
                    break
                key = member(parent, name.removesuffix("*"))
                if count == len(names):
                    key.slot, key.rank = slot, rank
                    return
                if name.endswith("*"):
                    member(key.node, name[:-1]).node = key.node
                add(key.node, names[count:], slot, rank)

        def member(parent: int, name: str) -> Key:
            if (parent, name) not in keys:
                if len(keys) == MAX_KEYS:
                    raise FormatError(_TOO_LARGE)
                key = keys[parent, name] = self._scan.keys[len(keys)]
                key.parent, key.node = parent, len(keys)
                key.literal, key.length = self.literal(name.encode()), len(name.encode())
                bucket = (parent * 7 + key.length * 31 + (name.encode() or b'"')[0]) % KEY_BUCKETS
                key.other, self._scan.first_keys[bucket] = self._scan.first_keys[bucket], len(keys)
            return keys[parent, name]

        for index, (path, slot) in enumerate(paths):
            add(0, path.split("."), slot, MAX_KEYS - index)

    def literal(self, content: bytes) -> int:
        """Where these bytes are in the scan's literals."""
        if content not in self._literals:
            start, end = self._literal_bytes, self._literal_bytes + len(content)
            if end > MAX_LITERALS:
                raise FormatError(_TOO_LARGE)
            self._scan.literals[start:end] = content
            self._literals[content], self._literal_bytes = start, end
        return self._literals[content]

    def _op(self, step: Step, rest: _Rest, **fields: int) -> int:
        index = len(self.expectations)
        if index == MAX_OPS:
            raise FormatError(_TOO_LARGE)
        literal = rest.literal
        fields = dict.fromkeys(("not_last", "first_byte", "otherwise"), NONE) | fields
        op = Op(step=step, next=rest.op, literal=self.literal(literal), length=len(literal), **fields)
        op.head, op.head_mask = int.from_bytes(literal[:8], "little"), (1 << 8 * len(literal[:8])) - 1
        op.tail, op.tail_limit = self._tail
        self._scan.ops[index] = op
        wanted = [self._label, repr(rest.literal.decode(errors="replace")) if rest.literal else ""]
        self.expectations.append(" and then ".join(filter(None, wanted)) or "the end of the line")
        return index

    def _whole_line(self, nodes: Nodes) -> _Rest:
        end = self._op(Step.END, _Rest(b"", NONE, frozenset()), accepts=True)
        return self._head(nodes, _Rest(b"", end, frozenset()))

    def _head(self, nodes: Nodes, rest: _Rest) -> _Rest:
        """Compile nodes to start with an op of their own, which is free to be given an alternative."""
        first = len(self.expectations)
        rest = self._sequence(nodes, rest)
        if rest.literal or rest.op < first or self._scan.ops[rest.op].otherwise != NONE:
            return _Rest(b"", self._op(Step.EMPTY, rest), rest.starts)
        return rest

    def _alternatives(self, heads: list[_Rest]) -> _Rest:
        for head, following in pairwise(heads):
            self._scan.ops[head.op].otherwise = following.op
        return _Rest(b"", heads[0].op, frozenset[int]().union(*(head.starts for head in heads)))

    def _sequence(self, nodes: Nodes, rest: _Rest) -> _Rest:
        for node in reversed(nodes):
            rest = self._node(node, rest)
        return rest

    def _node(self, node: Node, rest: _Rest) -> _Rest:
        match node:
            case str():
                literal = node.encode(errors="surrogateescape") + rest.literal
                return _Rest(literal, rest.op, frozenset(literal[:1]) or rest.starts)
            case Capture():
                return self._capture(node, rest)
            case Choice(options=(only,)):
                return self._sequence(only, rest)
            case Choice():
                return self._alternatives([self._head(option, rest) for option in node.options])
            case MayEnd():
                return _Rest(b"", self._op(Step.EMPTY, rest, accepts=True), rest.starts)
            case Rest():
                trailing = {"opens": Slot.TRAILING, "closes": Slot.TRAILING}
                return _Rest(b"", self._op(Step.REST, rest, accepts=True, **trailing), _ALL_BYTES)
            case Fail():
                op = self._op(Step.END, rest)
                self.expectations[op] = node.expected
                return _Rest(b"", op, frozenset())
            case Quoted():
                return _Rest(b"", self._op(Step.QUOTED, rest), _ALL_BYTES)
            case Chars():
                return self._run(node, rest)
            case Words():
                starts = frozenset(word.encode()[0] for word in node.words)
                return _Rest(b"", self._op(Step.WORD, rest, charset=self.literal(word_table(node))), starts)
            case Ahead():
                starts = _bytes_of(node.characters)
                return _Rest(b"", self._op(Step.AHEAD, rest, charset=self._charset(starts)), starts)
            case Text():
                return _Rest(b"", self._text(node, rest), _ALL_BYTES)
            case Date():
                return _Rest(b"", self._date(node, rest), _ALL_BYTES)

    def _capture(self, capture: Capture, rest: _Rest) -> _Rest:
        outer, self._label = self._label, capture.label or self._label
        slot = self._slots.get(capture.name)
        rest = self._sequence(capture.body, rest) if slot is None else self._captured(capture.body, slot, rest)
        self._label = outer
        return rest

    def _captured(self, body: Nodes, slot: int, rest: _Rest) -> _Rest:
        match body:
            case (Choice(options=options),):
                return self._alternatives([self._captured(option, slot, rest) for option in options])
            case (Chars() | Words() | Text() | Quoted() as only,):
                rest = self._node(only, rest)
                op = self._scan.ops[rest.op]
                op.opens = op.closes = slot
                return rest
        rest = self._sequence(body, _Rest(b"", self._op(Step.EMPTY, rest, closes=slot), rest.starts))
        return _Rest(b"", self._op(Step.EMPTY, rest, opens=slot), rest.starts)

    def _charset(self, members: frozenset[int]) -> int:
        flags = bytearray(256)
        for byte in members:
            flags[byte] = 1
        return self.literal(bytes(flags))

    def _run(self, run: Chars, rest: _Rest) -> _Rest:
        members = _ALL_BYTES - _bytes_of(run.characters) if run.negated else _bytes_of(run.characters)
        # Giving bytes back is of no use unless what follows can start with one of them.
        flexible = run.low < run.high and bool((members | set(b", " if run.listed else b"")) & rest.starts)
        fields = {"low": run.low, "high": run.high, "charset": self._charset(members), "not_last": _byte(run.not_last)}
        if len(members) == max(members) - min(members) + 1:
            fields |= {"first_byte": min(members), "last_byte": max(members)}
        starts = members if run.low else members | rest.starts
        return _Rest(b"", self._op(Step.LIST if run.listed else Step.RUN, rest, flexible=flexible, **fields), starts)

    def _text(self, text: Text, rest: _Rest) -> int:
        stops = text.stops.encode()
        seeks = rest.starts - set(stops)
        return self._op(
            Step.LONGEST if text.greedy else Step.UNTIL,
            rest,
            low=text.low,
            seek=ANY_BYTE if len(seeks) > 1 else next(iter(seeks), LF),
            stop=stops[0] if stops else LF,
            other_stop=stops[-1] if stops else LF,
            not_last=_byte(text.not_last),
            flexible=bool(seeks),
        )

    def _date(self, date: Date, rest: _Rest) -> int:
        pieces: list[tuple[Piece, str]] = []
        for piece in date.pieces:
            if isinstance(piece, Piece):
                pieces.append((piece, ""))
            else:
                before, literal = pieces.pop() if pieces else (Piece(Step.SKIP, low=0), "")
                pieces.append((before, literal + piece))
        first = len(self.expectations)
        for piece, literal in pieces:
            charset = (
                self.literal(word_table(piece.words)) if piece.words else self._charset(_bytes_of(piece.characters))
            )
            following = _Rest(literal.encode(), NONE, frozenset())
            digits = {"first_byte": ZERO, "last_byte": NINE} if piece.characters == DIGITS else {}
            self._op(
                piece.step, following, low=piece.low, high=piece.high, charset=charset, closes=piece.part, **digits
            )
        outer, self._label = self._label, date.label
        op = self._op(Step.DATE, rest, first_piece=first, piece_count=len(pieces), opens=Slot.DATE, closes=Slot.DATE)
        self._label = outer
        return op


@cache
def word_table(words: Words) -> bytes:
    """For each first byte, the offset of its words in two bytes; then those lists, each ended by a zero.

    A word is its length, its value and its bytes.
    """
    lists: dict[int, bytes] = {}
    for word, value in zip_longest(words.words, words.values, fillvalue=0):
        content = str(word).encode()
        lists[content[0]] = lists.get(content[0], b"") + bytes([len(content), int(value)]) + content
    offsets, body = [512] * 256, b"\0"
    for first, entries in lists.items():
        offsets[first], body = 512 + len(body), body + entries + b"\0"
    return b"".join(offset.to_bytes(2, "little") for offset in offsets) + body


def _bytes_of(characters: str) -> frozenset[int]:
    return frozenset(characters.encode(errors="surrogateescape"))


def _byte(character: str) -> int:
    return ord(character) if character else NONE
