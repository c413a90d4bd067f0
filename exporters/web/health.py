"""How the daemon is doing: for probes, and for the explorer to say what its figures lack."""

import time
from collections import Counter
from dataclasses import asdict

from ...sketches.counters import decode_totals, stored_totals
from ...sketches.fleet.peers import peer_states
from ...sketches.health import Health
from .messages import Request, Response

STALLED_AFTER = 300
"""Seconds without a turn of the reading loop, after which the daemon is unhealthy."""


def probe(health: Health, *, ready: bool) -> Response:
    if _is_stalled(health):
        return Response(b"Reading has stalled.\n", status=503)
    if ready and health.store_failure:
        return Response(b"Nothing can be committed to the store; the daemon's log says why.\n", status=503)
    if ready and not health.counters_ready:
        return Response(b"Reading the logs for the first time.\n", status=503)
    return Response(b"OK\n")


def describe(health: Health, request: Request) -> Response:
    """It holds counts and names only. A file's problem may quote its lines, so `logsketch status` shows those."""
    with request.store.read() as tx:
        totals = decode_totals(stored_totals(tx), request.settings.metrics.max_series)
        peers = peer_states(tx, request.settings)
    rejected = Counter[str]()
    for (source, _), count in totals.tables.get("rejects", {}).items():
        rejected[source] += count
    described = {
        "now": time.time(),
        "signed_in": request.has_token,
        "stalled": _is_stalled(health),
        "caught_up": health.caught_up,
        "importing": not health.counters_ready,
        "store_failure": health.store_failure or None,
        "last_commit": health.last_commit,
        "sources": [asdict(source) | {"rejected": rejected[source.name]} for source in health.sources],
        "peers": [
            {"name": each.name, "last_success": each.last_success, "failing": bool(each.error)} for each in peers
        ],
    }
    return Response.json(described)


def _is_stalled(health: Health) -> bool:
    return time.time() - health.progress > STALLED_AFTER
