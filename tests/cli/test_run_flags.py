"""On each command that reads data, each option of a run takes effect or is refused."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import pytest
import typer

from dqgate.cli.app import build
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.evaluation.run_options import RunOptions
from support import csv, rule, suite, write

DAY = "2026-02-10"
FILE = f"{DAY}.csv"
ROWS = [(1, 5, DAY), (2, 6, DAY), (3, 7, DAY)]
SUITE = ["--suite", "suite.json"]
DAYS = ["--from", DAY, "--to", DAY]
# Each command's arguments, with DATA for the data.
JUDGING = {
    "check": ["DATA", *SUITE, "--as-of", DAY],
    "run": ["DATA", *SUITE, "--as-of", DAY, "--dataset", "d"],
    "rows": ["DATA", *SUITE, "--as-of", DAY],
    "backfill": ["DATA", *SUITE, *DAYS, "--dataset", "d"],
    "prove": ["DATA", *SUITE, "--as-of", DAY],
    "backtest": ["DATA", *SUITE, *DAYS],
}
READING = {"profile": ["DATA"], "drift": ["DATA", "DATA"], "suggest": ["DATA"], "init": ["DATA"]}
COMMANDS = JUDGING | READING
BY_DAY = ("backfill", "backtest")
REFUSED = [
    ("backfill", "--now", "sets the clock"),
    ("backtest", "--now", "sets the clock"),
    ("prove", "--baseline", "its own baseline"),
]


def taking(flag, commands=COMMANDS):
    """Runs a test for each of the commands that does not refuse the flag."""
    refusing = {command for command, refused, _ in REFUSED if refused == flag}
    return pytest.mark.parametrize("command", [name for name in commands if name not in refusing])


def write_suite(*checks, **settings):
    write("suite.json", json.dumps(suite(*checks, **settings)))


@pytest.fixture
def call(cli, monkeypatch):
    """Runs a command on three sound rows."""
    # Most of the time of `prove` goes to its realistic faults, which these tests do not need.
    monkeypatch.setattr("dqgate.authoring.prove.proving.realistic_faults", lambda *_: [])
    csv(" / ".join(["id,v,day", *(",".join(map(str, row)) for row in ROWS)]), FILE)
    write_suite(rule("not_null", column="v"))

    def run(command, *flags, data=None):
        data = data or ("{as_of}.csv" if command in BY_DAY else FILE)
        arguments = [data if word == "DATA" else word for word in COMMANDS[command]]
        return cli(command, *arguments, *flags)

    return run


@pytest.fixture
def batches(monkeypatch):
    """The rows of each batch that a command has loaded, as dicts of the columns that it reads."""
    from dqgate.evaluation.loading import tables

    loaded, show_as = [], tables.show_as

    def recording(engine, name, relation):
        if name == "data":
            names = [column.name for column in relation.layout]
            values = ", ".join(column.sql for column in relation.layout)
            rows = engine.fetch(f"SELECT {values} FROM {relation.name}").rows
            loaded.append([dict(zip(names, row, strict=True)) for row in rows])
        show_as(engine, name, relation)

    monkeypatch.setattr(tables, "show_as", recording)
    return loaded


def column_of(batch, name):
    return sorted(int(row[name]) for row in batch)


def database(name, rows):
    with closing(sqlite3.connect(name)) as connection, connection:
        connection.execute("CREATE TABLE t (id INTEGER, v INTEGER, day TEXT)")
        connection.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    return f"sqlite:///{name}"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_a_flag_for_each_option(command):
    expected = {"--" + field.name.replace("_", "-") for field in fields(RunOptions)}
    if command in READING:
        expected -= {"--ref", "--baseline", "--now", "--var"}
    parameters = typer.main.get_command(build([command])).commands[command].params
    assert {flag for parameter in parameters for flag in parameter.opts} >= expected


@pytest.mark.parametrize(("command", "flag", "reason"), REFUSED)
def test_a_flag_that_cannot_take_effect_is_refused(call, cli, command, flag, reason):
    before = set(Path().iterdir())
    code, out, err = call(command, flag, DAY)
    assert (code, out, set(Path().iterdir())) == (2, "", before)
    assert reason in err and f"leave out {flag}" in err
    assert flag not in cli(command, "--help").out


@pytest.mark.parametrize("flags", [["--threads", "0"], ["--memory-limit", "1GB"], ["--explain"]])
def test_a_recorded_run_takes_no_option(cli, flags):
    code, _, err = cli("rows", "0123abcd", *flags)
    assert code == 2 and f"leave out {flags[0]}" in err


@taking("--where")
def test_column_constant_and_where(call, batches, command):
    write_suite(rule("not_null", "w", column="w"), rule("not_null", "k", column="k"))
    done = call(command, "--column", "w=v", "--constant", "k=9", "--where", "id > 1")
    assert done.code in ((0, 1) if command == "prove" else (0,))  # No fault can change a constant.
    assert (column_of(batches[0], "w"), column_of(batches[0], "k")) == ([6, 7], [9, 9])


@taking("--table")
@pytest.mark.parametrize(
    ("flags", "values"),
    [(["--table", "t"], [5, 6, 7]), (["--query", "SELECT * FROM t WHERE id > 1"], [6, 7])],
)
def test_table_and_query(call, batches, command, flags, values):
    one_day = ["--where", "day = $as_of"] if command in BY_DAY else []
    assert call(command, *flags, *one_day, data=database("a.sqlite", ROWS)).code == 0
    assert column_of(batches[0], "v") == values


@taking("--timeout")
def test_timeout(call, command):
    code, _, err = call(command, "--timeout", "1e-9")
    assert code == 3 and "timed out after 1e-09 s" in err


@taking("--threads")
def test_memory_limit_and_threads(call, monkeypatch, command):
    settings, start = set(), DuckEngine.__init__

    def recording(engine, *arguments, **keywords):
        start(engine, *arguments, **keywords)
        select = "SELECT current_setting('memory_limit'), current_setting('threads')"
        settings.update(engine.fetch(select).rows)

    monkeypatch.setattr(DuckEngine, "__init__", recording)
    assert call(command, "--memory-limit", "1120MB", "--threads", "3").code == 0
    assert settings == {("667.5 MiB", 3)}  # 70% of what Python's 120 MB leave


@taking("--explain")
def test_explain_leaves_rows_and_suites_alone(call, command):
    code, out, err = call(command, "--explain")
    prints_data = command in ("rows", "suggest")
    assert (code, "SELECT" in out, "SELECT" in err) == (0, not prints_data, prints_data)


@taking("--explain")
def test_explain_leaves_json_alone(call, command):
    code, out, err = call(command, "--explain", "--json")
    assert code == 0 and "SELECT" in err
    assert isinstance(json.loads(out), dict | list)


@taking("--explain")
def test_explain_shows_no_sensitive_value(call, command):
    csv("id,v / 1,annabel / 2,bernard / 3,annabel", FILE)
    write_suite(rule("not_null", column="v"), columns={"v": {"sensitive": True}})
    reading = SUITE if command in READING else []
    code, out, err = call(command, *reading, "--explain", "--where", "v <> 'charlotte'")
    queries = err if command in ("rows", "suggest") else out.partition("wrote dqgate.yaml")[0]
    assert code == 0 and "SELECT" in queries
    assert not any(name in queries for name in ("annabel", "bernard", "charlotte"))


@taking("--ref", JUDGING)
def test_ref(call, command):
    assert call(command, "--ref", "other=absent.csv").code == 3


@taking("--baseline", JUDGING)
def test_baseline(call, command):
    write_suite({"name": "volume_change", "severity": "CRITICAL"})
    csv(" / ".join(["id,v,day", *[f"1,5,{DAY}"] * 100]), "large.csv")
    _, out, err = call(command, "--baseline", "large.csv")
    assert "FAIL" in out or "also failed, for no row in particular: volume_change" in err


@taking("--var", JUDGING)
def test_var(call, command):
    code, _, err = call(command, "--var", "limit=3")
    assert code == 2 and "declares no variable 'limit'" in err


@taking("--now", JUDGING)
def test_now(call, command):
    code, _, err = call(command, "--now", "noon")
    assert code == 2 and "--now takes a time" in err


@pytest.mark.parametrize("baseline", ["sqlite:///old.sqlite", "sqlite:///old.sqlite#t", "old.csv"])
def test_drift_reads_the_table_from_each_database_that_names_none(cli, batches, baseline):
    database("old.sqlite", ROWS[:1])
    csv(f"id,v,day / 1,5,{DAY}", "old.csv")
    assert cli("drift", baseline, database("new.sqlite", ROWS), "--table", "t").code == 0
    assert [column_of(batch, "v") for batch in batches[:2]] == [[5], [5, 6, 7]]


def test_a_suggested_suite_keeps_the_columns_and_constants(call, cli):
    flags = ["--column", "w=v", "--constant", "k=9", "--output", "made.yaml"]
    assert call("suggest", *flags).code == 0
    text = Path("made.yaml").read_text()
    assert "from: v" in text and "value: " in text
    assert cli("check", FILE, "--suite", "made.yaml").code == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--column", "w=absent"], "not every partition has 'absent'"),
        (["--constant", "k=annabel", "--sensitive", "k"], "would write a sensitive value"),
    ],
)
def test_suggest_refuses_what_it_cannot_put_in_the_suite(call, flags, message):
    code, out, err = call("suggest", *flags)
    assert (code, out) == (2, "") and message in err


@pytest.mark.parametrize("marked", ["name", "who"])
def test_suggest_keeps_a_renamed_column_sensitive(call, marked):
    rows = (f"{n},{['annabel', 'bob'][n % 2]}" for n in range(400))
    csv(" / ".join(["id,who", *rows]), FILE)
    assert "annabel" in call("suggest", "--column", "name=who").out
    code, out, _ = call("suggest", "--column", "name=who", "--sensitive", marked)
    assert code == 0 and "annabel" not in out


def test_init_repeats_the_filter_in_the_next_command(call):
    made = json.loads(call("init", "--where", "day = $as_of", "--json").out)
    assert made["rows"] == 3
    assert made["next"].endswith(f"--where 'day = $as_of' --as-of {DAY}")


@pytest.mark.parametrize("command", [["check", *SUITE], ["profile"]])
def test_a_command_that_opens_no_gate_marks_its_warnings(command):
    write("suite.json", json.dumps(suite(rule("not_empty"))))
    # In this process, an earlier command may have set the logging up.
    arguments = [sys.executable, "-m", "dqgate", *command, csv("n / 1"), "--max-bytes", "1GB"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    [line] = done.stderr.splitlines()
    assert line.startswith("warning: --max-bytes caps nothing")
