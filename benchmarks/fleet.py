"""A hub with 100 peers that each read 1,000 lines a second, and queries over 100 hosts.

One host is simulated with its real store, commits and upkeep, on a clock of its own. Its pages are then served over
HTTP under 100 names to a hub process, which pulls, tidies and is scraped as often as the daemon would be.
"""

import io
import pickle
import shutil
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace as changed
from datetime import UTC, datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from logsketch.config.fleet import Peer
from logsketch.config.settings import Settings
from logsketch.config.sources import Source
from logsketch.config.times import DAY, HOUR, MINUTE
from logsketch.exporters.prometheus.scrape import Scraper
from logsketch.sketches.batch import Batch
from logsketch.sketches.events import Events
from logsketch.sketches.fleet.frames import Header, Opening, read_frames, write_frames
from logsketch.sketches.fleet.merging import merge_source
from logsketch.sketches.fleet.snapshot import Ask, write_page
from logsketch.sketches.health import Health
from logsketch.sketches.periods import Level, Period
from logsketch.sketches.query.answer import answer
from logsketch.sketches.query.request import parse_query
from logsketch.sketches.store.store import Store
from logsketch.sketches.store.upkeep import compact_all, upkeep

from . import access_log
from .asking import seconds, year_store
from .harness import LOGSKETCH, Result, best, run

PEERS, RATE, MINUTES = 100, 1000, 4
TURN, INTERVAL, SCRAPE = 3, 30, 15
HTTP_BYTES = 1000
"""The headers and the body of a request, and the headers of its answer."""
START = int(datetime(2026, 3, 1, tzinfo=UTC).timestamp())
QUESTIONS = {"totals": ({}, 5), "top 10 routes": ({"by": "route", "top": 10}, 3), "by day": ({"by": "day"}, 5)}
"""Each with its target."""


def peer_count(bench):
    """A smaller scale has fewer peers, each as busy."""
    return max(2, int(PEERS * bench.scale))


def parsed_events(count, length):
    """Events of the benchmark log over some seconds, and the bytes of a line."""
    from logsketch.tailer.parsing import Context, End, Parsers

    source = Source(name="access", paths=(), format=access_log.LOG_FORMAT.replace('\\"', '"'))
    parsers, parts, size = Parsers(Settings(timezone="UTC")), [], 0
    for chunk in access_log.chunks(count, length / HOUR, datetime.fromtimestamp(START, UTC), seed=3):
        parser = parsers.for_file(source, chunk[:60_000].encode(), "access.log", 0)
        parts += parser.parse(chunk.encode(), Context(), End.FINAL).events
        size += len(chunk)
    return Events.concatenate(parts), size / count


def deltas_of(settings, events, now):
    batch = Batch(settings)
    batch.add(events)
    return batch.finish(now)


def page_after(store, asked, now):
    """The next page for a hub, which moves `asked` on."""
    file = io.BytesIO()
    with store.read() as tx:
        everything = {origin.uuid: 0 for origin in tx.origins()}
    write_page(store, file, Ask(asked or everything, wait_for="minutes"), now)
    for offer in next(read_frames(file)).offers:
        asked[offer.uuid] = max(offer.revision, asked.get(offer.uuid, 0))
    return file.getvalue()


def record_host(bench):
    """A busy host's pages for each moment at which a hub may pull, its hour's row, and the bytes of a line."""
    events, line_bytes = parsed_events(RATE * MINUTES * MINUTE, MINUTES * MINUTE)
    settings = Settings(store=bench.empty("host"), host="host")
    asked, pages = ({phase: kind() for phase in range(0, INTERVAL, TURN)} for kind in (dict, list))
    with Store.create(settings) as store:
        for turn, rows in enumerate(np.array_split(np.arange(len(events)), MINUTES * MINUTE // TURN), 1):
            now = START + turn * TURN
            store.commit(deltas_of(settings, events.take(rows), now))
            if now % 30 == TURN:
                list(upkeep(store, settings, now))
            pages[now % INTERVAL].append((now, page_after(store, asked[now % INTERVAL], now)))
    settings = replace(settings, store=bench.empty("host"))
    with Store.create(settings) as store:
        for part in range(HOUR // (MINUTES * MINUTE)):
            others = changed(events, times=events.times - HOUR, visitors=events.visitors ^ part)
            store.commit(deltas_of(settings, others, START + DAY))
        compact_all(store, settings, START + DAY)
        return pages, page_after(store, {}, START + DAY), line_bytes


def renamed(page, number):
    uuid, file = f"{number:032x}", io.BytesIO()

    def rename(frame):
        if isinstance(frame, Header):
            return replace(frame, offers=[replace(offer, uuid=uuid, host=f"web{number}") for offer in frame.offers])
        return replace(frame, uuid=uuid) if isinstance(frame, Opening) else frame

    write_frames(file, map(rename, read_frames(io.BytesIO(page))))
    return file.getvalue()


@contextmanager
def peers_serving(pages):
    """A URL under which /PAGE/PEER answers with that page as that peer's."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            page, peer = map(int, self.path.split("/")[1:3])
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + renamed(pages[page], peer))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def be_hub(folder, url, peers, *times):
    """Runs in a process of its own, whose time and memory are measured."""
    settings, now = Settings(store=Path(folder), host="hub"), 0
    scraper = Scraper(Health(caught_up=True, counters_ready=True), lambda: now)
    with Store.create(settings) as store:
        for page, pulled in enumerate(map(int, times)):
            for peer in range(int(peers)):
                assert not merge_source(store, settings, Peer(url=f"{url}/{page}/{peer}")).refusals
            list(upkeep(store, settings, pulled))
            for now in range(pulled, pulled + INTERVAL, SCRAPE):  # noqa: B007 - it is the scraper's clock
                scraped = scraper.text(settings, 60)
    assert b"logsketch_fleet_" in scraped


def hub_cost(store, peers, timed_pages):
    times, pages = zip(*timed_pages, strict=True)
    with peers_serving(pages) as url:
        program = f"import sys; from {__package__}.fleet import be_hub; be_hub(*sys.argv[1:])"
        return run(sys.executable, "-c", program, store, url, peers, *times)


def recording(bench):
    return pickle.loads(
        bench.file("fleet.pages", lambda path: path.write_bytes(pickle.dumps(record_host(bench)))).read_bytes()
    )


def traffic(bench):
    pages, hour, line_bytes = recording(bench)
    steady = [[len(page) + HTTP_BYTES for _, page in found[-4:]] for found in pages.values()]
    rates = [sum(sizes) / (len(sizes) * INTERVAL) + len(hour) / HOUR for sizes in steady]
    figures = f"{min(rates) / 1e3:.1f} to {max(rates) / 1e3:.1f} KB/s, by when in the minute the hub pulls"
    yield Result("Sync traffic, % of the log", figures, 100 * max(rates) / (RATE * line_bytes), at_most=10)


def hub(bench):
    pages, hour, _ = recording(bench)
    pulls = pages[INTERVAL - TURN]
    peers = peer_count(bench)
    warm = bench.file(f"fleet.{peers}-warm", lambda path: hub_cost(path, peers, pulls[:-2]))
    minute = hub_cost(shutil.copytree(warm, bench.empty("hub"), dirs_exist_ok=True), peers, pulls[-2:])
    hourly = hub_cost(bench.empty("hub"), peers, [(START + 2 * HOUR, hour), (START + 3 * HOUR, pulls[0][1])])
    figures = f"{minute.cpu:.1f} s a minute and {hourly.cpu:.1f} s an hour"
    yield Result(f"A hub of {peers} peers, in cores", figures, minute.cpu / MINUTE + hourly.cpu / HOUR, at_most=0.5)
    yield Result("Its peak memory, MB", "", max(minute.megabytes, hourly.megabytes), at_most=500)


def month_store(path, hosts):
    """Hosts of 24,000 lines a day. Inside the range that is asked for, where only summaries are read, rows are days."""
    settings = Settings(store=path)
    events, _ = parsed_events(240_000, HOUR)
    tables = {
        level: [deltas_of(settings, events.take(slice(at * size, (at + 1) * size)), START + DAY) for at in range(10)]
        for level, size in ((Level.HOUR, 1000), (Level.DAY, 24_000))
    }
    periods = [Period(Level.DAY, START + day * DAY) for day in range(11, 40)]
    periods += [Period(Level.HOUR, START + day * DAY + hour * HOUR) for day in (10, 40) for hour in range(24)]
    with Store.create(settings) as store:
        for host in range(hosts):
            rows = [
                delta._replace(period=period)
                for place, period in enumerate(periods)
                for delta in tables[period.level][(host + place) % 10]
                if {"route", "country"} & set(delta.rollup)
            ]
            with store.write() as tx:
                tx.revise(tx.add_origin(f"web{host}", own=False), rows)
        compact_all(store, settings, START + 400 * DAY)


def queries(bench):
    peers = peer_count(bench)
    stores = [bench.file(f"fleet.{hosts}-hosts", partial(month_store, hosts=hosts)) for hosts in (peers, 1)]
    with Store.open(stores[0]) as many, Store.open(stores[1]) as one:
        for name, (options, target) in QUESTIONS.items():
            query = parse_query("access", since="2026-03-11T12:00", until="2026-04-10T12:00", timezone="UTC", **options)
            fleet_time, host_time = (seconds(partial(answer, store, query), 3) for store in (many, one))
            figures = f"{fleet_time * 1e3:.0f} ms against {host_time * 1e3:.0f} ms"
            yield Result(
                f"30 days of {peers} hosts, {name}: times one host", figures, fleet_time / host_time, at_most=target
            )


def merging(bench):
    _, store = year_store(bench)
    snapshot = bench.empty("out") / "year.lsk"
    export = best(lambda: run(LOGSKETCH, "export", "--to", snapshot, "--store", store))
    merge = best(lambda: run(LOGSKETCH, "merge", snapshot, "--store", bench.empty("store")))
    figures = f"{merge.wall:.1f} s against {export.wall:.2f} s; {merge.cpu:.1f} s of CPU against {export.cpu:.2f} s"
    yield Result("`merge` of a year, times its `export`", figures, merge.wall / export.wall, at_most=3)


def fleet(bench):
    """A hub's traffic, CPU and memory with 100 busy peers, queries over 100 hosts, and `merge` of a year."""
    for part in (traffic, hub, queries, merging):
        yield from part(bench)
