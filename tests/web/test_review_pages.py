"""The review site, walked through in Chromium. A page there is slow, so the rest reads HTML."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing
from datetime import date
from http.client import HTTPConnection
from pathlib import Path

import pytest

import dqgate
from browsing import PHONE
from dqgate.reports import charts
from reviewing import (
    BAD_DAY,
    LONG,
    MARKED,
    SUITE,
    TOKEN,
    assert_sound,
    batch,
    buttons,
    click,
    press,
    signed_in,
    tab_to,
    verifies,
    words,
)
from support import write

pytestmark = pytest.mark.long


def row_numbers(page):
    return [int(text) for text in page.locator("tbody th").all_inner_texts()]


@pytest.mark.parametrize("how", ["mouse", "keyboard", "phone"])
def test_from_the_overview_through_the_rows_to_an_approval(page, url, gate_id, how):
    follow = press if how == "keyboard" else click
    if how == "phone":
        page.set_viewport_size(PHONE)
    assert page.inner_text("h1") == "1 run needs a decision"
    assert_sound(page)
    follow(page, "link", f"orders {BAD_DAY}")
    assert "desk" in page.locator("p", has_text="Where:").first.inner_text()
    promise = page.inner_text(".decision")
    assert "all 200 rows" in promise
    assert f"lake/as_of_date={BAD_DAY}" in promise
    assert_sound(page)
    follow(page, "link", "Browse the bad rows")
    assert row_numbers(page) == list(range(1, 51))
    assert_sound(page)
    follow(page, "link", f"{MARKED} 20")
    assert row_numbers(page) == list(range(111, 131))
    follow(page, "link", "Go to the decision")
    if how == "keyboard":
        tab_to(page, "textbox", "Reason")
    else:
        page.get_by_label("Reason").click()
    page.keyboard.insert_text(MARKED)
    assert not verifies()
    follow(page, "button", "Approve")
    assert re.fullmatch(f"Approved by ada, .*: {MARKED}", page.get_by_role("status").inner_text())
    assert_sound(page)
    assert verifies()
    assert len(list(Path(f"lake/as_of_date={BAD_DAY}").iterdir())) == 1
    if how == "phone":
        page.get_by_label("Breadcrumbs").get_by_role("link", name="orders").click()
        page.wait_for_url("**/datasets/orders")
        assert MARKED in page.inner_text(".reason")
        assert_sound(page)
        page.context.clear_cookies()
        assert page.reload().status == 401
        assert page.evaluate("getComputedStyle(document.querySelector('h1')).display") == "flex"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_server_leaves_no_rows_on_the_disk(gate_id, tmp_path, stop):
    pytest.importorskip("uvicorn")
    serve = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL); import runpy; "
    serve += "runpy.run_module('dqgate', run_name='__main__')"  # even under `nohup`
    with subprocess.Popen(
        [sys.executable, "-c", serve, "serve", "--port", "0"],
        env=os.environ | {"TMPDIR": str(tmp_path), "DQGATE_TOKEN": TOKEN},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
            with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as web:
                headers = {"Authorization": f"Bearer {TOKEN}"}
                web.request("GET", f"/runs/{gate_id}/rows", headers=headers)
                assert b"130 of 200 rows" in web.getresponse().read()
            assert list(tmp_path.glob("dqgate-rows-*"))
            server.send_signal(stop)
            server.wait(20)
        finally:
            server.kill()
    assert not list(tmp_path.glob("dqgate-rows-*"))


def test_replies_are_sent_without_delay():
    pytest.importorskip("uvicorn")
    from dqgate.web.server import listen

    with (
        listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.parametrize(("value", "top"), [(100, "100"), (99.5, "100"), (200, "220")])
def test_the_axis_of_a_steady_score_ends_at_100(value, top):
    assert charts.trend([{"date": "2026-02-12", "value": value}]).ticks[0] == top


def test_a_reason_that_is_not_in_utf8_is_not_recorded(client, gate_id):
    assert client.post(f"/runs/{gate_id}/approve", content=b"reason=caf%E9").status_code == 400
    assert not verifies()


def test_a_superseded_run_is_refused_and_the_newer_one_can_be_revoked(client, gate_id):
    newer = dqgate.Gate().run(batch(), dataset="orders", as_of=BAD_DAY).gate_id
    answer = client.post(f"/runs/{gate_id}/approve", data={"reason": "it is fine"})
    assert answer.status_code == 409
    assert f'href="/runs/{newer}">Go to the newer run' in answer.text
    assert dqgate.Gate().show(gate_id).decisions == []
    assert verifies()
    assert buttons(client.get(f"/runs/{newer}")) == ["Revoke"]
    answer = client.post(f"/runs/{newer}/revoke", data={"reason": "recalled", "by": "eve"})
    assert "Revoked by ada" in words(answer)
    assert not verifies()


def test_a_run_with_an_altered_report_can_only_be_rejected_and_with_a_reason(client, gate_id):
    Path(f".dqgate/runs/orders/{BAD_DAY}/{gate_id}/report.json").write_text("{}")
    assert f"left out, for {gate_id}" in words(client.get("/datasets/orders"))
    assert buttons(client.get(f"/runs/{gate_id}")) == ["Reject…"]
    answer = client.post(f"/runs/{gate_id}/reject", data={"reason": " "})
    assert answer.status_code == 422
    assert "cannot be blank" in words(answer)
    answer = client.post(f"/runs/{gate_id}/reject", data={"reason": "tampered with"})
    assert "Rejected by ada" in words(answer)
    assert "Nothing needs a decision" in words(client.get("/"))


def test_parts_unreadable_data_other_approvers_and_changes_of_suite(client, gate_id):
    gate, day = dqgate.Gate(), date(2026, 2, 12)
    gate.run(batch(), dataset=LONG, as_of=day, part="A")
    bad = gate.run(batch(bad=True), dataset=LONG, as_of=day, part="B").gate_id
    changed = SUITE | {"suite_version": "second"}
    unread = gate.run(write("cut.json", "[{"), changed, dataset=LONG, as_of=day, part="C").gate_id
    overview = client.get("/").text
    causes = re.findall(r'waiting" href="([^"?]+)', overview)
    assert causes == ["/queue", f"/runs/{unread}"]
    waiting = re.findall(r'value="(\w+)" aria-label="Select', client.get("/queue").text)
    assert waiting == [bad, gate_id, unread]
    assert f"{day}: quarantined, the worst of 3 parts" in overview
    for run, why in ((bad, "ask grace"), (unread, "could not be read or evaluated")):
        assert why in words(answer := client.get(f"/runs/{run}"))
        assert buttons(answer) == ["Reject…"]
    assert client.get(f"/runs/{unread}/rows").status_code == 409
    text = words(client.get(f"/datasets/{LONG}"))
    assert "became second" in text
    assert "Trends of A" in text


def test_wrong_addresses_get_a_page_that_says_so(client, gate_id):
    expected = {
        "/runs/0": 404,
        "/runs/%00/rows": 404,
        "/datasets/nothing": 404,
        "/datasets/orders?part=%00": 400,
        "/datasets/orders?runs=999999999": 200,
        "/?datasets=0": 400,
        "/?find=%00": 200,
        "/queue?page=99&dataset=%00": 200,
        f"/runs/{gate_id}/rows?page=x": 400,
        f"/runs/{gate_id}/rows?check=nothing": 404,
        f"/runs/{gate_id}/rows.xls": 404,
    }
    answers = {path: client.get(path) for path in expected}
    assert {path: answer.status_code for path, answer in answers.items()} == expected
    assert all("<h1" in answer.text for answer in answers.values())


def test_an_empty_store_says_how_to_begin_and_stays_empty(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with signed_in() as client:
        assert "No runs yet" in words(client.get("/"))
        refused = client.get("/", headers={"Authorization": ""})
    assert refused.status_code == 401
    assert "style.css" not in refused.text
    assert not Path(".dqgate").exists()
