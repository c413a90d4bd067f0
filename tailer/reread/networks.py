"""The `asn` dimension: whose network a client is in."""

from dataclasses import replace
from functools import lru_cache

import maxminddb
import numpy as np

from ...config.errors import UsageError
from ...config.settings import Settings
from ...sketches.events import Column, Events, Value
from ..enrich.countries import open_database


class Networks:
    def __init__(self, settings: Settings) -> None:
        self._path = path = settings.enrich.asn
        if path is None:
            raise UsageError("asn needs an ASN database in MaxMind's format; name it as `asn` in [enrich]")
        self._database = open_database(path)
        self._name = lru_cache(1 << 16)(self._look_up)

    def add_to(self, events: Events) -> Events:
        clients = events.dimension("client")
        used, codes = np.unique(clients.codes, return_inverse=True)
        names = Column.of([self._name(clients.values[code]) for code in used.tolist()])
        return replace(events, dimensions=events.dimensions | {"asn": names.take(codes)})

    def _look_up(self, client: Value) -> Value:
        try:
            found = self._database.get(client or "")
        except ValueError:  # A host name, or IPv6 in a database of IPv4.
            return None
        except maxminddb.InvalidDatabaseError as error:
            raise UsageError(f"{self._path}: the database is damaged ({error})") from None
        if not isinstance(found, dict):
            return None
        if "autonomous_system_number" not in found:
            raise UsageError(f"{self._path}: its records have no autonomous_system_number; use an ASN database")
        return f"AS{found['autonomous_system_number']!s} {found.get('autonomous_system_organization', '')!s}".strip()
