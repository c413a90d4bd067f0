"""The instructions that a format is compiled to, and that the matcher runs."""

from enum import IntEnum

from ...sketches.compiler.records import Record, record


class Step(IntEnum):
    """How an op finds the end of its field. Its literal must follow there."""

    EMPTY = 0
    RUN = 1
    """The longest run of bytes from a set, then shorter ones."""
    UNTIL = 2
    """The shortest text, then longer ones."""
    LONGEST = 3
    QUOTED = 4
    """Up to the first double quote that no backslash escapes."""
    DATE = 5
    END = 6
    """Matches nothing."""
    REST = 7
    """The rest of the line, if its quotes balance."""
    LIST = 8
    """Like `RUN`, going on over ", " and " : ", which join the entries of nginx's lists."""
    AHEAD = 9
    """Nothing, if the next byte is in the set."""
    WORD = 10
    """The first word of a table that no letter follows. In a date, it gives its piece a value."""
    DIGITS = 11
    """This and the following are only pieces of a date, which are never retried."""
    SKIP = 12
    ZONE = 13


class Part(IntEnum):
    """What a piece of a date says."""

    IGNORED = 0
    YEAR = 1
    SHORT_YEAR = 2
    MONTH = 3
    DAY = 4
    DAY_OF_YEAR = 5
    HOUR = 6
    MINUTE = 7
    SECOND = 8
    AFTERNOON = 9
    OFFSET = 10
    EPOCH = 11


@record
class Op(Record):
    """A field, and the literal that follows it."""

    step: int
    accepts: int
    """Whether the line may end before this op."""
    flexible: int
    """Whether the field can be tried again with another end."""
    low: int
    high: int
    """The field's least and greatest length."""
    first_piece: int
    piece_count: int
    """The ops that a date is made of."""
    charset: int
    """Where a table starts in `literals`: 256 flags, or for `WORD` the table that `program.word_table` describes."""
    first_byte: int
    last_byte: int
    """The same set as a range, which is quicker; `NONE` if it has gaps."""
    seek: int
    """The byte with which whatever follows must start, or `ANY_BYTE`."""
    stop: int
    other_stop: int
    """Bytes that the field cannot contain; a line feed where there is none."""
    not_last: int
    literal: int
    length: int
    head: int
    head_mask: int
    """The literal's first eight bytes, and which bits of a word they fill."""
    opens: int
    closes: int
    """The slots that start and end with this field; for a piece of a date, `closes` is its `Part`."""
    next: int
    otherwise: int
    """The op to try at the same place if this one leads to no match."""
    tail: int
    tail_limit: int
    """For an op that accepts: the op that matches fields on later lines of the event, and on how many."""
    accepted: int
    """How many lines ended here."""


@record
class Key(Record):
    """An edge in the tree of wanted JSON paths, whose root is node 0."""

    parent: int
    literal: int
    length: int
    node: int
    other: int
    """Like an item of `first_keys`: the next key in its bucket."""
    slot: int
    rank: int
    """Of the members that fill one slot, the one with the highest rank wins."""
