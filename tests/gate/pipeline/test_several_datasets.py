"""`--all`, `--tag` and a repeated `--dataset`, and a dataset's own `data`."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest

import dqgate
from dqgate.gate.service import GateService
from gating import DAY, project
from support import csv, rule, suite, write

SATURDAY = "2026-02-14"


def dataset(name, **settings):
    return {"data": f"in/{name}/{{as_of}}.csv", "suite": "own", **settings}


def deliver(name, close=1, day=DAY):
    csv(f"symbol,close / A,{close}", f"in/{name}/{day}.csv")


def states(runs):
    return [(result.dataset_id, result.state) for result in runs]


def test_one_datasets_trouble_stops_no_other_and_the_worst_code_wins(cli):
    names = ["good", "bad", "absent", "wrong"]
    datasets = {name: dataset(name, tags=names[index:]) for index, name in enumerate(names)}
    datasets["wrong"]["suite"] = "no_such_suite"
    project(datasets=datasets)
    deliver("good"), deliver("bad", -1), deliver("wrong")
    # Each tag takes one more dataset.
    codes = [cli("check", "--tag", tag, "--as-of", DAY).code for tag in names]
    assert codes == [0, 1, 3, 2]
    assert not Path(".dqgate").exists()

    done = cli("run", "--all", "--as-of", DAY, "--json", "--report", "{as_of}.xml")
    entries = json.loads(done.out)["runs"]
    assert done.code == 2
    assert [(e["dataset_id"], e["state"], e["may_flow"]) for e in entries] == [
        ("good", "released", True),
        ("bad", "quarantined", False),
        ("absent", "error", False),
        ("wrong", "error", False),
    ]
    assert entries[0] == json.loads(
        cli("verify", "--dataset", "good", "--as-of", DAY, "--json").out
    )
    assert len(ElementTree.parse(f"{DAY}.xml").findall("testsuite")) == 4

    verified = cli("verify", "--all", "--as-of", DAY)
    assert verified.code == 1
    assert [line.split()[0] for line in verified.out.splitlines()] == [*["BLOCKED"] * 3, "OK"]


def test_datasets_go_in_the_order_of_depends_on():
    gate = project(
        datasets={
            "c": dataset("c", depends_on="b"),
            "b": dataset("b", depends_on=["a"]),
            "a": dataset("a"),
        }
    )
    for name in "abc":
        deliver(name)
    runs = gate.run(dataset=["c", "b", "a"], as_of=DAY)
    assert states(runs) == [(name, "released") for name in "abc"]
    assert runs and len(gate.verify(all=True, as_of=DAY).runs) == 3


def test_a_bug_in_one_dataset_shows_no_detail_and_stops_no_other(monkeypatch):
    gate = project(datasets={"a": dataset("a"), "b": dataset("b")})
    deliver("a"), deliver("b")
    run_next = GateService.run_next

    def broken(self, data, suite, arguments, *rest):
        if arguments.dataset == "a":
            raise KeyError("hunter2")
        return run_next(self, data, suite, arguments, *rest)

    monkeypatch.setattr(GateService, "run_next", broken)
    runs = gate.run(all=True, as_of=DAY)
    assert states(runs) == [("a", "error"), ("b", "released")]
    assert not runs and "hunter2" not in str(runs)
    with pytest.raises(dqgate.RunError):
        runs.raise_if_blocked()


def test_only_all_and_tag_pass_over_a_closed_day_without_data(cli):
    datasets = {name: dataset(name, cadence="weekdays") for name in ("quiet", "busy")}
    gate = project(datasets=datasets)
    deliver("busy", -1, SATURDAY)
    # The file has arrived and nobody has checked it.
    assert cli("verify", "--all", "--as-of", SATURDAY).code == 1
    runs = gate.run(all=True, as_of=SATURDAY)
    assert states(runs) == [("quiet", "passed over"), ("busy", "quarantined")]
    assert not runs.results[0].may_flow and "passed over" in str(runs)
    assert states(gate.run(dataset=["quiet"], as_of=SATURDAY)) == [("quiet", "error")]
    assert cli("verify", "--dataset", "quiet", "--as-of", SATURDAY).code == 1
    assert states(gate.run(all=True, as_of=DAY)) == [("quiet", "error"), ("busy", "error")]


def test_a_table_is_found_from_the_settings_and_passed_over_without_rows(monkeypatch):
    with closing(sqlite3.connect("shop.db")) as database, database:
        database.execute("CREATE TABLE orders (day DATE, symbol TEXT, close REAL)")
        rows = [(DAY, "A", 1), (DAY, "B", 2), ("2026-02-13", "A", -1), ("2026-02-15", "A", -1)]
        database.executemany("INSERT INTO orders VALUES (?, ?, ?)", rows)
    monkeypatch.setenv("SHOP", "sqlite:///shop.db")
    orders = {"data": "${SHOP}", "table": "orders", "where": "day = $as_of", "suite": "own"}
    gate = project(datasets={"orders": orders | {"cadence": "weekdays"}})
    assert gate.run(dataset="orders", as_of=DAY).contract["row_count"] == 2
    assert states(gate.run(all=True, as_of=SATURDAY)) == [("orders", "passed over")]
    assert states(gate.run(all=True, as_of="2026-02-15")) == [("orders", "quarantined")]
    # A file in the table's place keeps the filter.
    extract = csv(f"day,symbol,close / {DAY},A,1 / 2026-02-13,A,-1")
    assert dqgate.check(extract, dataset="orders", as_of=DAY).summary.row_count == 1
    monkeypatch.delenv("SHOP")
    assert dqgate.Gate().verify(all=True, as_of=DAY)  # A consumer needs no secret.


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "--tag", "dialy", "--as-of", DAY], "Did you mean 'daily'"),
        (["run", "--all"], "--as-of"),
        (["run", "x.csv", "--all", "--as-of", DAY], "DATA is of one dataset"),
        (["run", "--all", "--as-of", DAY, "--publish-to", "lake"], "--publish-to is of one"),
        (["run", "--dataset", "other", "--as-of", DAY, "--suite", "own"], "set `data` for other"),
        (["run", "--dataset", "a", "--as-of", DAY, "--publish-to", "lake/{as_of}"], "neither"),
        (["run", "--all", "--as-of", DAY, "--report", "in/data.json"], "may be an input"),
        (["run", "--all", "--as-of", DAY, "--var", "nobody=1"], "declares it"),
        (["check", "--dataset", "a"], "give --as-of"),
        (["check", "in/{part}.csv", "--suite", "own"], "give --part"),
        (["check", "{as_of:%H}.csv", "--suite", "own", "--as-of", f"{DAY}T09:00"], "hourly"),
        (["check", "--suite", "own"], "give DATA"),
        (["backfill", "--all"], "--from"),
        (["backfill", "--outdated"], "say which dataset"),
    ],
)
def test_a_wrong_call_runs_nothing(cli, arguments, said):
    project(datasets={"a": dataset("a", tags="daily"), "b": dataset("b")})
    deliver("a"), deliver("b"), write("in/data.json", '[{"close": 1}]')
    done = cli(*arguments)
    assert (done.code, said in done.err) == (2, True), done
    assert not Path(".dqgate/runs").exists()


@pytest.mark.parametrize("command", ["check", "run", "verify"])
def test_selecting_nothing_is_a_wrong_call(cli, command):
    assert cli(command, "--all", "--as-of", DAY).code == 2


def test_placeholders_reach_refs_contracts_and_reports():
    checks = suite(rule("reference", column="symbol", to="listed", to_column="symbol"))
    write("dq/suites/listed.yaml", json.dumps(checks))
    settings = {"data": "{part}/{as_of:%Y%m%d}.csv", "ref": {"listed": "{part}/list-{as_of}.csv"}}
    gate = project(datasets={"eod": settings | {"suite": "listed", "parts": ["us", "eu"]}})
    for part, listed in (("us", "A"), ("eu", "B")):
        (
            csv("symbol / A", f"{part}/20260212.csv"),
            csv(f"symbol / {listed}", f"{part}/list-{DAY}.csv"),
        )
        write(f"{part}/contract.json", json.dumps({"region": part}))
    runs = gate.run(dataset="eod", as_of=DAY, contract="{part}/contract.json")
    assert [(run.contract["region"], run.state) for run in runs.runs] == [
        ("us", "released"),
        ("eu", "quarantined"),
    ]
    dqgate.check(dataset="eod", as_of=DAY, part="us", report="out/{as_of}-{part}.md")
    assert Path(f"out/{DAY}-us.md").exists()
    with pytest.raises(dqgate.Blocked, match="eu"):
        gate.verify(dataset="eod", as_of=DAY)
    with pytest.raises(dqgate.UsageError, match="has the parts us, eu"):
        gate.run("us/20260212.csv", dataset="eod", as_of=DAY)


def test_a_file_may_have_braces_in_its_name():
    data = csv("close / 1", "{as_of}.csv")
    assert dqgate.check(data, suite(rule("close_positive"))).passed


def test_a_variable_goes_to_the_suites_that_declare_it():
    sized = suite(rule("row_count", min="$rows"), vars={"rows": 1})
    write("dq/suites/sized.yaml", json.dumps(sized))
    project(datasets={"a": dataset("a"), "b": dataset("b", suite="sized")})
    deliver("a"), deliver("b")
    checked = dqgate.check(all=True, as_of=DAY, var={"rows": 2})
    assert [result.report.status for result in checked] == ["PASS", "FAIL"]


def test_a_backfill_of_several_goes_on_after_a_dataset_without_files(cli):
    project(datasets={"a": dataset("a"), "b": dataset("b", cadence="weekdays")})
    deliver("b")
    done = cli("backfill", "--all", "--from", DAY, "--to", "2026-02-13", "--json")
    assert done.code == 3
    assert [(entry["dataset_id"], entry["state"]) for entry in json.loads(done.out)["runs"]] == [
        ("a", "error"),
        ("b", "released"),
        ("b", "never arrived"),
    ]


def test_outdated_runs_what_is_quarantined_and_nothing_that_a_person_refused(cli):
    gate = project(datasets={"a": dataset("a")})
    days = [f"2026-02-{day}" for day in ("09", "10", "11", "12")]
    for day, close in zip(days, (1, 1, -1, -1), strict=True):
        deliver("a", close, day)
    _, revoked, rejected, _ = gate.backfill(dataset="a", start=days[0], end=days[-1]).values()
    gate.revoke(revoked.gate_id, "wrong", by="desk")
    gate.reject(rejected.gate_id, "wrong", by="desk")
    for day in days:
        deliver("a", 2, day)
    again = gate.backfill(dataset="a", outdated=True)
    assert {result.as_of_date: result.state for result in again} == {days[3]: "released"}
    assert cli("backfill", "--all", "--outdated")[:2] == (0, "Nothing is outdated.\n")


def test_outdated_rebuilds_a_stale_chain_in_order_and_strict_waits_for_it(cli):
    gate = project(
        datasets={
            "c": dataset("c", depends_on="b"),
            "b": dataset("b", depends_on="a"),
            "a": dataset("a"),
        }
    )
    for name in "abc":
        deliver(name)
    gate.run(all=True, as_of=DAY)
    deliver("a", 2)
    gate.run(dataset="a", as_of=DAY)
    lenient = cli("verify", "--dataset", "c", "--as-of", DAY, "--json")
    assert (lenient.code, json.loads(lenient.out)["stale"]) == (0, True)
    assert cli("verify", "--dataset", "c", "--as-of", DAY, "--strict").code == 1

    deliver("b", 2), deliver("c", 2)
    assert states(gate.backfill(all=True, outdated=True)) == [("b", "released"), ("c", "released")]
    assert gate.verify(all=True, as_of=DAY, strict=True)


def test_outdated_never_gives_a_part_the_data_of_another(cli):
    gate = project(datasets={"a": {"suite": "own"}})
    deliver("us"), deliver("eu", -1)
    for part in ("us", "eu"):
        gate.run(f"in/{part}/{DAY}.csv", dataset="a", as_of=DAY, part=part)
    done = cli("backfill", "in/us/{as_of}.csv", "--dataset", "a", "--outdated")
    assert (done.code, "--part" in done.err) == (2, True)
    [again] = gate.backfill("in/{part}/{as_of}.csv", dataset="a", outdated=True)
    assert (again.part, again.state) == ("eu", "quarantined")


def test_outdated_releases_neither_a_broken_contract_nor_data_that_was_refused(cli):
    gate = project(datasets={name: dataset(name) for name in ("short", "revoked")})
    deliver("short"), deliver("revoked")
    gate.run(dataset="short", as_of=DAY, contract={"row_count": 5000})
    gate.revoke(gate.run(dataset="revoked", as_of=DAY).gate_id, "wrong")
    waiting = gate.run(csv("symbol,close / A,-1", "fix.csv"), dataset="revoked", as_of=DAY)
    mended = suite(rule("not_null", column="close"))
    again = gate.backfill(suite=mended, all=True, outdated=True)
    assert (states(again), again.exit_code) == ([("short", "blocked"), ("revoked", "blocked")], 1)
    assert gate.show(waiting.gate_id).state == "quarantined"
    assert cli("verify", "--all", "--as-of", DAY).out.count("BLOCKED") == 2
    deliver("revoked", 2)
    assert gate.backfill(dataset="revoked", outdated=True).may_flow


def test_check_counts_an_upstream_that_it_has_passed_and_outdated_names_a_revoked_dependant(cli):
    gate = project(datasets={"b": dataset("b", depends_on="a"), "a": dataset("a")})
    deliver("a", -1), deliver("b")
    assert [result.may_flow for result in dqgate.check(all=True, as_of=DAY)] == [False, False]
    deliver("a")
    assert dqgate.check(all=True, as_of=DAY).may_flow
    assert not dqgate.check(dataset="b", as_of=DAY).passed

    gate.revoke(gate.run(all=True, as_of=DAY).runs[0].gate_id, "wrong")
    assert [result.may_flow for result in dqgate.check(all=True, as_of=DAY)] == [True, False]
    assert f"b {DAY} is revoked with its upstream" in cli("backfill", "--all", "--outdated").err


def test_a_backfill_refuses_a_path_that_several_periods_share():
    gate = project(datasets={"a": {"suite": "own", "cadence": "every 15m"}})
    with pytest.raises(dqgate.UsageError, match="%H%M"):
        gate.backfill("in/{as_of:%Y-%m-%d/%H}.csv", dataset="a", start=DAY, end=DAY)


def test_a_relative_database_url_starts_at_the_project(monkeypatch):
    project(datasets={"a": {"data": "sqlite:///w.db", "table": "t", "suite": "own"}})
    Path("sub").mkdir()
    for path, close in (("w.db", -1), ("sub/w.db", 1)):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(f"CREATE TABLE t AS SELECT {close} AS close")
    monkeypatch.chdir("sub")
    assert dqgate.check(dataset="a")["close_positive"].outcome == "failed"


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize(
    ("data", "report"), [("in/{as_of}.json", "in/2026-02-11.json"), ("in", "in/report.json")]
)
def test_no_report_is_written_among_a_datasets_data(cli, command, data, report):
    project(datasets={"a": {"data": data, "suite": "own"}})
    write(f"in/{DAY}.json", '[{"symbol": "A", "close": 1}]')
    done = cli(command, "--dataset", "a", "--as-of", DAY, "--report", report)
    assert (done.code, "among the data of a" in done.err) == (2, True)
    assert cli(command, "--dataset", "a", "--as-of", DAY, "--report", "report.json").code == 0


def test_on_an_unexpected_date_one_part_makes_the_others_expected():
    gate = project(datasets={"a": dataset("{part}", parts=["us", "eu"], cadence="weekdays")})
    assert {one.state for one in gate.run(all=True, as_of=SATURDAY)} == {"passed over"}
    deliver("us", day=SATURDAY)
    assert [one.state for one in gate.run(all=True, as_of=SATURDAY)] == ["released", "error"]


def test_a_backfill_divides_one_file_by_its_filter():
    gate = project(datasets={"a": {"data": "all.csv", "where": "day = $as_of", "suite": "own"}})
    csv(f"day,symbol,close / 2026-02-11,A,-1 / {DAY},A,1", "all.csv")
    runs = gate.backfill(dataset="a", start="2026-02-11", end=DAY)
    assert [run.state for run in runs.values()] == ["quarantined", "released"]
