"""One screen and one report for many datasets."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import dqgate
from dqgate.reports import charts, html, markdown
from dqgate.reports.pipeline import terminal
from dqgate.reports.pipeline.files import write_reports
from dqgate.reports.pipeline.model import Entry
from support import csv, rule, suite

DAY = "2026-02-12"
MARKED = "<script>*x*|\x1b[2J\x00"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """A report of each status, by its status."""
    folder = tmp_path_factory.mktemp("data")
    rules = suite(
        rule("range", "positive", column="close", above=0),
        rule("range", "small", {"severity": "WARNING"}, column="close", max=100),
    )
    made = [dqgate.check(csv(f"close / {n}", folder / "a.csv"), rules) for n in (1, 101, -1)]
    return {report.status: report for report in made}


@pytest.fixture
def entry(reports):
    """Makes the entry of a run with a status, or of a state without a report."""

    def make(dataset, outcome, when=DAY, **changes):
        fields = {"dataset": dataset, "subject": f"{dataset} {when}", "document": {"id": dataset}}
        if outcome in reports:
            failed = outcome == "FAIL"
            fields |= {
                "report": replace(reports[outcome], dataset_id=dataset, as_of_date=when[:10]),
                "state": "quarantined" if failed else "released",
                "exit_code": int(failed),
                "gate_id": f"{dataset}.1",
                "commands": {"bad rows": f"dqgate rows {dataset}.1"},
            }
        else:
            code = {"error": 3, "passed over": 0}.get(outcome, 1)
            fields |= {"report": None, "state": outcome, "exit_code": code, "reason": "why so"}
        return Entry(**fields | changes)

    return make


@pytest.fixture
def mixed(entry):
    return [
        entry("holiday", "passed over"),
        entry("good", "PASS"),
        entry("old", "PASS", stale=True, reason="prices was replaced"),
        entry("odd", "WARN"),
        entry("late", "never arrived"),
        entry("taken", "PASS", state="revoked", exit_code=1),
        entry("broken", "error"),
        entry("bad", "FAIL"),
    ]


def hours(count):
    return [f"2026-02-{12 + hour // 24}T{hour % 24:02}:00Z" for hour in range(count)]


def written(entries, name):
    write_reports(entries, Path(name))
    return Path(name).read_text()


def test_the_screen_starts_with_the_totals_and_lists_failures_first(mixed):
    first, _, *lines = terminal.render(mixed).splitlines()
    assert first == (
        "ERROR  8 datasets: 1 failed, 1 in error, 1 blocked, 1 never arrived, 1 with warnings, "
        "1 stale, 1 passed, 1 passed over"
    )
    rows = [line.split()[:2] for line in lines if line[2] != " "]
    assert [" ".join(row) for row in rows] == [
        *("FAIL bad", "ERROR broken", "BLOCKED taken", "MISSING late"),
        *("WARN odd", "STALE old", "PASS good", "SKIP holiday"),
    ]
    assert lines[1].strip().startswith("FAIL positive: 1 row has close")
    assert lines[2].strip() == "bad rows: dqgate rows bad.1"
    assert "prices was replaced" in "\n".join(lines)


@pytest.mark.parametrize(
    ("outcome", "changes", "word"),
    [
        ("PASS", {}, "PASS"),
        ("PASS", {"stale": True}, "WARN"),
        ("PASS", {"stale": True, "exit_code": 1}, "FAIL"),
        ("FAIL", {"state": "approved", "exit_code": 0}, "WARN"),
        ("passed over", {}, "SKIP"),
        ("passed over", {"exit_code": 1}, "ERROR"),
        ("error", {"exit_code": 0}, "ERROR"),
        ("blocked", {}, "FAIL"),
    ],
)
def test_the_overall_result(entry, outcome, changes, word):
    assert terminal.render([entry("one", outcome, **changes)]).split()[0] == word


@pytest.mark.parametrize("failing", [0, 3, 12, 50])
def test_fifty_datasets_fit_a_screen_that_names_each_failure(entry, failing):
    outcomes = (["FAIL"] * failing + ["WARN"] * 10 + ["PASS"] * 50)[:50]
    entries = [entry(f"table_{n:02}", outcome) for n, outcome in enumerate(outcomes)]
    text = terminal.render(entries[::-1])
    assert len(text.splitlines()) <= 24
    assert max(map(len, text.splitlines())) <= 100
    assert all(entry.dataset in text for entry in entries)
    assert ("positive" in text and "dqgate rows" in text) == bool(failing)


@pytest.mark.parametrize("every", [1, 4, 48])
def test_two_days_of_hours_fit_a_screen_that_names_each_failure(entry, every):
    failed = hours(48)[::every]
    entries = [entry("events", "FAIL" if hour in failed else "PASS", hour) for hour in hours(48)]
    text = terminal.render(entries)
    assert text.startswith(f"FAIL  48 partitions of events: {len(failed)} failed")
    assert len(text.splitlines()) <= 24
    assert re.findall(r"\S+:00Z", text) == failed


def test_failures_that_differ_are_all_shown_though_they_do_not_fit(entry):
    entries = [entry(f"t{n}", "error", reason=f"no column {'x' * n}.") for n in range(40)]
    text = terminal.render(entries)
    assert all(one.reason in text for one in entries)


def test_errors_that_differ_only_in_their_paths_share_a_few_lines(entry):
    entries = [entry(f"t{n}", "error", reason=f"no such file: in/t{n}.csv") for n in range(49)]
    entries.append(entry("odd", "error", reason="permission denied: in/odd.csv"))
    text = terminal.render(entries)
    assert len(text.splitlines()) <= 10
    assert "49 in error, the first: no such file: in/t0.csv" in text and "denied" in text
    assert {one.dataset for one in entries} <= set(re.findall(r"\w+", text))


def test_skipped_critical_checks_and_warnings_are_named_on_a_full_screen(entry):
    entries = [entry(f"t{n}", "PASS") for n in range(50)]
    report = entries[7].report
    skipped = [replace(check, outcome="skipped") for check in report.checks[-2:]]
    report = replace(report, checks=skipped, warnings=["the ref is this very partition"])
    entries[7] = replace(entries[7], report=report)
    lines = terminal.render(entries).splitlines()
    assert "skipped CRITICAL:" in lines[0] and "(t7)" in lines[0]
    assert lines[-1] == f"  Warning for t7 {DAY}: the ref is this very partition."
    assert "skipped CRITICAL" in written(entries, "all.md").splitlines()[0]


def test_junit_has_a_test_suite_for_each_entry_and_none_passes_without_a_report(mixed):
    suites = ElementTree.fromstring(written(mixed, "all.xml"))
    counts = {
        one.get("name").split()[0]: [int(one.get(n)) for n in ("failures", "errors", "skipped")]
        for one in suites
    }
    assert counts == {
        "holiday": [0, 0, 1],
        "good": [0, 0, 0],
        "old": [0, 0, 0],
        "odd": [0, 0, 0],
        "late": [0, 1, 0],
        "taken": [1, 0, 0],
        "broken": [0, 1, 0],
        "bad": [1, 0, 0],
    }


def test_no_two_periods_share_a_junit_test(entry):
    outcomes = ["FAIL", "PASS", "never arrived", "never arrived"]
    entries = [entry("events", *pair) for pair in zip(outcomes, hours(4), strict=True)]
    cases = ElementTree.fromstring(written(entries, "all.xml")).iter("testcase")
    names = [(case.get("classname"), case.get("name")) for case in cases]
    assert len(set(names)) == len(names) > 4


def test_json_has_each_full_report_once(entry, reports):
    check = entry("c", "WARN", report=reports["WARN"], document=reports["WARN"].to_dict())
    entries = [entry("a", "FAIL"), entry("b", "error"), check]
    failed, broken, checked = json.loads(written(entries, "all.json"))["runs"]
    assert failed["id"] == "a" and failed["report"]["summary"]["quality_status"] == "FAIL"
    assert broken == {"id": "b", "report": None}
    assert checked == json.loads(reports["WARN"].to_json())


def test_the_page_links_each_report_by_an_id_of_its_own(mixed):
    page = written(mixed + mixed, "all.html")
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(set(ids)) == 10 and re.findall(r'href="#([^"]*)"', page) == ids
    assert all(one.subject in page for one in mixed)
    assert "dqgate rows bad.1" in page and "dqgate rows good.1" not in page


def test_markdown_has_one_title_a_row_for_each_entry_and_each_report(mixed):
    text = written(mixed, "all.md")
    assert re.findall(r"(?m)^# .*", text) == ["# ERROR: 8 datasets"]
    assert f"| MISSING | late {DAY} | never arrived | why so |" in text
    assert len(re.findall(r"(?m)^## ", text)) == 5 and "### positive: sample rows" in text


def test_users_text_stays_text(entry):
    marked = {"reason": MARKED, "remarks": [MARKED], "commands": {"rows": MARKED}}
    entries = [entry(MARKED, outcome, **marked) for outcome in ("FAIL", "error", "PASS")]
    for text in (terminal.render(entries), terminal.render(entries * 30)):
        assert "<script>" in text and "\x1b" not in text
    for name in ("all.html", "all.md", "all.xml"):
        text = written(entries, name)
        assert "&lt;script&gt;" in text and not re.search("<script>|[\x00\x1b]", text)
    assert "*x*|" not in Path("all.md").read_text()


def test_a_single_report_shows_its_period(reports):
    report = replace(reports["PASS"], as_of_date=DAY, as_of_time=f"{DAY}T08:00:00Z")
    for text in (str(report), markdown.render(report), html.render(report)):
        assert f"{DAY}T08:00Z" in text


def test_a_trend_places_periods_by_their_start():
    points = [{"date": hours(5)[hour], "value": hour} for hour in (0, 1, 4)]
    assert [dot.x for dot in charts.trend(points).dots] == [2, 26, 98]
