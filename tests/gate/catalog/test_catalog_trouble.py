"""A catalog in trouble changes no verdict, loses no update and leaks no token."""

import json
import logging
import threading
import time

import pytest
from stand_in_catalog import TABLE, TOKEN, label

from dqgate.gate.ledger.queries.messages import OutboxQueries
from gating import DAY, batch, files_in, free_port, run

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("catalog")]
PAGE = f"<html>Sign in, Bearer {TOKEN}</html>"
ANSWERS = {
    **{str(s): (s, {"code": s, "message": f"Bearer {TOKEN}"}) for s in (401, 404, 412, 429, 500)},
    "page": (200, PAGE),
    "page 404": (404, PAGE),
    "redirect": (302, ""),
    "text": (200, "OK"),
    "other JSON": (200, {}),
}
EVERYTHING = {"require": ["owner", "purpose", "classification", "retention"]}


def command(cli, close):
    return cli("run", batch(close), "--suite", "own", "--dataset", "eod", "--as-of", DAY)


def answering(trouble, method=None):
    return lambda asked, _: ANSWERS.get(trouble) if method in (None, asked) else None


@pytest.fixture
def hang():
    """Keeps a request waiting until the test ends, and then refuses it."""
    over = threading.Event()
    yield lambda *_: over.wait(30) and (503, "")
    over.set()


def test_every_kind_of_trouble(catalog, configure, cli, caplog, hang):
    """One after another on one ledger, each with a verdict, and then the catalog is back."""
    caplog.set_level(logging.DEBUG)
    troubles = [("429", "PUT"), ("412", "PATCH"), ("404", "POST"), ("page", "POST")]
    troubles += [("down", None), ("slow", None), ("401", None)]
    done = []
    for count, (trouble, method) in enumerate(troubles, 1):
        configure(timeout=0.1 if trouble == "slow" else 10)
        if trouble == "down":
            configure(url=f"http://127.0.0.1:{free_port()}")
        catalog.before = hang if trouble == "slow" else answering(trouble, method)
        fails = count % 2
        done += [command(cli, -count if fails else count), cli("catalog", "sync")]
        assert [one.code for one in done[-2:]] == [fails, 3], trouble
        assert "1 queued for catalog:eod" in done[-1].err
        seen = f"{done}{caplog.text}{files_in('.')}"
        assert [piece for piece in TOKEN.split(".") if piece in seen] == [], trouble

        catalog.before = lambda *_: None
        assert configure().sync_catalog() == (1, []), trouble
        assert catalog.shown() == (("FAIL", ["DQ.FAIL"]) if fails else ("PASS", []))
        assert catalog.statuses("close_positive") == (["Failed", "Success"] * count)[:count]
    assert json.loads(cli("catalog", "sync", "--json").out) == {"sent": 0, "waiting": []}


def test_no_strange_answer_counts_as_delivered(catalog, configure):
    gate, catalog.before = configure(), answering("500")
    run(gate)
    for catalog.before in map(answering, ANSWERS):
        sent, (waiting,) = gate.sync_catalog(skip_refused=True)
        assert sent == 0 and [piece for piece in TOKEN.split(".") if piece in waiting] == []


@pytest.mark.parametrize(("token", "fault"), [("", "CATALOG_TOKEN"), ("top\nsecret", "character")])
def test_a_token_that_cannot_be_used(catalog, configure, monkeypatch, token, fault):
    monkeypatch.setenv("CATALOG_TOKEN", token)
    gate = configure()
    assert run(gate).may_flow
    (waiting,) = gate.sync_catalog()[1]
    assert fault in waiting and "secret" not in waiting
    assert gate.notify() == (0, [])


def test_with_every_answer_lost_once_nothing_arrives_twice(catalog, configure):
    lost = set()

    def lose(method, path):
        key = method, path, sum(map(len, catalog.results.values()))
        if method != "GET" and key not in lost:
            lost.add(key)
            return 504, ""
        return None

    catalog.after = lose
    gate = configure()
    gate.approve(run(gate, -1).gate_id, "Real")
    assert any(not gate.sync_catalog()[1] for _ in range(20))
    assert [len(results) for results in catalog.results.values()] == [1, 1]
    assert catalog.incident("close_positive") == ["New", "Resolved"]


def test_sync_gets_through_a_server_too_slow_for_a_run(catalog, configure):
    catalog.before = lambda *_: time.sleep(0.06)
    gate = configure(timeout=0.5)
    run(gate, -1)
    assert len(catalog.results) < 2
    assert gate.sync_catalog() == (1, [])
    assert [len(results) for results in catalog.results.values()] == [1, 1]


def test_one_missing_table_holds_up_no_other(catalog, configure):
    gate = configure(others={"aaa": {"catalog_entity": "lake.a.b.tpyo"}})
    run(gate, -1, dataset="aaa")
    run(gate)
    assert catalog.shown() == ("PASS", [])
    assert "no table lake.a.b.tpyo" in gate.sync_catalog()[1][0]
    catalog.add_table("lake.a.b.typo")
    assert configure(others={"aaa": {"catalog_entity": "lake.a.b.typo"}}).sync_catalog() == (1, [])
    assert catalog.shown("lake.a.b.typo") == ("FAIL", ["DQ.FAIL"])


def test_an_outage_is_met_once_however_many_datasets_wait(catalog, configure):
    gate = configure(others={"aaa": {"catalog_entity": TABLE}})
    catalog.before = lambda *_: ANSWERS["429"]
    run(gate, dataset="aaa")
    run(gate)
    assert len(catalog.requests) == 2


def test_what_is_refused_for_ever_can_be_skipped(catalog, configure, cli):
    refusal = 400, {"message": f"no, {TOKEN}"}
    catalog.before = lambda _, path: refusal if "close_positive" in path else None
    gate = configure()
    run(gate, -1)
    run(gate)
    stuck, freed = cli("catalog", "sync"), cli("catalog", "sync", "--skip-refused")
    assert (stuck.code, freed.code) == (3, 0)
    assert "close_positive" in stuck.err and "--skip-refused" in stuck.err
    assert freed.err.count("skipped the result close_positive") == 2 and TOKEN not in freed.err
    assert catalog.shown() == ("PASS", [])
    assert [len(results) for results in catalog.results.values()] == [2]


def test_updates_wait_for_setup(bare_catalog, configure):
    gate = configure()
    run(gate)
    assert "dqgate catalog setup" in gate.sync_catalog(skip_refused=True)[1][0]
    gate.setup_catalog()
    assert gate.sync_catalog() == (1, [])


def test_a_run_is_not_recorded_without_its_update(catalog, configure, monkeypatch):
    gate = configure()
    monkeypatch.setattr(OutboxQueries, "add", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(gate)
    assert gate.status() == []


def test_the_precondition_reads_the_catalog(catalog, configure):
    unfit = [label("Tier.Tier1"), label("PII.Sensitive", state="Suggested")]
    catalog.add_table(tags=unfit, description="<p></p>")
    gate = configure(EVERYTHING)
    for _ in range(2):  # by the second, the table has our own tag too
        assert run(gate).report["metadata_complete"].details["missing"] == EVERYTHING["require"]
    owners = [{"id": catalog.tables[TABLE]["id"], "type": "team", "name": "desk"}]
    fields = {"owners": owners, "description": "Features", "retentionPeriod": "10D"}
    catalog.add_table(tags=[label("PII.None")], **fields)
    passed = run(gate)
    inputs = json.loads(files_in(f".dqgate/runs/eod/{DAY}/{passed.gate_id}")["inputs.json"])
    assert passed.may_flow
    assert list(inputs["from_catalog"].values()) == ["desk", "Features", "PII.None", "10D"]
    stricter = configure(EVERYTHING, purpose_property="purpose", classifications=["Secrecy"])
    missing = run(stricter).report["metadata_complete"].details["missing"]
    assert missing == ["purpose", "classification"]


def test_a_precondition_that_cannot_be_read_fails_closed(catalog, configure, cli, hang):
    gate = configure({"require": ["owner"]}, timeout=0.1)
    for catalog.before in [*map(answering, ANSWERS), hang]:
        code, _, err = command(cli, 1)
        assert code == 3 and "cannot read the required owner" in err and TOKEN not in err
    assert gate.status() == []
    configure({"require": ["owner"], "owner": "desk"}, timeout=0.1)
    assert command(cli, 1).code == 0
