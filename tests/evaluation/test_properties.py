"""Counts on random data, against plain Python. The engine's shortcuts are part of what is held."""

import math
import re
from collections import defaultdict
from datetime import date, timedelta
from decimal import Decimal, InvalidOperation
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import example, given, settings
from hypothesis import strategies as st

import dqgate
from databases import USUAL, on
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.execution.sql_executor import SqlExecutor
from dqgate.sources.inference import value_formats
from executors import check_with_both
from support import THOROUGH, counts, rule, suite, write

AS_OF = date(1970, 1, 10)  # near day 0, so that keys fall on both sides of it
BAD = object()

prices = st.sampled_from([None, -1.0, -0.0, 0.1, 1.0, 2.5, 1e300])
wild_prices = prices | st.sampled_from([math.nan, math.inf, -math.inf])
days = st.none() | st.sampled_from([-65, -64, -1, 0, 1, 9, 10, 63, 64, 128, 20_000]).map(
    lambda offset: date(1970, 1, 1) + timedelta(offset)
)


def batches(price, least=1):
    row = {
        "symbol": st.sampled_from([None, "", " ", "A", "a", "A ", "NA", "BB"]),
        "date": days,
        "n": st.none() | st.sampled_from([-(2**63), -64, -1, 0, 63, 64, 2**63 - 1]),
        "low": price,
        "close": price,
        "high": price,
    }
    return st.lists(st.fixed_dictionaries(row), min_size=least, max_size=30)


def cleaned(value):
    if isinstance(value, float):
        return None if math.isnan(value) else BAD if math.isinf(value) else value
    return None if isinstance(value, str) and not value.strip() else value


def on_each_row(rows, names, holds):
    present = [[row[name] for name in names] for row in rows]
    present = [values for values in present if None not in values and BAD not in values]
    return sum(not holds(*values) for values in present), len(present)


def repeats(rows, names):
    keys = [tuple(row[name] for name in names) for row in rows]
    keys = [key for key in keys if BAD not in key]
    return len(keys) - len(set(keys)), len(keys)


def jumps(rows):
    series = defaultdict(list)
    for row in rows:
        if row["date"] and row["close"] not in (None, BAD):
            series[row["symbol"]].append((row["date"], row["close"]))
    steps = [
        abs(b[1] - a[1]) > 1.5
        for points in series.values()
        for a, b in zip(sorted(points), sorted(points)[1:], strict=False)
    ]
    return sum(steps), len(steps)


def cases(rows):
    readable = [row for row in rows if row["close"] is not BAD]
    only_a = [row for row in rows if row["symbol"] == "A"]
    by, where = {"by": "symbol"}, {"where": "symbol = 'A'"}
    return [
        (rule("unique_key", key=["symbol", "date"]), repeats(rows, ["symbol", "date"])),
        (rule("unique_key", key=["n", "symbol"]), repeats(rows, ["n", "symbol"])),
        (rule("unique_key", key=["symbol", "close"]), repeats(rows, ["symbol", "close"])),
        (rule("unique_key", options=by, key="date"), repeats(rows, ["symbol", "date"])),
        (rule("unique_key", options=where, key="n"), repeats(only_a, ["n"])),
        (rule("not_null", column="close"), (sum(r["close"] is None for r in rows), len(readable))),
        (rule("not_null", column="symbol"), (sum(r["symbol"] is None for r in rows), len(rows))),
        (rule("close_positive"), on_each_row(rows, ["close"], lambda close: close > 0)),
        (rule("close_positive", options=where), on_each_row(only_a, ["close"], lambda c: c > 0)),
        (
            rule("range", options=by, column="low", min=0.1, below=2.5),
            on_each_row(rows, ["low"], lambda low: 0.1 <= low < 2.5),
        ),
        (rule("condition", sql="high >= low"), on_each_row(rows, ["high", "low"], float.__ge__)),
        (
            rule("close_between_low_high"),
            on_each_row(rows, ["low", "close", "high"], lambda a, b, c: a <= b <= c),
        ),
        (rule("not_in_future"), on_each_row(rows, ["date"], AS_OF.__ge__)),
        (
            rule("allowed_values", column="symbol", values=["A", "NA"]),
            on_each_row(rows, ["symbol"], {"A", "NA"}.__contains__),
        ),
        (
            rule("pattern", column="symbol", regex="[A-Z]"),
            on_each_row(rows, ["symbol"], re.compile("[A-Z]").fullmatch),
        ),
        (
            rule("step_change", options=by, column="close", order_by="date", max_change=1.5),
            jumps(rows),
        ),
        ({"name": "valid_values"}, (sum(v is BAD for r in rows for v in r.values()), len(rows))),
    ]


def stored(records, form):
    types = [pa.string(), pa.date32(), pa.int64(), *[pa.float64()] * 3]
    names = ["symbol", "date", "n", "low", "close", "high"]
    table = pa.Table.from_pylist(records, pa.schema(zip(names, types, strict=True)))
    if form == "parquet":
        pq.write_table(table, "data.parquet", row_group_size=7)
        return Path("data.parquet")
    if form == "csv":
        lines = [[i, *("" if r[n] is None else r[n] for n in names)] for i, r in enumerate(records)]
        rows = [["id", *names], *lines]
        return write("data.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))
    return table if form == "arrow" else records


@settings(max_examples=120 if THOROUGH else 40)
@given(
    batches(prices) | batches(wild_prices),
    st.sampled_from(["parquet", "arrow", "csv", "records"]),
    st.booleans(),
)
def test_counts_agree_with_plain_python(records, form, per_value):
    """A key is pre-filtered by its hash where no expression has few values."""
    with (
        patch.object(
            SqlExecutor, "few_valued", lambda _, asked: frozenset(asked if per_value else ())
        ),
        patch("dqgate.engines.duckdb.executor.PREFILTER_FROM_ROWS", 0),
    ):
        hold_to_plain_python(records, stored(records, form), check_with_both)


def hold_to_plain_python(records, data, check=dqgate.check):
    expected = cases([{name: cleaned(value) for name, value in row.items()} for row in records])
    checks = [{"type": c["name"], **c, "name": f"c{i}"} for i, (c, _) in enumerate(expected)]
    columns = {"symbol": "text", "date": "date", "n": "integer"}
    columns |= dict.fromkeys(["low", "close", "high"], "number")
    report = check(data, suite(*checks, columns=columns), as_of=AS_OF)
    for result, (written, truth) in zip(report.checks, expected, strict=True):
        assert ((0, 0) if result.outcome == "skipped" else counts(result)) == truth, result
        assert bool(result.details.get("samples")) == bool(truth[0]), written


@on(*(name for name in USUAL if name != "duckdb"), "trino", "mysql", "mariadb")
def test_counts_agree_with_plain_python_on_other_engines(place):
    in_ci = {"spark": 1, "trino": 2}.get(place.engine, 8)

    @settings(max_examples=20 if THOROUGH else in_ci)
    @given(batches(wild_prices, least=12))
    def hold(records):
        hold_to_plain_python(records, place.put(stored(records, "arrow")))

    hold()


def test_text_rules_are_judged_per_value_on_a_large_batch():
    data = pa.table({"symbol": ["A", "b", None, "C"] * 20_000})
    with patch.object(DuckEngine, "fetch", autospec=True, side_effect=DuckEngine.fetch) as fetch:
        report = dqgate.check(data, suite(rule("pattern", column="symbol", regex="[A-Z]")))
    assert counts(report["pattern"]) == (20_000, 60_000)
    assert any("_dq_rows" in call.args[1] for call in fetch.call_args_list)


def number_in(text):
    try:
        number = Decimal(text.replace("_", "x"))
    except InvalidOperation:
        return None
    huge_exponent = re.search(r"[eE][+-]?\d{4}", text)
    return number if math.isfinite(number) and not huge_exponent else None


@settings(max_examples=15)
@given(st.lists(st.text("0123456789+-.eE_ x", min_size=1, max_size=6), min_size=30, max_size=60))
@example(["1e-999", "0e-999", "1.0000000000000000001", "1200e-2", "1.20e1", "1e-18", "1e-19", "7"])
def test_numbers_are_read_as_python_reads_them(texts):
    numbers = [number_in(text) for text in texts if text.strip()]
    whole = [n for n in numbers if n is not None and n == n.to_integral_value() and abs(n) < 2**63]
    checks = suite({"name": "valid_values"}, columns={"number": "number", "integer": "integer"})
    report = dqgate.check([{"number": text, "integer": text} for text in texts], checks)
    found = report["valid_values"].details["columns"]
    assert found.get("number", 0) == numbers.count(None)
    assert found.get("integer", 0) == len(numbers) - len(whole)


@settings(max_examples=300)
@given(st.data(), st.sampled_from(sorted(value_formats.PLAIN_KINDS)))
def test_a_plain_value_is_of_the_same_kind_by_the_full_patterns(data, kind):
    text = data.draw(
        st.from_regex(re.compile(value_formats.PLAIN_KINDS[kind], re.A), fullmatch=True)
    )
    for kinds in (value_formats.PLAIN_KINDS, value_formats.NUMBER_KINDS | value_formats.DATE_KINDS):
        assert next(name for name in kinds if re.fullmatch(kinds[name], text)) == kind
