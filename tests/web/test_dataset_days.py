"""A dataset's days and grids show what consumers get, as `verify` and `status` tell it."""

import html
import json
import os
import re
from datetime import date, timedelta
from pathlib import Path

import pytest

import dqgate
from browsing import PHONE
from chains import deliver, deliver_all, pipeline
from dqgate.cli import run as command
from gating import DAY, current, project, run
from hourly import hourly, run_at
from reviewing import assert_sound, click, opened, signed_in, words

pytestmark = pytest.mark.long


@pytest.fixture(params=["sqlite", "postgres"])
def any_ledger(request, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("DQGATE_LEDGER", request.getfixturevalue("postgres")())


def published(**settings):
    return project(datasets={"eod": {"publish_to": "lake", **settings}})


def cells(answer):
    """The address of each cell, or None, by its title."""
    found = re.findall(r'class="day [^"]*"(?: href="([^"]*)")?[^>]* title="([^"]*)"', answer.text)
    return {html.unescape(title): html.unescape(address) or None for address, title in found}


def cell_of_the_day(gate):
    """What the cell of `DAY` says and leads to, which is the same on both pages that have it."""
    client = signed_in(gate)
    overview, own = (
        next(cell for cell in cells(client.get(path)).items() if cell[0].startswith(DAY))
        for path in ("/", "/datasets/eod")
    )
    assert overview == own
    return own[0].removeprefix(f"{DAY}: "), own[1]


def status_lines(capsys, dataset="eod"):
    capsys.readouterr()
    command(["status", dataset, "--json", "--last", "1000"])
    document = json.loads(capsys.readouterr().out)
    return document["partitions"] if isinstance(document, dict) else document


def test_days_differ_by_sign(client):
    answer = client.get("/datasets/orders")
    days = re.findall(r'class="day [^>]* title="[-\d]+: ([a-z ]+)">(.?)<', answer.text)[-8:]
    kinds, missing = [kind for kind, _ in days], "never arrived"
    assert kinds == ["no run", "pass", "pass", missing, "warn", "quarantined", missing, "due"]
    assert len({sign for _, sign in days}) == len(set(kinds))
    assert 'href="/queue?dataset=orders">1 run awaits a decision' in answer.text
    assert "No runs yet" in words(client.get("/datasets/awaited"))
    found = client.get("/?find=AWAIT").text
    assert re.findall('href="/datasets/([^"]*)', found) == ["awaited"]


def test_an_approved_failure_that_came_back_after_a_revocation_shows_as_approved(page, capsys):
    gate = published()
    bad = run(gate, -1).gate_id
    gate.approve(bad, reason="it really was negative")
    corrected = run(gate, 2).gate_id
    gate.revoke(corrected, reason="the wrong file")
    assert current(gate) == status_lines(capsys)[0]["current_gate_id"] == bad
    with opened(page, gate) as url:
        click(page, "link", f"{DAY}: approved")
        assert page.url == f"{url}/runs/{bad}"
        page.goto(f"{url}/datasets/eod")
        line = page.locator("table.runs tbody tr")
        assert re.search(r"approved\s+A newer run was revoked", line.inner_text())
        assert line.get_by_role("link", name=DAY).get_attribute("href") == f"/runs/{bad}"


def test_a_failed_rerun_does_not_hide_that_the_day_is_released(any_ledger, capsys):
    gate = published()
    good, rerun = run(gate).gate_id, run(gate, -1).gate_id
    assert current(gate) == status_lines(capsys)[0]["current_gate_id"] == good
    assert cell_of_the_day(gate) == ("pass; a newer run awaits a decision", f"/runs/{good}")
    assert f'"/runs/{rerun}">A newer run</a> awaits' in signed_in(gate).get("/datasets/eod").text
    gate.reject(rerun, reason="the first one stands")
    assert current(gate) == good
    assert cell_of_the_day(gate) == ("pass", f"/runs/{good}")
    assert "/queue?dataset=eod" not in signed_in(gate).get("/datasets/eod").text


def test_without_a_target_a_failed_rerun_blocks_the_day():
    gate = dqgate.Gate()
    run(gate)
    rerun = run(gate, -1).gate_id
    assert current(gate) is None
    assert cell_of_the_day(gate) == ("quarantined", f"/runs/{rerun}")


def test_held_rows_are_marked_until_they_are_decided(any_ledger, capsys):
    gate = published(hold_rows=1)
    run(gate, -1)
    [line] = status_lines(capsys)
    remainder = f"/runs/{current(gate)}"
    assert cell_of_the_day(gate) == ("warn; held rows await a decision", remainder)
    text = words(signed_in(gate).get("/datasets/eod"))
    assert "The held rows of 1 run await a decision" in text
    assert "Without 1 held row, awaiting a decision" in text
    assert "close_positive1 of 1" in text
    history = signed_in(gate).get("/datasets/eod/check?name=close_positive")
    assert f"/runs/{line['held_gate_id']}/rows?check=close_positive" in history.text
    gate.reject(line["held_gate_id"], reason="it is wrong")
    assert cell_of_the_day(gate) == ("warn", remainder)


def test_revoked_data_that_could_not_be_withdrawn_is_the_worst_kind_of_day(monkeypatch):
    gate = published()
    flowing = run(gate, part="A").gate_id
    run(gate, -1, part="B")
    with monkeypatch.context() as patch, pytest.raises(dqgate.RunError):
        patch.setattr("os.rename", unwritable(Path("lake").resolve()))
        gate.revoke(flowing, reason="the wrong file")
    assert list(Path("lake").rglob("*.csv"))
    assert cell_of_the_day(gate)[0] == "target lags, the worst of 2 parts"
    client = signed_in(gate)
    assert f"The publish target lags for {DAY} A" in words(client.get("/datasets/eod"))
    assert "get nothing but the publish target lags" in words(client.get("/runs?state=revoked"))
    run(gate, part="C")  # The next command repairs the target.
    assert cell_of_the_day(gate)[0] == "quarantined, the worst of 3 parts"


def unwritable(folder):
    """An `os.rename` that fails within a folder. File modes would not stop the superuser."""
    rename = os.rename

    def refuse(source, target, **keywords):
        if folder in Path(source).resolve().parents:
            raise PermissionError(13, "Permission denied", str(source))
        rename(source, target, **keywords)

    return refuse


def test_a_date_leads_to_the_run_that_consumers_get_or_says_why_there_is_none(page):
    gate = published(cadence="weekdays")
    run(gate, as_of="2026-02-10")
    good = run(gate).gate_id
    run(gate, -1)
    blocked = run(gate, -1, as_of="2026-02-16").gate_id
    with opened(page, gate) as url:
        for day, gate_id in ((DAY, good), ("2026-02-16", blocked)):
            page.goto(f"{url}/datasets/eod")
            page.get_by_label("Date", exact=True).fill(day)
            click(page, "button", "Go to date")
            assert page.url == f"{url}/runs/{gate_id}"
        page.goto(f"{url}/datasets/eod/date?when=2026-02-14")
        assert "expects no data on this date" in page.inner_text("main")
        click(page, "link", f"Earlier: {DAY}")
        assert page.url == f"{url}/runs/{good}"
    client = signed_in(gate)
    text = words(client.get("/datasets/eod/date?when=2026-02-11"))
    assert "never arrived The data was due by 2026-02-12 00:00 UTC" in text
    assert re.search(f"Earlier: 2026-02-10 *Later: {DAY}", text)
    for day in ("0001-01-01", "2026-02-09", "9999-12-31"):
        assert "No run" in words(client.get(f"/datasets/eod/date?when={day}"))


@pytest.mark.parametrize(("day", "hours"), [("2026-03-08", 23), ("2025-11-02", 25)])
def test_the_grid_of_periods_follows_the_clock_of_the_dataset(day, hours, page):
    gate = hourly(timezone="America/New_York")
    before = date.fromisoformat(day) - timedelta(1)
    run_at(gate, f"{before}T00:00")
    run_at(gate, f"{day}T00:00")
    late = run_at(gate, f"{day}T22:00", -1).gate_id
    with opened(page, gate) as url:
        page.set_viewport_size(PHONE)
        page.goto(f"{url}/datasets/eod?to={day}")
        assert_sound(page)
        grid = page.get_by_role("group", name="Periods of each date")
        rows = grid.locator("tbody tr")
        assert [rows.nth(at).locator(".day").count() for at in (0, 1)] == [hours, 24]
        column = grid.locator("thead th").all_inner_texts().index("22") - 1
        cell = rows.first.locator("td").nth(column).locator("a")
        assert cell.get_attribute("href") == f"/runs/{late}"
        click(page, "link", re.compile(f"^{day}$"))
        assert_sound(page)
        assert page.locator(".day-grid .day").count() == hours
        page.goto(f"{url}/datasets/eod/date?when={day}T22:59")
        assert page.url == f"{url}/runs/{late}"


def test_a_day_of_periods_and_parts_agrees_with_status(any_ledger, capsys):
    gate = hourly(cadence="every 6h", parts=["us", "eu"])
    for time, part, close in (("00:00", "us", 1), ("00:00", "eu", 1), ("06:00", "us", -1)):
        run_at(gate, time, close, part=part)
    kinds = {"released": "pass", "quarantined": "quarantined", "never arrived": "never arrived"}
    expected = {
        f"{line['part']}, {line['as_of_time'][:16]}Z: {kinds[line['state']]}": (
            line["gate_id"] and f"/runs/{line['gate_id']}"
        )
        for line in status_lines(capsys)
        if line["as_of_date"] == DAY
    }
    client = signed_in(gate)
    assert len(expected) == 8
    assert cells(client.get(f"/datasets/eod/date?when={DAY}")) == expected
    one = client.get(f"/datasets/eod/date?when={DAY}T07:00&part=us", follow_redirects=False)
    assert one.headers["location"] == expected[f"us, {DAY}T06:00Z: quarantined"]
    assert "never arrived" in words(client.get(f"/datasets/eod/date?when={DAY}T07:00&part=eu"))


def test_a_part_is_chosen_from_a_list_that_is_paged_and_searched(page):
    parts = [f"P{number:04}" for number in range(2_000)]
    gate = project(datasets={"eod": {"parts": parts}})
    run(gate, part="P0000")
    bad = run(gate, -1, part="P1500").gate_id
    with opened(page, gate) as url:
        page.goto(f"{url}/datasets/eod")
        grid = page.get_by_role("group", name="Days of each part")
        assert grid.locator("tbody th").all_inner_texts() == parts[:10]
        assert grid.get_by_title(f"P0001, {DAY}: never arrived").count() == 1
        page.get_by_role("searchbox").fill("p150")
        click(page, "button", "Find")
        assert grid.locator("tbody th").all_inner_texts() == parts[1500:1510]
        click(page, "link", re.compile("^P1500$"))
        assert page.inner_text("#trends") == "Trends of P1500"
        click(page, "link", f"{DAY}: quarantined, the worst of 2,000 parts")
        listed = page.locator(".all-parts li")
        assert listed.count() == 50
        assert listed.first.get_by_role("link").get_attribute("href") == f"/runs/{bad}"


def test_dependencies_show_their_days_and_what_is_stale(any_ledger, capsys):
    gate = pipeline()
    deliver_all(gate)
    deliver(gate, "prices", 2)
    client = signed_in(gate)
    above, below = words(client.get("/datasets/features")).split("Built on it")
    assert "It is built on prices directly" in above
    assert below.startswith(" model directly")
    below = words(client.get("/datasets/prices")).partition("Built on it")[2]
    assert "model through features" in below
    for name in ("features", "model"):
        [line] = status_lines(capsys, name)
        assert f"stale {DAY} {line['stale_reason']}" in below
    stale = re.findall(r'"subject"><a href="/runs/(\w+)', client.get("/runs?state=stale").text)
    assert stale == [gate.verify(dataset=name, as_of=DAY).gate_id for name in ("model", "features")]


def test_wrong_parameters_are_refused_and_nothing_is_created():
    gate = project(datasets={"eod": {"cadence": "hourly", "timezone": "America/New_York"}})
    expected = {
        "/runs": 200,
        "/datasets/eod?to=0001-01-02": 200,
        f"/datasets/eod/date?when={DAY}": 200,
        "/datasets/eod/check?name=x": 404,
        "/datasets/eod/check": 400,
        "/datasets/eod/date": 400,
        "/datasets/eod/date?when=%00": 400,
        "/datasets/eod/date?when=2026-03-08T02:30": 400,
        "/datasets/eod/date?when=9999-12-31T23:00": 400,
        f"/datasets/eod/date?when={DAY}&part=..": 400,
        f"/datasets/nothing/date?when={DAY}": 404,
        "/datasets/eod?to=tomorrow": 400,
        "/datasets/eod?last=0": 400,
        "/datasets/eod?last=1001": 400,
        "/datasets/eod?part=unknown": 404,
        "/runs?dataset=%00": 404,
        "/runs?state=started": 400,
        "/runs?from=x": 400,
        "/runs?from=2026-02-02&to=2026-02-01": 400,
        "/runs?before=-1": 400,
        "/runs?check=%00": 200,
    }
    for has_runs in (False, True):
        client = signed_in(gate)
        assert {path: client.get(path).status_code for path in expected} == expected
        assert Path(".dqgate").exists() == has_runs
        run_at(gate, "09:00")
