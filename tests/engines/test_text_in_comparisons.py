"""Text that a suite's SQL compares with a number or a time is not rounded or cut.

The conformance kit has the cases that run on every engine.
"""

from decimal import Decimal

import pytest

from support import counts, csv, judge, rule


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
