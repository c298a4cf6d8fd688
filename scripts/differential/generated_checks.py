"""Random checks of every type, for the rows of `generated_rows`."""

from random import Random
from typing import Any, NamedTuple

from differential.generated_rows import EXCHANGES, SYMBOLS


class Choices(NamedTuple):
    """The options that a check type takes, and the sets of parameters to choose from."""

    options: tuple[str, ...]
    params: list[dict[str, Any]]


FILTERS = [
    "exchange <> 'OTC'",
    "symbol IN ('AAA', 'BBB', 'CCC')",
    "id > 3",
    "volume >= 1000",
    "active",
    "date >= DATE '2026-02-10'",
    "date = $as_of",
    "close > 25 OR close IS NULL",
    "email LIKE 'desk%'",
    "symbol = 'NONE'",
]
_OPTION_VALUES: dict[str, list[Any]] = {
    "where": FILTERS,
    "by": [["exchange"], ["symbol"], ["date"], ["exchange", "active"], ["email"], ["volume"]],
    "tolerance": [1, 3, "5%", "25%"],
    "critical_above": [4, "30%"],
    "if_present": [True],
}
_OF_ROWS = ("where", "by", "tolerance", "critical_above", "if_present")
_OF_A_BATCH = ("where", "by", "if_present")


def _each(name: str, *values: Any) -> list[dict[str, Any]]:
    return [{name: value} for value in values]


_CONDITIONS = _each(
    "sql",
    "high >= low",
    "volume > 0",
    "close<50.5",
    "close * volume < 200000",
    "close / volume < 0.05",
    "active OR volume < 3000",
    "length(symbol) = 3 AND upper(symbol) = symbol",
    "CAST(seen_at AS DATE) = date",
    "date <= $as_of",
    "volume >= '300.5'",
    "coalesce(close, 0) BETWEEN low AND high",
    "symbol IN (SELECT symbol FROM listing)",
    "close >= lag(close) OVER (PARTITION BY symbol ORDER BY date, id, close) - 2",
    "email NOT LIKE 'desk1%'",
    "ln(close) < 4",
)
_QUERIES = _each(
    "sql",
    "SELECT * FROM data WHERE close < 25",
    "SELECT id, symbol, close FROM data WHERE high < low OR close > high",
    "SELECT id, round(close) AS close FROM data WHERE close < 23",
    "SELECT symbol, count(*) AS n FROM data GROUP BY symbol HAVING count(*) < 4 ORDER BY symbol",
    "SELECT id, email AS contact FROM data WHERE volume < 900",
    "SELECT * FROM data WHERE symbol NOT IN (SELECT symbol FROM listing)",
    "WITH t(a, b) AS (SELECT id, volume FROM data) SELECT a, b FROM t WHERE b < 700 ORDER BY a, b",
)
CHOICES = {
    "schema_required_columns": Choices(
        (),
        [
            {"required": ["symbol", "date", ["close", "price"]]},
            {"required": ["symbol", "isin"]},
            {"required": ["id"], "allow_extra": False},
        ],
    ),
    "unique_key": Choices(
        _OF_ROWS, _each("key", "id", "email", ["symbol", "date"], ["symbol", "seen_at"], "close")
    ),
    "not_null": Choices(_OF_ROWS, _each("column", "close", "symbol", "date", "volume", "email")),
    "row_count": Choices(_OF_A_BATCH, [{"min": 5}, {"max": 10}, {"above": 20, "below": 1000}]),
    "coverage_drop": Choices(
        _OF_A_BATCH,
        [{"column": "symbol"}, {"column": "email"}, {"column": "symbol", "newest": "date"}],
    ),
    "range": Choices(
        _OF_ROWS,
        [
            {"column": "close", "min": 0, "max": 60},
            {"column": "volume", "above": 250.5},
            {"column": "date", "min": "2026-02-09"},
            {"column": "seen_at", "below": "2026-02-12"},
        ],
    ),
    "close_positive": Choices(_OF_ROWS, [{}, {"min": 22}, {"column": "volume"}]),
    "close_between_low_high": Choices(_OF_ROWS, [{}]),
    "allowed_values": Choices(
        _OF_ROWS,
        [
            {"column": "exchange", "values": EXCHANGES},
            {"column": "symbol", "values": SYMBOLS[:4]},
            {"column": "volume", "values": list(range(100, 4000, 100))},
            {"column": "email", "values": ["desk0@example.org"]},
        ],
    ),
    "pattern": Choices(
        _OF_ROWS,
        [
            {"column": "symbol", "regex": "[A-Z]{3}"},
            {"column": "email", "format": "email"},
            {"column": "volume", "regex": r"\d{4}"},
            {"column": "exchange", "format": "currency"},
        ],
    ),
    "condition": Choices(_OF_ROWS, _CONDITIONS),
    "metric": Choices(
        _OF_A_BATCH,
        [
            {"sql": "avg(close)", "min": 20, "max": 40},
            {"sql": "sum(volume)", "below": 20000},
            {"sql": "count(DISTINCT symbol)", "min": 7},
            {"sql": "max(high - low)", "max": 3},
            {"sql": "count(*) FILTER (WHERE close IS NULL)", "max": 0},
        ],
    ),
    "query": Choices(("where", "tolerance", "critical_above"), _QUERIES),
    "reference": Choices(
        _OF_ROWS,
        [
            {"column": "symbol", "to": "listing"},
            {"column": ["symbol", "exchange"], "to": "listing"},
            {"column": "email", "to": "listing"},
            {"column": "volume", "to": "truth", "to_column": "volume"},
        ],
    ),
    "reconcile": Choices(
        ("where", "tolerance", "critical_above", "if_present"),
        [
            {"to": "truth", "key": ["id"]},
            {"to": "truth", "key": ["symbol", "date"], "columns": ["close", "volume"]},
            {"to": "truth", "key": ["id"], "columns": ["close"], "within": "1%"},
        ],
    ),
    "not_in_future": Choices(_OF_ROWS, [{}, {"column": "seen_at"}]),
    "partition_matches": Choices(_OF_ROWS, [{}, {"rows": "newest"}, {"max_lag": 2}]),
    "freshness": Choices(_OF_A_BATCH, [{"max_age": "2d"}, {"max_age": "30m", "column": "seen_at"}]),
    "no_gaps": Choices(_OF_ROWS, [{}, {"column": "seen_at"}]),
    "step_change": Choices(
        _OF_ROWS,
        [
            {"column": "close", "order_by": ["symbol", "date", "id"], "max_change": "20%"},
            {"column": "volume", "order_by": ["id", "volume"], "max_change": 3000},
        ],
    ),
    "period_labels": Choices(_OF_ROWS, [{"date": "date"}]),
    "volume_change": Choices(_OF_A_BATCH, [{}, {"max_daily": "5%"}]),
    "null_rate_change": Choices(_OF_A_BATCH, [{}, {"columns": ["close", "volume"]}]),
    "schema_drift": Choices((), [{}, {"allow_added": True}]),
    "distribution_drift": Choices(_OF_A_BATCH, _each("column", "close", "symbol", "volume")),
    "anomaly": Choices(_OF_A_BATCH, [{}, {"sql": "sum(volume)"}]),
    "readable": Choices((), [{}]),
    "not_empty": Choices((), [{}]),
    "valid_values": Choices(("where", "by", "tolerance"), [{}]),
    "all_checks_ran": Choices((), [{}]),
}
GUARDS = ("readable", "not_empty", "valid_values", "all_checks_ran")


def random_check(random: Random, kind: str) -> dict[str, Any]:
    """Returns a check of this type as a suite states it, with random parameters and options."""
    choices = CHOICES[kind]
    check: dict[str, Any] = {"name": kind, "params": random.choice(choices.params)}
    for option in choices.options:
        if random.random() < 0.25:
            check[option] = random.choice(_OPTION_VALUES[option])
    # Only a WARNING can rise to CRITICAL.
    if "critical_above" in check or (kind not in GUARDS and random.random() < 0.2):
        check["severity"] = "WARNING"
    return check
