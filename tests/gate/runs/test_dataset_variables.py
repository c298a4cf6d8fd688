"""A dataset's `vars` and `--var` in recorded runs, and in the commands that replay or prove."""

import json
from pathlib import Path

import pytest

from gating import DAY, project
from support import csv, rule, suite, write

RULES = suite(
    rule("range", column="close", max="$most"),
    rule("condition", sql="venue IN $venues"),
    vars={"most": 1, "venues": ["XNYS"]},
)


@pytest.fixture
def shop():
    """A gate whose dataset `eod` has the closes 1, 2 and 3, and allows at most 2."""
    write("rules.yaml", json.dumps(RULES))
    csv("close,venue / 1,XNYS / 2,XNYS / 3,XNYS", f"in/{DAY}.csv")
    eod = {"suite": "rules.yaml", "data": "in/{as_of}.csv", "vars": {"most": 2}}
    return project(datasets={"eod": eod})


def test_a_run_is_read_again_with_the_values_that_it_used(shop, cli):
    failed = shop.run(dataset="eod", as_of=DAY)
    assert failed.report.options["var"] == {"most": "2"}
    assert cli("run", "--dataset", "eod", "--as-of", DAY, "--var", "most=3").code == 0
    assert cli("rows", failed.gate_id, "--output", "bad.csv").code == 0
    assert [line[:2] for line in Path("bad.csv").read_text().splitlines()[1:]] == ["3,"]


@pytest.mark.slow
def test_backtest_gives_each_suite_the_variables_that_it_declares(shop, cli):
    write("old.yaml", json.dumps(suite(rule("range", column="close", max=5))))
    command = ["backtest", "in/{as_of}.csv", "--dataset", "eod", "--against", "old.yaml", "--json"]
    document = json.loads(cli(*command).out)
    assert document["checks"][0]["quiet_with"] == {"tolerance": 1}
    assert document["against"]["changes"][0]["new_alarms"] == ["range"]
    assert json.loads(cli(*command, "--var", "most=3").out)["against"]["changes"] == []
    refused = cli(*command, "--var", "mots=3")
    assert refused.code == 2
    assert "Did you mean 'most'" in refused.err


@pytest.mark.long
def test_prove_takes_variables(shop, cli):
    command = ["prove", f"in/{DAY}.csv", "--suite", "rules.yaml"]
    assert cli(*command).code != 0
    assert cli(*command, "--var", "most=3", "--var", "venues=XNYS,XNAS").code == 0


@pytest.mark.parametrize("most", [3, 2], ids=["released", "approved"])
def test_revoked_data_stays_revoked_under_other_values(shop, most):
    first = shop.run(dataset="eod", as_of=DAY, var={"most": most})
    if not first.may_flow:
        shop.approve(first.gate_id, reason="checked", by="ann")
    shop.revoke(first.gate_id, reason="restated", by="ann")
    again = shop.run(dataset="eod", as_of=DAY, var={"most": 9})
    assert (again.report.status, again.state) == ("PASS", "revoked")
    assert again.report.warnings == []


def test_an_approval_is_not_inherited_and_only_a_new_default_needs_a_new_version(shop):
    first = shop.run(dataset="eod", as_of=DAY)
    shop.approve(first.gate_id, reason="checked", by="ann")
    other = shop.run(dataset="eod", as_of=DAY, var={"most": 2.5})
    assert (other.state, other.report.warnings) == ("quarantined", [])
    write("rules.yaml", json.dumps(RULES | {"vars": RULES["vars"] | {"most": 0}}))
    [warning] = shop.run(dataset="eod", as_of=DAY).report.warnings
    assert "suite_version 1 is reused" in warning
