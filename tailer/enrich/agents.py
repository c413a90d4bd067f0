"""Browser, operating system, device and bot, from a user agent."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from ...sketches.audience.bots import listed_crawlers
from ...sketches.events import Value
from .masking import masked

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
    "^masscan", "^Nmap", "^sqlmap", "Datadog", "^Gatus", "Elastic-Heartbeat", "NewRelic", "^AlwaysOn", "Nagios",
    "Icinga", "PRTG", "Site24x7", "Azure Traffic Manager",
    "(?i:health[ -]?check(?:er)?|uptime|synthetic|(?:monitoring|monitor)\\b)",
)  # fmt: skip
_ALSO_PEOPLE = {r"Overcast\/", "Amazon CloudFront", "okhttp"}
"""Listed as crawlers, though they are a player, a stand-in for all of a site's visitors, and Android apps' library."""
_LINK = re.compile(r"(?:https?://|www\.)[^\s;)]*|(?<![\w.+-])[\w.+-]+(?:@[\w.-]+|\.[a-z]{2,6}/[a-z][^\s;)]*)")
_NAME = re.compile(r"\w[\w .!'-]*[\w!]")
_NO_NAME = re.compile(
    r"(?i)(?:\w{2,3} )?(?:web)?(?:(?:ro)?bot|spider|crawl|crawler|crawling)|monitor|monitoring|uptime|compatible"
)
_PRODUCT = re.compile(r"(?:^|(?<=[;( ]))([A-Za-z][\w.!-]*\w)(?=/v?\d)|compatible; *([A-Za-z][\w .!-]*\w)|^([\w.-]+)")
_BROWSERS_PRODUCT = re.compile(r"Mozilla|AppleWebKit|Chrome|Safari|Gecko|Firefox|Version|Mobile|Edg|Trident|MSIE.*")
_SUSPECT = re.compile("[@?%=]|eyJ|::|0{12}")
_TOKEN = re.compile(r"(?<![\w.-])[\w.-]*0{12}[\w.-]*")
"""The scanner has turned it into zeros."""
_EITHER_CASE = re.compile(r"(?i)\[([a-z])\1\]")
_WORD_IN_PATTERN = re.compile(r"\\.|([A-Za-z]+)(?:(?=([0-9 /_;-]|\\[./d])(?![?*{])))?")
_masked = lru_cache(1024)(masked)


class Agent(NamedTuple):
    browser: Value
    os: Value
    device: Value
    bot: Value


class _Recogniser:
    """Loaded on first use, since it takes 0.2 s and 30 MB that an application log has no need of."""

    def __init__(self) -> None:
        import ua_parser
        from ua_parser.regex import Resolver
        from ua_parser_rs import UserAgentExtractor

        # The resolver's own results take as long to build as its extractors take to match.
        resolver = Resolver(ua_parser.load_lazy_builtins())
        self._extractors = resolver.ua.extract, resolver.os.extract, resolver.de.extract
        # This extractor finds candidates by their literals, which is twenty times as fast as one alternation.
        patterns, unused = _bot_patterns(), (None, None, None, None)
        self._bots = UserAgentExtractor((pattern, str(number), *unused) for number, pattern in enumerate(patterns))
        # A pattern that captures takes three times the memory, so only the one that has matched is made to.
        self._capturing = lru_cache(128)(lambda number: UserAgentExtractor([(f"({patterns[number]})", "$1", *unused)]))

    def __call__(self, text: str) -> Agent:
        found = [extract(text) for extract in self._extractors]
        browser, system, device = (each.family if each else UNKNOWN for each in found)
        listed = (bot := self._bots.extract(text)) and self._capturing(int(bot.family)).extract(text)
        if listed or (device == _SPIDER and browser != "okhttp"):
            browser, system = _public(text, _bot_name(text, browser, listed.family if listed else ""), system)
            return Agent(browser, system, _SPIDER, "true")
        if browser == "okhttp" and (app := _PRODUCT.match(text)):
            browser, system = app[0], "Android"
        device = _device(device, getattr(found[2], "brand", None), system)
        browser, system, device = _public(text, browser, system, device)
        return Agent(browser, system, device, "false")


def _bot_patterns() -> list[str]:
    return [*_TOOLS, *(each["pattern"] for each in listed_crawlers() if each["pattern"] not in _ALSO_PEOPLE)]


def known_words() -> Iterator[str]:
    """The words that any pattern looks for. An agent's other words matter only if they are taken as a name.

    One that no letter can follow comes with a space after it.
    """
    from ua_parser import load_lazy_builtins

    own = (_NO_NAME.pattern, _BROWSERS_PRODUCT.pattern, *_bot_patterns())
    patterns = [(each.regex, bool(getattr(each, "flags", 0))) for group in load_lazy_builtins() for each in group]
    for pattern, any_case in (*patterns, *((each, "(?i" in each) for each in own)):
        for word, ended in _WORD_IN_PATTERN.findall(_EITHER_CASE.sub(r"\1", pattern)):
            spellings = (word, word.lower(), word.capitalize()) if any_case or len(word) > 3 else (word,)
            yield from (f"{each} " if ended else each for each in spellings)


def _public(text: str, *names: str) -> list[str]:
    """Some names are copied from the agent, where anything can stand. They may be just a piece of something private."""
    safe = " ".join(map(_masked, _TOKEN.sub("", text).split(" "))) if _SUSPECT.search(text) else text
    return [name if _masked(name) == name and (name in safe or name not in text) else UNKNOWN for name in names]


def _bot_name(text: str, family: str, listed: str) -> str:
    """ua-parser's family, unless that is the browser which the bot imitates, or a piece of its link: `com/bot`."""
    bare = _LINK.sub("", text)
    in_link = family in text and family not in bare
    names = [] if in_link or _BROWSER.search(family) else [family]
    if listed := listed.strip(" /;().-"):
        names += re.findall(rf"(?<![\w.-])[\w.-]*?{re.escape(listed)}[A-Za-z-]*", bare)
    names += [name for found in _PRODUCT.findall(bare) if not _BROWSERS_PRODUCT.fullmatch(name := "".join(found))]
    return next((name for name in (*names, listed) if _NAME.fullmatch(name) and not _NO_NAME.fullmatch(name)), UNKNOWN)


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
