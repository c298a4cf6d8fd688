"""Decimals, epochs, currency signs, digit groups and padding, on files and in databases."""

import json
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

import dqgate
from databases import ENGINES, on
from mutating import chances
from support import DUCKDB_1, counts, csv, failures, judge, rule, suite, write

ADDS_UP = rule("condition", sql="net + tax = gross")
DECIMALS = dict.fromkeys(["net", "tax", "gross"], "decimal")
TEN_O_CLOCK = "2026-02-12T10:00:00Z"
WITH_DECIMALS = [name for name in ENGINES if name not in ("sqlite", "databricks")]


def read_as(values, column, expected, **settings):
    """How many of the values are none of the expected ones, and how many are unreadable."""
    data = pa.table({"v": values})
    check = rule("allowed_values", column="v", values=expected)
    found = failures(dqgate.check(data, suite(check, columns={"v": column}, **settings)))
    return found.get("allowed_values", 0), found.get("valid_values", 0)


@on(*WITH_DECIMALS)
def test_decimals_epochs_signs_and_padding_on_each_engine(place):
    table = {
        "net": ["0.10", "1234567890123456.78", "1234567890123456.78", "x"],
        "tax": pa.array(
            [Decimal(one) for one in ("0.20", "0.01", "0.01", "0")], pa.decimal128(12, 2)
        ),
        "gross": ["$0.30", "$1234567890123456.79", "$1234567890123456.78", "1"],
        "seconds": [1770890400, 1770890401, None, 1770890400000],
        "serial": [46065, 46066, 60, None],
        "series": [" EQ", "EQ ", "BE", None],
    }
    columns = DECIMALS | {
        "seconds": {"type": "timestamp", "epoch": "s"},
        "serial": {"type": "date", "epoch": "excel"},
    }
    checks = suite(
        ADDS_UP,
        rule("range", "time", column="seconds", max=TEN_O_CLOCK),
        rule("range", "day", column="serial", max="2026-02-12"),
        rule("allowed_values", column="series", values=["EQ"]),
        columns=columns,
        read={"currency": "$", "trim": True},
        causes=False,
    )
    report = dqgate.check(place.put(table), checks)
    assert [one.message for one in report.checks if one.outcome == "error"] == []
    found = [counts(report[name]) for name in ("condition", "time", "day", "allowed_values")]
    assert found == [(1, 3), (1, 2), (1, 2), (1, 3)]
    assert report["valid_values"].details["columns"] == {"net": 1, "seconds": 1, "serial": 1}


@on("duckdb", "postgres", "spark")
def test_floats_as_decimals_and_epochs_in_text(place):
    table = {"net": [0.1], "tax": [0.2], "gross": [0.3], "at": ["1770890400.25"]}
    quarter_past = rule("allowed_values", column="at", values=["2026-02-12T10:00:00.25Z"])
    columns = DECIMALS | {"at": {"type": "timestamp", "epoch": "s"}}
    report = dqgate.check(place.put(table), suite(ADDS_UP, quarter_past, columns=columns))
    assert [counts(check) for check in report.checks] == [(0, 1), (0, 1)]


@on("sqlite")
def test_an_engine_without_decimals_refuses_them(place):
    table = place.put({"net": ["0.1"], "tax": ["0.2"], "gross": ["0.3"]})
    with pytest.raises(dqgate.UsageError, match="keeps fractions as doubles"):
        judge(table, ADDS_UP, {"columns": DECIMALS})


def test_sums_of_decimals_are_those_of_python():
    for chance in chances(3):
        amounts = [
            Decimal(chance.randrange(-(10**20), 10**20)).scaleb(-chance.randrange(6))
            for _ in range(20)
        ]
        total = rule("metric", sql="sum(v)", min=str(sum(amounts)), max=str(sum(amounts)))
        rows = " / ".join(f"a;{amount}".replace(".", ",") for amount in amounts)
        assert judge(f"k;v / {rows}", total, {"columns": {"v": "decimal"}}).outcome == "passed"


def test_a_decimal_that_fits_no_type_is_unreadable():
    assert read_as(["1" * 30, "0." + "1" * 20, "1e400"], "decimal", ["1" * 30]) == (0, 2)


def test_cents_beside_sixteen_digits_are_kept_undeclared():
    check = rule("range", column="v", max=1234567890123456)
    assert counts(judge("k,v / a,1234567890123456.01 / b,1234567890123456.00", check)) == (1, 2)


def test_printed_doubles_still_reconcile():
    check = rule("reconcile", to="src", key="k", columns=["v"])
    source = csv("k,v / 1,0.10000000000000001 / 2,2.500000000000000000e+00", "ref.csv")
    assert judge("k,v / 1,0.1 / 2,2.5", check, ref={"src": source}).outcome == "passed"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("80000000000000.01", "80000000000000.02"),
        ("1.000000000000000001", "1"),
        ("1234567890123456.78", "1234567890123456.8"),
    ],
)
def test_amounts_that_share_a_double_differ(ours, theirs):
    assert float(ours) == float(theirs)
    check = rule("reconcile", to="src", key="k", columns=["v"])
    result = judge(f"k,v / 1,{ours}", check, ref={"src": csv(f"k,v / 1,{theirs}", "ref.csv")})
    assert result.details["different"] == 1


@pytest.mark.parametrize(
    ("epoch", "values", "expected"),
    [
        ("s", [1770890400], TEN_O_CLOCK),
        ("s", [1770890400.5], "2026-02-12T10:00:00.5Z"),
        ("s", ["-0.5"], "1969-12-31T23:59:59.5Z"),
        ("s", ["1.7708904E9", " 1770890400 ", TEN_O_CLOCK, "2026-02-12 11:00+01:00"], TEN_O_CLOCK),
        ("s", [datetime(2026, 2, 12, 10, tzinfo=UTC)], TEN_O_CLOCK),
        ("ms", [1770890400001], "2026-02-12T10:00:00.001Z"),
        ("ms", ["1770890400000.25"], "2026-02-12T10:00:00.00025Z"),
        ("us", [-1], "1969-12-31T23:59:59.999999Z"),
        ("ns", [1770890400000001000], "2026-02-12T10:00:00.000001Z"),
        ("excel", [46065.75, 46065.75000000001], "2026-02-12T18:00:00"),
        ("excel", [59], "1900-02-28T00:00:00"),
        ("excel", ["61"], "1900-03-01T00:00:00"),
    ],
)
def test_numbers_as_times(epoch, values, expected):
    column = {"type": "timestamp", "epoch": epoch}
    assert read_as(values, column, [expected]) == (0, 0)
    assert read_as(values, column, ["2000-01-01T00:00:00Z"]) == (len(values), 0)


@pytest.mark.parametrize(
    ("epoch", "value"),
    [("s", "1770890400000"), ("s", "abc"), ("s", "1.0000000001"), ("ns", "1.5"), ("excel", "0")],
)
def test_a_number_that_is_no_time_is_unreadable(epoch, value):
    assert read_as([value], {"type": "timestamp", "epoch": epoch}, [TEN_O_CLOCK]) == (0, 1)


def test_nanoseconds_since_1970_are_kept_or_unreadable():
    column = {"type": "timestamp", "epoch": "ns"}
    values = [1770890400000000100, 1770890400000000200]
    found = read_as(values, column, ["2026-02-12T10:00:00.0000001Z"])
    assert found == ((0, 2) if DUCKDB_1 else (1, 0))


def test_the_date_of_an_epoch_is_that_in_the_zone_of_the_suite():
    late = [int(datetime(2026, 2, 11, 20, tzinfo=UTC).timestamp())]
    column = {"type": "date", "epoch": "s"}
    assert read_as(late, column, ["2026-02-11"]) == (0, 0)
    assert read_as(late, column, ["2026-02-12"], timezone="Asia/Tokyo") == (0, 0)


def test_iso_times_are_those_of_python():
    for chance in chances(3):
        times = []
        for _ in range(20):
            zone = timezone(timedelta(minutes=chance.randrange(-14 * 60, 14 * 60)))
            microseconds = timedelta(microseconds=chance.randrange(10**16))
            times.append(datetime(1901, 1, 1, tzinfo=zone) + microseconds)
        texts = [*(time.isoformat() for time in times), "2026-02-30T10:00:00Z"]
        in_utc = [time.astimezone(UTC).isoformat() for time in times]
        assert read_as(texts, "timestamp", in_utc) == (0, 1)
        assert read_as(texts, "date", [str(time.date()) for time in times]) == (0, 1)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[
            (text, -5.5)
            for text in ("-$5.50", "$-5.50", "($5.50)", "$(5.50)", "- $ 5.50", "5.50-€")
        ],
        *[(text, 1234.5) for text in ("$1,234.50", "US$1234.5", "1.234,50 €", "Rs. 1,234.50")],
        ("$.50", 0.5),
        ("₹12,34,567.00", 1234567),
    ],
)
def test_amounts_with_a_sign(written, value):
    read = {"currency": ["$", "US$", "€", "₹", "Rs."]}
    assert read_as([written], "number", [value], read=read) == (0, 0)


@pytest.mark.parametrize("written", ["$", "5$5", "£5", "-$-5", "$5%", "1,2,345", "12,34,56"])
def test_what_is_no_amount_stays_unreadable(written):
    assert read_as([written, "1.5"], "number", [1.5], read={"currency": "$"}) == (0, 1)


def test_text_keeps_its_currency_sign():
    assert read_as(["$5"], "text", ["$5"], read={"currency": "$"}) == (0, 0)


@on("duckdb", "sqlite", "postgres")
def test_a_filter_sees_trimmed_text(place):
    table = place.put({"series": [" EQ", "BE"], "v": [-1, -1]})
    check = rule("range", column="v", min=0)
    assert counts(judge(table, check, where="series = 'EQ'", read={"trim": True})) == (1, 1)


@pytest.mark.parametrize(
    ("value", "kind", "advice"),
    [
        ("1770890400000", "timestamp", "epoch: ms"),
        ("46065", "date", "epoch: excel"),
        ('"Thu, 12 Feb 2026 06:00:00 GMT"', "timestamp", "--read date_format='%a, %d %b %Y"),
        ("5.00 EUR", "number", "--read currency=EUR"),
        ("..", "number", "--read missing=.."),
    ],
)
def test_an_unreadable_value_names_its_setting(value, kind, advice):
    checks = suite(rule("row_count", min=1), columns={"v": kind})
    assert advice in dqgate.check(csv(f"k,v / a,{value}"), checks)["valid_values"].message


def test_a_declared_decimal_is_shown_as_one(cli):
    checks = write("s.yaml", json.dumps(suite(rule("row_count", min=1), columns={"v": "decimal"})))
    [column] = json.loads(cli("profile", csv("v / 0.1"), "--suite", checks, "--json").out)[
        "columns"
    ]
    assert column["type"] == "decimal"
