"""The rule of a check in plain words, as the review site shows it."""

import json

import pytest

import dqgate
from dqgate.checks.registry import built_in_types
from dqgate.web.rules import _SENTENCES, rule_of, rules_of
from support import csv, rule, suite, write

SSN = "731-94-6285"
MARKED = {"ssn": {"sensitive": True}}


def run_of(*checks, var=None, **settings):
    path = write("suite.yaml", json.dumps(suite(*checks, **settings)))
    gate = dqgate.Gate()
    data = csv("ssn,desk,amount / 1,north,5")
    run = gate.run(data, path, dataset="pay", as_of="2026-02-12", var=var)
    context = gate._service.context
    return context, context.ledger.run(run.gate_id)


def test_a_rule_gives_its_parameters_scope_and_tolerance():
    scoped = {"where": "amount > 0", "by": "desk", "tolerance": "1%", "critical_above": "5%"}
    rules = rules_of(
        *run_of(
            rule("range", options=scoped, column="amount", min=0, below=10),
            rule("allowed_values", options={"tolerance": 2}, column="desk", values=["a ", "b"]),
            rule("pattern", column="desk", regex="[a-z]{5}"),
            rule("condition", sql="amount > 0\n  AND desk <> 'a  b'"),
            rule("volume_change", max_daily="20%", max_weekly="30%"),
        )
    )
    assert rules["range"] == (
        "amount must be at least 0 and below 10; only where amount > 0; separately for each desk; "
        "tolerating 1% of the rows in each group; critical above 5% of the rows"
    )
    assert rules["allowed_values"] == "desk must be one of: 'a ', b; tolerating 2 violations"
    assert rules["pattern"] == "desk must match [a-z]{5}"
    assert rules["condition"] == "Each row must satisfy: amount > 0 AND desk <> 'a  b'"
    assert rules["volume_change"].endswith("(max_daily: 20%; max_weekly: 30%)")
    assert "readable as its column's type" in rules["valid_values"]


@pytest.mark.parametrize("kind", _SENTENCES)
def test_a_sentence_names_only_parameters_that_always_have_a_value(kind):
    fields = built_in_types()[kind].model_fields
    always = [name for name, field in fields.items() if field.default is not None]
    assert _SENTENCES[kind].format_map(dict.fromkeys([*always, "bounds"], "x"))


@pytest.mark.parametrize("when", ["before", "after", "unknown"])
def test_a_rule_gives_away_no_sensitive_value(when):
    checks = [
        rule("allowed_values", column="ssn", values=[SSN]),
        rule("pattern", column="ssn", regex=SSN),
        rule("condition", sql=f"ssn <> '{SSN}'"),
        rule("query", sql=f"FROM data WHERE CAST(data AS VARCHAR) LIKE '%{SSN}%'"),
        rule("range", options={"where": f"ssn = '{SSN}'"}, column="amount", min=3),
        rule("condition", "by_variable", sql="ssn <> $who"),
        rule("condition", "same_variable", sql="desk <> $who"),
    ]
    settings = {"vars": {"who": "nobody"}}
    marks = MARKED if when == "before" else {}
    context, record = run_of(*checks, var={"who": SSN}, columns=marks, **settings)
    if when != "before":
        assert all(SSN in rule_of(context, record, check["name"]) for check in checks)
        marked = json.dumps(suite(*checks, columns=MARKED, **settings))
        write("suite.yaml", marked if when == "after" else "checks: [")
    rules = rules_of(context, record)
    assert all("***" in rules[check["name"]] for check in checks)
    assert SSN not in str(rules)
    assert ("at least 3" in rules["range"]) == (when != "unknown")


def test_an_unknown_check_or_an_altered_suite_has_no_rule():
    context, record = run_of(rule("not_null", column="desk"))
    assert rule_of(context, record, "nothing") is None
    write(f".dqgate/runs/pay/2026-02-12/{record.gate_id}/suite.resolved.json", "{}")
    assert rule_of(context, record, "not_null") is None
