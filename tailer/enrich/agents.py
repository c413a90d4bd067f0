"""Browser, operating system, device and bot, from a user agent."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ...sketches.events import Value

UNKNOWN = "Other"
"""ua-parser's word for what it does not recognise."""
_SPIDER = "Spider"
_DESKTOP_SYSTEMS = {
    "Windows", "Linux", "Ubuntu", "Debian", "Fedora", "Chrome OS", "FreeBSD", "OpenBSD", "NetBSD", "Solaris",
    "Linux Mint", "Arch Linux", "Red Hat", "CentOS", "openSUSE", "SUSE", "Gentoo", "Kubuntu",
}  # fmt: skip
_BROWSER = re.compile(r"Chrom|Safari|Firefox|Edge|Opera|^IE\b|Android|Mozilla|WebKit|Apple Mail|CFNetwork|^Other$")
# Health checks, load generators and libraries that the list of crawlers lacks.
_TOOLS = (
    "kube-probe", "ELB-HealthChecker", "GoogleHC", "Consul Health Check", "Envoy/HC", "Load Balancer Agent",
    "Edge Health Probe", "Amazon-Route53-Health-Check-Service", "HAProxy", "Prometheus", "Blackbox[ -]Exporter",
    "check_http", "Zabbix", "Monit/", "munin", "Telegraf", "Uptime-Kuma", "internal dummy connection", "ApacheBench",
    "^hey/", "^k6/", "^Siege", "JMeter", "^Java/", "^Java-http-client", "^Python", "^Ruby", "^PHP/", "^GuzzleHttp",
    "^Faraday", "^node$", "^undici", "^Deno/", "^reqwest", "^libcurl", "^PycURL", "PostmanRuntime", "^insomnia",
    "WindowsPowerShell", "^Lua", "Overcast/[0-9.]+ Podcast Sync",
    "^masscan", "^Nmap", "^sqlmap", "(?i:health-?check(?:er)?)",
)  # fmt: skip
_ALSO_PEOPLE = {r"Overcast\/", "Amazon CloudFront"}
"""Listed as crawlers, though the first is a player too, and the second stands in for all of a site's visitors."""


class Agent(NamedTuple):
    browser: Value
    os: Value
    device: Value
    bot: Value


def _crawlers() -> list[str]:
    """Importing the package would read its list in the locale's encoding, which fails where that is ASCII."""
    package = find_spec("crawleruseragents")
    assert package and package.origin
    listed = json.loads(Path(package.origin).with_name("crawler-user-agents.json").read_bytes())
    return [crawler["pattern"] for crawler in listed]


class _Recogniser:
    """Loaded on first use, since it takes 0.2 s and 30 MB that an application log has no need of."""

    def __init__(self) -> None:
        import ua_parser
        from ua_parser.regex import Resolver
        from ua_parser_rs import UserAgentExtractor

        # The resolver's own results take as long to build as its extractors take to match.
        resolver = Resolver(ua_parser.load_lazy_builtins())
        self._extractors = resolver.ua.extract, resolver.os.extract, resolver.de.extract
        patterns = [*_TOOLS, *(pattern for pattern in _crawlers() if pattern not in _ALSO_PEOPLE)]
        # This extractor finds candidates by their literals, which is twenty times as fast as one alternation.
        self._bots = UserAgentExtractor((f"({pattern})", "$1", None, None, None, None) for pattern in patterns)

    def __call__(self, text: str) -> Agent:
        found = [extract(text) for extract in self._extractors]
        browser, system, device = (each.family if each else UNKNOWN for each in found)
        if listed := self._bots.extract(text):
            name = listed.family.strip(" /;(.-")
            return Agent(name if _BROWSER.search(browser) else browser, system, _SPIDER, "true")
        if device == _SPIDER:
            return Agent(UNKNOWN if _BROWSER.search(browser) else browser, system, _SPIDER, "true")
        return Agent(browser, system, _device(device, getattr(found[2], "brand", None), system), "false")


def _device(family: str, brand: str | None, system: str) -> str:
    """Apple's product or another maker's brand: models would be thousands of values that each say little."""
    if brand == "Apple":
        return family
    if brand and not brand.startswith("Generic"):
        return brand
    if brand:
        return "Generic Tablet" if "tablet" in (family + brand).lower() else "Generic Phone"
    return "Desktop" if system in _DESKTOP_SYSTEMS else UNKNOWN


@cache
def _recogniser() -> _Recogniser:
    return _Recogniser()


def recognise(text: str) -> Agent:
    return _recogniser()(text)
