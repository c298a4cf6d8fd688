"""A revocation reaches all that is built on the revoked run."""

import json
import os
import shutil
from pathlib import Path

import pytest

import dqgate
from chains import CHAIN, deliver, deliver_all, pipeline, published, released
from dqgate.gate.commit import Committer
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.ledger.records import Decision, timestamp
from gating import DAY
from support import csv, rule, suite

LEDGER = ".dqgate/ledger.sqlite"


def states(gate, runs):
    return [gate.show(run.gate_id).state for run in runs]


def journal_only(gate, run):
    """Leaves what a revocation leaves that is killed before its commit."""
    context = gate._service.context
    decision = Decision(run.gate_id, "revoked", "ada", timestamp(), "pence", "", "")
    Journal(context).note_revocation(context.ledger.run(run.gate_id), decision)


def test_the_whole_chain_is_revoked_from_any_folder(ledger, cli, tmp_path_factory):
    gate = pipeline()
    prices, features, model = runs = deliver_all(gate)
    home = Path.cwd()
    os.chdir(tmp_path_factory.mktemp("elsewhere"))
    words = "--reason", "pence", "--by", "ada", "--store", home / ".dqgate"
    shown = cli("revoke", prices.gate_id, *words).out
    outside = deliver(dqgate.Gate(home / ".dqgate"), "features", 2)
    os.chdir(home)

    assert f"features {DAY}  {features.gate_id}\n    model {DAY}  {model.gate_id}" in shown
    assert [published(name) for name in CHAIN] == [[], [], []]
    assert states(gate, [*runs, outside]) == ["revoked"] * 3 + ["quarantined"]
    [made] = gate.show(model.gate_id).decisions
    assert (made.by, made.reason) == (
        "ada",
        f"it is built on prices {DAY}, whose run {prices.gate_id} is revoked: pence",
    )


@pytest.mark.long
def test_the_same_bytes_need_a_contract_or_an_approval():
    gate = pipeline()
    prices, features = deliver(gate, "prices"), deliver(gate, "features")
    gate.revoke(prices.gate_id, "pence")
    with pytest.raises(dqgate.UsageError, match="run this data again, and approve that run"):
        gate.approve(features.gate_id, "fine")
    early = deliver(gate, "features")
    with pytest.raises(dqgate.UsageError, match="Release that partition first"):
        gate.approve(early.gate_id, "fine")

    restated = deliver(gate, "prices", 2)
    again = deliver(gate, "features")
    assert f"built on run {prices.gate_id}" in again.report["upstream_released"].message
    assert f"dqgate approve {again.gate_id}" in again.text()
    assert not gate.approve(again.gate_id, "it does not read that column").stale
    assert (deliver(gate, "features").state, published("features")) == ("released", [1])
    assert deliver(gate, "features", contract=features.contract).state == "quarantined"

    gate.revoke(restated.gate_id, "pence again")
    assert (released(gate, "features"), published("features")) == (None, [])
    third = deliver(gate, "prices", 3)
    assert deliver(gate, "features", contract={"upstream": [third.gate_id]}).state == "released"


def test_a_persons_revocation_outlasts_a_contract():
    gate = pipeline()
    approved = gate.approve(deliver(gate, "features").gate_id, "prices come later")
    gate.revoke(approved.gate_id, "wrong")
    prices = deliver(gate, "prices")
    assert deliver(gate, "features", contract={"upstream": [prices.gate_id]}).state == "revoked"


@pytest.mark.long
def test_a_replaced_upstream_takes_only_its_own_dependants():
    gate = pipeline()
    old_prices, old = deliver(gate, "prices"), deliver(gate, "features")
    new_prices = deliver(gate, "prices", 2)
    stated = deliver(gate, "features", contract={"upstream": [new_prices.gate_id]})
    assert list(gate.revoke(old_prices.gate_id, "pence").revoked_dependants) == [old.gate_id]
    assert released(gate, "features").gate_id == stated.gate_id

    # The fallback passes over the run that is built on revoked data.
    gate.revoke(deliver(gate, "features", 2).gate_id, "wrong")
    assert published("features") == [1]
    gate.revoke(new_prices.gate_id, "pence too")
    assert (released(gate, "features"), published("features")) == (None, [])


@pytest.mark.parametrize("which", [0, 1])
def test_revoking_either_of_two_identical_runs_reaches_the_dependants(which):
    gate = pipeline(published=False)
    twins, dependants = [], []
    for close in (1, -1):
        twins.append(deliver(gate, "prices"))
        dependants.append(deliver(gate, "features", close))
    gate.revoke(twins[which].gate_id, "pence")
    assert states(gate, dependants) == ["revoked", "revoked"]


@pytest.mark.parametrize("is_killed", [False, True])
def test_an_upstream_that_is_revoked_during_the_check(monkeypatch, is_killed):
    gate = pipeline()
    prices = deliver(gate, "prices")

    def revoke(*_):
        """Stands in for the last step between the guard and the commit."""
        if is_killed:
            journal_only(gate, prices)
        else:
            gate.revoke(prices.gate_id, "pence")

    monkeypatch.setattr("dqgate.gate.runs.run.note_dependant", revoke)
    features = deliver(gate, "features")
    assert (features.report.status, features.state) == ("PASS", "revoked")
    assert (released(gate, "features"), published("features")) == (None, [])


def test_taking_the_upstream_out_of_the_settings_releases_nothing():
    gate = pipeline()
    prices, _ = deliver(gate, "prices"), deliver(gate, "features")
    gate.revoke(prices.gate_id, "pence")
    gate = pipeline({"prices": {}, "features": {}})
    assert [deliver(gate, "features", close).may_flow for close in (1, 2)] == [False, True]


@pytest.mark.long
def test_one_targets_trouble_keeps_no_data_in_the_others():
    gate = pipeline()
    runs = deliver_all(gate)
    shutil.move("lake/features", "unmounted")
    with pytest.raises(dqgate.RunError, match=f"data of features {DAY} is not withdrawn"):
        gate.revoke(runs[0].gate_id, "pence")
    assert (published("prices"), published("model")) == ([], [])
    shutil.move("unmounted", "lake/features")
    assert (released(gate, "features"), published("features")) == (None, [])


def test_a_revocation_in_the_journal_alone_blocks_a_reader_who_cannot_repair(monkeypatch):
    gate = pipeline()
    runs = deliver_all(gate)
    journal_only(gate, runs[0])
    with monkeypatch.context() as reader:
        reader.setattr(Committer, "commit_forgotten_revocation", lambda *_: None)
        with pytest.raises(dqgate.Blocked, match=r"is built on prices .* revoked by ada"):
            gate.require("model", DAY)
    assert released(gate, "model") is None
    assert [published(name) for name in CHAIN] == [[], [], []]


@pytest.mark.long
def test_a_restored_ledger_learns_of_an_hours_revocation_again():
    hourly = {"cadence": "hourly"}
    gate = pipeline({name: own | hourly for name, own in CHAIN.items()})
    hour = f"{DAY}T09:00"
    prices, features, model = (deliver(gate, name, as_of=hour) for name in CHAIN)
    shutil.copy(LEDGER, "backup")
    gate.revoke(features.gate_id, "wrong by itself")
    gate.revoke(prices.gate_id, "pence")
    shutil.copy("backup", LEDGER)
    restated = deliver(gate, "prices", 2, hour)
    assert states(gate, [model]) == ["revoked"]
    stated = {"upstream": [restated.gate_id]}
    assert deliver(gate, "features", as_of=hour, contract=stated).state == "revoked"


@pytest.mark.long
def test_a_restored_ledger_that_lacks_the_dependants():
    gate = pipeline()
    prices = deliver(gate, "prices")
    shutil.copy(LEDGER, "backup")
    deliver(gate, "features"), deliver(gate, "model")
    shutil.copy("backup", LEDGER)
    with pytest.raises(dqgate.RunError, match=r"published features .* published model"):
        gate.revoke(prices.gate_id, "pence")
    deliver(gate, "prices", 2)
    assert "which is revoked" in deliver(gate, "features").report["upstream_released"].message
    assert deliver(gate, "features", 2).may_flow
    assert "ledger lacks" in deliver(gate, "model").report["upstream_released"].message


def test_json_names_the_dependants(cli):
    gate = pipeline(published=False)
    prices, features = deliver(gate, "prices"), deliver(gate, "features")
    shown = json.loads(cli("revoke", prices.gate_id, "--reason", "pence", "--json").out)
    assert shown["revoked_dependants"] == [features.gate_id]


@pytest.mark.parametrize("first", [0, 5])
def test_other_variables_release_no_revoked_data(first):
    gate = dqgate.Gate()
    checks = suite(rule("range", column="close", min="$least"), vars={"least": 0})

    def run(least):
        data = csv("symbol,close / A,1")
        return gate.run(data, checks, dataset="prices", as_of=DAY, var={"least": least})

    made = run(first)
    if not made.may_flow:
        gate.approve(made.gate_id, "real")
    gate.revoke(made.gate_id, "pence")
    again = run(-1)
    assert (again.state, again.report.warnings) == ("revoked", [])


@pytest.mark.parametrize("steps", [(False, True), (True, False), (False, True, False)])
def test_the_same_bytes_are_revoked_whether_or_not_their_run_had_depends_on(steps):
    prices = deliver(pipeline(), "prices")
    for depends in steps:
        gate = pipeline(CHAIN if depends else {"prices": {}, "features": {}})
        deliver(gate, "features")
    gate.revoke(prices.gate_id, "wrong")
    assert (released(gate, "features"), published("features")) == (None, [])
    assert not deliver(gate, "features").may_flow
    deliver(gate, "prices", 2)
    assert deliver(gate, "features", 2).may_flow
