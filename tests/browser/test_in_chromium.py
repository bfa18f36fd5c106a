import json
import re
from dataclasses import replace
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from loadseer.web.snapshot import Snapshot
from tests.browser import series
from tests.browser.fleet import HOSTILE, LONG, snapshot
from tests.builders import DAY, write_trace
from tests.integration.commands import loadseer

VIEWS = [
    {},
    {"instance": HOSTILE},
    {"instance": LONG, "range": "2d"},
    {"instance": "rising", "range": "12h"},
    {"group": HOSTILE},
    {"view": "place"},
]
SERIES_VIEWS = [
    {},
    {"view": "series"},
    {"series": "free"},
    {"series": "balance", "label.account": HOSTILE},
    {"series": "filesystem", "label.instance": "silent"},
]
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
LABELS_THAT_COLLIDE = """() => [...document.querySelectorAll(".chart")].flatMap((chart) => {
  const labels = [...chart.querySelectorAll("text")].filter((text) => text.checkVisibility())
    .map((text) => [text.textContent, text.getBoundingClientRect()]);
  return labels.filter(([, a]) => a.left < 0 || a.right > innerWidth || labels.some(([, b]) =>
    a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom));
})"""


def names(page):
    return page.locator("td.name a")


def await_refresh(page, site, notice="something new"):
    site.snapshot = replace(site.snapshot, notices=(notice,))
    expect(page.get_by_text(notice)).to_be_visible()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    wave = 2 + np.sin(np.arange(DAY) / 5)
    walk = 5 + np.random.default_rng(0).normal(0, 0.1, DAY).cumsum()  # gives the worst cases
    trace = write_trace(folder / "t.csv", {"<script>alert(1)</script>": wave, LONG: walk})
    loadseer("backtest", trace, "--predictor=ar", "--cpus=1", "--report", folder / "report.html")
    return (folder / "report.html").as_uri()


def test_every_link_stays_under_the_prefix(page, site):
    page.goto(site.url)
    expect(names(page)).to_have_text(["full", "rising", "silent", LONG, HOSTILE, "idle"])
    page.get_by_role("link", name="rising").click()
    expect(page.locator("#overload")).to_contain_text("Likely, in 25 min")
    page.get_by_role("link", name="JSON").click()
    assert json.loads(page.inner_text("pre"))["data"]["overload"]["seconds_until"] == 1500
    page.go_back()
    page.get_by_role("link", name="Hosts").click()
    page.get_by_role("link", name="data").click()
    expect(names(page)).to_have_text(["full", "rising"])
    page.get_by_role("link", name="Metrics").click()
    expect(page.locator("body")).to_contain_text("loadseer_build_info")


def test_search_covers_ten_thousand_hosts_and_a_refresh_keeps_what_was_typed(page, site):
    site.snapshot = snapshot(copies=10_000)
    page.goto(site.url)
    expect(names(page)).to_have_count(50)
    page.get_by_role("searchbox").press_sequentially("NODE-999")
    expect(names(page)).to_have_count(11)
    page.keyboard.press("ArrowLeft")
    await_refresh(page, site)
    page.keyboard.type("8")  # where the caret was
    expect(names(page)).to_have_text(["node-9989"])
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("NODE-9989")


def test_a_filter_and_a_range_apply_in_place_and_outlast_a_refresh(page, site):
    page.goto(site.url)
    page.get_by_role("link", name="Stale 1").click()
    expect(names(page)).to_have_text(["silent"])
    names(page).click()
    page.get_by_role("link", name="2d").click()
    expect(page.locator(".ranges [aria-current]")).to_have_text("2d")
    await_refresh(page, site)
    expect(page.locator(".ranges [aria-current]")).to_have_text("2d")
    expect(page.get_by_role("link", name="2d")).to_be_focused()


def test_enter_keeps_the_search_and_the_filter(page, site):
    page.goto(site.url)
    page.get_by_role("link", name="Overloaded 1").click()
    page.get_by_role("searchbox").fill('team="data"')
    page.keyboard.press("Enter")
    await_refresh(page, site)
    expect(names(page)).to_have_text(["full"])
    expect(page.get_by_role("searchbox")).to_have_value('team="data"')


@pytest.mark.parametrize(
    ("query", "place"), [("?instance=rising", "#reason"), ("", "tr.calm .name")]
)
def test_a_refresh_keeps_selected_text_and_updates_the_rest(page, site, query, place):
    page.goto(site.url + query)
    page.locator(place).last.select_text()
    selected = page.evaluate("getSelection().toString()")
    outlook = site.snapshot.outlook
    hosts = [host for host in outlook.hosts if host.history.host.name != "full"]
    hosts = [replace(host, history=replace(host.history, cpus=77)) for host in hosts]
    site.snapshot = replace(site.snapshot, outlook=replace(outlook, hosts=tuple(hosts)))
    await_refresh(page, site)
    assert page.evaluate("getSelection().toString()") == selected != ""
    shown = page.inner_text("main")
    page.reload()
    assert shown == page.inner_text("main")


def test_on_a_phone_the_hosts_at_risk_come_before_the_groups(page, site):
    page.set_viewport_size({"width": 390, "height": 660})
    page.goto(site.url)
    expect(names(page).nth(1)).to_be_in_viewport()
    assert names(page).last.bounding_box()["y"] < page.locator(".groups").bounding_box()["y"]


def test_on_a_phone_the_runbooks_tables_are_neither_cut_nor_squeezed(page, site):
    page.set_viewport_size({"width": 390, "height": 660})
    page.goto(site.url + "runbook")
    cut = "boxes => boxes.map((box) => box.scrollWidth - box.clientWidth)"
    assert set(page.locator("table").evaluate_all(cut)) == {0}
    assert page.locator("td:nth-child(2)").first.bounding_box()["width"] > 300


def test_the_pointer_and_the_arrow_keys_read_a_chart(page, site):
    page.goto(site.url + "?instance=rising")
    plot = page.evaluate("document.querySelector('.chart rect').getBoundingClientRect()")
    page.mouse.move(plot["right"] - 2, plot["bottom"] - 20)
    tooltip = page.locator("#tooltip")
    expect(tooltip).to_contain_text("01:00 UTC (06:30 local)")
    expect(tooltip).to_contain_text("Forecast6.75")
    await_refresh(page, site)
    expect(tooltip).to_be_visible()
    page.mouse.move(0, 0)
    expect(tooltip).to_be_hidden()

    page.locator(".chart").first.focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(tooltip).to_contain_text("Forecast6.65")
    await_refresh(page, site, "more news")
    page.keyboard.press("ArrowLeft")
    expect(tooltip).to_contain_text("Forecast6.55")


def test_the_page_waits_for_the_first_forecast_and_admits_to_an_outage(page, site):
    site.snapshot = Snapshot(site.snapshot.display)
    page.goto(site.url)
    expect(page.get_by_role("heading")).to_contain_text("no forecast to show yet")
    site.snapshot = snapshot()
    expect(names(page)).to_have_count(6)
    site.gateway_fails = True
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    expect(names(page)).to_have_count(6)
    site.gateway_fails = False
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_form_places_a_job_as_the_api_does(page, site):
    page.goto(site.url)
    page.get_by_role("link", name="Place a job").click()
    page.get_by_label("Time on an idle host").fill("soon")
    await_refresh(page, site)
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("duration: ")
    page.get_by_label("Time on an idle host").fill("40m")
    page.get_by_label("CPUs").fill("1")
    page.get_by_label("labels").fill("team=data")
    page.get_by_role("button").click()
    expect(names(page)).to_have_text(["rising", "full"])
    # One thread beside nine, on four CPUs, gets 0.4 of one.
    expect(page.get_by_role("row").last).to_contain_text("1 h 40 min")
    page.get_by_role("link", name="JSON").click()
    assert json.loads(page.inner_text("pre"))["data"]["hosts"][1]["seconds"] == 6000


def test_users_text_stays_text(page, site):
    echoes = [{"q": HOSTILE}, {"instance": HOSTILE + "?"}, {"view": "place", "cpus": HOSTILE}]
    for query in [{"instance": HOSTILE}, {"group": HOSTILE}, *echoes]:
        page.goto(f"{site.url}?{urlencode(query)}")
        expect(page.locator("[data-view]")).to_contain_text("<script>alert(")
        assert page.locator("script, img").count() == 1  # our own script
    page.goto(site.url)
    await_refresh(page, site, f"notice {HOSTILE}")
    page.get_by_role("link", name=HOSTILE, exact=True).click()
    expect(page).to_have_title(f"{HOSTILE} · loadseer")
    expect(page.locator("#tasks td").first).to_have_text(HOSTILE)


def test_the_report_has_no_script_and_keeps_names_as_text(page, report):
    page.goto(report)
    expect(page.get_by_role("cell", name="<script>alert(1)</script>")).to_be_visible()
    expect(page.get_by_role("heading", name="<script>alert(1)</script>").first).to_be_visible()
    assert page.locator("script").count() == 0


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 700)])
def test_the_report_cuts_no_column_and_loses_no_title(page, report, media, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(media=media)
    page.goto(report)
    cut = "boxes => boxes.map((box) => box.scrollWidth - box.clientWidth)"
    assert set(page.locator(".scroll").evaluate_all(cut)) == {0}
    has_title = """cells => cells.every((cell) => cell.closest("table").tHead.checkVisibility()
      || getComputedStyle(cell, "::before").content !== "none")"""
    assert page.locator("td:not(.name)").evaluate_all(has_title)


@pytest.mark.parametrize("width", [340, 760])
def test_every_view_fits_the_screen_with_readable_axes(page, site, report, width):
    page.set_viewport_size({"width": width, "height": 700})
    for url in [report, *(f"{site.url}?{urlencode(query)}" for query in VIEWS)]:
        page.goto(url)
        assert (page.evaluate(OVERFLOW), page.evaluate(LABELS_THAT_COLLIDE)) == (0, []), url


def test_every_view_of_series_fits_the_screen_with_readable_axes(page, site):
    site.snapshot = series.snapshot()
    for url in (f"{site.url}?{urlencode(query)}" for query in SERIES_VIEWS):
        page.goto(url)
        for width in (340, 760):
            page.set_viewport_size({"width": width, "height": 700})
            assert (page.evaluate(OVERFLOW), page.evaluate(LABELS_THAT_COLLIDE)) == (0, []), url
        assert page.locator("script, img").count() == 1  # our own script


def test_the_fleet_leads_to_a_filling_disk_and_on_to_its_host(page, site):
    site.snapshot = series.snapshot()
    page.goto(site.url)
    page.get_by_role("link", name="See all 10").click()
    page.get_by_role("link", name="rising /var").click()
    expect(page.locator("#above")).to_contain_text("Likely, in 2 d 2 h")
    page.locator(".chart").focus()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#tooltip")).to_contain_text("Above 99% by then>99%")
    page.get_by_role("link", name="JSON").click()
    assert json.loads(page.inner_text("pre"))["data"][0]["labels"]["mountpoint"] == "/var"
    page.go_back()
    page.get_by_role("link", name="Its host").click()
    expect(names(page)).to_have_text(["memory", "/var", "/"])


def test_results_are_filtered_and_searched_in_place(page, site):
    site.snapshot = series.snapshot(has_hosts=False, copies=60)
    page.goto(site.url)
    expect(names(page)).to_have_count(50)
    page.get_by_role("searchbox").fill("rising")
    expect(names(page)).to_have_count(4)
    page.get_by_role("link", name="memory 1").click()
    expect(names(page)).to_have_text(["rising"])
    with page.expect_navigation():
        page.get_by_role("searchbox").press("Enter")  # the form keeps the chosen series
    expect(names(page)).to_have_text(["rising"])


def test_a_phone_shows_a_tasks_expected_end_without_scrolling(page, site):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(f"{site.url}?{urlencode({'instance': HOSTILE})}")
    table = page.locator("#tasks .scroll")
    expect(table).to_contain_text("in 25 min")
    assert table.evaluate("table => table.scrollWidth - table.clientWidth") == 0


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_text_has_contrast_in_both_colour_schemes(page, site, scheme, is_dark):
    def luminance(selector, part):
        script = "([selector, part]) => getComputedStyle(document.querySelector(selector))[part]"
        rgb = np.array(re.findall(r"\d+", page.evaluate(script, [selector, part])), float) / 255
        return ((rgb + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05

    page.emulate_media(color_scheme=scheme)
    page.goto(site.url)
    card = luminance("section", "backgroundColor")
    assert (card < 0.5) == is_dark
    for selector in ("h1", "th", "td a", ".bad", ".warning", ".badge.calm"):
        ink = luminance(selector, "color")
        assert max(ink / card, card / ink) >= 4.5, selector  # WCAG's level AA
