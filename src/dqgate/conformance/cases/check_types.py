"""Each type of check on natively typed columns, in a case in which it fails."""

from datetime import UTC, date, datetime
from decimal import Decimal
from math import inf, nan
from typing import Any

from dqgate.conformance.model import CaseColumn, CheckCase, CheckCases, counted, measured, rule

_ODD_NAME = 'it\'s "odd"; --%s `${x}`'
_LATE = datetime(2026, 2, 12, 23, 30, tzinfo=UTC)  # It is the 13th in Zurich.
_TABLE = {
    "id": CaseColumn("int64", [1, 2, 3, 4, 5, 6]),
    "symbol": CaseColumn("text", ["A", "A", None, None, "a", " "]),
    "date": CaseColumn("date", [date(2026, 2, day) for day in (9, 9, 10, 10, 12, 13)]),
    "close": CaseColumn("float64", [1.0, nan, inf, -inf, 0.0, 3.0]),
    "low": CaseColumn("float64", [0.5, 0.5, 0.5, 0.5, 0.5, None]),
    "high": CaseColumn("float64", [2.0, 2.0, 2.0, 2.0, 2.0, 2.0]),
    "narrow": CaseColumn("float32", [0.1, 0.1, 0.2, None, 0.1, 0.1]),
    "price": CaseColumn("decimal", [*map(Decimal, ["0.1", "0.3", "0.31", "1", "2", "3"])]),
    "text": CaseColumn("text", ["1", "abc", "1.5", "NA", "1e3", "٣"]),
    "at": CaseColumn("instant", [_LATE, _LATE.replace(hour=22), None, None, None, None]),
    "isin": CaseColumn(
        "text", ["US0378331005", "US0378331006", "US0378331005\n", None, "DE0007164600", "ü"]
    ),
    "period": CaseColumn("text", ["Q1", "q1", "Q1", "Q3", "FY", "Q9"]),
    "netIncome": CaseColumn("int64", [1, -1, 1, 1, 1, 1]),
    _ODD_NAME: CaseColumn("int64", [1, None, None, 1, 1, 1]),
    "select": CaseColumn("boolean", [True, True, False, None, True, True]),
}
_TRUTH = {
    "id": CaseColumn("int64", [1, 2, 3, 4, 9]),
    "symbol": CaseColumn("text", ["A", "B", None, "C", "D"]),
}
_PRICES = {
    "id": CaseColumn("int64", [1, 2, 3, 4]),
    "price": CaseColumn("decimal", [*map(Decimal, ["0.07", "0.4", "0.31", "1.34"])]),
}
_TRUTH_TWICE = {name: CaseColumn(kind, [*rows, *rows]) for name, (kind, rows) in _TRUTH.items()}
_REPEATED_DATES = "SELECT date FROM data GROUP BY 1 HAVING count(*) > 1"
_IDS_LOST_OR_CHEAPER = (
    "SELECT p.id FROM previous p LEFT JOIN data d ON d.id = p.id "
    "WHERE d.id IS NULL OR d.price < p.price"
)


def _price_change(max_change: object) -> dict[str, Any]:
    return rule("change_from_previous", key="id", column="price", max_change=max_change)


_EACH_TYPE = [
    # The invalid values are the two infinities, abc, 1.5 and the Arabic digit.
    CheckCase(rule("valid_values"), counted(5, 6)),
    CheckCase(rule("unique_key", key=["symbol", "date"]), counted(2, 6)),
    CheckCase(rule("unique_key", key="symbol"), counted(3, 6)),
    CheckCase(rule("not_null", column="close"), counted(1, 4)),
    CheckCase(rule("not_null", column=_ODD_NAME), counted(2, 6)),
    CheckCase(rule("close_positive"), counted(1, 3)),
    CheckCase(rule("close_between_low_high"), counted(1, 2)),
    CheckCase(rule("range", column="narrow", max=0.1), counted(1, 5)),
    CheckCase(rule("range", column="price", min=0.1, max=0.3), counted(4, 6)),
    CheckCase(rule("range", column="text", max=999), counted(1, 2)),
    CheckCase(rule("range", column="NETINCOME", min=0), counted(1, 6)),
    CheckCase(rule("allowed_values", column="symbol", values=["A"]), counted(1, 3)),
    CheckCase(rule("pattern", column="isin", format="isin"), counted(3, 5)),
    CheckCase(rule("pattern", column="isin", regex=r"\w+"), counted(2, 5)),
    CheckCase(rule("condition", sql='"select" AND id / 4 < 1.3'), counted(2, 5)),
    CheckCase(rule("condition", sql="symbol < 'a'"), counted(1, 3)),
    CheckCase(rule("query", sql=_REPEATED_DATES), counted(2, 6)),
    CheckCase(rule("reference", column="symbol", to="truth"), counted(1, 3)),
    CheckCase(rule("reference", column="symbol", to="local"), counted(2, 3)),
    CheckCase(rule("reconcile", to="truth", key="id", columns="symbol"), counted(5, 7)),
    # Of the four prices with a partner, one is at the amount, one at the share, and one beyond.
    CheckCase(
        rule("reconcile", to="prices", key="id", columns="price", within=[0.03, "25%"]),
        counted(3, 6),
    ),
    CheckCase(rule("not_in_future"), counted(1, 6)),
    CheckCase(rule("partition_matches"), counted(5, 6)),
    CheckCase(rule("no_gaps"), counted(1, 5)),
    CheckCase(rule("step_change", column="price", order_by="id", max_change=0.2), counted(3, 5)),
    # In the baseline, each key is there twice. The symbol a is new, and so is the id 5.
    CheckCase(
        rule("change_from_previous", key="symbol", column="id", max_change="50%"), counted(1, 2)
    ),
    CheckCase(rule("unchanged", key="id", columns="symbol", partitions=2), counted(1, 2)),
    CheckCase(rule("period_labels", date="date", company="none"), counted(2, 6)),
    CheckCase(rule("metric", sql="sum(price)", max=6), measured(6.71)),
    CheckCase(rule("row_count", options={"where": "symbol = 'A'"}, min=3), measured(2)),
    CheckCase(rule("freshness", column="at", max_age="1h"), measured(2.5)),
    CheckCase(rule("coverage_drop", column="symbol"), measured(2)),
    CheckCase(rule("schema_required_columns", required=["id", "absent"]), measured(None)),
    CheckCase(rule("volume_change"), measured(6)),
    CheckCase(rule("null_rate_change", columns="symbol"), measured(30)),
    CheckCase(rule("schema_drift"), measured(13)),
]
_IN_THE_SUITES_ZONE = CheckCase(
    rule("not_in_future", column="at"),
    {"outcome": "failed", "samples": [{"at": "2026-02-13T00:30:00+01:00"}]},
    needs="instant",
)

GROUPS = [
    CheckCases(
        _TABLE,
        _EACH_TYPE,
        settings={"columns": {"text": "integer"}},
        refs={"truth": _TRUTH, "prices": _PRICES},
        local_refs={"local": [{"symbol": "a"}, {"symbol": "it's"}]},
        baseline=_TRUTH_TWICE,
        as_of="2026-02-12",
        now="2026-02-13T02:00Z",
    ),
    # From the previous prices, the first moves by just 0.03 and the second by just 25%.
    CheckCases(
        {name: _TABLE[name] for name in _PRICES},
        [
            CheckCase(_price_change(0.03), counted(2, 4)),
            CheckCase(_price_change("25%"), counted(2, 4)),
            CheckCase(rule("unchanged", key="id", columns="price", partitions=2), counted(1, 4)),
            CheckCase(rule("query", sql=_IDS_LOST_OR_CHEAPER), counted(2, 6)),
        ],
        baseline=_PRICES,
    ),
    CheckCases(
        {"at": _TABLE["at"]},
        [_IN_THE_SUITES_ZONE],
        settings={"timezone": "Europe/Zurich"},
        as_of="2026-02-12",
    ),
]
