"""The logs that an Apache server writes."""

import getopt
import glob
import itertools
import os
import re
import shlex
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...config.errors import UsageError
from ...config.sources import LogType
from ..formats.access import COMMON
from .advice import access_advice
from .apache_syntax import Directive, Reader
from .logs import Log, dated_glob, leave_out_repeats

_MAX_CONDITIONS = 10
"""Of one virtual host's conditions, this many are told apart. Any more are taken to hold always."""


@dataclass
class _Server:
    """The main server or one virtual host, with only what it says itself."""

    name: str | None = None
    nicknames: dict[str, str] = field(default_factory=dict)
    default_format: str | None = None
    access: list[Directive] = field(default_factory=list)
    error: Directive | None = None
    error_format: str | None = None

    def take(self, directive: Directive) -> None:
        match directive.name, directive.arguments:
            case "servername", [name]:
                self.name = re.sub(r"^\w+://|:\d+$", "", name).lower()
            case "logformat", [text, nickname]:
                self.nicknames[nickname.lower()] = text
            case "logformat", [text]:
                self.default_format = text
            case ("customlog" | "globallog", [_, _, *_]) | ("transferlog", [_]):
                self.access.append(directive)
            case "errorlog", [_]:
                self.error = directive
            case "errorlogformat", [text]:
                self.error_format = text
            case "customlog" | "globallog" | "transferlog" | "logformat" | "errorlog", _:
                raise UsageError(f"{directive.origin}: wrong number of arguments; see `apachectl configtest`")


def apache_logs(main_file: Path, defines: Mapping[str, str]) -> list[Log]:
    reader = Reader(main_file, defines)
    main, *hosts = _servers(reader.directives())
    return _access_logs(main, hosts, reader.root) + _error_logs(main, hosts, reader.root)


def _servers(directives: Iterable[Directive]) -> list[_Server]:
    servers = [_Server()]
    current = servers[0]
    for directive in directives:
        if directive.name == "<virtualhost":
            servers.append(current := _Server())
        elif directive.name == "</virtualhost":
            current = servers[0]
        else:
            current.take(directive)
    return servers


def _access_logs(main: _Server, hosts: list[_Server], root: Path) -> list[Log]:
    logs: dict[str, Log] = {}
    names: dict[str, set[str | None]] = {}
    everywhere = [directive for directive in main.access if directive.name == "globallog"]
    for number, server in enumerate([main, *hosts]):
        # A virtual host writes to the main server's logs only if it has none of its own.
        directives = server.access + everywhere if server.access and server is not main else main.access
        for directive, cases in zip(directives, _cases(directives), strict=True):
            log = _log(directive, "apache", root)
            log = logs.setdefault(log.path, log)
            log.streams |= {(number, case) for case in cases}
            names.setdefault(log.path, set()).add(server.name)
            if (text := _format(directive, server, main)) not in log.formats:
                log.formats.append(text)
    for log in logs.values():
        _describe(log, names[log.path])
    by_detail = sorted(logs.values(), key=_detail, reverse=True)
    by_reach = sorted(by_detail, key=lambda log: (_detail(log)[0], len(log.streams)), reverse=True)
    leave_out_repeats(by_detail, by_reach)
    return list(logs.values())


def _cases(directives: list[Directive]) -> list[list[Hashable]]:
    """For each directive, the combinations of `env=` and `expr=` outcomes under which it writes a request."""
    conditions = ["".join(directive.arguments[2:3]) for directive in directives]
    tests = sorted({condition.replace("=!", "=", 1) for condition in conditions if condition})[:_MAX_CONDITIONS]
    cases = list(itertools.product(*((test, test.replace("=", "=!", 1)) for test in tests)))
    return [[case for case in cases if condition in case] or list(cases) for condition in conditions]


def _format(directive: Directive, server: _Server, main: _Server) -> str:
    """Apache looks nicknames up once it has read everything, so a later definition counts too."""
    text = "".join(directive.arguments[1:2]) or server.default_format or main.default_format or COMMON
    return (main.nicknames | server.nicknames).get(text.lower(), text)


def _describe(log: Log, names: set[str | None]) -> None:
    log.drop_unusable_formats()
    recorded = log.recorded
    if "vhost" not in recorded and len(names) == 1:
        (log.vhost,) = names
    elif "vhost" not in recorded and len(names - {None}) > 1:
        log.notes.append("no %v, so the sites that share this log cannot be told apart: add %v to the LogFormat")
    log.notes += access_advice(recorded, log.type)


def _detail(log: Log) -> tuple[bool, int]:
    """Whether it has what every query needs, then how much else."""
    return {"status", "route"} <= log.recorded, len(log.recorded)


def _error_logs(main: _Server, hosts: list[_Server], root: Path) -> list[Log]:
    logs: dict[str, Log] = {}
    formats: dict[str, list[str | None]] = {}
    for server in (main, *hosts):
        if directive := server.error or main.error:
            log = _log(directive, "apache-error", root)
            logs.setdefault(log.path, log)
            formats.setdefault(log.path, []).append(server.error_format or main.error_format)
    for path, log in logs.items():
        if any(formats[path]):
            log.formats = list(dict.fromkeys(text or "default" for text in formats[path]))
            log.drop_unusable_formats()
    return list(logs.values())


def _log(directive: Directive, kind: LogType, root: Path) -> Log:
    target = directive.arguments[0]
    log = Log(target, kind, directive.origin)
    if variable := re.search(r"\$\{(.*?)\}", target):
        log.left_out = f"{variable[0]} is not set; give it with -D {variable[1]}=VALUE"
    elif re.match(r"syslog(:|$)|journald$|/dev/|/proc/", target):
        log.left_out = "it does not go to a file"
    elif pattern := _piped(target.lstrip("|$ ")) if target.startswith("|") else glob.escape(target):
        log.path = os.path.normpath(Path(glob.escape(str(root)), pattern))
    else:
        log.left_out = "it is piped to a program; if that writes files, give their path here"
    return log


def _piped(command: str) -> str | None:
    """The glob of the files that rotatelogs, cronolog or tee writes."""
    try:
        program, *arguments = shlex.split(command)
        match Path(program).name:
            case "rotatelogs" | "rotatelogs2":
                options, (name, *_) = getopt.getopt(arguments, "lL:p:fDtTvecn:")
                flags = dict(options)
                if "%" not in name and "-t" not in flags:
                    return glob.escape(name) + ("*" if "-n" in flags else ".[0-9]*")
            case "cronolog":
                name = arguments[-1]
            case "tee":
                return glob.escape(next(word for word in arguments if not word.startswith("-")))
            case _:
                return None
    except (ValueError, IndexError, StopIteration, getopt.GetoptError):
        return None
    return dated_glob(name, "%.", "*" if re.search("%[aAbBhZ]", name) else "[0-9]*")
