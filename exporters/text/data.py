"""Answers for other programs: JSON, CSV for spreadsheets, and ARFF for Weka."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...config.text import printable
from ...sketches.events import Ints
from ...sketches.query.answer import Answer
from ...sketches.query.figures import Field, Row
from ...sketches.query.listing import Listing
from .layout import sheet

_ARFF_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "%": "\\%"})


def as_json(answer: Answer, figures: Sequence[str]) -> Iterator[str]:
    """An array of flat objects, one to a line."""
    columns = [*answer.dimensions, *figures]
    yield "["
    for number, page in enumerate(_pages(answer)):
        yield ",\n " * bool(number) + ",\n ".join(json.dumps({name: row[name] for name in columns}) for row in page)
    yield "]\n"


def as_csv(answer: Answer, figures: Sequence[str]) -> Iterator[str]:
    if answer.query.pivot:
        laid_out = sheet(answer, figures)
        yield _csv([[*laid_out.dimensions, *laid_out.heads]])
        yield _csv([*line.labels, *(row.get(name) for row, name in line.cells)] for line in laid_out.lines)
        return
    heads = [*answer.dimensions, *figures]
    yield _csv([heads])
    for page in _pages(answer):
        yield _plain_csv(page, heads) or _csv(map(row.__getitem__, heads) for row in page)


def _pages(answer: Answer) -> Iterable[Sequence[Row]]:
    return answer.rows.pages() if isinstance(answer.rows, Listing) else [answer.rows]


def _csv(lines: Iterable[Iterable[Field]]) -> str:
    from ...config.spreadsheet import safe_cell

    text = io.StringIO()
    csv.writer(text).writerows([safe_cell(cell) if isinstance(cell, str) else cell for cell in line] for line in lines)
    return text.getvalue()


def _plain_csv(page: Sequence[Row], heads: Sequence[str]) -> str | None:
    """The same text straight from arrays, if no cell needs quoting. Each line is first padded with NULs."""
    blocks: list[NDArray[Any]] = []
    for name in heads:
        if not isinstance(page, Listing) or (column := page.plain_column(name)) is None:
            return None
        blocks += [column if column.ndim == 2 else _digits(column), np.frombuffer(b",", np.uint8)]
    blocks[-1] = np.frombuffer(b"\r\n", np.uint8)
    lines = np.hstack([np.broadcast_to(block, (len(page), block.shape[-1])) for block in blocks])
    return lines.tobytes().translate(None, b"\0").decode()


def _digits(numbers: Ints) -> NDArray[np.uint8]:
    """Numbers that are not negative, with NULs for leading zeros. Three digits are looked up at a time."""
    triples = np.empty((len(numbers), (len(str(numbers.max())) + 2) // 3), np.uint32)
    rest = numbers
    for triple in triples.T[::-1]:
        higher = rest // 1000
        triple[:] = _triples().take(rest - 1000 * higher + 1000 * (higher > 0))
        rest = higher
    digits = triples.view(np.uint8)
    digits[numbers == 0, -1] = ord("0")
    return digits


@cache
def _triples() -> NDArray[np.uint32]:
    """The numbers below 1,000 as the first digits of a number, and then as later ones."""
    texts = [b"", *(b"%d" % number for number in range(1, 1000)), *(b"%03d" % number for number in range(1000))]
    return np.array(texts, "S4").view(np.uint32)


def as_arff(answer: Answer, figures: Sequence[str]) -> Iterator[str]:
    """Dimensions are nominal attributes, which is what Weka's learners take."""
    lines = [f"@relation {_arff(answer.query.dataset)}", ""]
    for name in answer.dimensions:
        values = dict.fromkeys(row[name] for row in answer.rows if row[name] is not None)
        lines.append(f"@attribute {_arff(name)} " + (f"{{{','.join(map(_arff, values))}}}" if values else "string"))
    lines += [*(f"@attribute {_arff(name)} numeric" for name in figures), "", "@data"]
    lines += [",".join(_arff(row[name]) for name in (*answer.dimensions, *figures)) for row in answer.rows]
    yield "".join(f"{line}\n" for line in lines)


def _arff(value: Field) -> str:
    if isinstance(value, str):
        return f"'{printable(value).translate(_ARFF_ESCAPES)}'"
    return "?" if value is None else repr(value)
