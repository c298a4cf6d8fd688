"""Users get the same reports, errors and exported rows as from an earlier commit."""

import json
import re
import shutil
import subprocess
import sys

import pytest

import dqgate
from differential.case import Case
from differential.comparison import compare, differences
from differential.generated_cases import FORMS, generated_case
from differential.intended_changes import report_without_advice, without_true_values
from dqgate.checks.registry import BUILT_IN
from support import ROOT, SEED, THOROUGH, csv, rule, suite, write

# The last commit before evaluation was rebuilt around a query plan. Move it to a later commit only
# when a change of behaviour is intended, and the differences that this test prints are that change.
REFERENCE_COMMIT = "03ea1d5"
LATER_TYPES = {"change_from_previous", "unchanged", "monitor"}  # The reference commit lacks these.
CASES = 1000 if THOROUGH else 4 * len(FORMS)


@pytest.mark.long
def test_results_are_those_of_the_reference_commit():
    lookup = ["git", "cat-file", "-e", f"{REFERENCE_COMMIT}^{{commit}}"]
    if not shutil.which("git") or subprocess.run(lookup, cwd=ROOT, capture_output=True).returncode:
        pytest.skip(f"the git history lacks commit {REFERENCE_COMMIT}")
    script = ROOT / "scripts/compare_with_commit.py"
    flags = [f"--cases={CASES}", f"--seed={SEED}", "--real=all"]
    done = subprocess.run(
        [sys.executable, script, REFERENCE_COMMIT, *flags], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    # Two versions that refused every case would agree too.
    assert int(re.search(r"(\d+) failed", done.stdout)[1]) >= 2 * CASES


@pytest.mark.slow  # It writes a Delta table, which needs an extra.
def test_a_few_cases_in_a_row_have_every_check_type(tmp_path):
    cases = [generated_case(SEED, number, tmp_path) for number in range(len(FORMS))]
    suites = [json.loads((tmp_path / case.suite).read_text()) for case in cases]
    types = {check.get("type", check["name"]) for one in suites for check in one["checks"]}
    assert types == set(BUILT_IN) - LATER_TYPES


@pytest.mark.long
def test_a_planted_difference_is_reported(tmp_path):
    changed = shutil.copytree(ROOT / "src", tmp_path / "changed")
    prices = changed / "dqgate/suite/builtin/eod_prices.yaml"
    prices.write_text(prices.read_text().replace("column: close, min: 0", "column: close, min: 5"))
    write("inputs/day.csv", "symbol,date,open,high,low,close\nAAA,2026-02-12,3,3,3,3\n")
    write("inputs/own.yaml", json.dumps(suite(rule("row_count", min=1))))
    cases = [Case("planted", "day.csv", "eod_prices"), Case("untouched", "day.csv", "own.yaml")]

    found = compare(ROOT / "src", changed, cases, tmp_path / "inputs", tmp_path).differences

    assert list(found) == ["planted"]
    assert "/report/summary/quality_status: was 'PASS', and is 'FAIL'" in found["planted"]
    assert "/report/checks/close_positive/details/violations: was 0, and is 1" in found["planted"]
    assert any(line.startswith("/rows/bad.csv") and "+AAA" in line for line in found["planted"])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"a": [1, {"b": None}]}, {"a": [1, {"b": None}]}, []),
        ({"a": 1}, {"a": 1.0}, ["/a: was 1, and is 1.0"]),
        ({"a": 1}, {"a": True}, ["/a: was 1, and is True"]),
        ({"a": None}, {}, ["/a: was None, and is '<absent>'"]),
        ([1, 2], [2, 1], ["/0: was 1, and is 2", "/1: was 2, and is 1"]),
        ({"a": [1]}, {"a": [1, 1]}, ["/a: was [1], and is [1, 1]"]),
        ({"a": "x\ny\n"}, {"a": "x\nz\n"}, ["/a:\n      -y\n      +z"]),
        (
            {"in": {"a": 1, "b": 2}},
            {"in": {"b": 2, "a": 1}},
            ["/in: the order of the keys was ['a', 'b'], and is ['b', 'a']"],
        ),
    ],
)
def test_each_kind_of_difference_is_described(old, new, expected):
    assert list(differences(old, new)) == expected


def test_only_the_true_values_are_taken_out_of_exported_rows():
    rows = 'id,dq_failed_checks,truth.v\n"a,""\n",x,"1,\n"\n"",y,\n'
    assert without_true_values(rows) == 'id,dq_failed_checks\n"a,""\n",x\n"",y\n'
    other = rows.replace("truth.v", "v")
    assert without_true_values(other) == other


def test_advice_is_taken_out_of_the_message_of_each_group():
    checks = suite(rule("valid_values") | {"by": "venue"}, columns={"close": "number"})
    report = dqgate.check(csv("venue,close / A,$5 / A,6"), checks)
    assert "read.currency" in report["valid_values"].details["groups"][0]["message"]

    (group,) = report_without_advice(report)["valid_values"].details["groups"]

    assert group["message"] == "1 unreadable value: 1 in close (not a number) (50% of 2)"
