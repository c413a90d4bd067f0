"""CSV as spreadsheets save it, and cells that a spreadsheet will not run as formulas."""

import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from .errors import LogsketchError
from .files import read_text

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
# A formula's first character, after any apostrophes, so that protecting a cell can always be undone.
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")  # noqa: RUF001
_TRUE = {"true", "yes", "y", "1", "x", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si"}
_FALSE = {"false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso"}


class Row(NamedTuple):
    """One row. `cells` has the wanted columns that the file has, trimmed."""

    path: Path
    line: int
    cells: dict[str, str]

    def error(self, problem: str) -> LogsketchError:
        return LogsketchError(f"{self.path}: line {self.line}: {problem}")

    def flag(self, column: str) -> bool | None:
        """A yes or a no, or `None` for an empty cell."""
        word = self.cells.get(column, "").lower()
        if word and word not in _TRUE | _FALSE:
            raise self.error(f"{column} is {self.cells[column]!r}; write true or false")
        return word in _TRUE if word else None


def safe_cell(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would take it for a formula. `read_rows` undoes this."""
    return f"'{text}" if _FORMULA.match(text) else text


def read_rows(path: Path, key: str, others: Collection[str]) -> list[Row]:
    """The non-blank rows below the header, which is the first row that has a column named `key`.

    Column names are given in lower case with underscores, and match in any case and with spaces or hyphens.
    """
    text = read_text(path, "'CSV UTF-8'")
    if not text.strip():
        return []
    wanted = {key, *others}
    headers = [(*found, separator) for separator in _SEPARATORS if (found := _header(text, separator, key))]
    if not headers:
        raise LogsketchError(f"{path}: no row names a column {key!r}; start with the header {','.join([key, *others])}")
    header_line, names, separator = max(headers, key=lambda header: len(wanted.intersection(header[1])))
    if repeated := [name for name in wanted if names.count(name) > 1]:
        raise LogsketchError(f"{path}: line {header_line}: two columns are named {min(repeated)!r}; remove one")

    rows = []
    for line, cells in _records(path, text, separator):
        padded = [*map(_plain_cell, cells), *[""] * len(names)]
        row = Row(path, line, {name: cell for name, cell in zip(names, padded, strict=False) if name in wanted})
        if line <= header_line or not any(row.cells.values()) or _column_name(row.cells[key]) == key:
            continue
        if any(padded[len(names) :]):
            raise row.error(f"more cells than the header has; put text that contains {separator!r} in double quotes")
        rows.append(row)
    return rows


def _header(text: str, separator: str, key: str) -> tuple[int, list[str]] | None:
    with suppress(csv.Error):
        for line, content in enumerate(islice(io.StringIO(text, newline=""), _TITLE_ROWS), 1):
            cells = next(csv.reader([content], delimiter=separator, skipinitialspace=True), [])
            if key in (names := [_column_name(cell) for cell in cells]):
                return line, names
    return None


def _records(path: Path, text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Each record, with the line on which it starts."""
    # The added blank line is the last record, unless a cell swallows it.
    reader = csv.reader(io.StringIO(text + "\n\r\n", newline=""), delimiter=separator, skipinitialspace=True)
    records, line = [], 1
    with suppress(csv.Error):
        for cells in reader:
            records.append((line, cells))
            line = reader.line_num + 1
        if not records[-1][1]:
            return records
        line = records[-1][0]
    raise LogsketchError(f"{path}: line {line}: a cell never ends; look for a double quote that is not closed")


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def _plain_cell(cell: str) -> str:
    cell = cell.strip()
    return cell[1:].strip() if cell.startswith("'") and _FORMULA.match(cell) else cell
