"""Several `extends`, and `each_column`."""

from pathlib import Path

import pytest

import dqgate
from dqgate import Suite
from dqgate.errors import SuiteError
from support import csv, failures, rule, suite, write

POSITIVE = "{name: positive, type: range, each_column: [a, b], params: {min: 0}}"


def file(name, *checks, **settings):
    lines = ["suite_version: 1", *(f"{key}: {value}" for key, value in settings.items())]
    if checks:
        lines += ["checks:", *(f"  - {check}" for check in checks)]
    return write(f"{name}.yaml", "\n".join(lines))


def bounds(loaded):
    enabled = [check for check in loaded.checks if check.enabled]
    return {check.name: (check.params.min, check.params.max) for check in enabled}


def test_the_later_parent_wins_and_the_child_wins_over_both():
    file("one", "{name: row_count, params: {min: 1, max: 10}}", vars="{a: 1, b: x, c: 1}")
    file("two", "{name: row_count, params: {max: 20}}", vars="{b: 2, c: 2}")
    loaded = Suite.load(file("child", extends="[one, two]", vars="{c: 3}"))
    assert bounds(loaded) == {"row_count": (1, 20)}
    assert loaded.to_dict()["vars"] == {
        "a": {"type": "number", "default": "1"},
        "b": {"type": "text", "default": "2"},
        "c": {"type": "number", "default": "3"},
    }
    assert bounds(Suite.load(file("child", extends="[two, one]"))) == {"row_count": (1, 10)}


def test_a_shared_grandparent_does_not_undo_the_first_parents_change():
    file("base", "{name: row_count, params: {min: 1, max: 10}}")
    file("left", "{name: row_count, params: {min: 5}}", extends="base")
    file("right", "{name: row_count, params: {max: 20}}", extends="base")
    assert bounds(Suite.load(file("child", extends="[left, right]"))) == {"row_count": (5, 20)}


@pytest.mark.parametrize(
    ("extends", "message"),
    [
        ("\n  - one\n  - loop", "loop.yaml:2:.*child.yaml > loop.yaml > child.yaml"),
        ("\n  - one\n  - absent.yaml", "child.yaml:4:.*no such suite file"),
        ("\n  - one\n  - one.yaml", "child.yaml:4:.*names one.yaml twice"),
        (r'"one\0"', "child.yaml:2:.*no file name can have"),
        ("[faulty, one]", "faulty.yaml:3:.*unknown parameter 'mni'"),
        ("[]", "child.yaml:2:.*a list of them"),
        ("[[one]]", "child.yaml:2:.*a list of them"),
    ],
)
def test_a_fault_among_the_parents_has_its_file_and_line(extends, message):
    file("one", "{name: not_empty}")
    file("loop", extends="child")
    file("faulty", "{name: row_count, params: {mni: 1}}")
    with pytest.raises(SuiteError, match=message):
        Suite.load(file("child", extends=extends))


@pytest.mark.parametrize("name", ["\0", "~\0", "a\0.yaml", "~\ud800"])
def test_a_name_that_no_file_can_have_is_refused(name):
    for given in (name, {"suite_version": "1", "extends": name}):
        with pytest.raises(SuiteError, match="no file name can have"):
            Suite.load(given)


def test_a_parent_that_is_a_link_to_itself_is_not_found():
    Path("loop.yaml").symlink_to("loop.yaml")
    with pytest.raises(SuiteError, match=r"child.yaml:2:.*no such suite file"):
        Suite.load(file("child", extends="loop.yaml"))


def test_each_column_is_the_same_as_the_checks_written_out():
    short = file("short", POSITIVE, "{name: null_rate_change, each_column: a}")
    written_out = suite(
        rule("range", "positive_a", column="a", min=0),
        rule("range", "positive_b", column="b", min=0),
        rule("null_rate_change", "null_rate_change_a", columns=["a"]),
    )
    assert Suite.load(short).hash == Suite.load(written_out).hash
    report = dqgate.check(csv("a,b / -1,-1 / 1,-1"), short)
    assert failures(report) == {"positive_a": 1, "positive_b": 2}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (["{name: positive, params: {max: 9}}"], {"a": (0, 9), "b": (0, 9)}),
        (["{name: positive_a, params: {max: 9}}"], {"a": (0, 9), "b": (0, None)}),
        (["{name: positive_a, enabled: false}"], {"b": (0, None)}),
        (["{name: positive, each_column: [b, c]}"], {"b": (0, None), "c": (0, None)}),
        (
            ["{name: positive_b, enabled: true}", "{name: positive, enabled: false}"],
            {"b": (0, None)},
        ),
    ],
)
def test_a_child_changes_one_of_the_checks_or_all(changes, expected):
    file("base", POSITIVE)
    loaded = Suite.load(file("child", *changes, extends="base"))
    assert bounds(loaded) == {f"positive_{column}": both for column, both in expected.items()}


def test_a_later_change_to_all_keeps_what_it_does_not_mention():
    file("base", POSITIVE)
    file("child", "{name: positive_a, params: {min: 1, max: 5}}", extends="base")
    loaded = Suite.load(file("last", "{name: positive, params: {max: 9}}", extends="child"))
    assert bounds(loaded) == {"positive_a": (1, 9), "positive_b": (0, 9)}


def test_the_columns_may_be_a_variable():
    rules = file("s", "{name: not_null, each_column: $keys}", vars="{keys: [a]}")
    report = dqgate.check(csv("a,b,c / ,,1"), rules, var={"keys": "b,c"})
    assert (failures(report), report.notes) == ({"not_null_b": 1}, [])


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        (["{name: row_count, each_column: [a]}"], ":4:23.*row_count has none"),
        (["{name: x, each_column: [a]}"], ":4:.*needs a `type:`"),
        (["{name: not_null, each_column: []}"], ":4:.*takes a list of columns"),
        (["{name: not_null, each_column: [a, a]}"], ":4:.*lists a twice"),
        (["{name: not_null, each_colum: [a]}"], ":4:.*Did you mean 'each_column'"),
        (["{name: positive, params: {column: a}}"], ":4:.*leave it out of params"),
        (["{name: positive, params: {mx: 1}}"], ":4:.*'positive_a'.*Did you mean 'max'"),
        (["{name: not_null, each_column: [z]}"], ":4:.*named 'not_null_z'"),
        (["{name: not_null_a}", "{name: not_null, each_column: [a]}"], ":5:.*'not_null_a'"),
        (["{name: not_null, each_column: [a]}", "{name: not_null_a}"], ":4:.*'not_null_a'"),
        (["{name: positive, each_column: [b]}", "{name: positive_a}"], ":5:.*no longer in"),
    ],
)
def test_a_wrong_each_column_is_refused_at_its_place(checks, message):
    file("base", POSITIVE, "{name: not_null_z, type: not_null, params: {column: z}}")
    with pytest.raises(SuiteError, match=f"child.yaml{message}"):
        Suite.load(file("child", *checks, extends="base"))


def test_a_suite_in_another_checkout_extends_the_suites_of_that_one():
    for root, least in ((".", 1), ("base", 5)):
        check = f"{{name: row_count, params: {{min: {least}}}}}"
        write(f"{root}/dq/suites/house.yaml", f"suite_version: '1'\nchecks: [{check}]")
        write(f"{root}/dq/suites/team/child.yaml", "suite_version: '1'\nextends: house")
    assert dqgate.check([{"a": 1}], "dq/suites/team/child.yaml").passed
    assert not dqgate.check([{"a": 1}], "base/dq/suites/team/child.yaml").passed
