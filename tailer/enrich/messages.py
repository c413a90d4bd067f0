"""From a message that the scanner has masked to its template: telling the fixed words from those that may be names.

A common word is fixed. A rare one is variable, unless it is probably fixed all the same: a key, a setting's name, or a
word of another language. Such a word gets a tag, which keeps messages apart but is too short to give a name away.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, chain, groupby, pairwise

from ...sketches.messages.template import VARIABLE, Gap, Template, Tokens, is_tag, tag
from . import unspaced_words
from .masking import ID, masked
from .words import is_common, is_common_word, words_in

_UNSPACED = unspaced_words.LETTERS
_LETTERS = rf"(?:[^\W{_UNSPACED}]|\$)+"
_TOKEN = re.compile(rf"\{{\}}|[{_UNSPACED}]+|{_LETTERS}(?:(?:[-.']|::?){_LETTERS})*|.")
_SPACES = re.compile(r"\s\s+|[^\S ]")
_PHRASE = re.compile(f"[{_UNSPACED}]")
_CHARACTER = re.compile(r".[\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]*")
"""With the Thai marks above and below it."""
_QUOTED = re.compile(r"(?<=[“「『《【])[^”」』》】]+")
_COMPOUND = re.compile(r"\{\{\}\}|\{\}(?:,\{\})+")
"""One variable, such as `1,250,000`, that the scanner has masked in parts."""
_REQUEST = re.compile(r", (?:referer: |client: \{\}).*")
"""What Apache and nginx add to a message when there is a request."""
_DATA = re.compile(r"\w(?: \{\})?()(?: \([^()]*[(\[]|:\{\}=)")
"""Where data begins: at brackets within round brackets, or at a key that is itself a value."""
_MOST_WORDS, _MOST_PAIRS = 16, 3
"""What comes after so many words, or so many of `key=value`, is often an object that is printed whole.

Its keys still count, up to the limit of words.
"""
_PLAIN = re.compile(r"[A-Za-z][a-z'-]*|[A-Z_]{2,}")
_NAME = re.compile(r"[A-Za-z][a-z]{1,15}")
_VALUES = frozenset(["true", "false", "null", "ms", "am"])


@lru_cache(1 << 12)
def template_of(message: str) -> Template:
    message = _QUOTED.sub(VARIABLE, _REQUEST.sub("", message)).replace("\\t", " ")
    message = _COMPOUND.sub(VARIABLE, message)
    cut = data.start(1) if (data := _DATA.search(message)) else len(message)
    text, rest = _tokens(message[:cut]), _tokens(message[cut:])
    # Sentences that differ only in names are worked out once. A tag, though, needs the word itself.
    fixed = _fixed(tuple(map(_stand_in, text)))
    if any(is_tag(word) for _, word in fixed):
        fixed = _fixed(text)
    tokens, start, gaps = text + rest, 0, []
    for place, word in fixed:
        gaps.append(_gap(tokens[start : place + is_tag(word)]))
        start = place + 1
    gaps.append(_gap(tokens[start:]))
    if not fixed and (marks := [token for token in text if not _is_word(token) and token not in (" ", VARIABLE)]):
        return Template((tag("".join(mark for mark, _ in groupby(marks))),), (*gaps, _gap(())))
    return Template(tuple(word for _, word in fixed), tuple(gaps))


def _tokens(text: str) -> Tokens:
    tokens: list[str] = _TOKEN.findall(_SPACES.sub(" ", text))
    if not text.isascii():
        parts = (unspaced_words.split_phrase(each) if _PHRASE.match(each) else [each] for each in tokens)
        return tuple(chain.from_iterable(parts))
    return tuple(tokens)


@lru_cache(1 << 12)
def _stand_in(token: str) -> str:
    """The same rare word for all that are like a name."""
    if not _NAME.fullmatch(token) or token.lower() in _VALUES or is_common_word(token.lower()):
        return token
    return "xq" if token.islower() else "Xq"


@lru_cache(1 << 12)
def _gap(tokens: Tokens) -> Gap:
    shown = [part for token in tokens for part in _shown(token)]
    return Gap.of(shown, sum(_is_word(token) or token == VARIABLE for token in shown))


def _shown(token: str) -> list[str]:
    """Where there are no spaces, a name may begin at any character."""
    return _CHARACTER.findall(token) if _PHRASE.match(token) else [VARIABLE if _is_private(token) else token]


@lru_cache(1 << 10)
def _fixed(tokens: Tokens) -> list[tuple[int, str]]:
    """The words and tags that make the fingerprint, each after its place."""
    pairs = list(accumulate(mark in "=:" and token == VARIABLE for mark, token in pairwise([" ", *tokens])))
    fixed: dict[int, str] = {}
    rare: dict[int, str] = {}
    for number, (place, word) in enumerate((place, token) for place, token in enumerate(tokens) if _is_word(token)):
        follows = "".join(tokens[place + 1 : place + 3]).lstrip()[:1]
        if pairs[place] >= _MOST_PAIRS and follows != "=":
            continue
        # Unless it is the first word or a key, an identifier such as `orderService` is mostly a value.
        if _PHRASE.match(word):
            (fixed if word in unspaced_words.WORDS else rare)[place] = word
        elif _is_common(word) and (not number or follows in ("=", ":") or _PLAIN.fullmatch(word)):
            fixed[place] = word
        elif _is_private(word):
            continue
        elif follows == "=" or (not number and _is_setting(word)):
            fixed[place] = tag(word, filter(is_common_word, words_in(word)))
        elif word.isalpha():
            rare[place] = word
    unlike_names = sum((word.islower() or not place) and word not in _VALUES for place, word in rare.items())
    if not fixed or unlike_names > 2 * len(fixed):
        fixed |= _foreign_tags(rare)
    return sorted(fixed.items())[:_MOST_WORDS]


def _foreign_tags(rare: dict[int, str]) -> Iterator[tuple[int, str]]:
    """In another language, any word may be fixed. A full name gets one tag, so that it varies in one place."""
    for place, word in rare.items():
        if not (word[0].isupper() and rare.get(place - 2, " ")[0].isupper() and place > 2):
            yield place, tag(word)


@lru_cache(1 << 12)
def _is_word(token: str) -> bool:
    return token.strip("_$")[:1].isalnum()


@lru_cache(1 << 12)
def _is_private(token: str) -> bool:
    return _is_word(token) and not _NAME.fullmatch(token) and ID in masked(token)


@lru_cache(1 << 12)
def _is_common(word: str) -> bool:
    return len(word.strip("_$")) > 1 and "." not in word and word.lower() not in _VALUES and is_common(word)


def _is_setting(word: str) -> bool:
    """Like `autopurge.purgeInterval`: a name of several parts, most of them common."""
    parts = words_in(word)
    return len(parts) > 1 and 2 * sum(map(is_common_word, parts)) > len(parts)
