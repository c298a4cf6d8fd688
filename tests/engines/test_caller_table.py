"""Of a table in the caller's DuckDB, only the partition is copied, and the verdict is the same."""

from datetime import date
from zoneinfo import ZoneInfo

import duckdb
import pyarrow.parquet as pq
import pytest

import dqgate
from dqgate.engines.deadline import Deadline
from dqgate.engines.duckdb.caller_table import CallersDuckDB
from support import counts, rule, suite

AS_OF = date(2026, 2, 12)
POSITIVE = rule("range", column="close", min=0)
PRICES = """
CREATE TABLE prices (
    id INTEGER, day DATE, venue VARCHAR, close DOUBLE, size ENUM ('small', 'large'), paid VARCHAR
);
INSERT INTO prices VALUES
    (1, '2026-02-10', 'a', -1, 'small', '25/01/2026'),
    (2, '2026-02-11', 'B', 2, 'large', '01/02/2026'),
    (3, '2026-02-12', 'b', -3, 'small', '01/02/2026'),
    (4, '2026-02-12', 'it''s', 4, 'large', '01/02/2026'),
    (5, NULL, NULL, -5, NULL, NULL)
"""
ALL = [1, 2, 3, 4, 5]


@pytest.fixture
def own():
    with duckdb.connect() as connection:
        connection.execute(PRICES)
        yield connection


@pytest.fixture
def copied(monkeypatch):
    """The ids of all rows that are written to any copy."""
    ids = []
    copy = CallersDuckDB.copy

    def recording(self, name, query, file, where=None):
        copy(self, name, query, file, where)
        ids.extend(pq.read_table(file)["id"].to_pylist())

    monkeypatch.setattr(CallersDuckDB, "copy", recording)
    return ids


def check(data, where, *checks, **settings):
    return dqgate.check(data, suite(POSITIVE, *checks, **settings), where=where, as_of=AS_OF)


@pytest.mark.parametrize(
    ("where", "ids", "expected"),
    [
        ("day = $as_of", [3, 4], (1, 2)),
        ("day BETWEEN '2026-02-11' AND $as_of AND id <> -1", [2, 3, 4], (1, 3)),
        ("venue IN ('it''s', 'a')", [1, 4], (1, 2)),
        ("day = $as_of AND id % 2 = 0", [3, 4], (0, 1)),
        ("id % 2 = 0", ALL, (0, 2)),
        ("day IS NULL", ALL, (1, 1)),
        ("size < 'm'", ALL, (0, 2)),  # An enum sorts by its positions, and its copy as text.
    ],
)
def test_only_the_partition_is_copied(own, copied, where, ids, expected):
    assert counts(check(dqgate.Table(own, "prices"), where)["range"]) == expected
    assert sorted(copied) == ids


def test_a_query_and_a_tables_own_filter_copy_only_their_partition(own, copied):
    table = dqgate.Table(own, query="SELECT id, close, day FROM prices -- all", where="id > 3")
    assert counts(dqgate.check(table, suite(POSITIVE))["range"]) == (1, 2)
    assert sorted(copied) == [4, 5]


def test_a_row_that_the_filter_cannot_place_still_arrives(own, copied):
    own.execute("UPDATE prices SET day = 'infinity' WHERE id = 1")
    report = check(dqgate.Table(own, "prices"), "day = $as_of", rule("valid_values"))
    assert counts(report["valid_values"]) == (1, 3)
    assert sorted(copied) == [1, 3, 4]


@pytest.mark.parametrize(
    "setup",
    [
        "CREATE VIEW v AS SELECT id, close, venue COLLATE NOCASE AS venue FROM prices",
        "SET default_collation = 'nocase'; CREATE VIEW v AS FROM prices",
    ],
)
def test_the_callers_collation_loses_no_row(own, copied, setup):
    own.execute(setup)
    assert check(dqgate.Table(own, "v"), "venue <> 'b'").summary.row_count == 3
    assert sorted(copied) == [1, 2, 4]


def test_another_partition_still_says_which_way_dates_are_written(own):
    paid = rule("range", "paid", column="paid", min="2026-02-01")
    assert counts(check(dqgate.Table(own, "prices"), "day = $as_of", paid)["paid"]) == (0, 2)


def test_the_filter_does_not_overtake_the_one_that_guards_a_cast_in_a_view(own):
    own.execute(
        "CREATE TABLE raw AS SELECT i AS id, -1.0::DOUBLE AS close,"
        " if(i % 2 = 0, '2026-02-12', 'soon') AS written FROM range(50000) AS t(i);"
        "CREATE VIEW v AS SELECT id, close, written::DATE AS day FROM raw"
        " WHERE regexp_matches(lower(written), '^[0-9]')"
    )
    assert counts(check(dqgate.Table(own, "v"), "day = $as_of")["range"]) == (25_000, 25_000)


@pytest.mark.parametrize("where", ["abs(c0) = 1", "c0 IN (SELECT 1)"])
def test_a_condition_that_is_more_than_comparisons_is_not_sent(own, tmp_path, where):
    database = CallersDuckDB(own, ZoneInfo("UTC"), Deadline())
    with database.opened():
        database.copy("prices", None, tmp_path / "copy.parquet", where)
    assert pq.read_table(tmp_path / "copy.parquet")["id"].to_pylist() == ALL


def test_columns_with_one_name_are_copied_apart(own):
    table = dqgate.Table(own, query="SELECT close, id AS close, day FROM prices")
    assert counts(check(table, "day = $as_of")["range"]) == (1, 2)
