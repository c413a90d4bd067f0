"""The daemon: the loop that reads and compacts, the HTTP server beside it, and the signals that steer both."""

import gc
import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue

from msgspec.structs import replace

from ..config.errors import LogsketchError
from ..config.settings import Settings
from ..config.text import counted
from ..exporters.web.server import ROUTES, Server
from ..sketches.fleet.puller import Puller
from ..sketches.health import Health
from ..sketches.heap import return_freed_memory, reusing_freed_memory, trim_heap
from ..sketches.kernels import kernels
from ..sketches.store.store import Store, StoreError
from ..sketches.store.upkeep import upkeep
from ..tailer.follow.follower import Follower
from ..tailer.follow.lock import daemon_lock
from ..tailer.follow.watcher import Watcher
from ..tailer.parsing import Parsers
from ..tailer.scan.scanner import kernel
from . import log_endpoints
from .notify import notify

log = logging.getLogger(__name__)

TURN = 3.0
"""Seconds from one turn to the next. With the second's wait for the rest of a stack trace, a line shows within five."""
_SOONEST_TURN = 0.5
_UPKEEP_INTERVAL, _UPKEEP_SECONDS = 30, 1
_LAST_TURN_SECONDS = 2


class _Stopped(Exception):
    """Ends long work that has not reached a commit."""


class Daemon:
    """`load` gives the settings, at the start and on each SIGHUP."""

    def __init__(self, load: Callable[[], Settings]) -> None:
        self._load = load
        self.settings = load()
        self.health = Health()
        self.server = Server(self.settings, self.health, {**ROUTES, **log_endpoints.ROUTES}, reusing_freed_memory)
        self._services: list[Server | Puller] = [self.server, Puller()]
        self._wakes: SimpleQueue[None] = SimpleQueue()  # Unlike an Event, this is safe in a signal handler.
        self._stop_by: float | None = None
        self._reload_wanted = False
        self._next_upkeep = self._watchdog_notified = 0.0
        self._upkeep: Iterator[None] | None = None
        self._status = ""

    def run(self, ready: Callable[[], None] = lambda: None) -> None:
        """Run until SIGTERM or SIGINT, in the main thread. `ready` is called once HTTP is being served."""
        return_freed_memory()
        gc.freeze()
        gc.set_threshold(50_000)
        signal.signal(signal.SIGTERM, lambda *_: self.stop())
        signal.signal(signal.SIGINT, lambda *_: self.stop())
        signal.signal(signal.SIGHUP, lambda *_: self.reload())
        self._parsers = Parsers(self.settings)
        with ExitStack() as stack:
            self._store = Store.create(self.settings)
            stack.callback(lambda: self._store.close())
            stack.enter_context(daemon_lock(self.settings.store))
            watcher = Watcher(self._wake)
            stack.callback(watcher.stop)
            self._follower = Follower(
                self.settings, self._store, self.health, self._parsers, self._heartbeat, watcher.watch
            )
            stack.callback(self._follower.close)
            kernels.link()  # A first compilation is part of starting, not a stall for the watchdog.
            if self.settings.sources:
                kernel()
            self.server.start()
            for service in self._services:
                stack.callback(service.stop)
                service.reload(self.settings)
            log.info("Serving %s from the store %s", self.server.url, self.settings.store)
            notify("READY=1")
            ready()
            with suppress(_Stopped):
                self._loop()
            notify("STOPPING=1")

    def stop(self) -> None:
        """Read and commit what has been written, if that takes but a moment, and end."""
        self._stop_by = self._stop_by or time.monotonic() + _LAST_TURN_SECONDS
        self._wake()

    def reload(self) -> None:
        self._reload_wanted = True
        self._wake()

    def _wake(self) -> None:
        if self._wakes.empty():
            self._wakes.put(None)

    def _loop(self) -> None:
        while True:
            began, last = time.monotonic(), self._stop_by is not None
            if self._reload_wanted:
                self._reload()
            more = self._turn()
            if last:
                return
            self._heartbeat()
            self._show_status()
            if not more:
                with suppress(Empty):
                    self._wakes.get(timeout=max(began + TURN - time.monotonic(), 0))
                if self._stop_by is None:
                    time.sleep(max(began + _SOONEST_TURN - time.monotonic(), 0))

    def _turn(self) -> bool:
        try:
            if self.health.store_failure:
                self._reconnect()
            more = self._follower.poll(time.time())
            if self._stop_by is None and time.monotonic() >= self._next_upkeep:
                self._do_upkeep(behind=more)
                trim_heap()
            elif more:
                trim_heap()
        except StoreError as error:
            if str(error) != self.health.store_failure:
                log.error("%s. Nothing is lost while the logs are kept; trying again every few seconds", error)
            self.health.store_failure = str(error)
            return False
        if self.health.store_failure:
            log.info("The store works again")
            self.health.store_failure = ""
        return more

    def _do_upkeep(self, behind: bool) -> None:
        """A month of a busy site takes a while to summarise, so that work goes on between turns of reading."""
        self._upkeep = self._upkeep or upkeep(self._store, self.settings, time.time())
        deadline = time.monotonic() + _UPKEEP_SECONDS
        if not any(time.monotonic() > deadline for _ in self._upkeep):
            self._upkeep = None
        # Just after a minute has closed, because a hub waits for its compaction.
        pause = _UPKEEP_INTERVAL - (time.time() - 2) % _UPKEEP_INTERVAL
        self._next_upkeep = time.monotonic() + (0 if self._upkeep and not behind else pause)

    def _reconnect(self) -> None:
        """A store that was read-only, or has been put back from a backup, needs a new connection."""
        Store.open(self.settings.store).close()  # One that has vanished must not be replaced by an empty one.
        old, self._store, self._upkeep = self._store, Store.create(self.settings), None
        try:
            self._follower.configure(self.settings, self._store, self._parsers)
        finally:
            old.close()

    def _reload(self) -> None:
        self._reload_wanted = False
        notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            self._apply(self._load())
            log.info("Reloaded the configuration")
        except (LogsketchError, OSError) as error:
            log.error("The configuration was not reloaded, and the old one stays in force: %s", error)
        notify("READY=1")

    def _apply(self, settings: Settings) -> None:
        if settings.store != self.settings.store:
            log.warning("The store stays %s until the daemon is restarted", self.settings.store)
            settings = replace(settings, store=self.settings.store)
        parsers = Parsers(settings)
        with ExitStack() as undo:
            store = undo.enter_context(Store.create(settings))
            for service in self._services:
                service.reload(settings)
                undo.callback(service.reload, self.settings)
            self._follower.configure(settings, store, parsers)
            undo.pop_all()
        self._store.close()
        self.settings, self._store, self._parsers, self._upkeep = settings, store, parsers, None

    def _heartbeat(self) -> None:
        """Only the reading loop calls this, so systemd's watchdog fires if reading hangs."""
        now = time.monotonic()
        if self._stop_by is not None and now > self._stop_by:
            raise _Stopped
        self.health.progress = time.time()
        if now - self._watchdog_notified >= 1:
            self._watchdog_notified = now
            notify("WATCHDOG=1")

    def _show_status(self) -> None:
        sources = self.health.sources
        files = sum(source.files for source in sources)
        status = f"Following {counted(files, 'file')}" if self.settings.sources else "Serving"
        if not self.health.caught_up:
            status += f", {sum(source.lag_bytes for source in sources) / 1e6:.0f} MB behind"
        if stuck := sum(source.unreadable + source.mismatched for source in sources):
            status += f"; {stuck} cannot be read, see `logsketch status`"
        status = self.health.store_failure or status
        if status != self._status:
            self._status = status
            notify(f"STATUS={status}")
