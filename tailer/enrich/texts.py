"""The text of the templates that were read since the last commit."""

from collections.abc import Iterable

import msgspec

from ...config.messages import Messages
from ...sketches.messages import texts
from ...sketches.messages.template import Template
from ...sketches.store.store import WriteTransaction
from .messages import template_of

_EVENTS_IN_A_TEMPLATE = 20
"""By the memory that they take."""
_MOST_MESSAGES, _MOST_TEMPLATES = 1 << 15, 1 << 11
"""So many are remembered, because the same messages come again in every block, and merging one is slow."""


class TextCollector:
    def __init__(self, messages: Messages) -> None:
        self._keep_text = messages.keep_text
        self._templates: dict[str, Template] = {}
        """By their fingerprints."""
        self._merged: dict[str, str] = {}
        """The fingerprints of messages that are already part of `_templates`."""
        self._read: set[str] = set()
        """The fingerprints that were read since the last commit."""

    @property
    def weight(self) -> int:
        return _EVENTS_IN_A_TEMPLATE * len(self._read)

    def add(self, messages: Iterable[str]) -> None:
        """Take messages as the scanner has masked them."""
        if len(self._merged) > _MOST_MESSAGES:
            self._merged = {}
        for message in messages:
            if message not in self._merged:
                self._merged[message] = self._merge(template_of(message))
            self._read.add(self._merged[message])

    def pack(self) -> list[bytes]:
        return [msgspec.msgpack.encode(self._templates[key]) for key in self._read]

    def add_packed(self, parts: Iterable[bytes]) -> None:
        self._read.update(self._merge(msgspec.msgpack.decode(part, type=Template)) for part in parts)

    def commit(self, tx: WriteTransaction, now: float, *, counters: bool = False) -> None:
        texts.save(tx, {key: self._templates[key] for key in sorted(self._read)}, self._keep_text, now)

    def clear(self) -> None:
        self._read = set()
        if len(self._templates) > _MOST_TEMPLATES:
            self._templates, self._merged = {}, {}

    def _merge(self, template: Template) -> str:
        key = template.fingerprint
        self._templates[key] = template.merged(self._templates.get(key, template))
        return key
