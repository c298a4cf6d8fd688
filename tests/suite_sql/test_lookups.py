"""A lookup in a ref that has lost the column is an error, where plain SQL would always pass."""

import pytest

from support import csv, judge, rule

ROWS = "symbol,close / AAA,1 / ZZZ,2"


def listed(header):
    return {"listed": csv(f"{header} / AAA", "listed.csv")}


@pytest.mark.parametrize(
    "check",
    [
        rule("condition", sql="symbol IN (SELECT symbol FROM listed)"),
        rule("condition", sql="symbol IN (SELECT DISTINCT upper(symbol) FROM listed AS l)"),
        rule("condition", sql="symbol = ANY (SELECT symbol FROM listed)"),
        rule("condition", sql="symbol IN (SELECT 'x' UNION SELECT symbol FROM listed)"),
        rule("query", sql="FROM data WHERE symbol NOT IN (SELECT symbol FROM listed)"),
        rule("query", sql="FROM data WHERE symbol <> ALL (SELECT symbol FROM listed)"),
        rule(
            "range",
            column="close",
            max=0,
            options={"where": "symbol NOT IN (SELECT symbol FROM listed)"},
        ),
    ],
)
def test_a_renamed_column_of_the_ref_is_an_error(check):
    assert judge(ROWS, check, ref=listed("symbol")).details["violations"] == 1
    lost = judge(ROWS, check, ref=listed("ticker"))
    assert (lost.outcome, lost.message) == ("error", "no column symbol in listed")


@pytest.mark.parametrize(
    "sql",
    [
        "symbol IN (SELECT ticker FROM listed WHERE close > 0)",
        "symbol || close IN (SELECT ticker || close FROM listed)",
        "symbol IN (SELECT symbol FROM listed AS l(symbol))",
        "symbol IN (WITH listed AS (SELECT 'AAA' AS symbol) SELECT symbol FROM listed)",
        "symbol IN (SELECT data.symbol FROM listed WHERE ticker = data.symbol)",
    ],
)
def test_a_lookup_may_still_read_the_outer_row(sql):
    result = judge(ROWS, rule("condition", sql=sql), ref=listed("ticker"))
    assert result.details.get("violations") == 1, result.message
