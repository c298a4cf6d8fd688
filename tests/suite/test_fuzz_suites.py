"""A damaged suite or contract is used or refused, and never ends as a bug of ours."""

import json
from contextlib import suppress

import dqgate
from dqgate.gate.evidence.contract import read_contract
from mutating import chances, damaged, reshaped
from support import ROOT, csv, rule, suite, write

CHECKS = [
    rule("schema_required_columns", required=["a", ["b", "c"]], allow_extra=False),
    rule("unique_key", key=["a", "day"], options={"tolerance": "1%", "critical_above": "5%"}),
    rule("range", column="a", min=0, below=9, options={"where": "b <> 'x'", "by": ["b"]}),
    rule("close_positive", column="a", min=0, options={"severity": "warning", "enabled": True}),
    rule("allowed_values", column="b", values=["x", "y"], options={"if_present": True}),
    rule("pattern", column="b", regex="[a-z]+"),
    rule("pattern", column="b", format="isin"),
    rule("condition", sql="a + 1 > 0 AND b LIKE 'x%' OR day <= $as_of"),
    rule("metric", sql="avg(a)", max=5),
    rule("query", sql="SELECT a FROM data GROUP BY a HAVING count(*) > 1"),
    rule("reconcile", to="other", key=["a"], columns=["a"], within="5%"),
    rule("partition_matches", column="day", rows="newest", max_lag=2),
    rule("freshness", column="day", max_age="2d"),
    rule("step_change", column="a", order_by="day", max_change="50%"),
    rule("null_rate_change", columns=["a"], max_increase=5),
    rule("distribution_drift", column="a", max_psi=0.25),
    rule("anomaly", sql="sum(a)", false_alarm_rate="1%"),
]
SETTINGS = [
    {},
    {"extends": "eod_prices", "calendar": "XNYS", "timezone": "Europe/Berlin"},
    {"read": {"delimiter": ",", "encoding": "utf-8", "skip": 0, "missing": ["-"]}},
    {"read": {"date_format": "%Y-%m-%d", "decimal": ".", "format": "csv"}},
    {"columns": {"a": "integer", "b": {"from": ["b"], "sensitive": True}, "c": {"value": 1}}},
    {"columns": {"c": {"from_path": r"(\w+)\.csv"}}, "refs": {"other": {"read": {"skip": 0}}}},
]
CONTRACT = {
    "dataset_id": "prices",
    "as_of_date": "2026-02-12",
    "dataset_version": "v1",
    "run_id": "r1",
    "schema_version": "1",
    "schema_hash": "x",
    "row_count": 2,
    "openmetadata_entity_ref": "a.b.c.d",
    "own": {"list": [1]},
}


def data():
    return csv("a,b,day / 1,x,2026-02-11 / 2,y,2026-02-12")


def odd_suite(chance):
    whole = suite(chance.choice(CHECKS), **chance.choice(SETTINGS))
    return reshaped(whole, chance)


def loaded(given):
    """What loads can be recorded, and means the same when it is loaded from the record."""
    try:
        found = dqgate.Suite.load(given)
    except dqgate.SuiteError:
        return None
    assert dqgate.Suite.load(found.to_dict()).hash == found.hash
    return found


def test_the_undamaged_suites_load():
    assert all(loaded(suite(check)) for check in CHECKS)
    assert all(loaded(suite(CHECKS[0], **settings)) for settings in SETTINGS)


def test_damaged_yaml():
    whole = (ROOT / "src/dqgate/suite/builtin/eod_prices.yaml").read_bytes()
    used = [bool(loaded(write("s.yaml", damaged(whole, chance)))) for chance in chances(40)]
    assert set(used) == {True, False}


def test_suites_of_another_shape():
    for chance in chances(60):
        content = odd_suite(chance)
        loaded(content)
        loaded(write("s.yaml", json.dumps(content)))


def test_an_odd_suite_that_loads_gives_a_verdict(cli):
    flags = "--as-of", "2026-02-12", "--ref", f"other={data()}", "--baseline", data()
    for chance in chances(25):
        if loaded(file := write("s.yaml", text := json.dumps(odd_suite(chance)))):
            code, _, err = cli("check", data(), "--suite", file, *flags)
            assert code in (0, 1, 2), (text, err)


def test_damaged_contracts():
    for chance in chances(100):
        content = damaged(json.dumps(CONTRACT).encode(), chance)
        with suppress(dqgate.UsageError):
            assert read_contract(write("c.json", content)) == json.loads(content)


def test_an_odd_contract_is_recorded_or_refused(cli):
    checks = write("s.yaml", json.dumps(suite(rule("not_null", column="a"))))
    run = "run", data(), "--suite", checks, "--json", "--contract"
    for chance in chances(4):
        finished = cli(*run, write("c.json", text := json.dumps(reshaped(CONTRACT, chance))))
        assert finished.code in (0, 1, 2), (text, finished.err)
        if finished.code == 0:
            text = json.dumps(reshaped(json.loads(finished.out), chance))
            code, _, err = cli("verify", write("c.json", text))
            assert code in (0, 1, 2), (text, err)
