"""`logsketch explain`."""

import json
import shlex
from typing import Any

import click

from .. import library
from ..config.text import printable
from ..exporters.text.explanation import as_json, commands, sentences
from .options import store_options


@click.command()
@click.argument("dataset", default="access", metavar="[access|app]")
@store_options
@click.option("--since", metavar="TIME", help="From this time [default: a day before --until].")
@click.option("--until", metavar="TIME", help="Up to this time [default: now].")
@click.option("--where", multiple=True, metavar="A=X[,Y]", help="Look only at these events, as for `query`.")
@click.option("--timezone", metavar="ZONE", help="For times with no offset [default: the configuration's].")
@click.option("--figure", metavar="errors|duration|count", help="[default: whichever changed most]")
@click.option("--output", type=click.Choice(["text", "json"]), default="text", help="The form of the result.")
def explain(output: str, **options: Any) -> None:
    """Say what changed in a range, when, and where.

    The range is compared with the same hours of earlier days and weeks.

    \b
    logsketch explain
    logsketch explain --since 7d --figure duration
    logsketch explain app --since yesterday --until today
    """
    found = library.explain(**options)
    if output == "json":
        click.echo(json.dumps(as_json(found)))
        return
    for sentence in sentences(found):
        click.echo(printable(sentence))
    if found.changed:
        place = [f" --{name} {shlex.quote(str(options[name]))}" for name in ("config", "store") if options[name]]
        click.echo("\nTo look closer:")
        for command in commands(found):
            click.echo(printable(f"  {command}{''.join(place)}"))
