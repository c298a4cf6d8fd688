"""Secrets in a column of another name, in a header or in a path appear in no output."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

import dqgate
from secrecy import MARKED, PEOPLE, SECRETS, evidence, leaks, rendered, suite_file
from support import csv, rule, suite, write

RENAMED = f"S-S-N,id,amount / {SECRETS[0]},1,-1 / {SECRETS[1]},2,-2"
HEADERLESS = f"x{SECRETS[0]},ann,low / x{SECRETS[1]},bob,high"
POSITIVE = rule("range", column="amount", min=0)
EVERYTHING = [
    POSITIVE,
    rule("schema_required_columns", required=["amount"], allow_extra=False),
    rule("query", sql="SELECT * FROM data"),
    rule("schema_drift"),
    rule("null_rate_change"),
]
DAY = ["--dataset", "people", "--as-of", "2026-02-12"]


def test_unnamed_columns_are_masked_where_the_marked_one_is_not_found():
    report = dqgate.check(csv(RENAMED), suite(*EVERYTHING, columns=MARKED | {"id": {}}))
    assert report["query"].details["samples"][0] == {"S-S-N": "***", "id": 1, "amount": -1}
    assert "unexpected column S-S-N" in report["schema_required_columns"].message
    assert any("does not name are masked" in note for note in report.notes)
    assert not leaks(rendered(report))


def test_unnamed_columns_show_where_the_marked_one_is_found():
    report = dqgate.check(csv(PEOPLE), suite(rule("query", sql="FROM data"), columns=MARKED))
    assert report["query"].details["samples"][0] == {"id": "1", "name": "ann", "ssn": "***"}
    assert report.notes == []


@pytest.mark.parametrize("second", [RENAMED, HEADERLESS])
@pytest.mark.parametrize("optional", [False, True])
def test_one_file_of_a_batch_may_lack_the_marked_column(second, optional):
    files = [csv("id,amount,ssn / 3,-3,0", "1.csv"), csv(second, "2.csv")]
    columns = {"ssn": {"sensitive": True, "optional": optional}}
    run = dqgate.Gate().run(files, suite(*EVERYTHING, columns=columns), dataset="p", as_of=DAY[3])
    assert run.report["query"].details["samples"]
    assert not leaks(rendered(run.report), evidence())


@pytest.mark.parametrize("rows", [RENAMED, HEADERLESS, f"amount,{SECRETS[0]} / -1,{SECRETS[1]}"])
@pytest.mark.parametrize(
    "command",
    [
        ["check", "2026-02-12.csv", "--explain", "--baseline", "before.csv"],
        ["check", "before.csv", "--json", "--baseline", "2026-02-12.csv"],
        ["profile", "2026-02-12.csv", "--json"],
        ["drift", "before.csv", "2026-02-12.csv", "--json"],
        ["suggest", "2026-02-12.csv"],
        ["backtest", "{as_of}.csv", "--json"],
    ],
    ids=" ".join,
)
def test_no_command_shows_a_renamed_column_or_a_header_that_is_data(cli, rows, command):
    csv(rows, "2026-02-12.csv"), csv("id,amount,ssn / 1,1,0", "before.csv")
    columns = {"ssn": {"sensitive": True, "optional": True}}
    done = cli(*command, "--suite", suite_file(*EVERYTHING, columns=columns))
    assert done.code in (0, 1) or "its header may be a row of data" in done.err
    assert not leaks(done.out, done.err)


@pytest.mark.parametrize("rows", [RENAMED, HEADERLESS])
def test_prove_shows_neither(cli, rows):
    done = cli("prove", csv(rows), "--json", "--suite", suite_file(rule("row_count", min=1)))
    assert json.loads(done.out)
    assert not leaks(done.out, done.err)


def test_a_suggested_suite_marks_what_may_be_the_missing_column(cli):
    columns = {"ssn": {"sensitive": True, "optional": True}, "id": "integer"}
    path = suite_file(POSITIVE, columns=columns)
    cli("suggest", csv(RENAMED), "--suite", path, "--output", "new.yaml")
    suggested = dqgate.Suite.load("new.yaml").columns
    assert (suggested["S-S-N"].sensitive, suggested["id"].sensitive) == (True, False)


def test_suggest_from_the_ledger_heeds_a_mark_that_no_run_has_used(cli):
    write("dqgate.yaml", json.dumps({"datasets": {"people": {"suite": "suite.yaml"}}}))
    suite_file(rule("not_empty"), columns={})
    rows = (f" / {n},{['asthma', 'gout'][n % 2]}" for n in range(400))
    cli("run", csv("id,illness" + "".join(rows)), *DAY)
    assert "asthma" in cli("suggest", *DAY[:2], "--fresh").out
    suite_file(rule("not_empty"), columns={"illness": {"sensitive": True}})
    done = cli("suggest", *DAY[:2], "--fresh")
    assert (done.code, "asthma" in done.out) == (0, False)


def test_an_export_keeps_the_values_and_the_header(cli):
    path = suite_file(rule("query", sql="SELECT * FROM data"))
    cli("rows", csv(HEADERLESS), "--suite", path, "--output", "bad.csv")
    assert leaks(Path("bad.csv").read_text()) == SECRETS


def test_hidden_names_still_tell_a_changed_header():
    checks = suite(rule("schema_drift"), columns=MARKED)
    before = csv("a,b / 1,2", "before.csv")
    assert dqgate.check(csv("b,a / 1,2"), checks, baseline=before)["schema_drift"].passed
    assert not dqgate.check(csv("a,c / 1,2"), checks, baseline=before)["schema_drift"].passed


PATHS = [
    ("in/ssn={}/x.csv", MARKED),
    ("in/SSN={}/x.csv", MARKED),
    ("in/number={}/x.csv", {"ssn": {"sensitive": True, "from": "number"}}),
    ("in/{}.csv", {"ssn": {"sensitive": True, "from_path": r"(\d+)\.csv"}}),
    ("in/{}/x.csv", {"ssn": {"sensitive": True, "from_path": r"in/(\d+)/"}}),
]


@pytest.mark.parametrize(
    ("pattern", "columns", "second"),
    [
        *((*path, "id,other / 1,1") for path in PATHS),
        (*PATHS[0], "id,amount / 1,2,3"),
        (*PATHS[3], "id,amount / 1,2,3"),
        (*PATHS[3], "id,amount / 1,-1"),
    ],
)
def test_a_secret_in_a_path_is_in_no_label_note_or_error(cli, pattern, columns, second):
    files = [csv("id,amount / 1,-1", pattern.format(SECRETS[0]))]
    files.append(csv(second, pattern.format(SECRETS[1])))
    options = ["--suite", suite_file(*EVERYTHING, columns=columns)]
    results = [
        cli("run", *files, *options, *DAY),
        cli("check", "in", *options, "--explain"),
        cli("check", files[1].absolute(), *options, "--json", "--baseline", files[0].absolute()),
        cli("check", files[0], *options, "--where", f"ssn <> '{SECRETS[1]}'"),
        cli("profile", files[1], *options, "--json"),
        cli("suggest", *files, *options),
        cli("prove", files[1], *options),
    ]
    assert [done.code for done in results[:3]] == [1, 1, 1]
    assert not leaks(results, evidence("inputs.json"))


@pytest.mark.parametrize(("pattern", "columns"), PATHS)
def test_a_missing_file_is_named_without_its_secret(cli, pattern, columns):
    done = cli(
        "check", pattern.format(SECRETS[0]), "--suite", suite_file(POSITIVE, columns=columns)
    )
    assert (done.code, "***" in done.err, leaks(done.err)) == (3, True, [])


@pytest.mark.parametrize("several", [list, tuple])
def test_a_missing_file_among_several_is_named_without_its_secret(several):
    pattern, columns = PATHS[-1]
    with pytest.raises(dqgate.RunError) as raised:
        dqgate.check(several(map(pattern.format, SECRETS[:2])), suite(POSITIVE, columns=columns))
    assert ("***" in str(raised.value), leaks(str(raised.value))) == (True, [])


def test_other_folders_show_unless_one_may_be_the_marked_column():
    checks = suite(POSITIVE, columns=MARKED)
    found = csv("amount / 1", f"region=eu/ssn={SECRETS[0]}/x.csv")
    assert dqgate.check(found, checks).source == "region=eu/ssn=***/x.csv"
    renamed = csv("amount / 1", f"as_of_date=2026-02-12/s-s-n={SECRETS[0]}/x.csv")
    assert dqgate.check(renamed, checks).source == "as_of_date=2026-02-12/s-s-n=***/x.csv"


def test_a_file_that_from_path_does_not_match_is_not_named():
    columns = {"ssn": {"sensitive": True, "from_path": r"ssn-(\d+)"}}
    report = dqgate.check(csv("amount / 1", f"{SECRETS[0]}.csv"), suite(POSITIVE, columns=columns))
    assert "does not match" in report["readable"].message
    assert not leaks(report.to_json())


def test_explain_shows_no_row_of_a_ref_and_no_value_of_the_filter():
    with closing(sqlite3.connect("people.db")) as database:
        database.execute("CREATE TABLE t AS SELECT 1 AS id, 5 AS number")
    columns = {"ssn": {"sensitive": True, "from": ["number", "ssn"], "type": "integer"}}
    checks = suite(rule("reference", column="ssn", to="known"), columns=columns)
    queries = []
    report = dqgate.check(
        "people.db",
        checks,
        table="t",
        ref={"known": csv(PEOPLE)},
        where=f"number <> {SECRETS[1]}",
        explain=queries.append,
    )
    assert report["reference"].outcome == "failed"
    assert queries
    assert not leaks(queries, report.to_json())


def test_explain_keeps_what_the_suite_says_and_masks_a_constant(cli):
    path = suite_file(rule("range", column="amount", min=4711), rule("not_null", column="ssn"))
    data = csv("amount / 1")
    done = cli("check", data, "--suite", path, "--explain", "--constant", f"ssn={SECRETS[0]}")
    assert '"amount" >= 4711' in done.out
    assert not leaks(done.out, done.err)


def test_a_day_that_the_calendar_lacks_is_not_named():
    checks = suite(
        rule("no_gaps", column="born"), columns={"born": {"sensitive": True}}, calendar="XNYS"
    )
    result = dqgate.check(csv("born / 1631-05-20 / 1631-05-27"), checks)["no_gaps"]
    assert result.outcome == "error"
    assert "1631" not in result.message


@pytest.mark.parametrize(
    "document",
    [
        {SECRETS[0]: [1, 2], SECRETS[1]: [1], "amount": [1]},
        {secret: [{"amount": 1}] for secret in SECRETS},
    ],
)
def test_keys_of_json_are_not_quoted(document):
    data = write("data.json", json.dumps(document))
    report = dqgate.check(data, suite(POSITIVE, columns=MARKED))
    assert not report["readable"].passed
    assert not leaks(report.to_json())


@pytest.mark.parametrize("override", [{"column": {"x": "name"}}, {"constant": {"x": "none"}}])
def test_a_flag_does_not_take_the_mark_from_the_column_that_the_suite_named(override):
    checks = suite(*EVERYTHING[2:3], columns={"x": {"sensitive": True, "from": "ssn"}})
    assert not leaks(rendered(dqgate.check(csv(PEOPLE), checks, **override)))


def test_a_ref_does_not_take_the_mark_from_the_column_that_the_suite_named():
    checks = suite(
        rule("query", sql="SELECT * FROM others"),
        columns={"x": {"sensitive": True, "from": "ssn"}},
        refs={"others": {"columns": {"x": {"from": "name"}}}},
    )
    assert not leaks(rendered(dqgate.check(csv(PEOPLE), checks, ref={"others": "data.csv"})))


def test_a_column_that_is_taken_from_a_marked_folder_is_masked():
    data = csv("amount / -1", f"ssn={SECRETS[0]}/data.csv")
    checks = suite(*EVERYTHING[:3], columns=MARKED | {"who": {"from_path": r"=(\d+)/"}})
    assert not leaks(rendered(dqgate.check(data, checks)))


def test_a_key_that_is_reconciled_with_a_marked_one_is_masked():
    truth = csv(PEOPLE.replace("ann", "eve"), "truth.csv")
    check = rule("reconcile", to="truth", key="ssn", columns="name")
    checks = suite(check, refs={"truth": {"columns": MARKED}})
    report = dqgate.check(csv(PEOPLE), checks, ref={"truth": truth})
    assert report["reconcile"].details["different"] == 1
    assert not leaks(rendered(report))


@pytest.mark.parametrize("command", ["check", "profile"])
@pytest.mark.parametrize(
    ("url", "failing"),
    [("sqlite:///p.db", "json_extract('{}', ssn)"), ("duckdb:///p.duckdb", "CAST(ssn AS BOOLEAN)")],
)
def test_what_a_database_says_of_a_value_is_withheld(cli, command, url, failing):
    connect = sqlite3.connect if "sqlite" in url else duckdb.connect
    with closing(connect(url.partition("///")[2])) as connection:
        connection.execute(f"CREATE TABLE t AS SELECT 'x{SECRETS[0]}' AS ssn, 1 AS amount")
        connection.execute(f"CREATE VIEW v AS SELECT *, {failing} AS broken FROM t")
    done = cli(command, f"{url}#v", "--suite", suite_file(POSITIVE))
    assert done.code > 1
    assert "the cause is withheld" in done.err
    assert not leaks(done.out + done.err)
