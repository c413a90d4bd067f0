"""Answering from a stream of events, exactly."""

import pickle
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

from ..addresses import values as addresses
from ..events import Events
from ..store.plan import EARLIEST, LATEST
from . import recording
from .answer import Answer, answer_from
from .columns import wanted_figures
from .dimensions import stored_dimensions
from .exact_groups import ExactGroups
from .figures import rows_of
from .listing import can_list, listed
from .recording import Recording
from .request import Query


class ExactAnswer:
    """Can be pickled and merged, so that several processes share the reading."""

    def __init__(self, query: Query, folder: Path) -> None:
        """`folder` is for the temporary files. Its owner deletes it after `answer`."""
        self._query, self._folder = query, folder
        self._recordings = {_selection(each): Recording(each, folder) for each in reversed(_needed(query))}

    def __getstate__(self) -> str:
        """Through a file, which for so many bytes is several times quicker than a pipe."""
        self._sort()  # While there is still a core for each process.
        with NamedTemporaryFile(dir=self._folder, delete=False) as file:
            pickle.dump(vars(self), file, pickle.HIGHEST_PROTOCOL)
        return file.name

    def __setstate__(self, path: str) -> None:
        with Path(path).open("rb") as file:
            vars(self).update(pickle.load(file))

    def _sort(self) -> None:
        for each in self._recordings.values():
            each.sort()

    def add(self, events: Events) -> None:
        """The events have a `host` column."""
        for each in self._recordings.values():
            each.add(events)

    def merge(self, other: "ExactAnswer") -> None:
        for selection, each in self._recordings.items():
            each.merge(other._recordings[selection])

    def answer(self, *, totals: bool = False, lazy: bool = False) -> Answer:
        """With `lazy`, the rows may be a `Listing`."""
        query = self._query
        self._sort()
        if query.pivot or not can_list(groups := self._groups(query)):
            return answer_from(self._groups, query, totals=totals)
        with ThreadPoolExecutor(1) as pool:
            whole = pool.submit(rows_of, self._groups(replace(query, by=()))) if totals and query.by else None
            found = replace(listed(groups), total=whole.result().get(()) if whole else None)
        return found if lazy else replace(found, rows=list(found.rows))

    def _groups(self, query: Query) -> ExactGroups:
        return ExactGroups(query, lambda each: self._recordings[_selection(each)])


def compile_kernels() -> None:
    """Have the kernels in the cache, before a process that has little time needs them."""
    recording.kernels.link()
    addresses.kernels.link()


def range_to_read(query: Query) -> tuple[int, int]:
    """For a comparison it reaches back before the query's."""
    queries = _needed(query)
    return min(each.since or EARLIEST for each in queries), max(each.until or LATEST for each in queries)


def fields_to_read(query: Query, measures: Collection[str]) -> set[str]:
    """The dimensions and measures that events must have, and "visitors". `measures` are the users' own."""
    queries = _needed(query)
    sketches = {figure.sketch for each in queries for figure in wanted_figures(each, measures) if figure.sketch}
    return sketches.union(*map(stored_dimensions, queries))


def _needed(query: Query) -> list[Query]:
    """The selections of events that an answer draws on, the query's own first."""
    finest = replace(query, by=(*query.by, query.pivot)) if query.pivot else query
    periods = [finest, *([finest.previous()] if query.compare else [])]
    statistics = ["returning"] * bool(query.returning) + ["also"] * bool(query.also)
    audiences = [each.audience(statistic) for each in periods for statistic in statistics]
    return [*periods, *([query.past()] if query.new else []), *audiences]


def _selection(query: Query) -> object:
    """What tells the needed queries apart. Those that differ only in `by` share a recording."""
    return query.since, query.until, query.where, query.columns
