"""What `logsketch slo` reports, for the explorer and for scripts."""

from time import time

from ...sketches.objectives import attainments
from .api import in_http_terms
from .messages import Request, Response, Routes
from .parameters import bounded_query, read_options


def _report(request: Request) -> Response:
    query = bounded_query(request, read_options(request, ("where", "since", "until", "timezone")))
    with request.store.read() as tx:
        rows, _ = attainments(tx, request.settings, query, int(time()))
    return Response.json(rows)


ROUTES: Routes = {"/api/slo": in_http_terms(_report)}
