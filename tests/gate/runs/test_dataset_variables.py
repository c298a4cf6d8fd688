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


def test_prove_takes_variables(shop, cli):
    command = ["prove", f"in/{DAY}.csv", "--suite", "rules.yaml"]
    assert cli(*command).code != 0
    assert cli(*command, "--var", "most=3", "--var", "venues=XNYS,XNAS").code == 0
