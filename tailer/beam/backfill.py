"""An ingest by pipeline: plan against the ledger, run, and commit the cells with the positions."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO

import msgspec
from apache_beam.io.filesystem import BeamIOError
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import (
    GoogleCloudOptions,
    PipelineOptions,
    StandardOptions,
    _BeamArgumentParser,
)
from apache_beam.runners import create_runner
from msgspec.structs import replace

from ...config.errors import LogsketchError, UsageError
from ...config.serving import Http
from ...config.settings import Settings
from ...config.times import zone
from ...sketches.fleet.frames import End, Frame, Record, Row, read_frames, write_frames
from ...sketches.store.upkeep import compact_all
from ..files.finding import Log
from ..ingest.worker import IngestResult, Worker, ingest_context
from ..ledger.proxies import note_proxies
from ..parsing import Parsers
from ..reading.logfile import ReadContext
from ..reading.totals import Totals
from . import pipeline
from .places import Places
from .tasks import LogTasks, Planner, TaskResult, advance_position

log = logging.getLogger(__name__)

_FRAMES_A_REVISION = 40
"""A peer takes whole revisions, so an archive must not become one."""


def known_options() -> dict[str, bool]:
    """Beam's own options, and whether each takes a value. Only its parser knows: a switch may have any default."""
    parser = _BeamArgumentParser(conflict_handler="resolve", add_help=False)
    for options in PipelineOptions.__subclasses__():
        options._add_argparse_args(parser)
    return {name: action.nargs not in (0, "?") for action in parser._actions for name in action.option_strings}


class Backfill:
    def __init__(self, options: list[str], paths: list[str]) -> None:
        """`paths` are the PATHs as they were typed."""
        self._options, self._places = PipelineOptions(options), Places(paths)
        try:
            create_runner(self._options.view_as(StandardOptions).runner)
        except (ValueError, ImportError) as error:
            raise UsageError(f"--runner: {error}") from None
        FileSystems.set_options(self._options)

    def logs(self, settings: Settings, complain: Callable[[str], None]) -> list[Log]:
        return self._places.logs(settings, complain)

    def ingest(self, settings: Settings, logs: list[Log]) -> IngestResult:
        result, open_context = IngestResult(), partial(ingest_context, settings, Parsers(settings), self._places.open)
        with open_context() as context:
            plan = list(Planner(context, self._places).plan(logs))
        if plan:
            with TemporaryFile(dir=settings.store) as results:
                self._run(settings, plan, results)
                with open_context() as context:
                    result.totals = _commit(context, plan, results)
        with open_context() as context:
            # Small files, copies and pipes are read here, and what is wrong with any file is reported.
            result.add(Worker(context, lambda _: None).read_files(logs))
            compact_all(context.ledger.store, settings, time.time())
        return result

    def _run(self, settings: Settings, plan: list[LogTasks], results: IO[bytes]) -> None:
        """Run the pipeline and fetch its results, so that nothing remote is waited for under the write lock."""
        tasks = [task for planned in plan for task in planned.tasks]
        # Workers need no token, and must not read times in their own machine's zone.
        shipped = replace(settings, http=Http(), peers=(), timezone=settings.timezone or zone(None).key)
        shared = self._options.view_as(GoogleCloudOptions).temp_location or str(settings.store.absolute())
        folder = FileSystems.join(shared, f"logsketch-{os.urandom(8).hex()}")
        log.info("Starting the pipeline; logs: %d, tasks: %d", len(plan), len(tasks))
        try:
            pipeline.run(tasks, shipped, self._options, folder)
            write_frames(results, chain(_fetched(folder), [End()]))
        except LogsketchError:
            raise
        except Exception as error:  # Each runner has errors of its own, and most quote a worker's whole traceback.
            cause = str(error).strip().rpartition("\n")[2]
            raise LogsketchError(f"the pipeline failed, and nothing was stored: {cause}") from error
        finally:
            with suppress(BeamIOError):
                FileSystems.delete([FileSystems.join(folder, ""), folder])  # A bucket has only the first.


def _fetched(folder: str) -> Iterator[Frame]:
    manifest = FileSystems.join(folder, pipeline.MANIFEST)
    if not FileSystems.exists(manifest):
        raise UsageError(f"the workers' results are not in {folder}; give a --temp_location that all machines share")
    with FileSystems.open(manifest) as file:
        names = file.read().decode().split()
    for name in names:
        with FileSystems.open(FileSystems.join(folder, name)) as part:
            yield from (frame for frame in read_frames(part) if not isinstance(frame, End))


def _commit(context: ReadContext, plan: list[LogTasks], results: IO[bytes]) -> Totals:
    """One transaction, since the cells of many files are merged and cannot be stored apart."""
    store, totals = context.ledger.store, Totals()
    reports = {
        int(frame.key): msgspec.msgpack.decode(frame.value, type=TaskResult, dec_hook=lambda _, counts: Counter(counts))
        for frame in read_frames(results)
        if isinstance(frame, Record) and frame.space == pipeline.REPORTS
    }
    for planned in plan:
        totals.add(advance_position(context, planned, [reports[task.number] for task in planned.tasks]))
    frames, changes, host = read_frames(results), context.ledger.changes(), None
    with store.write() as tx:
        tx.change(changes)
        note_proxies(tx, totals.behind_proxy)
        while some := list(islice(frames, _FRAMES_A_REVISION)):
            deltas = []
            for frame in some:
                if isinstance(frame, Row):
                    deltas.append(frame.delta._replace(host=host))
                elif isinstance(frame, Record) and frame.space == pipeline.HOST:
                    host = frame.value.decode() or None
                elif isinstance(frame, Record) and frame.space == pipeline.COLLECTED:
                    context.pending.collectors[frame.key].add_packed([frame.value])
            tx.append(deltas)
            context.pending.commit_collected(tx, time.time())
    return totals
