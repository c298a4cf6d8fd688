import json
import sqlite3
from datetime import date, timedelta
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from pyarrow import parquet

import dqgate
from dqgate.authoring.prove import harness
from dqgate.authoring.prove.proving import trial_of
from dqgate.evaluation.preparing import prepare_job
from dqgate.evaluation.run_options import RunOptions
from dqgate.testing import assert_proven
from support import ROOT, csv, rule, suite, write

DAY = "2026-02-10"
PRICES = ROOT / "examples" / "prices" / f"{DAY}.csv"
SERIES = {"DGS10": 4.2, "UNRATE": 4.1, "CPIAUCSL": 320, "GDP": 30_000}
HEALTHY = {
    "eod_prices": PRICES,
    "eod_history": [PRICES.with_name("2026-02-09.csv"), PRICES],
    "macro": [
        {"series_id": name, "date": "2026-01-01", "value": value, "as_of_date": DAY}
        for name, value in SERIES.items()
    ],
    "fundamentals": [
        {"symbol": "ACME", "date": end, "revenue": 9, "netIncome": 1, "period": f"Q{quarter}"}
        for quarter, end in enumerate(["2025-03-31", "2025-06-30", "2025-09-30"], 1)
    ],
    "filings": [
        {"cik": f"000032019{n}", "form": "10-K", "filed": DAY, "url": "a", "parse_failed": False}
        for n in range(3)
    ],
}
ROWS = [
    {"id": n, "kind": "ab"[n % 2], "size": n + 0.5, "day": date(2026, 2, 10) - timedelta(n % 9)}
    for n in range(30)
]


def proofs(data, checks, **keywords):
    with trial_of(prepare_job(data, checks, RunOptions(**keywords), as_of=DAY), 0) as trial:
        return {proof.name: proof for proof in trial.checks()}


@pytest.mark.parametrize("name", HEALTHY)
def test_every_builtin_check_is_shown_failing(name):
    found = proofs(HEALTHY[name], name)
    assert list(found) == [check.name for check in dqgate.Suite.load(name).checks]
    assert [p for p in found.values() if p.result != "proven" or not p.message] == []


@pytest.mark.slow
def test_the_other_types_are_shown_failing():
    checks = [
        *({"name": guard} for guard in ("readable", "not_empty", "valid_values", "all_checks_ran")),
        *({"name": kind} for kind in ("volume_change", "null_rate_change", "schema_drift")),
        {"name": "anomaly"},
        {"name": "monitor"},
        rule("distribution_drift", column="size"),
        rule("row_count", options={"where": "size < 0"}, max=0),
        rule("metric", sql="avg(size)", max=100),
        rule("query", sql="SELECT * FROM data WHERE size = 77.25 AND kind = 'z'"),
        rule("reference", column="kind", to="truth"),
        rule("reconcile", key="id", to="truth"),
        rule("freshness", column="day", max_age="2d"),
        rule("no_gaps", column="day"),
        rule("step_change", column="size", order_by="id", max_change=5),
    ]
    found = proofs(ROWS, suite(*checks), ref={"truth": ROWS}, now=DAY)
    assert [proof for proof in found.values() if proof.result != "proven"] == []


def test_useless_checks_are_found_with_the_reason():
    useless = {
        "matches no row": rule("not_null", "a", {"where": "kind = 'A'"}, column="id"),
        "tolerance is 100%": rule("not_null", "b", {"tolerance": "100%"}, column="id"),
        "covers all 30 rows": rule("range", "c", {"tolerance": 50}, column="id", min=0),
        "never false, whatever": rule("condition", "d", sql="size > 3 OR size <= 3"),
        "never false, where": rule("condition", "e", {"where": "id > 5"}, sql="id > 2"),
        "never false": rule("condition", "f", sql="1 = 1"),
        "is never": rule("condition", "g", sql="abs(size) >= 0"),
        "leaves out": rule("not_null", "m", {"where": "id IS NOT NULL"}, column="id"),
        "always at least 0": rule("row_count", "h", min=0),
        "any line": rule("pattern", "i", column="kind", regex=".*"),
        "no column typo": rule("not_null", "j", {"if_present": True}, column="typo"),
        "max_drop is 100%": rule("coverage_drop", "k", column="kind", max_drop="100%"),
        "true of no row": rule("query", "l", sql="SELECT * FROM data WHERE id < id"),
    }
    unknown = rule("condition", "unknown", sql="size * 0 = 0")
    narrow = rule("condition", "narrow", sql="size <= 1000.1 OR size >= 1000.2")
    found = proofs(ROWS, suite(*useless.values(), unknown, narrow))
    for reason, check in useless.items():
        proof = found[check["name"]]
        assert (proof.result, reason in proof.reason) == ("cannot_fail", True), proof
    assert found["unknown"].result == "not_proven"
    assert "no fault that was tried" in found["unknown"].reason
    assert found["narrow"].result == "proven"


def test_a_sample_does_not_mislead_checks_of_the_whole(monkeypatch):
    monkeypatch.setattr(harness, "SAMPLE_ROWS", 20)
    checks = suite(
        rule("row_count", min=1900, max=2100),
        rule("not_null", "rare", {"where": "id = 1234"}, column="copy"),
        rule("range", column="id", min=0),
    )
    proof = assert_proven([{"id": n, "copy": True} for n in range(2000)], checks)
    assert [check["sampled"] for check in proof["checks"]] == [False, False, True]
    caught = {fault["kind"]: fault["caught_by"] for fault in proof["faults"]}
    assert (caught["lost rows"], caught["duplicates"]) == (["row_count"], ["row_count"])
    assert caught["unit change"] == []


@pytest.mark.parametrize("unreadable", [0, 1])
@pytest.mark.long
def test_rules_from_a_sample_hold_for_all_of_a_parquet_file(monkeypatch, tmp_path, unreadable):
    monkeypatch.setattr(harness, "SAMPLE_ROWS", 40)
    sizes = [float("inf")] * unreadable + [1.0] * (300 - unreadable)
    columns = {"size": sizes, "kind": ["a", "b"] * 150, "shop": ["x", "y", "z"] * 100}
    parquet.write_table(pa.table(columns), file := tmp_path / "data.parquet")
    checks = suite(rule("range", column="size", min=0), {"name": "valid_values", "tolerance": 1})
    proof = assert_proven(file, checks)
    left_out = "the copy leaves out 1 row with an unreadable value"
    assert proof["notes"].count(left_out) == unreadable
    assert [fault["rule"] for fault in proof["faults"] if fault["kind"] == "lost segment"] == [
        "- {name: kind_covered, type: metric, params: {sql: count(DISTINCT kind), min: 2}}",
        "- {name: shop_covered, type: metric, params: {sql: count(DISTINCT shop), min: 3}}",
    ]


def test_pasted_rules_pass_and_close_the_gaps(cli):
    data = csv("kind,order" + "".join(f" / a: '{'bc'[n % 2]}',{n + 1}" for n in range(12)))
    before = Path(data).read_bytes()
    text = "suite_version: '1'\nchecks:\n  - {name: not_null, params: {column: kind}}\n"
    call = ("prove", data, "--suite", write("s.yaml", text), "--min", "100%", "--json")
    first = cli(*call)
    faults = json.loads(first.out)["faults"]
    stopped = [fault["kind"] for fault in faults if fault["result"] == "stopped"]
    assert (first.code, stopped) == (1, ["nulls", "dropped column"])
    rules = dict.fromkeys(fault["rule"] for fault in faults if fault["result"] == "missed")
    write("s.yaml", text + "".join(f"  {line}\n" for line in rules))
    assert dqgate.check(data, "s.yaml").status == "PASS"
    assert cli(*call).code == 0
    assert Path(data).read_bytes() == before


def test_sensitive_values_are_never_shown(cli):
    data = csv("who" + " / Zelda / Yorick" * 6)
    checks = suite(rule("row_count", min=1), columns={"who": {"sensitive": True}})
    done = cli("prove", data, "--suite", write("s.yaml", json.dumps(checks)), "--json")
    assert "lost segment" in done.out
    assert not any(name in done.out.lower() for name in ("elda", "orick"))


def test_a_table_in_a_database():
    with sqlite3.connect("shop.db") as connection:
        connection.executescript("CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (1), (2)")
    connection.close()
    found = proofs("sqlite:///shop.db", suite(rule("unique_key", key="id")), table="t")
    assert found["unique_key"].result == "proven"


def test_unhealthy_data_and_wrong_calls(cli):
    done = cli("prove", PRICES.with_name("2026-02-12.csv"), "--suite", "eod_prices")
    assert (done.code, done.out) == (1, "")
    assert "is not healthy" in done.err
    assert "close_positive" in done.err
    assert cli("prove", PRICES, "--suite", "eod_prices", "--min", "80").code == 2
    assert cli("prove", PRICES).code == 2
    with pytest.raises(AssertionError, match=r"cannot fail +row_count +a count is always"):
        assert_proven([{"id": 1}], suite(rule("row_count", min=0)))


def test_parquet_is_broken_where_it_lies_and_stays_unchanged():
    duckdb.sql("COPY (SELECT range AS id FROM range(-3, 9)) TO 'ids.parquet'")
    before = Path("ids.parquet").read_bytes()
    checks = suite(rule("range", column="id", min=0), rule("row_count", min=9, max=9))
    found = proofs("ids.parquet", checks, where="id >= 0")
    assert [proof.result for proof in found.values()] == ["proven", "proven"]
    assert Path("ids.parquet").read_bytes() == before
