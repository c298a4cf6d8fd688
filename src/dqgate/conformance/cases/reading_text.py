"""Text in a column that a suite declares: each engine's own casts accept other text."""

from datetime import date, datetime
from typing import Any

from dqgate.conformance.model import UNREADABLE, TextCases

_at = datetime.fromisoformat

_BY_DEFAULT: dict[str, dict[str, Any]] = {
    "integer": {
        "5": 5,
        " 5 ": 5,
        "+5": 5,
        "1e3": 1000,
        "5.0": 5,
        "18446744073709551616": UNREADABLE,
        "1.5": UNREADABLE,
        "9007199254740993.5": UNREADABLE,
        "1_000": UNREADABLE,
        "0x10": UNREADABLE,
        "abc": UNREADABLE,
        "NA": None,
        "": None,
    },
    "number": {
        ".5": 0.5,
        "5.": 5,
        "-0.1": -0.1,
        "0.30000000000000004": 0.30000000000000004,
        " 1e3\t": 1000,
        "\u00a01": 1,
        "1e-999": 0,
        "1e999": UNREADABLE,
        "inf": UNREADABLE,
        "1,5": UNREADABLE,
        "1d": UNREADABLE,
        "٣": UNREADABLE,
        "NaN": None,
    },
    "boolean": {
        "true": True,
        "T": True,
        " no ": False,
        "1.0": True,
        "2": UNREADABLE,
        "yes!": UNREADABLE,
        "null": None,
    },
    "date": {
        "2026-02-12": date(2026, 2, 12),
        "2024-02-29": date(2024, 2, 29),
        "2026-2-3": date(2026, 2, 3),
        "2026-02-03T23:30:00-05:00": date(2026, 2, 3),
        "20260212": date(2026, 2, 12),
        "13/02/2026": date(2026, 2, 13),
        "1.2.26": date(2026, 2, 1),
        "12 Feb 2026": date(2026, 2, 12),
        "March 5, 69": date(1969, 3, 5),
        "0001-01-01": date(1, 1, 1),
        "2026-02-30": UNREADABLE,
        "1900-02-29": UNREADABLE,
        "2026": UNREADABLE,
        "today": UNREADABLE,
        "2026-02-03 garbage": UNREADABLE,
        "#N/A": None,
    },
    # Some of these have an offset, so those without one are times in New York.
    "timestamp": {
        "2026-02-12T01:02:03.456789Z": _at("2026-02-12 01:02:03.456789Z"),
        "2026-02-12 23:30+05:30": _at("2026-02-12 18:00Z"),
        "2026-02-12 23:30": _at("2026-02-12 23:30-05:00"),
        "2026-02-12 1:30 pm": _at("2026-02-12 13:30-05:00"),
        "2026-02-12": _at("2026-02-12 00:00-05:00"),
        "2025-11-02 01:30": _at("2025-11-02 01:30-05:00"),
        "2026-02-12 25:00": UNREADABLE,
    },
}
_READ_OPTIONS = {"decimal": ",", "date_format": "%d %B %y %I:%M %p", "missing": ["-999"]}
_WITH_READ_OPTIONS: dict[str, dict[str, Any]] = {
    "number": {"1.234,5": 1234.5, "(5)": -5, "7-": -7, "1.5": UNREADABLE, "-999": None},
    "timestamp": {
        "3 March 26 1:05 PM": _at("2026-03-03 13:05"),
        "3.3.26": UNREADABLE,
        "2026-01-02": _at("2026-01-02 00:00"),
    },
}

GROUPS = [
    TextCases(_BY_DEFAULT, {"timezone": "America/New_York"}),
    TextCases(_WITH_READ_OPTIONS, {"timezone": "America/New_York", "read": _READ_OPTIONS}),
]
