"""`dqgate init` keeps summaries of the partitions that it has learned from."""

import json
import shlex
from datetime import date
from pathlib import Path

import pytest

import dqgate
from dqgate.authoring.new_dataset import summaries
from dqgate.gate.runs.history import LedgerHistory
from gating import files_in, free_port
from support import csv, write

SECRET = "SECRET77"


def orders(day, rows=30):
    lines = [f"{100 * day + n},2026-03-{day:02},{n % 7}.5,{SECRET}" for n in range(rows)]
    return " / ".join(["id,day,amount,ssn", *lines])


def monitor_history(gate, dataset="orders"):
    checks = dqgate.Suite.load(f"dq/suites/{dataset}.yaml").checks
    [monitor] = [check for check in checks if check.type == "monitor"]
    history = LedgerHistory(gate._service.context, dataset, "")
    return [one.past for one in history.earlier(monitor, date(2026, 4, 1))]


@pytest.mark.slow
def test_monitoring_works_on_the_first_run(cli):
    for day in range(1, 15):
        csv(orders(day), f"orders/2026-03-{day:02}.csv")
    done = cli("init", "orders", "--sensitive", "ssn", "--store", "my store")
    assert "kept a summary of 14 partitions" in done.out
    assert not Path(".dqgate").exists()
    assert not any(SECRET.encode() in content for content in files_in("my store").values())

    gate = dqgate.Gate("my store")
    kept = monitor_history(gate)
    assert [past.as_of.day for past in kept] == list(range(14, 0, -1))
    csv(orders(15, rows=3), "orders/2026-03-15.csv")
    report = dqgate.check(dataset="orders", as_of="2026-03-15", store="my store")
    assert report["monitor"].outcome == "failed"
    # A run of the newest partition stores just what `init` has kept of it.
    assert cli(*shlex.split(done.out.splitlines()[-1])[1:]).code == 0
    assert len(gate.status("orders")) == 1
    assert [past.memory for past in monitor_history(gate)] == [past.memory for past in kept]


@pytest.mark.slow
def test_the_days_of_one_table_are_kept_as_its_flags_read_them(cli):
    rows = [orders(day).partition(" / ")[2] for day in (1, 2)]
    data = csv(" / ".join(["id,day,betrag,ssn", *rows]), "orders.csv")
    flags = ["--partition-column", "day", "--where", "amount > 1", "--column", "amount=betrag"]
    assert json.loads(cli("init", data, *flags, "--json").out)["summaries"] == 2
    gate = dqgate.Gate()
    kept = monitor_history(gate)
    gate.run(dataset="orders", as_of="2026-03-02")
    assert [past.memory for past in monitor_history(gate)] == [past.memory for past in kept]


def test_an_empty_partition_has_no_summary_and_the_ledger_can_still_be_chosen(cli):
    files = [csv(orders(1), "orders/a.csv"), csv(orders(2, rows=0), "orders/b.csv")]
    assert "summary of 1 partition," in cli("init", *files, "--dataset", "orders").out
    assert [past.as_of for past in monitor_history(dqgate.Gate())] == [None]
    elsewhere = dqgate.Gate(ledger="sqlite:///other.sqlite")
    assert elsewhere.run(files[0], dataset="orders", as_of="2026-03-01").may_flow


@pytest.mark.parametrize("trouble", ["store", "ledger", "data"])
def test_the_dataset_is_added_even_if_no_summary_can_be_kept(cli, monkeypatch, trouble):
    def time_out(*_):
        raise dqgate.RunError("the time is up")

    flags = []
    if trouble == "store":
        write(".dqgate", "a file")
    elif trouble == "ledger":
        pytest.importorskip("psycopg")  # Without the driver, the URL is refused at once.
        flags = ["--ledger", f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db"]
    else:
        monkeypatch.setattr(summaries, "evaluate", time_out)
    done = cli("init", csv(orders(1), "orders.csv"), *flags, "--json")
    assert (done.code, json.loads(done.out)["summaries"]) == (0, 0)
    assert "no summary was kept" in done.err and "hunter2" not in done.out + done.err
    assert Path("dq/suites/orders.yaml").exists()


def test_a_wrong_ledger_is_refused_before_anything_is_written(cli):
    done = cli("init", csv(orders(1), "orders.csv"), "--ledger", "nonsense")
    assert (done.code, list(files_in("."))) == (2, ["orders.csv"])
