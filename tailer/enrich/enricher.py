"""The tables of interned values and the files behind them, shared by all the logs of a process."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from ...config.errors import LogsketchError
from ...config.files import version_of
from ...config.settings import Settings
from ...sketches.events import Value
from ..scan.tables import Interner, ShapeInterner
from . import values
from .agents import Agent, known_words
from .countries import Countries
from .overrides import Overrides
from .routes import router

LONGEST_VALUE = 256
LONGEST_AGENT = 512
LONGEST_PATH = 1024

_INTERPRETERS = {
    "vhost": values.host,
    "referrer": values.host,
    "method": values.method,
    "protocol": values.protocol,
    "status": values.status,
    "logger": values.name,
    "exception": values.name,
    "origin": values.origin,
}

T = TypeVar("T")
log = logging.getLogger(__name__)


class _Watched(Generic[T]):
    """What was last read from a file. A faulty new version is reported, and the one before it stays in use."""

    def __init__(self, path: Path, read: Callable[[Path], T], until_it_exists: T | None = None) -> None:
        self._path, self._read, self._version = path, read, version_of(path)
        if self._version is None and until_it_exists is not None:
            log.warning("%s does not exist; it will be read when it does.", path)
            self.content: T = until_it_exists
        else:
            self.content = read(path)

    def refresh(self) -> bool:
        before, self._version = self._version, version_of(self._path)
        if self._version == before:
            return False
        try:
            self.content = self._read(self._path)
        except LogsketchError as error:
            log.warning("%s. Its last good version stays in use.", error)
            return False
        log.info("Read %s again.", self._path)
        return True


class Enricher:
    def __init__(self, settings: Settings) -> None:
        agents, geoip = settings.enrich.agents, settings.enrich.geoip
        self._overrides = _Watched(agents, Overrides, Overrides()) if agents else None
        self._countries = _Watched(geoip, Countries) if geoip else None
        self._routes = router(settings.routes)
        self._interners: dict[object, Interner] = {}
        # The user's table names agents exactly.
        describing = self._describe_agent, len(Agent._fields), LONGEST_AGENT
        self.agents = Interner(*describing) if agents else ShapeInterner(*describing, known_words)

    @property
    def countries(self) -> Countries | None:
        return self._countries.content if self._countries else None

    @property
    def overrides(self) -> Overrides:
        return self._overrides.content if self._overrides else Overrides()

    def refresh(self) -> None:
        if self._overrides and self._overrides.refresh():
            self.agents.clear()
        if self._countries:
            self._countries.refresh()

    def interner(self, name: str, escaped: bool, levels: Mapping[str, str]) -> Interner:
        """The table for a built-in dimension. `levels` has the layout's own words for levels."""
        if name == "level":
            return self._table((name, escaped, *levels.items()), values.level(levels), escaped)
        return self._table((name, escaped), self._routes if name == "route" else _INTERPRETERS[name], escaped)

    def messages(self, escaped: bool) -> Interner:
        """The table that gives each message's fingerprint, and then its text as the scanner has masked it."""
        from .messages import template_of

        def interpret(raw: bytes) -> tuple[Value, ...]:
            text = values.text(raw, escaped)
            return template_of(text).fingerprint, text

        if (key := ("message", escaped)) not in self._interners:
            self._interners[key] = Interner(interpret, 2, LONGEST_VALUE)
        return self._interners[key]

    def custom(self, escaped: bool, parameter: bool = False) -> Interner:
        """The table for the user's own dimensions, from fields or from parameters of the query string."""
        return self._table((escaped, parameter), values.parameter if parameter else values.custom, escaped)

    def _table(self, key: object, interpret: values.Interpret, escaped: bool) -> Interner:
        if key not in self._interners:
            self._interners[key] = Interner(lambda raw: (interpret(values.text(raw, escaped)),), 1, LONGEST_VALUE)
        return self._interners[key]

    def _describe_agent(self, raw: bytes) -> tuple[Value, ...]:
        return self.overrides.describe(values.text(raw, escaped=True))
