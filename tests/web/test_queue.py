"""The queue: many runs with one reason, held rows, alarms, stale data and waivers."""

import json
import re
from datetime import date, timedelta
from pathlib import Path

import pytest

import dqgate
from browsing import PHONE
from reviewing import assert_sound, click, opened, press, signed_in, tab_to, words
from support import csv, rule, suite, write

pytestmark = pytest.mark.long

FIRST = date(2026, 2, 1)
ODD_NAME = "rows, as usual: 100% & more"
PRICES = suite(rule("close_positive"), rule("not_null", column="symbol"))
DATASETS = {
    "prices": {"suite": "prices.yaml", "publish_to": "lake"},
    "few": {"suite": "prices.yaml", "publish_to": "few", "hold_rows": 1},
    "guarded": {"suite": "prices.yaml", "approvers": ["grace"]},
    "sums": {"suite": "prices.yaml", "depends_on": ["prices"]},
}


@pytest.fixture
def gate():
    write("prices.yaml", json.dumps(PRICES))
    write("dqgate.yaml", json.dumps({"datasets": DATASETS}))
    return dqgate.Gate()


def run(gate, day, first_row="A,-1", dataset="prices"):
    data = csv(f"symbol,close / {first_row} / B,2 / C,3")
    return gate.run(data, dataset=dataset, as_of=FIRST + timedelta(day))


def states(gate, dataset="prices"):
    return [line.state for line in gate.status(dataset, last=100)]


def listed(answer):
    return re.findall(r'name="run" value="(\w+)" aria-label', answer.text)


def confirm(client, verb, gate_ids, reason="one reason", meanwhile=lambda: None):
    """Asks for a decision and confirms it. Returns both pages."""
    data = {"run": gate_ids, "reason": reason, "back": "/queue"}
    asked = client.post(f"/decisions/{verb}/preview", data=data)
    data |= dict(re.findall(r'name="(run|seen)" value="([^"]*)"', asked.text))
    meanwhile()
    return asked, client.post(f"/decisions/{verb}/confirm", data=data)


@pytest.mark.parametrize("how", ["mouse", "keyboard", "phone"])
def test_many_runs_of_one_cause_take_one_reason_and_lead_to_the_next(gate, page, how):
    count = 24 if how == "mouse" else 3
    outage = [run(gate, day).gate_id for day in range(count)]
    other = run(gate, count, ",1").gate_id
    follow = press if how == "keyboard" else click
    if how == "phone":
        page.set_viewport_size(PHONE)
    with opened(page) as url:
        assert page.inner_text("h1") == f"{count + 1} runs need a decision"
        follow(page, "link", f"{count} runs of prices")
        assert_sound(page)
        if how == "keyboard":
            tab_to(page, "checkbox", f"All {count} runs")
            page.keyboard.press("Space")
        else:
            page.get_by_label(f"All {count} runs").check()
        page.get_by_label("Reason").fill("The feed was down")
        follow(page, "button", "Approve")
        assert page.inner_text("h1") == f"Approve {count} runs?"
        assert page.get_by_text("all 3 rows, bad ones included").count() == count
        assert_sound(page)
        assert states(gate) == ["quarantined"] * (count + 1)
        follow(page, "button", f"Approve {count} runs")
        assert page.get_by_role("status").inner_text() == f"Approved {count} runs."
        assert page.locator(".cause h2").all_inner_texts() == ["not_null"]
        page.goto(f"{url}/runs/{outage[0]}")
        follow(page, "link", "Next: prices")
        assert page.url.endswith(other)
    assert states(gate) == ["approved"] * count + ["quarantined"]
    assert {gate.show(one).decisions[0].reason for one in outage} == {"The feed was down"}
    assert len(list(Path("lake").glob("as_of_date=*"))) == count


def test_going_back_from_the_confirmation_keeps_the_selection_and_the_reason(gate, page):
    for day in range(3):
        run(gate, day)
    with opened(page) as url:
        page.goto(f"{url}/queue")
        page.get_by_label("Reason").fill("a bad file")
        click(page, "button", "Reject")
        assert "No run is selected" in page.inner_text("main")
        click(page, "button", re.compile("back", re.IGNORECASE))
        page.get_by_label("Select prices 2026-02-02").check()
        click(page, "button", "Reject")
        click(page, "button", "Go back")
        assert page.get_by_label("Select prices 2026-02-02").is_checked()
        assert page.get_by_label("Reason").input_value() == "a bad file"
        click(page, "button", "Reject")
        click(page, "button", "for good")
    assert states(gate) == ["quarantined", "rejected", "quarantined"]


def test_filters(gate):
    negative = [run(gate, day).gate_id for day in range(3)]
    no_symbol = run(gate, 3, ",1").gate_id
    guarded = run(gate, 1, dataset="guarded").gate_id
    expected = {
        "": [*negative, guarded, no_symbol],
        "dataset=guarded": [guarded],
        "check=not_null": [no_symbol],
        "dataset=prices&from=2026-02-02&to=2026-02-03": negative[1:],
        "check=nothing": [],
    }
    with signed_in() as client:
        for query, gate_ids in expected.items():
            assert sorted(listed(client.get(f"/queue?{query}"))) == sorted(gate_ids)
        assert client.get("/queue?from=soon").status_code == 400
        assert client.get("/queue?from=2026-02-03&to=2026-02-02").status_code == 400
        assert client.get("/queue?show=nothing").status_code == 422


def test_pages_of_a_long_queue_leave_no_run_out(gate, monkeypatch):
    pytest.importorskip("fastapi")
    monkeypatch.setattr("dqgate.web.pages.queue._RUNS_OF_ONE_CAUSE", 2)
    monkeypatch.setattr("dqgate.web.pages.queue._RUNS_OF_EACH_CAUSE", 1)
    gate_ids = [run(gate, day).gate_id for day in range(5)]
    run(gate, 5, ",1")
    with signed_in() as client:
        [link] = re.findall(r'href="([^"]*)">List all 5 runs', client.get("/queue").text)
        pages = [client.get(f"{link.replace('&amp;', '&')}&page={n}") for n in (1, 2, 3)]
    assert [one for answer in pages for one in listed(answer)] == gate_ids
    assert "These 2 runs" in words(pages[0])


def test_runs_that_cannot_be_approved_are_named_and_left_out(gate):
    sound = run(gate, 0).gate_id
    unread = gate.run(write("cut.json", "[{"), dataset="prices", as_of="2026-02-02").gate_id
    guarded = run(gate, 2, dataset="guarded").gate_id
    gate.reject(run(gate, 3).gate_id, "wrong", by="grace")
    write("prices.yaml", json.dumps(PRICES | {"suite_version": "2"}))
    refused_before = run(gate, 3).gate_id
    with signed_in() as client:
        assert '"flush">readable<' in client.get("/queue").text
        asked, done = confirm(client, "approve", [sound, unread, guarded, refused_before])
    assert "Approve 1 run? " in words(asked)
    for why in ("could not be read", "ask grace", "grace has rejected this data"):
        assert why in words(asked)
    assert "Approved 1 run." in words(done)
    assert states(gate) == ["approved", "quarantined", "quarantined"]
    assert states(gate, "guarded") == ["quarantined"]


def test_a_confirmation_that_is_out_of_date_decides_on_no_run(gate):
    gate_ids = [run(gate, day).gate_id for day in range(3)]
    with signed_in() as client:
        _, done = confirm(client, "approve", gate_ids, meanwhile=lambda: run(gate, 1, "A,-2"))
    assert done.status_code == 409
    assert "Approve 2 runs?" in words(done)
    assert "one reason</textarea>" in done.text
    assert states(gate) == ["quarantined"] * 3


def test_a_repeated_confirmation_is_harmless(gate):
    gate_ids = [run(gate, day).gate_id for day in range(2)]
    with signed_in() as client:
        _, done = confirm(client, "reject", gate_ids)
        sent = done.history[0].request
        again = client.post(sent.url, content=sent.read())
    assert "Rejected 2 runs." in words(again)
    assert [len(gate.show(one).decisions) for one in gate_ids] == [1, 1]


def test_held_rows_are_shown_and_released(gate, page):
    run(gate, 0, dataset="few")
    [published] = Path("few").rglob("*.csv")
    assert "A,-1" not in published.read_text()
    with opened(page) as url:
        page.goto(f"{url}/datasets/few")
        click(page, "link", "The held rows of 1 run await a decision")
        click(page, "link", "1 held row")
        assert "-1" in page.inner_text("tbody")
        page.go_back()
        page.get_by_label("Select few").check()
        page.get_by_label("Reason").fill("true")
        click(page, "button", "Release")
        assert "all 3 rows of this run" in page.inner_text("form.decision")
        click(page, "button", "Approve 1 run")
        assert "Nothing is waiting here" in page.inner_text("main")
    assert "A,-1" in published.read_text()
    assert "It is released with all rows" in str(gate.verify(dataset="few", as_of=FIRST))


def test_stale_data_is_listed_as_status_lists_it_and_can_be_approved(gate):
    for day in range(2):
        run(gate, day, "A,1")
        run(gate, day, "A,1", dataset="sums")
    with signed_in() as client:
        for change in ("A,5", "A,6"):  # The second approval has the same words as the first.
            restated = run(gate, 0, change).gate_id
            stale = [line.gate_id for line in gate.status("sums", last=100) if line.stale]
            assert listed(client.get("/queue?show=stale")) == stale != []
            assert "Built on this Sstale sums 2026-02-01" in words(client.get(f"/runs/{restated}"))
            asked, _ = confirm(client, "approve", stale)
            assert "no longer stale" in words(asked)
            assert not gate.verify(dataset="sums", as_of=FIRST).stale


def test_a_cause_comes_before_the_runs_that_it_blocks(gate):
    run(gate, 0, "A,1", dataset="sums")
    run(gate, 1)
    with signed_in() as client:
        causes = re.findall('<h2 class="flush">([^<]*)', client.get("/queue").text)
    assert causes == ["close_positive", "upstream_released"]


def test_an_approval_names_what_it_makes_stale(gate):
    run(gate, 0, "A,1")
    built = run(gate, 0, "A,1", dataset="sums").gate_id
    with signed_in() as client:
        text = words(client.get(f"/runs/{run(gate, 0).gate_id}"))
    assert f"sums 2026-02-01: still run {built} (3 rows, stale; PASS)" in text


def test_an_approval_tells_that_the_upstream_has_been_rejected_since(gate):
    upstream = run(gate, 0).gate_id
    built, other = run(gate, 0, "A,1", dataset="sums").gate_id, run(gate, 1).gate_id
    with signed_in() as client:
        _, done = confirm(client, "approve", [built], meanwhile=lambda: gate.reject(upstream, "no"))
        assert done.status_code == 409
        assert "built on prices 2026-02-01, which is now rejected" in words(done)
        assert "At the time, prices 2026-02-01" in words(done)
        asked, _ = confirm(client, "approve", [built, other])
    assert f"whose run {upstream} is rejected" in words(asked)
    assert (states(gate), states(gate, "sums")) == (["rejected", "approved"], ["quarantined"])


def alarming(gate):
    """Returns two runs whose row counts raise an alarm."""
    watched = suite(rule("anomaly", ODD_NAME))
    sizes = [100, 101, 99] * 5 + [10, 12]
    runs = [
        gate.run(
            [{"n": n} for n in range(size)], watched, dataset="seen", as_of=FIRST + timedelta(day)
        )
        for day, size in enumerate(sizes)
    ]
    assert [one.report.status for one in runs[-3:]] == ["PASS", "WARN", "WARN"]
    return [one.gate_id for one in runs[-2:]]


def test_alarms_are_accepted_on_a_run_and_in_the_queue(gate, page):
    first, second = alarming(gate)
    with opened(page) as url:
        page.goto(f"{url}/runs/{first}")
        assert page.get_by_text("Browse the bad rows").count() == 0  # An alarm names no row.
        page.get_by_text("Accept the alarm").click()
        page.get_by_role("textbox", name="Reason").fill("a holiday")
        click(page, "button", "Accept")
        assert page.get_by_text("Accept the alarm").count() == 0
        page.goto(f"{url}/queue?show=alarms")
        assert page.locator(".choices li").count() == 1
        page.get_by_label("Select seen").check()
        page.get_by_label("Reason").fill("fewer shops")
        page.get_by_label("new normal").check()
        click(page, "button", "Accept")
        assert "Nothing is waiting here" in page.inner_text("main")
    accepted = [one for gate_id in (first, second) for one in gate.show(gate_id).acceptances]
    assert [(one.check, one.by, one.reason, one.new_baseline) for one in accepted] == [
        (ODD_NAME, "ada", "a holiday", False),
        (ODD_NAME, "ada", "fewer shops", True),
    ]


def test_a_waiver_is_granted_from_a_failure_and_ended(gate, page):
    waiting = run(gate, 0).gate_id
    with opened(page) as url:
        page.goto(f"{url}/runs/{waiting}")
        click(page, "link", "Waive close_positive")
        page.get_by_label("Rows").fill("ticker = 'A'")
        page.get_by_label("Reason").fill("Storage is full")
        page.get_by_label("Rows").press("Enter")
        click(page, "button", "Grant the waiver")
        assert "“Rows” does not fit" in page.get_by_role("alert").inner_text()
        page.get_by_label("Rows").fill("symbol = 'A'")
        click(page, "button", "Grant the waiver")
        assert "1 run of its dates failed this check, and still waits" in page.inner_text("main")
        [waiver] = gate.waivers("prices")
        assert (waiver.scope, waiver.by, waiver.reason) == (
            "close_positive where symbol = 'A', 2026-02-01 to 2026-02-08",
            "ada",
            "Storage is full",
        )
        assert [run(gate, 1).may_flow, run(gate, 2, "Z,-1").may_flow] == [True, False]
        click(page, "link", "Waivers")
        click(page, "link", "prices: close_positive")
        page.get_by_label("Reason").fill("Prices are back")
        click(page, "button", "End the waiver")
        assert "It has released 1 run" in page.inner_text("main")
    assert not run(gate, 3).may_flow
    assert states(gate)[:2] == ["quarantined", "approved"]


def test_repeated_forms_for_a_waiver_are_harmless_and_approvers_apply(gate):
    run(gate, 0)
    run(gate, 0, dataset="guarded")
    data = {"check": "close_positive", "from": "2026-02-01", "until": "2026-02-03", "reason": "r"}
    with signed_in() as client:
        refused = client.post("/decisions/waive", data=data | {"dataset": "guarded"})
        assert "ask grace" in words(refused)
        for _ in range(2):
            assert client.post("/decisions/waive", data=data | {"dataset": "prices"}).is_success
        [waiver] = gate.waivers()
        ending = {"waiver": waiver.waiver_id, "reason": "over"}
        codes = [
            client.post("/decisions/end-waiver", data=ending | change).status_code
            for change in ({}, {}, {"reason": "other words"})
        ]
        assert codes == [200, 200, 409]
        assert "There is no waiver in force" in words(client.get("/waivers"))
        assert "It was ended" in words(client.get("/waivers?ended=true"))
        wrong = ("/waivers/w00000000", "/waivers?dataset=nothing", "/waivers/new?dataset=nothing")
        assert [client.get(path).status_code for path in wrong] == [404] * 3


def waiver_form(client):
    page = client.get("/waivers/new?dataset=prices").text
    [seen] = re.findall('name="seen" value="([^"]*)"', page)
    dates = {"from": "2026-02-01", "until": "2026-02-03"}
    return {"dataset": "prices", "check": "close_positive", "reason": "r", "seen": seen, **dates}


def test_a_waiver_form_that_is_out_of_date_grants_nothing(gate):
    run(gate, 0)
    with signed_in() as client:
        form = waiver_form(client)
        write("prices.yaml", json.dumps(suite(rule("close_positive", min=-1000))))
        refused = client.post("/decisions/waive", data=form)
        assert (refused.status_code, gate.waivers()) == (409, [])
        assert "The suite has been edited since the newest run" in words(refused)
        form = waiver_form(client)
        assert client.post("/decisions/waive", data=form).is_success
        gate.revoke(gate.waivers()[0].waiver_id, "over")
        assert (client.post("/decisions/waive", data=form).status_code, gate.waivers()) == (409, [])


@pytest.mark.parametrize("where", ["symbol = 12345", "symbol::int > 0", "error(symbol)"])
def test_a_faulty_condition_quotes_no_value_that_was_marked_after_the_run(gate, where):
    run(gate, 0, "ZQX0,-1")
    marked = PRICES | {"columns": {"symbol": {"type": "text", "sensitive": True}}}
    write("prices.yaml", json.dumps(marked))
    with signed_in() as client:
        answer = client.post("/decisions/waive", data=waiver_form(client) | {"where": where})
    assert "does not fit" in words(answer)
    assert "ZQX0" not in answer.text
