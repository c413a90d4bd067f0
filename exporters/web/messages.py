"""What the server hands to a route's handler, and what it takes back."""

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import IO, NamedTuple, Self

from ...config.settings import Settings
from ...sketches.store.store import Store

MAX_IN_MEMORY = 256 << 10
"""A larger answer waits for its client in a nameless file, so that slow readers take no memory."""

Working = Callable[[], AbstractContextManager[object]]
"""The daemon's context for work on queries. Leaving it gives freed memory back."""


class Refused(Exception):
    """Ends a request with a status and a message."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.response = Response.error(status, message, headers)


class TokenNeeded(Refused):
    def __init__(self, subject: str) -> None:
        super().__init__(
            401,
            f"{subject} needs the daemon's token: the configured one, or else the file `token` in the store's folder;"
            " send it as a bearer token, or as the password with any user name",
        )


class Incoming(NamedTuple):
    """A request as it arrives, before its body is read."""

    path: str
    query: str
    headers: Mapping[str, str]
    version: str
    client: str
    read_body: Callable[[], bytes]


@dataclass(frozen=True)
class Request:
    """A GET, a HEAD or a POST that may see figures."""

    path: str
    """Percent-decoded, and not normalised: never join it to a folder."""
    params: dict[str, list[str]]
    headers: Mapping[str, str]
    """With names in lower case."""
    store: Store
    """Read-only, this request's own, and open until the handler returns."""
    settings: Settings
    body: bytes = b""
    has_token: bool = False
    working: Working = nullcontext
    """For work that goes on after the request."""

    def require_token(self, subject: str) -> None:
        """Call this before showing anything by which a person could be found. `subject` begins the refusal."""
        if not self.has_token:
            raise TokenNeeded(subject)


@dataclass(frozen=True)
class Response:
    body: bytes | IO[bytes] = b""
    """A file is sent from its start, and then closed."""
    content_type: str = "text/plain; charset=utf-8"
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    """Added to the server's security headers, or replacing those of the same name."""

    @classmethod
    def json(cls, value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Self:
        return cls(json.dumps(value).encode() + b"\n", "application/json", status, headers or {})

    @classmethod
    def error(cls, status: int, message: str, headers: Mapping[str, str] | None = None) -> Self:
        return cls.json({"error": message}, status, headers)


Handler = Callable[[Request], Response]
Routes = Mapping[str, Handler]
"""Handlers by exact path."""
