"""A folder of logs and a daemon without its loop: the test owns the clock, and calls each turn."""

import bz2
import gzip
import io
import lzma
import subprocess
import time
import zipfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import zstandard
from prometheus_client.parser import text_string_to_metric_families

from logsketch.cli.reading import reading_settings
from logsketch.config.settings import Settings
from logsketch.sketches.counters import decode_totals, stored_totals
from logsketch.sketches.health import Health
from logsketch.sketches.store.store import Store
from logsketch.tailer.files.finding import Finder
from logsketch.tailer.follow.follower import Follower
from logsketch.tailer.follow.lock import daemon_lock
from logsketch.tailer.follow.report import file_states
from logsketch.tailer.ingest.ingest import ingest
from logsketch.tailer.parsing import Parsers

from .programs import LOGSKETCH, eventually, free_port
from .traffic import ask


class Sum(NamedTuple):
    """Every line has a size of its own, so a line lost and another doubled do not cancel out."""

    lines: int = 0
    bytes: int = 0


def size_of(number):
    return number * 2_654_435_761 % 1_000_003


def line(number, day=10):
    clock = f"{number // 3600 % 3 + 10}:{number // 60 % 60:02}:{number % 60:02}"
    request = f'"GET /page/{number} HTTP/1.1" 200 {size_of(number)}'
    return f'192.0.2.{number % 250} - - [{day:02}/Mar/2026:{clock} +0000] {request} "-" "curl/8.5.0"\n'.encode()


def lines(numbers):
    return b"".join(map(line, numbers))


def sum_of(*ranges):
    numbers = [number for numbers in ranges for number in numbers]
    return Sum(len(numbers), sum(map(size_of, numbers)))


def app_line(number, level="INFO"):
    return (
        f"2026-03-10 12:00:{number % 60:02},{number % 1000:03} {level:<5} [main] shop.Cart - item {number}\n".encode()
    )


def _zip(text):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("access.log", text)
    return packed.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstandard.ZstdCompressor(write_checksum=True).compress,
    "zip": _zip,
}


def append(path, text):
    with path.open("ab") as file:
        file.write(text)


def compress(path, kind="gz"):
    packed = path.with_name(f"{path.name}.{kind}")
    packed.write_bytes(PACKERS[kind](path.read_bytes()))
    path.unlink()
    return packed


@cache
def parsers():
    return Parsers(Settings())


class Site:
    def __init__(self, root, store=None):
        self.folder = Path(root, "logs")
        self.folder.mkdir()
        self.log = self.folder / "access.log"
        self.store_path = store or Path(root, "store")
        self.now = time.time()
        self.follower = None
        self._running = ExitStack()

    def __truediv__(self, name):
        return self.folder / name

    def settings(self, *paths, **options):
        return reading_settings(tuple(self.folder / path for path in paths), store=self.store_path, **options)

    def start(self, *patterns, **options):
        """Start the daemon, or start it again. A stop is a crash too, since nothing is saved on the way out."""
        self.stop()
        settings = self.settings(*patterns or ["access.log"], **options)
        self.store = self._running.enter_context(Store.create(settings))
        self._running.enter_context(daemon_lock(self.store_path))
        self.health = Health()
        self.follower = Follower(
            settings, self.store, self.health, Parsers(settings) if "config" in options else parsers()
        )
        self._running.callback(self.follower.close)
        return self

    def stop(self):
        self._running.close()
        self.follower = None

    def poll(self, seconds=3, turns=1):
        """Let time pass, and read all that there is."""
        for _ in range(turns):
            self.now += seconds
            assert any(not self.follower.poll(self.now) for _ in range(1000)), "reading never ends"
        return self.stored()

    def ingest(self, *paths, advance=bool, workers=None, **options):
        settings = self.settings(*paths, **options)
        return ingest(settings, Finder(settings).logs(print), advance, workers)

    def rows(self, dataset="access", **options):
        return ask(self.settings(), dataset, **options).rows

    def stored(self):
        return Sum(*next(((row["requests"], row["bytes"]) for row in self.rows()), ()))

    def _totals(self):
        with Store.open(self.store_path) as store, store.read() as tx:
            return decode_totals(stored_totals(tx), 5000)

    def file_states(self):
        with self.store.read() as tx:
            return file_states(tx)

    def counter(self):
        totals = self._totals()
        tables = [totals.tables.get("events", {}), *(site.requests for site in totals.sites.values())]
        return sum(sum(table.values()) for table in tables)

    def faults(self, name):
        """The counter of `rejects`, `gaps` or `lost` bytes."""
        return sum(self._totals().tables.get(name, {}).values())

    def open_logs(self):
        links = (link for link in Path("/proc/self/fd").iterdir() if link.is_symlink())
        return [target for link in links if (target := str(link.readlink())).startswith(f"{self.folder}/")]


class RealDaemon:
    """`logsketch run` in a process of its own, which can be killed and started again on the same port."""

    def __init__(self, messages, *arguments, **options):
        self.port, self.messages = free_port(), Path(messages)
        self._command = [LOGSKETCH, "run", *map(str, arguments), "--listen", f"127.0.0.1:{self.port}"]
        self._options = options

    def start(self):
        with self.messages.open("ab") as messages:
            self.process = subprocess.Popen(self._command, stderr=messages, **self._options)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def metric(self, name):
        """The sum of its series, or None if it has none."""
        assert self.process.poll() is None, self.messages.read_text()
        with urlopen(f"http://127.0.0.1:{self.port}/metrics", timeout=30) as response:
            families = text_string_to_metric_families(response.read().decode())
        values = [sample.value for family in families for sample in family.samples if sample.name == name]
        return sum(values) if values else None

    def await_requests(self, count):
        eventually(lambda: (self.metric("logsketch_http_requests_total") or 0) >= count)
        assert self.metric("logsketch_http_requests_total") == count


@contextmanager
def real_daemon(messages, *arguments, **options):
    daemon = RealDaemon(messages, *arguments, **options)
    daemon.start()
    try:
        yield daemon
    finally:
        daemon.kill()


def started(site, count=100, *patterns):
    append(site.log, lines(range(count)))
    assert site.start(*patterns).poll() == sum_of(range(count))
