"""Text that a suite's SQL compares with a number or a time, which must not be rounded or cut."""

from datetime import date, datetime

from dqgate.conformance.model import CaseColumn, CheckCase, CheckCases, counted, rule

_TABLE = {
    "qty": CaseColumn("int64", [1, 2, 10]),
    "shipped": CaseColumn("text", ["1", "1.6", "1e1"]),
    "day": CaseColumn("date", [date(2026, 2, 3), date(2026, 2, 4), date(2026, 2, 5)]),
    "due": CaseColumn("text", ["2026-02-03", "2026-02-04 16:00:00", "2026-02-05"]),
    "seen": CaseColumn("timestamp", [datetime(2026, 2, 3, hour) for hour in (9, 10, 12)]),
}
# Each condition, with the number of rows that break it.
_VIOLATIONS = {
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
_CASES = [
    CheckCase(rule("condition", sql=sql), counted(violations, 3), may_be_refused=True)
    for sql, violations in _VIOLATIONS.items()
]

GROUPS = [CheckCases(_TABLE, _CASES, settings={"columns": {"shipped": "text", "due": "text"}})]
