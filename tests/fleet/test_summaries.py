"""A snapshot's summaries spare the receiver work, and never change an answer."""

from collections import Counter

import pytest
from msgspec.structs import replace

from logsketch.config.sketching import Sketches
from logsketch.config.times import DAY
from logsketch.sketches.fleet import prechecks
from logsketch.sketches.fleet.frames import Refused, Row
from logsketch.sketches.fleet.receiving import Receiver
from logsketch.sketches.fleet.soundness import RowChecker
from logsketch.sketches.periods import Level
from logsketch.sketches.store import editing
from logsketch.sketches.store.edits import Redaction
from logsketch.sketches.store.pieces import FLEET
from logsketch.sketches.store.replication import summaries_of
from logsketch.sketches.store.store import Store
from support.fleet import MARCH, rewrite
from support.traffic import ask, random_events, save

EVENTS = random_events(1, 104_000, MARCH, MARCH + 2 * DAY, routes=4)
BY_ROUTE = Counter(EVENTS.dimensions["route"].tolist())


@pytest.fixture
def web(host):
    web = host("web", timezone="UTC")
    save(web.settings, EVENTS)
    return web.tidy()


def summaries(host, name=None):
    with host.reading() as tx:
        origin = next((each.id for each in tx.origins() if each.host == name), FLEET)
        return {tx.delta(each) for each in summaries_of(tx, origin)}


def by_route(host, **options):
    return {row["route"]: row["requests"] for row in ask(host.settings, by="route", **options).rows}


def test_summaries_arrive_and_stay_with_their_host_through_hubs(host, web):
    hub, top = host("hub", timezone="UTC"), host("top", timezone="UTC")
    sent = summaries(web)
    hub.merge(web.export())
    assert sent and summaries(hub) == sent
    hub.merge(host("other").read(5, route="/page/0x"))
    assert summaries(hub, "web") == sent
    top.merge(hub.tidy())
    assert summaries(top, "web") == sent and summaries(top) == summaries(hub)
    assert by_route(top) == BY_ROUTE + Counter({"/page/0x": 5})
    assert by_route(top, where="host=web") == BY_ROUTE


def test_the_fleet_does_not_take_one_hosts_summaries_for_its_own(host, web):
    hub = host("hub", timezone="UTC").read(5, route="/page/0x")
    hub.merge(web)
    assert summaries(hub, "web") == summaries(web) and not summaries(hub)
    assert by_route(hub) == BY_ROUTE + Counter({"/page/0x": 5})


@pytest.mark.parametrize(
    "settings", [{"timezone": "Europe/Berlin"}, {"timezone": "UTC", "sketches": Sketches(keep={"route": 1})}], ids=str
)
def test_a_store_that_would_cut_or_fold_otherwise_makes_its_own(host, web, settings):
    hub = host("hub", **settings)
    hub.merge(web)
    assert not any("route" in each.rollup for each in summaries(hub))


def test_what_a_store_has_redacted_does_not_come_in_with_a_summary(host, web):
    hub = host("hub", timezone="UTC")
    with hub.writing() as tx:
        editing.redact(tx, Redaction.of("access", "route", ["/page/0x"]))
    hub.merge(web)
    assert by_route(hub).keys() == BY_ROUTE.keys() ^ {"/page/0x", "(removed)"}


def changing(level, **fields):
    return lambda frames: [
        replace(each, **fields) if isinstance(each, Row) and each.level == level else each for each in frames
    ]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_wrong_summary_is_left_out_and_a_wrong_row_is_refused(host, web, monkeypatch, workers):
    monkeypatch.setattr(prechecks, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(prechecks, "_BATCH_BYTES", 50_000)
    hub = host("hub", timezone="UTC")

    def merge(change):
        with Store.create(hub.settings) as store, rewrite(web.export(), change).open("rb") as file:
            Receiver(store, hub.settings, "web", workers=workers).receive(file)

    with pytest.raises(Refused, match="counts do not add up"):
        merge(changing(Level.HOUR, events=7))
    assert not hub.counts()
    checked_here, check = [], RowChecker.check
    monkeypatch.setattr(
        RowChecker, "check", lambda *given, **how: checked_here.append(given[1]) or check(*given, **how)
    )
    merge(changing(Level.MONTH, payload=b"\x90"))
    assert summaries(hub) == {each for each in summaries(web) if each.period.level == Level.DAY}
    assert by_route(hub) == BY_ROUTE
    assert ({row.level for row in checked_here} == {Level.MONTH}) == (workers > 1)


def test_a_summary_of_other_events_than_the_rows_is_left_out(host, web):
    def without_an_hour(frames):
        return [each for each in frames if not (isinstance(each, Row) and each.period == (Level.HOUR, MARCH))]

    hub = host("hub", timezone="UTC")
    hub.merge(rewrite(web.export(), without_an_hour))
    assert sum(by_route(hub).values()) == (EVENTS.times >= MARCH + 3600).sum()
