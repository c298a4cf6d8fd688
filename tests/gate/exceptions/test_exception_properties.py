"""Holding and waivers on random data, suites and files, against a model in plain Python."""

import json
import os
from collections import Counter
from itertools import count
from pathlib import Path

import pytest
from exception_files import FORMS, random_delivery
from exception_model import random_case
from hypothesis import given, note, settings
from hypothesis import strategies as st

import dqgate
from gating import DAY, files_in, path_of
from support import THOROUGH, write

PUBLISHED = f"lake/as_of_date={DAY}"


def critical_failures(report):
    return {check.name for check in report.failures if check.severity == "CRITICAL"}


def carry_out(case, delivery):
    write("dqgate.yaml", json.dumps({"datasets": {"eod": {"suite": "own", "publish_to": "lake"}}}))
    write("dq/suites/own.yaml", json.dumps(case.suite))
    gate = dqgate.Gate()
    for waiver in case.waivers:
        gate.waive("eod", waiver.check, start=DAY, until=DAY, where=waiver.where, reason="known")
    return gate, gate.run(delivery.data, dataset="eod", as_of=DAY, hold_rows=case.hold_rows)


def assert_as_modelled(case, delivery, cli):
    state, published, held = case.outcome()
    gate, run = carry_out(case, delivery)
    note(str(run))
    whole = gate.show(run.held_gate_id or run.gate_id)
    assert critical_failures(whole.report) == case.critical_failures(case.rows)
    assert (run.state, run.rows_held) == (state, len(held))
    assert bool(run.waiver_ids) == (state == "approved")
    if published is None:
        assert not files_in(PUBLISHED)
        with pytest.raises(dqgate.Blocked):
            gate.require("eod", DAY)
        return

    delivery.assert_holds(files_in(PUBLISHED), published)
    required = path_of(gate.require("eod", DAY))
    delivery.assert_holds(
        files_in(required) if required.is_dir() else {required.name: required.read_bytes()},
        published,
    )
    if not held:
        return
    assert whole.state == "held"
    assert run.report.status == ("FAIL" if state == "approved" else "WARN")
    # A consumer who checks the published files finds nothing but what is waived.
    again = dqgate.check(list(Path(PUBLISHED).iterdir()), case.suite)
    assert critical_failures(again) == case.critical_failures(published)
    assert again.summary.row_count == len(published)
    for gate_id in (run.gate_id, whole.gate_id):
        code, out, err = cli("rows", gate_id, "--json")
        assert code == 0, err
        found = [(int(row["id"]), row["note"] or None) for row in json.loads(out)]
        assert found == [(row.id, row.note) for row in held]


def features_of(case):
    """Returns what an example exercises."""
    state, published, held = case.outcome()
    found = {"example", state}
    if held:
        found |= {"held", f"held and {state}"}
        for check in case.blocking(case.rows):
            found |= {f"held {trait}" for trait in (check.type, *check.options)}
            if check.faults(published) and case.waived_rows(check):
                found.add(f"partly held {check.type}")
        if any("\n" in (row.note or "") for row in held):
            found.add("held line break")
        if any(check.faults(published) for check in case.checks):
            found.add("held beside others")  # which are tolerated, or only warned of
    for check in case.failing(case.rows):
        waivers = [one for one in case.waivers if one.check == check.name and one.where]
        if not waivers:
            continue
        verb = "not covered" if check in case.blocking(case.rows) else "covered"
        traits = [check.type, *check.options]
        if any("desk" in one.where or "lot" in one.where for one in waivers):
            traits.append("unread column")
        faults = check.faults(case.rows)
        if not any(set(fault) <= one.rows for fault in faults for one in waivers):
            traits.append("jointly")
        # The verdict must hang on this check alone.
        if case.blocking(case.rows) in ([], [check]):
            found |= {f"{verb} {trait}" for trait in traits}
    return found


def case_with(feature, random, holds, waives):
    """Draws until a case has the feature, so that even a few examples have the rare ones."""
    cases = (random_case(random, holds, waives) for _ in count())
    return next(case for case in cases if feature in features_of(case))


@pytest.fixture
def try_examples(tmp_path, cli):
    """Returns a function that holds the gate to the model, and counts what the examples had."""

    def call(examples, features, holds, waives):
        seen, folders = Counter(), count()
        numbers = {}  # An example that is tried again keeps its number.

        @settings(max_examples=examples * (8 if THOROUGH else 1))
        @given(st.randoms(use_true_random=True))
        def each(random):
            number = numbers.setdefault(random.random(), len(numbers))
            (folder := tmp_path / str(next(folders))).mkdir()
            os.chdir(folder)
            case = case_with(features[number % len(features)], random, holds, waives)
            note(f"in {folder}: {case}")
            delivery = random_delivery(random, FORMS[number % len(FORMS)], case.rows)
            assert_as_modelled(case, delivery, cli)
            seen.update(features_of(case))

        each()
        assert set(features) <= set(seen)
        return seen

    return call


def test_rows_are_held_in_each_form(try_examples):
    features = ["held line break", "held and approved", "held unique_key", "held query"]
    seen = try_examples(len(FORMS), features, holds=True, waives=True)
    assert seen["held"] == seen["example"]


@pytest.mark.long
def test_published_and_held_rows_are_the_delivered_rows(try_examples):
    traits = ["unique_key", "query", "line break", "valid_values", "tolerance", "by", "where"]
    features = [*(f"held {trait}" for trait in traits), "held beside others", "quarantined"]
    seen = try_examples(20, [*features, "example", "example"], holds=True, waives=False)
    assert seen["held"] >= seen["example"] * 2 / 3


@pytest.mark.long
def test_a_waiver_covers_just_the_violations_within_its_condition(try_examples):
    traits = ["tolerance", "by", "where", "unique_key", "query", "valid_values", "unread column"]
    features = [f"{verb} {trait}" for trait in traits for verb in ("covered", "not covered")]
    seen = try_examples(32, [*features, "covered jointly", "example"], holds=False, waives=True)
    assert seen["approved"] >= seen["example"] / 4
    assert seen["quarantined"] >= seen["example"] / 3


@pytest.mark.long
def test_only_rows_that_no_waiver_covers_are_held(try_examples):
    kinds = ["range", "unique_key", "query"]
    features = [*(f"partly held {kind}" for kind in kinds), "held and approved", "example"]
    seen = try_examples(10, features, holds=True, waives=True)
    assert seen["held"] >= seen["example"] * 2 / 3
    assert seen["held and approved"] >= seen["example"] / 6
