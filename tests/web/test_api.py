"""The API against its OpenAPI document: every reply in this file is held to it."""

import json
import re
import time
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from urllib.parse import quote

import pytest
from jsonschema import Draft202012Validator

import dqgate
from chains import deliver, pipeline
from gating import DAY, current, path_of, project, run
from hourly import hourly, run_at
from support import csv, rule, suite

pytestmark = pytest.mark.slow

TOKEN = "the-single-token-0123"
WHY = {"reason": "<b>It is right</b>"}


class Api:
    document = None  # the same for every app, and slow to make

    def __init__(self, gate, name="desk"):
        from fastapi.testclient import TestClient

        from dqgate.web.access import Access
        from dqgate.web.app import create_app

        app = create_app(gate._service, Access(token=TOKEN, name=name))
        self.client = TestClient(app, "http://localhost")
        self.client.headers["Authorization"] = f"Bearer {TOKEN}"
        Api.document = Api.document or self.client.get("/api/openapi.json").json()

    def call(self, method, path, gate_id="", **request):
        reply = self.client.request(
            method, path.format(gate_id=gate_id, waiver_id=gate_id), **request
        )
        declared = self.document["paths"][path][method]["responses"]
        assert str(reply.status_code) in declared, reply.text
        kind = reply.headers["Content-Type"].partition(";")[0]
        schema = declared[str(reply.status_code)]["content"][kind]["schema"]
        content = reply.json() if kind == "application/json" else reply.text
        Draft202012Validator(schema | {"components": self.document["components"]}).validate(content)
        return reply.status_code, content

    def get(self, path, gate_id="", **params):
        return self.call("get", path, gate_id, params=params)

    def decide(self, verb, gate_id, body=WHY):
        return self.call("post", f"/api/runs/{{gate_id}}/{verb}", gate_id, json=body)


def test_the_document_is_valid_and_asks_for_the_token():
    from openapi_spec_validator import validate

    api = Api(dqgate.Gate())
    validate(api.document)
    paths = api.document["paths"]
    unguarded = [path for path in paths for own in paths[path].values() if "security" not in own]
    assert unguarded == ["/health"]
    assert [api.client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]
    api.client.headers.pop("Authorization")
    for path in paths.keys() - {"/health"}:
        assert {api.call(method, path, "a")[0] for method in paths[path]} == {401}


def test_an_empty_store_answers_and_stays_empty():
    api = Api(dqgate.Gate())
    assert api.get("/api/runs") == (200, {"runs": [], "next": None})
    assert api.get("/api/status") == (200, [])
    assert api.get("/api/verify", dataset="eod", as_of=DAY)[0] == 409
    assert api.get("/metrics")[0] == api.get("/health")[0] == 200
    assert api.decide("approve", "7f3a2c91")[0] == 404
    assert not Path(".dqgate").exists()


def test_approve_verify_and_revoke(cli):
    gate = dqgate.Gate()
    gate_id, api = run(gate, close=-1, publish_to="lake").gate_id, Api(gate)

    def verified():
        whole, own = api.get("/api/verify", dataset="eod", as_of=DAY), "/api/runs/{gate_id}/verify"
        assert api.get(own, gate_id) == whole
        return whole[0]

    assert verified() == 409
    assert api.decide("approve", gate_id, WHY | {"by": "boss"})[0] == 422
    assert api.decide("approve", gate_id, {"reason": " "})[0] == 422
    status, shown = api.decide("approve", gate_id, WHY | {"new_baseline": True})
    assert (status, shown["state"], verified(), current(gate)) == (200, "approved", 200, gate_id)
    made = gate.show(gate_id).decisions[0]
    assert (made.by, made.reason, made.new_baseline) == ("desk", WHY["reason"], True)
    assert list(Path("lake").rglob("*.csv"))
    assert api.get("/api/runs/{gate_id}", gate_id)[1] == json.loads(
        cli("show", gate_id, "--json").out
    )
    assert api.get("/api/status")[1] == json.loads(cli("status", "--json").out)
    assert api.decide("reject", gate_id)[0] == 409
    assert (api.decide("revoke", gate_id)[1]["state"], verified()) == ("revoked", 409)


def test_approvers_and_newer_runs_are_respected():
    gate = project(datasets={"eod": {"approvers": ["risk"]}})
    old, new = (run(gate, close=close).gate_id for close in (-1, -2))
    outsider, approver = Api(gate), Api(gate, "risk")
    assert outsider.decide("approve", new) == (403, {"error": "desk may not approve eod; ask risk"})
    status, refusal = approver.decide("approve", old)
    assert status == 409 and new in refusal["error"]
    assert approver.decide("approve", new)[0] == 200
    assert approver.get("/api/runs/{gate_id}/verify", old)[0] == 409
    assert outsider.decide("reject", run(gate, close=-3).gate_id)[1]["state"] == "rejected"


def test_runs_are_filtered_and_paged():
    gate = dqgate.Gate()
    first, second = run(gate).gate_id, run(gate, close=-1, as_of="2026-02-13").gate_id
    third, api = run(gate, dataset="other").gate_id, Api(gate)

    def listed(**params):
        page = api.get("/api/runs", **params)[1]
        return [line["gate_id"] for line in page["runs"]], page["next"]

    assert listed(limit=2) == ([third, second], second)
    assert listed(limit=1, before=second) == ([first], None)
    assert listed(state="quarantined") == ([second], None)
    assert listed(dataset="eod", as_of=DAY) == ([first], None)


def test_sensitive_values_stay_masked():
    gate = dqgate.Gate()
    checks = suite(rule("unique_key", key=["email"]), columns={"email": {"sensitive": True}})
    data = csv("email,n / private@example.com,1 / private@example.com,2")
    gate_id, api = gate.run(data, checks, dataset="eod", as_of=DAY).gate_id, Api(gate)
    shown = json.dumps([api.get("/api/runs/{gate_id}", gate_id), api.get("/api/runs")])
    assert "***" in shown and "private" not in shown


def test_damage_is_never_a_yes():
    gate = dqgate.Gate()
    passed, api = run(gate), Api(gate)
    path_of(passed.contract["dq_report_uri"]).write_text("{}")
    assert api.get("/api/verify", dataset="eod", as_of=DAY)[0] == 409
    assert api.get("/api/runs/{gate_id}", passed.gate_id)[0] == 409
    Path(".dqgate/ledger.sqlite").write_text("no database" * 100)
    assert api.get("/api/verify", dataset="eod", as_of=DAY)[0] == api.get("/metrics")[0] == 503
    assert api.get("/health") == (503, {"error": "the ledger cannot be read"})


def test_metrics_give_status_and_age():
    today, began = datetime.now(UTC).date(), time.time()
    gate = project(datasets={"eod": {"cadence": "daily"}, "unused": None})
    checks = suite(rule("close_positive"))
    for days, close, part in ((9, -1, None), (5, 1, None), (3, -1, "a"), (3, 1, "b")):
        run(gate, close, today - timedelta(days), checks=checks, part=part)
    text = Api(gate).get("/metrics")[1]
    found = dict(re.findall(r"^dqgate_dataset_(\w+\{.*\}) (\d+)$", text, re.MULTILINE))
    assert len(found) == len([line for line in text.splitlines() if line[0] != "#"])
    assert int(found.pop('run_age_seconds{dataset="eod"}')) <= time.time() - began + 1
    assert int(found.pop('released_age_seconds{dataset="eod"}')) // 86400 == 3
    assert {name: value for name, value in found.items() if value != "0"} == {
        'status{dataset="eod",status="FAIL"}': "1",
        'quarantined{dataset="eod"}': "2",
        'missing_dates{dataset="eod"}': "2",
        'missing_partitions{dataset="eod"}': "2",
    }
    assert found['status{dataset="unused",status="PASS"}'] == "0"


ODD = ["", "\0", "²", "-1", "9" * 30, "0000-00-00", "9999-12-31", "' OR 1=1", "x" * 3000]
ODD_BODIES = [
    *(json.dumps({"reason": x}) for x in (None, 1, [], float("nan"), "\0", "\ud800", "x" * 10_001)),
    *map(json.dumps, ({}, [], WHY | {"\ud800": 1}, WHY | {"new_baseline": "no"})),
    *("", "{", b"\xff", "[" * 50_000, "9" * 5000, " " * 200_000),
]


def test_no_call_leaves_the_document():
    """Each parameter and body of each operation in turn is odd, while the rest fit."""
    gate = project(datasets={"eod": {"cadence": "weekdays"}})
    gate_id, api = run(gate, close=-1).gate_id, Api(gate)
    seen = set()
    paths = api.document["paths"]
    operations = [(path, *one) for path, methods in paths.items() for one in methods.items()]
    for path, method, operation in operations:
        fitting = {"params": {"dataset": "eod", "as_of": DAY}}
        if "requestBody" in operation:
            fitting["json"] = WHY
            for body in ODD_BODIES:
                odd = {"content": body, "headers": {"Content-Type": "application/json"}}
                assert api.call(method, path, gate_id, **odd)[0] in (400, 413, 422)
            assert api.call(method, path, gate_id, data=WHY)[0] == 422
        for parameter, value in product(operation.get("parameters", ()), ODD):
            if parameter["in"] == "path":
                assert api.call(method, path, quote(f"x{value}"), **fitting)[0] == 404
            else:
                seen.add(api.get(path, **fitting["params"] | {parameter["name"]: value})[0])
    assert seen == {200, 400, 404, 409, 422}
    assert gate.show(gate_id).state == "quarantined"


def test_a_ledger_that_is_too_new_is_no_missing_run():
    gate = dqgate.Gate()
    gate_id, api = run(gate).gate_id, Api(gate)
    with gate._service.context.ledger.connection(write=True) as connection:
        connection.exec_driver_sql("UPDATE dqgate_version SET version_num = '999'")
    for path, status in ((f"/api/runs/{gate_id}", 400), (f"/runs/{gate_id}", 409)):
        reply = api.client.get(path)
        assert (reply.status_code, "Upgrade dqgate" in reply.text) == (status, True)


def test_a_date_stands_for_all_of_its_periods():
    gate = hourly(cadence="every 12h", timezone="Europe/Berlin")
    api = Api(gate)
    morning = run_at(gate, "00:00")
    status, refusal = api.get("/api/verify", dataset="eod", as_of=DAY)
    assert (status, refusal["error"][:19]) == (409, "1 of 2 partitions m")
    assert f"eod {DAY}T11:00Z has no run" in refusal["error"]
    _, one = api.get("/api/verify", dataset="eod", as_of=f"{DAY}T11:59")
    assert (one["gate_id"], "warnings" in one) == (morning.gate_id, False)
    evening = run_at(gate, "12:00")
    _, both = api.get("/api/verify", dataset="eod", as_of=DAY)
    assert [one["gate_id"] for one in both["runs"]] == [morning.gate_id, evening.gate_id]
    assert api.get("/api/runs/{gate_id}/verify", evening.gate_id)[0] == 200

    def listed(as_of):
        return [one["as_of_time"] for one in api.get("/api/runs", as_of=as_of)[1]["runs"]]

    assert listed(DAY) == [f"{DAY}T11:00:00Z", "2026-02-11T23:00:00Z"]
    assert listed("2026-02-11T23:30Z") == ["2026-02-11T23:00:00Z"]
    assert listed("2026-02-11") == []


def test_pages_name_periods_as_people_write_them():
    now = datetime.now(UTC)
    gate = hourly()
    run_at(gate, (now - timedelta(hours=3)).isoformat())
    waiting = run_at(gate, now.isoformat(), -1)
    client = Api(gate).client
    for path in ("/", "/datasets/eod", f"/runs/{waiting.gate_id}", f"/runs/{waiting.gate_id}/rows"):
        text = re.sub(r"file://\S+", "", client.get(path).text)
        assert f"{now:%Y-%m-%dT%H}:00Z" in text, path
        assert f"_{now:%Y%m%d}T" not in text, path
    assert f"{now - timedelta(hours=1):%H}:00Z: " in client.get("/datasets/eod").text


def test_stale_data_is_marked_with_what_it_is_built_on():
    gate = pipeline(published=False)
    prices = deliver(gate, "prices")
    features = deliver(gate, "features")
    deliver(gate, "prices", 2)
    api = Api(gate)
    asked = {"dataset": "features", "as_of": DAY}
    assert api.get("/api/verify", **asked)[1]["stale"] is True
    assert api.get("/api/verify", **asked, strict=True)[0] == 409
    assert [one["stale"] for one in api.get("/api/runs")[1]["runs"]] == [False, True, False]
    assert 'dqgate_dataset_stale{dataset="features"} 1' in api.get("/metrics")[1]
    text = api.client.get(f"/runs/{features.gate_id}").text
    assert "This data is stale" in text
    assert f'<a href="/runs/{prices.gate_id}">prices {DAY}</a>' in text


def test_a_waiver_is_granted_listed_and_revoked():
    gate = project(datasets={"eod": {"approvers": ["desk"]}})
    run(gate, -1)
    api = Api(gate)
    body = {
        "dataset": "eod",
        "check": "close_positive",
        "until": DAY,
        "where": "symbol = 'S0'",
    } | WHY
    assert Api(gate, "eve").call("post", "/api/waivers", json=body)[0] == 403
    for wrong, status in [
        ({"by": "eve"}, 422),
        ({"check": "readable"}, 400),
        ({"dataset": "x"}, 404),
    ]:
        assert api.call("post", "/api/waivers", json=body | wrong)[0] == status
    status, waiver = api.call("post", "/api/waivers", json=body)
    assert (status, waiver["by"], waiver["start"]) == (200, "desk", DAY)
    waived = run(gate, -1)
    assert api.get("/api/runs")[1]["runs"][0]["waiver_ids"] == [waiver["waiver_id"]]
    assert api.get("/api/waivers")[1] == {
        "waivers": [waiver | {"released": {waived.gate_id: f"eod {DAY}"}}]
    }
    assert 'dqgate_dataset_waivers{dataset="eod"} 1' in api.get("/metrics")[1]
    assert waiver["waiver_id"] in api.client.get("/datasets/eod").text
    assert "is waived in some rows" in api.client.get(f"/runs/{waived.gate_id}").text

    revoke = "/api/waivers/{waiver_id}/revoke"
    assert api.call("post", revoke, waiver["waiver_id"], json=WHY)[1]["state"] == "revoked"
    assert api.call("post", revoke, waiver["waiver_id"], json=WHY)[0] == 409
    assert api.get("/api/waivers/{waiver_id}", waived.gate_id)[0] == 404
    assert [len(api.get("/api/waivers", all=all)[1]["waivers"]) for all in (False, True)] == [0, 1]


def test_held_rows_are_listed_counted_and_decided():
    gate = dqgate.Gate()
    remainder = run(gate, -1, publish_to="lake", hold_rows=1)
    api = Api(gate)
    [line] = api.get("/api/runs", state="held")[1]["runs"]
    assert (line["gate_id"], line["rows_held"]) == (remainder.held_gate_id, 1)
    assert api.get("/api/verify", dataset="eod", as_of=DAY)[1]["gate_id"] == remainder.gate_id
    assert api.get("/api/runs/{gate_id}/verify", line["gate_id"])[0] == 409
    assert 'dqgate_dataset_held_rows{dataset="eod"} 1' in api.get("/metrics")[1]
    assert f'href="/runs/{line["gate_id"]}"' in api.client.get("/").text
    assert "/approve" in api.client.get(f"/runs/{line['gate_id']}").text
    for gate_id in (remainder.gate_id, line["gate_id"]):
        assert api.client.get(f"/runs/{gate_id}/rows.csv").text.splitlines()[1:] == [
            "1,S0,-1,close_positive"
        ]
    assert api.decide("approve", line["gate_id"])[1]["state"] == "approved"
    assert 'dqgate_dataset_held_rows{dataset="eod"} 0' in api.get("/metrics")[1]
