"""Everything that the kernels read and write. Importing this does not import Numba."""

from ctypes import c_int32, c_int64, c_uint8
from enum import IntEnum
from typing import Annotated

from ...sketches.compiler.records import Record, record
from .ops import Key, Op, Part, Retry

MAX_EVENT = 1 << 20
MAX_VALUE = 1024
"""No value is interned with more bytes than this."""
MAX_OPS = 1024
MAX_LITERALS = 1 << 15
MAX_SLOTS = 63
MAX_OUTPUTS = 96
MAX_KEYS = 512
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
"""Matches whose fields are emitted together."""
SHORT_VALUES = 256
TABLE_VALUES = 1 << 15
TABLE_BYTES = 4 << 20
# A full table stops the scan before the next event, so it needs room for the batch that filled it and the next.
_SPARE_VALUES = MAX_OUTPUTS * (BATCH + MAX_TAILS + 3)
TABLE_CODES = TABLE_VALUES + _SPARE_VALUES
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
class Field(Record):
    """One output's value in one match of a batch."""

    match: int
    row: int
    start: int
    end: int
    in_routes: int
    hashed: int


@record
class Batch(Record):
    """Matches that are waiting for the emit stage."""

    count: int
    rows: Annotated[list[int], c_int64 * BATCH]
    captured: Annotated[list[int], c_int64 * BATCH]
    spans: Annotated[list[int], c_int64 * (MAX_SLOTS * BATCH)]
    """For each slot and match, its start << 32 | its end."""
    fields: Annotated[list[Field], Field * BATCH]
    routes: Annotated[list[int], c_uint8 * ((BATCH + 4) * MAX_VALUE)]
    """The routes of `fields`, one after another. Before it is cut, a route may be four times its path."""


@record
class Table(Record):
    """Distinct byte strings, numbered in order of arrival."""

    seed: int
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
    content: Annotated[list[int], c_uint8 * (TABLE_BYTES + _SPARE_VALUES * MAX_VALUE)]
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
    key_count: int
    network_count: int
    counts_visitors: int
    by_address: int
    """Whether the address is part of what tells visitors apart."""
    key_low: int
    key_high: int

    stopped: int
    stopped_op: int
    """The furthest that the last match came. If it succeeded, the op is the one that accepted."""
    work: int
    """What is left of its budget."""
    dated: int
    """Whether the last match got past a date."""
    date_op: int
    date_start: int
    date_length: int
    """The date that `parts` was read from, which the next line probably repeats."""
    date_compared: int
    """Its length with the bytes after it that could change its meaning."""
    fraction_start: int
    fraction_end: int
    """Where in it are the digits that do not count, and so may differ."""
    known_parts: int
    time: int
    clock: int
    """What `parts` amounts to; `clock` is `NONE` until that has been worked out."""
    event_start: int
    event_line: int
    event_size: int
    tail: int
    tails_left: int
    trace: Trace

    parts: Annotated[list[int], c_int64 * len(Part)]
    starts: Annotated[list[int], c_int64 * MAX_SLOTS]
    ends: Annotated[list[int], c_int64 * MAX_SLOTS]
    depths: Annotated[list[int], c_int64 * MAX_SLOTS]
    line_ends: Annotated[list[int], c_int64 * (2 * BATCH)]
    scratch: Annotated[list[int], c_uint8 * MAX_VALUE]
    batch: Batch
    outputs: Annotated[list[Output], Output * MAX_OUTPUTS]
    ops: Annotated[list[Op], Op * MAX_OPS]
    retries: Annotated[list[Retry], Retry * (2 * MAX_OPS)]
    literals: Annotated[list[int], c_uint8 * MAX_LITERALS]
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
