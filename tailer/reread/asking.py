"""Answering a query exactly, from the logs."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ...config.errors import LogsketchError
from ...config.settings import Settings
from ...config.text import printable
from ...sketches.query.answer import Answer
from ...sketches.query.exact import ExactAnswer, fields_to_read, range_to_read
from ...sketches.query.request import Query
from ..parsing import Parsed
from .fields import Fields
from .parts import PartReader, Unavailable, on_every_core
from .selection import select


def ask_logs(
    settings: Settings, query: Query, totals: bool = False, workers: int | None = None, *, lazy: bool = False
) -> Answer:
    """With `lazy`, rows may be made only as they are read."""
    filtered = not query.returning and not query.also
    query, parts, notes = select(settings, query, *range_to_read(query), filtered=filtered)
    fields = Fields(settings, fields_to_read(query, {name for part in parts for name in part.setup.source.measures}))
    with TemporaryDirectory(prefix="logsketch-") as folder:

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

        shares = on_every_core(parts, work, workers=workers)
        whole, problems = next(shares)
        notes += problems
        for share, problems in shares:
            whole.merge(share)
            notes += problems
        answer = whole.answer(totals=totals, lazy=lazy)
    answer.notes.extend(dict.fromkeys(notes))
    return answer
