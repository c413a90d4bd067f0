"""How often `explain` is right, and how long it takes."""

import json
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import logsketch
from logsketch.exporters.text.explanation import as_json
from logsketch.sketches.explain import history
from logsketch.sketches.query.weighted import weighted_events
from logsketch.sketches.store.store import Store

from .harness import LOGSKETCH, Result, best, run
from .incidents import DAY, MONDAY, ordinary_day, range_of, store_days, with_incident

_SITES = {"quiet": 40_000, "busy": 1_000_000}
_PAST_DAYS, _TRIALS = 21, 100
_HELD_OUT = 1000
"""The method was tuned on seeds below this, and on none from here on."""
_EARLIER_DAYS = {}


class Site(NamedTuple):
    requests: int
    past: Path

    def explain(self, store, number):
        """`explain` on a store of one day. The earlier days are in the site's past, and a process reads each once."""

        def read(tx, query, rows):
            if query.since >= MONDAY + number * DAY:
                return weighted_events(tx, query, rows)
            if (key := (self, query.since, query.until)) not in _EARLIER_DAYS:
                with Store.open(self.past) as past, past.read() as earlier:
                    _EARLIER_DAYS[key] = weighted_events(earlier, query, rows)
            return _EARLIER_DAYS[key]

        with patch.object(history, "weighted_events", read):
            return logsketch.explain(store=store, **range_of(number))

    def store_past(self):
        store_days(self.past, (ordinary_day(number, self.requests, 0) for number in range(_PAST_DAYS + 6)))

    def trial(self, seed):
        """Whether an incident is told right, and whether the same day without it raises an alarm."""
        number = _PAST_DAYS + seed % 7
        ordinary = ordinary_day(number, self.requests, seed + 1)
        troubled, incident = with_incident(ordinary, seed)

        def touched(day):
            return (day.times // 3600 >= incident.start // 3600) & (day.times // 3600 <= (incident.end - 1) // 3600)

        with TemporaryDirectory(dir=self.past.parent) as folder:
            store = store_days(Path(folder, "ordinary"), [ordinary.take(~touched(ordinary))])
            copy = store_days(shutil.copytree(store, Path(folder, "troubled")), [troubled.take(touched(troubled))])
            store_days(store, [ordinary.take(touched(ordinary))])
            return incident.is_told_by(self.explain(copy, number)), self.explain(store, number).changed

    def cost(self):
        """Of the command, on one more day with an incident. It must say just what it does with the shared past."""
        number = _PAST_DAYS + 6
        store_days(self.past, [with_incident(ordinary_day(number, self.requests, 1), 0)[0]])
        options = [f"--{name}={value}" for name, value in range_of(number).items()]
        command = [LOGSKETCH, "explain", "--store", self.past, *options, "--output", "json"]
        assert json.loads(subprocess.check_output(command)) == as_json(self.explain(self.past, number))
        return best(lambda: run(*command))


def explain(bench):
    """`explain` on 200 seeded incidents and 200 ordinary days, of a quiet and a busy site."""
    sites = {name: Site(requests, bench.empty(f"explain-{name}")) for name, requests in _SITES.items()}
    seeds = [seed + _HELD_OUT * (seed % 2) for seed in range(max(int(_TRIALS * bench.scale), 14))]
    with ProcessPoolExecutor() as pool:
        list(pool.map(Site.store_past, sites.values()))
        for name, site in sites.items():
            right, alarms = zip(*pool.map(site.trial, seeds), strict=True)
            figures = f"{sum(right)} of {len(seeds)}; {sum(right[1::2])} of the {len(seeds) // 2} kept out of tuning"
            work = f"A {name} site: figure, first cause and start right, %"
            yield Result(work, figures, 100 * sum(right) / len(seeds), at_least=90)
            yield Result("False alarms, %", f"{sum(alarms)} of {len(seeds)}", 100 * sum(alarms) / len(seeds), at_most=5)
    cost = sites["busy"].cost()
    yield Result("Seconds for a busy day, start included", f"{cost.megabytes:.0f} MB", cost.wall, at_most=2)
