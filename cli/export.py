"""`logsketch export`."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import time
from typing import Any

import click

from ..config.datasets import CALENDAR, DATASETS
from ..config.episodes import by_id
from ..config.errors import UsageError, suggest
from ..config.load import find_settings
from ..config.settings import Settings
from ..sketches.query.request import Query, parse_query
from ..sketches.store.store import Store
from .asking import filter_options, tell

POSTGRESQL = "postgresql://"
_GRAINS = ("hour", "day", "month")
_RANGE = ("since", "until", "timezone")
_GROUPING = (*_RANGE, "dataset", "grain", "by", "episodes")
_TAKES = {
    ".lsk": (),
    ".parquet": (*_GROUPING, "where", "with_visitors"),
    ".jsonl": (*_GROUPING, "where", "with_visitors"),
    ".om": (*_RANGE, "label"),
    POSTGRESQL: (*_GROUPING, "quantiles", "schema", "rebuild"),
}
"""The options that each kind of target takes."""

Options = dict[str, Any]


@click.command()
@click.option("--to", "target", required=True, metavar="TARGET", help="A file, or a postgresql:// address.")
@click.option("--dataset", metavar="access|app|podcast", help="[default: access for a file, all for PostgreSQL]")
@click.option("--grain", metavar="hour|day|month", help="[default: hour for a file, all for PostgreSQL]")
@click.option("--by", multiple=True, metavar="A,B", help="The dimensions to keep apart, in place of the usual ones.")
@click.option("--episodes", type=click.Path(path_type=Path), metavar="CSV", help="Episodes' titles and shows.")
@click.option("--with-visitors", is_flag=True, help="For a file: add visitors' sketches, although no secret keys them.")
@click.option("--label", multiple=True, metavar="NAME=VALUE", help="For .om: a label such as job or instance.")
@click.option("--schema", metavar="NAME", help="For PostgreSQL: where the tables are [default: logsketch].")
@click.option("--rebuild", is_flag=True, help="For PostgreSQL: empty the tables first.")
@filter_options
def export(target: str, config: Path | None, store: Path | None, **options: Any) -> None:
    """Write the store, or a part of it, for other programs.

    \b
    NAME.lsk        a snapshot of the whole store, for `merge` or as a backup
    NAME.parquet    sketches for Spark, Druid and BigQuery
    NAME.jsonl      the same as JSON Lines, with the sketches in base64
    NAME.om         history in OpenMetrics, to backfill Prometheus
    postgresql://   finished hours, days and months as report tables; repeat it to bring them up to date

    \b
    logsketch export --to march.parquet --since 2026-03 --until 2026-04 --grain day --by host,route
    logsketch export --to history.om --label job=web --label instance=web1:10180
    logsketch export --to postgresql://reports@db.example.com/shop
    """
    kind = _kind(target)
    given = {name: value for name, value in options.items() if value not in (None, (), False)}
    if foreign := [name for name in given if name not in _TAKES[kind]]:
        takes = ", ".join(map(_option, _TAKES[kind])) or "no options: it is always the whole store"
        raise UsageError(f"{_option(foreign[0])} does not go with {kind}, which takes {takes}")
    if given.get("grain", "hour") not in _GRAINS:
        raise UsageError(f"--grain: unknown grain {given['grain']!r}; {suggest(given['grain'], _GRAINS)}")
    settings = find_settings(config, store)
    given.setdefault("episodes", settings.lookup_file())
    given.setdefault("timezone", settings.timezone)
    query = _query(given)
    with Store.open(settings.store) as opened:
        if kind == POSTGRESQL:
            done = _to_postgresql(opened, target, query, given)
        else:
            done = f"Wrote {_to_file(opened, settings, Path(target).expanduser(), query, given)} to {target}."
    tell([done])


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _kind(target: str) -> str:
    """A message never quotes what looks like an address, since that may hold a password."""
    if target.startswith((POSTGRESQL, "postgres://")):
        return POSTGRESQL
    if re.search(r":/|password=", target, re.IGNORECASE):
        raise UsageError(f"--to: the only addresses are those that start with {POSTGRESQL}")
    suffix = Path(target).suffix.lower()
    if suffix not in _TAKES:
        raise UsageError(f"--to: the end of the file's name chooses its form; {suggest(suffix, _TAKES)}")
    return suffix


def _query(given: Options) -> Query:
    asked = {name: given[name] for name in ("dataset", "by", "where", "quantiles", *_RANGE) if name in given}
    query = parse_query(**asked)
    if timed := [name for name in query.by if name in CALENDAR]:
        raise UsageError(f"--by: every row has its period already; leave {timed[0]} out, and choose with --grain")
    return query


def _to_file(store: Store, settings: Settings, path: Path, query: Query, given: Options) -> str:
    """Write a file, and say what is in it."""
    if path.suffix.lower() == ".lsk":
        from ..sketches.fleet.snapshot import write_snapshot

        return f"{write_snapshot(store, path):,} bytes"
    if path.suffix.lower() == ".om":
        from ..exporters.prometheus.backfill import write_openmetrics

        labels = dict(map(_label, given.get("label", ())))
        with store.read() as tx:
            return f"{write_openmetrics(tx, settings, path, query.since, query.until, labels):,} samples"
    return _write_records(store, path, query.joining(given["episodes"]), given)


def _label(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise UsageError(f"--label: {text!r} has no value; write it like job=web")
    return name.strip(), value.strip()


def _write_records(store: Store, path: Path, query: Query, given: Options) -> str:
    from ..config.atomic_write import atomic_write
    from ..exporters.files.records import Records

    if path.suffix.lower() == ".parquet":
        from ..exporters.files.parquet import write_parquet as write
    else:
        from ..exporters.files.jsonl import write_jsonl as write

    if "by" not in given:
        query = replace(query, by=("host", "source", *DATASETS[query.dataset].rollups[-1]))
    grain = given.get("grain", "hour")
    with store.read() as tx:
        records = Records(tx, query, grain, with_visitors="with_visitors" in given)
        with atomic_write(path) as file:
            write(records, file)
    tell(records.notes)
    return f"{records.count:,} rows of {query.dataset} by {', '.join((grain, *query.by))}"


def _to_postgresql(store: Store, address: str, query: Query, given: Options) -> str:
    from ..exporters.postgresql.episodes import upsert_episodes
    from ..exporters.postgresql.export import Target, export_reports
    from ..exporters.postgresql.reports import Report, usual_groupings

    chosen = "dataset" in given or "by" in given
    with store.read() as tx:
        datasets = [query.dataset] if chosen else [name for name in DATASETS if tx.rollups(name)]
    if not datasets:
        return f"{store.path} holds no lines yet, so there is nothing to export."
    queries = [
        replace(query, dataset=dataset, by=by).joining(given["episodes"])
        for dataset in datasets
        for by in ([query.by] if "by" in given else usual_groupings(dataset))
    ]
    reports = [
        Report(each, grain)
        for each in queries
        # Without the user's file, what was joined in from it would be blanked.
        if "by" in given or given["episodes"] or each.lookups.keys().isdisjoint(each.by)
        for grain in ([given["grain"]] if "grain" in given else _GRAINS)
    ]
    target = Target(address, given.get("schema", "logsketch"), "rebuild" in given)
    episodes = by_id(given["episodes"]) if any(each.lookups for each in queries) else {}
    done = export_reports(store, target, reports, [partial(upsert_episodes, episodes)] if episodes else [], int(time()))
    if not done.tables:
        return f"The report tables in the schema {target.schema} are up to date."
    return f"Wrote {done.rows:,} rows to {done.tables} tables in the schema {target.schema}."
