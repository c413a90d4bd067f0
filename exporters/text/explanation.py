"""An explanation in plain sentences, with the commands to go on with, and as JSON."""

import shlex
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ...config.datasets import DATASETS
from ...config.text import counted, listed
from ...config.times import HOUR
from ...sketches.explain.causes import Cause
from ...sketches.explain.change import Change
from ...sketches.explain.explanation import LEAST_PAST, Explanation, Surge
from ...sketches.query.filters import NULL, Filter

_NAMES = {"errors": "errors", "duration": "latency", "count": "volume"}
_MOST_PLACES = 3


def as_json(found: Explanation) -> dict[str, Any]:
    main = _change_json(found, found.changes[0]) if found.changed else dict.fromkeys(("figure", "start", "end"))
    visitors = {name: found.figures.get(name) for name in ("visitors", "visitors_low", "visitors_high")}
    return {
        "changed": found.changed,
        "causes": [],
        **main,
        **visitors,
        "also": [_change_json(found, change) for change in found.changes[1:]],
        "surges": [surge._asdict() for surge in found.surges],
        "compared_with": found.past,
        "where": _filters(found),
        "sentences": list(sentences(found)),
        "commands": commands(found),
    }


def _change_json(found: Explanation, change: Change) -> dict[str, Any]:
    return {
        "figure": change.figure,
        "start": _local(found, change.start).isoformat(),
        "end": _local(found, change.end).isoformat(),
        "causes": [{"where": cause.where, "share": round(cause.share, 3)} for cause in change.causes],
    }


def sentences(found: Explanation) -> Iterator[str]:
    events = DATASETS[found.query.dataset].count
    if found.unsampled:
        yield f"{found.unsampled:,} {events} were stored without minutes; `logsketch rebuild` adds those."
    if found.last_event is None:
        yield f"There are no {events} to explain in this range."
        return
    if found.past < LEAST_PAST:
        yield f"There is too little past to tell: that takes the same hours of {LEAST_PAST} earlier days or periods."
        return
    if not found.changed:
        yield f"Nothing changed, compared with the same hours of {found.past} earlier days or periods."
    else:
        yield from _story(found, events)
    if (found.query.until or 0) - found.last_event > HOUR:
        yield f"No {events} are stored after {_local(found, found.last_event):%Y-%m-%d %H:%M}."


def _story(found: Explanation, events: str) -> Iterator[str]:
    main, figures = found.changes[0], found.figures
    yield f"{_headline(main).capitalize()} {_when(found, main)}, {_places(main.causes)}."
    there = " there" * bool(main.causes[0].where)
    if main.figure == "count":
        yield f"About {main.found:,.0f} {events} came{there}, where {main.expected:,.0f} are usual."
    else:
        verb = "failed" if main.figure == "errors" else "were slow"
        share, usual = (_percent(count / main.total) for count in (main.found, main.expected))
        yield f"{share} of about {main.total:,.0f} {events}{there} {verb}, where {usual} is usual."
    now, before = figures.get("duration_p50"), found.before.get("duration_p50")
    if now and before:
        yield f"Their median duration was {now:.3g} s, against {before:.3g} s in the week before."
    if found.query.dataset == "access" and isinstance(visitors := figures.get("visitors"), int):
        exact = figures.get("visitors_low") == figures.get("visitors_high")
        yield f"That affected {'' if exact else 'about '}{counted(visitors, 'visitor')}."
    for other in found.changes[1:]:
        lead = "Meanwhile" if other.start < main.end and main.start < other.end else "Apart from that"
        yield f"{lead}, {_headline(other)} {_when(found, other)}, {_places(other.causes)}."
    yield from map(_surge, found.surges)


def _percent(share: float) -> str:
    return "under 0.01%" if share < 0.0001 else f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def _headline(change: Change) -> str:
    return f"{_NAMES[change.figure]} {'rose' if change.found > change.expected else 'fell'}"


def _when(found: Explanation, change: Change) -> str:
    start, end = _local(found, change.start), _local(found, change.end)
    return (
        f"from {start:%Y-%m-%d %H:%M} to {end:{'%H:%M' if start.date() == end.date() else '%Y-%m-%d %H:%M'}} {end:%Z}"
    )


def _places(causes: list[Cause]) -> str:
    if not causes[0].where:
        return "across the board"
    places: list[str] = []
    for where, share in causes:
        conditions = " and ".join(f"{name} {NULL if value is None else value}" for name, value in where.items())
        places.append(f"{conditions} ({share:.0%}{'' if places else ' of the change'})")
    return f"for {listed(places, _MOST_PLACES)}"


def _surge(surge: Surge) -> str:
    usual = "for the first time" if surge.new else f"where {surge.usual:,.1f} are usual"
    value = f'"{surge.value}"' if surge.dimension == "message" else surge.value
    return f"The {surge.dimension} {value} was logged {counted(surge.events, 'time')}, {usual}."


def commands(found: Explanation) -> list[str]:
    """The arguments of `query` and `lines` for the main change, quoted for a shell."""
    if not found.changed:
        return []
    main, dataset = found.changes[0], found.query.dataset
    since, until = (_local(found, each).isoformat(timespec="minutes") for each in (main.start, main.end))
    options = ["--since", since, "--until", until, *(word for each in _filters(found) for word in ("--where", each))]
    return [
        shlex.join(["logsketch", command, dataset, *more, *options])
        for command, more in (("query", ["--by", "minute"]), ("lines", []))
    ]


def _filters(found: Explanation) -> list[str]:
    return list(map(_filter_text, (*found.query.where, *found.filters))) if found.changed else []


def _filter_text(each: Filter) -> str:
    if each.pattern:
        return f"{each.dimension}{'!' * each.negated}~{each.pattern}"
    if each.dimension == "status" and each.values == {str(status) for status in range(500, 600)}:
        return f"status_class{'!' * each.negated}=5xx"
    values = sorted(NULL if value is None else value.replace(",", "\\,") for value in each.values)
    return f"{each.dimension}{'!' * each.negated}={','.join(values)}"


def _local(found: Explanation, time: int) -> datetime:
    return datetime.fromtimestamp(time, found.query.zone)
