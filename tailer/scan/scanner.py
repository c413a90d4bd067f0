"""Running compiled layouts over blocks of bytes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from ipaddress import IPv6Network, ip_network
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...sketches.compiler import native
from ...sketches.events import Ints
from . import pattern
from .pattern import FormatError, Layout
from .program import Program
from .state import (
    COLUMNS,
    MAX_INTERNED,
    MAX_OUTPUTS,
    MAX_SLOTS,
    PADDING,
    ROWS,
    Cells,
    Col,
    Emit,
    Network,
    Output,
    Run,
    Scan,
    Slot,
)
from .tables import Interner

DERIVING = (Emit.REQUEST, Emit.PICK, Emit.PARAMETER)
"""The outputs that fill no column, but capture fields within another."""
_FIXED_SLOTS = {getattr(pattern, slot.name): slot for slot in Slot if hasattr(pattern, slot.name)}
_FIXED_COLUMNS = {column.name.lower(): column for column in Col}


class Extract(NamedTuple):
    """Fill a column from a field. Of several for one column, the last whose field has a value wins."""

    field: str
    emit: Emit
    target: object = ""
    """Any key for the column, or the name of a `Col` in lower case; for `DERIVING` outputs, the field that is made."""
    interner: Interner | None = None
    exponent: int = 0
    key: str = ""


@dataclass(frozen=True)
class Plan:
    """What to take from the lines."""

    extracts: Sequence[Extract] = ()
    json_paths: Mapping[str, Sequence[str]] = field(default_factory=dict)
    counts_visitors: bool = False
    by_address: bool = False
    trusted_proxies: Sequence[str] = ()
    secret: bytes = b""


def kernel() -> native.Kernel:
    """The scanner's machine code, which the first call on a machine compiles."""
    return native.load(f"{__package__}.kernels.entry").scan_block


class _Workspace:
    """The block being scanned, and its columns. All scanners share one, so two threads must not scan at once."""

    def __init__(self) -> None:
        self.text = np.zeros(0, np.uint8)
        self.cells = Cells.zeroed()
        self.columns = np.ctypeslib.as_array(self.cells.values).view(np.int64).reshape(COLUMNS, ROWS)


_workspace = _Workspace()


class Scanner:
    def __init__(self, layouts: Sequence[Layout], plan: Plan) -> None:
        self._scan = scan = Scan.zeroed()
        self.run = scan.run
        self._slots = _numbered(
            [*plan.json_paths, *(extract.field for extract in plan.extracts)], _FIXED_SLOTS, Slot.FREE
        )
        targets = [extract.target for extract in plan.extracts if extract.emit not in DERIVING]
        self._columns = _numbered(targets, _FIXED_COLUMNS, Col.FREE)
        self._interners = {extract.interner for extract in plan.extracts if extract.interner}
        interned = sum(extract.interner.limit for extract in plan.extracts if extract.interner)
        too_many = max(self._slots.values()) >= MAX_SLOTS or len(plan.extracts) > MAX_OUTPUTS
        if too_many or len(self._columns) > COLUMNS or interned > MAX_INTERNED:
            raise FormatError("too many fields are wanted from it")

        self._program = Program(scan, self._slots)
        self._program.add_layouts(layouts)
        self._program.add_paths((path, self._slots[name]) for name, paths in plan.json_paths.items() for path in paths)
        scan.json = layouts[0].json
        scan.multiline = layouts[0].multiline
        scan.time_slots = sum(1 << slot for name, slot in self._slots.items() if name.startswith(pattern.TIME))
        scan.required_slots = sum(1 << self._slots[name] for name in layouts[0].required)
        scan.output_slots = sum({1 << self._slots[extract.field] for extract in plan.extracts})
        scan.cells, scan.column_count = _workspace.cells.address, max(self._columns.values()) + 1
        scan.output_count, scan.network_count = len(plan.extracts), len(plan.trusted_proxies)
        scan.outputs[: scan.output_count] = [self._output(extract) for extract in plan.extracts]
        scan.networks[: scan.network_count] = [_network(proxy) for proxy in plan.trusted_proxies]
        scan.counts_visitors, scan.by_address = plan.counts_visitors, plan.by_address
        key = sha256(plan.secret).digest()[:16] if plan.secret else bytes(16)
        scan.key_low, scan.key_high = np.frombuffer(key, "<i8").tolist()

    def _output(self, extract: Extract) -> Output:
        key, interner = extract.key.encode(), extract.interner
        targets = self._slots if extract.emit in DERIVING else self._columns
        return Output(
            emit=extract.emit,
            slot=self._slots[extract.field],
            target=targets.get(extract.target, 0),
            table=interner.table.address if interner else 0,
            limit=interner.limit if interner else 0,
            exponent=extract.exponent,
            literal=self._program.literal(key),
            length=len(key),
        )

    def scan(self, block: bytes | memoryview, **start: int) -> Iterator[int]:
        """Read a block, given the `Run`'s first fields. Yields a number of rows each time that `column` has some."""
        text = np.frombuffer(block, np.uint8)
        if self._scan.multiline or not _is_padded(memoryview(block)):  # Colour codes are squeezed out of the former.
            text = np.append(text, np.zeros(PADDING, np.uint8))[: len(text)]
        _workspace.text = text
        self._scan.run = Run(text=text.ctypes.data, size=len(text), **start)
        run = self.run
        while True:
            for interner in self._interners:
                interner.make_room()
            run.rows = run.full = 0
            kernel()(self._scan)
            if run.rows:
                yield run.rows
            if not run.full or run.held:
                return

    @property
    def text(self) -> NDArray[np.uint8]:
        """The last block."""
        return _workspace.text

    def column(self, target: object) -> Ints:
        """A view, which the next run overwrites."""
        values: Ints = _workspace.columns[self._columns[target], : self.run.rows]
        return values

    def seen(self, name: str) -> bool:
        """Whether an event of the last block had this field."""
        return name in self._slots and bool(self.run.seen >> self._slots[name] & 1)

    def expectation(self, op: int) -> str:
        return self._program.expectations[op]

    def take_layout_counts(self) -> list[int]:
        """How many lines each layout has matched since the last call."""
        counts = []
        for ops in self._program.layout_ops:
            counts.append(sum(self._scan.ops[index].accepted for index in ops))
            for index in ops:
                self._scan.ops[index].accepted = 0
        return counts


def _is_padded(block: memoryview) -> bool:
    """Whether it is a part of something that goes on for `PADDING` bytes after it."""
    part, whole = (np.frombuffer(each, np.uint8) for each in (block, memoryview(block.obj)))
    return bool(part.ctypes.data + len(part) + PADDING <= whole.ctypes.data + len(whole))


def _numbered(names: Sequence[object], fixed: Mapping[str, int], first: int) -> dict[Any, int]:
    others = dict.fromkeys(name for name in names if name not in fixed)
    return {**fixed, **{name: number for number, name in enumerate(others, first)}}


def _network(text: str) -> Network:
    network = ip_network(text, strict=False)
    if network.version == 4:
        network = IPv6Network(f"::ffff:{network.network_address}/{96 + network.prefixlen}")
    return Network(*np.frombuffer(network.network_address.packed + network.netmask.packed, ">i8").tolist())
