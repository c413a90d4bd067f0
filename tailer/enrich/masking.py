"""Taking out of a value whatever could identify a person: addresses, user names, tokens and query strings."""

import re

from .words import is_common, is_common_word, words_in

ID = "{id}"

_DOT, _COLON = r"(?:\.|%(?:25)*2[eE])", r"(?::|%(?:25)*3[aA])"
_GROUP = r"(?:[0-9a-fA-F]{1,4}|\{id\})"
_IPV4 = re.compile(rf"\d{{1,3}}(?:{_DOT}\d{{1,3}}){{3}}(?!\d)")
_IPV6 = re.compile(
    rf"(?<![0-9A-Za-z])(?:{_GROUP}(?:{_COLON}{_GROUP}){{4,}}|{_GROUP}(?:{_COLON}{_GROUP})*{_COLON}{{2}}"
    rf"(?:{_GROUP}(?:{_COLON}{_GROUP})*)?|{_COLON}{{2}}{_GROUP}(?:{_COLON}{_GROUP})+)(?![0-9A-Za-z])"
)
_AT = r"(?:@|%(?:25)*40)"
# Not a screen's density as in logo@2x.png, nor a package's version as in lib@1.2.3.tgz or lib@latest.
_VERSION = r"(?:\d(?:\.\d)?x\b|[v^~]?\d+(?:\.[\dx]|(?![\w.-]))|(?:latest|next|beta|main|master)(?![\w.-]))"
_EMAIL = re.compile(rf"(?<![^\s/\[<(\"])[^\s/\[<(\"@]+{_AT}(?!{_VERSION})[^\s/\]>)\"]*")
_JWT = re.compile(r"eyJ[\w{}-]{4,}(?:\.[\w{}-]*){0,4}")
_QUERY = re.compile(r"\?.*|%(?:25)*3[fF].+|(?:[&;#]|%(?:25)*(?:26|3[bB]|23))[\w.\[\]{}-]+(?:=|%(?:25)*3[dD]).*")

FOLDERS = (
    "u|users?|usernames?|members?|people|profiles?|authors?|accounts?"
    "|reset|reset[-_]?password|password[-_]?reset|tokens?|invites?|unsubscribe|verify|confirm|activate|session"
)
"""What follows one of these is a person's name or a secret, unless it is made of common words."""
_EXTENSION = r"\.(?:html?|php|aspx?|jsp|do|json|xml|rss|atom|ics|js|css|png|jpe?g|gif|svg|webp|pdf)"
_IN_FOLDER = re.compile(rf"(?<=/)((?i:{FOLDERS})/)(?!v\d+(?:/|$)|(?i:{FOLDERS})/)([^/]+?)(?=(?:{_EXTENSION})?(?:/|$))")
_PRIVATE = re.compile(
    r"""(
        /(?:~|%7[eE])                                         # A user's web folder
        | ^/(?:@|%40)(?!vite/|fs/|id/|react-refresh)          # A handle
        | /User(?:_talk)?(?::|%3[aA]) | :Contributions/       # MediaWiki
    )[^/]+
    | (/remote\.php/(?:dav/[a-z-]+|webdav|caldav|carddav)/).+  # Nextcloud's users and their files
    | ((?:session|sess|sid|token|key|secret|passw(?:or)?d|pwd|auth|user|name|login|mail)(?:_?id)?(?:=|%3[dD]))[^/]+
    """,
    re.VERBOSE | re.IGNORECASE,
)

_PIECE = re.compile(r"%[0-9a-fA-F]{2}|((?:[A-Za-z][a-z]{2,}[-_])*)((?:[0-9A-Za-z_+-]|\{id\}){8,})")
_WORD = re.compile(r"[0-9A-Za-z]{8,}")
_BREAK = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])|[A-Z](?=[A-Z][a-z])|\{id\}")
_SMALL, _CAPITAL = "b-df-hj-np-tv-xz", "B-DF-HJ-NP-TV-XZ"
_THIRD_CONSONANT = re.compile(rf"(?<=[{_CAPITAL}{_SMALL}][{_SMALL}])[{_SMALL}]|(?<=[{_CAPITAL}]{{2}})[{_CAPITAL}]")
_LONG_TOKEN = 20
_MAY_NEED_MASKING = re.compile(rf"[^A-Za-z0-9. _-]|eyJ|\d\.\d|(?<![\w-])[\w-]{{{_LONG_TOKEN}}}")


def without_query(text: str) -> str:
    """Also where its `?` was escaped or is missing."""
    return _QUERY.sub("", text)


def without_addresses(text: str) -> str:
    """With `{id}` for IP addresses, e-mail addresses and JSON Web Tokens."""
    for pattern in (_JWT, _IPV4, _IPV6, _EMAIL):
        text = pattern.sub(ID, text)
    return text


def without_names(path: str) -> str:
    """With `{id}` in the places where paths have user names and secrets."""
    path = _PRIVATE.sub(lambda found: (found[1] or found[2] or found[3]) + ID, path)
    return _IN_FOLDER.sub(lambda found: found[0] if is_only_words(found[2]) else found[1] + ID, path)


def is_only_words(text: str) -> bool:
    """Whether it is nothing but common words."""
    return is_common(text) and not re.search(r"\d|.\{id\}|\{id\}.", text)


def without_tokens(text: str, shortest: int = 8) -> str:
    """With `{id}` for each random token. Words before it stay, as in `cus_{id}`."""

    def word(found: re.Match[str]) -> str:
        return ID if len(found[0]) >= shortest and _is_random(found[0]) else found[0]

    def piece(found: re.Match[str]) -> str:
        prefix, rest = found.groups()
        if not rest:
            return found[0]
        # Only in a token of mixed case are - and _ digits; elsewhere they part the words of a slug.
        if rest not in (rest.lower(), rest.upper()) and len(rest) >= shortest and _is_random(rest):
            return prefix + ID
        return prefix + _WORD.sub(word, rest)

    return _PIECE.sub(piece, text)


def masked(text: str) -> str:
    """For a name, such as a logger's or a browser's, in which only a long token can be told from an abbreviation."""
    if not _MAY_NEED_MASKING.search(text):
        return text
    return without_tokens(without_names(without_addresses(without_query(text))), _LONG_TOKEN)


def _is_random(text: str) -> bool:
    """Whether some letters and digits are a token, not words.

    Two things are rare in words and usual in a token: a change between small letters, capitals and digits, and a third
    consonant in a row. The shorter the text, the greater their share must be.
    """
    length, breaks = len(text), len(_BREAK.findall(text))
    if breaks < 3 and (length < _LONG_TOKEN or len(set(text)) < _LONG_TOKEN // 2):
        return False
    if breaks + len(_THIRD_CONSONANT.findall(text)) < (0.22 if breaks else 0.27) * length + 1.7:
        return False
    return 3 * sum(len(word) for word in words_in(text) if len(word) > 3 and is_common_word(word)) < length
