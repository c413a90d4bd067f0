"""`logsketch redact`."""

from pathlib import Path

import click
from msgspec.structs import replace

from ..config.errors import UsageError
from ..config.load import find_settings
from ..sketches.mending.redacting import Redacting
from ..sketches.pool import usual_workers
from ..sketches.query.request import parse_query
from ..sketches.store.catchup import catch_up
from ..sketches.store.store import Store
from .asking import tell
from .confirm import confirm_options, confirmed
from .options import store_options


@click.command()
@click.argument("dataset", type=click.Choice(["access", "app"]), default="access")
@click.option("--where", multiple=True, required=True, metavar="A=X[,Y]", help="The values; or A~REGEX for a pattern.")
@store_options
@confirm_options
def redact(
    dataset: str, where: tuple[str, ...], config: Path | None, store: Path | None, dry_run: bool, yes: bool
) -> None:
    """Replace values that should never have been stored by (removed): here, on hubs, and in later lines.

    \b
    logsketch redact --where route=/invite/ann-smith
    logsketch redact --where 'route~/invite/.*'
    logsketch redact app --where logger=com.example.Customer4711
    """
    settings = replace(find_settings(config, store), sources=())
    chosen, *others = parse_query(dataset, where=where).where
    if others or chosen.negated:
        raise UsageError("--where: name one dimension and the values to remove, like route=/a,/b or 'route~/a/.*'")
    with Store.open(settings.store) as opened, opened.read() as tx:
        redacting = Redacting(tx, dataset, chosen)
    if confirmed(redacting.changes, dry_run=dry_run, yes=yes):
        with Store.create(settings) as opened:
            redacting.carry_out(opened, settings)
        catch_up(settings, usual_workers())
        tell(["Redacted."])
