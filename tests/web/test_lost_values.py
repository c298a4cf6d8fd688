"""The page that lists all the values that a check lost."""

import csv as csv_format
import html
import json
import re
from datetime import date, timedelta

import duckdb
import pytest

import dqgate
from browsing import PHONE
from reviewing import MARKED, assert_sound, click, opened, signed_in, words
from support import rule, suite, write

pytestmark = pytest.mark.long

NAME = "coverage_drop"
COVERAGE = rule(NAME, column="symbol")
BY_VENUE = rule(NAME, column="symbol", options={"by": "venue"})


def project(*checks, **settings):
    """Its dataset has no target, so the store keeps no data of a run that passes."""
    write("own.yaml", json.dumps(suite(*checks, **settings)))
    write("dqgate.yaml", json.dumps({"datasets": {"prices": {"suite": "own.yaml"}}}))


def symbols(start, stop, prefix="S"):
    return [f"{prefix}{n:04}" for n in range(start, stop)]


def run(day, data=None, **by_venue):
    """A run on a day of February. Each overwrites the file of the one before."""
    rows = [{"venue": venue, "symbol": one} for venue, own in by_venue.items() for one in own]
    data = data or write("prices.json", json.dumps(rows))
    return dqgate.Gate().run(data, dataset="prices", as_of=date(2026, 2, day))


def lost(result, suffix="", check=NAME, **parameters):
    with signed_in() as client:
        address = f"/runs/{result.gate_id}/lost{suffix}"
        return client.get(address, params={"check": check, **parameters})


def listed(answer):
    items = re.findall("<li><bdi>(.*?)</bdi></li>", answer.text)
    return [html.unescape(re.sub("<[^>]*>", "", item)) for item in items]


def downloaded(result, **keywords):
    return list(csv_format.reader(lost(result, ".csv", **keywords).text.splitlines()))


def link_text(result, name=NAME):
    pytest.importorskip("fastapi")
    from dqgate.web.pages.run.lost import lost_values_label

    check = result.report[name]
    return lost_values_label(check)


def test_a_fall_in_coverage_leads_to_every_lost_value(page):
    project(COVERAGE)
    baseline = run(1, a=symbols(0, 200))
    fallen = run(2, a=symbols(69, 200))
    with opened(page) as url:
        page.goto(f"{url}/runs/{fallen.gate_id}")
        assert "and 66 more" in page.inner_text("main")
        click(page, "link", "All 69 lost values")
        assert page.locator("main li").all_inner_texts() == symbols(0, 69)
        page.set_viewport_size(PHONE)
        assert_sound(page)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download 69 lost values").click()
        assert download.value.path().read_text().split() == ["symbol", *symbols(0, 69)]
        click(page, "link", f"run {baseline.gate_id} of 2026-02-01")
        assert page.url == f"{url}/runs/{baseline.gate_id}"


def test_more_values_than_the_report_has_are_paged_even_after_the_baseline_was_replaced():
    project(COVERAGE)
    baseline = run(1, a=symbols(0, 1000))
    fallen = run(2, a=symbols(450, 1010))
    run(1, a=symbols(0, 5))
    first, second = lost(fallen), lost(fallen, page=2)
    assert link_text(fallen) == "All 450 lost values"
    assert "450 lost values of symbol" in words(first)
    assert f"The baseline is run {baseline.gate_id}" in words(first)
    assert listed(first) + listed(second) == symbols(0, 450)
    assert downloaded(fallen) == [["symbol"], *([one] for one in symbols(0, 450))]


def test_a_table_and_a_baseline_that_spelled_the_column_otherwise():
    with duckdb.connect() as database:
        for day, column, size in ((1, "SYMBOL", 300), (2, "symbol", 100)):
            project(rule(NAME, column=column), suite_version=column)
            database.execute(f"CREATE OR REPLACE TABLE t AS FROM range({size}) t(symbol)")
            fallen = run(day, dqgate.Table(database, "t"))
    assert listed(lost(fallen)) == list(map(str, range(100, 300)))


def test_each_group_is_listed_though_the_report_has_only_ten():
    project(BY_VENUE)
    venues = [f"v{n:02}" for n in range(12)]
    run(1, calm=symbols(0, 50), gone=symbols(0, 120), **dict.fromkeys(venues, symbols(0, 4)))
    fallen = run(2, calm=symbols(1, 50), new=["X"], **dict.fromkeys(venues, symbols(2, 4)))
    assert link_text(fallen) == "All lost values"
    text = words(lost(fallen))
    assert "In the 13 groups that failed: 144. In 1 group within the limit: 1." in text
    assert "venue=gone 120 lost values, failed" in text
    assert downloaded(fallen) == [
        ["venue", "symbol"],
        *(["gone", one] for one in symbols(0, 120)),
        *([venue, one] for venue in venues for one in symbols(0, 2)),
        ["calm", "S0000"],
    ]


def test_with_last_passed_each_group_has_a_baseline_of_its_own():
    project(BY_VENUE | {"baseline": "last_passed"})
    run(1, a=symbols(0, 10), b=symbols(0, 10))
    second = run(2, a=symbols(5, 10), b=symbols(0, 20))
    fallen = run(3, a=symbols(6, 10), b=symbols(0, 15))
    answer = lost(fallen)
    assert sorted(listed(answer)) == symbols(0, 6) + symbols(15, 20)
    assert f"run {second.gate_id}" in words(answer)

    run(1, a=symbols(3, 10), b=symbols(0, 10))
    answer = lost(fallen)
    assert "The full list is not known" in words(answer)
    assert sorted(listed(answer)) == symbols(0, 6) + symbols(15, 20)
    assert lost(fallen, ".csv").status_code == 409


def test_too_many_values_to_remember(monkeypatch):
    monkeypatch.setattr("dqgate.checks.builtin.completeness.MOST_NAMES_KEPT", 10)
    project(COVERAGE)
    run(1, a=symbols(0, 20))
    fallen = run(2, a=symbols(0, 5))
    text = words(lost(fallen))
    assert link_text(fallen) is None
    assert "5 distinct symbol, 20 on 2026-02-01" in text
    assert "The full list is not known: one of the two runs kept only a count" in text


def test_values_stay_text_on_the_page_and_in_a_spreadsheet():
    project(COVERAGE)
    run(1, a=["kept", "=1+1", "-5", "OK ", MARKED])
    fallen = run(2, a=["kept"])
    assert listed(lost(fallen)) == ["-5", "=1+1", "OK ", MARKED]
    assert "<img" not in lost(fallen).text
    assert downloaded(fallen) == [["symbol"], ["-5"], ["'=1+1"], ["OK "], [MARKED]]


@pytest.mark.parametrize(
    ("check", "column", "since"),
    [
        (COVERAGE, "symbol", 2),
        (COVERAGE, "symbol", 3),
        (BY_VENUE, "symbol", 2),
        (BY_VENUE, "venue", 3),
    ],
)
def test_a_sensitive_column_is_never_listed(check, column, since):
    """The baseline has stored the values, from before the column was marked."""
    marked = {"columns": {column: {"type": "text", "sensitive": True}}, "suite_version": "2"}
    project(check)
    run(1, hush=symbols(0, 200, "hush"), a=["kept"])
    if since == 2:
        project(check, **marked)
    fallen = run(2, a=["kept"])
    project(check, **marked)
    answer, download = lost(fallen), lost(fallen, ".csv")
    assert "No value is listed" in words(answer)
    assert download.status_code == 409
    assert "hush0" not in answer.text + download.text
    assert column == "symbol" or "hush" not in answer.text


def test_a_mark_on_another_column_hides_nothing():
    project(COVERAGE)
    run(1, a=symbols(0, 200))
    fallen = run(2, a=symbols(150, 200))
    project(COVERAGE, columns={"venue": {"type": "text", "sensitive": True}}, suite_version="2")
    assert listed(lost(fallen)) == symbols(0, 150)


def test_nothing_lost_and_wrong_parameters():
    project(COVERAGE, rule("not_null", column="symbol"))
    first, second = run(1, a=["A"]), run(2, a=["A", "B"])
    assert "compared no values" in words(lost(first))
    assert "There is no lost value." in words(lost(second))
    assert link_text(first) is link_text(second) is None
    assert [lost(second, check=name).status_code for name in ("", "not_null", "x")] == [
        400,
        404,
        404,
    ]


def test_missing_days_are_listed_in_full_while_the_data_is_there():
    project(rule("no_gaps", column="symbol", options={"by": "venue"}), rule("row_count", min=1))
    result = run(1, a=["2026-01-01", "2026-02-01"], b=["2026-01-01", "2026-01-03"])
    january = [str(date(2026, 1, 2) + timedelta(n)) for n in range(30)]
    assert link_text(result, "no_gaps") == "All 31 missing days"
    assert listed(lost(result, check="no_gaps")) == [*january, "2026-01-02"]

    run(2, a=["2026-01-01"])
    answer = lost(result, check="no_gaps")
    assert "These are the 21 that the report names, of at least 31." in words(answer)
    assert listed(answer) == [*january[:20], "2026-01-02"]
