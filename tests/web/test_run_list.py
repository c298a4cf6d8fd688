"""The list of runs, and its filters."""

import html
import re

import pytest

import dqgate
from browsing import PHONE
from gating import DAY, current, project, run
from reviewing import MARKED, assert_sound, click, signed_in, words
from support import rule, suite

pytestmark = pytest.mark.long


@pytest.fixture(params=["sqlite", "postgres"])
def gate(request, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("DQGATE_LEDGER", request.getfixturevalue("postgres")())
    return project(datasets={"eod": {"publish_to": "lake"}})


def listed(answer):
    assert answer.status_code == 200
    return re.findall(r'"subject"><a href="/runs/(\w+)', answer.text)


def all_pages(client, address):
    pages = []
    while address:
        pages.append(listed(answer := client.get(address)))
        older = re.search(r'rel="next" href="([^"]*)', answer.text)
        address = older and html.unescape(older[1])
    return pages


def test_a_check_is_matched_by_its_exact_name(gate):
    names = [
        "a_b",
        "A_B",
        "axb",
        "a_b2",
        "a%",
        'a_b", "type',
        "a\\",
        "é😀",
        '"name": "a_b"',
        MARKED,
    ]
    runs = {
        name: run(gate, -1, part=f"p{at}", checks=suite(rule("close_positive", name))).gate_id
        for at, name in enumerate(names)
    }
    client = signed_in(gate)
    for name, gate_id in runs.items():
        assert listed(client.get("/runs", params={"check": name})) == [gate_id], name
    for name in ("a", "%", "close_positive", "CRITICAL", "\0"):
        assert listed(client.get("/runs", params={"check": name})) == []


def test_filters_agree_with_the_runs_own_states_and_say_what_consumers_get(gate, monkeypatch):
    steps = [(-1, "09"), (-2, "09"), (1, "10"), (-1, "10"), (-1, "11"), (1, "12"), (2, "12")]
    runs = [run(gate, close, f"2026-02-{day}").gate_id for close, day in steps]
    other = run(gate, dataset="other", part="us").gate_id
    gate.reject(runs[3], reason="wrong")
    gate.approve(runs[4], reason="right")
    gate.revoke(runs[6], reason="wrong")
    client = signed_in(gate)
    states = {gate_id: gate.show(gate_id).state for gate_id in reversed(runs)}
    assert len(set(states.values())) == 6
    for state in states.values():
        expected = [gate_id for gate_id in states if states[gate_id] == state]
        assert listed(client.get(f"/runs?dataset=eod&state={state}")) == expected
    assert listed(client.get("/runs?from=2026-02-10&to=2026-02-11")) == runs[4:1:-1]
    assert listed(client.get(f"/runs?from={DAY}&state=released")) == [other, runs[5]]
    assert listed(client.get("/runs?to=2026-02-09&state=quarantined")) == [runs[1]]
    assert listed(client.get("/runs?part=us")) == [other]
    monkeypatch.setattr("dqgate.gate.ledger.queries.run_search._FEW_PARTITIONS", 1)
    for query in ("from=2026-02-10&to=2026-02-11", "from=2026-02-10&to=2026-02-11&dataset=eod"):
        assert listed(client.get(f"/runs?{query}")) == runs[4:1:-1]
    rows = client.get("/runs?dataset=eod").text.split('class="subject"')[1:]
    flowing = {re.search(r"/runs/(\w+)", row)[1] for row in rows if "get this run" in row}
    assert flowing == {current(gate, f"2026-02-{day}") for _, day in steps} - {None}


def test_pages_and_a_search_that_is_cut_short_leave_no_run_out(monkeypatch):
    gate = dqgate.Gate()
    client = signed_in(gate)
    closes = [-1, 1, 1, 1, -1, -1, -1]
    runs = [run(gate, close, part=f"p{at}").gate_id for at, close in enumerate(closes)]
    monkeypatch.setattr("dqgate.web.pages.run_list._RUNS_ON_A_PAGE", 2)
    monkeypatch.setattr("dqgate.gate.views.run_list.MOST_SEARCHED", 3)
    assert all_pages(client, "/runs") == [runs[6:4:-1], runs[4:2:-1], runs[2:0:-1], runs[:1]]
    assert all_pages(client, "/runs?check=close_positive") == [runs[6:4:-1], [runs[4]], [runs[0]]]
    text = words(client.get("/runs?state=superseded"))
    assert "Search older runs" in text
    assert "No run matches" not in text


def test_runs_are_filtered_by_choosing_from_lists(page, url, gate_id):
    page.set_viewport_size(PHONE)
    page.goto(f"{url}/runs")
    assert page.locator("tbody tr").count() == 4
    page.get_by_label("Dataset").select_option("orders")
    page.get_by_label("Failed check").select_option(MARKED)
    page.get_by_label("State").select_option("quarantined")
    click(page, "button", "Filter")
    assert_sound(page)
    assert page.get_by_label("Failed check").input_value() == MARKED
    assert page.locator(".subject a").get_attribute("href") == f"/runs/{gate_id}"
