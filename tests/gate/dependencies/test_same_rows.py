"""What is bound to a table's rows holds however a rerun selects them, and for a copy of them."""

import sqlite3
from contextlib import closing

import pytest

from chains import CHECKS, deliver, pipeline, released
from gating import DAY, files_in
from support import rule, suite

JUMPS = suite(rule("change_from_previous", key="symbol", column="close", max_change=1))
RERUNS = [
    pytest.param({"suite": CHECKS, "where": "close IS NOT NULL"}, id="another filter"),
    pytest.param({"suite": JUMPS, "publish_to": "lake"}, id="a copy"),
]


@pytest.fixture
def gate():
    with closing(sqlite3.connect("shop.sqlite")) as connection:
        connection.executescript("CREATE TABLE t AS SELECT 'A' AS symbol, 9 AS close")
    features = {"data": "shop.sqlite", "table": "t", "depends_on": ["prices"]}
    return pipeline({"prices": {}, "features": features}, published=False)


def run_table(gate, **keywords):
    return gate.run(dataset="features", as_of=DAY, **keywords)


@pytest.mark.parametrize("rerun", RERUNS)
def test_the_rows_stay_stale_and_are_revoked_with_their_upstream(gate, rerun):
    prices = deliver(gate, "prices")
    run_table(gate, suite=CHECKS)
    deliver(gate, "prices", 2)
    assert run_table(gate, **rerun).stale
    gate.revoke(prices.gate_id, "wrong")
    assert (released(gate, "features"), files_in(f"lake/as_of_date={DAY}")) == (None, {})


@pytest.mark.parametrize("rerun", RERUNS)
def test_a_contract_clears_rows_that_were_revoked_with_their_upstream(gate, rerun):
    prices = deliver(gate, "prices")
    run_table(gate, suite=CHECKS)
    gate.revoke(prices.gate_id, "wrong")
    new = deliver(gate, "prices", 2)
    assert run_table(gate, **rerun).state == "quarantined"
    assert run_table(gate, contract={"upstream": [new.gate_id]}, **rerun).may_flow


def test_outdated_leaves_rejected_rows_alone_under_another_filter(gate):
    call = {"data": "shop.sqlite", "table": "t", "dataset": "own", "as_of": DAY}
    low = suite(rule("range", column="close", max=1))
    gate.reject(gate.run(suite=low, where="$as_of IS NOT NULL", **call).gate_id, "wrong")
    where = "$as_of > '2000-01-01'"
    assert gate.run(suite=low, where=where, **call).state == "quarantined"
    again = gate.backfill(
        "shop.sqlite", CHECKS, table="t", where=where, dataset="own", outdated=True
    )
    assert again.runs == []
