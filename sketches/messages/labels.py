"""The text to show for each fingerprint. Templates that differ in one place, where many words occur, share a text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ...config.text import printable
from .template import VARIABLE, Outline, Template, is_tag

_MANY_NAMES, _MANY_WORDS = 8, 24
"""So many in one place make it a variable. Ordinary words must be more: `Connection lost` is no `Connection made`."""
_SOME_CONTEXT, _MUCH_CONTEXT = 3, 6
"""With so many other words the same, less evidence is enough. States such as `FAILED` need the larger number."""
_SOME_NAMES = 4
_BEFORE_NAMES = frozenset(["for", "from", "named", "user", "table", "database", "topic", "queue", "group", "host"])
"""After one of these, `_SOME_NAMES` ordinary words make a variable: `Dropped the table orders`."""
_NEGATIONS = frozenset(["no", "not", "never", "cannot", "failed", "failure", "error", "invalid"])

_Member = tuple[Outline, int]
"""A template, and the index of the word that it would give up."""


def labels(templates: Mapping[str, Template]) -> dict[str, str]:
    """This depends on the set of templates alone, and not on the order in which they came."""
    current = {template.outline: template for template in templates.values()}
    successors: dict[Outline, Outline] = {}
    while families := sorted(_families(current)):
        for general, members in families:
            # Two neighbours may have the same tag. Such templates come last, and give up the word that fits worse.
            places = defaultdict[Outline, list[int]](list)
            for outline, index in members:
                places[outline].append(index)
            for outline in sorted(places.keys() & current, key=lambda each: (len(places[each]), each)):
                successors[outline] = general
                options = map(current.pop(outline).without, places[outline])
                current[general] = max((each.merged(current.get(general, each)) for each in options), key=_detail)

    def text(outline: Outline) -> str:
        return printable(current[outline]) if outline in current else text(successors[outline])

    return {fingerprint: text(template.outline) for fingerprint, template in templates.items()}


def _detail(template: Template) -> tuple[int, int]:
    """More fixed text is better, and then fewer variables."""
    parts = str(template).split(VARIABLE)
    return len("".join(parts)), -len(parts)


def _families(templates: Mapping[Outline, Template]) -> Iterator[tuple[Outline, list[_Member]]]:
    """Each outline that should take in others, with those others."""
    candidates = defaultdict[Outline, list[_Member]](list)
    for outline in sorted(templates):
        for index, general in enumerate(_generalisations(outline)):
            candidates[general].append((outline, index))
    for general, members in candidates.items():
        if len(members) == 1 and general not in templates:
            continue
        words = {(outline, index): templates[outline].words[index] for outline, index in members}
        identifiers = [member for member in members if _is_identifier(words[member])]
        states = any(word.isupper() for word in words.values())
        sure = len(general) - general.count(VARIABLE) >= (_MUCH_CONTEXT if states else _SOME_CONTEXT)
        named = sure and all(_follows_naming_word(templates[outline], index) for outline, index in members)
        if len(members) + (general in templates) >= (_SOME_NAMES if named else _MANY_WORDS):
            yield general, members
        elif len(identifiers) >= (2 if sure else _MANY_NAMES):
            yield general, identifiers
        elif general in templates:
            covered = [(each, index) for each, index in members if _covers(templates[general], templates[each], index)]
            yield from [(general, covered)] if covered else ()


def _follows_naming_word(template: Template, index: int) -> bool:
    return index > 0 and template.words[index - 1] in _BEFORE_NAMES and not template.gaps[index].variable


def _covers(general: Template, member: Template, index: int) -> bool:
    """Whether one has a variable just where the other has a word: `Invalid user {}` and `Invalid user test`."""
    gap, other = general.gaps[index], member.without(index).gaps[index]
    sure = len(general.words) >= _SOME_CONTEXT or gap.seen.bit_count() >= _MANY_NAMES
    fits = bool(gap.sizes & other.sizes) and str(gap.merged(other)) == str(gap)
    return sure and fits and member.words[index].lower() not in _NEGATIONS


def _generalisations(outline: Outline) -> Iterable[Outline]:
    """The outline without each of its words, unless that is the only one."""
    places = [place for place, part in enumerate(outline) if part != VARIABLE]
    for place in places if len(places) > 1 else ():
        first = place - (outline[place - 1 : place] == (VARIABLE,))
        last = place + (outline[place + 1 : place + 2] == (VARIABLE,))
        yield (*outline[:first], VARIABLE, *outline[last + 1 :])


def _is_identifier(word: str) -> bool:
    """Like `RUNNING`, `BlockManager` or the tag of `mapred.job.id`."""
    return "." in word if is_tag(word) else not (word.isalpha() and word[1:] == word[1:].lower())
