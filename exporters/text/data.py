"""Answers for other programs: JSON, CSV for spreadsheets, and ARFF for Weka."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ...config.text import printable
from ...sketches.compiler import native
from ...sketches.query.answer import Answer
from ...sketches.query.figures import Field, Row
from ...sketches.query.listing import Listing
from .layout import sheet

_LONGEST_NUMBER = len(f",{1 << 63}")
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
        yield _plain_csv(page, figures) or _csv(map(row.__getitem__, heads) for row in page)


def _pages(answer: Answer) -> Iterable[Sequence[Row]]:
    return answer.rows.pages() if isinstance(answer.rows, Listing) else [answer.rows]


def _csv(lines: Iterable[Iterable[Field]]) -> str:
    from ...config.spreadsheet import safe_cell

    text = io.StringIO()
    csv.writer(text).writerows([safe_cell(cell) if isinstance(cell, str) else cell for cell in line] for line in lines)
    return text.getvalue()


def _plain_csv(page: Sequence[Row], figures: Sequence[str]) -> str | None:
    """The same text straight from arrays, if each row is an address and whole numbers."""
    if not isinstance(page, Listing) or not (plain := page.plain(figures)):
        return None
    labels, numbers = plain
    text = np.empty(labels.size + _LONGEST_NUMBER * numbers.size + 2 * len(page), np.uint8)
    length = native.load(f"{__package__}.kernels.rows").write_rows(labels, numbers, len(page), text)
    return str(text[:length].data, "ascii")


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
