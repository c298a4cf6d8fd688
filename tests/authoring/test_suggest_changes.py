"""`dqgate suggest --dataset`: the changes follow the ledger, and the rest of the file stays."""

import json
import subprocess
from pathlib import Path

import pytest

import dqgate
from dqgate.authoring.revise.draft import Change, Draft
from dqgate.authoring.revise.yaml_edits import CannotEdit, with_item, with_value, without_item
from dqgate.suite.resolve import find
from support import csv, program, write

BEFORE = """\
# Owned by billing.
suite_version: "7"   # raise me
columns:
  illness: {type: text, sensitive: true}
checks:
  - {name: columns, type: schema_required_columns, params: {required: [id, state]}}
  - {name: filled, type: not_null, each_column: [id, net, state]}
  - name: states
    type: allowed_values
    severity: WARNING
    params:
      column: state
      values:
        - new  # the usual one

  # Finance asked for these.
  - {name: positive, type: range, params: {column: net, min: 0}}
  - {name: enough, type: row_count, severity: WARNING, params: {min: 100}}
  - {name: known, type: allowed_values, severity: WARNING, params: {column: illness, values: [x]}}
"""
AFTER = (
    BEFORE.replace('"7"', '"8"')
    .replace("true}\n", "true}\n  shop: text\n")
    .replace("[id, state]}}", "[id, state, shop]}}")
    .replace("[id, net, state]", "[id, state]")
    .replace("usual one\n", "usual one\n        - held\n        - sent\n")
    .replace("min: 100", "min: 20")
    + "  - {name: filled_net, type: not_null, params: {column: net}, tolerance: 2}"
    + "  # was part of filled\n"
)


def gate(day, *, missing=0, negative=0, states=(), shop=False):
    """Runs 20 orders through the gate, and returns the run's id."""
    nets = ["" for _ in range(missing)] + ["-1"] * negative
    rows = [
        f"{n},{nets[n] if n < len(nets) else 5},{states[n] if n < len(states) else 'new'},gout"
        for n in range(20)
    ]
    lines = ["id,net,state,illness" + (",shop" if shop else "")]
    lines += [row + (",north" if shop else "") for row in rows]
    data = csv(" / ".join(lines))
    return dqgate.Gate().run(data, "s.yaml", dataset="orders", as_of=f"2026-02-{day:02}").gate_id


def test_the_diff_follows_the_decisions_and_leaves_the_rest_of_the_file(cli):
    write("s.yaml", BEFORE)
    runs = {
        gate(1, missing=1, negative=1, states=["NEW"]): "approve",
        gate(2, missing=9, states=["bogus"]): "reject",
        gate(3, missing=2, negative=1, states=["held"] * 6 + ["sent"], shop=True): "approve",
        gate(4, negative=1, shop=True): "reject",
    }
    gate(5, states=["once"], shop=True)
    for gate_id, decision in runs.items():
        assert cli(decision, gate_id, "--reason", "looked", "--by", "ann").code == 0

    printed = cli("suggest", "--dataset", "orders").out
    assert "# filled_net: tolerance: 2 (approved in 2 partitions, last on 2026-02-03)" in printed
    assert "positive: approved in 2 partitions" in printed and "pass the rejected run" in printed
    assert "gout" not in printed and Path("s.yaml").read_text() == BEFORE
    subprocess.run([program("git"), "apply"], input=printed.encode(), check=True)
    text = Path("s.yaml").read_text()
    assert text.startswith(AFTER)
    added = dqgate.Suite.load("s.yaml").checks[-2:]
    assert [check.name for check in added] == ["shop_complete", "monitor"]

    again = json.loads(cli("suggest", "--dataset", "orders", "--output", "t.yaml", "--json").out)
    assert (again["diff"], again["changes"], again["partitions"]) == ("", [], 3)
    assert again["text"] == Path("t.yaml").read_text() == text


def test_a_built_in_suite_gives_way_to_a_new_one(cli):
    dqgate.Gate().run(
        csv("series_id,date,value / a,2026-02-01,1"), "macro", dataset="m", as_of="2026-02-01"
    )
    made = json.loads(cli("suggest", "--dataset", "m", "--json").out)
    assert made["diff"] is None and "since builtin:macro is built in" in made["text"]


def test_an_inherited_check_is_changed_in_the_file_that_extends_it():
    parent = "{name: kinds, type: allowed_values, params: {column: k, values: [a]}}"
    write("dq/base.yaml", f"suite_version: 1\nchecks: [{parent}]\n")
    write("dq/own.yaml", "suite_version: 1\nextends: base.yaml")
    draft = Draft(find("dq/own.yaml"))
    with draft.changing(Change("new_values", "kinds", "", "")):
        draft.extend_in_check("kinds", ["params", "values"], ["NO"])
    assert draft.diff().count("No newline at end of file") == 2
    elsewhere = write("out/new.yaml", draft.text_for(Path("out/new.yaml")))
    assert dqgate.Suite.load(elsewhere).checks[0].params.values == ("a", "NO")


def test_a_setting_that_a_variable_gives_is_left_to_the_user():
    text = "suite_version: 1\nvars: {n: 5}\nchecks: [{name: row_count, params: {min: $n}}]"
    draft = Draft(find(str(write("s.yaml", text))))
    with draft.changing(Change("looser_check", "row_count", "min: 1", "")):
        draft.set_in_check("row_count", ["params", "min"], 1)
    assert (draft.text, draft.changes) == (text, []) and "a variable" in draft.notes[0]


@pytest.mark.parametrize(
    ("edit", "path", "value", "before", "after"),
    [
        (with_value, "ab", 2, "a: {b: 1}  # é\n", "a: {b: 2}  # é\n"),
        (with_value, "ab", 2, "a: {}\n", "a: {b: 2}\n"),
        (with_value, "ab", 2, "a:\n# c\nz: 1\n", "a: {b: 2}\n# c\nz: 1\n"),
        (with_value, "ab", 2, "a:\r\n c: 1 # c\r\nz: 1", "a:\r\n c: 1 # c\r\n b: 2\r\nz: 1"),
        (with_value, "ab", 2, "a:\n  c: |\n    x\nz: 1", "a:\n  c: |\n    x\n  b: 2\nz: 1"),
        (with_item, "a", "NO", "a: [x,\n  y,]", "a: [x,\n  y, 'NO',]"),
        (with_item, "a", "z", "a:\n- k: 1\n\n# c\nb: 1", "a:\n- k: 1\n- z\n\n# c\nb: 1"),
        (without_item, "a", 1, "a: [x, y]", "a: [x]"),
        (without_item, "a", 1, "a: [x, y,\n  z]", "a: [x,\n  z]"),
        (without_item, "a", 0, "a:\n  - x\n  - y\n", "a:\n  - y\n"),
    ],
)
def test_an_edit_keeps_the_layout(edit, path, value, before, after):
    assert edit(before, path, value) == after


def test_a_list_that_an_alias_shares_is_not_edited():
    with pytest.raises(CannotEdit):
        with_item("a: &both [x]\nb: *both\n", ["a"], "y")


def test_a_suite_that_does_not_load_is_replaced_only_with_fresh(cli):
    write("s.yaml", BEFORE)
    gate(1)
    broken = write("s.yaml", BEFORE.replace("type: range", "type: rnage")).read_text()
    command = ["suggest", "--dataset", "orders", "--output", "s.yaml", "--force"]
    refused = cli(*command)
    assert refused.code == 2 and "s.yaml does not load" in refused.err
    assert Path("s.yaml").read_text() == broken
    assert cli(*command, "--fresh").code == 0
    assert "rnage" not in Path("s.yaml").read_text()


@pytest.mark.parametrize(
    ("missing", "words"),
    [
        ((1, 1, 9), "filled_net: tolerance: 1 "),
        ((1, 9), "no two of those were alike"),
        ((8, 9), "no tolerance or bound would pass those"),
    ],
)
def test_one_bad_day_or_a_large_share_loosens_nothing(cli, missing, words):
    write("s.yaml", BEFORE)
    for day, rows in enumerate(missing, 1):
        cli("approve", gate(day, missing=rows), "--reason", "looked", "--by", "ann")
    printed = cli("suggest", "--dataset", "orders").out
    assert words in printed
    assert "known lists values of a sensitive column" in printed
