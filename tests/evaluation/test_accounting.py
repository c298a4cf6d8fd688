"""Every row is accounted for: in a check's groups, and in the files of a batch."""

from datetime import UTC, datetime
from decimal import Decimal
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.resources import Resources
from dqgate.expr import RawSql
from dqgate.plan.scope import Scope
from support import DUCKDB_1, counts, csv, judge, rule, suite

# In Berlin, both of these are 02:00.
TWO_OCLOCKS = [datetime(2025, 10, 26, hour, tzinfo=UTC) for hour in (0, 1)]
BERLIN = {"timezone": "Europe/Berlin"}
BY_KEY = rule("range", options={"by": "key"}, column="mw", min=0)


@pytest.mark.parametrize("values", [[1, -500], [-500, 1]])
def test_the_hour_that_repeats_is_two_groups(place, values):
    result = judge(place.put({"key": TWO_OCLOCKS, "mw": values}), BY_KEY, BERLIN)
    offset = "+01:00" if values[1] < 0 else "+02:00"
    assert (result.outcome, counts(result)) == ("failed", (1, 2))
    assert result.details["groups"][0]["group"] == {"key": f"2025-10-26T02:00:00{offset}"}
    assert [row["mw"] for row in result.details["samples"]] == [-500]


def test_a_run_on_the_night_that_the_clocks_change_is_quarantined():
    data = csv("key,mw / 2026-10-25T00:00:00Z,7 / 2026-10-25T01:00:00Z,-5")
    checks = suite(BY_KEY, timezone="Europe/Zurich", columns={"key": "timestamp"})
    assert dqgate.Gate().run(data, checks, dataset="d", as_of="2026-10-25").state == "quarantined"


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([100, 200], pa.timestamp("ns")),
        pa.array([[1, 2], [1, 3]]),
        pa.array([["a, b"], ["a", "b"]]),
        pa.array([{"a": 1}, {"a": None}]),
        pa.array([Decimal("1234567890123456789.01"), Decimal("1234567890123456789.02")]),
    ],
    ids=str,
)
def test_keys_that_python_would_merge_or_refuse(keys):
    pq.write_table(pa.table({"key": keys, "mw": [-1, -2]}), "data.parquet")
    repeats = rule("unique_key", options={"by": "key"}, key="mw")
    report = dqgate.check("data.parquet", suite(BY_KEY, repeats))
    first, second = (group["group"] for group in report["range"].details["groups"])
    assert first != second
    assert (counts(report["range"]), counts(report["unique_key"])) == ((2, 2), (0, 2))
    assert len(report["range"].details["samples"]) == 2


@pytest.mark.parametrize(
    "check",
    [
        BY_KEY,
        rule("range", options={"by": "key", "where": "mw <> 0"}, column="mw", min=0),
        rule("unique_key", options={"by": "key"}, key="mw"),
        rule("metric", options={"by": "key"}, sql="min(mw)", min=0),
        rule("volume_change", options={"by": "key"}),
    ],
    ids=lambda check: check["type"],
)
def test_groups_that_collide_fail_the_run_closed(check):
    """With datetimes as dict keys, one of the two hours overwrites the other."""
    data = pa.table({"key": TWO_OCLOCKS, "mw": [1, -500]})
    # DuckDB 1.x returns datetimes with a fixed offset, which collide only once it is dropped.
    key = "CAST({} AS TIMESTAMP)" if DUCKDB_1 else "{}"
    python_values = property(lambda scope: [RawSql(key.format(column.sql)) for column in scope.by])
    with patch.object(Scope, "keys", python_values):
        run = dqgate.Gate().run(data, suite(check, **BERLIN), dataset="d", as_of="2025-10-26")
    result = run.report[check["name"]]
    assert (run.state, result.outcome) == ("quarantined", "error")
    assert "1 accounted for, 2 expected" in result.message


def test_history_by_a_timestamp_is_kept_under_its_iso_form():
    times = [datetime(2026, 1, 5, 9, 30, 0, micros, tzinfo=UTC) for micros in (0, 500_000)]
    check = rule("volume_change", options={"by": "key"})
    before, now = pa.table({"key": times * 2}), pa.table({"key": times})
    groups = judge(now, check, BERLIN, baseline=before).details["groups"]
    assert [group["group"]["key"] for group in groups] == [
        "2026-01-05T10:30:00+01:00",
        "2026-01-05T10:30:00.500000+01:00",
    ]


def test_groups_on_disk_give_the_same_result(place):
    keys = [f"k{n:02}" for n in range(25)] + [None]
    data = place.put({"key": keys * 2, "mw": [-1, *range(25), -1, *range(23), -3, -4]})
    repeats = rule("unique_key", options={"by": "key"}, key="mw")
    checks = suite(BY_KEY, repeats, rule("metric", options={"by": "key"}, sql="sum(mw)", min=0))
    in_memory = dqgate.check(data, checks)
    with (
        patch.object(Resources, "for_results", 0),
        patch("dqgate.engines.execution.aggregates._SMALLEST_PAGE", 10),
    ):
        on_disk = dqgate.check(data, checks)
    assert (counts(on_disk["range"]), counts(on_disk["unique_key"])) == ((4, 52), (24, 52))
    assert on_disk.checks == in_memory.checks


def test_under_a_memory_limit_many_groups_are_never_fetched_at_once():
    fetch, sizes = DuckEngine.fetch, []

    def measured(engine, select):
        table = fetch(engine, select)
        sizes.append(len(table.rows))
        return table

    data = pa.table({"key": range(40_000), "mw": range(-1, 39_999)})
    with patch.object(DuckEngine, "fetch", measured):
        result = judge(data, BY_KEY, memory_limit="256MB")
    assert (result.details["groups_total"], counts(result)) == (40_000, (1, 40_000))
    assert max(sizes) < 20_000


@pytest.fixture
def renamed_in_one_file():
    csv("a,b / 1,1", "in/1.csv")
    csv("a,bb / -1,-5", "in/2.csv")


def test_a_query_cannot_read_a_column_that_one_file_lacks(renamed_in_one_file):
    check = rule("query", sql="SELECT * FROM data WHERE b < 0")
    result = dqgate.check("in", suite(check))["query"]
    assert (result.outcome, result.message) == ("error", "no column b in in/2.csv")
    optional = suite(check, columns={"b": {"optional": True}})
    assert dqgate.check("in", optional).status == "PASS"


def test_a_check_cannot_read_a_column_that_one_file_of_a_ref_lacks(renamed_in_one_file):
    check = rule("query", sql="SELECT * FROM data JOIN banned ON k = b")
    result = judge("k / -5", check, ref={"banned": "in"})
    assert (result.outcome, result.message) == ("error", "no column b in in/2.csv")


def test_where_does_not_drop_a_file_that_lacks_its_column(renamed_in_one_file):
    report = dqgate.check("in", suite(rule("range", column="a", min=0)), where="b <> 0")
    assert report.status == "FAIL"
    assert "no column b in in/2.csv" in report["readable"].message


def test_lines_left_out_of_a_ref_are_reported():
    known = csv("Prices of today /  / k,name / 1,a", "known.csv")
    check = rule("reference", column="k", to="known")
    report = dqgate.check(csv("k / 1"), suite(check), ref={"known": known})
    assert [note for note in report.notes if note.startswith("known: ") and "line" in note]


def test_a_filtered_rule_may_share_a_scan_with_an_unfiltered_aggregate():
    total = rule("metric", sql="sum(id)", min=1)
    filtered = rule("not_null", options={"where": "id > 1"}, column="id")
    report = dqgate.check([{"id": 1}, {"id": 2}], suite(total, filtered))
    assert (report.status, counts(report["not_null"])) == ("PASS", (0, 1))
