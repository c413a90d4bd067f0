"""Tables and bar charts for a terminal."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from unicodedata import combining, east_asian_width

from ...config.datasets import DATASETS, quantity
from ...config.text import printable
from ...sketches.query.answer import Answer
from ...sketches.query.columns import Figure
from ...sketches.query.figures import Field, Row
from ...sketches.query.filters import NULL
from ...sketches.query.histogram import Histogram
from .layout import Line, sheet

_BAR_WIDTH = 40
_EIGHTHS = " ▏▎▍▌▋▊▉"
_MARKS = {
    "~": "~ estimated; --output json or csv gives the bounds, as COLUMN_low and COLUMN_high",
    "+": "+ at least: more may be in (other) or outside the sample; --output json gives the most it can be",
}
_ROOMY = 3
"""With more figures than this, only counts and visitors have room for their bounds."""
_NARROW = 0.05
"""An estimate whose bounds lie within this share of it is shown without them."""


def table(answer: Answer, figures: Sequence[str], *, chart: bool = False) -> str:
    """The rows with their total; with `chart`, a bar for the first figure of each."""
    laid_out = sheet(answer, figures)
    body = [*laid_out.lines, *([laid_out.footer] if laid_out.footer else [])]
    known, distinct = answer.figures, DATASETS[answer.query.dataset].distinct
    heads = [re.sub(rf"(?<!\S){distinct}(?=\w*$)", answer.distinct_name or r"\g<0>", head) for head in laid_out.heads]
    grid = [[*laid_out.dimensions, *(printable(head) + " " for head in heads)]]
    grid += [_texts(line, known, roomy=len(heads) <= _ROOMY) for line in body]
    lines = aligned(grid, len(laid_out.dimensions))
    if chart:
        # A pivot's last figures are its row totals.
        place = -len(figures) if answer.query.pivot else 0
        values = [row.get(name) for row, name in (line.cells[place] for line in laid_out.lines)]
        for index, bar in enumerate(_bars(values), 1):
            lines[index] += f" {bar}"
    figure_texts = [text for row in grid[1:] for text in row[len(laid_out.dimensions) :]]
    legend = [_MARKS["~"]] * any(text.startswith("~") for text in figure_texts)
    legend += [_MARKS["+"]] * any(text.endswith("+") for text in figure_texts)
    if answer.groups > len(laid_out.lines):
        legend.insert(0, f"{len(laid_out.lines):,} of {answer.groups:,} rows")
    return "".join(f"{line.rstrip()}\n" for line in (*lines, *([""] if legend else []), *legend))


def histogram_table(found: Histogram, measure: str) -> str:
    mark, unit = "" if found.exact else "~", quantity(measure).unit
    grid = [["above", "up to", "count"]]
    for (left, right), count in zip(pairwise(found.breaks), found.counts, strict=True):
        grid.append([amount(unit, left), amount(unit, right), f"{mark}{count:,}"])
    lines = [f"{line}  {bar}" for line, bar in zip(aligned(grid, 0), ["", *_bars(found.counts)], strict=True)]
    facts = {"min": amount(unit, found.min), "max": amount(unit, found.max)}
    facts |= {f"p{share * 100:.10g}": mark + amount(unit, value) for share, value in found.quantiles.items()}
    lines += ["", ", ".join(f"{name} {text}" for name, text in facts.items())]
    if mark:
        lines.append("~ estimated")
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _texts(line: Line, figures: Mapping[str, Figure], *, roomy: bool) -> list[str]:
    labels = [NULL if label is None else printable(str(label)) for label in line.labels]
    return labels + [_figure(row, figures[name], roomy) for row, name in line.cells]


def _figure(row: Row, figure: Figure, roomy: bool) -> str:
    """A figure with its marks, and its bounds if they are wide. It ends in `+` or a space, so that digits line up."""
    value = row.get(figure.name)
    text = amount(figure.unit, value)
    low_name, high_name = _bounds(figure)
    low, high = row.get(low_name, value), row.get(high_name, value)
    if figure.name not in row.estimated:
        return text + ("+" if figure.is_whole and high != value else " ")
    if not isinstance(value, int | float) or not (roomy or figure.measure is None):
        return f"~{text} "
    if all(isinstance(each, int | float) and abs(each - value) <= _NARROW * value for each in (low, high)):
        return f"~{text} "
    return f"~{text} ({amount(figure.unit, low)}..{'' if high is None else amount(figure.unit, high)}) "


@lru_cache(256)
def _bounds(figure: Figure) -> list[str]:
    """The columns of its low and high bounds. A figure that can have none is its own."""
    return [figure.as_role(role).name if figure.role == "value" else figure.name for role in ("low", "high")]


def amount(unit: str | None, value: Field) -> str:
    if value is None or isinstance(value, str):
        return value or "-"
    if unit == "share":
        return f"{value:.3%}"
    if unit == "change":
        return f"{value:+.1%}"
    if unit == "seconds":
        return f"{_digits(value * 1000)} ms" if abs(value) < 1 else f"{_digits(value)} s"
    if unit == "bytes":
        power = min((len(str(int(abs(value)))) - 1) // 3, 5)
        return f"{_digits(value / 1000**power)} {('B', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"
    return f"{value:,}" if isinstance(value, int) else _digits(value)


def _digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _bars(values: Sequence[Field]) -> list[str]:
    numbers = [max(value, 0) if isinstance(value, int | float) else 0 for value in values]
    most = max(numbers, default=0) or 1
    lengths = (max(round(number / most * _BAR_WIDTH * 8), number > 0) for number in numbers)
    return ["█" * (length // 8) + _EIGHTHS[length % 8] for length in lengths]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(each) else 2 if east_asian_width(each) in "WF" else 1 for each in text)


def aligned(grid: list[list[str]], left: int) -> list[str]:
    """Pad the first `left` columns on the right, and the figures on the left."""
    widths = [max(map(_width, column)) for column in zip(*grid, strict=True)]

    def padded(place: int, text: str) -> str:
        padding = " " * (widths[place] - _width(text))
        return text + padding if place < left else padding + text

    return ["  ".join(padded(place, text) for place, text in enumerate(row)) for row in grid]
