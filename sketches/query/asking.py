"""The one way in for the command line, HTTP and Python: a query, or one of a dataset's own reports."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...config.datasets import DATASETS
from ...config.errors import UsageError
from ...config.sources import PROXY_ADVICE, names_distinct
from ..store.store import ReadTransaction, Store
from .answer import Answer, answer
from .request import Query

REPORTS = {report: name for name, dataset in DATASETS.items() for report in dataset.reports}
"""The options that ask for a report, each with its dataset."""


def ask(store: Store, query: Query, joined: Path | None, *, totals: bool = False, **reports: bool) -> Answer:
    """`joined` is the user's file from which the dataset's lookups come, such as an episode list."""
    dataset = DATASETS[query.dataset]
    chosen = [name for name, wanted in reports.items() if wanted]
    if len(chosen) > 1 or not dataset.reports.keys() >= set(chosen):
        raise UsageError(f"--{chosen[0]} goes alone with the {REPORTS[chosen[0]]} dataset")
    query = query.joining(joined)
    found: Answer = dataset.reports[chosen[0]](store, query, joined) if chosen else answer(store, query, totals=totals)
    if dataset.review and not chosen:
        found = dataset.review(store, found)
    with store.read() as tx:
        return replace(found, notes=[*found.notes, *_advice(tx, found)], distinct_name=distinct_name(tx, query.dataset))


def distinct_name(tx: ReadTransaction, dataset: str) -> str | None:
    """What people should call a dataset's distinct count. An application's is of threads, unless a source chooses."""
    chosen = any(names_distinct(value) for key, value in tx.sketch_parameters().items() if key.startswith("app/"))
    return "threads" if dataset == "app" and not chosen else DATASETS[dataset].distinct


def _advice(tx: ReadTransaction, found: Answer) -> Iterator[str]:
    query = found.query
    for name in query.dimensions:
        if name in query.lookups and not query.lookups[name]:
            yield f"{name} comes from a list of your own; name it with --episodes or in the configuration."
    column = (query.sort or "").partition(":")[0]
    if column in found.figures and len(found.rows) > 1 and all(row.get(column, 0) is None for row in found.rows):
        yield f"Nothing that matches has a {column}, so the rows are not sorted by it; `logsketch check` says why."
    if query.dataset == "access" and any(row.get("visitors") for row in found.rows):
        for source in sorted(tx.records("behind_proxy")):
            if all(each.passes(source) for each in query.where if each.dimension == "source"):
                yield f"{source}: {PROXY_ADVICE}"
