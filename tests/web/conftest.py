import json
import os
import shutil
from datetime import timedelta

import pytest

import dqgate
from browsing import chromium, page  # noqa: F401
from reviewing import BAD_DAY, PROJECT, SUITE, TODAY, batch, opened, signed_in
from support import write


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Of the last days of `orders`: two pass, one is missing, one warns and one fails."""
    folder = tmp_path_factory.mktemp("review")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in [name for name in os.environ if name.startswith("DQGATE_")]:
            patch.delenv(name)
        write("own.yaml", json.dumps(SUITE))
        write("dqgate.yaml", json.dumps(PROJECT))
        gate = dqgate.Gate()
        for age, size in ((6, 240), (5, 240), (3, 200)):
            gate.run(batch(size=size), dataset="orders", as_of=TODAY - timedelta(age))
        bad = gate.run(batch(bad=True), dataset="orders", as_of=BAD_DAY)
    return folder, bad.gate_id


@pytest.fixture
def gate_id(recorded, tmp_path, monkeypatch):
    """Of the quarantined run, in a copy of the project that is the test's own."""
    shutil.copytree(recorded[0], tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    return recorded[1]


@pytest.fixture
def client(gate_id):
    with signed_in() as made:
        yield made


@pytest.fixture
def url(gate_id, page):  # noqa: F811
    with opened(page) as address:
        yield address
