"""`dqgate rows` calls a row good only if every violation was traced to another row."""

import json
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from databases import on
from dqgate.evaluation.export import tracing
from support import csv, rule, suite, write


def export(cli, rows, check, *flags):
    checks = write("s.yaml", json.dumps(suite(check)))
    return cli("rows", csv(rows), "--suite", checks, "--good", "good.csv", *flags)


def query(sql, **options):
    return rule("query", options=options, sql=sql)


JUMP = "SELECT d.symbol, p.close FROM data d JOIN prev p USING (symbol) WHERE d.close > 2 * p.close"
UNTRACEABLE = [
    ("symbol,close / A,30 / B,5", query(JUMP)),
    ("symbol,close / A,30 / A,10", query(JUMP)),  # the other row has the ref's value by chance
    (
        "id,close / 1,-3.256 / 2,1 / 3,2",
        query("SELECT id, round(close, 1) AS close FROM data WHERE close < 0"),
    ),
    ("id,v / 1,-3 / 2,3", query("SELECT -v AS v FROM data WHERE v < 0")),
    ("id,v / 1,-3 / 2,3", query("SELECT -v AS v FROM data WHERE v < 0", tolerance=1)),
    ("id,v / 1,-3 / 2,3 / 3,3", query("SELECT max(id) AS id FROM data HAVING min(v) < 0")),
    ("id,v / 1,-3 / 2,3", query("SELECT 'negative' AS why FROM data WHERE v < 0")),
    ("id,v / a,-3 / b,3", query("SELECT id AS v FROM data WHERE v < 0")),
    ("s,v / a,1 / A,2", query("SELECT upper(s) AS s FROM data GROUP BY 1 HAVING count(*) > 1")),
    ("id,v / 1,5 / 2,5", query("SELECT min(id) AS id FROM data GROUP BY v HAVING count(*) > 1")),
    ("id,v / 1,5 / 2,0", query("SELECT sum(v) AS v FROM data HAVING sum(v) > 1")),
    ("id,v / 1,-3 / 2,3", rule("metric", sql="min(v)", min=0)),
    ("g,v / a,-3 / b, / a,1", rule("range", options={"by": "g"}, column="v", min=0)),
]


@pytest.mark.parametrize(("rows", "check"), UNTRACEABLE)
def test_no_good_rows_while_a_violation_is_not_traced(cli, rows, check):
    csv("symbol,close / A,10 / B,5", "prev.csv")
    done = export(cli, rows, check, "--ref", "prev=prev.csv")
    assert (done.code, Path("good.csv").exists()) == (1, False)
    assert "cannot all be traced to rows" in done.err


@pytest.mark.parametrize(
    ("check", "good"),
    [
        (query("SELECT id, v * 2 AS twice FROM data WHERE v > 5"), "1,1 / 2,2"),
        (query("SELECT * FROM data WHERE v > 5", where="id < 4"), "1,1 / 2,2 / 4,10"),
        (
            query("FROM data QUALIFY v - lag(v) OVER (ORDER BY id) > 5"),
            "1,1 / 2,2 / 4,10",
        ),
        (query("SELECT d.id AS id, -v AS gap FROM data d WHERE v > 5"), "1,1 / 2,2"),
        (rule("row_count", min=9), "1,1 / 2,2 / 3,9 / 4,10"),
    ],
)
def test_good_rows_where_every_violation_is_traced(cli, check, good):
    assert export(cli, "id,v / 1,1 / 2,2 / 3,9 / 4,10", check).code == 0
    assert Path("good.csv").read_text() == csv(f"id,v / {good}", "expected.csv").read_text()


def test_a_selection_that_misses_a_counted_row_is_noticed(cli):
    select = tracing.from_clause
    with patch.object(tracing, "from_clause", lambda *given: f"{select(*given)} LIMIT 1"):
        done = export(cli, "v / -1 / -2 / 3", rule("range", column="v", min=0))
    assert (done.code, Path("good.csv").exists()) == (1, False)


@on("sqlite", "postgres")
def test_bad_rows_of_a_table_keep_the_two_hours_that_share_a_clock_time(cli, place):
    times = [datetime(2025, 10, 26, hour, tzinfo=UTC) for hour in (0, 1)]
    place.put({"at": times, "v": [-1, -1]}, "t")
    write("s.yaml", json.dumps(suite(rule("range", column="v", min=0), timezone="Europe/Berlin")))
    lines = cli("rows", place.source, "--table", "t", "--suite", "s.yaml").out.splitlines()[1:]
    assert sorted(datetime.fromisoformat(line.split(",")[0]) for line in lines) == times


@pytest.fixture
def halved():
    """A run that failed against its history alone."""
    checks = suite(rule("volume_change", options={"severity": "CRITICAL"}))
    write("s.yaml", json.dumps(checks))
    gate = dqgate.Gate()
    gate.run(csv("v / 1 / 2 / 3 / 4"), checks, dataset="d", as_of="2026-02-11")
    return gate.run(csv("v / 1 / 2"), checks, dataset="d", as_of="2026-02-12")


def test_rows_of_a_run_give_its_recorded_status(cli, halved):
    done = cli("rows", halved.gate_id, "--output", "bad.csv", "--json")
    assert json.loads(done.out)["quality_status"] == "FAIL"
    assert "volume_change" in cli("rows", halved.gate_id, "--output", "bad.csv").out


def test_rows_use_the_history_of_the_dataset(cli, halved):
    flags = "--suite", "s.yaml", "--dataset", "d", "--as-of", "2026-02-12", "--output", "bad.csv"
    assert json.loads(cli("rows", "data.csv", *flags, "--json").out)["quality_status"] == "FAIL"


@pytest.mark.parametrize(
    "command",
    [
        "rows data.csv --suite s.json --good {published}",
        "rows data.csv --suite s.json --output {evidence}",
        "check data.csv --suite s.json --report {evidence}",
        "check data.csv --suite s.json --report s.json",
        "profile data.csv --report {evidence}",
        "drift data.csv data.csv --report {evidence}",
    ],
)
def test_no_output_replaces_evidence_published_data_or_the_suite(cli, command):
    checks = write("s.json", json.dumps(suite(rule("row_count", min=1))))
    dqgate.Gate().run(csv("v / 1"), checks, dataset="d", as_of="2026-02-12", publish_to="lake")
    [published], [evidence] = Path("lake").rglob("*.csv"), Path(".dqgate").rglob("report.json")
    before = [path.read_bytes() for path in (published, evidence, checks)]
    assert cli(*command.format(published=published, evidence=evidence).split()).code == 2
    assert [path.read_bytes() for path in (published, evidence, checks)] == before


def test_no_output_is_written_into_the_log_of_a_delta_table(cli):
    write("table/_delta_log/00000000000000000000.json", "{}")
    output = "table/_delta_log/00000000000000000001.json"
    done = cli("rows", csv("close / -1"), "--suite", "eod_prices", "--output", output)
    assert (done.code, Path(output).exists()) == (2, False)


@pytest.mark.parametrize("attempt", range(8))
def test_rows_of_files_with_different_layouts_are_parted_alike_each_time(cli, attempt):
    # Such files are read as a union, whose rows DuckDB before 1.5.6 numbered in a race.
    csv("id,v / 1,5 / 2,6", "batch/a.csv")
    csv("v,id / 7,3 / 8,4", "batch/b.csv")
    write("batch/c.jsonl", '{"id": 5, "v": 9}\n{"id": 6, "v": -1}\n')
    checks = write("s.json", json.dumps(suite(rule("range", column="v", min=0))))
    done = cli("rows", "batch", "--suite", checks, "--output", "bad.csv", "--good", "good.csv")
    assert done.code == 0, done.err
    assert Path("bad.csv").read_text().split() == ["id,v,dq_failed_checks", "6,-1,range"]
    assert Path("good.csv").read_text().split() == ["id,v", "1,5", "2,6", "3,7", "4,8", "5,9"]


def test_two_checks_of_one_column_mark_the_right_rows_of_files_with_different_types(cli):
    # DuckDB 1.5 would read the column once for both checks, and lose the order of the files.
    Path("batch").mkdir()
    for name, ids, values in [
        ("a", [1, 2], [1.0, 2.0]),
        ("b", [3, 4], ["99", "abc"]),
        ("c", [5, 6, 7], [5, 6, 7]),
    ]:
        pq.write_table(pa.table({"id": ids, "v": values}), f"batch/{name}.parquet")
    checks = suite(rule("condition", sql="v < 50"), columns={"v": "number"})
    path = write("s.json", json.dumps(checks))

    done = cli("rows", "batch", "--suite", path, "--output", "bad.csv", "--good", "good.csv")

    assert done.code == 0, done.err
    assert Path("bad.csv").read_text().split()[1:] == ["3,99,condition", "4,abc,valid_values"]
    good_ids = [line.split(",")[0] for line in Path("good.csv").read_text().split()[1:]]
    assert good_ids == ["1", "2", "5", "6", "7"]
