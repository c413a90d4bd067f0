"""The Python API: a function for each command that asks a question, with its options as keywords."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .config.errors import LogsketchError, UsageError
from .config.load import find_settings
from .config.settings import Settings
from .sketches.query import histogram as histograms
from .sketches.query.answer import Answer
from .sketches.query.asking import REPORTS, ask
from .sketches.query.histogram import Histogram
from .sketches.query.request import Query, parse_query
from .sketches.store.store import Store

if TYPE_CHECKING:
    from .sketches.explain.explanation import Explanation
    from .tailer.reread.lines import Lines

__all__ = ["Answer", "Histogram", "LogsketchError", "UsageError", "explain", "histogram", "lines", "query"]

Place = str | Path | None


def query(
    dataset: str = "access",
    *,
    store: Place = None,
    config: Place = None,
    totals: bool = False,
    episodes: Place = None,
    from_logs: bool = False,
    lazy: bool = False,
    **options: Any,
) -> Answer:
    """Roll up, drill down, filter and pivot.

    The options are those of `logsketch query`, such as `by`, `where`, `since` and `top`. With `totals`, the answer
    has the grand total too. With `lazy` and `from_logs`, `rows` may be a sequence that makes each row as it is read.
    """
    reports = {name: options.pop(name, False) for name in REPORTS}
    settings, asked = _read(store, config, dataset, options)
    if from_logs:
        from .tailer.reread.asking import ask_logs

        if any(reports.values()):
            raise UsageError(f"--{max(reports, key=reports.__getitem__)} does not go with --from-logs")
        return ask_logs(settings, asked, totals=totals, lazy=lazy)
    listed = Path(episodes) if episodes else settings.lookup_file()
    with Store.open(settings.store) as opened:
        return ask(opened, asked, listed, totals=totals, **reports)


def lines(
    dataset: str = "access", *, store: Place = None, config: Place = None, limit: int = 20, **options: Any
) -> "Lines":
    """The logged text of the matching events, oldest first: the first `limit` of them, or all if that is 0.

    The options are `where`, `since`, `until` and `timezone`.
    """
    from .tailer.reread.lines import list_lines

    return list_lines(*_read(store, config, dataset, options), limit)


def histogram(
    measure: str, dataset: str = "access", *, store: Place = None, config: Place = None, **options: Any
) -> Histogram:
    """The distribution of a measure.

    The options are `buckets`, `bucket_size`, `offset`, `breaks`, `lower` and `upper`, with `where`, `since`, `until`,
    `timezone` and `quantiles`.
    """
    buckets = histograms.parse_buckets(**{name: options.pop(name, None) for name in histograms.BUCKET_OPTIONS})
    settings, asked = _read(store, config, dataset, options)
    with Store.open(settings.store) as opened:
        return histograms.histogram(opened, asked, measure, buckets)


def explain(
    dataset: str = "access", *, store: Place = None, config: Place = None, figure: str | None = None, **options: Any
) -> "Explanation":
    """What changed in a range, when, and where. The options are `where`, `since`, `until` and `timezone`."""
    from .sketches.explain import explanation

    settings, asked = _read(store, config, dataset, options)
    with Store.open(settings.store) as opened:
        return explanation.explain(opened, asked, figure)


def _read(store: Place, config: Place, dataset: str, options: dict[str, Any]) -> tuple[Settings, Query]:
    settings = find_settings(None if config is None else Path(config), None if store is None else Path(store))
    options["timezone"] = options.get("timezone") or settings.timezone
    return settings, replace(parse_query(dataset, **options), private=True)
