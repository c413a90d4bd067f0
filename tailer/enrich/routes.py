"""Finishing a route. The scanner has replaced the usual ids; what is rarer or harder is done here, once a value."""

import re
from collections.abc import Callable, Sequence

from ...config.sources import RouteRule
from ...sketches.events import Value
from .masking import FOLDERS, ID, is_only_words, without_addresses, without_names, without_query, without_tokens

_BUNDLE_HASH = re.compile(r"(?<=\w[-.])(?=[\w-]{1,7}[A-Z]|[A-Za-z_-]*\d[\d_-]*[A-Za-z])[\w-]{8}(?=\.(?:m?js|css)\b)")
_REST_OF_ID = re.compile(r"\{id\}(?:(?::|%3[aA])\d+)+Z?")
"""An address's port, or a date's minutes and seconds."""
_NEEDS_MASKING = re.compile(rf"[^a-z0-9/.{{}}_-]|\d[-_]*[a-z]|/(?:{FOLDERS}|remote\.php)/(?!\{{id\}}(?:/|$))")
_LONG_WORD = re.compile(r"[^a-z0-9][a-z0-9]{20}")
"""Most routes have neither, and are spared the rest."""


def _masked(route: str) -> str:
    route = without_names(without_addresses(without_query(route)))
    route = _BUNDLE_HASH.sub(lambda found: found[0] if is_only_words(found[0]) else ID, route)
    return _REST_OF_ID.sub(ID, without_tokens(route))


def router(rules: Sequence[RouteRule]) -> Callable[[str], Value]:
    """The function that masks a route, and then applies the first of the user's rules that is found in it."""
    compiled = [(re.compile(rule.pattern), rule.route) for rule in rules]

    def interpret(value: str) -> Value:
        route = _masked(value) if _NEEDS_MASKING.search(value) or _LONG_WORD.search("/" + value) else value
        for pattern, template in compiled:
            if found := pattern.search(route):
                return found.expand(template)
        return route or None

    return interpret
