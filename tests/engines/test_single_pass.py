"""The single-pass executor gives DuckDB's report, samples and causes included."""

import math
import random
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dqgate
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.single_pass import conditions, one_pass
from dqgate.evaluation.rows import failed_row_cache
from executors import by_duckdb, check_with_both, in_one_pass, passes_in
from support import SEED, THOROUGH, counts, failures, rule, suite

DAY_0 = datetime(1970, 1, 1)
COLUMNS = {  # name: its type, and values on both sides of each bound and of each bucket
    "name": (pa.string(), ["", " ", "\u3000", "A", "a", "A ", "NA", "é", "A\n", "A\0"]),
    "venue": (pa.dictionary(pa.int8(), pa.string()), ["X", "OTC", "-"]),
    "day": (pa.date32(), [DAY_0.date() + timedelta(n) for n in (-65, -1, 0, 9, 63, 64, 20_000)]),
    "at": (pa.timestamp("us"), [DAY_0 + timedelta(n) for n in (-1, -1e-9, 0, 9.9, 10)]),
    "instant": (pa.timestamp("ms", "UTC"), [datetime(1970, 1, n, tzinfo=UTC) for n in (9, 11)]),
    "n": (pa.int64(), [-(2**40), -64, -1, 0, 1, 63, 64]),
    "small": (pa.int8(), [-128, 0, 127]),
    "flag": (pa.bool_(), [True, False]),
    "low": (pa.float64(), [-1.0, -0.0, 0.1, 2.5, 1e300]),
    "close": (pa.float64(), [-1.0, 0.0, 0.1, 2.5, math.nan, math.inf, -math.inf]),
    "high": (pa.float64(), [0.1, 2.5, 3.0]),
}
SCHEMA = pa.schema({name: stored for name, (stored, _) in COLUMNS.items()})
RULES = [
    *(rule("not_null", column=name) for name in COLUMNS),
    *(rule("not_in_future", column=name) for name in ("day", "at", "instant")),
    rule("range", column="close", min=0.1, below=2.5),
    rule("range", column="n", above=-1.5, max=63),
    rule("range", column="small", min=-(10**20)),
    rule("range", column="at", min="1970-01-01", max="1970-01-10"),
    rule("close_between_low_high"),
    rule("allowed_values", column="name", values=["A", "NA", "é"]),
    rule("allowed_values", column="venue", values=["X"]),
    rule("allowed_values", column="close", values=[0, 0.1]),
    rule("allowed_values", column="small", values=[0, 127, 300]),
    rule("allowed_values", column="flag", values=["true"]),
    rule("allowed_values", column="day", values=["1970-01-01"]),
    *(rule("pattern", column="name", regex=one) for one in ("[A-Z]", "A|a$", ".", r"(?i)\pL")),
    rule("condition", sql="high >= low"),
    rule("condition", sql="close <> low AND n < 63 AND venue <> 'OTC'"),
    rule("condition", sql="n = small"),
    rule("condition", sql="high - low > 0"),
]
SCOPES = [{}, {}, {"where": "venue = 'X'"}, {"where": "close > 0"}, {"if_present": True}]
SETTINGS = [
    {},
    {"read": {"missing": ["-", "NA", "0"]}},
    {"read": {"trim": True}},
    {"columns": {"at": "date", "n": "number"}, "timezone": "Asia/Tokyo"},
]
FORMS = ["parquet", "files", "arrow", "pandas", "polars"]

rows = st.fixed_dictionaries(
    {name: st.sampled_from([*values, None]) for name, (_, values) in COLUMNS.items()}
)
keys = st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=3, unique=True)


def stored(table, form):
    if form == "parquet":
        pq.write_table(table, "data.parquet", row_group_size=7)
        return Path("data.parquet")
    if form == "files":
        third = len(table) // 3
        for index, part in enumerate([table[:third], table[:0], table[third:]]):
            pq.write_table(part, f"part{index}.parquet", row_group_size=7)
        return [Path(f"part{index}.parquet") for index in range(3)]
    if form == "pandas":
        return table.to_pandas(date_as_object=False)
    return pl.from_arrow(table) if form == "polars" else table


def numbered(checks):
    return [{**check, "name": f"c{index}"} for index, check in enumerate(checks)]


@settings(max_examples=300 if THOROUGH else 25)
@given(
    st.lists(rows, min_size=1, max_size=40),
    st.lists(
        st.sampled_from(RULES) | keys.map(lambda key: rule("unique_key", key=key)), min_size=6
    ),
    st.data(),
)
def test_both_executors_give_the_same_report(records, checks, data):
    scoped = [check | data.draw(st.sampled_from(SCOPES)) for check in checks]
    given = suite(*numbered(scoped), **data.draw(st.sampled_from(SETTINGS)))
    batch = stored(pa.Table.from_pylist(records, SCHEMA), data.draw(st.sampled_from(FORMS)))
    memory = data.draw(st.sampled_from([10**9, 10**9, 60]))  # With little, keys go to disk.
    with patch.object(DuckEngine, "memory_for_blocks", lambda _: memory):
        check_with_both(batch, given, as_of="1970-01-10")


def random_table(size=300):
    chance = random.Random(SEED)
    columns = {
        name: chance.choices([*values, None], k=size) for name, (_, values) in COLUMNS.items()
    }
    return pa.table(columns, SCHEMA)


@pytest.mark.parametrize("form", ["arrow", "polars"])
@pytest.mark.parametrize("column", COLUMNS)
def test_duckdb_alone_gives_the_samples_of_a_key_in_a_frame_as_in_a_file(form, column):
    table = pa.concat_tables([random_table(6)] * 2)
    checks = suite(rule("unique_key", key=[column]))
    with by_duckdb():
        in_file = dqgate.check(stored(table, "parquet"), checks)["unique_key"]
        in_frame = dqgate.check(stored(table, form), checks)["unique_key"]
    assert in_file.details["samples"]
    assert in_frame.details == in_file.details


@pytest.mark.parametrize("form", FORMS)
def test_one_pass_takes_every_plain_rule_and_the_key_and_duckdb_reads_only_samples(form):
    table = random_table().drop_columns("flag" if form == "pandas" else [])
    left_to_duckdb = ("instant", "flag", "small", "(?i)", " - ")
    plain = [one for one in RULES if not any(word in str(one["params"]) for word in left_to_duckdb)]
    checks = suite(*numbered([rule("unique_key", key=["name", "day"]), *plain]), causes=False)
    queries = []
    batch = stored(table, form)
    if form == "pandas":  # pandas has made doubles of the integers, to have room for NaN.
        batch["n"] = batch["n"].astype("Int64")
    report = check_with_both(batch, checks, as_of="1970-01-10", explain=queries.append)
    assert len(report.failures) == len(plain) + 2
    assert len(passes_in(queries)) == 1
    assert len([query for query in queries if "_dq_batch" in query]) <= 2


def prices(size=60):
    return {
        "symbol": [f"S{n % 20}" for n in range(size)],
        "day": [date(2026, 1, 1) + timedelta(n // 20) for n in range(size)],
        "venue": ["XY"[n % 10 == 0] for n in range(size)],
        "close": [-1.0 if n % 10 == 0 else 1.0 for n in range(size)],
    }


PRICES = suite(rule("unique_key", key=["symbol", "day"]), rule("close_positive"))


@pytest.mark.parametrize("large", [False, True])
def test_the_cause_is_counted_without_sql_too(large, monkeypatch):
    if large:
        monkeypatch.setattr(failed_row_cache, "LARGE_BATCH", 10)
    queries = []
    report = check_with_both(
        stored(pa.table(prices(200)), "parquet"), PRICES, explain=queries.append
    )
    cause = report["close_positive"].details["concentration"]
    assert (cause["column"], cause["value"], cause["evaluated"]) == ("venue", "Y", 20)
    assert len(passes_in(queries)) == 2


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_the_counts_of_a_bad_file_come_from_the_first_pass(suffix):
    files = [f"{n}.{suffix}" for n in range(4)]
    for n, file in enumerate(files):
        closes = [None, *[-1.0 if n == 2 else 1.0] * 29]
        frame = pd.DataFrame({"id": range(30 * n, 30 * n + 30), "close": closes})
        getattr(frame, f"to_{suffix}")(file, index=False)
    queries = []
    checks = suite(rule("unique_key", key="id"), rule("close_positive"))
    cause = check_with_both(files, checks, explain=queries.append)["close_positive"].details
    assert cause["concentration"]["message"].startswith(f"all 29 are in the file 2.{suffix} (25%")
    assert [query for query in queries if "count_if" in query] == passes_in(queries)[:1]


@pytest.mark.parametrize(
    "key",
    [
        {"a": [-(2**63), 2**63 - 1, 0, 0]},
        {"a": [0, 2**40, 2**40, 0], "b": [0, 2**40, 2**40, 1]},
        {"a": [0, 2**32 - 3, 2**32 - 3, 1]},
        {"a": [None, 0, None, -1]},
        {"a": [0.0, -0.0, 1.0, 2.0]},
    ],
    ids=["65 bits", "80 bits", "32 bits", "missing", "doubles"],
)
def test_a_key_at_the_limits_of_packing_has_its_one_repeat(key):
    report = check_with_both(pa.table(key), suite(rule("unique_key", key=list(key))))
    assert counts(report["unique_key"]) == (1, 4)


@pytest.mark.parametrize("largest", [40, 2**40], ids=["32 bits", "64 bits"])
def test_a_key_that_does_not_fit_in_memory_is_sorted_in_slices(largest, monkeypatch):
    chance = random.Random(SEED)
    keys = [(chance.choice([None, 0, 1, largest]), chance.randrange(70)) for _ in range(300)]
    table = pa.table({"a": [a for a, _ in keys], "b": [b for _, b in keys]})
    monkeypatch.setattr(DuckEngine, "memory_for_blocks", lambda _: 600)
    queries = []
    checks = suite(rule("unique_key", key=["a", "b"]), causes=False)
    report = check_with_both(stored(table, "parquet"), checks, explain=queries.append)
    assert counts(report["unique_key"]) == (300 - len(set(keys)), 300)
    assert not any("HAVING" in query and "_dq_batch" in query for query in queries)


@pytest.mark.parametrize("limit", ["in all", "in a block"])
def test_a_key_of_many_texts_is_counted_by_duckdb_and_the_rules_are_not(limit, monkeypatch):
    if limit == "in all":
        monkeypatch.setattr("dqgate.engines.single_pass.key_blocks._MOST_WORDS", 15)
    else:
        monkeypatch.setattr("dqgate.engines.single_pass.arrays._FEW_WORDS", 3)
    table = pa.concat_tables([pa.table(prices()), pa.table(prices(3))])
    queries = []
    report = check_with_both(table, PRICES | {"causes": False}, explain=queries.append)
    assert failures(report) == {"unique_key": 3, "close_positive": 7}
    assert any("HAVING" in query and "_dq_batch" in query for query in queries)
    assert not any(
        '("close" >' in query for query in queries if "count_if" in query and "FROM" in query
    )


def test_a_wide_table_is_read_in_several_passes():
    table = pa.table({f"x{n}": [1.0, -1.0, None] for n in range(80)} | {"id": [1, 1, 2]})
    ranges = [rule("range", column=f"x{n}", min=0) for n in range(80)]
    queries = []
    checks = suite(*numbered([rule("unique_key", key="id"), *ranges]))
    report = check_with_both(table, checks, explain=queries.append)
    assert [counts(check) for check in report.checks] == [(1, 3)] + [(1, 2)] * 80
    assert len(passes_in(queries)) > 2


@pytest.mark.parametrize("form", ["parquet", "arrow", "pandas", "polars", "objects"])
def test_long_text_is_never_decoded_into_a_block(form):
    table = pa.table({"note": [f"{n}" + "x" * 300_000 for n in range(10)], "close": [-1.0] * 10})
    data = table.to_pandas().astype({"note": object}) if form == "objects" else stored(table, form)
    queries = []
    checks = suite(rule("not_null", column="note"), rule("close_positive"))
    assert failures(check_with_both(data, checks, explain=queries.append)) == {"close_positive": 10}
    assert '"close"' in passes_in(queries)[0]
    assert not any('"note"' in query for query in passes_in(queries))


def test_small_row_groups_are_left_to_duckdb(monkeypatch):
    monkeypatch.setattr("dqgate.sources.formats.parquet_blocks.LEAST_BYTES", 1)
    for rows, passes in [(100, 0), (10_000, 1)]:
        pq.write_table(pa.table({"close": [1.0] * 20_000}), "data.parquet", row_group_size=rows)
        queries = []
        dqgate.check("data.parquet", suite(rule("close_positive")), explain=queries.append)
        assert len(passes_in(queries)) == passes


def test_small_chunks_of_a_frame_are_joined_into_one_block():
    table = pa.Table.from_batches(pa.table({"close": [1.0] * 200_000}).to_batches(100))
    count = one_pass.Pass._count
    with patch.object(one_pass.Pass, "_count", autospec=True, side_effect=count) as spy:
        assert dqgate.check(table, suite(rule("close_positive"))).passed
    assert spy.call_count == 1


def test_explain_names_the_pass_and_shows_no_sensitive_value():
    queries = []
    checks = PRICES | {"columns": {"venue": {"type": "text", "sensitive": True}}}
    table = pa.table(
        prices() | {"venue": ["open-sesame" if n % 10 == 0 else "X" for n in range(60)]}
    )
    report = check_with_both(table, checks, explain=queries.append)
    assert passes_in(queries)
    assert "sesame" not in str([queries, report.to_dict()])


@pytest.mark.parametrize("large", [False, True])
def test_duckdbs_samples_are_the_first_bad_rows_even_where_it_joins(large, monkeypatch):
    if large:
        monkeypatch.setattr(failed_row_cache, "LARGE_BATCH", 10)
    pq.write_table(pa.table({"n": range(300)}), "data.parquet", row_group_size=2)
    checks = suite(
        rule("allowed_values", column="n", values=list(range(0, 20, 2))),
        rule("reference", column="n", to="even"),
    )
    for _ in range(5):
        report = dqgate.check(
            "data.parquet", checks, ref={"even": pa.table({"n": range(0, 20, 2)})}
        )
        for check in report.checks:
            assert [row["n"] for row in check.details["samples"]] == [1, 3, 5, 7, 9]


def test_infinite_dates_are_left_to_duckdb():
    duckdb.sql("COPY (FROM (VALUES (DATE 'infinity'), ('2020-01-01')) t(day)) TO 'data.parquet'")
    report = check_with_both("data.parquet", suite(rule("not_in_future", column="day")))
    assert failures(report) == {"valid_values": 1}


def test_old_timestamps_do_not_wrap_around():
    table = pa.table({"at": pa.array([datetime(9999, 1, 1), DAY_0], pa.timestamp("us"))})
    pq.write_table(table, "data.parquet", use_deprecated_int96_timestamps=True)
    report = check_with_both("data.parquet", suite(rule("not_in_future", column="at")))
    assert failures(report) == {"not_in_future": 1}


def test_text_that_is_not_utf_8_fails_the_file():
    pq.write_table(pa.table({"name": pa.array([b"a", b"\xff"]).view(pa.string())}), "data.parquet")
    report = check_with_both("data.parquet", suite(rule("not_null", column="name")))
    assert "readable" in failures(report)


@pytest.mark.parametrize("name", ["file_row_number", "file_index", "a.b", "", "CLOSE"])
def test_a_column_with_an_awkward_name_changes_nothing(name):
    table = pa.table(prices() | {name: range(60, 0, -1), "a": [{"b": 1}] * 60})
    report = check_with_both(stored(table, "parquet"), PRICES)
    assert failures(report) == {"close_positive": 6}


def test_a_part_that_is_given_other_rows_loses_its_blocks():
    frame = pd.DataFrame(prices()).set_index(pd.RangeIndex(-3, 57, name="id"))
    frame.to_parquet("data.parquet")
    report = check_with_both("data.parquet", suite(rule("range", column="id", min=0)))
    assert failures(report) == {"range": 3}


# With the first seed, pyarrow aborts the process if it is asked about the damaged column.
@pytest.mark.parametrize("seed", [389, *range(SEED, SEED + (200 if THOROUGH else 10))])
def test_a_damaged_file_gets_a_verdict_and_passes_only_with_all_its_rows(seed):
    table = pa.table(prices() | {"close": [float(n) for n in range(1, 61)]})
    pq.write_table(table, "data.parquet", row_group_size=25, compression="none")
    damaged = bytearray(Path("data.parquet").read_bytes())
    chance = random.Random(seed)
    damaged[chance.randrange(len(damaged))] ^= 1 << chance.randrange(8)
    Path("data.parquet").write_bytes(damaged)
    with in_one_pass():
        report = dqgate.check("data.parquet", PRICES)
    assert not report.passed or report.summary.row_count == 60


def test_a_pass_that_loses_rows_is_not_believed():
    extend = one_pass.Tally.extend

    def losing_a_task(total, later):
        if total.rows != 11:
            extend(total, later)

    checks = suite(rule("close_positive"))
    with in_one_pass(), patch.object(one_pass.Tally, "extend", losing_a_task):
        report = dqgate.check(pa.table(prices()), checks)
    assert counts(report["close_positive"]) == (6, 60)


def test_a_wrong_kernel_shows_in_the_comparison(monkeypatch):
    monkeypatch.setitem(conditions._OPERATORS, ">", conditions._OPERATORS["<"])
    with pytest.raises(AssertionError):
        check_with_both(pa.table(prices()), PRICES)


def test_the_time_limit_ends_a_pass():
    def slow(*_):
        time.sleep(0.3)

    with (
        in_one_pass(),
        patch.object(one_pass.Pass, "_count", slow),
        pytest.raises(dqgate.RunError, match="timed out"),
    ):
        dqgate.check(pa.table(prices(6000)), PRICES, timeout=1)


def test_a_tight_memory_limit_leaves_everything_to_duckdb():
    queries = []
    check_with_both(pa.table(prices()), PRICES, memory_limit="256MB", explain=queries.append)
    assert queries and not passes_in(queries)
