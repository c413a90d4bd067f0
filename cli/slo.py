"""`logsketch slo`."""

import csv
import json
import sys
from pathlib import Path
from time import time
from typing import Any

import click

from ..config.errors import UsageError
from ..config.load import find_settings
from ..exporters.text.terminal import aligned, amount
from ..sketches.objectives import FIGURES, attainments
from ..sketches.query import calendar
from ..sketches.query.figures import Row
from ..sketches.query.request import parse_query
from ..sketches.store.store import Store
from .asking import tell
from .options import store_options


@click.command()
@click.option("--since", metavar="TIME", help="From this time [default: 30 days before the end].")
@click.option("--until", metavar="TIME", help="Up to, but not including, this time [default: the newest request].")
@click.option("--where", multiple=True, metavar="A=X[,Y]", help="Narrow every objective, such as to one host.")
@click.option("--timezone", metavar="ZONE", help="For times with no offset [default: the configuration's].")
@click.option("--output", type=click.Choice(["table", "json", "csv"]), default="table", help="The form of the result.")
@store_options
def slo(output: str, config: Path | None, store: Path | None, timezone: str | None, **options: Any) -> None:
    """Show each objective's attainment and remaining error budget, over all hosts in the store.

    \b
    logsketch slo --since 2026-03 --until 2026-04
    logsketch slo --since 7d --where host=web1 --output json
    """
    settings = find_settings(config, store)
    if not settings.objectives:
        raise UsageError(
            "the configuration has no objective; name it with --config, or add one such as:\n\n"
            '[[slo]]\nname = "checkout"\nwhere = ["route=/checkout"]\nunder = "500ms"\ntarget = 0.995'
        )
    query = parse_query(timezone=timezone or settings.timezone, **options)
    with Store.open(settings.store) as opened, opened.read() as tx:
        rows, (since, until) = attainments(tx, settings, query, int(time()))
    if output == "json":
        click.echo(json.dumps(rows))
    elif output == "csv":
        csv.writer(sys.stdout).writerows([("slo", *FIGURES), *(row.values() for row in rows)])
    else:
        heads = ["slo", "target", "requests", "good", "attainment", "budget left"]
        click.echo("\n".join(aligned([heads, *map(_texts, rows)], 1)))
    tell([f"From {calendar.show(since, query.zone)} until {calendar.show(until, query.zone)}."])


def _texts(row: Row) -> list[str]:
    def percent(name: str, digits: int) -> str:
        if row[name] is None:
            return "-"
        value, low, high = (f"{row[name + bound]:.{digits}%}" for bound in ("", "_low", "_high"))
        return value if low == high else f"{value} ({low} to {high})"

    good = "~" * (row["good_low"] != row["good_high"]) + amount(None, row["good"])
    target = f"{float(row['target'] or 0) * 100:.10g}%"
    return [
        str(row["slo"]),
        target,
        amount(None, row["requests"]),
        good,
        percent("attainment", 3),
        percent("budget_remaining", 1),
    ]
