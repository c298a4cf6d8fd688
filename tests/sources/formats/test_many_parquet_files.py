"""Many small Parquet files, of whose footers dqgate reads the start by itself."""

from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.sources.formats import parquet
from dqgate.sources.formats.parquet_footer import FooterReader
from support import failures, rule, suite

FILES = 60
POSITIVE = suite(rule("range", column="close", min=0))
TABLES = [
    pa.table({"close": [1.5]}),
    pa.table({"close": pa.array([], pa.int8())}),
    pa.table({"close": [Decimal("1.50")] * 70_000}),
    pa.table({"open": [1.5]}),
    pa.table({"at": pa.array([1], pa.timestamp("ns", "UTC")), "legs": [[{"side": "é"}]]}),
    pa.table({f"c{number}": [number] for number in range(300)}),
]


def path(number):
    return Path(f"in/{number:02}.parquet")


def write_files(rows=2):
    Path("in").mkdir()
    for number in range(FILES):
        pq.write_table(pa.table({"close": [float(number)] * rows}), path(number))


def damage_after_the_schema(file):
    """Overwrites the end of the footer, so that its schema and its number of rows still parse."""
    whole = file.read_bytes()
    length = int.from_bytes(whole[-8:-4], "little") - 50
    file.write_bytes(whole[: -8 - length] + b"\xff" * length + whole[-8:])
    assert FooterReader().read(str(file))


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-5])


def test_footers_give_the_rows_and_tell_schemas_apart():
    reader, schemas = FooterReader(), []
    for table in TABLES:
        pq.write_table(table, "one.parquet")
        pq.write_table(pa.concat_tables([table] * 3), "three.parquet", compression="zstd")
        one, three = reader.read("one.parquet"), FooterReader().read("three.parquet")
        assert (one.rows, three.rows, one.schema) == (len(table), 3 * len(table), three.schema)
        schemas.append(one.schema)
    assert len(set(schemas)) == len(TABLES)


def test_no_damage_makes_the_footer_reader_raise():
    pq.write_table(TABLES[4], "whole.parquet", store_schema=False)
    whole, file = Path("whole.parquet").read_bytes(), Path("damaged.parquet")
    for position in range(len(whole)):
        file.write_bytes(whole[:position])
        assert FooterReader().read(str(file)) is None
        for byte in (b"\0", b"\x19", b"\xff"):
            file.write_bytes(whole[:position] + byte + whole[position + 1 :])
            FooterReader().read(str(file))


def test_only_the_query_that_loads_the_files_names_them_all(monkeypatch):
    write_files()
    statements, execute = [], DuckEngine.execute
    monkeypatch.setattr(
        DuckEngine, "execute", lambda self, sql: statements.append(sql) or execute(self, sql)
    )
    assert dqgate.check("in", POSITIVE).summary.row_count == 2 * FILES
    assert sum(str(path(FILES - 1).resolve()) in sql for sql in statements) == 1


@pytest.mark.parametrize("rows", [2, 20_000], ids=["loaded", "scanned in place"])
@pytest.mark.parametrize(
    "damage",
    [
        {7: damage_after_the_schema},
        {7: cut_short},
        {7: damage_after_the_schema, 9: cut_short},
        {7: cut_short, 9: damage_after_the_schema},
    ],
)
def test_the_first_damaged_file_is_named(rows, damage):
    write_files(rows)
    for number, harm in damage.items():
        harm(path(number))
    [failure] = [
        check for check in dqgate.check("in", POSITIVE).failures if check.name == "readable"
    ]
    assert f"{path(7)}: {parquet.DAMAGED}" in failure.message


def test_a_file_of_another_type_is_read_as_it_is():
    write_files()
    pq.write_table(pa.table({"close": ["-1", "n/a?"]}), path(30))
    assert failures(dqgate.check("in", POSITIVE)) == {"range": 1, "valid_values": 1}


def test_each_file_keeps_its_own_range_index():
    Path("in").mkdir()
    for number in range(FILES):
        index = pd.RangeIndex(2 * number, 2 * number + 2, name="id")
        pd.DataFrame({"close": [1.0, 2.0]}, index).to_parquet(path(number))
    checks = suite(rule("unique_key", key=["id"]), rule("range", column="id", max=99))
    assert failures(dqgate.check("in", checks)) == {"range": 2 * FILES - 100}
