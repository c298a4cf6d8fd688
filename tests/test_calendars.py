"""A calendar with the user's own closed and open days."""

import pytest

import dqgate
from support import csv, judge, rule, suite, write

NO_GAPS = rule("no_gaps", column="day")
WITHOUT_MONDAY = "day / 2024-05-17 / 2024-05-21"  # a Friday and a Tuesday


@pytest.mark.parametrize(
    ("calendar", "outcome"),
    [
        ("weekdays", "failed"),
        ({"base": "weekdays", "closed": ["2024-05-20"]}, "passed"),
        ({"base": "xnys", "closed": "2024-05-20", "open": []}, "passed"),
        ({"base": "XNYS", "closed": ["2024-05-20"], "open": ["2024-05-18"]}, "failed"),
    ],
)
def test_own_days_win_over_the_base(calendar, outcome):
    assert judge(WITHOUT_MONDAY, NO_GAPS, {"calendar": calendar}).outcome == outcome


def test_a_suite_corrects_the_calendar_that_it_inherits():
    write("base.yaml", "suite_version: 1\ncalendar: XNYS\nchecks: [{name: not_empty}]")
    write("own.yaml", "suite_version: 2\nextends: base.yaml\ncalendar: {closed: [2024-05-20]}")
    loaded = dqgate.Suite.load("own.yaml")
    assert loaded.to_dict()["calendar"] == {"base": "XNYS", "closed": ["2024-05-20"]}
    assert dqgate.Suite.load(loaded.to_dict()).hash == loaded.hash
    assert dqgate.check(csv("day"), loaded, as_of="2024-05-20").summary.closed_day


def test_a_plain_calendar_is_stored_by_its_name():
    assert dqgate.Suite.load(suite(NO_GAPS, calendar="xnys")).to_dict()["calendar"] == "XNYS"


@pytest.mark.parametrize(
    ("calendar", "message"),
    [
        ("{base: XNYZ}", "s.yaml:2:.*unknown calendar 'XNYZ'"),
        ("{base: XNYS, closd: [2024-05-20]}", "Did you mean 'closed'"),
        ("{base: XNYS, closed: [20.5.2024]}", "write a date such as"),
        ("{base: XNYS, closed: [2024-05-20], open: [2024-05-20]}", "both closed and open"),
        ("{closed: [2024-05-20]}", "base"),
    ],
)
def test_a_wrong_calendar_is_refused(calendar, message):
    write("s.yaml", f"suite_version: 1\ncalendar: {calendar}\nchecks: [{{name: not_empty}}]")
    with pytest.raises(dqgate.SuiteError, match=message):
        dqgate.Suite.load("s.yaml")
