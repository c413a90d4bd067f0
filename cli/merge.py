"""`logsketch merge`."""

from collections import Counter
from pathlib import Path

import click
from msgspec.structs import replace

from ..config.errors import LogsketchError, UsageError
from ..config.fleet import Peer
from ..config.load import find_settings
from ..config.settings import Settings
from ..sketches.fleet import hosts
from ..sketches.fleet.conflicts import ConflictResolutions
from ..sketches.fleet.merging import merge_source, rehearse
from ..sketches.fleet.receiving import Receipt, Rehearsal
from ..sketches.heap import keep_freed_memory
from ..sketches.pool import usual_workers
from ..sketches.store.catchup import catch_up
from ..sketches.store.counting import count_events, describe
from ..sketches.store.database import FILE
from ..sketches.store.replication import ALL, rows_after
from ..sketches.store.store import Store
from .asking import tell
from .confirm import confirm_options, confirmed
from .options import store_options

_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("sources", nargs=-1, metavar="SOURCE...")
@store_options
@click.option("--token-file", type=_FILE, metavar="FILE", help="The token for URLs [default: the [[peer]]'s].")
@click.option("--ca-file", type=_FILE, metavar="FILE", help="The certificates to trust [default: the system's].")
@click.option("--replace", "replaced", multiple=True, metavar="HOST", help="Where they conflict, take SOURCE's HOST.")
@click.option("--keep-both", multiple=True, metavar="HOST=NAME", help="Likewise, but keep this store's HOST as NAME.")
@click.option("--forget", multiple=True, metavar="HOST", help="Remove a merged HOST, and never merge it again.")
@confirm_options
def merge(
    sources: tuple[str, ...],
    config: Path | None,
    store: Path | None,
    token_file: Path | None,
    ca_file: Path | None,
    replaced: tuple[str, ...],
    keep_both: tuple[str, ...],
    forget: tuple[str, ...],
    dry_run: bool,
    yes: bool,
) -> None:
    """Bring in other hosts' snapshots, store folders or URLs. However often a line arrives, it counts once.

    \b
    logsketch merge --store fleet web1.lsk web2.lsk
    logsketch merge --token-file token https://web3.example.org:10180
    logsketch merge --forget web1
    """
    settings = find_settings(config, store)
    resolutions = _resolutions(replaced, keep_both)
    if not sources and (replaced or not (forget or keep_both)):
        raise UsageError("name a SOURCE: a .lsk snapshot, a store's folder, or a daemon's URL")
    if resolutions and len(sources) > 1:
        raise UsageError("--replace and --keep-both take a host from one SOURCE; merge the others by themselves")
    places = [_place(source, settings, token_file, ca_file) for source in sources]
    if forget or not sources:
        Store.open(settings.store).close()  # A mistyped folder is not to become a store.
    # Without its sources, since a store that is opened to read logs goes on from a backup that is waiting in it.
    merging = replace(settings, sources=())
    changes, rehearsal = [], None
    if (forget or resolutions) and (settings.store / FILE).exists():
        with Store.open(settings.store) as opened:
            changes = [_forgetting(opened, host) for host in forget]
            if resolutions and places:
                rehearsal = rehearse(opened, settings, places[0], resolutions)
                changes += rehearsal.losses()
    if not confirmed(changes or ["Nothing would be removed."] * dry_run, dry_run=dry_run, yes=yes):
        return
    keep_freed_memory()
    with Store.create(merging) as opened:
        for host in forget:
            hosts.forget(opened, host)
            tell([f"{host}: forgotten"])
        if not sources:
            _rename(opened, resolutions)
        failures = sum(not _merge(opened, settings, *pair, rehearsal) for pair in zip(sources, places, strict=True))
    catch_up(merging, usual_workers())
    if failures:
        raise SystemExit(1)


def _resolutions(replaced: tuple[str, ...], keep_both: tuple[str, ...]) -> ConflictResolutions:
    resolutions: dict[str, str | None] = dict.fromkeys(replaced)
    for pair in keep_both:
        host, _, name = pair.partition("=")
        if not name or name == host or not name.isprintable() or host in resolutions:
            raise UsageError(f"--keep-both: give each host once, with a new name, like {host}={host}-old")
        resolutions[host] = name
    return resolutions


def _forgetting(store: Store, host: str) -> str:
    with store.read() as tx:
        rows = [row for origin in hosts.merged_origins(tx, host, "--forget") for row in rows_after(tx, origin.id, ALL)]
        return f"{host}: removes {describe(count_events(tx, rows)) or 'no events'}, and never merges it again"


def _rename(store: Store, names: ConflictResolutions) -> None:
    with hosts.merge_lock(store), store.write() as tx:
        for host, name in names.items():
            hosts.rename(tx, [origin.id for origin in hosts.merged_origins(tx, host, "--keep-both")], name or host)
    tell([f"{host}: its merged lines are now host {name}" for host, name in names.items()])


def _place(source: str, settings: Settings, token_file: Path | None, ca_file: Path | None) -> Path | Peer:
    if "://" not in source:
        return Path(source)
    try:
        peer = next((peer for peer in settings.peers if peer.url.rstrip("/") == source.rstrip("/")), Peer(url=source))
        trusted = ca_file if source.lower().startswith("https:") else None
        return replace(peer, token_file=token_file or peer.token_file, ca_file=trusted or peer.ca_file)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _merge(store: Store, settings: Settings, source: str, place: Path | Peer, rehearsal: Rehearsal | None) -> bool:
    """Whether all of a source was merged. One that fails does not keep the others out."""
    try:
        receipt = merge_source(store, settings, place, rehearsal, usual_workers())
    except UsageError:
        raise
    except LogsketchError as error:
        tell([f"Error: {error}"])
        return False
    missing = set(rehearsal.resolutions if rehearsal else ()) - {result.host for result in receipt.results.values()}
    errors = receipt.refusals + [f"it has no host {host!r}" for host in sorted(missing)]
    tell([f"{source}: {line}" for line in _account(receipt)] + [f"Error: {source}: {error}" for error in errors])
    return not errors


def _account(receipt: Receipt) -> list[str]:
    rows = Counter[str]()
    notes = []
    for result in receipt.results.values():
        notes += [f"{result.host}: {note}" for note in result.notes]
        if result.forgotten:
            notes.append(f"{result.host}: left out, since it was forgotten; --replace brings it back")
        elif result.rows or not result.refusal:
            rows[result.host] += result.rows
    merged = [f"{host}: {count:,} new rows" if count else f"{host}: nothing new" for host, count in rows.items()]
    return merged + notes if receipt.offers else ["it has no data yet"]
