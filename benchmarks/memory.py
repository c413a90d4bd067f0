"""The daemon's private memory, under what could make it grow."""

import json
import random
import time
from dataclasses import replace
from itertools import islice

import msgspec

from logsketch.config.settings import Settings
from logsketch.config.times import DAY, HOUR
from logsketch.sketches.batch import Delta
from logsketch.sketches.periods import Level, Period
from logsketch.sketches.sample.encoding import is_sampled, outline
from logsketch.sketches.store.plan import plan
from logsketch.sketches.store.store import Store
from logsketch.sketches.store.upkeep import due
from logsketch.sketches.summary.decoding import Packed
from logsketch.sketches.summary.ragged import Ragged

from .following import counted, live_lines, stamp
from .harness import FORMAT, Result, daemon


def memory(bench):
    """The daemon's memory over thirty days of lines, under a flood, after a busy month and for a quiet decade."""
    yield from days_and_flood(bench)
    yield busy_month(bench)
    yield from quiet_decade(bench)


def later(delta, days):
    """A day's table on a later day. Its small cells get other visitors, so they grow as a real month's do."""
    period = Period(Level.DAY, delta.period.start + days * DAY)
    if is_sampled(delta.payload):
        sample = outline(delta.payload)
        for stratum in sample.strata.values():
            stratum.start += days * DAY
            stratum.end += days * DAY
        return delta._replace(period=period, payload=msgspec.msgpack.encode(sample))
    cells = Packed([delta.payload]).cells()
    exact = cells.visitors.exact
    others = Ragged(exact.edges, exact.values ^ days).sort()
    return Delta.of("access", delta.rollup, period, replace(cells, visitors=replace(cells.visitors, exact=others)))


def busy_month(bench):
    """The busy day, stored thirty times over, which the daemon then summarises while it follows a log."""
    log, live = bench.access_log(bench.lines(10_000_000)), bench.empty("live") / "access.log"
    bench.ingest(log, *FORMAT)
    live.write_bytes(b"".join(map(stamp(time.time()).join, islice(live_lines(log), 20_000))))
    with Store.create(Settings(store=bench.folder / "store")) as store:
        with store.write() as tx:
            first = [tx.delta(piece) for rollup in tx.rollups() for piece in plan(tx, rollup)]
            for days in range(1, 30):
                tx.revise(tx.own_origin(), [later(delta, days) for delta in first])
        for level in Level:
            due(store, level, int(time.time()) - HOUR, delayed=True)  # Else it would wait for late lines first.
        began, peak = time.monotonic(), 0
        with daemon(store.path, live, *FORMAT) as ours:
            while due(store, Level.MONTH, int(time.time())):
                peak = max(peak, ours.private_megabytes())
                time.sleep(0.02)
            figures = f"{ours.cpu():.0f} s of CPU in {time.monotonic() - began:.0f} s"
    return Result("The same while it summarises 30 busy days", figures, peak, at_most=150)


def days_and_flood(bench):
    lines, daily = live_lines(bench.access_log(bench.lines(10_000_000))), bench.lines(150_000)
    log = bench.empty("live") / "access.log"
    rng = random.Random(1)
    with log.open("ab") as file, daemon(bench.empty("store"), log, *FORMAT) as ours:

        def write_day(days_ago, change=lambda line: line):
            start, peak = time.time() - days_ago * 86400, 0
            times = (stamp(start + index * 86400 // daily) for index in range(daily))
            file.writelines(change(now.join(parts)) for now, parts in zip(times, lines, strict=False))
            file.flush()
            while counted(ours) < daily * (len(peaks) + 1):
                peak = max(peak, ours.private_megabytes())
                time.sleep(0.1)
            peaks.append(max(peak, ours.private_megabytes()))

        def unique(line):
            word = "".join(rng.choices("ghijklmnop", k=12)).encode()
            return (
                line.replace(b" /", b" /%s/" % word, 1)
                .replace(b"://", b"://%s." % word)
                .replace(b'" "', b'" "%s ' % word)
            )

        peaks = []
        for days_ago in range(30, 0, -1):
            write_day(days_ago)
        figures = f"{max(peaks[:10]):.0f} MB in days 1-10, {max(peaks[20:]):.0f} MB in days 21-30"
        yield Result("Peak private memory over 30 days of lines, MB", figures, max(peaks), at_most=150)
        for _ in range(3):
            write_day(1, unique)
        yield Result(
            "The same under a flood of unique values", "routes, referrers and agents", max(peaks[30:]), at_most=150
        )


def quiet_decade(bench):
    """A line an hour for ten years, where memory could grow with the periods and not with the lines."""
    count = bench.lines(87_600)
    log = bench.access_log(count, hours=count, seed=5, year=2015)
    yield Result("A line an hour for ten years: `ingest`, MB", "", bench.ingest(log, *FORMAT).megabytes, at_most=300)
    peak = 0
    with daemon(bench.empty("store"), log, *FORMAT) as ours:
        while sum(row["requests"] for row in json.loads(ours.get("/api/query?columns=requests"))) < count:
            peak = max(peak, ours.private_megabytes())
            time.sleep(0.1)
    yield Result("The daemon's peak private memory for it, MB", "", peak, at_most=150)
