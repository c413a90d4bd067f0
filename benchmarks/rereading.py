"""`lines`, `query --from-logs` and `rebuild`, beside grep, DuckDB and `ingest`."""

import csv
import subprocess
import sys
from ipaddress import ip_address

from .harness import FORMAT, LOGSKETCH, PEERS, Result, best, run


def reread(bench):
    """Going back to the lines of a busy day, against grep, DuckDB and ingest."""
    log = bench.access_log(bench.lines(10_000_000))
    ingest = best(lambda: bench.ingest(log, *FORMAT))
    store = ["--store", bench.folder / "store"]

    minute = ["--since", "2026-03-01T14:53Z", "--until", "2026-03-01T14:54Z", "--limit", "0"]
    ours = best(lambda: run(LOGSKETCH, "lines", *store, *minute), 5)
    # Through a pipe, because grep stops at the first match if its output goes to /dev/null.
    grep = best(lambda: run("sh", "-c", 'grep -F 01/Mar/2026:14:53: "$0" | cat', log))
    yield Result(f"`lines` for a minute of {log.stat().st_size / 1e9:.1f} GB, seconds", "", ours.wall, at_most=1)
    yield Result("Its speed, times grep's", f"grep {grep.wall:.2f} s", grep.wall / ours.wall, at_least=10)

    clients = [LOGSKETCH, "query", *store, "--from-logs", "--by", "client", "--columns", "requests,bytes"]
    commands = [*clients, "--output", "csv"], [sys.executable, PEERS / "duckdb_clients.py", log]
    ours, peer = (best(lambda command=command: run(*command)) for command in commands)
    figures = f"{ours.wall:.2f} s, {ours.megabytes:.0f} MB; DuckDB {peer.wall:.2f} s, {peer.megabytes:.0f} MB"
    yield Result("`--from-logs --by client`: speed, times DuckDB's", figures, peer.wall / ours.wall, at_least=2)

    for work, command in (
        ("`--from-logs --by route`, every figure", ["query", "--from-logs", "--by", "route"]),
        ("`rebuild`", ["rebuild", "--yes", "--timezone", "UTC"]),
    ):
        ours = best(lambda command=command: run(LOGSKETCH, *command, *store), 2)
        figures = f"{ours.wall:.2f} s, {ours.megabytes:.0f} MB; `ingest` {ingest.wall:.2f} s"
        yield Result(f"{work}: speed, times `ingest`'s", figures, ingest.wall / ours.wall, at_least=1)
    # Last, because this process's peak memory counts in that of the commands which it starts afterwards.
    found, exact = (_rows(command) for command in commands)
    if found != exact:
        sys.exit("--from-logs and DuckDB disagree")


def _rows(command):
    printed = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
    # DuckDB keeps an address as it was logged, and logsketch gives it in its shortest form.
    return {(ip_address(row["client"]), row["requests"], row["bytes"]) for row in csv.DictReader(printed.splitlines())}
