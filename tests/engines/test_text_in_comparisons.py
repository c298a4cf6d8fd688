"""Text that a suite's SQL compares with a number or a time is not rounded or cut."""

from datetime import date, datetime
from decimal import Decimal

import pytest

import dqgate
from support import counts, csv, judge, rule, suite

ROWS = {
    "qty": [1, 2, 10],
    "shipped": ["1", "1.6", "1e1"],
    "day": [date(2026, 2, 3), date(2026, 2, 4), date(2026, 2, 5)],
    "due": ["2026-02-03", "2026-02-04 16:00:00", "2026-02-05"],
    "seen": [datetime(2026, 2, 3, hour) for hour in (9, 10, 12)],
}
TYPES = {"columns": {"shipped": "text", "due": "text"}}
# Each condition, with the number of rows that break it.
CONDITIONS = {
    "qty = shipped": 1,
    "shipped IN (1, 2, 10)": 1,
    "qty + 0 = trim(shipped)": 1,
    "qty BETWEEN '1.4' AND '9.5'": 2,
    "qty > '-0.6' AND qty >= '+1.4'": 1,
    "day >= '2026-02-03 16:00'": 1,
    "day = due": 1,
    "seen >= '2026-02-03 12:00:00+02:00'": 1,
    "seen <= '2026-02-03T08:00:00-02:00'": 1,
    "seen >= '2026-02-03 09:00:00.000000001'": 1,
}


def test_every_engine_gives_the_exact_count_or_refuses(place):
    checks = [rule("condition", f"c{index}", sql=sql) for index, sql in enumerate(CONDITIONS)]
    report = dqgate.check(place.put(ROWS), suite(*checks, **TYPES))
    for check, (sql, violations) in zip(checks, CONDITIONS.items(), strict=True):
        result = report[check["name"]]
        assert result.outcome == "error" or counts(result) == (violations, 3), sql


@pytest.mark.parametrize(("sql", "violations"), CONDITIONS.items())
def test_duckdb_refuses_none(sql, violations):
    records = [dict(zip(ROWS, row, strict=True)) for row in zip(*ROWS.values(), strict=True)]
    assert counts(judge(records, rule("condition", sql=sql), TYPES)) == (violations, 3)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM data ANTI JOIN known ON data.id = known.id",
        "SELECT * FROM data d WHERE NOT EXISTS (SELECT 1 FROM known k WHERE k.id = d.id)",
        "SELECT * FROM data WHERE id NOT IN (SELECT id FROM known)",
    ],
)
def test_a_join_does_not_round_text(sql):
    data, known = [{"id": "1"}, {"id": "1.6"}], [{"id": 1}, {"id": 2}]
    assert counts(judge(data, rule("query", sql=sql), ref={"known": known})) == (1, 2)


@pytest.mark.parametrize("sql", ["price >= '1.004'", "price = quoted"])
def test_text_keeps_more_places_than_a_decimal_has(sql):
    data = [
        {"price": Decimal("1.00"), "quoted": "1.004"},
        {"price": Decimal("1.01"), "quoted": "1.010"},
    ]
    assert counts(judge(data, rule("condition", sql=sql))) == (1, 2)


def test_a_filter_keeps_the_offset_of_a_time():
    data = csv("seen,close / 2026-02-03 11:00,-1 / 2026-02-03 13:00,1")
    since = "seen >= '2026-02-03 12:00:00+02:00'"
    assert counts(judge(data, rule("close_positive"), where=since)) == (1, 2)
    assert counts(judge(data, rule("close_positive", options={"where": since}))) == (1, 2)


def test_a_time_that_would_lose_its_nanoseconds_is_an_error():
    sql = "seen >= TIMESTAMP '2026-02-03 09:00:00.000000001'"
    result = judge("seen / 2026-02-03 09:00:00", rule("condition", sql=sql))
    assert (result.outcome, "microseconds" in result.message) == ("error", True)
