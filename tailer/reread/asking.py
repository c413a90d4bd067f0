"""Answering a query exactly, from the logs."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ...config.errors import LogsketchError
from ...config.settings import Settings
from ...config.text import printable
from ...sketches.query.answer import Answer
from ...sketches.query.exact import ExactAnswer
from ...sketches.query.request import Query
from ..parsing import Parsed
from .fields import Fields, checked
from .parts import PartReader, Unavailable, on_every_core
from .selection import select


def ask_logs(
    settings: Settings, query: Query, totals: bool = False, workers: int | None = None, *, lazy: bool = False
) -> Answer:
    """With `lazy`, rows may be made only as they are read."""
    with TemporaryDirectory(prefix="logsketch-") as folder:
        since, until = ExactAnswer(query, Path(folder)).range
        parts, notes = select(settings, query, since, until, filtered=not query.returning and not query.also)
        query = checked(settings, query)
        whole = ExactAnswer(query, Path(folder))
        fields = Fields(settings, whole.fields({name for part in parts for name in part.setup.source.measures}))

        def work(numbers: Iterator[int]) -> Iterator[tuple[ExactAnswer, list[str]]]:
            share, problems = ExactAnswer(query, Path(folder)), []

            def add(parsed: Parsed, _: int) -> None:
                for events in parsed.events:
                    if events.dataset == query.dataset:
                        share.add(fields.completed(events))

            with PartReader(fields.parsers, parts) as reader:
                for part in map(parts.__getitem__, numbers):
                    try:
                        reader.read(part, add)
                    except Unavailable as error:
                        if error.damaged:
                            raise LogsketchError(f"{error}; replace the file, or move it away") from None
                        problems += [printable(error)] * part.is_whole
            yield share, problems

        for number, (share, problems) in enumerate(on_every_core(parts, work, workers=workers)):
            if number:
                whole.merge(share)
            else:
                whole = share
            notes += problems
        answer = whole.answer(totals=totals, lazy=lazy)
    answer.notes.extend(dict.fromkeys(notes))
    return answer
