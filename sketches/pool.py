"""Worker processes that share numbered jobs. They are forked, so each starts with the jobs and all that is loaded."""

import gc
import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from ..config.errors import LogsketchError
from .heap import use_huge_pages
from .kernels import kernels

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

MAX_WORKERS = 8
"""Commits take turns, and each worker has its own memory, so more than these gain little."""
LEAST_SHARE = 24 << 20
"""Less of a log's text than this is not worth a process."""
MOST_SHARE = 320 << 20
"""A good million lines: each commit costs a delta for each hour that it touches, and a crash costs what is pending."""

Result = TypeVar("Result")


def usual_workers() -> int:
    return min(len(os.sched_getaffinity(0)), MAX_WORKERS)


class WorkerPool:
    """Jobs are taken in order, so a job may wait for earlier ones: they have all begun."""

    def __init__(self, jobs: int) -> None:
        import multiprocessing  # Most commands never need it.

        self._context = multiprocessing.get_context("fork")
        self._parent = os.getpid()
        self._next = self._context.Value("q", 0)
        self._done = self._context.RawArray("b", jobs)
        self._progress = self._context.RawArray("q", jobs)

    def run(
        self, workers: int, work: Callable[[], Iterable[Result]], advance: Callable[[int], None] = lambda _: None
    ) -> Iterator[Result]:
        """Call `work` in each process, and give what it yields. No connection to the store survives a fork."""
        from multiprocessing.connection import wait

        kernels.link()
        processes, shown = [], 0
        channels: list[Any] = []
        try:
            for _ in range(min(workers, len(self._done))):
                receiver, sender = self._context.Pipe(duplex=False)
                process = self._context.Process(target=_serve, args=(work, receiver, sender))
                process.start()
                processes.append(process)
                sender.close()
                channels.append(receiver)
            while channels:
                for channel in wait(channels, timeout=0.2):
                    if (result := _receive(channel)) is None:
                        channels.remove(channel)
                    else:
                        yield result
                advance((progress := sum(self._progress)) - shown)
                shown = progress
        finally:
            for process in processes:
                if channels:
                    process.kill()
                process.join()

    def jobs(self) -> Iterator[int]:
        """In a worker: the jobs that fall to it. Each counts as done when the next is asked for."""
        while True:
            with self._next.get_lock():
                job, self._next.value = self._next.value, self._next.value + 1
            if job >= len(self._done):
                return
            yield job
            self._done[job] = True

    def advance(self, job: int, count: int) -> None:
        self._progress[job] += count
        if os.getppid() != self._parent:
            raise SystemExit(1)

    def wait_for(self, jobs: Iterable[int]) -> None:
        for job in jobs:
            while not self._done[job]:
                time.sleep(0.002)
                if os.getppid() != self._parent:
                    raise SystemExit(1)


def _serve(work: Callable[[], Iterable[object]], receiver: "Connection", sender: "Connection") -> None:
    gc.freeze()  # Else the collector walks all the modules, and so copies their pages.
    use_huge_pages()
    receiver.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        for result in work():
            sender.send(result)
        sender.send(None)
    except LogsketchError as error:
        sender.send(error)


def _receive(channel: Any) -> Any:
    try:
        message = channel.recv()
    except EOFError:
        raise LogsketchError("a worker process ended early; run the command again") from None
    if isinstance(message, LogsketchError):
        raise message
    return message
