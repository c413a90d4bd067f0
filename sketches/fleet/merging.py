"""Merging one source, whichever kind it is: a snapshot, another store's folder, or a peer."""

from pathlib import Path
from tempfile import TemporaryFile

from ...config.errors import LogsketchError, UsageError
from ...config.fleet import Peer
from ...config.settings import Settings
from ..store import database
from ..store.store import Store, StoreError
from .conflicts import ConflictResolutions
from .pull import Pull
from .receiving import Receipt, Receiver, Rehearsal
from .remote import fetched
from .snapshot import write_backup


def merge_source(
    store: Store, settings: Settings, source: Path | Peer, rehearsal: Rehearsal | None = None, workers: int = 1
) -> Receipt:
    """Raises an error that names the source if none of it can be merged; the receipt says so of single hosts.

    Conflicts are resolved as they were in the `rehearsal`.
    """
    receiver = Receiver(store, settings, _name(source), rehearsal, workers)
    _deliver(source, receiver)
    return receiver.receipt


def rehearse(store: Store, settings: Settings, source: Path | Peer, resolutions: ConflictResolutions) -> Rehearsal:
    rehearsal = Rehearsal(store, settings, resolutions)
    _deliver(source, rehearsal)
    return rehearsal


def _name(source: Path | Peer) -> str:
    return source.url if isinstance(source, Peer) else str(source)


def _deliver(source: Path | Peer, receiver: Receiver) -> None:
    try:
        if isinstance(source, Peer):
            pull = Pull(receiver)
            while ask := pull.next_ask():
                with fetched(source, ask, receiver.store.path) as page:
                    pull.take(page)
        elif source.is_dir() or source.name == database.FILE:
            _merge_store(receiver, source if source.is_dir() else source.parent)
        else:
            with source.open("rb") as file:
                if not file.seekable():
                    raise LogsketchError("a snapshot is read twice, so it cannot come from a pipe; save it first")
                receiver.receive(file)
    except (StoreError, UsageError):
        raise
    except LogsketchError as error:
        raise LogsketchError(f"{_name(source)}: {error}") from None
    except OSError as error:
        raise LogsketchError(f"{_name(source)}: {error.strerror}") from None


def _merge_store(receiver: Receiver, folder: Path) -> None:
    """Through a snapshot, so that the other store is read at one moment and gets the same checks."""
    with TemporaryFile(dir=receiver.store.path) as file:
        with Store.open(folder) as other:
            write_backup(other, file)
        receiver.receive(file)
