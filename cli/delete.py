"""`logsketch delete`."""

from pathlib import Path

import click
from msgspec.structs import replace

from ..config.errors import UsageError
from ..config.load import find_settings
from ..sketches.mending.deleting import Deletion
from ..sketches.pool import usual_workers
from ..sketches.query.request import parse_query
from ..sketches.store.catchup import catch_up
from ..sketches.store.store import Store
from .asking import tell
from .confirm import confirm_options, confirmed
from .options import store_options


@click.command()
@click.option("--where", multiple=True, metavar="A=X[,Y]", help="Only this host or source. Repeatable.")
@click.option("--since", metavar="TIME", help="From this hour: 2026-03, 2026-03-10T12:00.")
@click.option("--until", metavar="TIME", help="Up to, but not including, this hour.")
@click.option("--timezone", metavar="ZONE", help="For times with no offset [default: the configuration's].")
@store_options
@confirm_options
def delete(
    where: tuple[str, ...],
    since: str | None,
    until: str | None,
    timezone: str | None,
    config: Path | None,
    store: Path | None,
    dry_run: bool,
    yes: bool,
) -> None:
    """Remove the events of a range, a source or a host, here and on the hubs that pull from here.

    \b
    logsketch delete --since 2026-03-10T12:00 --until 2026-03-10T15:00
    logsketch delete --where source=loadtest
    logsketch delete --where host=web1 --until 2025
    """
    settings = replace(find_settings(config, store), sources=())
    query = parse_query(where=where, since=since, until=until, timezone=timezone or settings.timezone)
    if not (where or since or until):
        raise UsageError("say what to delete, with --since, --until or --where")
    if others := [each.dimension for each in query.where if each.dimension not in ("host", "source")]:
        raise UsageError(
            f"--where: events can be deleted by host and source, not by {others[0]}; `logsketch redact` removes a value"
        )
    with Store.open(settings.store) as opened, opened.read() as tx:
        deletion = Deletion(tx, query)
    if confirmed(deletion.changes, dry_run=dry_run, yes=yes):
        with Store.create(settings) as opened:
            deletion.carry_out(opened, settings)
        catch_up(settings, usual_workers())
        tell(["Deleted."])
