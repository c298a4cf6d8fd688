"""What `dqgate import` writes, and what it refuses."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dqgate
from dqgate.suite.importers.draft import Draft, LeftOut, check
from dqgate.suite.importers.writing import suite_text
from support import failures, write

TWO = "models:\n- {name: a, columns: [{name: x, tests: [unique]}]}\n"
TWO += "- {name: ../b, columns: [{name: x, tests: [not_null, mine]}]}\n"


@pytest.fixture
def run(cli):
    write("schema.yml", TWO)
    return lambda *flags: cli("import", "dbt", "schema.yml", *flags)


def written():
    return sorted(path.as_posix() for path in Path().rglob("*.yaml"))


def test_without_output_it_only_prints(run):
    done = run("--table", "a")
    assert (done.code, written()) == (0, [])
    assert dqgate.Suite.load(write("s.yaml", done.out)).checks[0].name == "x_unique"


def test_a_name_cannot_leave_the_folder(run):
    assert run("--output", "dq").code == 0
    assert written() == ["dq/a.yaml", "dq/b.yaml"]


def test_nothing_is_replaced_unless_told(run):
    mine = write("dq/b.yaml", "mine")
    done = run("--output", "dq")
    assert (done.code, written(), mine.read_text()) == (2, ["dq/b.yaml"], "mine")
    assert "--force" in done.err
    assert run("--output", "dq", "--force").code == 0
    assert "x_not_null" in mine.read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--output", "one.yaml"], "pick one with --table"),
        (["--output", "one.json"], "a .yaml file or a folder"),
        (["--output", "schema.yml", "--table", "a", "--force"], "is an input"),
        (["--output", "dq", "--strict"], "1 rule not translated"),
        (["--table", "aa"], "Did you mean 'a'"),
    ],
)
def test_wrong_calls(run, flags, words):
    done = run(*flags)
    assert (done.code, written(), Path("schema.yml").read_text()) == (2, [], TWO)
    assert words in done.err


@pytest.mark.parametrize(
    ("tool", "text", "words"),
    [
        ("dbt", "", "rules.yml:1:1: it has no models"),
        ("dbt", "[a]", "must be a mapping"),
        ("dbt", "models: {shop: {}}", "models must be a list"),
        ("dbt", "models:\n- columns: []", "rules.yml:2:3: name is missing"),
        ("dbt", "models: [{name: a, tests: [unique]}]", "needs a column"),
        ("dbt", "models: [{name: a, tests: [mine]}]", "no rule that could be translated"),
        ("odcs", "apiVersion: v2.2.2", "such as v3.1.0"),
        ("odcs", "apiVersion: v3.0.0", "has no schema"),
        ("airflow", "{", "not valid YAML"),
        ("airflow", "checks:\n  a:\n    check_statment: x", "rules.yml:3:5: unknown key"),
    ],
)
def test_wrong_files(cli, tool, text, words):
    done = cli("import", tool, write("rules.yml", text))
    assert (done.code, done.out) == (2, "")
    assert words in done.err


@pytest.mark.parametrize("name", ["order", "user", "a b", "it's", "Größe", "null", "📈", "a:b"])
def test_awkward_names_in_json_with_tabs(cli, name):
    rules = {"min": {"equal_to": 1}, "unique_check": {"equal_to": 0}}
    write("rules.json", json.dumps({"column_mapping": {name: rules}}, indent="\t"))
    assert cli("import", "airflow", "rules.json", "--output", "s.yaml", "--strict").code == 0
    assert list(failures(dqgate.check([{name: 1}, {name: 1}], "s.yaml")).values()) == [1]


@given(st.text() | st.text("-?:,[]{}#&*!|>'\"%@` \n\t\x85\u2028~a1") | st.just("null"))
def test_any_text_stays_text(text):
    draft = Draft(text, left_out=[LeftOut(text, text, None)], columns={f"{text}.": "text"})
    draft.add("rule", check("allowed_values", column="a", values=[text]), description=text)
    suite = dqgate.Suite.load(write("s.yaml", suite_text(draft, text)))
    (spec,) = suite.checks
    assert (spec.params.values, spec.description, [*suite.columns]) == ((text,), text, [f"{text}."])
