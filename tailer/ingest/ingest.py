"""Reading files once: alone if they are small, else on every core."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial

from ...config.settings import Settings
from ...sketches.heap import keep_freed_memory
from ...sketches.pool import LEAST_SHARE, WorkerPool, usual_workers
from ...sketches.store.catchup import catch_up
from ..files.finding import Log
from ..parsing import Parsers
from ..reading.logfile import ReadContext
from ..scan.scanner import kernel
from .plan import Band, Files, Job, effort, plan, status_of
from .worker import IngestResult, Worker, ingest_context, is_pipe


def ingest(
    settings: Settings, logs: list[Log], advance: Callable[[int], None] = lambda _: None, workers: int | None = None
) -> IngestResult:
    """Count what is new in the files. `advance` is told of each further number of their bytes."""
    keep_freed_memory()
    open_context = partial(ingest_context, settings, Parsers(settings))
    result = IngestResult()
    pipes = [log for log in logs if is_pipe(log)]
    # Oldest first, so that the files of one hour come together and the hour is sketched in one go.
    files = sorted((log for log in logs if log not in pipes), key=lambda log: status_of(log).st_mtime)
    workers = workers or usual_workers()
    readers = min(workers, sum(map(effort, files)) // LEAST_SHARE)
    jobs: list[Job] = []
    if readers > 1:
        with open_context() as context:
            jobs = plan(files, readers, context)
    if len(jobs) > 1:
        kernel()
        pool = WorkerPool(len(jobs))
        for _, done in sorted(pool.run(readers, partial(_work, pool, jobs, open_context), advance)):
            result.add(done)
        files = []
    with open_context() as context:
        for group in (files, *([pipe] for pipe in pipes)):
            result.add(Worker(context, advance).read_files(group))
    catch_up(settings, workers)
    return result


def _work(
    pool: WorkerPool, jobs: list[Job], open_context: Callable[[], AbstractContextManager[ReadContext]]
) -> Iterator[tuple[int, IngestResult]]:
    """Each worker commits its own jobs."""
    with open_context() as context:
        for index in pool.jobs():
            job, worker = jobs[index], Worker(context, partial(pool.advance, index))
            if isinstance(job, Band):
                earlier = [] if all(each.first for each in job.slices) else [index - 1]
                yield index, worker.read_band(job, partial(pool.wait_for, earlier))
            elif isinstance(job, Files):
                yield index, worker.read_files(job.logs)
            else:
                pool.wait_for(range(index))
                yield index, Worker(context, lambda _: None).read_files(job.logs)
