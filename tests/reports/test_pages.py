"""The HTML pages, as Chromium shows them."""

import json
import os
import re
import zlib
from datetime import date, timedelta
from pathlib import Path

import pytest

import dqgate
from browsing import PHONE, chromium, page  # noqa: F401
from dqgate import quality_metrics
from dqgate.cli import run
from dqgate.reports import charts
from dqgate.reports.html import render
from support import csv, rule, suite, write

# ruff: noqa: F811 (the fixture `page` is imported)
pytestmark = pytest.mark.long

SECRET = "ada@secret.example"
LONG = "a_long_name_without_a_space" * 4
FIRST, DAYS = date(2026, 2, 1), 15
PAGES = ["check", "run", "show", "drift", "profile", "metrics", "unreadable"]


def marked(place):
    return f"""{place}"'></title><img src=x.png><script>document.title=1</script>&amp;"""


SUITE = suite(
    rule("unique_key", key=["id", "email"]),
    rule("range", marked("check"), {"description": marked("about") + "\n"}, column="sum", above=0),
    rule("allowed_values", column=marked("column"), values=["a", "b"]),
    rule("pattern", column="email", regex="u.*"),
    rule("not_null", LONG, column=LONG),
    rule("distribution_drift", column=marked("column")),
    rule("anomaly", marked("trend"), sql='sum("sum")'),
    rule("volume_change"),
    columns={"email": {"type": "text", "sensitive": True}},
)


def batch(bad=False):
    rows = [
        {"id": n, "email": f"u{n}", "sum": 10**12 + n, marked("column"): "ab"[n % 2], LONG: LONG}
        for n in range(100)
    ]
    wrong = {"email": SECRET, "sum": -7, marked("column"): marked("value"), LONG: None}
    return rows[:10] + [row | wrong for row in rows[10:30]] * 2 if bad else rows


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Each kind of page, from a batch that is wrong in every way after two sound weeks."""
    folder = tmp_path_factory.mktemp("pages")

    def command(name, *arguments):
        return run([*map(str, arguments), "--report", f"{name}.html"])

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in [name for name in os.environ if name.startswith("DQGATE_")]:
            patch.delenv(name)
        write("own.yaml", json.dumps(SUITE))
        good, bad = write("good.json", json.dumps(batch())), f"in/{LONG}.json"
        write(bad, json.dumps(batch(bad=True)))
        gate, own = dqgate.Gate(), ["--suite", "own.yaml"]
        for days in range(DAYS):
            gate.run(good, "own.yaml", dataset="sales", as_of=FIRST + timedelta(days))
        today = FIRST + timedelta(DAYS)
        assert command("check", "check", bad, *own, "--baseline", good) == 1
        assert command("run", "run", bad, *own, "--dataset", "sales", "--as-of", today) == 1
        gate_id = gate.run(bad, "own.yaml", dataset="sales", as_of=today).gate_id
        assert run(["approve", gate_id, "--reason", marked("reason"), "--by", "ada"]) == 0
        assert command("show", "show", gate_id) == 0
        assert command("drift", "drift", good, bad, *own) == 0
        assert command("profile", "profile", bad, *own) == 0
        assert command("unreadable", "check", csv("a,b / 1,2 / 1,2,3"), *own) == 1
        card = quality_metrics.generate_scorecard(
            batch(bad=True), marked("name"), [marked("column"), LONG], ["id"]
        )
        write("metrics.html", quality_metrics.generate_html_report(card))
    return folder


@pytest.fixture
def visit(page, made):
    """Opens a page, and gives its text."""

    def call(name):
        page.goto((made / f"{name}.html").as_uri())
        return page.inner_text("body")

    return call


@pytest.mark.parametrize("name", PAGES)
def test_a_page_asks_for_nothing_else(page, visit, made, name):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))  # as of a blocked request
    visit(name)
    assert (requests, complaints) == ([page.url], [])
    assert page.locator("script, [src], [href]:not([href^='data:'])").count() == 0
    assert (made / f"{name}.html").stat().st_size < 45_000


@pytest.mark.parametrize("name", ["check", "run", "show"])
def test_the_verdict_and_the_bad_rows_come_before_the_scores(page, visit, name):
    visit(name)
    assert page.inner_text("h1").startswith("FAIL")
    order = ["h1", "h2:text('What failed')", "td:text-is('-7')", ".rows >> nth=-1", ".scores"]
    order += [".bins", ".checks"]
    tops = [page.locator(selector).first.bounding_box()["y"] for selector in order]
    assert tops == sorted(tops)
    assert "Accuracy\nnot measured" in page.inner_text(".scores")


def test_a_quarantined_run_says_so_and_what_to_do(visit):
    text = visit("run")
    [gate_id] = re.findall(r"Run (\w+) is quarantined", text)
    assert f"dqgate approve {gate_id}" in text


def test_an_approved_run_stays_a_fail(page, visit):
    text = visit("show")
    assert page.title() == "FAIL sales 2026-02-16"
    assert "is approved" in text and "Approved by ada" in text
    assert "dqgate approve" not in text


def test_a_rejected_run_gives_the_reason(page, cli):
    checks = suite(rule("range", column="a", min=0))
    gate_id = dqgate.Gate().run([{"a": -1}], checks, dataset="d", as_of=FIRST).gate_id
    cli("reject", gate_id, "--reason", "a test file")
    cli("show", gate_id, "--report", "page.html")
    page.goto(Path("page.html").absolute().as_uri())
    text = page.inner_text("body")
    assert "is rejected" in text and "a test file" in text


def test_trends_mark_the_day_outside_the_band(page, visit):
    visit("run")
    trends = page.get_by_role("img", name="with its expected band").all()
    assert len(trends) == 2
    for chart in trends:
        assert chart.locator("circle").count() == DAYS + 1
        assert chart.locator("circle").last.get_attribute("class") == "outside"
        band, dot = (chart.locator(part).bounding_box() for part in ("polygon", ".outside"))
        assert dot["y"] > band["y"] + band["height"]


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([45_862, 99_858], ["100,000", "80,000", "60,000", "40,000"]),
        ([0, 0], ["1", "0"]),
        ([1.000001, 1.000002], ["1.0000020", "1.0000015", "1.0000010"]),
        ([-1e300, 1e300], ["1e+300", "5e+299", "0", "-5e+299", "-1e+300"]),
    ],
)
def test_an_axis_has_round_and_distinct_labels(values, ticks):
    days = [{"date": f"2026-02-0{n}", "value": value} for n, value in enumerate(values, 1)]
    assert charts.trend(days).ticks == ticks


def test_failing_groups_are_named_and_so_is_the_one_in_the_chart(page):
    before, now = ([{"shop": s, "kind": kind} for s in "xy"] * 50 for kind in "ab")
    check = rule("distribution_drift", options={"by": ["shop"]}, column="kind")
    page.set_content(render(dqgate.check(now, suite(check), baseline=before)))
    assert sorted(re.findall("shop=(.)", page.inner_text(".finding"))) == ["x", "y"]
    assert "For shop=" in page.inner_text(".card:has(.bins)")


def test_an_unreadable_file_gets_its_cause_and_no_scores(visit):
    text = visit("unreadable")
    assert "line 3 has more fields" in text
    assert "Scorecard" not in text


def test_drift_shows_both_shares(page, visit):
    visit("drift")
    row = page.locator(".bins tr", has=page.get_by_text("a", exact=True))
    assert row.inner_text().split() == ["a", "50%", "10%"]


def test_a_profile_has_a_card_for_each_column(page, visit):
    visit("profile")
    assert page.locator("section").count() == len(batch()[0])
    assert "40 (80%)" in page.locator("section", has_text=LONG).inner_text()
    assert page.get_by_role("img", name="Histogram of id").is_visible()


def test_metrics_give_their_details_in_words(visit):
    text = visit("metrics")
    assert "2 of 2 metrics failed" in text
    assert f"; {LONG}: 40" in text


@pytest.mark.parametrize(
    ("name", "places"),
    [
        ("check", ["check", "about", "column", "value"]),
        ("show", ["check", "about", "column", "value", "trend", "reason"]),
        ("drift", ["column", "value"]),
        ("profile", ["column"]),
        ("metrics", ["name", "column"]),
    ],
)
def test_markup_stays_text(page, visit, name, places):
    text = visit(name)
    assert [place for place in places if marked(place) not in text] == []
    assert page.locator("img, script").count() == 0
    assert "&amp;\\n" not in text  # the line break that ends a description in YAML


@pytest.mark.parametrize("name", ["check", "run", "show", "drift", "profile"])
def test_sensitive_values_are_absent(made, name):
    source = (made / f"{name}.html").read_text()
    assert "email" in source or name == "drift"
    assert "secret.example" not in source


# Text that leaves its card or the screen, and numbers that are broken over two lines.
MISFITS = """() => {
  const found = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const parent = node.parentElement, range = document.createRange();
    range.selectNode(node);
    const edge = (parent.closest(".card") ?? document.body).getBoundingClientRect().right;
    if (!parent.closest(".scroll") && range.getBoundingClientRect().right > edge)
      found.push(node.data);
    for (const number of node.data.matchAll(/\\d+(,\\d{3})+/g)) {
      range.setStart(node, number.index);
      range.setEnd(node, number.index + number[0].length);
      if (range.getClientRects().length > 1) found.push(number[0]);
    }
  }
  return found;
}"""


@pytest.mark.parametrize("name", PAGES)
def test_a_page_fits_the_screen(page, visit, name):
    visit(name)
    for width in (PHONE["width"], 600, 768, 1000):
        page.set_viewport_size({**PHONE, "width": width})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(MISFITS) == []


# The colour of each piece of text, and the colour behind it.
COLOURS = """() => [...document.querySelectorAll("body *")]
  .filter(one => [...one.childNodes].some(node => node.nodeType == 3 && node.data.trim()))
  .map(one => {
    let behind = one;
    while (getComputedStyle(behind).backgroundColor == "rgba(0, 0, 0, 0)")
      behind = behind.parentElement;
    return [getComputedStyle(one).color, getComputedStyle(behind).backgroundColor];
  })"""
BODY = "(style => [style.color, style.backgroundColor])(getComputedStyle(document.body))"


def luminance(colour):
    """As WCAG 2 defines it."""
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)]
    red, green, blue = (p / 12.92 if p <= 0.04045 else ((p + 0.055) / 1.055) ** 2.4 for p in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(colours):
    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("name", PAGES)
def test_light_and_dark_are_both_readable(page, visit, name):
    visit(name)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        ground = luminance(page.evaluate(BODY)[1])
        assert ground > 0.9 if scheme == "light" else ground < 0.05
        assert min(map(contrast, page.evaluate(COLOURS))) >= 4.5


def fills(pdf):
    """The colours that a PDF paints with."""
    streams = re.findall(rb"FlateDecode[^>]*>> stream\n(.*?)\nendstream", pdf, re.DOTALL)
    content = b"\n".join(map(zlib.decompress, streams))
    found = re.findall(rb"([\d.]+) ([\d.]+) ([\d.]+) rg\b", content)
    return {"rgb({}, {}, {})".format(*(round(255 * float(p)) for p in one)) for one in found}


@pytest.mark.parametrize("name", ["run", "profile", "metrics"])
def test_print_is_light_even_from_a_dark_screen(page, visit, name):
    visit(name)
    page.emulate_media(color_scheme="light")
    light_ink, _ = page.evaluate(BODY)
    page.emulate_media(color_scheme="dark")
    dark = page.evaluate(BODY)
    painted = fills(page.pdf(format="A4", print_background=True))
    assert {light_ink, "rgb(255, 255, 255)"} <= painted
    assert painted.isdisjoint(dark)


def test_print_cuts_off_no_sample_row(page, visit):
    visit("check")
    hidden = "tables => tables.filter(one => one.scrollWidth > one.clientWidth).length"
    page.set_viewport_size({"width": 690, "height": 1000})  # A4 within its margins
    assert page.locator(".scroll").evaluate_all(hidden) > 0
    page.emulate_media(media="print")
    assert page.locator(".scroll").evaluate_all(hidden) == 0
