"""The stores that each released format has left on users' disks, on both kinds of ledger."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Integer, MetaData, create_engine, select
from sqlalchemy.pool import NullPool

import dqgate
from dqgate.gate.ledger import schema, tables
from dqgate.gate.ledger.queries.base import HAS_STALE_CAUSES
from excepting import hold
from gating import DAY, path_of
from learning import deliver, earlier
from support import ROOT

STORES = ROOT / "tests/stores"
LEDGER = Path(".dqgate/ledger.sqlite")


def rows_of(connection, described):
    """Returns the rows of each described table, in the order of its key."""
    return {
        table.name: connection.execute(select(table).order_by(*table.primary_key)).mappings().all()
        for table in described.sorted_tables
    }


def read_sqlite(path):
    """Returns a ledger's tables and rows, without dqgate."""
    with create_engine(f"sqlite:///{path}", poolclass=NullPool).connect() as connection:
        described = MetaData()
        described.reflect(connection)
        return described, rows_of(connection, described)


def move_to_postgres(url):
    """Gives PostgreSQL the tables of the SQLite ledger's own format, and its rows."""
    described, rows = read_sqlite(LEDGER)
    LEDGER.unlink()
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)
    with engine.begin() as connection:
        schema.migrate(connection, rows.pop(tables.VERSION_TABLE)[0]["version_num"])
        connection.execute(tables.identity.delete())
        for name in filter(rows.get, rows):
            table = described.tables[name]
            connection.execute(table.insert(), [dict(row) for row in rows[name]])
            if "number" in table.c and isinstance(table.c.number.type, Integer):
                counter = f"pg_get_serial_sequence('{name}', 'number')"
                connection.exec_driver_sql(f"SELECT setval({counter}, max(number)) FROM {name}")


@pytest.fixture
def open_store(ledger):
    def opened(name):
        shutil.copytree(STORES / name, ".dqgate")
        if ledger:
            move_to_postgres(ledger)
        return dqgate.Gate()

    return opened


@pytest.mark.parametrize(
    "name", ["format_1", "format_1_published/store", "format_2", "format_3/store", "format_4"]
)
def test_a_migration_builds_todays_tables_and_keeps_every_value(open_store, name):
    gate = open_store(name)
    described, before = read_sqlite(STORES / name / LEDGER.name)
    with gate._service.context.ledger.connection(write=False) as connection:
        options = {"version_table": tables.VERSION_TABLE}
        migrated = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(migrated, tables.metadata) == []
        after = rows_of(connection, described)
        runs = connection.execute(select(tables.runs)).all()
    assert after == before | {tables.VERSION_TABLE: [{"version_num": tables.REVISION}]}
    assert runs
    for run in runs:
        if name.startswith(("format_1", "format_2")):
            assert (run.waived, run.remarks, run.rows_held) == ([], [], None)
        if name.startswith("format_1"):
            assert (run.template_hash, run.upstream, run.stale_causes) == (run.suite_hash, [], [])


def test_the_store_of_format_1_opens_whole(cli, open_store):
    """Never rebuild this fixture: it is what users have on their disks."""
    gate = open_store("format_1")
    lines = gate.status("prices")
    found = [(line.as_of_date[-2:], line.quality_status, line.state) for line in lines]
    assert found == [
        ("09", "PASS", "revoked"),
        ("10", "PASS", "released"),
        ("11", "WARN", "released"),
        ("12", "FAIL", "approved"),
        ("13", "FAIL", "quarantined"),
    ]
    runs = [gate.show(line.gate_id) for line in lines]
    assert runs[3].decisions[0].reason == "CRUD did close below zero"
    assert [gate.verify(made.contract).gate_id for made in runs[1:4]] == [
        r.gate_id for r in runs[1:4]
    ]
    assert "CRUD" in cli("rows", runs[3].gate_id).out
    assert gate.approve(runs[4].gate_id, "a later release decides").may_flow
    few = [{"symbol": "ACME", "date": "2026-02-16", "open": 1, "high": 1, "low": 1, "close": 1}]
    later = gate.run(few, "eod_prices", dataset="prices", as_of="2026-02-16")
    assert later.report["coverage_drop"].details["baseline_value"] == 8
    assert "5 queued for tickets" in gate.notify()[1][0]
    assert pq.read_table(path_of(gate.require("ids", DAY, part="09:00")))["id"].to_pylist() == [
        1,
        2,
    ]


def test_the_store_of_format_2_opens_whole(open_store):
    """Never rebuild this fixture. Its features are built on two periods of prices each day."""
    gate = open_store("format_2")
    runs = [gate.show(line.gate_id) for line in gate.status("features")]
    found = [(run.report.as_of_date[-2:], run.state, run.stale) for run in runs]
    assert found == [("10", "revoked", False), ("11", "released", True), ("12", "released", False)]
    assert gate.verify(runs[2].contract).gate_id == runs[2].gate_id
    assert not gate.approve(runs[1].gate_id, "a later release decides").stale
    upstream = runs[2].contract["upstream"][1]
    assert upstream["as_of_time"].startswith(f"{DAY}T12:00")
    assert list(gate.revoke(upstream["gate_id"], "wrong").revoked_dependants) == [runs[2].gate_id]


def test_the_store_of_format_3_opens_whole(cli, open_store):
    """Never rebuild this fixture. A is waived on the 11th and 12th, and B is held on the 12th."""
    shutil.copytree(STORES / "format_3/lake", "lake")
    gate = open_store("format_3/store")
    ended, waiver = gate.waivers(all=True)
    assert (ended.state, waiver.state, len(waiver.released)) == ("revoked", "in force", 2)
    line = gate.status()[-1]
    assert (line.state, line.rows_held, line.held_state) == ("approved", 1, "held")
    assert cli("rows", line.gate_id).out.splitlines()[1:] == ["B,1000,jump,1"]
    assert gate.audit(start="2026-02-01", end="2026-02-28").faults == []
    # The waiver's hash still fits its check, and B is still compared with its published value.
    checks = next(Path(".dqgate/runs").rglob("suite.yaml"))
    later = hold(gate, "2026-02-13", checks, A=0, B=1000)
    assert (later.waiver_ids, later.rows_held) == ([waiver.waiver_id], 1)
    assert gate.approve(line.held_gate_id, "a later release decides").may_flow


def test_the_store_of_format_4_opens_whole(open_store):
    """Never rebuild this fixture. It has summaries of about 100 until 12 March, and two alarms."""
    gate = open_store("format_4")
    runs = [gate.show(line.gate_id) for line in gate.status("d")]
    assert [one.reason for run in runs for one in run.acceptances] == ["a sale", "a new shop"]
    assert gate.audit(start="2026-03-01", end="2026-03-31").faults == []
    accepted = [one.past.accepted for one in earlier(gate, 15)]
    assert accepted == ["new normal", "once", *[None] * 12]
    assert [deliver(gate, 15, value).report.status for value in (201, 100)] == ["PASS", "WARN"]


def test_the_store_of_format_5_opens_whole(open_store):
    """Never rebuild this fixture. Its `sums` is built on prices that were replaced."""
    gate = open_store("format_5")
    assert [(line.dataset_id, line.stale) for line in gate.status()] == [
        ("prices", False),
        ("sums", True),
    ]
    assert gate.audit(start=DAY, end=DAY).faults == []


def test_a_migrated_ledger_finds_its_stale_runs_by_an_index(open_store, ledger):
    query = select(tables.runs.c.dataset).where(HAS_STALE_CAUSES)
    with open_store("format_4")._service.context.ledger.connection(write=False) as connection:
        if ledger:  # PostgreSQL would read so small a table whole.
            connection.exec_driver_sql("SET LOCAL enable_seqscan = off")
        explain = "EXPLAIN" if ledger else "EXPLAIN QUERY PLAN"
        plan = connection.exec_driver_sql(f"{explain} {query.compile(connection)}").all()
    assert "dqgate_runs_stale" in str(plan)


def test_a_reader_who_cannot_upgrade_the_ledger_is_told_what_to_do(cli):
    shutil.copytree(STORES / "format_1", ".dqgate")
    # File modes do not stop root. SQLite only reads a file whose write version is above 2.
    with LEDGER.open("r+b") as file:
        file.seek(18)
        file.write(b"\x03")
    finished = cli("verify", "--dataset", "prices", "--as-of", DAY)
    assert finished.code == 3
    assert "older format" in finished.err
    assert "`dqgate status` once as a user who may write" in finished.err
    with closing(sqlite3.connect(LEDGER)) as connection:
        assert connection.execute(f"SELECT * FROM {tables.VERSION_TABLE}").fetchall() == [("1",)]
