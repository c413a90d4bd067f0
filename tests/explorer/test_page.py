"""The explorer in Chromium. Expected figures are counted from the events themselves."""

import csv
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from urllib.request import urlopen

import numpy as np
import pytest

from support.hostile import HOSTILE
from support.traffic import at, some_events

MARCH = "/?since=2026-03&until=2026-04"


def settled(page):
    page.wait_for_selector("main[aria-busy=false]")
    return page


def panel(page, name):
    return settled(page).get_by_role("region", name=name, exact=True)


def card(page, name, part=".figure"):
    return settled(page).locator(".card", has=page.get_by_text(name, exact=True)).locator(part).inner_text()


def cells(region):
    return region.locator("tbody tr, tfoot tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => (cell.querySelector('.value') ?? cell).textContent))"
    )


def state(page):
    return parse_qs(urlsplit(page.evaluate("location.href")).query)


def rows_in(site, since, until, **values):
    chosen = (site.events.times >= at(since)) & (site.events.times < at(until))
    for name, value in values.items():
        chosen &= np.array(site.events.dimensions[name].tolist()) == value
    return site.events.take(chosen)


def requests(site, since, until, **values):
    return f"{len(rows_in(site, since, until, **values)):,}"


def tallest_bar(page):
    boxes = [bar.bounding_box() for bar in panel(page, "Requests").locator(".bar.blue").all()]
    box = max(boxes, key=lambda box: box["height"])
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_figures_are_those_of_the_events(site, visit):
    page = visit(site.url + MARCH)
    march, february = rows_in(site, "2026-03-01", "2026-04-01"), rows_in(site, "2026-02-01", "2026-03-01")
    assert card(page, "Requests") == f"{len(march):,}"
    assert card(page, "Requests", ".change") == f"↑ {len(march) / len(february):.3g}\N{MULTIPLICATION SIGN}"
    visitors = card(page, "Visitors")
    assert visitors[0] == "~"
    assert int(visitors[1:].replace(",", "")) == pytest.approx(len(set(march.visitors.tolist())), rel=0.03)
    statuses = Counter(march.dimensions["status"].tolist())
    assert card(page, "Server errors") == f"{statuses['500'] / len(march) * 100:.3g}%"
    assert [row[:2] for row in cells(panel(page, "By status"))] == [
        [name, f"{n:,}"] for name, n in statuses.most_common()
    ]
    hours = {(time // 86400 % 7, time // 3600 % 24) for time in march.times.tolist()}
    assert panel(page, "Hour by weekday").locator(".heat").count() == len(hours)
    assert panel(page, "Latency distribution").locator("text.strong").all_text_contents() == ["p50", "p90", "p99"]


def test_an_estimate_shows_its_interval(site, visit):
    page = visit(site.url + MARCH)
    chart = panel(page, "Visitors").get_by_role("application")
    chart.focus()
    for key in ["Home", *["ArrowRight"] * 9]:
        page.keyboard.press(key)
    assert "10 Mar 2026" in chart.get_by_role("status").inner_text()
    low, high = (int(end.replace(",", "")) for end in chart.locator("small").inner_text().split(" to "))
    assert low < len(set(rows_in(site, "2026-03-10", "2026-03-11").visitors.tolist())) < high
    assert "95% interval" in panel(page, "Visitors").inner_text()


def test_a_month_opens_its_days_and_a_day_its_hours_and_history_leads_back(site, visit):
    page = visit(site.url)
    assert card(page, "Requests") == f"{len(site.events):,}"
    page.mouse.click(*tallest_bar(page))
    assert state(page) == {"since": ["2026-03-01"], "until": ["2026-04-01"]}
    assert panel(page, "Requests").get_by_label("Step").input_value() == "day"
    page.mouse.click(*tallest_bar(page))
    assert card(page, "Requests") == requests(site, "2026-03-10", "2026-03-11")
    assert panel(page, "Requests").locator(".bar.blue").count() == 24
    page.go_back()
    page.get_by_role("heading", name="March 2026").wait_for()
    assert card(page, "Requests") == requests(site, "2026-03-01", "2026-04-01")
    page.go_forward()
    page.reload()
    assert card(page, "Requests") == requests(site, "2026-03-10", "2026-03-11")


def test_a_value_filters_and_a_panel_with_no_rollup_offers_a_way_out(site, visit):
    page = visit(site.url + MARCH)
    panel(page, "By route").get_by_role("button", name="/page/1x", exact=True).click()
    assert state(page)["where"] == ["route=/page/1x"]
    assert card(page, "Requests") == requests(site, "2026-03-01", "2026-04-01", route="/page/1x")
    browsers = panel(page, "By browser")
    assert "No rollup keeps browser and route together." in browsers.inner_text()
    assert 'access = [["browser","route"]]' in browsers.locator("pre").text_content()
    browsers.get_by_role("button", name="Remove route = /page/1x").click()
    assert cells(panel(page, "By browser"))[0][0] == "Chrome"


def test_the_forms_set_a_filter_and_a_range(site, visit):
    page = visit(site.url + MARCH)
    page.get_by_text("+ Filter").click()
    form = page.locator("#filters form")
    form.get_by_label("Dimension").select_option("method")
    form.locator("option[value=POST]").wait_for(state="attached")
    form.get_by_label("Value").fill("POST")
    page.keyboard.press("Enter")
    assert card(page, "Requests") == requests(site, "2026-03-01", "2026-04-01", method="POST")
    page.get_by_text("Custom").click()
    form = page.locator("#ranges form")
    form.get_by_label("From").fill("2026-03-10T12:00")
    form.get_by_label("Time zone").select_option("Asia/Tokyo")
    form.get_by_text("Apply").click()
    assert card(page, "Requests") == requests(site, "2026-03-10T03:00", "2026-03-31T15:00", method="POST")


def test_the_pivot_merges_its_totals_and_swaps_its_axes(site, visit):
    page = visit(f"{site.url}/?until=2026-02-03&down=source&across=bot&figure=visitors")

    def visitors(**values):
        return str(len(set(rows_in(site, "2026-01-01", "2026-02-03", **values).visitors.tolist())))

    expected = [
        [
            source or "All",
            *(
                visitors(**{name: value for name, value in (("source", source), ("bot", bot)) if value})
                for bot in ("false", "true", None)
            ),
        ]
        for source in ("www", "api", None)
    ]
    assert cells(panel(page, "Pivot")) == expected
    page.get_by_label("Swap rows and columns").click()
    assert [row[1:] for row in cells(panel(page, "Pivot"))] == [list(column) for column in zip(*expected, strict=True)][
        1:
    ]


def test_every_download_works_and_a_table_comes_whole(site, visit):
    page = visit(site.url + MARCH)
    with page.expect_download() as download:
        page.get_by_label("Download By route as CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    exact = Counter(rows_in(site, "2026-03-01", "2026-04-01").dimensions["route"].tolist())
    assert {row["route"]: int(row["requests"]) for row in rows} == exact
    for shown in (page, visit(f"{site.url}/?dataset=podcast")):
        for address in shown.locator("a[download]").evaluate_all("links => links.map(link => link.href)"):
            with urlopen(address) as response:
                assert response.headers.get_content_type() == "text/csv"
                assert len(response.readlines()) > 1


def test_the_keyboard_alone_drills_down_and_keeps_its_place(site, visit):
    page = visit(site.url)
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.locator(".chart:focus").count():
            break
    for key in ("Home", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert card(page, "Requests") == requests(site, "2026-03-01", "2026-04-01")
    assert page.locator(":focus").get_attribute("aria-label").startswith("Requests by day")
    panel(page, "By status").get_by_role("button", name="404", exact=True).press("Enter")
    assert settled(page).locator(":focus").inner_text() == "404"


def test_the_application_and_the_podcast(site, visit):
    page = visit(site.url)
    page.get_by_role("button", name="Application").click()
    assert (card(page, "Events"), card(page, "Errors")) == ("4", "25%")
    assert cells(panel(page, "By exception")) == [["java.io.IOException", "1"]]
    page.get_by_role("button", name="Podcast").click()
    assert (card(page, "Downloads"), card(page, "Listeners")) == ("3", "2")
    assert cells(panel(page, "By title")) == [["Tents", "2", "2"], ["Boots", "1", "1"]]
    assert [row[2:] for row in cells(panel(page, "Launches"))] == [["2", "2", "2"], ["1", "1", "1"]]
    assert cells(panel(page, "From requests to downloads"))[-1][-1] == "3"
    assert page.locator(".failure").count() == 0


@pytest.fixture(scope="module")
def attacked(serve):
    """The first hostile value has one request, the second two, and so on."""
    values = [value for count, value in enumerate(HOSTILE, 1) for _ in range(count)]
    return serve(some_events([at("2026-03-10")] * len(values), route=values, browser=values, status=values))


def test_hostile_paths_and_agents_stay_text_and_filter_exactly(attacked, visit):
    page = visit(f"{attacked.url}/?rows-a=99&rows-c=99&down=browser&across=source")
    for name in ("By route", "By browser"):
        shown = [row[0] for row in cells(panel(page, name))][::-1]
        assert shown[:8] == HOSTILE[:8]
        assert shown[10] == "/\\u202egnp.exe"
    for count in range(1, len(HOSTILE) + 1):
        panel(page, "By route").locator("tbody .value").nth(-count).click()
        assert card(page, "Requests") == str(count)
        assert page.locator("main :is(script, img, [onload], [onerror])").count() == 0
        page.locator(".chip button").click()
    assert "owned" not in page.title()


def test_the_browser_refuses_to_make_markup_from_text(site, browser):
    with browser.new_page() as page:
        page.goto(site.url)
        with pytest.raises(Exception, match="TrustedHTML"):
            page.evaluate("document.body.innerHTML = '<b>bold</b>'")


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("since=<b>soon</b>", "'<b>soon</b>' is not a time"),
        ("dataset=__proto__", "unknown dataset"),
        ("where=colour=red", "There is no dimension “colour” here"),
    ],
)
def test_a_wrong_address_is_explained(site, visit, search, message):
    assert message in visit(f"{site.url}/?{search}").locator("#problem").inner_text()


def test_an_empty_store_and_an_empty_range_say_so(serve, site, visit):
    assert "No requests have been read yet" in visit(serve().url).locator("#problem").inner_text()
    assert "Nothing matches" in panel(visit(f"{site.url}/?since=2020&until=2021"), "Requests").inner_text()


def test_a_phone_needs_no_sideways_scrolling_and_a_tap_shows_before_it_opens(site, attacked, visit):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
    for address in (f"{attacked.url}/?where=route={HOSTILE[-1]}", f"{site.url}/?dataset=podcast", site.url):
        page = visit(address, **phone)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    panel(page, "Requests").scroll_into_view_if_needed()
    page.touchscreen.tap(*tallest_bar(page))
    assert "March 2026" in panel(page, "Requests").get_by_role("status").inner_text()
    assert state(page) == {}
    page.touchscreen.tap(*tallest_bar(page))
    page.wait_for_url("**since=2026-03-01**")


def test_the_colours_follow_the_system(site, visit):
    def brightness(scheme):
        colour = visit(site.url, color_scheme=scheme).evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").partition(",")[0])

    assert brightness("dark") < 50 and brightness("light") > 200


def test_it_works_with_a_token(serve, visit):
    guarded = serve(some_events([at("2026-03-10")] * 7), token="sesame")
    assert card(visit(guarded.url.replace("//", "//anyone:sesame@")), "Requests") == "7"


def test_it_works_under_a_proxys_prefix(site, visit):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/logs/"):
                return self.send_error(404)
            with urlopen(site.url + self.path.removeprefix("/logs")) as response:
                self.send_response(200)
                self.send_header("Content-Type", response.headers["Content-Type"])
                self.end_headers()
                return self.wfile.write(response.read())

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        page = visit(f"http://127.0.0.1:{proxy.server_port}/logs/")
        page.mouse.click(*tallest_bar(page))
        assert card(page, "Requests") == requests(site, "2026-03-01", "2026-04-01")
        assert urlsplit(page.url).path == "/logs/"
        proxy.shutdown()
