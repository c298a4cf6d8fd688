"""Real services on loopback: PostgreSQL, and a receiver of notices."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

import dqgate
from gating import Receiver, free_port
from support import program

PASSWORD = "ledger-pa55word"


@pytest.fixture(scope="session")
def postgres():
    """Returns a function that makes an empty database and gives its URL."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    programs = Path(program("initdb", *debian)).resolve().parent
    import psycopg

    folder, port = Path(tempfile.mkdtemp(prefix="dqgate-pg-")), free_port()
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    (folder / "password").write_text(PASSWORD)
    if user:
        shutil.chown(folder, user)

    def call(name, *arguments):
        command = [programs / name, "-D", folder / "data", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    call(
        "initdb", "-U", "dq", "-A", "password", "--pwfile", folder / "password", "-N", "-E", "UTF8"
    )
    settings = f"-p {port} -h 127.0.0.1 -k {folder} -F"
    call("pg_ctl", "start", "-w", "-l", folder / "log", "-o", settings)
    server = f"postgresql://dq:{PASSWORD}@127.0.0.1:{port}"

    def new_database():
        name = f"d{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    yield new_database
    call("pg_ctl", "stop", "-m", "immediate")
    shutil.rmtree(folder)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def new_ledger(request):
    """Returns a function that gives the URL of an empty ledger; None is the store's SQLite."""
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
