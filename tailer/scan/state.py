"""Everything that the kernels read and write. Importing this does not import Numba."""

from ctypes import c_int32, c_int64, c_uint8
from enum import IntEnum
from typing import Annotated

from ...sketches.compiler.records import Record, record
from .ops import Key, Op, Part

MAX_EVENT = 1 << 20
MAX_VALUE = 1024
"""No value is interned with more bytes than this."""
MAX_INTERNED = 32 * MAX_VALUE
"""Nor may all the values of one match have more than this."""
PADDING = 256
"""Every text has this many spare bytes after it, so that no kernel need slow down near its end."""
MAX_OPS = 1024
MAX_LITERALS = 1 << 15
MAX_SLOTS = 63
MAX_OUTPUTS = 96
MAX_KEYS = 512
KEY_BUCKETS = 1024
MAX_DEPTH = 256
MAX_NETWORKS = 256
MAX_SAMPLES = 5
MAX_TAILS = 16
"""How many later lines of one event may each replace the fields that follow its message."""
ROWS = 40_008
"""Rows in one run of the scanner. Not a power of two, or all columns would share their cache lines."""
CLEARED = 8
"""Rows that are cleared together. It divides `ROWS`."""
COLUMNS = 64

BATCH = 64
"""Lines that are matched together, each with a bit in one word."""
MATCHES = 2 * BATCH + 2
"""Matches whose fields are emitted together: those lines', and what their traces and tails add."""
SHORT_VALUES = 256
TABLE_VALUES = 1 << 15
TABLE_BYTES = 4 << 20
# A full table stops the scan before the next event, so it needs room for the batch that filled it and the next.
_SPARE_MATCHES = MATCHES + MAX_TAILS + 3
TABLE_CODES = TABLE_VALUES + MAX_OUTPUTS * _SPARE_MATCHES
TABLE_BUCKETS = 4 * TABLE_VALUES
WORD_PARTS = (3, 4, 5)
"""The lengths of the pieces by which a word is known. A longer word is known by its beginning."""
WORD_BITS, WORD_FACTOR = 23, 0x2545F4914F6CDD1D
"""A piece's bit is the top bits of the product of this factor and its bytes, as a number."""

NONE = -1
ANY_BYTE = -2
SHORTEST_HIDDEN, HIDDEN_LETTER = 6, ord("q")
TAB, LF, CR, ESC, SPACE, QUOTE, BACKSLASH = b'\t\n\r\x1b "\\'
COMMA, DASH, DOT, SLASH, COLON, PLUS, PERCENT, AT = b",-./:+%@"
OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET, OPEN_PAREN, SEMICOLON, QUESTION, HASH = b"{}[](;?#"
AMPERSAND, EQUALS = b"&="
ZERO, NINE = b"09"
SEPARATOR = 0x1E
"""Alone on a line of unwrapped text, it ends the event before it."""
FIRST_SECOND, LAST_SECOND = 631_152_000, 4_133_980_799
"""1990 to 2100: any other time is taken for damage."""


class Clock(IntEnum):
    """What a time in the `TIME` column counts from."""

    UTC = 0
    LOCAL = 1
    TIME_OF_DAY = 2
    ZONED_TIME_OF_DAY = 3


class Slot(IntEnum):
    """Captures that the kernels know. A format's own fields take the slots from `FREE` on."""

    UNUSED = 0
    DATE = 1
    METHOD = 2
    PATH = 3
    PROTOCOL = 4
    EXCEPTION = 5
    CAUSE = 6
    MESSAGE = 7
    TRACE = 8
    TRAILING = 9
    ORIGIN = 10
    FREE = 11


class Emit(IntEnum):
    """What an output makes of a capture."""

    REQUEST = 0
    """Captures the method, path and protocol of a request line."""
    PICK = 1
    """Captures one value from a list of `key=value`."""
    TEXT = 2
    AGENT = 3
    ROUTE = 4
    PATH = 5
    HOST = 6
    NUMBER = 7
    SIZE = 8
    ADDRESS = 9
    FORWARDED = 10
    DIGEST = 11
    SPAN = 12
    TEMPLATE = 13
    PARAMETER = 14
    """Captures one value from a query string."""
    VERBATIM = 15
    """Like `SPAN`, but a field keeps its spaces, and counts even if it is empty or a dash."""


class Col(IntEnum):
    """Columns that the kernels know. Outputs take those from `FREE` on."""

    TIME = 0
    CLOCK = 1
    VISITOR = 2
    OFFSET = 3
    START = 4
    END = 5
    """The event's bytes in the block."""
    SIZE = 6
    HIGH = 7
    LOW = 8
    """The two halves of the client's address."""
    DIGEST = 9
    """The hash of the agent, or of another field that tells visitors apart."""
    FREE = 10


class Escapes(IntEnum):
    """How an envelope writes the bytes that it cannot hold."""

    NONE = 0
    JSON = 1
    SYSLOG = 2
    SYSLOG_WITH_LINE_FEEDS = 3


class Reason(IntEnum):
    FORMAT = 0
    TIME = 1
    TOO_LONG = 2
    TOO_COMPLEX = 3


@record
class Output(Record):
    emit: int
    slot: int
    target: int
    """A column; for `PICK`, a slot."""
    table: int
    limit: int
    exponent: int
    """A number is multiplied by ten to this power."""
    literal: int
    length: int


@record
class Network(Record):
    high: int
    low: int
    high_mask: int
    low_mask: int


@record
class Sample(Record):
    line: int
    start: int
    end: int
    stopped: int
    reason: int
    op: int


@record
class Trace(Record):
    """The stack trace of the event being read."""

    stage: int
    rank: int
    """How sure it is that the `EXCEPTION` slot holds a class that was thrown."""
    margin: int
    """Whether all its lines start with a tab, as Tomcat writes them."""
    message: int
    captured: int
    origin: int
    """Whether the origin of the present cause is settled."""


@record
class ShortValue(Record):
    word: int
    length: int
    code: int


@record
class Line(Record):
    """A span that the matcher is given, and what it reports."""

    start: int
    end: int
    stopped: int
    stopped_op: int
    """The furthest that the match came. If it succeeded, the op is the one that accepted."""
    work: int
    """What is left of its budget."""
    resumed: int
    """Where it last went on after a failure."""
    dated: int
    """Whether it got past a date."""
    time: int
    clock: int
    offset: int


@record
class LastDate(Record):
    """Its places count from its start, and its bit sets are of places."""

    op: int
    start: int
    length: int
    compared: int
    """Its length with the bytes after it that could change its meaning."""
    fraction: int
    clock_digits: int
    """The digits that do not count; and those of the minute and the second, if they may be read alone."""
    minute: int
    second: int
    """The places of those."""
    hour: int
    """The time without them."""
    time: int
    clock: int
    offset: int


@record
class Attempt(Record):
    """One op on the matcher's path, tried on the lines that came to it."""

    op: int
    captured: int
    """A bit set of the slots that the path has captured before it."""
    lines: int
    retrying: int
    """Bit sets of those lines, and of the ones whose field may yet end elsewhere."""
    starts: Annotated[list[int], c_int64 * BATCH]
    """Where its field starts in each line. The next attempt's show where it was last tried to end."""


@record
class Field(Record):
    """One output's value in one match of a batch."""

    row: int
    start: int
    end: int
    in_routes: int
    hashed: int


@record
class Batch(Record):
    """Matches that are waiting for the emit stage."""

    count: int
    lines: Annotated[list[Line], Line * MATCHES]
    rows: Annotated[list[int], c_int64 * MATCHES]
    captured: Annotated[list[int], c_int64 * MATCHES]
    """A bit set of slots for each match; 0 for a line that gives none."""
    spans: Annotated[list[int], c_int64 * (MAX_SLOTS * MATCHES)]
    """For each slot and match, its start << 32 | its end."""
    fields: Annotated[list[Field], Field * MATCHES]
    routes: Annotated[list[int], c_uint8 * ((MATCHES + 5) * MAX_VALUE)]
    """The routes of `fields`, one after another. Before it is cut, a route may be four times its path."""


@record
class Table(Record):
    """Distinct byte strings, numbered in order of arrival."""

    key: Annotated[list[int], c_uint8 * PADDING]
    """Random, so that nobody can write values that share a bucket."""
    shapes: int
    """The address of a table for its values' shapes, or zero."""
    hides_words: int
    """Whether its shapes hide the words that are not in `known_words`, and not the ids."""
    count: int
    shaped: int
    """How many values have their entry in `shape_codes`."""
    full: int
    recent: Annotated[list[ShortValue], ShortValue * SHORT_VALUES]
    buckets: Annotated[list[int], c_int32 * TABLE_BUCKETS]
    """Zero, or a code plus one below some bits of its hash."""
    offsets: Annotated[list[int], c_int32 * (TABLE_CODES + 1)]
    digests: Annotated[list[int], c_int64 * TABLE_CODES]
    shape_codes: Annotated[list[int], c_int32 * (TABLE_CODES + 1)]
    content: Annotated[list[int], c_uint8 * (TABLE_BYTES + _SPARE_MATCHES * MAX_INTERNED + PADDING)]
    known_words: Annotated[list[int], c_uint8 * (1 << WORD_BITS - 3)]


@record
class Cells(Record):
    """The columns of one run, one after another."""

    values: Annotated[list[int], c_int64 * (COLUMNS * ROWS)]


@record
class Run(Record):
    """One call of the scanner: what it is given, and what it reports."""

    text: int
    size: int
    more: int
    """More bytes may follow."""
    hold: int
    """The last event may go on."""
    separated: int
    """The text has a `SEPARATOR` between the lines of different senders."""
    horizon: int
    """A date with no year is the latest one before this."""
    at: int
    line: int
    skipping: int
    """Whether `at` is inside a line or a record that has been counted already."""
    opening: int
    """The first bytes of the JSON record that is being skipped, by which the next one is known."""
    rows: int
    matched: int
    """The end of the last event."""
    full: int
    """The columns or a table have no room for another event."""
    held: int
    clocks: int
    seen: int
    """Bit sets of the clocks and slots that were met."""
    orphans: int
    """Lines that continue no event."""
    first_orphan: Sample
    sample_count: int
    rejects: Annotated[list[int], c_int64 * len(Reason)]
    samples: Annotated[list[Sample], Sample * MAX_SAMPLES]


@record
class Scan(Record):
    """A compiled format, and the memory in which it runs."""

    run: Run

    json: int
    multiline: int
    entry: int
    time_slots: int
    """A bit set of the JSON fields that may hold the time."""
    required_slots: int
    output_slots: int
    """A bit set of the slots that outputs read."""
    cells: int
    column_count: int
    output_count: int
    network_count: int
    counts_visitors: int
    by_address: int
    """Whether the address is part of what tells visitors apart."""
    key_low: int
    key_high: int

    last_date: LastDate
    known_parts: int
    """A bit set of the `parts` that the line's dates have given."""
    fraction: int
    """A bit set of the digits in the last of them that do not count."""
    event_start: int
    event_line: int
    event_size: int
    tail: int
    tails_left: int
    trace: Trace

    parts: Annotated[list[int], c_int64 * len(Part)]
    places: Annotated[list[int], c_int64 * len(Part)]
    """Where in its date each part stands, if it is two digits."""
    starts: Annotated[list[int], c_int64 * MAX_SLOTS]
    ends: Annotated[list[int], c_int64 * MAX_SLOTS]
    depths: Annotated[list[int], c_int64 * MAX_SLOTS]
    limits: Annotated[list[int], c_int64 * BATCH]
    """The ends of the lines that are being matched."""
    openings: Annotated[list[int], c_int64 * MAX_SLOTS]
    """For each slot, the attempt on the matcher's path at which it starts."""
    line_ends: Annotated[list[int], c_int64 * (2 * BATCH + 1)]
    scratch: Annotated[list[int], c_uint8 * (MAX_VALUE + PADDING)]
    batch: Batch
    outputs: Annotated[list[Output], Output * MAX_OUTPUTS]
    ops: Annotated[list[Op], Op * MAX_OPS]
    attempts: Annotated[list[Attempt], Attempt * (MAX_OPS + 1)]
    literals: Annotated[list[int], c_uint8 * (MAX_LITERALS + PADDING)]
    first_keys: Annotated[list[int], c_int32 * KEY_BUCKETS]
    """For each hash of a name's parent, length and first byte: a key's number plus one, or zero."""
    keys: Annotated[list[Key], Key * MAX_KEYS]
    nodes: Annotated[list[int], c_int64 * MAX_DEPTH]
    closers: Annotated[list[int], c_int64 * MAX_DEPTH]
    networks: Annotated[list[Network], Network * MAX_NETWORKS]


@record
class Words(Record):
    """An array of NumPy's, of any length."""

    values: Annotated[list[int], c_int64 * (1 << 32)]


@record
class Unwrapping(Record):
    """One call of the kernel that takes lines out of their envelopes. The arrays are given by their addresses."""

    text: int
    size: int
    escapes: int
    target: int
    room: int
    length: int
    """How much of the target was written."""
    count: int
    heads: int
    breaks: int
    line_starts: int
    """For each of `count` lines: its first record, whether a `SEPARATOR` goes first, and its place in the target."""
    record_starts: int
    contents: int
    following: int
    """For each record: its start, its content as start << 32 | length, and the record that goes on with it."""
