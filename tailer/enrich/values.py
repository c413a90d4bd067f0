"""From a field's raw bytes to the values of its dimensions."""

import re
from collections.abc import Callable, Mapping, Sequence

from ...config.sources import RouteRule
from ...config.text import printable
from ...sketches.events import Value

Interpret = Callable[[str], Value]

_ESCAPE = re.compile(rb'\\(?:x([0-9a-fA-F]{2})|(["\\/]))|((?:\\u[0-9a-fA-F]{4})+)')
_HOST = re.compile(r"[\w.-]+|\[[0-9a-f:.]+\]")
_LEVELS = {
    "TRACE": "TRACE FINER FINEST VERBOSE TRACE1 TRACE2 TRACE3 TRACE4 TRACE5 TRACE6 TRACE7 TRACE8",
    "DEBUG": "DEBUG FINE CONFIG 7",
    "INFO": "INFO INFORMATION INFORMATIONAL 6",
    "NOTICE": "NOTICE 5",
    "WARN": "WARN WARNING 4",
    "ERROR": "ERROR ERR SEVERE 3",
    "FATAL": "FATAL CRIT CRITICAL ALERT EMERG EMERGENCY 2 1 0",
}
_LEVEL_OF = {word: level for level, words in _LEVELS.items() for word in words.split()}


def _unescape(escape: re.Match[bytes]) -> bytes:
    if escape[3]:
        return bytes.fromhex(escape[3].replace(b"\\u", b"").decode()).decode("utf-16-be", "replace").encode()
    return escape[2] or bytes.fromhex(escape[1].decode())


def text(raw: bytes, escaped: bool) -> str:
    """What was logged, with the escapes of Apache, Tomcat and JSON undone, and all that is not printable escaped."""
    unescaped = _ESCAPE.sub(_unescape, raw) if escaped and b"\\" in raw else raw
    return printable(unescaped.decode(errors="backslashreplace"))


def plain(value: str) -> Value:
    return value


def without_query(value: str) -> Value:
    """A field of the user's choice, which may be a URL."""
    return re.sub(r"(?<=://)[^/@]*@|[?#].*|;\w+=.*" if "/" in value else r"\?\S*=.*", "", value) or None


def status(value: str) -> Value:
    return value if "100" <= value <= "999" else None


def host(value: str) -> Value:
    """A host name in lower case, without its port."""
    name = re.sub(r"\.?(:\d*)?$", "", value.lower(), count=1)
    return name if _HOST.fullmatch(name) else None


def level(own_words: Mapping[str, str]) -> Interpret:
    return lambda value: own_words.get(value.upper()) or _LEVEL_OF.get(value.upper(), value.upper())


def route(rules: Sequence[RouteRule]) -> Interpret:
    compiled = [(re.compile(rule.pattern), rule.route) for rule in rules]

    def interpret(value: str) -> Value:
        for pattern, template in compiled:
            if found := pattern.search(value):
                return found.expand(template)
        return value or None

    return interpret
