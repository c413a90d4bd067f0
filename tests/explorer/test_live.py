"""A page that stays open while lines arrive, logs go wrong, and the daemon goes and comes."""

import threading
import time

import pytest

from logsketch.config.fleet import Peer
from logsketch.sketches.fleet.peers import PeerState, save_state
from logsketch.sketches.health import Health, SourceHealth
from logsketch.sketches.store.store import Store
from support.programs import eventually
from support.traffic import at, save, some_events

from .browsing import (
    access_lines,
    card,
    panel,
    press,
    settled,
)


def shows(page, selector, text):
    page.locator(selector, has_text=text).first.wait_for(timeout=90_000)


def test_new_lines_appear_and_the_reader_keeps_their_place(daemon, visit):
    daemon.append("access.log", access_lines(100))
    daemon.start()
    page = visit(f"{daemon.url}/?since=24h")
    assert card(page, "Requests") == "100"
    as_of = page.locator(".live").inner_text()
    panel(page, "By status").get_by_role("button", name="200", exact=True).focus()
    scrolled = page.evaluate("scrollY")
    daemon.append("access.log", access_lines(25))
    shows(page, ".figure", "125")
    eventually(lambda: page.locator(".live").inner_text() != as_of)
    assert page.evaluate("scrollY") == scrolled > 0
    assert page.locator(":focus").inner_text() == "200"

    page.get_by_text("+ Filter").click()
    page.locator("#filters input").fill("half a wo")
    panel(page, "Requests").get_by_role("application").hover(position={"x": 100, "y": 50})
    daemon.append("access.log", [*access_lines(3), "not a request", *access_lines(2)])
    shows(page, ".figure", "130")
    assert page.locator(":focus").input_value() == "half a wo"
    assert page.locator(".tip > b").count() == 1

    shows(page, "#notes", "Source www has 1 rejected line")
    assert press(page, "Dismiss").locator("#notes").inner_text() == ""
    daemon.append("access.log", access_lines(2000, form="%Y-%m-%dT%H:%M:%SZ"))
    shows(page, "#notes", "Source www is stuck")


def test_the_daemon_goes_and_comes_back_with_durations(daemon, visit):
    daemon.append("access.log", access_lines(100))
    daemon.start()
    page = visit(f"{daemon.url}/?since=24h")
    advice = panel(page, "Latency").inner_text()
    assert "must log %D (Apache)" in advice and "format must have it too" in advice
    daemon.stop()
    shows(page, "#notes", "logsketch does not answer. These figures are from")
    page.get_by_label("Download By route as CSV").click()
    shows(page, ".failure", "No download: logsketch does not answer")
    for move, preset in ((lambda: press(page, "30d"), "30d"), (page.go_back, "24h")):
        move()
        assert "does not answer" in settled(page).locator("#problem").inner_text()
        assert page.locator("#ranges [aria-pressed=true]").inner_text() == preset
        assert page.locator("h1, .figure").count() == 0

    daemon.append("access.log", access_lines(10, "/timed", end=" 250000"))
    daemon.start('%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i" %D')
    shows(page, ".figure", "110")
    assert card(page, "Median latency") == "250 ms"
    assert page.locator("#problem").inner_text() == page.locator("#notes").inner_text() == ""
    panel(page, "By route").get_by_role("button", name="/", exact=True).click()
    assert "though other requests do" in panel(page, "Latency").inner_text()


def test_panels_agree_while_lines_arrive(serve, visit):
    events = some_events([int(time.time())] * 3, route=["/"] * 3, status=["200"] * 3)
    site, done = serve(events), threading.Event()

    def write():
        while not done.wait(0.02):
            save(site.settings, events)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        page = visit(f"{site.url}/?since=24h")
    finally:
        done.set()
        writer.join()
    totals = ".card:first-child .figure, tfoot td, [aria-label='By route'] td, [aria-label='By status'] td"
    shown = page.locator(totals).all_text_contents()
    assert len(shown) == 5 and len(set(shown)) == 1 and shown[0] != "3"


@pytest.mark.parametrize("events", [[], [some_events([at("2026-03-10")])]], ids=["empty", "filled"])
def test_the_page_says_what_its_figures_lack(serve, visit, events):
    sources = (SourceHealth("www", 1, 80_000_000), SourceHealth("api", unreadable=2), SourceHealth("shop"))
    peers = tuple(Peer(name=name, url=f"http://127.0.0.1/{name}") for name in ("web2", "web3", "web4"))
    site = serve(*events, health=Health(sources=sources, progress=0), peers=peers)
    with Store.create(site.settings) as store:
        for peer, age in zip(peers[1:], (3 * 3600, 0), strict=True):
            save_state(store, PeerState(peer.label, peer.url, last_success=time.time() - age))
    text = visit(site.url).locator("#notes" if events else "#problem").inner_text()
    for sentence in (
        "Reading has stalled",
        "still being imported, with 80 MB to go",
        "Source api has 2 files that cannot be read. logsketch status",
        "Source shop has no file",
        "Peer web2 has never been pulled",
        "Peer web3 is stale: it was last pulled 3 hours ago",
    ):
        assert sentence in text
    assert "web4" not in text


def test_an_empty_page_says_what_to_run_and_fills_by_itself(serve, visit):
    site = serve()
    page = visit(site.url)
    assert "No log is configured. logsketch init" in page.locator("#problem").inner_text()
    save(site.settings, some_events([at("2026-03-10")] * 7))
    shows(page, ".figure", "7")
