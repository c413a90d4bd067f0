"""Choosing the layouts of a file from a sample. What may be misread is refused, with the likely format."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...config.sources import Source
from ..scan.pattern import Layout
from . import checks, json_logs, looks, roles, stock, stock_access, stock_log4j
from .samples import Mismatch, Reading, Trial, bare_scanner, refuse_binary, says_nothing, trial
from .suggest import likely_format

_KINDS = ("apache", "json", "apache-error", "nginx-error", "log4j")
_NEARLY = 0.8
"""A more telling layout wins over a looser one that matches more lines, if it matches this share of them."""
_HEAD = 2048
"""The bytes of a sample on which every stock layout is tried first."""
_USUAL = 9
"""How many layouts of a type are tried together, to show where a line parts from them."""


class _Verdict(NamedTuple):
    """Layouts that match most of a sample, and what speaks against them."""

    layouts: Sequence[Layout]
    fault: str | None


def layouts(source: Source, sample: bytes, name: str, ranges: bool = False) -> Sequence[Layout] | None:
    """The layouts to read a file with, or `None` if the sample is too short to tell. Raises `Mismatch`.

    `ranges` adds the stock layouts with a Range header.
    """
    if source.format:
        given = stock.given(source.type, source.formats)
        _check_given(given, source, sample, name)
        return given
    kinds, doubted = _kinds(source.type), None
    for whole in (False, True):
        for verdict in (verdict for kind in kinds for verdict in _verdicts(kind, source, sample, whole, ranges)):
            if not verdict.fault:
                return verdict.layouts
            doubted = doubted or verdict
        if doubted:
            problem = f"{name} is in no known format: it is like {doubted.layouts[0].name}, but {doubted.fault}"
            raise Mismatch(problem, lambda: _advice(source, sample))
    refuse_binary(sample, name)
    if says_nothing(sample) or _is_one_open_record(sample):
        return None
    raise Mismatch(f"{name} is in no known format", lambda: _where_it_stops(kinds, sample) + _advice(source, sample))


def _kinds(kind: str | None) -> Sequence[str]:
    if kind == "nginx":
        return kind, "json", "nginx-error"
    return (kind, "json") if kind in stock.ACCESS_TYPES else (kind,) if kind else _KINDS


def _check_given(given: Sequence[Layout], source: Source, sample: bytes, name: str) -> None:
    reading = Reading(given, sample)
    tried = reading.trial
    if tried.fits:
        fault = checks.fault(reading, guessed=False)
    else:
        refuse_binary(sample, name)
        too_short = not tried.accepted and says_nothing(sample)
        fault = None if too_short or not (reject := reading.first_reject()) else reject.explained()
    if fault:
        raise Mismatch(f"{name} does not match {given[0].name}: {fault}", lambda: _advice(source, sample))


def _verdicts(kind: str, source: Source, sample: bytes, whole: bool, ranges: bool) -> Iterator[_Verdict]:
    """The ways to read a sample as a type of log, the best first."""
    if kind == "log4j":
        yield from _application_verdicts(sample, whole)
    elif kind == "json":
        yield from _json_verdicts(source, sample, whole)
    elif kind in stock.ACCESS_TYPES:
        yield from _access_verdicts(kind, sample, whole, ranges)
    elif trial(bare_scanner(family := stock.family(kind)), sample, whole).fits:
        yield _Verdict(family, checks.fault(Reading(family, sample, whole), guessed=False))


def _json_verdicts(source: Source, sample: bytes, whole: bool) -> Iterator[_Verdict]:
    requests = json_logs.access_layout(sample, source.type)
    if requests and Reading([requests], sample, whole).trial.fits:
        yield _Verdict((requests,), None)
    elif source.type not in stock.ACCESS_TYPES and (reading := Reading(stock.family("json"), sample, whole)).trial.fits:
        if json_logs.has_a_record_a_line(sample):  # Only then can requests be taken out from among the records.
            strict = Reading([json_logs.STRICT_APPLICATION], sample, whole)
            reading = strict if strict.trial.accepted else reading
        yield _Verdict(reading.layouts, json_logs.fault(reading, sample))


def _access_verdicts(kind: str, sample: bytes, whole: bool, ranges: bool) -> Iterator[_Verdict]:
    family = stock.family(kind, ranges)
    tried = {layout: trial(bare_scanner((layout,)), sample, whole) for layout in stock_access.special(kind)}
    special = [(layout, *family) for layout, result in tried.items() if result.accepted > result.rejected]
    for candidate in (*special, family):
        if (reading := Reading(candidate, sample, whole)).trial.fits:
            yield _Verdict(candidate, checks.fault(reading, guessed=True) or _unmatched_requests(reading.trial, sample))


def _application_verdicts(sample: bytes, whole: bool) -> Iterator[_Verdict]:
    readings = _matching(sample, whole)
    verdicts = {reading: _Verdict(reading.layouts, checks.fault(reading, guessed=True)) for reading in readings}
    sound = [reading for reading in readings if not verdicts[reading].fault]
    most = max((reading.trial.accepted for reading in sound), default=0)
    if best := [reading for reading in sound if reading.trial.accepted >= _NEARLY * most]:
        if rival := next((each for each in best[1:] if _contradicts(best[0], each, sample, whole)), None):
            yield _Verdict(best[0].layouts, f"{rival.layouts[0].name} fits as well, with other loggers")
            return
        chosen = _with_other_programs(best[0], sound, sample, whole)
        if chosen.trial.fits:
            layouts = (*chosen.layouts, stock_log4j.without_logger(chosen.layouts[0].name))
            yield _Verdict(layouts, _unmatched_events(Reading(layouts, sample, whole).trial))
    yield from (verdict for reading, verdict in verdicts.items() if verdict.fault and reading.trial.fits)


def _matching(sample: bytes, whole: bool) -> list[Reading]:
    """A reading in each stock layout that matches some lines. Mostly one matches all, and its rivals show early."""
    family, head = stock.family("log4j"), sample[:_HEAD]
    early = [layout for layout in family if trial(bare_scanner((layout,)), head, whole).accepted]
    readings = [Reading([layout], sample, whole) for layout in early]
    if all(reading.trial.rejected or checks.fault(reading, guessed=True) for reading in readings):
        readings = [Reading([layout], sample, whole) for layout in family]
    return [reading for reading in readings if reading.trial.accepted]


def _contradicts(one: Reading, other: Reading, sample: bytes, whole: bool) -> bool:
    """Whether two layouts match the same lines, but find different loggers in them."""
    if not set(one.best(roles.APP["logger"])).isdisjoint(other.best(roles.APP["logger"])):
        return False
    both = Reading((*one.layouts, *other.layouts), sample, whole)
    return both.trial.accepted < one.trial.accepted + other.trial.accepted


def _with_other_programs(chosen: Reading, others: list[Reading], sample: bytes, whole: bool) -> Reading:
    """Several programs may write to one file, as to catalina.out: add each layout that matches only other lines."""
    for other in others:
        if other.layouts[0] not in chosen.layouts:
            both = Reading((*chosen.layouts, *other.layouts), sample, whole)
            chosen = both if both.trial.accepted == chosen.trial.accepted + other.trial.accepted else chosen
    return chosen


def _unmatched_requests(tried: Trial, sample: bytes) -> str | None:
    """Noise between requests is only rejected. Many whole requests that do not match are a second layout."""
    many = max(5, tried.accepted / 4)
    if tried.rejected > many and len(re.findall(rb' HTTP/[\d.]+" \d{3} .*["\d-]\r?\n', sample)) - tried.accepted > many:
        return _differing(tried)
    return None


def _differing(tried: Trial) -> str:
    assert tried.first_reject
    share = f"{tried.rejected} of {tried.accepted + tried.rejected}"
    return f"{share} differ, as at {tried.first_reject.explained()}. A source's `format` may list several formats"


def _unmatched_events(tried: Trial) -> str | None:
    """In an application's log, a reject starts like an event. Many of them are a second layout, not damage."""
    return _differing(tried) if tried.rejected > max(3, tried.accepted / 10) else None


def _is_one_open_record(sample: bytes) -> bool:
    return sample.lstrip(b"[ \r\n").startswith(b"{") and not Reading(stock.family("json"), sample).trial.rejected


def _where_it_stops(kinds: Sequence[str], sample: bytes) -> str:
    first = sample.lstrip().partition(b"\n")[0][:200]
    likely = "json" if first.startswith(b"{") else "apache" if looks.ACCESS_LINE.fullmatch(first) else "log4j"
    kind = likely if likely in kinds else kinds[0]
    reject = Reading(stock.family(kind)[:_USUAL], sample).first_reject()
    return f": as {kind}, it stops at {reject.explained()}" if reject else ""


def _advice(source: Source, sample: bytes) -> str:
    guess = likely_format(sample)
    if guess is None or guess == source.format:
        return ". Give the format from the server's configuration with --format, or as the source's `format`."
    kind = stock.guess_type(guess)
    option = "" if source.type in (None, kind) or (kind, source.type[:6]) == ("apache", "tomcat") else f"--type {kind} "
    return (
        f". Give the format from the server's configuration, which is probably: {option}--format {shlex.quote(guess)}"
    )
