"""Each kind of ledger, and a receiver of notices on loopback."""

import pytest

import dqgate
from gating import Receiver
from support import left_to_ci


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def new_ledger(request):
    """Returns a function that gives the URL of an empty ledger; None is the store's SQLite."""
    # One short file stays on PostgreSQL, so that `make test` still tries that ledger.
    left_to_ci(request.param == "postgres" and request.path.name != "test_stores.py")
    return request.getfixturevalue("postgres") if request.param == "postgres" else lambda: None


@pytest.fixture
def ledger(new_ledger, monkeypatch):
    if url := new_ledger():
        monkeypatch.setenv("DQGATE_LEDGER", url)
    return url


@pytest.fixture
def gate(ledger):
    return dqgate.Gate()


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with Receiver() as server:
        yield server
