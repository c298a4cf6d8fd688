"""A run needs no more of a target than `PublishTarget`: here is one that is no folder."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

import dqgate
from dqgate.gate import service
from dqgate.gate.evidence.files import Evidence
from gating import run


class TableTarget:
    """Publishes the lines of a batch as the rows of an SQLite table."""

    key = uri = "table"
    local_folder = None

    def __init__(self):
        self.calls = []
        self.is_broken = False

    def lines(self):
        with closing(sqlite3.connect("target.db")) as database:
            return [line for (line,) in database.execute("SELECT line FROM published")]

    def opened(self, context, _location):
        self.context = context
        return self

    def require_attached(self, partition):
        self.calls.append("require_attached")

    def require_suitable(self, job, partition):
        self.calls.append("require_suitable")

    def require_no_foreign_data(self, partition, quick=False):
        self.calls.append("require_no_foreign_data")

    def warn_if_missing(self, dataset):
        self.calls.append("warn_if_missing")

    def claim(self, transaction, partition):
        self.calls.append("claim")

    @contextmanager
    def stage(self, record):
        self.calls.append("stage")
        if self.is_broken:
            raise dqgate.RunError("the database is down")
        data = Evidence(self.context.store, record).data(Path("scratch"))
        lines = data.at(data.files[0]).read_text().splitlines()[1:]

        def publish():
            self.calls.append(f"publish {self.context.ledger.run(record.gate_id).state}")
            with closing(sqlite3.connect("target.db")) as database, database:
                database.execute("CREATE TABLE published (line)")
                database.executemany("INSERT INTO published VALUES (?)", zip(lines))
            with self.context.ledger.writing() as transaction:
                transaction.partitions.set_publication(
                    record.partition, target_lags=False, published=True
                )

        yield SimpleNamespace(publish=publish)


@pytest.fixture
def target(monkeypatch):
    target = TableTarget()
    monkeypatch.setattr(service, "target_at", target.opened)
    return target


def test_data_is_staged_before_the_commit_and_published_after_it(target):
    run(dqgate.Gate(), close=7, symbols=2, publish_to="table")
    assert target.lines() == ["S0,7", "S1,1"]
    assert target.calls[-4:] == ["stage", "require_no_foreign_data", "claim", "publish released"]


def test_quarantined_data_is_not_staged(target):
    assert run(dqgate.Gate(), close=-1, publish_to="table").state == "quarantined"
    assert "stage" not in target.calls


def test_a_target_that_cannot_stage_releases_nothing(target):
    target.is_broken = True
    with pytest.raises(dqgate.RunError, match="down"):
        run(dqgate.Gate(), publish_to="table")
    assert dqgate.Gate().status() == []
