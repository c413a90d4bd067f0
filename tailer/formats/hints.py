"""What a log could tell with a better format, or with a setting."""

import re
from collections.abc import Iterator, Sequence

from ...config.sources import Source
from ..scan.pattern import TRAILING, Layout
from . import json_logs, roles
from .samples import Reading


class UnreadDuration(str):
    """The hint that a duration is probably logged already, and only its unit is unknown."""


def for_sample(layouts: Sequence[Layout], source: Source, sample: bytes) -> tuple[str, ...]:
    reading = Reading(layouts, sample)
    if not reading.events:
        return ()
    return tuple(
        _access_hints(reading, source, sample) if layouts[0].dataset == "access" else _app_hints(reading, source)
    )


def _app_hints(reading: Reading, source: Source) -> Iterator[str]:
    layout = reading.layouts[0]
    for role, converter in (("level", "%p"), ("logger", "%c")):
        if any(reading.best(roles.APP[role])):
            continue
        if layout.json:
            members = ", ".join(layout.members[converter][:4])
            yield f"no {role}: it is taken from a member such as {members}"
        # Only a pattern of the user's own can be changed, and a field that is there but empty needs no change.
        elif source.format and layout.name.startswith("log4j ") and not set(roles.APP[role]) & set(reading.names):
            yield f"no {role}: add {converter} to the pattern, in the application and in the source's format"


def _access_hints(reading: Reading, source: Source, sample: bytes) -> Iterator[str]:
    layout, trailing = reading.layouts[0], [value for value in reading.values(TRAILING) if value]
    durations = [name for name in roles.ACCESS_DURATIONS if any(reading.values(name))]
    lacks_duration = not durations and source.duration is None
    if lacks_duration and any(
        re.search(rb"(?:^|[ \t=])[\d.]+(?:$|[ \t])", re.sub(rb'"[^"]*"', b"", each)) for each in trailing
    ):
        field = "$request_time" if source.type == "nginx" else "%D or %T"
        yield UnreadDuration(
            f"a trailing number of unknown unit is ignored: give the server's format, with its {field}"
        )
    elif trailing:
        yield "text after the known fields is ignored: give the server's whole format to use it"
    if lacks_duration and layout.json and (member := json_logs.duration_of_unknown_unit(sample)):
        setting = f'duration = {{ field = "{member}", unit = "us" }}'
        yield UnreadDuration(f'the unit of {member} is unknown: give the source {setting}, or "ms" or "s"')
    in_whole_seconds = (
        durations == ["%T"] and not layout.json and not any(b"." in each for each in reading.values("%T"))
    )
    if in_whole_seconds and source.duration is None:
        yield "%T counts whole seconds, so most latencies are 0: log %D instead"
