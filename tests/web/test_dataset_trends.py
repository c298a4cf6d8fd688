"""A dataset's charts, and the page of each of its checks."""

import html
import json
import re
from datetime import date, timedelta
from pathlib import Path

import pytest

import dqgate
from browsing import PHONE
from gating import DAY, project, run
from hourly import hourly, run_at
from reviewing import MARKED, TODAY, assert_sound, click, opened, signed_in, words
from support import csv, rule, suite, write

pytestmark = pytest.mark.long

FIRST = date(2026, 1, 1)
COVERED = suite(rule("close_positive"), rule("coverage_drop", column="symbol"))


def charts(answer):
    """The rows of each chart's table, oldest first: the date, its address, value and remark."""
    found = {}
    for name, table in re.findall(r"a table<span[^>]*>: (.*?)<(.*?)</table>", answer.text, re.S):
        rows = re.findall(r'<tr><td>(?:<a href="([^"]*)">)?(.*?)</tr>', table)
        found[html.unescape(name)] = [
            (texts[0], address or None, *texts[1:])
            for address, row in reversed(rows)
            for texts in [[re.sub("<[^>]*>", "", cell) for cell in row.split("</td>")[:-1]]]
        ]
    return found


def values(answer, chart):
    return [row[2] for row in charts(answer)[chart]]


def unreadable(gate, as_of):
    return gate.run(write("cut.json", "[{"), COVERED, dataset="eod", as_of=as_of)


def test_charts_have_the_runs_figures_and_a_gap_for_a_day_that_never_arrived(client):
    answer = client.get("/datasets/orders")
    expected = ["240", "240", "no value", "200", "200"]
    assert values(answer, "Rows") == values(answer, "Coverage") == expected
    assert charts(answer)["Rows"][2] == (
        str(TODAY - timedelta(4)),
        None,
        "no value",
        "never arrived",
    )
    assert "positive1 of 4" in words(answer)
    assert f"due for {TODAY - timedelta(1)} never arrived" in words(answer)


def test_a_line_is_not_drawn_through_a_missing_day_but_through_a_closed_one(page):
    gate = project(datasets={"eod": {"cadence": "weekdays"}})
    for day in ("05", "06", "09", "11", "12"):  # The 7th and the 8th are a weekend.
        run(gate, as_of=f"2026-02-{day}")
    with opened(page, gate) as url:
        page.goto(f"{url}/datasets/eod")
        lines = page.locator("figure").first.locator("polyline").all()
        assert [len(line.get_attribute("points").split()) for line in lines] == [3, 2]


def test_a_point_and_a_failing_check_lead_on(page, url, gate_id):
    page.goto(f"{url}/datasets/orders")
    page.locator("figure .points a").last.click()
    page.wait_for_url(f"{url}/runs/{gate_id}")
    page.goto(f"{url}/datasets/orders")
    with page.expect_navigation():
        page.locator(".failing").get_by_role("link", name=MARKED).click()
    assert page.inner_text("h1") == MARKED
    page.set_viewport_size(PHONE)
    assert_sound(page)
    assert "20 rows have" in page.locator(".check-history tbody tr").first.inner_text()
    click(page, "button", "Show")
    assert page.inner_text("h1") == MARKED
    click(page, "link", "Bad rows")
    assert page.url.startswith(f"{url}/runs/{gate_id}/rows?check=")


def test_charts_show_the_run_that_consumers_get():
    gate = project(datasets={"eod": {"publish_to": "lake"}})
    good = run(gate, symbols=5).gate_id
    rerun = run(gate, -1, symbols=2).gate_id
    assert gate.verify(dataset="eod", as_of=DAY).gate_id == good
    client = signed_in(gate)
    assert charts(client.get("/datasets/eod"))["Rows"] == [(DAY, f"/runs/{good}", "5")]
    answer = client.get("/datasets/eod/check?name=close_positive")
    assert charts(answer)["Violations"] == [(DAY, f"/runs/{good}", "0")]
    assert f"/runs/{rerun}/rows?check=close_positive" in answer.text
    assert "It failed on 1 of 1 date" in words(answer)


def test_coverage_follows_a_rerun_of_the_first_date():
    gate = dqgate.Gate()
    client = signed_in(gate)
    run(gate, as_of="2026-02-11", symbols=10)
    run(gate, symbols=10)
    assert values(client.get("/datasets/eod"), "Coverage") == ["10", "10"]
    run(gate, as_of="2026-02-11", symbols=4)
    assert values(client.get("/datasets/eod"), "Coverage") == ["4", "10"]


def test_the_count_of_one_group_is_not_taken_for_the_coverage():
    gate = dqgate.Gate()
    grouped = suite(rule("coverage_drop", column="symbol") | {"by": ["close"]})
    run(gate, as_of="2026-02-11", symbols=10, checks=grouped)
    assert run(gate, symbols=3, checks=grouped).report.status == "WARN"
    assert "Coverage" not in charts(signed_in(gate).get("/datasets/eod"))


def test_an_unreadable_batch_has_no_figures_and_fails_only_readable(page):
    gate = dqgate.Gate()
    run(gate, as_of="2026-02-11", checks=COVERED)
    unread = unreadable(gate, DAY).gate_id
    with opened(page, gate) as url:
        page.goto(f"{url}/datasets/eod")
        assert page.locator(".latest").all_inner_texts() == ["unreadable"] * 3
        assert page.locator(".failing a").all_inner_texts() == ["readable"]
        assert page.locator(".runs .failed a").all_inner_texts() == ["readable"]
    client = signed_in(gate)
    assert unread in client.get("/runs?check=readable").text
    assert "No run matches" in words(client.get("/runs?check=close_positive"))
    assert "failed on 0 of 2" in words(client.get("/datasets/eod/check?name=close_positive"))
    assert "failed on 1 of 2" in words(client.get("/datasets/eod/check?name=readable"))


def test_the_range_moves_and_widens_and_leaves_no_date_out(page):
    gate = dqgate.Gate()
    days = [str(FIRST + timedelta(n)) for n in range(5)]
    for day in days:
        run(gate, as_of=day, checks=COVERED)

    def charted():
        points = page.locator("figure").first.locator(".points a").all()
        return [point.get_attribute("aria-label")[:10] for point in points]

    with opened(page, gate) as url:
        page.goto(f"{url}/datasets/eod?last=2")
        assert charted() == days[3:]
        steps = [("Earlier", days[1:3]), ("Earlier", days[:1]), ("Later", days[1:3])]
        for link, expected in [*steps, ("Later", days[3:])]:
            click(page, "link", link)
            assert charted() == expected
        page.get_by_label("How many to chart").select_option("90")
        page.get_by_label("up to").fill(days[3])
        click(page, "button", "Show")
        assert charted() == days[:4]


def test_periods_are_charted_with_their_gaps():
    gate = hourly()
    for time in ("08:00", "10:00", "11:00"):
        run_at(gate, time)
    client = signed_in(gate)
    assert values(client.get("/datasets/eod"), "Rows") == ["3", "no value", "3", "3"]
    earlier = charts(client.get(f"/datasets/eod?to={DAY}T10:30&last=1"))["Rows"]
    assert [row[0] for row in earlier] == [f"{DAY} 10:00Z"]


def test_a_band_needs_ten_sound_runs_and_a_score_band_ends_at_100():
    pytest.importorskip("fastapi")
    from dqgate.statistics.bands import Point
    from dqgate.web.pages.trends import _with_bands

    scores = [100, 99] * 5 + [60]
    points = tuple(Point(TODAY + timedelta(n), score, False) for n, score in enumerate(scores))
    assert not any("low" in day for day in _with_bands(points[1:], 100))
    days = _with_bands(points, 100)
    inside = [day["low"] <= day["value"] <= day["high"] <= 100 for day in days]
    assert inside == [True] * 10 + [False]


def test_a_check_is_charted_with_the_band_that_it_used_and_its_accepted_alarms():
    gate = dqgate.Gate()
    checks = suite(rule("anomaly"), rule("monitor"))
    for n, rows in enumerate([100, 102, 99, 101] * 4 + [40]):
        last = run(gate, as_of=FIRST + timedelta(n), symbols=rows, checks=checks)
    gate.accept(last.gate_id, check="anomaly", reason="a holiday\nin Japan", by="grace")
    client = signed_in(gate)
    answer = client.get("/datasets/eod/check?name=anomaly")
    *earlier, (_, address, value, remark) = charts(answer)["Value"]
    low, high = re.search(r"from (\S+) to (\S+),", last.report["anomaly"].message).groups()
    assert (address, value) == (f"/runs/{last.gate_id}", "40")
    assert remark == f"outside: WARN, expected {low} to {high}"
    assert [row[3] for row in earlier[:10]] == ["skipped"] * 10
    assert [row[2] for row in earlier[:4]] == ["100", "102", "99", "101"]
    assert "Accepted once by grace" in words(answer)
    assert "a holiday</bdi><br><bdi>in Japan" in answer.text

    answer = client.get("/datasets/eod/check?name=monitor")
    details = last.report["monitor"].details
    assert "Accepted once" not in words(answer)
    assert charts(answer)["Largest departure"][-1][3].endswith(f"at most {details['limit']:g}")
    assert len(charts(answer)[details["trend_of"]]) == len(details["trend"])


@pytest.mark.parametrize(
    ("check", "chart", "value", "limit"),
    [
        (rule("row_count", min=5, max=50), "Rows", "19", "5 to 50"),
        (rule("metric", sql="min(close)", above=-3), "Value", "-1", "at least -3"),
        (rule("coverage_drop", column="symbol"), "Distinct values", "19", "at least 18"),
        (rule("volume_change", max_daily="10%"), "Rows", "19", "18 to 22"),
        (rule("close_positive") | {"tolerance": "20%"}, "Violations", "1", "at most 3"),
        (rule("null_rate_change"), "Rise in missing values, in points", "0", "at most 5"),
    ],
)
def test_a_check_is_charted_with_its_limit(check, chart, value, limit):
    gate = dqgate.Gate()
    for n, rows in enumerate([20, 20, 19]):
        run(gate, -1, FIRST + timedelta(n), rows, suite(check))
    answer = signed_in(gate).get("/datasets/eod/check", params={"name": check["name"]})
    assert charts(answer)[chart][-1][2:] == (value, f"expected {limit}")


def test_a_column_that_is_marked_later_leaves_the_history_of_a_check():
    checks = suite(rule("metric", "top", sql="max(salary)", max=55555))
    gate = project(datasets={"eod": {"suite": "own.yaml"}})
    write("own.yaml", json.dumps(checks))
    gate.run(csv("salary / 987654"), dataset="eod", as_of=DAY)
    client = signed_in(gate)
    secrets = re.compile("987,?654|55,?555")
    assert len(set(secrets.findall(client.get("/datasets/eod/check?name=top").text))) == 4
    write("own.yaml", json.dumps(checks | {"columns": {"salary": {"sensitive": True}}}))
    answer = client.get("/datasets/eod/check?name=top")
    assert "It failed on 1 of 1 date" in words(answer)
    assert not secrets.search(answer.text)


def test_a_check_has_its_rule_and_only_its_own_waivers():
    gate = dqgate.Gate()
    gate_id = run(gate, -1, checks=COVERED).gate_id
    own, other = (
        gate.waive("eod", name, until=TODAY + timedelta(5), reason="known").waiver_id
        for name in ("close_positive", "coverage_drop")
    )
    client = signed_in(gate)
    listed = client.get("/datasets/eod").text.partition('id="checks"')[2]
    assert re.findall(r"/check\?name=(\w+)", listed) == ["close_positive", "coverage_drop"]
    answer = client.get("/datasets/eod/check?name=close_positive")
    assert "Rule: close must be above 0" in words(answer)
    assert (own in answer.text, other in answer.text) == (True, False)
    assert "/waivers/new?dataset=eod&amp;check=close_positive" in answer.text
    Path(f".dqgate/runs/eod/{DAY}/{gate_id}/report.json").write_text("{}")
    answer = signed_in(dqgate.Gate()).get("/datasets/eod/check?name=close_positive")
    assert answer.status_code == 200
    assert "The report is missing or altered" in words(answer)


def test_a_check_that_has_left_the_suite_leads_to_its_last_failure():
    gate = dqgate.Gate()
    run(gate, -1, "2026-02-11", checks=COVERED)
    run(gate, checks=suite(rule("row_count", min=1)))
    answer = signed_in(gate).get("/datasets/eod/check?name=close_positive&last=1")
    assert answer.status_code == 404
    assert 'check?name=close_positive&amp;to=2026-02-11">2026-02-11' in answer.text
