"""Who may ask for what: the token, requests from this machine, and TLS."""

import base64
import hmac
import ipaddress
import os
import secrets
import socket
import ssl
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from ...config.atomic_write import atomic_write
from ...config.errors import UsageError
from ...config.serving import Http, read_token
from ...config.settings import Settings
from .messages import Incoming, Refused, TokenNeeded
from .sign_in import SIGN_IN, Sessions

HEALTH_CHECKS = ("/-/healthy", "/-/ready")
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "cf-connecting-ip", "true-client-ip")


class Guard:
    """The rules of "Who may ask" in the manual. A handler that shows more than figures also calls `require_token`."""

    def __init__(self, settings: Settings, bound_address: str) -> None:
        http, configured = settings.http, settings.http.secret()
        self._token = configured or _own_token(settings.store)
        self.sessions = Sessions(self._token)
        self._is_configured, self._protect_metrics = configured is not None, http.protect_metrics
        self._loopback_only = _is_loopback(bound_address)
        self._own_names = {_host_name(name) for name in ("localhost", socket.gethostname(), http.address()[0])} - {""}
        self._proxy_names = {_host_name(name) for name in http.allowed_hosts} - {""}

    def check(self, incoming: Incoming) -> bool:
        """Whether the request has the token. Raises `Refused` if it may not go on."""
        host = _host_name(incoming.headers.get("host", "localhost"))
        own_host = host in self._own_names or _is_loopback(host)
        if self._loopback_only and not own_host and host not in self._proxy_names:
            # Otherwise a web page could point a name of its own at 127.0.0.1 and read the answers.
            raise Refused(403, "unknown Host header; behind a proxy, add its name to http.allowed_hosts")
        offered = _offered_token(incoming.headers.get("authorization", ""))
        if hmac.compare_digest(offered, self._token.encode()) or self.sessions.is_signed_in(incoming):
            return True
        proxied = _is_proxied(incoming) or (self._loopback_only and not own_host)
        local = own_host and _is_loopback(incoming.client)
        if incoming.path == "/metrics":
            is_open = not self._protect_metrics and (local or not self._is_configured)
        else:
            is_open = local and not self._is_configured
        if incoming.path in (*HEALTH_CHECKS, SIGN_IN) or (is_open and not proxied):
            return False
        raise TokenNeeded("a request through a proxy" if proxied else "this request")


def _own_token(store: Path) -> str:
    """Made at the first start, and readable only by the store's owner."""
    path = store / "token"
    if not path.exists():
        with atomic_write(path) as file:
            os.fchmod(file.fileno(), 0o600)
            if os.geteuid() == 0:
                os.fchown(file.fileno(), store.stat().st_uid, store.stat().st_gid)
            file.write(f"{secrets.token_hex(32)}\n".encode())
    return read_token(path)


def _is_proxied(incoming: Incoming) -> bool:
    """nginx adds no header unless it is told to, but it speaks HTTP/1.0, which browsers and Prometheus do not."""
    return incoming.version == "HTTP/1.0" or any(name.startswith(_PROXY_HEADERS) for name in incoming.headers)


def tls_context(http: Http) -> ssl.SSLContext | None:
    files = http.tls_files()
    if files is None:
        return None
    named = " and ".join(str(path) for path in files if path)

    def no_password() -> NoReturn:
        raise UsageError(f"{named}: the key is encrypted; give a copy without a password")

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(*files, password=no_password)
    except ssl.SSLError:
        raise UsageError(f"{named}: expected a PEM certificate and the private key that belongs to it") from None
    except OSError as error:
        raise UsageError(f"{named}: {error.strerror}") from None
    return context


def _host_name(host_and_port: str) -> str:
    try:
        return (urlsplit(f"//{host_and_port}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def _offered_token(authorization: str) -> bytes:
    scheme, _, value = authorization.strip().partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip().encode() if scheme.lower() == "bearer" else b""
