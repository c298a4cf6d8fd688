"""Formats, buckets, and secrets in URLs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import dqgate
from dqgate.gate.ledger import tables
from gating import DAY, batch, current, files_in, free_port, run


def test_a_newer_ledger_is_refused(cli, gate):
    run(gate)
    with gate._service.context.ledger.connection(write=True) as connection:
        connection.exec_driver_sql(f"UPDATE {tables.VERSION_TABLE} SET version_num = '99'")
    partition = "--dataset", "eod", "--as-of", DAY
    for words in (
        ["status"],
        ["verify", *partition],
        ["run", batch(), "--suite", "macro", *partition],
    ):
        finished = cli(*words)
        assert (finished.code, "Upgrade dqgate" in finished.err) == (2, True)


def test_a_gate_that_is_open_sees_a_newer_ledger_too(gate):
    run(gate)
    with gate._service.context.ledger.connection(write=True) as connection:
        connection.exec_driver_sql(f"UPDATE {tables.VERSION_TABLE} SET version_num = '99'")
    with pytest.raises(dqgate.UsageError, match="newer"):
        gate.require("eod", DAY)


def test_a_store_refuses_a_second_ledger():
    run(dqgate.Gate(ledger="sqlite:///team.db"))
    with pytest.raises(dqgate.UsageError, match="another ledger"):
        run(dqgate.Gate())


def test_a_damaged_ledger_gives_no_verdict(cli):
    run(dqgate.Gate())
    Path(".dqgate/ledger.sqlite").write_text("not a database" * 99)
    assert cli("verify", "--dataset", "eod", "--as-of", DAY).code == 3


@pytest.mark.parametrize(
    ("flag", "url", "code"),
    [
        ("--ledger", "mysql://dq:s3cret@127.0.0.1/db", 2),
        ("--ledger", "postgresql://dq:p@s3cret@127.0.0.1/db", 2),
        ("--ledger", "host=127.0.0.1 password=s3cret", 2),
        pytest.param(
            "--ledger", "postgresql://dq:s3cret@127.0.0.1:{}/db", 3, marks=pytest.mark.slow
        ),
        ("--store", "s3://key:s3cret@bucket/store", 2),
        ("--publish-to", "s3://bucket/lake?token=s3cret", 2),
    ],
)
def test_credentials_in_a_wrong_url_are_not_shown(cli, flag, url, code):
    arguments = batch(), "--suite", "macro", "--dataset", "eod", "--as-of", DAY
    finished = cli("run", *arguments, flag, url.format(free_port()))
    assert (finished.code, "s3cret" in finished.out + finished.err) == (code, False)


@pytest.mark.slow
def test_the_ledgers_password_is_stored_and_shown_nowhere(cli, postgres):
    url = postgres()
    arguments = (
        batch(-1),
        "--suite",
        "eod_prices",
        "--dataset",
        "eod",
        "--as-of",
        DAY,
        "--ledger",
        url,
    )
    shown = "".join(cli("run", *arguments)[1:] + cli("status", "--ledger", url)[1:])
    with dqgate.Gate(ledger=url)._service.context.ledger.connection(write=False) as connection:
        rows = [connection.execute(table.select()).all() for table in tables.metadata.sorted_tables]
    assert "quarantined" in shown
    assert "pa55word" not in shown + str(rows) + str(files_in(".dqgate")) + repr(
        dqgate.Gate(ledger=url)
    )


@pytest.mark.long
def test_a_store_and_a_target_in_a_bucket(cli, bucket, new_ledger, monkeypatch):
    files, url = bucket
    monkeypatch.setenv("DQGATE_STORE", f"{url}/store")
    assert "needs --ledger" in cli("status").err
    monkeypatch.setenv("DQGATE_LEDGER", new_ledger() or "sqlite:///ledger.sqlite")
    gate, published = dqgate.Gate(), f"{url}/lake/as_of_date={DAY}/prices.csv"
    first, failed = (run(gate, close, publish_to=f"{url}/lake") for close in (1, -1))
    assert (
        files.cat_file(published)
        == files.cat_file(gate.require("eod", DAY))
        == batch().read_bytes()
    )
    assert "S0,-1" in cli("rows", failed.gate_id).out
    gate.approve(failed.gate_id, "real")
    assert files.cat_file(published) == batch(-1).read_bytes()
    assert (gate.prune("0d"), files.find(f"{url}/store/snapshots")) == ([first.gate_id], [])
    assert json.loads(cli("verify", failed.contract_uri, "--json").out)["may_flow"]
    files.pipe_file(failed.contract["dq_report_uri"], b"{}")
    assert current(gate) is None
    with pytest.raises(dqgate.RunError):
        run(dqgate.Gate(store="s3://no-such-bucket/store"))


@pytest.mark.long
def test_a_gate_on_a_bucket_survives_a_fork(bucket):
    # In a process of its own, since this one has other tests' threads.
    script = """
import os, sys, dqgate
store = dqgate.Gate(sys.argv[1], "sqlite:///ledger.sqlite")._service.context.store
store.mark("parent")
if not os.fork():
    store.mark("child")
    os._exit(0)
os.wait()
"""
    files, url = bucket
    subprocess.run([sys.executable, "-c", script, url], check=True, timeout=60)
    assert files.exists(f"{url}/child")


@pytest.mark.slow
def test_the_ledger_leaves_no_prepared_statement_for_a_pooler_to_pass_on(postgres):
    with dqgate.Gate(ledger=postgres())._service.context.ledger.connection(
        write=True
    ) as connection:
        count = "SELECT count(*) FROM pg_prepared_statements"
        assert {connection.exec_driver_sql(count).scalar() for _ in range(10)} == {0}
