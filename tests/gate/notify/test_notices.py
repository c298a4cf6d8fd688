"""Incidents, and their notices at receivers on loopback."""

import hashlib
import hmac
import json
import logging
import time
from pathlib import Path

import pytest

import dqgate
from dqgate.gate.notify import outbox
from dqgate.gate.notify.channels import notice_lines
from gating import DAY, batch, files_in, free_port, project, run
from hourly import hourly, run_at
from support import rule, suite


def notifying(**channel):
    return project(notify={"ops": channel}, datasets={"eod": {"owner": "desk", "suite": "own"}})


@pytest.fixture
def gate(ledger, receiver, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", "signing-s3cret")
    return notifying(webhook=f"{receiver.url}/url-s3cret", secret="${HOOK_SECRET}")


def events(receiver):
    return [(notice["event"], notice["state"]) for notice in receiver.notices]


def test_a_notice_is_signed_and_says_what_to_do(gate, receiver):
    made = run(gate, -1)
    [(_, headers, body)], [notice] = receiver.requests, receiver.notices
    signed = headers["Dqgate-Timestamp"].encode() + b"." + body
    assert (
        headers["Dqgate-Signature"]
        == f"sha256={hmac.new(b'signing-s3cret', signed, hashlib.sha256).hexdigest()}"
    )
    assert (notice["owner"], notice["dq_report_uri"]) == ("desk", made.contract["dq_report_uri"])
    assert [check["name"] for check in notice["failed_checks"]] == ["close_positive"]
    assert notice["commands"]["release"] == f'dqgate approve {made.gate_id} --reason "..."'


@pytest.mark.parametrize("ending", ["approved", "rejected", "released"])
def test_one_incident_per_partition(gate, receiver, ending):
    run(gate, 1), run(gate, -1)
    gate_id = run(gate, -2).gate_id
    end = {"approved": gate.approve, "rejected": gate.reject, "released": lambda *_: run(gate, 1)}
    end[ending](gate_id, "because")
    run(gate, -3)
    opened = ("incident.opened", "quarantined")
    assert events(receiver) == [opened, ("incident.closed", ending), opened]
    first, closed, second = (notice["incident_id"] for notice in receiver.notices)
    assert first == closed != second


def test_a_notice_waits_for_its_receiver_and_keeps_its_id(cli, gate, receiver):
    receiver.status = 503
    made = run(gate, -1)
    finished = cli("approve", made.gate_id, "--reason", "real")
    assert (finished.code, "2 queued for ops (HTTP 503)" in finished.err) == (0, True)
    [first] = {notice["id"] for notice in receiver.notices}
    assert cli("notify").code == 3
    receiver.status, receiver.requests = 200, []
    cli("status"), cli("status")
    assert events(receiver) == [("incident.opened", "quarantined"), ("incident.closed", "approved")]
    assert receiver.notices[0]["id"] == first


def test_retries_are_bounded_but_nothing_is_dropped(cli, gate, receiver, monkeypatch):
    monkeypatch.setattr(outbox, "MOST_ATTEMPTS", 2)
    receiver.status = 500
    run(gate, -1)
    for _ in range(3):
        gate.status()
    assert len(receiver.requests) == 4  # two attempts, of two tries each
    receiver.status = 204
    assert cli("notify").out == "Sent 1 notice.\n"


def test_a_notice_that_was_given_up_on_still_comes_first(gate, receiver, monkeypatch):
    monkeypatch.setattr(outbox, "MOST_ATTEMPTS", 1)
    receiver.status = 500
    made = run(gate, -1)
    receiver.status, receiver.requests = 200, []
    gate.reject(made.gate_id, "broken")
    assert [event for event, _ in events(receiver)] == ["incident.opened", "incident.closed"]


def test_a_decision_outside_the_project_is_announced_later(gate, receiver):
    made = run(gate, -1)
    Path("dqgate.yaml").unlink()
    dqgate.Gate().approve(made.gate_id, "real")
    gate.notify()
    assert (events(receiver)[-1][0], receiver.notices[-1]["owner"]) == ("incident.closed", "desk")


@pytest.mark.parametrize("trouble", ["slow", "down", "unset", "no URL"])
def test_a_receiver_in_trouble_changes_no_verdict_and_leaks_nothing(cli, receiver, caplog, trouble):
    caplog.set_level(logging.DEBUG)
    receiver.delay = 2
    urls = {"slow": receiver.url, "down": f"http://user:s3cret@127.0.0.1:{free_port()}"}
    urls |= {"unset": "${DQGATE_UNSET}", "no URL": "s3cret"}
    notifying(slack=f"{urls[trouble]}/s3cret", timeout=0.5)
    finished = cli("run", batch(-1), "--dataset", "eod", "--as-of", DAY, "--json")
    assert (finished.code, json.loads(finished.out)["state"]) == (1, "quarantined")
    assert "1 queued for ops" in finished.err
    stored = b"".join(files_in(".dqgate").values()).decode("latin-1")
    assert "s3cret" not in finished.out + finished.err + caplog.text + stored


def test_slack_gets_text_that_cannot_ping(receiver, caplog):
    caplog.set_level(logging.DEBUG)
    gate = notifying(slack=f"{receiver.url}/s3cret")
    made = run(gate, -1)
    gate.approve(made.gate_id, "<!channel> fine")
    opened, closed = (notice["text"] for notice in receiver.notices)
    assert all(
        word in opened for word in ("desk", "close_positive", "report.json", "dqgate approve")
    )
    assert ("&lt;!channel&gt;" in closed, "s3cret" in caplog.text) == (True, False)


@pytest.mark.parametrize(("pause", "most"), [(1, 3), (60, 2)])
def test_retry_after_is_kept_to(cli, receiver, pause, most):
    gate, receiver.pause = notifying(slack=receiver.url), pause
    gate_id = run(gate, -1).gate_id
    receiver.busy_until = time.monotonic() + pause
    finished = cli("reject", gate_id, "--reason", "broken")
    assert ("1 queued for ops (HTTP 429)" in finished.err) == (pause == 60)
    assert len(receiver.requests) <= most


@pytest.mark.slow
def test_apprise_gets_what_its_service_has_room_for(receiver, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 1024)  # Pushover's
    checks = suite(*(rule("close_positive", f"{'long_' * 20}{n}") for n in range(12)))
    run(notifying(apprise=receiver.url.replace("http", "json") + "/s3cret"), -1, checks=checks)
    text = receiver.notices[0]["message"]
    assert all(word in text for word in ("long_0", "more in the report", "dqgate approve"))
    assert (len(text) <= 1024, "s3cret" in caplog.text) == (True, False)


def test_a_revocation_is_announced(gate, receiver):
    gate.revoke(run(gate).gate_id, "wrong unit")
    assert events(receiver) == [("run.revoked", "revoked")]


def test_each_period_has_an_incident_of_its_own(receiver):
    channels = {"ops": {"webhook": receiver.url, "secret": "s3cret"}}
    gate = hourly(channels, timezone="Europe/Berlin")
    first = run_at(gate, "00:00", -1)
    second = run_at(gate, "01:00", -1)
    run_at(gate, "00:30")
    assert [(n["event"], n["incident_id"], n["as_of_time"]) for n in receiver.notices] == [
        ("incident.opened", first.gate_id, "2026-02-11T23:00:00Z"),
        ("incident.opened", second.gate_id, "2026-02-12T00:00:00Z"),
        ("incident.closed", first.gate_id, "2026-02-11T23:00:00Z"),
    ]
    assert {notice["as_of_date"] for notice in receiver.notices} == {DAY}
    assert notice_lines(receiver.notices[0])[0].startswith("FAIL eod 2026-02-11T23:00Z is")
