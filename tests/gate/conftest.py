"""Each kind of ledger, and a receiver of notices on loopback."""

import pytest

import dqgate
from gating import Receiver


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def new_ledger(request):
    """Returns a function that gives the URL of an empty ledger; None is the store's SQLite."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return lambda copy_of=None: None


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
