"""What scrapes cost a daemon that has thirty days of a site with many virtual hosts."""

import random
import time
from itertools import cycle, islice

from .access_log import LOG_FORMAT
from .following import SCRAPE_SECONDS, counted, live_lines, stamp, write_live
from .harness import LOGSKETCH, Result, daemon, run

RATE = 100
STATUSES = [200] * 40 + [204, 206, 301, 302, 304, 400, 401, 403, 404, 429, 500, 502, 503, 504]


def many_vhosts(lines):
    rng = random.Random(1)
    for before, after in islice(lines, 200_000):
        vhost = b"site%d.example " % (60 * rng.random() ** 3)
        yield vhost + before, after.replace(b'" 200 ', b'" %d ' % rng.choice(STATUSES), 1)


def scrape(bench):
    """The cost of a scrape every 15 seconds, at the cap on series, with 30 days in the store."""
    sample = live_lines(bench.access_log(bench.lines(1_000_000), seed=5))
    lines, count = cycle(list(many_vhosts(sample))), bench.lines(2_000_000)
    log, start, seconds = bench.empty("live") / "access.log", time.time() - 30 * 86400, 6 * SCRAPE_SECONDS
    with log.open("wb") as file:
        file.writelines(stamp(start + index * 30 * 86400 // count).join(next(lines)) for index in range(count))
    # One access log does not reach the cap with the usual 20 values of each dimension.
    config = bench.log("scrape.toml", ["[metrics]\ntop = 40\n"])
    options = [log, "--format", f"%v {LOG_FORMAT}", "--config", config]
    with log.open("ab", buffering=0) as file, daemon(bench.empty("store"), *options) as ours:
        while counted(ours) < count:
            time.sleep(1)
        # The summaries wait until the backlog has been quiet for a while; `ingest` makes them at once.
        run(LOGSKETCH, "ingest", *options, "--store", bench.folder / "store")
        write_live([file], lines, RATE, 3 * SCRAPE_SECONDS, [ours])
        (scraped,) = write_live([file], lines, RATE, seconds, [ours])
        series = sum(not line.startswith(b"#") for line in ours.get("/metrics").splitlines())
        before = ours.cpu()
        write_live([file], lines, RATE, 4 * SCRAPE_SECONDS, [])
        alone = (ours.cpu() - before) / (4 * SCRAPE_SECONDS)
        figures = f"{series:,} series; {scraped:.2%} with them and {alone:.2%} without, at {RATE} lines a second"
        yield Result("Scrapes, % of a core", figures, 100 * (scraped - alone), at_most=0.5)
        yield Result("The daemon's private memory, MB", "", ours.private_megabytes(), at_most=150)
