"""The commands and endpoints that no other suite times, on a small store and a large one."""

import json
import shutil
from functools import partial
from urllib.request import Request, urlopen

from .asking import seconds, year_store
from .harness import FORMAT, LOGSKETCH, Result, daemon, run

DAY = {"since": "2025-03-10", "until": "2025-03-11", "timezone": "UTC"}
ON_A_DAY = " ".join(f"--{name} {value}" for name, value in DAY.items())
IN_A_DAY = "&".join(map("=".join, DAY.items()))
CONFIGURATION = """timezone = "UTC"
[[slo]]
name = "home"
where = ["route=/"]
under = "500ms"
target = 0.99
"""
COMMANDS = {
    "status": "",
    "slo": "--since 2025 --until 2026",
    "explain": ON_A_DAY,
    "lines": f"{ON_A_DAY} --where status=503",
    "query --from-logs": f"{ON_A_DAY} --by client --top 10",
    "query --new": f"{ON_A_DAY} --by route",
    "query --compare": f"{ON_A_DAY} --by route --top 10",
    "query --returning": f"30d {ON_A_DAY} --by browser",
    "query --where kind=feed": "--by month",
    "rebuild": f"{ON_A_DAY} --yes",
    "delete": "--since 2025-03-10T12:00 --until 2025-03-10T15:00 --yes",
    "redact": "--where referrer=site200.example.org --yes",
}
"""Those that change the store come last."""
ENDPOINTS = {
    "health": "",
    "store": "",
    "zones": "",
    "range": "since=2025&until=2026&step=day",
    "answer": "by=route&top=10&totals=true",
    "histogram": "measure=duration",
    "slo": "since=2025&until=2026",
    "explain": IN_A_DAY,
    "lines": f"{IN_A_DAY}&where=status=503",
    "query": f"{IN_A_DAY}&from_logs=true&by=client&top=10",
}
PAGE = [f"answer?by={name}&top=10&where=kind=feed" for name in ("route", "status", "browser", "referrer", "month")]


def timings(bench, original):
    """Seconds by name, on a copy of a store."""
    store = shutil.copytree(original, bench.empty("store"), dirs_exist_ok=True)
    config, found = bench.log("interfaces.toml", [CONFIGURATION]), {}
    with daemon(store, "--config", config) as server:
        token = {"Authorization": f"Bearer {(store / 'token').read_text().strip()}"}

        def fetch(path, body=None):
            with urlopen(Request(f"{server.url}/api/{path}", body, token), timeout=120) as response:
                response.read()

        for name, parameters in ENDPOINTS.items():
            found[f"/api/{name}{'?from_logs' * (name == 'query')}"] = seconds(partial(fetch, f"{name}?{parameters}"), 2)
        found["/api/answers"] = seconds(partial(fetch, "answers", json.dumps(PAGE).encode()), 2)
    for name, options in COMMANDS.items():
        found[name] = run(LOGSKETCH, *name.split(), *options.split(), "--store", store, "--config", config).wall
    return found


def interfaces(bench):
    """The other commands and endpoints, on a month of 100,000 lines and on a year of ten million."""
    log = bench.access_log(100_000, hours=744, seed=9, year=2025)
    ingest = (LOGSKETCH, "ingest", log, *FORMAT, "--timezone", "UTC", "--store")
    small = timings(bench, bench.file(f"{log.stem}.store", lambda path: run(*ingest, path)))
    for name, taken in timings(bench, year_store(bench)[1]).items():
        yield Result(f"`{name}` on the year: seconds", f"{small[name]:.3f} s on the month", taken)
