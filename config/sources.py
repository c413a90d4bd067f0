"""Which logs to read, and how to understand their lines."""

import re
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field

from .datasets import DATASETS, EVERYWHERE
from .section import Section
from .times import zone

LogType = Literal["apache", "tomcat", "tomcat9", "nginx", "apache-error", "nginx-error", "log4j", "json"]

MAX_NAMED_FIELDS = 12
MAX_TRUSTED_PROXIES = 256
PROXY_ADVICE = (
    "nearly all requests come from a few private addresses, so a proxy probably hides the visitors. Log its header: add"
    r' \"%{X-Forwarded-For}i\" to the end of the LogFormat (for nginx, "$http_x_forwarded_for"),'
    " and give the source that format"
)
_DISTINCT = "; distinct "
_LOGGED = ("access", "app")
"""The datasets that a source's own dimensions and measures can be part of."""
_BUILT_IN = {*EVERYWHERE, "bytes"}.union(
    *((*each.dimensions, *each.measures, each.count, each.distinct) for each in map(DATASETS.__getitem__, _LOGGED))
) - {"kind", "channel", "bot_kind", "origin", "message"}
"""The names that a source cannot take. With one of the five others, its own dimension replaces the built-in one."""


def names_distinct(visitor_definition: str) -> bool:
    """Whether a stored `Source.visitor_definition` is that of a source with `distinct`."""
    return _DISTINCT in visitor_definition


def bare_name(spelling: str) -> str:
    """A field's name without the format's marks: `X-Cache` for `%{X-Cache}o`, and `ssl_cipher` for `$ssl_cipher`."""
    return re.sub(r"^[%$].*\{(.*)\}.*$", r"\1", spelling).removeprefix("$")


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


class Duration(Section, frozen=True, kw_only=True):
    """Where a duration is: in a logged `field`, or in the one group of a `pattern` that is sought in the message."""

    unit: Literal["s", "ms", "us", "ns"]
    field: str | None = None
    pattern: str | None = None

    def __post_init__(self) -> None:
        if (self.field is None) == (self.pattern is None):
            raise ValueError("give either 'field' or 'pattern'")
        if self.pattern is not None and _compile(self.pattern).groups != 1:
            raise ValueError(r"the pattern needs exactly one group, around the number, like 'took (\d+) ms'")


class Source(Section, frozen=True, kw_only=True):
    """One `[[source]]`: files that share a name in the `source` dimension and a way of being read.

    A field is named as the format writes it (`%{X-Cache}o`, `%X{tenant}`), by its bare name, or by its JSON path.
    `?utm_campaign` names a parameter of the query string.
    """

    name: str
    paths: tuple[Path, ...]
    type: LogType | None = None
    format: str | tuple[str, ...] | None = None
    timezone: str | None = None
    vhost: str | None = None
    """For lines that name no virtual host."""
    host_from: str | None = None
    """Where other hosts' lines have their `host`: `envelope`, or a pattern whose one group finds it in the path."""
    dimensions: Annotated[dict[str, str], Meta(max_length=MAX_NAMED_FIELDS)] = field(default_factory=dict)
    measures: Annotated[dict[str, str], Meta(max_length=MAX_NAMED_FIELDS)] = field(default_factory=dict)
    duration: Duration | None = None
    visitor: str | None = None
    """The field that tells visitors apart in an access log, instead of their address and agent."""
    forwarded: str | None = None
    """The header in which proxies pass on the client's address, if it is none of the usual ones."""
    trusted_proxies: Annotated[tuple[str, ...], Meta(max_length=MAX_TRUSTED_PROXIES)] = ()
    distinct: str | None = None
    """The field whose distinct values an application log counts, instead of the thread."""

    def __post_init__(self) -> None:
        if self.timezone is not None:
            zone(self.timezone)
        if self.format in ("", ()):
            raise ValueError("the format is empty; leave it out to have it recognised")
        for name in (*self.dimensions, *self.measures):
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
                raise ValueError(f"{name!r} cannot name a dimension or measure; use lower-case letters, digits and _")
            if name in _BUILT_IN or (name in self.dimensions and name in self.measures):
                raise ValueError(f"the name {name!r} is taken; choose another")
        if self.host_from not in (None, "envelope") and _compile(str(self.host_from)).groups != 1:
            raise ValueError("host_from is 'envelope', or a pattern with one group, like '/remote/([^/]+)/'")
        if "?" in self.dimensions.values():
            raise ValueError("name one parameter of the query string, like '?utm_campaign'")
        for proxy in self.trusted_proxies:
            try:
                ip_network(proxy, strict=False)
            except ValueError:
                raise ValueError(f"trusted proxy {proxy!r} is not an address or a network like '10.0.0.0/8'") from None

    @property
    def formats(self) -> tuple[str, ...]:
        return (self.format,) if isinstance(self.format, str) else self.format or ()

    def host_of(self, path: Path) -> str | None:
        """The host that a log's path names, if the source takes it from there."""
        found = re.search(self.host_from, str(path)) if self.host_from and self.host_from != "envelope" else None
        return found[1] if found else None

    def visitor_definition(self) -> str:
        """What this source counts distinctly. Sketches of different definitions must not be united."""
        visitor = bare_name(self.visitor).lower() if self.visitor else "address and agent"
        return f"{visitor}{_DISTINCT}{bare_name(self.distinct).lower()}" if self.distinct else visitor


class RouteRule(Section, frozen=True, kw_only=True):
    """One `[[route]]`: routes in which `pattern` is found are counted as `route`, which may use its groups as `\\1`."""

    pattern: str
    route: str

    def __post_init__(self) -> None:
        try:
            _compile(self.pattern).sub(self.route, "")
        except (re.error, IndexError) as error:
            raise ValueError(f"route {self.route!r} does not fit its pattern: {error}") from None


class Enrich(Section, frozen=True, kw_only=True):
    """Files that add to what a line says."""

    geoip: Path | None = None
    asn: Path | None = None
    """For `--from-logs` only, since a network's owner is not stored."""
    agents: Path | None = None
