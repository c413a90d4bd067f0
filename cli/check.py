"""`logsketch check`: try the configuration on the real files."""

import glob
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from ..config.datasets import quantity
from ..config.errors import LogsketchError, UsageError
from ..config.load import SYSTEM_CONFIG
from ..config.settings import Settings
from ..config.sources import LogType, Source
from ..config.text import counted, printable
from ..sketches.events import MISSING, Events
from ..tailer.discover.advice import access_advice, own_site_advice, podcast_advice, recorded_by
from ..tailer.files.finding import GIVEN, NOTHING_THERE, Finder
from ..tailer.formats.hints import UnreadDuration
from ..tailer.formats.stock import ACCESS_TYPES, guess_type
from .reading import reading_options, reading_settings

if TYPE_CHECKING:
    from ..tailer.discover.trial import Trial

_SHOWN = 5
"""How many of a source's files are listed, beside those with a problem."""
_UNITS = {"duration": " s", "size": " bytes"}


@click.command()
@reading_options
def check(paths: tuple[Path, ...], **options: Any) -> None:
    """Try the configuration on the real files. Nothing is changed.

    For each source it shows the files found, the share of sampled lines that parse, one line as parsed, and what the
    format lacks. With PATHs it tries those instead. The exit status is 1 if the daemon would miss something.

    \b
    Examples:
      sudo logsketch check
      logsketch check shop.log --format '%d %-5p [%t] %c - %m%n'
    """
    from ..tailer.discover.trial import ABSENT, try_absent, try_file
    from ..tailer.parsing import Parsers

    settings = reading_settings(paths, **options)
    if not settings.sources and not settings.peers:
        raise UsageError("there is nothing to check; give a PATH or --config, or write a configuration: logsketch init")
    problems, notes = _beyond_the_logs(settings, options["config"], options["store"])
    parsers, finder = Parsers(settings), Finder(settings)
    trials: dict[str, tuple[Source, list[Trial]]] = {}
    for pattern, configured in finder.patterns:
        files = list(finder.files(pattern, problems.append)) if pattern != Path("-") else [pattern]
        for path in files or [pattern]:
            source = finder.source_of(path, configured)
            tried = try_file(path, source, parsers) if files else [try_absent(pattern)]
            trials.setdefault(source.name, (source, []))[1].extend(tried)
    for _, tried in trials.values():
        # Folders of rotated files are made at the first rotation.
        if any(trial.parser for trial in tried):
            tried[:] = [
                trial for trial in tried if not (glob.has_magic(trial.name) and trial.problem == NOTHING_THERE[0])
            ]
    if trials and all(trial.state == ABSENT for _, tried in trials.values() for trial in tried):
        problems.append("there is no log to read yet")
    for source, tried in trials.values():
        click.echo("\n".join(map(printable, _report(source, tried, settings))) + "\n")
    for note in notes:
        click.echo(f"note: {printable(note)}")
    for problem in problems:
        click.echo(f"PROBLEM: {printable(problem)}")
    if count := len(problems) + sum(trial.problem is not None for _, tried in trials.values() for trial in tried):
        raise LogsketchError(f"found {counted(count, 'problem')}")
    click.echo("No problems found.")


def _beyond_the_logs(settings: Settings, config: Path | None, folder: Path | None) -> tuple[list[str], list[str]]:
    """Open all else that the daemon would, and give problems and notes. A mistake in the configuration is raised."""
    from ..exporters.web.guard import tls_context
    from ..sketches.objectives import indicators
    from ..sketches.store import parameters
    from ..sketches.store.database import FILE
    from ..sketches.store.store import Store
    from ..systemd.install import is_out_of_date
    from ..tailer.reading.pending import Pending
    from ..tailer.reread.today import outdated

    problems, notes = [], []
    tls_context(settings.http)
    settings.http.secret()
    indicators(settings)
    for peer in settings.peers:
        peer.secret()
    Pending(settings)
    wanted = parameters.required_parameters(settings)
    if os.access(settings.store / FILE, os.R_OK):
        with Store.open(settings.store) as store, store.read() as tx:
            notes = outdated(tx, settings, config, folder)
            if differing := parameters.disagreement(tx.sketch_parameters(), wanted):
                problems.append(f"the store was made with {differing[0]}, but the configuration has {differing[1]}")
    is_the_services = (config or SYSTEM_CONFIG) == SYSTEM_CONFIG and all(
        each.name != GIVEN for each in settings.sources
    )
    if is_the_services and is_out_of_date(SYSTEM_CONFIG, settings):
        problems.append("the service's sandbox does not fit this configuration; run `sudo logsketch service install`")
    return problems, notes


def _report(source: Source, trials: list["Trial"], settings: Settings) -> Iterator[str]:
    yield source.name
    unlisted = [trial for trial in trials if not trial.problem][:-_SHOWN]
    if unlisted:
        yield f"  {len(unlisted):,} more files, all readable"
    for trial in trials:
        if trial not in unlisted:
            yield from _file_report(trial)
    latest = max((trial for trial in trials if trial.accepted), key=lambda trial: trial.latest.times[-1], default=None)
    if latest:
        yield f"  as parsed: {_last_event(latest.latest)}"
    yield from (f"  note: {note}" for note in _notes(source, latest, settings))


def _file_report(trial: "Trial") -> Iterator[str]:
    if trial.parser is None:
        yield f"  {trial.name}: {f'PROBLEM: {trial.problem}' if trial.problem else trial.state}"
        return
    tried = trial.accepted + trial.rejects.total()
    share = 1000 * trial.accepted // max(tried, 1) / 10  # Rounded down, so that 100% means all.
    yield f"  {trial.name}: {trial.parser.description}; {share:g}% of {tried:,} sampled lines parse"
    if trial.rejects:
        yield f"    rejected: {', '.join(f'{count:,} {reason}' for reason, count in trial.rejects.most_common())}"
    for number, part in enumerate(trial.parts):
        for reject in part.samples[:1]:
            place = "near the end" if number else f"line {reject.line}"
            yield f"    {place}, column {reject.column}: expected {reject.expected or reject.reason}: {reject.text}"
    if trial.problem:
        yield f"    PROBLEM: {trial.problem}"


def _last_event(events: Events) -> str:
    last = events.take(slice(-1, None))
    words = [datetime.fromtimestamp(int(last.times[0]), UTC).isoformat()]
    values = {name: column.tolist()[0] for name, column in last.dimensions.items() if name not in ("source", "message")}
    words += [f"{name}={value}" for name, value in values.items() if value is not None]
    measures = {name: int(column[0]) for name, column in last.measures.items() if column[0] != MISSING}
    return " ".join(
        words + [f"{name}={n / quantity(name).scale:.15g}{_UNITS.get(name, '')}" for name, n in measures.items()]
    )


def _notes(source: Source, latest: "Trial | None", settings: Settings) -> list[str]:
    """What the newest lines lack, unless the format has it already and only they do not."""
    parser = latest and latest.parser
    is_access = parser.dataset == "access" if parser else source.type in ACCESS_TYPES and source.format
    notes = list(parser.hints) if parser else []
    if is_access:
        recorded = latest.recorded if latest else set()
        recorded = recorded.union(*(recorded_by(text, source.type) for text in source.formats))
        if any(isinstance(note, UnreadDuration) for note in notes):
            recorded.add("duration")  # The server need not change.
        kind = cast(LogType | None, source.type or (guess_type(source.formats[0]) if source.formats else None))
        kind = "json" if parser and parser.description.startswith("json") else kind
        notes += access_advice(recorded, kind)
        notes += own_site_advice(latest.latest) if latest else []
        notes += podcast_advice(recorded, kind) if settings.podcast else []
    return notes
