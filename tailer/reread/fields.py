"""Having the scanner extract just the fields that a question needs."""

from collections.abc import Iterable

from ...config.settings import Settings
from ...sketches.events import Events
from ..parsing import Parsers


class Fields:
    """Has the scanner extract no more than a question needs, and adds what it cannot."""

    def __init__(self, settings: Settings, names: Iterable[str], *, spans: bool = False) -> None:
        names, self._networks = set(names), None
        if "asn" in names:
            from .networks import Networks

            names, self._networks = names - {"asn"} | {"client"}, Networks(settings)
        self.parsers = Parsers(settings, only=names, spans=spans)

    def completed(self, events: Events) -> Events:
        return self._networks.add_to(events) if self._networks else events
