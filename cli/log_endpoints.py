"""`/api/lines`, and `/api/query` with `from_logs`.

The logs are read by a process of its own, so that the daemon's reading and its scrapes wait for nothing, and so that
the work can be ended at a limit. `python -m` runs this module as that process.
"""

import errno
import os
import pickle
import resource
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from ..config.errors import LogsketchError, UsageError
from ..exporters.web import api
from ..exporters.web.messages import Refused, Request, Response, Routes
from ..exporters.web.parameters import MAX_SECONDS, bounded_query, read_options
from ..sketches.query.asking import REPORTS
from ..sketches.query.exact import compile_kernels
from ..sketches.query.request import option, whole_number

MAX_LINES = 10_000
MAX_MEMORY = 512 << 20
_ADVICE = "shorten the range, or use the command line, which has no limit"

_reading = threading.Lock()


def _lines(request: Request) -> Response:
    request.require_token("Reading the logs")
    options = read_options(request, ("dataset", "where", "since", "until", "timezone", "limit"))
    with option("limit"):
        limit = whole_number(options.pop("limit", 20), 0, MAX_LINES) or MAX_LINES
    found = _in_a_process("lines:list_lines", request.settings, bounded_query(request, options), limit)
    return Response.json(found._asdict())


def _query(request: Request) -> Response:
    given = {name: values for name, values in request.params.items() if name in ("from_logs", "from-logs")}
    rest = replace(request, params={name: values for name, values in request.params.items() if name not in given})
    if not read_options(replace(request, params=given), ["from_logs"]).get("from_logs"):
        return api.ROUTES["/api/query"](rest)
    request.require_token("Reading the logs")
    return api.answer_query(rest, _ask_logs)


def _ask_logs(request: Request, options: dict[str, Any]) -> Any:
    for name in REPORTS:
        if options.pop(name, False):
            raise UsageError(f"--{name} does not go with --from-logs")
    totals = options.pop("totals", False)
    compile_kernels()
    return _in_a_process("asking:ask_logs", request.settings, bounded_query(request, options), totals)


def _in_a_process(function: str, *arguments: object) -> Any:
    """Call a function of `tailer.reread`, on one core."""
    if not _reading.acquire(blocking=False):
        raise Refused(503, "another request is reading the logs; try again shortly", {"Retry-After": "1"})
    try:
        with TemporaryDirectory(prefix="logsketch-") as folder:  # A process that is ended cannot clear up.
            done = subprocess.run(
                [sys.executable, "-P", "-m", __name__],
                input=pickle.dumps((f"logsketch.tailer.reread.{function}", arguments, MAX_MEMORY)),
                stdout=subprocess.PIPE,
                env=os.environ | {"TMPDIR": folder},
                timeout=MAX_SECONDS,
                check=True,
            )
    except subprocess.TimeoutExpired:
        raise UsageError(f"this takes more than {MAX_SECONDS:g} seconds; {_ADVICE}") from None
    except subprocess.CalledProcessError as error:  # The system ends it first when the whole service lacks memory.
        raise Refused(503, f"the process that read the logs ended with status {error.returncode}; {_ADVICE}") from None
    finally:
        _reading.release()
    if isinstance(result := pickle.loads(done.stdout), LogsketchError):
        raise result
    return result


def _serve() -> None:
    function, arguments, memory = pickle.load(sys.stdin.buffer)
    too_large = UsageError(f"this takes more than {memory >> 20} MB; {_ADVICE}")  # Made while there is room for it.
    with suppress(OSError, ValueError):  # The service's sandbox has limits of its own, and may forbid these.
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    with suppress(OSError):
        os.nice(10)
    try:
        result = resolve_name(function)(*arguments, workers=1)
    except LogsketchError as error:
        result = error
    except MemoryError:
        result = too_large
    except (OSError, RuntimeError) as error:  # Removing the temporary files needs memory too, as does a thread's stack.
        if getattr(error, "errno", None) != errno.ENOMEM and "can't start new thread" not in str(error):
            raise
        result = too_large
    pickle.dump(result, sys.stdout.buffer)


ROUTES: Routes = {"/api/lines": api.in_http_terms(_lines), "/api/query": api.in_http_terms(_query)}

if __name__ == "__main__":
    _serve()
