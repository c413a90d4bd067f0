"""`logsketch rebuild`."""

import sys
from typing import Any

import click

from ..config.errors import LogsketchError
from ..config.text import counted
from ..sketches.query.request import parse_query
from .asking import tell
from .confirm import confirm_options, confirmed
from .reading import reading_options, reading_settings


@click.command()
@reading_options
@click.option("--source", metavar="NAME", help="Only this source [default: all].")
@click.option("--since", metavar="TIME", help="From this time, as the store has the events now: 2026-03, 7d.")
@click.option("--until", metavar="TIME", help="Up to, but not including, this time.")
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Processes [default: one a core, up to 8].")
@confirm_options
def rebuild(
    source: str | None,
    host: str | None,
    since: str | None,
    until: str | None,
    workers: int | None,
    dry_run: bool,
    yes: bool,
    **options: Any,
) -> None:
    """Read a range again with today's configuration, and replace it.

    Only hours whose lines are all still on disk are replaced. A PATH says where logs have moved to, and --host picks
    the lines that were read for that host. A daemon may be running on the same store.

    \b
    Examples:
      logsketch rebuild --dry-run
      logsketch rebuild --source shop --since 2026-03 --until 2026-04
      logsketch rebuild /srv/archive --source app --timezone Europe/Berlin
    """
    from ..sketches.pool import usual_workers
    from ..sketches.store.catchup import catch_up
    from ..tailer.ledger.index import window_of
    from ..tailer.reading.totals import Warnings
    from ..tailer.reread.rebuild import Rebuild
    from ..tailer.reread.rebuild_plan import Scope

    settings = reading_settings(**options)
    asked = parse_query(since=since, until=until, timezone=settings.timezone)
    given = {"type": options["log_type"], "format": options["log_format"], "timezone": options["timezone"]}
    scope = Scope(window_of(asked.since, asked.until), source, host)
    with Rebuild(settings, scope, {key: value for key, value in given.items() if value}, workers) as job:
        with click.progressbar(length=1000, label="Reading", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
            job.read(lambda count, total: bar.update(round(1000 * count / total)))
        Warnings().show(job.totals)
        tell([*job.plan.problems, *job.plan.kept(asked.zone)])
        if not job.rebuilt:
            if not dry_run:
                job.commit()
            if job.plan.problems or any(choice.kept for choice in job.plan.choices.values()):
                raise LogsketchError("nothing can be rebuilt. If the logs have moved, name their folder")
            tell(["This store has read no events in that range."])
            return
        if not confirmed(list(job.changes(asked.zone)), dry_run=dry_run, yes=yes):
            return
        job.commit()
    catch_up(settings, workers or usual_workers())
    tell([f"Rebuilt {counted(job.totals.accepted, 'event')}."])
