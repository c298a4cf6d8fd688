"""What counts as the same data for an approval, a revocation and `verify`."""

import pytest

import dqgate
from gating import DAY, SUITE, batch, current, files_in, path_of, run
from support import csv, rule, suite, write

BY_FOLDER = suite(rule("close_positive"), rule("not_null", column="venue"))
BY_NAME = suite(rule("close_positive"), columns={"venue": {"from_path": r"(\w+)\.csv"}})
PATHS = [(BY_FOLDER, "in/venue={}/x.csv"), (BY_NAME, "in/{}.csv")]


@pytest.mark.parametrize(("checks", "path"), PATHS)
def test_an_approval_binds_to_the_values_in_the_path(gate, checks, path):
    def state(venue, root="."):
        data = batch(-1, name=f"{root}/{path.format(venue)}")
        return gate.run(data, checks, dataset="eod", as_of=DAY)

    gate.approve(state("XNYS").gate_id, "it did settle below zero")
    assert state("XLON").state == "quarantined"
    assert state("XNYS", root="elsewhere").state == "approved"


@pytest.mark.parametrize(("checks", "path"), PATHS)
def test_verify_compares_the_values_in_the_path(gate, checks, path):
    checked = batch(name=path.format("XNYS"))
    made = gate.run(checked, checks, dataset="eod", as_of=DAY, publish_to="lake")
    assert current(gate, data=checked) == made.gate_id
    assert current(gate, data=f"lake/as_of_date={DAY}") == made.gate_id
    assert current(gate, data=batch(name=path.format("XLON"))) is None


def test_a_revocation_does_not_fall_back_to_the_same_bytes_under_another_suite(gate):
    other_data = run(gate, 2, publish_to="lake")
    same_data = run(gate, 1)
    revoked = run(gate, 1, checks={**SUITE, "suite_version": "2"})
    gate.revoke(revoked.gate_id, "pence, not pounds")
    assert gate.show(same_data.gate_id).state == "revoked"
    assert current(gate) == other_data.gate_id
    assert list(files_in("lake").values()) == [batch(2).read_bytes()]

    afresh = run(gate, 1, checks={**SUITE, "suite_version": "3"})
    assert afresh.may_flow
    assert f"revoked under another suite, in run {revoked.gate_id}" in afresh.report.warnings[0]


def test_a_file_that_is_added_to_a_snapshot_blocks_it(cli, gate):
    batch(name="in/a.csv"), batch(name="in/b.csv")
    made = gate.run("in", SUITE, dataset="eod", as_of=DAY, publish_to="lake")
    snapshot = path_of(gate.require("eod", DAY))
    assert cli("rows", made.gate_id, "--output", snapshot / "bad.csv").code == 2
    write(snapshot / "_SUCCESS", "")
    assert current(gate) == made.gate_id
    csv("symbol,close / X,-1", snapshot / "more" / "c.csv")
    with pytest.raises(dqgate.Blocked, match=r"not checked: more/c\.csv"):
        gate.require("eod", DAY)


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
def test_revoked_rows_of_a_table_stay_revoked_however_they_are_selected(gate, place):
    table = place.put({"batch": [1, 2], "close": [5.0, 6.0]}, "prices")

    def checked(data, where=None):
        return gate.run(data, suite(rule("close_positive")), dataset="eod", as_of=DAY, where=where)

    gate.revoke(checked(table, "batch = 1").gate_id, "the vendor withdrew it")
    assert checked(table, "batch=1").state == "revoked"
    assert checked(table, "batch < 2").state == "revoked"
    assert checked(table, "batch = 2").state == "released"
