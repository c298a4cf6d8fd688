"""Random rows of daily prices, with the faults that checks look for.

Numbers are multiples of 0.25, so their sums are exact in whatever order they are added.
"""

from datetime import date, datetime, time, timedelta
from random import Random
from typing import Any

Row = dict[str, Any]

AS_OF = date(2026, 2, 12)
SYMBOLS = ["AAA", "BBB", "CCC", "DDD", "EEE", "FFF", "O'NE", "ÅÄÖ"]
EXCHANGES = ["XNYS", "XLON", "OTC"]
COLUMN_TYPES = {
    "id": "integer",
    "symbol": "text",
    "exchange": "text",
    "date": "date",
    "seen_at": "timestamp",
    "low": "number",
    "high": "number",
    "close": "number",
    "volume": "integer",
    "active": "boolean",
    "email": "text",
    "period": "text",
}
# Values that have the column's type, but break a rule.
_WRONG_VALUES: dict[str, list[Any]] = {
    "id": [1, 2],
    "symbol": ["aaa", " AAA", "ZZZZZ"],
    "exchange": ["xnys", "MOON"],
    "date": [AS_OF + timedelta(days=30), date(2025, 12, 24)],
    "seen_at": [datetime(2026, 1, 1), datetime(2027, 1, 1, 9, 30)],
    "low": [5000.0],
    "high": [0.25],
    "close": [-3.25, 0.0, 9000.5],
    "volume": [-5, 0, 2**40],
    "email": ["nobody", "a@b@example.org"],
    "period": ["Q3", "Q5"],
}
_UNREADABLE_VALUES: dict[str, list[Any]] = {
    "close": ["abc", "$5", float("inf"), float("nan")],
    "high": ["1.2.3", float("-inf")],
    "volume": ["1.6", "many"],
    "date": ["2026-02-30", "soon"],
    "seen_at": ["2026-02-12 25:00"],
    "active": ["2"],
}


def clean_rows(random: Random, symbols: list[str], days: int, last_day: date = AS_OF) -> list[Row]:
    """Returns one row for each symbol and day."""
    rows: list[Row] = []
    for days_back in reversed(range(days)):
        day = last_day - timedelta(days=days_back)
        for place, symbol in enumerate(symbols):
            close = 20 + place % 8 * 10 + random.randrange(16) / 4
            row = {
                "id": len(rows) + 1,
                "symbol": symbol,
                "exchange": EXCHANGES[place % len(EXCHANGES)],
                "date": day,
                "seen_at": datetime.combine(day, time(9, random.randrange(60))),
                "low": close - random.randrange(8) / 4,
                "high": close + random.randrange(8) / 4,
                "close": close,
                "volume": random.randrange(1, 50) * 100,
                "active": random.random() < 0.8,
                "email": f"desk{place}@example.org",
                "period": "Q1",
            }
            rows.append(row)
    return rows


def with_faults(random: Random, rows: list[Row], unreadable: bool) -> list[Row]:
    """Returns a copy in which rows are lost or repeated, and values are wrong or missing."""
    lost_day = random.choice(rows)["date"]
    kept = [dict(row) for row in rows if row["date"] != lost_day or row["date"] == AS_OF]
    for column, values in _WRONG_VALUES.items():
        if random.random() < 0.6:
            _overwrite(random, kept, column, values)
    for column in random.sample(list(COLUMN_TYPES), 4):
        _overwrite(random, kept, column, [None])
    if unreadable:
        for column in random.sample(list(_UNREADABLE_VALUES), 2):
            _overwrite(random, kept, column, _UNREADABLE_VALUES[column])
    if random.random() < 0.5:
        _spoil_one_exchange(random, kept)
    for _ in range(random.choice([0, 1, 3])):
        kept.append(dict(random.choice(kept)))
    if random.random() < 0.3:
        random.shuffle(kept)
    return kept


def _overwrite(random: Random, rows: list[Row], column: str, values: list[Any]) -> None:
    """Puts one of `values` into up to a tenth of the rows."""
    count = random.randint(1, max(1, len(rows) // 10))
    for row in random.sample(rows, count):
        row[column] = random.choice(values)


def _spoil_one_exchange(random: Random, rows: list[Row]) -> None:
    """Gives all rows of one exchange the same fault, so that a report can name a cause."""
    exchange = random.choice(EXCHANGES)
    column, value = random.choice([("close", None), ("close", -1.0), ("volume", None)])
    for row in rows:
        if row["exchange"] == exchange:
            row[column] = value
