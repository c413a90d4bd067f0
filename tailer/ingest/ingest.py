"""Reading files once: alone if they are small, else on every core."""

from collections.abc import Callable
from functools import partial

from ...config.settings import Settings
from ...sketches.store.catchup import catch_up, usual_workers
from ..files.finding import Log
from ..heap import keep_freed_memory
from ..parsing import Parsers
from ..scan.scanner import kernel
from .plan import LEAST_SHARE, Job, effort, modified, plan
from .worker import Outcome, Worker, ingest_desk, is_pipe


def ingest(
    settings: Settings, logs: list[Log], advance: Callable[[int], None] = lambda _: None, workers: int | None = None
) -> Outcome:
    """Count what is new in the files. `advance` is told of each further number of their bytes."""
    keep_freed_memory()
    open_desk = partial(ingest_desk, settings, Parsers(settings))
    outcome = Outcome()
    pipes = [log for log in logs if is_pipe(log)]
    # Oldest first, so that the files of one hour come together and the hour is sketched in one go.
    files = sorted((log for log in logs if log not in pipes), key=modified)
    workers = workers or usual_workers()
    readers = min(workers, sum(map(effort, files)) // LEAST_SHARE)
    jobs: list[Job] = []
    if readers > 1:
        with open_desk() as desk:
            jobs = plan(files, readers, desk)
    if len(jobs) > 1:
        from .crew import Crew

        kernel()
        for done in Crew(jobs, open_desk).run(readers, advance):
            outcome.add(done)
        files = []
    with open_desk() as desk:
        for group in (files, *([pipe] for pipe in pipes)):
            outcome.add(Worker(desk, advance).read_files(group))
    catch_up(settings, workers)
    return outcome
