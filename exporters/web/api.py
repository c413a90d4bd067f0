"""The HTTP API: the answers of `query` and `histogram`, and what the explorer needs beside them."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from time import monotonic, time
from typing import Annotated, Any, cast
from urllib.parse import SplitResult, parse_qs, urlsplit
from zlib import crc32

import msgspec

from ...config.datasets import CALENDAR
from ...config.errors import UsageError, suggest
from ...config.times import zone
from ...sketches.events import Value
from ...sketches.query.answer import MAX_PIVOT_COLUMNS, Answer
from ...sketches.query.asking import REPORTS, ask
from ...sketches.query.figures import Row
from ...sketches.query.filters import Filter
from ...sketches.query.histogram import BUCKET_OPTIONS, histogram, parse_buckets
from ...sketches.query.memo import Memo
from ...sketches.query.request import Query, option, whole_number
from ..text.layout import chosen
from ..text.render import prepared, render
from ..text.terminal import histogram_table
from .messages import Handler, Request, Response, Routes
from .overview import describe_episodes, describe_range, describe_store, named_range, zone_names
from .pages import PAGES
from .parameters import MAX_SECONDS, bounded_query, read_options

NOTES_HEADER = "Logsketch-Notes"
_MAX_NOTES = 2000
"""Proxies refuse a response whose headers pass 4 KB."""

_FILTERS = ("dataset", "where", "since", "until", "timezone", "quantiles")
_QUESTION = (
    *_FILTERS,
    "by",
    "pivot",
    "top",
    "sort",
    "columns",
    "compare",
    "new",
    "under",
    "returning",
    "also",
    *REPORTS,
)
_SWITCHES = ("totals", *REPORTS)
_MEMO_BYTES = 128 << 20
_Addresses = Annotated[list[str], msgspec.Meta(max_length=64)]
_TYPES = {
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "arff": "text/plain; charset=utf-8",
    "table": "text/plain; charset=utf-8",
}


def _answers(request: Request) -> Response:
    """Several questions, answered from one moment of the store, so that their figures agree while lines arrive."""
    try:
        addresses = [urlsplit(each) for each in msgspec.json.decode(request.body, type=_Addresses)]
    except (msgspec.DecodeError, ValueError) as error:
        raise UsageError(f'post a list such as ["answer?by=route", "histogram?measure=size"]: {error}') from None
    deadline, memo = monotonic() + MAX_SECONDS, Memo(_MEMO_BYTES)

    def reply(address: SplitResult) -> bytes:
        try:
            if address.path not in _TOGETHER:
                raise UsageError(f"{address.path!r} cannot be asked here; {suggest(address.path, _TOGETHER)}")
            if monotonic() > deadline:
                raise UsageError(f"these questions take more than {MAX_SECONDS:g} seconds; shorten the range")
            params = parse_qs(address.query, keep_blank_values=True)
            response = _TOGETHER[address.path](replace(request, params=params, body=b""), memo)
            if response.content_type != _TYPES["json"]:
                raise UsageError("--output: these answers are always JSON")
        except UsageError as error:
            response = Response.error(400, as_parameters(str(error)))
        assert isinstance(response.body, bytes)
        return response.body

    with request.store.read():
        return Response(b"[" + b",".join(map(reply, addresses)) + b"]\n", _TYPES["json"])


def _answer(request: Request, memo: Memo | None = None) -> Response:
    """What `/api/query` gives, with what its flat rows leave out: totals, notes, and which figures are estimates."""
    options = read_options(request, (*_QUESTION, "totals", "top_columns"))
    with option("top-columns"):
        width = whole_number(options.pop("top_columns", 0), 0, MAX_PIVOT_COLUMNS)
    switches = {name: options.pop(name, False) for name in _SWITCHES}
    asking = partial(ask, request.store, joined=request.settings.lookup_file(), **switches)
    with request.store.read():
        found, columns = _narrow_pivot(asking, replace(bounded_query(request, options), memo=memo or Memo()), width)
    figures = chosen(found, found.query.columns)

    def entry(row: Row) -> dict[str, object]:
        return {
            "key": {name: row[name] for name in found.dimensions if name in row},
            "figures": {name: row.get(name) for name in figures},
            "estimated": [name for name in figures if name in row.estimated],
        }

    lists = {"rows": found.rows, "row_totals": found.row_totals, "column_totals": found.column_totals}
    entries = {name: [entry(row) for row in rows] for name, rows in lists.items()}
    total = entry(found.total) if found.total else None
    return Response.json(
        {**entries, "total": total, "groups": found.groups, "column_groups": columns, "notes": found.notes}
    )


def _narrow_pivot(asking: Callable[..., Answer], query: Query, width: int) -> tuple[Answer, int | None]:
    """The answer and, for a pivot that had to be cut to `width` columns, how many there were. Totals stay whole."""
    if not (width and query.pivot):
        return asking(query), None
    plain = replace(query, pivot=None)
    heads = replace(plain, by=(query.pivot,), top=width, sort=query.pivot if query.pivot in CALENDAR else None)
    if asking(heads.counting(), totals=False).groups <= width:
        return asking(query), None
    across, down = asking(heads, totals=False), asking(plain)
    kept = [
        Filter(name, frozenset(cast(Value, row[name]) for row in each.rows))
        for each in (across, down)
        for name in each.query.by
    ]
    cells = asking(replace(plain, by=(*query.by, query.pivot), where=(*query.where, *kept), top=None, sort=None))
    cut = replace(down, query=cells.query, rows=cells.rows, row_totals=down.rows, column_totals=across.rows)
    return cut, across.groups


def _ask(request: Request, options: dict[str, Any]) -> Answer:
    switches = {name: options.pop(name, False) for name in _SWITCHES}
    query = bounded_query(request, options)
    return ask(request.store, query, request.settings.lookup_file(), **switches)


def answer_query(request: Request, asking: Callable[[Request, dict[str, Any]], Answer] = _ask) -> Response:
    options = read_options(request, (*_QUESTION, "output", "chart", "download"))
    name = _file_name(options)
    output, chart = options.pop("output", "json"), options.pop("chart", False)
    found = asking(request, prepared(options, output, chart=chart))
    return _noted("".join(render(found, output, chart=chart)), output, found.notes, name)


def _histogram(request: Request, memo: Memo | None = None) -> Response:
    options = read_options(request, ("measure", *_FILTERS, *BUCKET_OPTIONS, "output", "download"))
    name = _file_name(options)
    output, outputs = options.pop("output", "json"), ("json", "csv", "table")
    if output not in outputs:
        raise UsageError(f"--output: unknown form {output!r}; {suggest(output, outputs)}")
    if (measure := options.pop("measure", None)) is None:
        raise UsageError("give a measure: measure=duration or measure=size")
    buckets = parse_buckets(**{each: options.pop(each, None) for each in BUCKET_OPTIONS})
    if output != "table":
        options.setdefault("quantiles", ())
    found = histogram(request.store, replace(bounded_query(request, options), memo=memo or Memo()), measure, buckets)
    if output == "json":
        text = json.dumps(found.as_json()) + "\n"
    elif output == "csv":
        rows = zip(pairwise(found.breaks), found.counts, strict=True)
        text = "above,up_to,count\r\n" + "".join(f"{left},{right},{count}\r\n" for (left, right), count in rows)
    else:
        text = "" if found.min is None else histogram_table(found, measure)
    return _noted(text, output, found.notes, name)


def _explain(request: Request) -> Response:
    from ...sketches.explain.explanation import explain
    from ..text.explanation import as_json

    options = read_options(request, ("dataset", "where", "since", "until", "timezone", "figure"))
    figure = options.pop("figure", None)
    return Response.json(as_json(explain(request.store, bounded_query(request, options), figure)))


def _store(request: Request) -> Response:
    read_options(request, ())
    return Response.json(describe_store(request.store, request.settings))


def _range(request: Request) -> Response:
    options = read_options(request, ("dataset", "since", "until", "timezone", "step"))
    step = options.pop("step", None)
    now = int(time())
    if "until" not in options:
        with option("timezone"):
            local = zone(options.get("timezone", request.settings.timezone))
        options |= named_range(options.get("since"), now, local)
    return Response.json(describe_range(request.store, bounded_query(request, options), step, now))


def _file_name(options: dict[str, Any]) -> str | None:
    """With `download`, which this takes out of the options, a name that differs for each question."""
    if not options.pop("download", False):
        return None
    told = [options.get(name) for name in ("measure", "by", "pivot", "where", "since", "until")]
    reports = [name for name in REPORTS if options.get(name)]
    words = re.findall(r"[A-Za-z0-9_]+", str([options.get("dataset", "access"), *reports, *filter(None, told)]))
    return f"{'-'.join(words)[:100]}-{crc32(repr(sorted(options.items())).encode()):08x}"


def _noted(text: str, output: str, notes: Sequence[str], file_name: str | None) -> Response:
    """Notes quote log text, so they travel as JSON, which escapes all that could end or confuse a header."""
    kept = [note if len(json.dumps(note)) <= _MAX_NOTES else f"{note[: _MAX_NOTES // 12]}..." for note in notes]
    while len(json.dumps(kept)) > _MAX_NOTES + 100:
        kept.pop()
    headers = {NOTES_HEADER: json.dumps(kept)} if kept else {}
    if file_name:
        headers["Content-Disposition"] = f'attachment; filename="{file_name}.{"txt" if output == "table" else output}"'
    # Without a byte order mark, spreadsheets read a file in the machine's own encoding.
    return Response(
        text.encode("utf-8-sig" if file_name and output == "csv" else "utf-8"), _TYPES[output], headers=headers
    )


def as_parameters(message: str) -> str:
    """A message that names the command line's options, with the names that they have here."""
    return re.sub(r"(?<![^\s(`])--([a-z][a-z-]*)", lambda match: match[1].replace("-", "_"), message)


def in_http_terms(handler: Handler) -> Handler:
    def handle(request: Request) -> Response:
        try:
            return handler(request)
        except UsageError as error:
            raise UsageError(as_parameters(str(error))) from None

    return handle


_TOGETHER = {"answer": _answer, "histogram": _histogram}
_HANDLERS: Routes = {
    "query": answer_query,
    **_TOGETHER,
    "answers": _answers,
    "episodes": lambda request: Response.json(describe_episodes(request.settings)),
    "zones": lambda _: Response.json(zone_names()),
    "explain": _explain,
    "store": _store,
    "range": _range,
}
ROUTES: Routes = {
    **{f"/api/{name}": in_http_terms(handler) for name, handler in _HANDLERS.items()},
    **PAGES,
}
