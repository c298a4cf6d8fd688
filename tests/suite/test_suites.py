"""Loading, merging and refusing suites."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

import dqgate
from dqgate import Suite, SuiteError
from support import ROOT, counts, csv, failures, judge, program, rule, suite, write

BUILT_IN = sorted((ROOT / "src/dqgate/suite/builtin").glob("*.yaml"))
EVERYTHING = """
suite_version: 2026-03-01
extends: builtin:eod_prices
calendar: XNYS
timezone: America/New_York
read: {delimiter: ";", decimal: ",", thousands: ".", date_format: "%d.%m.%Y", missing: ["."]}
columns:
  volume: integer
  close: {type: number, from: Schlusskurs}
  symbol: {type: text, value: SAP}
  email: {type: text, sensitive: true}
checks:
  - name: volume_sane
    type: range
    severity: WARNING
    params: {column: volume, min: 0}
    where: "exchange <> 'OTC'"
    by: [exchange]
    tolerance: 0.1%
    critical_above: 5%
    if_present: true
  - {name: coverage_drop, enabled: false}
"""


def refusal(text):
    with pytest.raises(SuiteError) as caught:
        Suite.load(write("s.yaml", text))
    return caught.value


def test_a_suite_with_every_option_runs():
    rows = "Date;Open;High;Low;Schlusskurs;Volume;exchange / 12.02.2026;1;2;1;1,5;-1.000;X"
    report = dqgate.check(csv(rows), write("s.yaml", EVERYTHING), as_of="2026-02-12")
    assert failures(report) == {"volume_sane": 1, "volume_not_negative": 1}
    assert (report.status, report.dq_suite_version) == ("FAIL", "2026-03-01")
    assert "coverage_drop" not in [check.name for check in report.checks]


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("{name: a, type: rnage}", "Did you mean 'range'?"),
        ("{name: uniqe_key, params: {key: a}}", "Did you mean 'unique_key'?"),
        ("{name: range, params: {colunm: a, min: 1}}", "Did you mean 'column'?"),
        ("{name: not_null, column: a}", "Put it under `params`"),
        ("{name: not_null, params: {column: a, tolerance: 1}}", "Put it beside `params`"),
        ("{name: not_null}", "params needs column"),
        ("{name: not_empty, severity: WARN}", "Did you mean 'WARNING'?"),
        ("{name: range, params: {column: a}}", "at least one of"),
        ("{name: range, params: {column: a, min: 2, max: 1}}", "no value is"),
        ("{name: range, params: {column: a, above: 1, max: 1}}", "no value is"),
        ("{name: range, params: {column: a, min: .nan}}", "neither a number"),
        ("{name: not_null, params: {column: a}, tolerance: 0.01}", "such as 0.1%"),
        ("{name: not_null, params: {column: a}, tolerance: 101%}", "more than everything"),
        ("{name: not_null, params: {column: a}, tolerance: 5, critical_above: 1}", "below the"),
        ("{name: row_count, params: {min: 1}, tolerance: 1}", "does not take tolerance"),
        ("{name: coverage_drop, params: {column: a, max_drop: 0.1}}", "with %"),
        ("{name: pattern, params: {column: a, regex: '('}}", "does not parse"),
        ("{name: pattern, params: {column: a, regex: '(?!x)'}}", "lookaround"),
        ("{name: pattern, params: {column: a, format: isn}}", "Did you mean 'isin'?"),
        ("{name: freshness, params: {max_age: soon}}", "such as 24h"),
        ("{name: readable, enabled: false}", "cannot be disabled"),
        ("{name: all_checks_ran, severity: WARNING}", "cannot be disabled"),
        ("{name: valid_values, type: row_count, params: {min: 0}}", "belongs to a guard"),
        ("{name: condition, params: {sql: a - b}}", "true or false"),
        ("{name: condition, params: {sql: 'a >'}}", "does not parse"),
        ("{name: condition, params: {sql: 'avg(a) > 1'}}", "type: metric"),
        ("{name: condition, params: {sql: 'unnest(a) > 1'}}", "type: query"),
        ("{name: condition, params: {sql: 'd <= current_date'}}", "$as_of"),
        ("{name: condition, params: {sql: 'd <= now()'}}", "$as_of"),
        ("{name: a, name: b}", "repeats line 4"),
        ("{name: first, type: not_empty}", "two checks are named"),
        ("just_a_word", "must be a mapping"),
    ],
)
def test_a_faulty_check_is_refused_with_its_line(check, words):
    error = refusal(
        f"suite_version: 1\nchecks:\n  - {{name: first, type: not_empty}}\n  - {check}\n"
    )
    assert (error.file, error.line, words in str(error)) == ("s.yaml", 4, True), str(error)
    assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("calendar: XNYZ", "Did you mean 'XN"),
        ("timezone: Europe/Berln", "Did you mean 'Europe/Berlin'?"),
        ("read: {delimeter: ';'}", "Did you mean 'delimiter'?"),
        ("read: {date_format: DD.MM.YYYY}", "strptime"),
        ("read: {encoding: nope}", "unknown encoding"),
        ("columns: {a: nubmer}", "Did you mean 'number'?"),
        ("columns: {a: {form: b}}", "Did you mean 'from'?"),
        ("columns: {a: {from_path: abc}}", "one group"),
        ("extends: eod_price", "Did you mean 'eod_prices'?"),
        ("extends: s.yaml", "extend each other"),
        ("\tcalendar: daily", "not tabs"),
        ("a: &a [*a]", "expands to more than"),
    ],
)
def test_a_faulty_setting_is_refused_with_its_line(line, words):
    error = refusal(f"checks: [{{name: not_empty}}]\n{line}\nsuite_version: 1\n")
    assert (error.line, words in str(error)) == (2, True), str(error)


@pytest.mark.parametrize(
    "text",
    ["", "[]", "suite_version: 1", "suite_version: 1\nchecks: []", "extends: macro", b"\xff\x00"],
)
def test_what_is_no_suite_is_refused(text):
    assert refusal(text).file == "s.yaml"


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM data",
        "SELECT 1; DROP VIEW data",
        "COPY data TO 'data.csv'",
        "WITH a AS (DELETE FROM data RETURNING *) SELECT * FROM a",
        "SELECT * INTO other FROM data",
        "SELECT * FROM read_csv('data.csv')",
        "SELECT * FROM 'data.csv'",
        "SELECT * FROM data, LATERAL read_text('data.csv')",
        "SELECT * FROM query('FROM data')",
        "SELECT * FROM information_schema.tables",
        "SELECT * FROM _dq_batch",
        "SELECT * FROM data USING SAMPLE 5",
        "SELECT current_setting('temp_directory')",
    ],
)
def test_sql_that_does_more_than_read_the_batch_is_refused(sql):
    with pytest.raises(SuiteError):
        Suite.load(suite(rule("query", sql=sql)))


def test_a_table_needs_a_ref():
    with pytest.raises(dqgate.UsageError, match="--ref duckdb_tables=DATA"):
        judge("a / 1", rule("query", sql="SELECT * FROM duckdb_tables"))


def test_extends_merges_at_every_depth():
    write("base/parent.yaml", json.dumps(suite(
        rule("range", column="v", min=0, max=5), rule("not_null", column="v"),
        columns={"v": {"type": "integer", "from": "value"}},
    )))  # fmt: skip
    child = "suite_version: 2\nextends: parent.yaml\ncolumns: {v: number}\n"
    child += (
        "checks: [{name: row_count, params: {min: 1}}, {name: range, params: {min: 1, max: null}}]"
    )
    report = dqgate.check(csv("value / 0.5 / 9"), write("base/child.yaml", child))
    assert [check.name for check in report.checks] == ["range", "not_null", "row_count"]
    assert failures(report) == {"range": 1}


def test_a_fault_is_placed_in_the_file_that_has_it():
    write("parent.yaml", "suite_version: 1\n\nchecks: [{name: not_empty, wher: x}]")
    error = refusal("suite_version: 2\nextends: parent.yaml\nchecks: [{name: not_empty}]")
    assert (error.file, error.line) == ("parent.yaml", 3)


def test_a_projects_suite_comes_before_a_built_in_one(monkeypatch):
    write("dqgate.yaml", "")
    write("dq/suites/macro.yaml", "suite_version: own\nextends: macro")
    monkeypatch.chdir(write("flows/flow.py", "").parent)
    assert Suite.load("macro").origin == str(Path("../dq/suites/macro.yaml"))
    assert Suite.load("builtin:macro").origin == "builtin:macro"


def test_the_hash_is_of_the_resolved_content():
    write("parent.yaml", "suite_version: 1\nchecks: [{name: row_count, params: {min: 1}}]")
    child = write("s.yaml", "# a comment\nsuite_version: '1'\nextends: parent.yaml")
    before = Suite.load(child).hash
    assert before == Suite.load(suite(rule("row_count", min=1))).hash
    write("parent.yaml", "suite_version: 1\nchecks: [{name: row_count, params: {min: 2}}]")
    assert Suite.load(child).hash != before


def test_the_report_names_the_suites_commit():
    git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.org"]
    path = write("s.yaml", json.dumps(suite(rule("row_count", min=1))))
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "suite"]):
        subprocess.run(git + command, check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert dqgate.check([{"a": 1}], path).suite_git_commit == commit
    write(path, path.read_text() + "\n")
    assert dqgate.check([{"a": 1}], path).suite_git_commit == f"{commit}-dirty"


@pytest.mark.parametrize("text", [EVERYTHING, *(path.read_text() for path in BUILT_IN)])
def test_suites_fit_the_json_schema_and_survive_a_round_trip(cli, text):
    content = json.loads(json.dumps(YAML(typ="safe").load(text), default=str))
    jsonschema.validate(content, json.loads(cli("schema", "suite").out))
    loaded = Suite.load(write("s.yaml", text))
    assert Suite.load(loaded.to_dict()).hash == loaded.hash


def test_the_json_schema_refuses_a_wrong_parameter(cli):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(suite(rule("range", colum="a")), json.loads(cli("schema").out))


@pytest.mark.parametrize(
    ("failed", "status"), [(2, "PASS"), (3, "WARN"), (20, "WARN"), (21, "FAIL")]
)
def test_built_in_shares(failed, status):
    filing = {"cik": "1", "form": "4", "filed": "2026-01-02"}
    filings = [{**filing, "url": f"u{i}", "parse_failed": i < failed or None} for i in range(100)]
    company = {"date": "2025-12-31", "netIncome": 1}
    companies = [
        {**company, "symbol": f"S{i}", "revenue": None if i < failed else 1} for i in range(100)
    ]
    assert dqgate.check(filings, "filings", as_of="2026-01-02").status == status
    assert dqgate.check(companies, "fundamentals", as_of="2026-01-02").status == status


def test_macro_matches_its_folder_and_guards_known_series():
    data = csv(
        "series_id,date,value / UNRATE,2025-11-01,410 / X,2025-11-01,410",
        "as_of_date=2026-01-09/a.csv",
    )
    assert failures(dqgate.check(data, "macro", as_of="2026-01-09")) == {"unemployment_in_range": 1}
    assert not dqgate.check(data, "macro", as_of="2026-01-10")["partition_matches"].passed


PLUGIN = """
from dqgate.checks import Need, RowCheck

class Even(RowCheck):
    type = "even"
    column: str

    def needs(self):
        return {self.column: Need.NUMBER}

    def holds(self, context):
        return f"{context[self.column].sql} % 2 = {0 if self.column == 'n' else 1 / 0}"
"""


def test_a_package_adds_a_check_type(monkeypatch):
    write("site/even_check.py", PLUGIN)
    write("site/even-1.dist-info/METADATA", "Name: even\nVersion: 1\n")
    write("site/even-1.dist-info/entry_points.txt", "[dqgate.checks]\neven = even_check:Even\n")
    monkeypatch.syspath_prepend(Path("site").absolute())
    assert counts(judge("n / 1 / 2 / 4", rule("even", column="n"))) == (1, 3)
    assert judge("m / 2", rule("even", column="m")).outcome == "error"
    del sys.modules["even_check"]
