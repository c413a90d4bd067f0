"""An answer in the form that was asked for."""

from collections.abc import Iterable
from typing import Any

from ...config.datasets import DATASETS
from ...config.errors import UsageError, suggest
from ...sketches.query.answer import Answer
from .data import as_arff, as_csv, as_json
from .layout import chosen, headline, with_roles
from .terminal import table

OUTPUTS = ("table", "json", "csv", "arff")


def prepared(options: dict[str, Any], output: str, *, chart: bool) -> dict[str, Any]:
    """A query's options for a form: with `totals` if it has them, and with only the counts if it is a pivot."""
    if output not in OUTPUTS:
        raise UsageError(f"--output: unknown form {output!r}; {suggest(output, OUTPUTS)}")
    if chart and output != "table":
        raise UsageError("--chart: a chart is drawn only with --output table")
    wide = bool(options.get("pivot")) and output in ("table", "csv")
    dataset = DATASETS.get(options.get("dataset", "access"))
    columns = {"columns": dataset.count} if wide and dataset and not options.get("columns") else {}
    return options | columns | {"totals": wide or output == "table"}


def render(answer: Answer, output: str, *, chart: bool = False) -> Iterable[str]:
    """The text in pieces, with the figures that the query names; by default all, or as many as suit a table."""
    columns = answer.query.columns
    figures = chosen(answer, columns)
    if output in ("json", "arff"):
        return (as_json if output == "json" else as_arff)(answer, figures)
    if not columns and output == "table":
        figures = headline(answer)[: 2 if chart else None]
    elif output == "table" and answer.query.compare and not answer.query.pivot:
        figures = with_roles(answer, figures, ("previous", "change"))
    if output == "csv":
        return as_csv(answer, with_roles(answer, figures, ("low", "high") if answer.is_estimated else ()))
    return [table(answer, figures, chart=chart)] if answer.rows else []
