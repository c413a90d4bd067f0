"""What `query` and `histogram` share: the options that choose events."""

from collections.abc import Sequence

import click

from ..config.text import printable
from .options import Command, store_options

_OPTIONS = (
    click.option(
        "--where",
        multiple=True,
        metavar="A=X[,Y]",
        help="Keep these values; A!=X drops them, and A~REGEX and A!~REGEX match patterns. Repeatable.",
    ),
    click.option("--since", metavar="TIME", help="From this time: 2026-03, 2026-03-10T12:00, today, 24h, 7d."),
    click.option("--until", metavar="TIME", help="Up to, but not including, this time."),
    click.option(
        "--timezone", metavar="ZONE", help="For days, months and times with no offset [default: the configuration's]."
    ),
    click.option("--quantiles", metavar="Q,Q", help="Quantiles to give, such as 0.5,0.99."),
)


def filter_options(command: Command) -> Command:
    command = store_options(command)
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def tell(notes: Sequence[str]) -> None:
    for note in notes:
        click.echo(printable(note), err=True)
