"""What every kind of format is translated to: a tree of literals and fields, much like a regular expression."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from string import ascii_letters, digits
from typing import NamedTuple, Union

from .ops import Part, Step
from .state import MAX_EVENT

Node = Union[str, "Chars", "Words", "Ahead", "Text", "Quoted", "Date", "Capture", "Choice", "MayEnd", "Rest", "Fail"]
"""A `str` is a literal."""
Nodes = tuple[Node, ...]

DIGITS, LETTERS = digits, ascii_letters
NON_ASCII = bytes(range(128, 256)).decode(errors="surrogateescape")
"""Stands in a set of characters for the bytes of all that are not ASCII."""

# The names of the fields that the kernels themselves read or derive.
METHOD, PATH, PROTOCOL, MESSAGE = "(method)", "(path)", "(protocol)", "(message)"
EXCEPTION, CAUSE, TRACE, TRAILING = "(exception)", "(cause)", "(trace)", "(trailing)"
ORIGIN = "(origin)"
TIME = "(time)"
"""In JSON, the start of the name of each field that may hold the time."""


class FormatError(ValueError):
    """A format cannot be used. The message names the part at fault."""


@dataclass(frozen=True)
class Chars:
    """From `low` to `high` of these characters, or of all others; as many as possible."""

    characters: str
    low: int = 1
    high: int = MAX_EVENT
    negated: bool = False
    not_last: str = ""
    listed: bool = False
    """Whether there may be several such runs, joined by ", " or " : "."""


@dataclass(frozen=True)
class Words:
    """The first of these words that no letter follows."""

    words: tuple[str, ...]
    values: tuple[int, ...] = ()
    """What each of them means in a date."""

    @classmethod
    def meaning(cls, values: Mapping[str, int]) -> "Words":
        return cls(tuple(values), tuple(values.values()))


@dataclass(frozen=True)
class Ahead:
    """Matches nothing, but only in front of one of these characters."""

    characters: str


@dataclass(frozen=True)
class Text:
    """Any text without the `stops`, of which there are at most two; as little as possible, unless `greedy`."""

    stops: str = ""
    low: int = 0
    greedy: bool = False
    not_last: str = ""


@dataclass(frozen=True)
class Quoted:
    """Text up to the first double quote that no backslash escapes."""


class Piece(NamedTuple):
    """One piece of a date, from `low` to `high` bytes long."""

    step: Step
    part: Part = Part.IGNORED
    low: int = 1
    high: int = 32
    characters: str = ""
    words: Words | None = None


@dataclass(frozen=True)
class Date:
    pieces: tuple[Piece | str, ...]
    label: str = "a time"


@dataclass(frozen=True)
class Capture:
    """A field. `name` is the same for all its spellings; `label` is how the format writes it."""

    name: str
    body: Nodes
    label: str = ""
    width: int = 0
    """The width to which the format pads it."""


@dataclass(frozen=True)
class Choice:
    """The first of the options with which the whole line matches."""

    options: tuple[Nodes, ...]


@dataclass(frozen=True)
class MayEnd:
    """The line may end here."""


@dataclass(frozen=True)
class Rest:
    """The rest of the line, if its quotes balance, which they do not when it was cut inside a quoted field."""


@dataclass(frozen=True)
class Fail:
    """Never matches."""

    expected: str


@dataclass(frozen=True, eq=False)
class Layout:
    """One way in which a log's events are written. Layouts are made once and shared, so they compare by identity."""

    dataset: str
    text: str
    """The format, as the server's configuration spells it."""
    line: Nodes
    """An event's first line; for JSON, the value that holds its time."""
    tail: Nodes = ()
    """Fields on a later line of the event."""
    tail_once: bool = False
    """Whether the first line that matches `tail` has them, rather than the last."""
    zone: tzinfo | None = None
    levels: Mapping[str, str] = field(default_factory=dict)
    """What the format's own words for levels mean."""
    json: bool = False
    members: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For JSON: the paths at which each field is sought, best first. A star marks a member that may nest in itself."""
    contexts: tuple[str, ...] = ("",)
    """For JSON: the prefixes under which a member that the user names is sought."""
    name: str = ""
    """What messages call it."""
    required: tuple[str, ...] = ()
    """For JSON: fields of which a record must have one, so that records of another kind are rejected."""

    @property
    def multiline(self) -> bool:
        """Whether an event may go on over several lines of text."""
        return self.dataset == "app" and not self.json


ANYTHING = Text()
WORD = Text(" ", low=1)
PADDING = Chars(" ", low=0)
NUMBER = Chars("-./" + DIGITS)
"""The slash closes the range, which lets the matcher take many bytes a step. What is no number is a missing value."""


def optional(*nodes: Node) -> Choice:
    return Choice((nodes, ()))


def walk(nodes: Nodes) -> Iterator[Node]:
    for node in nodes:
        yield node
        if isinstance(node, Capture):
            yield from walk(node.body)
        elif isinstance(node, Choice):
            for option in node.options:
                yield from walk(option)


def captures(nodes: Nodes) -> list[Capture]:
    return [node for node in walk(nodes) if isinstance(node, Capture)]


def rewritten(nodes: Nodes, change: Callable[[Node], Node]) -> Nodes:
    """The nodes with each one changed, in every option of a choice. Options that become alike are kept once."""
    return tuple(
        Choice(tuple(dict.fromkeys(rewritten(option, change) for option in node.options)))
        if isinstance(node, Choice)
        else change(node)
        for node in nodes
    )


def reshaped(nodes: Nodes, bodies: Mapping[str, Nodes]) -> Nodes:
    """The nodes with new bodies for the fields of these names."""

    def change(node: Node) -> Node:
        return replace(node, body=bodies.get(node.name, node.body)) if isinstance(node, Capture) else node

    return rewritten(nodes, change)


def joined(nodes: Nodes) -> Nodes:
    """The nodes with neighbouring literals as one."""
    result: list[Node] = []
    for node in nodes:
        if isinstance(node, str) and result and isinstance(result[-1], str):
            result[-1] += node
        elif node != "":
            result.append(node)
    return tuple(result)
