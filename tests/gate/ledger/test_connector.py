"""When a ledger keeps a connection, and that ledgers which share an engine stay apart."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dqgate.errors import RunError
from dqgate.gate.ledger import connector
from dqgate.gate.ledger.connection import Ledger


def ask(ledger, sql, write=False):
    with ledger.connection(write) as connection:
        result = connection.exec_driver_sql(sql)
        return result.scalar() if result.returns_rows else None


def backend(ledger):
    return ask(ledger, "SELECT pg_backend_pid()")


def ends(ledger, process):
    """Whether the server's process for a connection is gone within five seconds."""
    for _ in range(100):
        if not ask(ledger, f"SELECT count(*) FROM pg_stat_activity WHERE pid = {process}"):
            return True
        time.sleep(0.05)
    return False


@pytest.fixture
def server(postgres):
    return Ledger(postgres())


def test_each_sqlite_ledger_has_its_own_file():
    names = ["a.sqlite", "b.sqlite"]
    ledgers = [Ledger(Path(name).absolute()) for name in names]
    sql = "SELECT file FROM pragma_database_list"
    with ThreadPoolExecutor(4) as threads:
        files = threads.map(lambda ledger: Path(ask(ledger, sql)).name, ledgers * 10)
    assert list(files) == names * 10


@pytest.mark.slow
def test_a_connection_is_kept_for_one_thread_until_the_outermost_block_ends(server):
    assert backend(server) != backend(server)
    with server.keeping_connection():
        with server.keeping_connection():
            kept = backend(server)
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(backend, server).result() != kept
        assert backend(server) == kept
        with server.connection(write=False):
            assert backend(server) != kept  # A transaction within another needs its own.
    assert ends(server, kept)


@pytest.mark.slow
def test_a_kept_connection_that_is_lost_or_old_is_replaced(server, monkeypatch):
    with server.keeping_connection():
        lost = backend(server)
        with ThreadPoolExecutor(1) as thread:
            thread.submit(ask, server, f"SELECT pg_terminate_backend({lost})").result()
            assert thread.submit(ends, server, lost).result()
        old = backend(server)
        monkeypatch.setattr(connector, "_MOST_IDLE_SECONDS", -1)
        assert len({lost, old, backend(server)}) == 3


@pytest.mark.slow
def test_a_transaction_leaves_nothing_on_a_kept_connection(server):
    with server.keeping_connection():
        ask(server, "CREATE TABLE notes (n integer)", write=True)
        assert ask(server, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == 0
        with pytest.raises(RunError, match="read-only"):
            ask(server, "INSERT INTO notes VALUES (1)")
        with pytest.raises(ZeroDivisionError), server.connection(write=True) as connection:
            connection.exec_driver_sql("INSERT INTO notes VALUES (2)")
            raise ZeroDivisionError
        assert ask(server, "SELECT count(*) FROM notes") == 0
        ask(server, "INSERT INTO notes VALUES (3)", write=True)
    assert ask(server, "SELECT sum(n) FROM notes") == 3
