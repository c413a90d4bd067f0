"""Logs in JSON: which members hold which fields."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import islice

from ..scan.pattern import MESSAGE, TIME, TRACE, Choice, Layout
from . import dates, locales, looks
from .roles import LEVEL, LOGGER, THREAD, X_FORWARDED_FOR
from .samples import Reading

_TIMES = (
    "@timestamp", "timestamp", "timeMillis", "instant.epochSecond", "timestampSeconds", "timestamp.seconds", "time",
    "ts",
)  # fmt: skip
_MEMBERS = {
    **{TIME + path: (path,) for path in _TIMES},
    LEVEL: ("log.level", "_level_name", "level", "severity"),
    LOGGER: (
        "loggerName", "log.logger", "logger_name", "logger", "_logger", "_logger_name", "_loggerName", "_LoggerName",
        "_log_logger", "class", "component",
    ),
    THREAD: (
        "process.thread.name", "thread_name", "threadName", "thread", "_thread", "_thread_name", "_threadName",
        "_Thread", "_process_thread_name",
    ),
    MESSAGE: ("formattedMessage", "message", "short_message"),
    "(thrown)": (
        "thrown.name", "throwable.className", "error.type", "exception.exception_class", "exception.exceptionType",
        "_exception.class", "_error_type",
    ),
    "(thrown cause)": (
        "thrown.cause*.name", "throwable.cause*.className", "exception.causedBy*.exception*.exceptionType",
        "_root_cause_class_name",
    ),
    TRACE: (
        "error.stack_trace", "stacktrace", "stack_trace", "stackTrace", "exception.stacktrace", "exception",
        "throwable", "thrown.extendedStackTrace", "_exception.stackTrace", "_error_stack_trace", "_StackTrace",
        "full_message", "thrown.cause*.extendedStackTrace", "throwable.stepArray", "throwable.cause*.stepArray",
    ),
}  # fmt: skip

APPLICATION = Layout(
    "app",
    "",
    (Choice(((dates.ISO_WITH_ANY_ZONE,), (dates.EPOCH,))),),
    json=True,
    members=_MEMBERS,
    contexts=("", "contextMap.", "mdc.", "labels.", "_"),
    levels=locales.LEVELS,
    name="json",
)
STRICT_APPLICATION = replace(APPLICATION, required=(LEVEL, LOGGER, MESSAGE))
"""For the usual log. It leaves the records that have none of these, which may be requests, to another layout."""

# Whoever writes an access log in JSON names its members. Here they are in lower case and without punctuation, best
# first. A member is believed only if its values look right too, as `host` or `request` can mean several things.
_ANYTHING = re.compile(rb".*", re.S)
_ACCESS_TIME = re.compile(rb"\[?\d\d/\w{3}/\d{4}:.*|\d{4}-\d\d-\d\d[T ]\d\d:.*|\d{10}[\d.]*")
_ACCESS_MEMBERS = {
    TIME: ("timeiso8601 timestamp timelocal time msec ts datetime date localtime accesstime", _ACCESS_TIME),
    "%{cf-connecting-ip}i": ("httpcfconnectingip cfconnectingip", looks.ADDRESSES),
    "%{true-client-ip}i": ("httptrueclientip trueclientip", looks.ADDRESSES),
    X_FORWARDED_FOR: ("httpxforwardedfor xforwardedfor forwardedfor xff xforwarded httpxff", _ANYTHING),
    "%{forwarded}i": ("httpforwarded forwarded", _ANYTHING),
    "%{x-real-ip}i": ("httpxrealip xrealip realip", looks.ADDRESSES),
    "%a": (
        "clientip clientaddr clientaddress client remoteaddr remoteaddress remoteip remotehost remote sourceip ip",
        re.compile(looks.CLIENT.pattern + b"|" + looks.ADDRESSES.pattern),
    ),
    "%u": ("remoteuser user username", _ANYTHING),
    "%v": ("vhost virtualhost httphost host requesthost domain servername localservername server", looks.SERVER),
    "%r": ("request requestline req firstline", looks.REQUEST),
    "%m": ("requestmethod method httpmethod verb", looks.METHOD),
    "%U": ("requesturi requestpath requesturl path urlpath uripath uri url urloriginal request", looks.PATH),
    "%q": ("querystring query args requestquery uriquery", _ANYTHING),
    "%H": ("serverprotocol protocol requestproto requestprotocol httpversion proto", looks.PROTOCOL),
    "%>s": ("status statuscode responsestatus responsecode httpstatus httpstatuscode response code", looks.STATUS),
    "%b": ("bodybytessent bodybytes size responsesize responsebytes bytesentnc bytes bodysize", looks.WHOLE_NUMBER),
    "%O": ("bytessent bytesout sentbytes responselength", looks.WHOLE_NUMBER),
    "%{referer}i": ("httpreferer httpreferrer referer referrer", _ANYTHING),
    "%{user-agent}i": ("httpuseragent useragent useragentoriginal agent ua", _ANYTHING),
    "%{range}i": ("httprange range", _ANYTHING),
    "%{cookie}i": ("httpcookie cookie", _ANYTHING),
    # Only nginx's three decimals tell its seconds from Apache's microseconds under the same name.
    "%T": ("requesttime elapsedtimes upstreamresponsetime", re.compile(rb"\d+\.\d{3}(?:[, ].*)?")),
}  # fmt: skip
_DURATION = re.compile(
    r"(request|req|response|resp|elapsed|process|processing|total)?(time|duration|latency)(taken)?|process"
)
_UNITS = {
    "%{us}T": "us|usec|micros|microseconds", "%{ms}T": "ms|msec|millis|milliseconds", "%{ns}T": "ns|nanos",
    "%T": "s|sec|secs|seconds",
}  # fmt: skip
_OTHER_PARTIES = "upstream|proxy|backend|server|local|destination|geo|geoip|cookies|response_?headers"
_ELSEWHERE = re.compile(rf"({_OTHER_PARTIES})\.|req(uest)?\..*(bytes|size)$", re.I)
_APPLICATIONS_OWN = {"logger", "loggername", "loglogger"}
_STRING = rb'"((?:[^"\\\n]|\\.)*+)"'
_TOKEN = re.compile(rb"%s\s*+:\s*+(?:(\{)|%s|([^\s,\[}]*+))|%s?|([{}])" % (_STRING, _STRING, _STRING))
"""A member with the start of its value; else any string, to be passed over; else a brace."""
_PLAIN_PATH = re.compile(r"[\w@-]{1,40}(\.[\w@-]{1,40}){0,3}")
_INSPECTED_TOKENS, _INSPECTED_BYTES, _PATHS_FOR_A_FIELD = 1000, 400, 2


def access_layout(sample: bytes, kind: str | None) -> Layout | None:
    """The layout of a sample whose records are requests. `kind` tells Tomcat's versions, and so their units, apart."""
    values = _values(sample) if re.search(rb'(?m)^\W*\{\s*"', sample) else {}
    plain = {path: re.sub(r"[^a-z0-9]", "", path.lower()) for path in values}
    if _APPLICATIONS_OWN & {*plain.values()} or (
        "level" in plain.values() and {"thread", "threadname"} & {*plain.values()}
    ):
        return None
    members = {field: tuple(_fitting(names, look, values)) for field, (names, look) in _ACCESS_MEMBERS.items()}
    if "statusCode" in values:
        # Tomcat's valve: its `host` is the client, and its `elapsedTime` is %D.
        members["%h"], members["%v"] = ("host",), tuple(path for path in members["%v"] if path != "host")
        if kind in ("tomcat", "tomcat9"):
            members["%{ms}T" if kind == "tomcat9" else "%{us}T"] = ("elapsedTime",)
    for field, units in _UNITS.items():
        named = [path for path in values if re.fullmatch(f"(?:{_DURATION.pattern})(?:{units})", plain[path])]
        members[field] = (*members.get(field, ()), *(path for path in named if _is_duration(values[path])))
    if not (members[TIME] and members["%>s"] and (members["%r"] or members["%U"])):
        return None
    return _access_layout(tuple((field, paths[:_PATHS_FOR_A_FIELD]) for field, paths in members.items() if paths))


@cache
def _access_layout(members: tuple[tuple[str, tuple[str, ...]], ...]) -> Layout:
    times = (dates.ISO_WITH_ANY_ZONE,), ("[", dates.COMMON_LOG, "]"), (dates.COMMON_LOG,), (dates.EPOCH,)
    name = "json access log"
    return Layout("access", "", (Choice(times),), json=True, members=dict(members), name=name, required=("%>s",))


def has_a_record_a_line(sample: bytes) -> bool:
    """Not if records take several lines, share one, or stand in an array."""
    return not re.search(rb'(?m)^\[?\{\s*$|^\[\s*$|^, ?\{|\},\s*$|\}\r?\{"', sample)


def duration_of_unknown_unit(sample: bytes) -> str | None:
    """A member that seems to hold the time that a request took."""
    named = (item for item in _values(sample).items() if _DURATION.fullmatch(re.sub(r"[^a-z]", "", item[0].lower())))
    return next((path for path, values in named if _is_duration(values)), None)


def fault(reading: Reading, sample: bytes) -> str | None:
    """Why a sample should not be read as an application's log."""
    if any(reading.values(LEVEL)) or any(reading.values(LOGGER)):
        return None
    if 2 * len(re.findall(rb'"(?:GET|HEAD|POST)[ "]| HTTP/\d', sample)) > reading.trial.accepted:
        return "its records seem to be requests, and no members are known to hold their status and path"
    return None


def _is_duration(values: list[bytes]) -> bool:
    return bool(values) and all(looks.NUMBER.fullmatch(value) and float(value) < 1e9 for value in values)


def _fitting(names: str, look: re.Pattern[bytes], values: dict[str, list[bytes]]) -> Iterator[str]:
    """The paths that end in one of these names, and whose values mostly have this look."""
    for name in names.split():
        for path, found in values.items():
            if name in _spellings(path) and 2 * sum(bool(look.fullmatch(value)) for value in found) >= len(found):
                yield path


@lru_cache(maxsize=1024)
def _spellings(path: str) -> set[str]:
    """`http.status_code` goes by `httpstatuscode` and `statuscode`, but `server.ip` only by `serverip`."""
    steps = [re.sub(r"[^a-z0-9]", "", step) for step in path.lower().split(".")]
    return {"".join(steps[start:]) for start in range(1 if _ELSEWHERE.search(path) else len(steps))}


def _values(sample: bytes) -> dict[str, list[bytes]]:
    """The values at each path in the first records. Servers write escapes and bare dashes that no JSON parser takes."""
    values: dict[str, list[bytes]] = defaultdict(list)
    parents: list[bytes] = []
    for token in islice(_TOKEN.finditer(sample), _INSPECTED_TOKENS):
        key, opens, quoted, bare, _, brace = token.groups()
        if opens:
            parents.append(key)
        elif brace:
            parents = parents[:-1] if brace == b"}" else []
        elif key and _PLAIN_PATH.fullmatch(path := b".".join([*parents, key]).decode(errors="replace")):
            value = quoted or bare
            values[path] += [] if value in (None, b"", b"-", b"null") else [value[:_INSPECTED_BYTES]]
    return values
