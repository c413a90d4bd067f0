"""Worker processes. They are forked, so each starts with the compiled scanner and the jobs."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

from ...config.errors import LogsketchError
from ..reading.logfile import Desk
from .plan import Files, Job, Slice
from .worker import Outcome, Worker

OpenDesk = Callable[[], AbstractContextManager[Desk]]


class Crew:
    """Each worker commits its own jobs. Jobs are taken in order, so a slice only ever waits for one that has begun."""

    def __init__(self, jobs: list[Job], open_desk: OpenDesk) -> None:
        self._jobs, self._open_desk = jobs, open_desk
        self._context = multiprocessing.get_context("fork")
        self._parent = os.getpid()
        self._next = self._context.Value("q", 0)
        self._done = self._context.RawArray("b", len(jobs))
        self._progress = self._context.RawArray("q", len(jobs))

    def run(self, workers: int, advance: Callable[[int], None]) -> Iterator[Outcome]:
        """The outcomes, in the order of the jobs. Close the store first: no connection survives a fork."""
        processes, channels = [], []
        outcomes: dict[int, Outcome] = {}
        shown = 0
        try:
            for _ in range(min(workers, len(self._jobs))):
                receiver, sender = self._context.Pipe(duplex=False)
                processes.append(self._context.Process(target=self._work, args=(receiver, sender)))
                processes[-1].start()
                sender.close()
                channels.append(receiver)
            for index in range(len(self._jobs)):
                while index not in outcomes:
                    for channel in wait(channels, timeout=0.2):
                        _receive(channel, channels, outcomes)
                    advance((progress := sum(self._progress)) - shown)
                    shown = progress
                yield outcomes.pop(index)
            while channels:
                _receive(channels[0], channels, outcomes)
        except BaseException:
            for process in processes:
                process.kill()
            raise
        finally:
            for process in processes:
                process.join()

    def _work(self, receiver: Connection, sender: Connection) -> None:
        receiver.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            with self._open_desk() as desk:
                while (index := self._take()) < len(self._jobs):
                    outcome = self._do(index, desk)
                    self._done[index] = True
                    sender.send((index, outcome))
            sender.send(None)
        except LogsketchError as error:
            sender.send(error)

    def _do(self, index: int, desk: Desk) -> Outcome:
        job, advance = self._jobs[index], partial(self._advance, index)
        if isinstance(job, Files):
            return Worker(desk, advance).read_files(job.logs)
        if isinstance(job, Slice):
            return Worker(desk, advance).read_slice(job, partial(self._await, [] if job.first else [index - 1]))
        self._await(range(index))
        return Worker(desk, lambda _: advance(0)).read_files(job.logs)

    def _take(self) -> int:
        with self._next.get_lock():
            self._next.value += 1
            return int(self._next.value - 1)

    def _advance(self, index: int, count: int) -> None:
        self._progress[index] += count
        self._end_if_orphaned()

    def _await(self, jobs: Sequence[int]) -> None:
        while not all(self._done[index] for index in jobs):
            self._end_if_orphaned()
            time.sleep(0.002)

    def _end_if_orphaned(self) -> None:
        if os.getppid() != self._parent:
            raise SystemExit(1)


def _receive(channel: Any, channels: list[Any], outcomes: dict[int, Outcome]) -> None:
    try:
        message = channel.recv()
    except EOFError:
        raise LogsketchError("a worker process ended early; run the command again to read the rest") from None
    if isinstance(message, LogsketchError):
        raise message
    if message is None:
        channels.remove(channel)
    else:
        outcomes[message[0]] = message[1]
