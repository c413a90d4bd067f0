"""Finding the exception, its root cause and its origin in the lines of a Java stack trace."""

from ....sketches.compiler.machine import Bytes, inlined, kernel
from ..state import BACKSLASH, COLON, DOT, OPEN_PAREN, SLASH, SPACE, TAB, Scan, Slot
from .rows import capture
from .text import after_last, find, find_any, has, is_digit, is_letter, is_upper, peek, token

BEFORE, IN_FRAMES, IN_CAUSE, OVER = range(4)
"""Stages: no frame yet; after a frame; in the message of a cause; another trace has begun."""
NO_CLASS, ANY_CLASS, THROWABLE = range(3)
"""Ranks: a name that ends like an exception's is believed even without frames, which the JVM sometimes leaves out."""

_FRAME, _CAUSED_BY, _WRAPPED_BY = token(b"at "), token(b"Caused by: "), token(b"Wrapped by: ")
_IN_THREAD, _ESCAPED_TAB = token(b"Exception in thr"), token(b"\\t")
_EXCEPTION, _ERROR, _THROWABLE = token(b"Exception"), token(b"Error"), token(b"Throwable")
_DOLLAR, _UNDERSCORE, _QUOTE = b'$_"'
_EXCEPTION_SLOT, _CAUSE_SLOT, _ORIGIN_SLOT = Slot.EXCEPTION.value, Slot.CAUSE.value, Slot.ORIGIN.value
_SUPPRESSED, _THROWS = token(b"Suppressed: "), token(b"throws ")
_PACKAGES = """
    java. javax. jakarta. jdk. sun. com.sun. kotlin. kotlinx. scala. groovy. clojure. org.codehaus. org.springframework.
    org.hibernate. org.apache.catalina. org.apache.coyote. org.apache.tomcat. org.apache.jasper. org.apache.commons.
    org.apache.http. org.apache.hc. org.apache.ibatis. org.apache.log org.eclipse.jetty. org.glassfish. org.jboss.
    org.slf4j. org.aspectj. org.postgresql. org.mariadb. org.h2. org.jooq. org.thymeleaf. ch.qos. com.fasterxml.
    com.google.common. com.google.gson. com.google.inject. com.zaxxer. com.mysql. com.mongodb. com.microsoft.sql
    oracle. redis.clients. io.lettuce. io.netty. io.undertow. io.grpc. io.vertx. io.quarkus. io.micrometer. reactor.
    akka. okhttp3. okio. feign.
"""
_FRAMEWORKS = tuple(token(package.encode()[:16]) for package in _PACKAGES.split())
"""The JDK and well-known libraries, whose frames are no origin."""


@kernel
def _name_end(text: Bytes, at: int, end: int) -> int:
    start = at
    while at < end and (is_letter(text[at]) or is_digit(text[at]) or text[at] in (DOT, _DOLLAR, _UNDERSCORE)):
        at += 1
    return at - 1 if at > start and text[at - 1] == DOT else at


@kernel
def _rank(text: Bytes, start: int, stop: int, end: int) -> int:
    """How much the name from `start` to `stop` looks like a thrown class."""
    simple = after_last(text, start, stop, DOT)
    if simple == stop or not is_letter(text[start]) or not is_upper(text[simple]):
        return NO_CLASS
    for suffix in (_EXCEPTION, _ERROR, _THROWABLE):
        if stop - suffix[2] > start and has(text, stop - suffix[2], stop, suffix):
            return THROWABLE if simple > start else ANY_CLASS
    return ANY_CLASS if simple > start and (stop == end or (text[stop] <= COLON and text[stop] != SPACE)) else NO_CLASS


@kernel
def _consider(scan: Scan, text: Bytes, start: int, stop: int, end: int) -> None:
    """The first name that ends like an exception's wins; failing that, the last class."""
    rank = _rank(text, start, stop, end)
    if rank != NO_CLASS and scan.trace.rank != THROWABLE:
        scan.trace.rank = rank
        capture(scan, _EXCEPTION_SLOT, start, stop)


@kernel
def _confirm(scan: Scan, text: Bytes, end: int) -> None:
    """There is a trace. If no line began with its class, that follows the message on the same line."""
    trace = scan.trace
    at = trace.message if trace.rank == NO_CLASS else end
    while at < end:
        if has(text, at, end, _THROWS) and find(text, at, end, COLON) < end:
            at = find(text, at, end, COLON)  # What a method's signature declares was not thrown.
        stop = _name_end(text, at, end)
        _consider(scan, text, at, stop, end)
        at = stop + (2 if peek(text, stop, end) == BACKSLASH else 1)
    if trace.rank != NO_CLASS:
        trace.captured |= 1 << _EXCEPTION_SLOT


@inlined
def _indent_end(text: Bytes, at: int, end: int) -> int:
    while at < end and (text[at] == SPACE or text[at] == TAB or has(text, at, end, _ESCAPED_TAB)):
        at += 2 if text[at] == BACKSLASH else 1
    return at


@inlined
def _is_frame(text: Bytes, at: int, end: int) -> bool:
    if not has(text, at, end, _FRAME):
        return False
    return peek(text, find_any(text, at + _FRAME[2], end, OPEN_PAREN, SPACE, SPACE), end) == OPEN_PAREN


@kernel
def is_own_class(text: Bytes, start: int, stop: int) -> bool:
    """Whether a class is the application's, and no framework's."""
    for package in _FRAMEWORKS:
        if peek(text, start, stop) == package[0] & 0xFF and has(text, start, stop, package):
            return False
    return is_letter(peek(text, start, stop))


@kernel
def take_origin(scan: Scan, text: Bytes, start: int, end: int) -> None:
    """Take a frame's class and method, if they are the application's. A module's name may stand before them."""
    stop = find(text, start, end, OPEN_PAREN)
    if find(text, start, stop, SLASH) < stop:
        start = after_last(text, start, stop, SLASH)
    if is_own_class(text, start, stop):
        scan.trace.origin = True
        scan.trace.captured |= capture(scan, _ORIGIN_SLOT, start, stop)


@kernel
def _seek_origin(scan: Scan, text: Bytes, at: int, end: int) -> None:
    if has(text, at, end, _SUPPRESSED):
        scan.trace.origin = True
    elif _is_frame(text, at, end) and scan.trace.captured != 0:
        take_origin(scan, text, at + _FRAME[2], end)


@kernel
def _take_cause(scan: Scan, text: Bytes, start: int, end: int, wrapper: bool) -> None:
    """A `Caused by` line; or a `Wrapped by` line of a trace that is printed root first."""
    trace, stop = scan.trace, _name_end(text, start, end)
    if _rank(text, start, stop, end) == NO_CLASS:
        return
    # A cause with no frame of the application's own leaves the origin of what it caused.
    trace.origin &= wrapper
    if wrapper and trace.captured & ~(1 << _ORIGIN_SLOT) == 1 << _EXCEPTION_SLOT:
        trace.captured |= capture(scan, _CAUSE_SLOT, scan.starts[_EXCEPTION_SLOT], scan.ends[_EXCEPTION_SLOT])
    trace.captured |= capture(scan, _EXCEPTION_SLOT if wrapper else _CAUSE_SLOT, start, stop)


@kernel
def _take_heading(scan: Scan, text: Bytes, start: int, end: int) -> None:
    """A line that may name the exception, or start a second trace."""
    trace = scan.trace
    if has(text, start, end, _IN_THREAD):
        start = min(find(text, min(find(text, start, end, _QUOTE) + 1, end), end, _QUOTE) + 2, end)
    stop = _name_end(text, start, end)
    if trace.stage == IN_FRAMES and _rank(text, start, stop, end) == THROWABLE:
        trace.stage = OVER
    elif trace.stage == BEFORE and (stop == end or text[stop] == COLON):
        _consider(scan, text, start, stop, end)
        if trace.rank == THROWABLE:
            trace.captured |= 1 << _EXCEPTION_SLOT


@kernel
def _has_margin(text: Bytes, at: int, end: int) -> bool:
    """Whether a trace starts after a line's first tab: with an exception, or with a frame behind a second tab."""
    if peek(text, at, end) == TAB:
        return _is_frame(text, at + 1, end)
    return _rank(text, at, _name_end(text, at, end), end) == THROWABLE


@inlined
def _take_line(scan: Scan, text: Bytes, start: int, end: int) -> None:
    trace = scan.trace
    body = _indent_end(text, start, end)
    frame, cause = _is_frame(text, body, end), has(text, start, end, _CAUSED_BY)
    if frame or cause or has(text, start, end, _WRAPPED_BY):
        if trace.stage == BEFORE:
            _confirm(scan, text, start)
        trace.stage = IN_FRAMES if frame else IN_CAUSE
        if not frame:
            _take_cause(scan, text, start + (_CAUSED_BY[2] if cause else _WRAPPED_BY[2]), end, not cause)
    elif body == start:
        _take_heading(scan, text, start, end)


@inlined
def begin_trace(scan: Scan, message: int) -> None:
    trace = scan.trace
    trace.stage, trace.rank, trace.margin, trace.message, trace.captured = BEFORE, NO_CLASS, False, message, 0
    trace.origin = False


@kernel
def trace_line(scan: Scan, text: Bytes, start: int, end: int) -> None:
    """Take the event's next line. Indented causes belong to suppressed exceptions, and do not count."""
    trace = scan.trace
    if peek(text, start, end) == TAB:
        if trace.stage == BEFORE and trace.rank == NO_CLASS and _has_margin(text, start + 1, end):
            trace.margin = True
        start += trace.margin
    if trace.stage == OVER or start == end:
        return
    if trace.stage != IN_FRAMES or text[start] != TAB:
        _take_line(scan, text, start, end)
    if trace.stage != BEFORE and not trace.origin:
        _seek_origin(scan, text, _indent_end(text, start, end), end)
