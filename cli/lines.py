"""`logsketch lines`."""

import sys
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import click

from ..config.load import find_settings
from ..config.text import printable
from ..sketches.query.request import parse_query
from .asking import tell
from .options import store_options


@click.command()
@click.argument("dataset", default="access", metavar="[access|app]")
@click.option("--where", multiple=True, metavar="A=X[,Y]", help="As in `query`, and on client, path, agent and so on.")
@click.option("--since", metavar="TIME", help="From this time: 2026-03-10T14:53, today, 24h.")
@click.option("--until", metavar="TIME", help="Up to, but not including, this time.")
@click.option("--timezone", metavar="ZONE", help="For times with no offset [default: the configuration's].")
@click.option("--limit", type=click.IntRange(0), default=20, metavar="N", help="The first N events; 0 for all [20].")
@store_options
def lines(timezone: str | None, limit: int, config: Path | None, store: Path | None, **options: Any) -> None:
    """Print the events behind a figure as they were logged, oldest first.

    \b
    Examples:
      logsketch lines --where status=503 --since 2026-03-10T14:53 --until 2026-03-10T15:05
      logsketch lines app --where level=ERROR --since 1h --limit 0
      logsketch lines --where client=203.0.113.7 --since today
    """
    from ..tailer.reread.lines import find_lines

    settings = find_settings(config, store)
    query = parse_query(**options, timezone=timezone or settings.timezone)
    notes: list[str] = []
    terminal, found = sys.stdout.isatty(), False
    with closing(find_lines(settings, replace(query, private=True), limit and limit + 1, notes)) as events:
        for event in islice(events, limit or None):
            sys.stdout.buffer.write((_harmless(event) if terminal else event) + b"\n")
            found = True
        if next(events, None) is not None:
            notes.append(f"There are more than {limit:,}. --limit 0 gives all.")
    sys.stdout.flush()
    tell(notes + ["Nothing matches."] * (not found))


def _harmless(event: bytes) -> bytes:
    text = event.decode(errors="backslashreplace")
    return "\n".join(
        "\t".join(map(printable, line.removesuffix("\r").split("\t"))) for line in text.split("\n")
    ).encode()
