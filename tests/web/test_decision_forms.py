"""A decision on a run's page does what that page says. `verify` and the folder are the judges."""

import html
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import dqgate
from gating import files_in
from reviewing import BAD_DAY, batch, buttons, click, verifies, words
from support import rule, suite, write

pytestmark = pytest.mark.long

FOLDER = Path(f"lake/as_of_date={BAD_DAY}")


def run(bad=False, size=200, **keywords):
    return dqgate.Gate().run(batch(bad, size), dataset="orders", as_of=BAD_DAY, **keywords).gate_id


def served_run():
    return dqgate.Gate().verify(dataset="orders", as_of=BAD_DAY).gate_id


def decisions(gate_id):
    return [(one.state, one.by, one.reason) for one in dqgate.Gate().show(gate_id).decisions]


def fields(answer, form):
    """Returns the hidden fields of the page's form of this name."""
    [source] = [one for one in answer.text.split("<form") if f'name="form" value="{form}"' in one]
    found = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', source.split("</form>")[0])
    return {name: html.unescape(value) for name, value in found}


def open_revocation(page, url, gate_id, reason="recalled"):
    page.goto(f"{url}/runs/{gate_id}")
    page.get_by_text("Take it back").click()
    page.get_by_role("textbox", name="Reason").fill(reason)


def test_a_revocation_from_a_page_that_is_out_of_date_is_refused(page, url):
    old = run()
    open_revocation(page, url, old, "first line\nsecond line")
    new = run(size=201)
    click(page, "button", "Revoke")
    assert "nothing was recorded" in page.get_by_role("alert").inner_text()
    assert (decisions(old), served_run()) == ([], new)
    assert f"consumers still get run {new}" in page.inner_text(".decision")
    assert page.get_by_role("textbox", name="Reason").input_value() == "first line\nsecond line"
    assert page.inner_text("h1 .badge") == "REPLACED"
    click(page, "button", "Revoke")
    assert (decisions(old), served_run()) == ([("revoked", "ada", "first line\nsecond line")], new)
    assert page.get_by_role("status").inner_text().endswith("first line\nsecond line")


def test_the_page_names_a_failed_run_that_a_revocation_brings_back(page, url, gate_id):
    dqgate.Gate().approve(gate_id, "true values", by="grace")
    bad_files = files_in(FOLDER)
    corrected = run()
    open_revocation(page, url, corrected)
    promise = page.inner_text(".decision details")
    assert f"an earlier run comes back. Consumers get run {gate_id}" in promise
    assert "it failed positive" in promise
    click(page, "button", "Revoke")
    assert (served_run(), files_in(FOLDER)) == (gate_id, bad_files)
    assert f"Consumers get run {gate_id}" in page.inner_text(".decision .now")
    page.goto(url)
    day = page.locator(f'a.day[href="/runs/{gate_id}"]')
    assert day.get_attribute("aria-label").startswith(f"{BAD_DAY}: approved")


def test_a_damaged_earlier_run_is_not_promised_to_come_back(client):
    first, second = run(), run(size=201)
    Path(f".dqgate/runs/orders/{BAD_DAY}/{first}/report.json").write_text("{}")
    answer = client.get(f"/runs/{second}")
    assert "Afterwards, consumers get no data for this date" in words(answer)
    client.post(f"/runs/{second}/revoke", data=fields(answer, "revocation") | {"reason": "r"})
    assert not verifies()
    assert files_in(FOLDER) == {}
    assert "BLOCKED" in words(client.get(f"/runs/{first}"))


def test_revoked_data_that_stays_in_the_target_gives_a_lasting_warning(page, url, monkeypatch):
    from dqgate.errors import RunError
    from dqgate.gate.publish.folder import Folder

    def refuse(*_, **__):
        raise RunError("cannot write to lake: Read-only file system")

    gate_id = run()
    open_revocation(page, url, gate_id)
    # Permissions do not stop root, under whom the tests may run.
    with monkeypatch.context() as read_only:
        read_only.setattr(Folder, "swap", refuse)
        read_only.setattr(Folder, "remove", refuse)
        click(page, "button", "Revoke")
        assert "is revoked, but" in page.get_by_role("alert").inner_text()
        page.reload()
        assert files_in(FOLDER)
        assert "The revoked data is not withdrawn" in page.inner_text(".lagging")
        assert "Consumers get no data" not in page.inner_text("main")
        page.goto(url)
        assert "out of date" in page.get_by_role("alert").inner_text()
        page.get_by_role("alert").get_by_role("link").click()
    click(page, "button", "Try again")
    assert not files_in(FOLDER)
    assert page.locator(".lagging").count() == 0
    assert "Consumers get no data" in page.inner_text(".decision")


def test_a_double_click_approves_once_and_says_so(page, url, gate_id):
    page.goto(f"{url}/runs/{gate_id}")
    page.get_by_label("Reason").fill("true values")
    sent = page.evaluate("[...new FormData(document.querySelector('.decision form'))]")
    first = page.request.post(f"{url}/runs/{gate_id}/approve", form=dict(sent))
    assert first.ok
    click(page, "button", "Approve")
    assert page.get_by_role("status").inner_text().startswith("Approved by ada")
    assert page.get_by_role("alert").count() == 0
    assert not page.get_by_role("button", name="Revoke").is_visible()
    assert page.locator("textarea").input_value() == ""
    assert decisions(gate_id) == [("approved", "ada", "true values")]


@pytest.mark.parametrize(("verb", "form"), [("approve", "decision"), ("revoke", "revocation")])
def test_requests_at_the_same_moment_make_one_decision(client, gate_id, verb, form):
    gate_id = gate_id if verb == "approve" else run()
    data = fields(client.get(f"/runs/{gate_id}"), form) | {"reason": "once"}
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda _: client.post(f"/runs/{gate_id}/{verb}", data=data), range(4))
        assert [answer.status_code for answer in answers] == [200] * 4
    assert len(decisions(gate_id)) == 1


def test_a_reason_that_came_too_late_is_shown_and_reaches_no_other_form(client, gate_id):
    data = fields(client.get(f"/runs/{gate_id}"), "decision") | {"reason": "my long reason"}
    dqgate.Gate().approve(gate_id, "hers", by="grace")
    answer = client.post(f"/runs/{gate_id}/approve", data=data)
    assert answer.status_code == 409
    assert "already approved by grace" in words(answer)
    assert "You wrote: my long reason" in words(answer)
    assert "my long reason</textarea>" not in answer.text


def test_a_replayed_approval_does_not_undo_a_revocation(client, gate_id):
    data = fields(client.get(f"/runs/{gate_id}"), "decision") | {"reason": "fine"}
    client.post(f"/runs/{gate_id}/approve", data=data)
    dqgate.Gate().revoke(gate_id, "not fine", by="grace")
    assert client.post(f"/runs/{gate_id}/approve", data=data).status_code == 409
    assert not verifies()


def test_enter_in_a_checkbox_decides_nothing(page, url, gate_id):
    page.goto(f"{url}/runs/{gate_id}")
    posted = []
    page.on("request", lambda sent: posted.append(sent.url))
    page.get_by_label("Reason").fill("still thinking")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.type") == "checkbox"
    page.keyboard.press("Enter")
    click(page, "button", "Reject")  # Any request that Enter has made comes before this one.
    assert posted[0] == f"{url}/decisions/reject/preview"
    assert decisions(gate_id) == []


def test_a_rejection_asks_first_and_going_back_keeps_the_reason(page, url, gate_id):
    page.goto(f"{url}/runs/{gate_id}")
    page.get_by_label("Reason").fill("wrong file")
    click(page, "button", "Reject")
    assert page.inner_text("h1") == "Reject 1 run?"
    assert "This is final" in page.inner_text("main")
    assert "consumers get no data" in page.inner_text("form.decision")
    click(page, "button", "Go back")
    assert page.get_by_label("Reason").input_value() == "wrong file"
    assert decisions(gate_id) == []
    click(page, "button", "Reject")
    click(page, "button", "Reject 1 run for good")
    assert decisions(gate_id) == [("rejected", "ada", "wrong file")]
    assert page.inner_text("h1 .badge") == "REJECTED"


def test_a_rejected_rerun_says_that_consumers_keep_the_released_run(client):
    good, bad = run(), run(bad=True, size=190)
    data = fields(client.get(f"/runs/{bad}"), "decision") | {"reason": "wrong"}
    asked = client.post("/decisions/reject/preview", data=data)
    assert f"consumers still get run {good}" in words(asked)
    done = client.post("/decisions/reject/confirm", data=data | fields(asked, "decision"))
    assert f"Consumers get run {good}" in words(done)
    assert (served_run(), decisions(bad)) == (good, [("rejected", "ada", "wrong")])


@pytest.mark.parametrize("damage", ["deleted", "altered"])
def test_no_approval_is_offered_where_the_quarantined_file_is_damaged(page, url, gate_id, damage):
    folder = Path(f".dqgate/quarantine/orders/{BAD_DAY}/{gate_id}")
    if damage == "deleted":
        shutil.rmtree(folder)
    else:
        [file] = folder.rglob("*.json")
        file.chmod(0o600)
        file.write_text(file.read_text().replace("north", "south"))
    page.goto(f"{url}/runs/{gate_id}")
    assert "You cannot approve this run" in page.inner_text(".decision")
    assert "Afterwards" not in page.inner_text(".decision")
    assert page.locator(".decision").get_by_role("button").all_inner_texts() == ["Reject…"]


def test_a_reason_can_be_taken_to_the_newer_run(page, url, gate_id):
    page.goto(f"{url}/runs/{gate_id}")
    page.get_by_label("Reason").fill("the vendor confirms\nthese values")
    newer = run(bad=True, size=190)
    click(page, "button", "Approve")
    assert "superseded" in page.get_by_role("alert").inner_text()
    click(page, "button", "Take it to the newer run")
    assert page.url == f"{url}/runs/{newer}"
    assert not verifies()
    click(page, "button", "Approve")
    assert decisions(newer) == [("approved", "ada", "the vendor confirms\nthese values")]


def test_a_revoked_run_is_not_headed_by_its_pass(page, url):
    gate_id = run()
    dqgate.Gate().revoke(gate_id, "recalled", by="grace")
    page.goto(f"{url}/runs/{gate_id}")
    assert page.inner_text("h1 .badge") == "REVOKED"
    assert "PASS" not in page.locator("h1 .badge").get_attribute("class")


def test_a_revocation_names_what_is_built_on_the_run(client):
    write(
        "dqgate.yaml",
        "datasets: {orders: {suite: own.yaml, publish_to: lake}, sums: {depends_on: [orders]}}",
    )
    upstream = run()
    before = client.get(f"/runs/{upstream}")
    rules = suite(rule("row_count", min=1))
    built = dqgate.Gate().run([{"n": 1}], rules, dataset="sums", as_of=BAD_DAY).gate_id
    data = {"reason": "recalled"}
    refused = client.post(f"/runs/{upstream}/revoke", data=data | fields(before, "revocation"))
    assert refused.status_code == 409
    assert f"downstream. Consumers then get: sums {BAD_DAY}: no data" in words(refused)
    assert dqgate.Gate().show(built).may_flow
    client.post(f"/runs/{upstream}/revoke", data=data | fields(refused, "revocation"))
    assert dqgate.Gate().show(built).state == "revoked"


def test_looking_at_a_run_records_nothing(client, gate_id):
    released = dqgate.Gate().status("orders", last=30)[0].gate_id
    before = dqgate.Gate().audit(start="2000-01-01", end="2100-01-01").entries, files_in("lake")
    for one in (gate_id, released):
        assert buttons(client.get(f"/runs/{one}"))
        assert client.post(f"/runs/{one}", data={"reason": "a draft"}).status_code == 200
    assert (
        dqgate.Gate().audit(start="2000-01-01", end="2100-01-01").entries,
        files_in("lake"),
    ) == before


def test_a_damaged_run_that_is_published_is_not_said_to_be_out_of_reach(client):
    gate_id = run()
    [published] = FOLDER.iterdir()
    published.chmod(0o600)
    published.write_text("[]")
    text = words(client.get(f"/runs/{gate_id}"))
    assert not verifies()
    assert "those who read the target directly may still get data" in text
    assert "data that was edited in the target stays there" in text
