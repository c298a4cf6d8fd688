"""What a waiver covers, what it never does, and where it shows."""

import json
import shlex
import shutil
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest

import dqgate
from dqgate.gate.notify.channels import notice_lines
from dqgate.gate.runs import run as run_module
from excepting import POSITIVE, UNTIL, deliver, waive
from gating import DAY, project
from hourly import hourly, run_at
from secrecy import MARKED, PEOPLE, SECRETS, leaks
from support import csv, rule, suite, write

NEXT = "2026-02-13"


@pytest.fixture
def local():
    """A gate on SQLite, whose dataset has had one run."""
    gate = dqgate.Gate()
    deliver(gate, A=0)
    return gate


def test_it_covers_one_symbol_on_each_day_up_to_its_end_and_nothing_else(gate):
    first = deliver(gate, A=0)
    waiver = waive(gate, until="2026-02-14")
    assert (waiver.start, waiver.until, waiver.state) == (DAY, "2026-02-14", "in force")
    assert gate.show(first.gate_id).state == "quarantined"
    covered = [deliver(gate, day, A=0) for day in (DAY, NEXT, "2026-02-14")]
    for run in covered:
        [decision] = run.decisions
        assert (run.state, run.report.status, run.waiver_ids) == (
            "approved",
            "FAIL",
            [waiver.waiver_id],
        )
        assert (decision.by, decision.reason, decision.waiver_id) == (
            "ada",
            "halted",
            waiver.waiver_id,
        )
        assert gate.verify(run.to_dict()).gate_id == run.gate_id

    stricter = suite(rule("unique_key", key="symbol"), rule("close_positive", min=0.5))
    blocked = {
        "fails without those too": deliver(gate, NEXT, A=0, B=0),
        "No violation of close_positive is known": deliver(gate, NEXT, B=0),
        "ended on 2026-02-14": deliver(gate, "2026-02-15", A=0),
        "the check has changed": deliver(gate, NEXT, stricter, A=0),
        "covers close_positive, but not valid_values": deliver(gate, NEXT, A=0, B="abc"),
        "line 3 has more fields": deliver(gate, NEXT, A=0, B="1,2"),
        "close_positive": deliver(gate, "2026-02-11", A=0),
    }
    for why, run in blocked.items():
        assert (run.state, run.waiver_ids) == ("quarantined", []) and why in run.text(1000)

    ended = gate.revoke(waiver.waiver_id, "trading again", by="bob")
    assert (ended.state, ended.revoked_by) == ("revoked", "bob")
    assert list(ended.released) == [run.gate_id for run in covered]
    assert gate.verify(dataset="eod", as_of=DAY).gate_id == covered[0].gate_id
    assert deliver(gate, DAY, A=0).state == "quarantined"  # The approval is not inherited.


def test_a_new_description_or_another_check_does_not_end_it(local):
    waive(local)
    described = suite(
        rule("close_positive", options={"description": "new"}), rule("row_count", min=1)
    )
    assert deliver(local, NEXT, described, A=0).state == "approved"


@pytest.mark.parametrize(
    "changed",
    [
        suite(rule("close_positive", options={"tolerance": "1%"})),
        suite(rule("close_positive", options={"where": "symbol <> 'Z'"})),
        suite(rule("close_positive"), columns={"close": "integer"}),
        suite(rule("close_positive", min="$least"), vars={"least": 0.5}),
    ],
)
def test_it_lapses_with_its_checks_definition(local, cli, changed):
    waive(local)
    assert deliver(local, NEXT, changed, A=0).state == "quarantined"
    assert [waiver.state for waiver in local.waivers()] == ["lapsed"]
    assert "(lapsed, as the check has changed)" in cli("status").out


def test_it_is_granted_for_the_projects_suite_as_it_has_been_edited():
    gate = project(datasets={"eod": {"suite": "own"}})
    deliver(gate, checks=None, A=0)
    write("dq/suites/own.yaml", json.dumps(suite(rule("close_positive", min=0.5))))
    waive(gate)
    assert deliver(gate, checks=None, A=0).state == "approved"


@pytest.mark.parametrize("verb", ["reject", "revoke"])
def test_it_overrides_no_refusal_under_any_suite(gate, verb):
    first = deliver(gate, A=0)
    if verb == "revoke":
        gate.approve(first.gate_id, "fine")
    getattr(gate, verb)(first.gate_id, "wrong", by="bob")
    waive(gate)
    assert not deliver(gate, A=0).may_flow
    other = deliver(gate, checks=suite(*POSITIVE["checks"], rule("row_count", min=1)), A=0)
    assert (
        other.state == "quarantined"
        and f"bob has {verb.rstrip('e')}ed this data" in other.remarks[0]
    )
    assert deliver(gate, A=-1).state == "approved"


def test_a_waiver_that_is_revoked_during_the_run_releases_nothing(local, monkeypatch):
    waiver = waive(local)
    commit = run_module._StartedRun._commit

    def revoke_first(*arguments):
        dqgate.Gate().revoke(waiver.waiver_id, "no more")
        commit(*arguments)

    monkeypatch.setattr(run_module._StartedRun, "_commit", revoke_first)
    run = deliver(local, NEXT, A=0)
    assert run.state == "quarantined" and "revoked during the run" in run.remarks[0]


def test_a_ledger_from_a_backup_does_not_bring_a_waiver_back(local):
    waiver = waive(local)
    shutil.copy(".dqgate/ledger.sqlite", "backup")
    local.revoke(waiver.waiver_id, "no more", by="bob")
    shutil.copy("backup", ".dqgate/ledger.sqlite")
    assert deliver(local, NEXT, A=0).state == "quarantined"
    assert local.waivers() == []
    with pytest.raises(dqgate.UsageError, match="already revoked by bob"):
        local.revoke(waiver.waiver_id, "again", by="eve")


def test_approvers_apply_when_it_is_granted_and_at_each_run(cli):
    gate = project(datasets={"eod": {"approvers": ["ada"]}})
    deliver(gate, A=0)
    with pytest.raises(dqgate.UsageError, match="eve may not approve"):
        waive(gate, by="eve")
    waive(gate)
    gate = project(datasets={"eod": {"approvers": ["bob"]}})
    assert "ada is no longer among the approvers" in deliver(gate, A=0).remarks[0]
    Path("dqgate.yaml").unlink()
    with pytest.raises(dqgate.UsageError, match="eve may not approve"):
        waive(dqgate.Gate(), by="eve")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eod readable", "only valid_values"),
        ("eod not_empty", "only valid_values"),
        ("eod all_checks_ran", "only valid_values"),
        ("eod upstream_released", "only valid_values"),
        ("eod valid_values", "only in some rows"),
        ("eod close_postive", "Did you mean 'close_positive'"),
        ("eod row_count --where true", "takes no --where"),
        ("eod close_positive --where 'symbl = 1'", "Did you mean 'symbol'"),
        ("eod close_positive --where 'symbol IN (SELECT 1)'", "without a subquery"),
        ("eod close_positive --where ' '", "cannot be blank"),
        ("eod close_positive --from 2026-03-01", "is after --until"),
        ("eod close_positive --from 2026-02-12T09:00", "whole dates"),
        ("other close_positive", "has a dataset other"),
    ],
)
def test_what_cannot_be_waived(cli, arguments, message):
    gate = dqgate.Gate()
    deliver(gate, checks=suite(rule("close_positive"), rule("row_count", min=1)))
    code, _, err = cli("waive", *shlex.split(arguments), "--until", UNTIL, "--reason", "x")
    assert code == 2 and message in err
    assert gate.waivers(all=True) == []


def test_unreadable_values_are_waived_only_in_the_rows_that_it_names(local):
    waive(local, "valid_values")
    assert deliver(local, A="abc").state == "approved"
    assert deliver(local, A="abc", B="abc").state == "quarantined"


def test_a_column_that_only_the_waiver_reads_leaves_the_report_as_it_is():
    gate = dqgate.Gate()
    file = csv("symbol,close,volume / A,0,0 / B,1,many / C,1,7")
    before = gate.run(file, POSITIVE, dataset="eod", as_of=DAY)
    waive(gate, where="volume <= 0")
    after = gate.run(file, POSITIVE, dataset="eod", as_of=DAY)
    assert after.state == "approved"
    assert (after.report.checks, after.report.notes) == (before.report.checks, before.report.notes)


def test_a_query_with_a_limit_cannot_hide_a_second_symbol():
    gate = dqgate.Gate()
    checks = suite(rule("query", sql="SELECT * FROM data WHERE close <= 0 ORDER BY symbol LIMIT 1"))
    deliver(gate, checks=checks, A=0)
    waive(gate, "query")
    assert deliver(gate, checks=checks, A=0).state == "approved"
    assert deliver(gate, checks=checks, A=0, B=0).state == "quarantined"


@pytest.mark.parametrize("check", ["close_positive", "unique_key", "query"])
def test_it_covers_rows_of_a_database_table(place, check):
    query = rule("query", sql="SELECT symbol FROM data WHERE close <= 0")
    checks = suite(next(one for one in [*POSITIVE["checks"], query] if one["name"] == check))
    gate = dqgate.Gate()

    def state(name, bad):
        symbols = ["C", *bad, *bad]
        rows = {
            "symbol": symbols,
            "close": [1] + [0] * 2 * len(bad),
            "desk": [s.lower() for s in symbols],
        }
        return gate.run(place.put(rows, name), checks, dataset="eod", as_of=DAY).state

    assert state("first", "A") == "quarantined"
    waive(gate, check, "desk = 'a'")
    assert [state("second", "A"), state("third", "AB")] == ["approved", "quarantined"]


def test_a_waived_run_is_a_baseline_except_for_the_waived_check(gate):
    lost = rule("coverage_drop", "lost", {"severity": "CRITICAL"}, column="symbol", max_drop="10%")
    checks = suite(lost, rule("volume_change"))
    deliver(gate, "2026-02-11", checks)
    waive(gate, "lost", where=None, until=DAY)
    assert deliver(gate, DAY, checks, A="gone").state == "approved"
    report = deliver(gate, NEXT, checks, A="gone").report
    baselines = [
        report[name].details["baseline"]["as_of_date"] for name in ("lost", "volume_change")
    ]
    assert (report.status, baselines) == ("FAIL", ["2026-02-11", DAY])


def test_a_waived_run_says_so_wherever_it_shows(local, cli):
    code, out, _ = cli(
        "waive", "eod", "close_positive", "--until", UNTIL, "--reason", "<halt>", "--json"
    )
    waiver_id = json.loads(out)["waiver_id"]
    write("s.yaml", json.dumps(POSITIVE))
    day = ("--dataset", "eod", "--as-of", DAY)
    reports = [word for suffix in ("html", "md", "xml") for word in ("--report", f"r.{suffix}")]
    shown = [
        cli("run", "in/eod.csv", "--suite", "s.yaml", *day, *reports),
        cli("run", "in/eod.csv", "--suite", "s.yaml", *day, "--json"),
        cli("verify", *day),
        cli("verify", *day, "--json"),
        cli("status"),
        cli("status", "--json"),
    ]
    assert code == 0 and [(one.code, waiver_id in one.out) for one in shown] == [(0, True)] * 6
    assert "approved, waived" in shown[0].out
    assert all(waiver_id in Path(name).read_text() for name in ("r.html", "r.md"))
    assert "<halt>" not in Path("r.html").read_text()
    assert 'failures="0"' in (junit := Path("r.xml").read_text()) and "waived: " in junit


def test_status_lists_it_until_the_data_has_passed_its_end(local, cli):
    waiver = waive(local, until=NEXT)
    deliver(local, NEXT)
    assert f"waiver {waiver.waiver_id}  close_positive where symbol = 'A'" in cli("status").out
    assert [line.waivers for line in local.status()] == [[], [waiver]]
    deliver(local, "2026-02-16")
    assert waiver.waiver_id not in cli("status").out
    assert [one.state for one in local.waivers(all=True)] == ["expired"]


def notifying(receiver, **settings):
    hook = {"ops": {"webhook": receiver.url, "secret": "s"}}
    return project(notify=hook, datasets={"eod": settings})


@pytest.mark.parametrize(("cadence", "last"), [({"cadence": "weekdays"}, NEXT), ({}, "2026-02-16")])
def test_notices_go_out_at_the_start_and_with_the_last_run(receiver, cadence, last):
    gate = notifying(receiver, **cadence)
    deliver(gate, "2026-02-11")
    waiver = waive(gate, until="2026-02-15")  # a Sunday
    for day in (DAY, NEXT, NEXT):
        deliver(gate, day, A=0)
    deliver(gate, "2026-02-16")
    gate.revoke(waiver.waiver_id, "done")
    told = [(notice["event"], notice["as_of_date"]) for notice in receiver.notices]
    assert told == [("waiver.granted", None), ("waiver.ending", last), ("waiver.revoked", None)]
    assert receiver.notices[0].keys() == receiver.notices[1].keys()
    assert notice_lines(receiver.notices[0])[:4] == [
        f"eod: waiver {waiver.waiver_id} of close_positive is granted (waiver.granted)",
        "Owner: not set",
        "Covers: rows where symbol = 'A', from 2026-02-11 to 2026-02-15",
        "Granted by ada: halted",
    ]


def test_of_periods_the_last_one_sends_the_notice(receiver):
    gate = hourly(notify={"ops": {"webhook": receiver.url, "secret": "s"}})
    run_at(gate, "00:00")
    waive(gate, where=None, until=DAY)
    assert [run_at(gate, time, -1).state for time in ("22:00", "23:00")] == ["approved"] * 2
    assert [notice.get("as_of_time") for notice in receiver.notices] == [None, f"{DAY}T23:00:00Z"]


def test_a_sensitive_value_in_its_condition_is_never_shown(receiver, cli):
    gate = notifying(receiver)
    checks = suite(rule("unique_key", key="ssn"), rule("range", column="id", min=2), columns=MARKED)
    runs = [gate.run(csv(PEOPLE), checks, dataset="eod", as_of=f"2026-02-1{n}") for n in range(3)]
    granted = cli(
        "waive", "eod", "range", "--where", f"ssn = {SECRETS[0]}", "--until", DAY, "--reason", "x"
    )
    waived = gate.run(csv(PEOPLE), checks, dataset="eod", as_of=DAY)
    [waiver] = gate.waivers()
    assert (waived.state, waiver.where) == ("approved", "***")
    assert "waive it" not in runs[-1].commands
    audit = cli("audit", "--from", DAY, "--to", DAY)
    ended = cli("revoke", waiver.waiver_id, "--reason", "x", "--json")
    assert not leaks(granted, waived, cli("status", "--json"), audit, ended, receiver.notices)


def daily(gate, bad_by_day, checks):
    """Runs a file for each day, in which those symbols have a close of 0. Returns the last run."""
    for number, bad in enumerate(bad_by_day):
        day = date(2026, 2, 10) + timedelta(number)
        rows = [f"{name},{day},{int(name not in bad)}" for name in ("A", "B", "O'N $x")]
        file = csv(" / ".join(["symbol,date,close", *rows]))
        run = gate.run(file, checks, dataset="eod", as_of=day)
    return run


KEYED = suite(rule("unique_key", key=["symbol", "date"]), rule("close_positive"))


@pytest.mark.parametrize("checks", [KEYED, suite(rule("close_positive"))])
@pytest.mark.parametrize("bad", [["A"], ["A", "O'N $x"]])
def test_the_same_rows_three_times_in_a_row_offer_a_command_that_works(cli, checks, bad):
    gate = dqgate.Gate()
    offer = daily(gate, [bad] * 3, checks).commands["waive it"]
    assert cli(*shlex.split(offer.replace("DATE", UNTIL))[1:]).code == 0
    assert daily(gate, [[], [], bad], checks).state == "approved"
    assert daily(gate, [[], [], [*bad, "B"]], checks).state == "quarantined"


@pytest.mark.parametrize(
    "bad_by_day", [["A", "A"], ["A", "B", "A"], ["A", "", "A"], ["A", "A", "AB"]]
)
def test_other_failures_offer_none(bad_by_day):
    assert list(daily(dqgate.Gate(), bad_by_day, KEYED).commands) == ["bad rows", "release"]


def test_an_unreadable_value_is_not_taken_for_a_missing_one(local):
    checks = POSITIVE | {"columns": {"lot": "integer"}}
    checks["checks"] = [*checks["checks"], rule("valid_values", options={"tolerance": 1})]

    def run(lot):
        return local.run(
            csv(f"symbol,close,lot / A,0,{lot} / B,1,1"), checks, dataset="eod", as_of=DAY
        )

    run("1")
    waive(local, where="lot IS NULL")
    assert [run(lot).state for lot in ("", "abc")] == ["approved", "quarantined"]


def test_waivers_that_cover_nothing_today_are_not_mentioned(local):
    ids = [waive(local, where=f"symbol = '{symbol}'").waiver_id for symbol in "ABCD"]
    run = deliver(local, B=0)
    assert (run.waiver_ids, len(run.remarks)) == ([ids[1]], 1)


def test_a_start_at_a_rerun_of_an_old_date_is_pointed_out(local, caplog):
    deliver(local, "2025-01-06")
    assert waive(local).start == "2025-01-06"
    assert "starts on 2025-01-06, the date that was run last" in caplog.text


def test_suggest_learns_nothing_from_a_waived_run(gate, cli):
    deliver(gate, A=0)
    waive(gate)
    assert deliver(gate, A=0).may_flow
    assert "no released partition" in cli("suggest", "--dataset", "eod").err


def test_a_guard_can_be_waived_by_a_process_that_has_checked_nothing():
    write("s.yaml", json.dumps(POSITIVE))
    project(datasets={"eod": {"suite": "s.yaml"}})
    call = f"'eod', 'valid_values', where='true', start='{DAY}', until='{DAY}', reason='known'"
    subprocess.run(
        [sys.executable, "-c", f"import dqgate; dqgate.Gate().waive({call})"], check=True
    )
    assert [waiver.check for waiver in dqgate.Gate().waivers(all=True)] == ["valid_values"]
