"""The chart of a series and the links of a report's sections, as Chromium shows them."""

from datetime import date, datetime, timedelta
from itertools import pairwise

import pytest

import dqgate
from browsing import PHONE, chromium, page  # noqa: F401
from dqgate.reports import charts
from dqgate.reports.html import render, template_environment
from support import rule, suite

# ruff: noqa: F811 (the fixture `page` is imported)
pytestmark = pytest.mark.long


def show(page, body, **values):
    source = '{% extends "page.html" %}{% import "parts.html" as parts %}'
    source += '{% import "sections.html" as sections %}{% block body %}' + body + "{% endblock %}"
    page.set_content(template_environment().from_string(source).render(values))


def show_chart(page, days):
    show(page, '<div class="card">{{ parts.trend(days, "Rows") }}</div>', days=days)


def daily(values, **more):
    days = [str(date(2026, 2, 1) + timedelta(age)) for age in range(len(values))]
    pairs = zip(days, values, strict=True)
    return [{"date": day, "value": value, "url": f"#{day}", **more} for day, value in pairs]


def hourly(count):
    starts = [datetime(2026, 2, 1) + timedelta(hours=age) for age in range(count)]
    return [{"date": f"{one:%Y-%m-%dT%H:%M}Z", "value": 10**9, "url": "#run"} for one in starts]


def test_the_whole_column_of_a_point_shows_its_value_and_leads_to_its_run(page):
    show_chart(page, daily([10, 1200, 30]))
    plot = page.get_by_role("img", name="Rows").bounding_box()
    words = page.locator(".points text:visible")
    assert words.count() == 0
    place = plot["x"] + 0.3 * plot["width"], plot["y"] + plot["height"] - 3
    page.mouse.move(*place)
    assert words.text_content() == "2026-02-02: 1,200"
    page.mouse.click(*place)
    page.wait_for_url("**#2026-02-02")


def test_the_keyboard_can_read_the_points_or_skip_them(page):
    show_chart(page, hourly(72))
    page.keyboard.press("Tab")
    assert page.locator(":focus").inner_text().startswith("Skip the points")
    page.keyboard.press("Tab")
    assert page.locator(":focus").get_attribute("aria-label") == "2026-02-01 00:00Z: 1,000,000,000"
    assert page.locator(":focus text").is_visible()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("summary:focus")
    page.keyboard.press("Enter")
    assert page.get_by_role("table").get_by_role("link").count() == 72


def test_a_day_that_never_arrived_is_not_drawn_through(page):
    days = daily([5, 6, None, 7, 8], low=0, high=10)
    days[2]["note"] = "never arrived"
    show_chart(page, days)
    gap = page.locator(".gap path").bounding_box()
    for shape in ("polyline", "polygon"):
        left, right = (one.bounding_box() for one in page.locator(shape).all())
        assert left["x"] + left["width"] < gap["x"] < right["x"]
    link = page.get_by_role("link", name="2026-02-03: no value, never arrived")
    assert link.get_attribute("href") == "#2026-02-03"


@pytest.mark.parametrize(
    ("limit", "heights", "outside"),
    [({"low": 5}, {0, 75}, [True, False]), ({"high": 5}, {75, 100}, [False, True])],
)
def test_a_one_sided_band_reaches_the_edge_of_the_chart(limit, heights, outside):
    chart = charts.trend(daily([0, 20], **limit))
    [band] = chart.bands
    assert {float(corner.split(",")[1]) for corner in band.split()} == heights
    assert [dot.outside for dot in chart.dots] == outside


@pytest.mark.parametrize(
    ("values", "band", "ticks"),
    [
        ([0, 0], {}, ["1", "0"]),
        ([0.0, 0.0], {}, ["1", "0"]),
        ([3, 3], {}, ["4", "3", "2"]),
        ([7, 8], {}, ["8", "7"]),
        ([0, 0], {"low": -1.3, "high": 1.3}, ["2", "1", "0"]),
        ([5, 5], {"low": 4.4, "high": 5.6}, ["6", "5", "4"]),
        ([0.0, 0.0], {"high": 0.04}, ["0.04", "0.03", "0.02", "0.01", "0.00"]),
        ([-1, 1], {}, ["1", "0", "-1"]),
    ],
)
def test_the_axis_of_a_count_has_whole_ticks_and_none_below_zero(values, band, ticks):
    chart = charts.trend(daily(values, **band))
    assert chart.ticks == ticks
    corners = " ".join(chart.bands).split()
    assert all(0 <= float(corner.split(",")[1]) <= 100 for corner in corners)


def test_days_without_a_band_are_left_out_of_it():
    days = daily([1, 2, 3])
    days[0]["high"] = days[2]["high"] = 4
    assert len(charts.trend(days).bands) == 2


@pytest.mark.parametrize(("values", "dots"), [([], 0), ([None], 0), ([None] * 3, 0), ([7], 1)])
def test_a_series_may_have_one_value_or_none(page, values, dots):
    show_chart(page, daily(values))
    assert page.locator("circle").count() == dots
    assert page.locator(".gap").count() == values.count(None)


@pytest.mark.parametrize(
    ("days", "newest"), [(daily([10**9] * 30), "Mar 2"), (hourly(72), "23:00")]
)
def test_several_dates_fit_below_the_axis_of_a_phone(page, days, newest):
    page.set_viewport_size(PHONE)
    show_chart(page, days)
    labels = page.locator(".date text:first-of-type")
    boxes = [label.bounding_box() for label in labels.all()]
    assert len(boxes) >= 4 and labels.last.text_content() == newest
    assert all(one["x"] + one["width"] < other["x"] for one, other in pairwise(boxes))
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


class Links:
    def check(self, name):
        return f"/check/{name}"

    def date(self, when):
        return f"/date/{when}"


def test_sections_link_to_checks_and_dates(page):
    checks = suite(rule("volume_change", "size"), rule("distribution_drift", "mix", column="x"))
    for day, rows in enumerate([50, 50, 5], 1):
        run = dqgate.Gate().run([{"x": "a"}] * rows, checks, dataset="d", as_of=f"2026-02-0{day}")
    body = "{{ sections.findings(report, links) }}{{ sections.measures(report, links) }}"
    show(page, body, report=run.report, links=Links())

    def targets(selector):
        return [link.get_attribute("href") for link in page.locator(f"{selector} a").all()]

    assert targets("h3") == ["/check/size", "/check/mix", "/check/size"]
    assert {"/check/size", "/check/mix"} <= set(targets(".checks"))
    assert targets(".points") == ["/date/2026-02-01", "/date/2026-02-02", "/date/2026-02-03"]
    assert targets(".compared") == ["/date/2026-02-02"]


def test_a_sample_keeps_its_spaces_and_its_direction_and_wraps(page):
    rows = [{"x": text} for text in ("a  b ", "سلام", "word " * 11)]
    page.set_viewport_size(PHONE)
    page.set_content(render(dqgate.check(rows, suite(rule("pattern", column="x", regex="OK")))))
    assert "'a  b '" in page.locator(".sample").all_inner_texts()
    assert page.locator(".sample:dir(rtl)").all_inner_texts() == ["سلام"]
    assert page.locator(".scroll").evaluate("one => one.scrollWidth == one.clientWidth")


def test_a_tolerated_row_is_not_shown_as_a_failure(page):
    check = rule("range", options={"tolerance": 1}, column="x", min=0)
    page.set_content(render(dqgate.check([{"x": -77}, {"x": 1}], suite(check))))
    assert page.locator(".finding, .rows").count() == 0
    assert "tolerance" in page.inner_text(".checks")
