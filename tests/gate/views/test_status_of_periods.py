"""`status` of datasets with periods or expected parts."""

import json
from datetime import datetime
from pathlib import Path

import dqgate
from chains import deliver, pipeline
from dqgate.gate.views.overview import strip
from gating import DAY, project, run
from hourly import hourly, run_at


def states(gate, now, **keywords):
    lines = gate.status(now=now, **keywords)
    return [((one.as_of_time or one.as_of_date)[-9:], one.part, one.state) for one in lines]


def test_each_period_and_part_from_the_first_run_until_now(ledger):
    gate = hourly(parts=["us", "eu"], due="+20m")
    run_at(gate, "08:00", part="us")
    run_at(gate, "09:30", -1, part="eu")
    assert states(gate, f"{DAY}T10:19Z") == [
        ("08:00:00Z", "eu", "never arrived"),
        ("08:00:00Z", "us", "released"),
        ("09:00:00Z", "eu", "quarantined"),
        ("09:00:00Z", "us", "due"),
        ("10:00:00Z", "eu", "due"),
        ("10:00:00Z", "us", "due"),
    ]
    late = gate.status(now=f"{DAY}T10:21Z")[3]
    assert (late.state, late.due) == ("never arrived", f"{DAY}T10:20:00+00:00")


def test_a_day_has_23_or_25_hours_when_the_clock_changes():
    for day, now, hours in [("2025-03-30", "T22:10Z", 23), ("2025-10-26", "T23:10Z", 25)]:
        lines = hourly(timezone="Europe/Berlin", starts=day).status(now=day + now)
        assert [one.state for one in lines] == ["never arrived"] * hours + ["due"]
        assert [one.as_of_date == day for one in lines] == [True] * hours + [False]


def test_a_dataset_without_runs_shows_its_last_missed_period():
    assert states(hourly(), f"{DAY}T10:30Z") == [
        ("09:00:00Z", None, "never arrived"),
        ("10:00:00Z", None, "due"),
    ]


def test_last_counts_dates_and_keeps_what_awaits_a_decision(ledger):
    gate = hourly(cadence="every 12h")
    run_at(gate, "2026-02-09T12:00", -1)
    for time in ("2026-02-11T12:00", "00:00", "12:00"):
        run_at(gate, time)
    lines = gate.status(last=2, now=f"{DAY}T23:00Z")
    assert [(one.as_of_time[5:13], one.state) for one in lines] == [
        ("02-09T12", "quarantined"),
        ("02-11T00", "never arrived"),
        ("02-11T12", "released"),
        ("02-12T00", "released"),
        ("02-12T12", "released"),
    ]


def test_a_date_of_long_ago_without_any_run_is_one_line():
    lines = hourly(starts="2025-02-12").status(now=f"{DAY}T00:30Z")
    assert sum(one.as_of_time is None for one in lines) == 365 - 31
    assert sum(one.state == "never arrived" for one in lines) == 365 - 31 + 31 * 24


def test_the_parts_of_a_daily_dataset():
    gate = project(datasets={"eod": {"cadence": "weekdays", "parts": ["us", "eu"]}})
    run(gate, part="us")
    assert [one[1:] for one in states(gate, "2026-02-14T12:00Z")] == [
        ("eu", "never arrived"),
        ("us", "released"),
        ("eu", "never arrived"),
        ("us", "never arrived"),
        (None, "closed"),
    ]


def test_a_date_keeps_the_layout_that_it_was_run_with():
    run(project(datasets={"eod": {"cadence": "daily"}}), as_of="2026-02-11")
    gate = hourly()
    run_at(gate, "00:00")
    run_at(gate, "02:00")
    expected = ["released", "released", "never arrived", "released"]
    assert [one.state for one in gate.status(now=f"{DAY}T02:30Z")] == expected
    Path("dqgate.yaml").unlink()  # A consumer has only the store.
    assert [one.state for one in dqgate.Gate().status(now="2026-03-01T00:00Z")] == expected


def test_sound_periods_share_a_line_and_trouble_has_its_own(cli):
    gate = hourly()
    for hour in (0, 1, 2, 3, 7, 9):
        run_at(gate, f"{hour:02}:00", -1 if hour == 3 else 1)
    now = ["--now", f"{DAY}T10:30Z"]
    shown = cli("status", *now)
    assert shown.code == 1
    lines = [" ".join(line.split()).replace(f"{DAY}T", "") for line in shown.out.splitlines()]
    starts = [
        "eod",
        "00:00Z to 02:00Z released (3 periods)",
        "03:00Z FAIL quarantined",
        "04:00Z to 06:00Z never arrived (3 periods)",
        "07:00Z PASS released",
        "08:00Z - never arrived was due 09:00",
        "09:00Z PASS released",
        "10:00Z - due by 11:00",
    ]
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts
    assert cli("status", "--last", 1, *now).out.count("PASS") == 5
    documents = json.loads(cli("status", "--json", *now).out)
    assert [one["as_of_time"] for one in documents] == [f"{DAY}T{n:02}:00:00Z" for n in range(11)]
    assert {one["as_of_date"] for one in documents} == {DAY}


def test_stale_data_is_marked_and_stays_in_view(ledger, cli):
    gate = pipeline({"prices": {}, "features": {"depends_on": ["prices"]}}, published=False)
    for as_of in ("2026-02-11", DAY):
        deliver(gate, "prices", as_of=as_of)
        deliver(gate, "features", as_of=as_of)
    deliver(gate, "prices", 2, "2026-02-11")
    lines = gate.status("features", last=1)
    assert [(one.as_of_date, one.stale) for one in lines] == [("2026-02-11", True), (DAY, False)]
    shown = cli("status", "features")
    assert (shown.code, shown.out.count("stale: prices 2026-02-11")) == (0, 1)
    days = strip_of(gate, "features").days[-2:]
    assert [day.kind for day in days] == ["stale", "pass"]


def strip_of(gate, dataset, now=f"{DAY}T10:30Z"):
    context = gate._service.context
    with context.ledger.reading() as transaction:
        settings = context.project.dataset(dataset)
        return strip(transaction, dataset, settings, 28, datetime.fromisoformat(now))


def test_a_day_on_the_site_is_as_bad_as_its_worst_period():
    gate = hourly()
    run_at(gate, "09:00")
    assert strip_of(gate, "eod").days[-1].kind == "pass"
    later = strip_of(gate, "eod", f"{DAY}T11:30Z")
    assert later.days[-1].kind == "never arrived"
    assert [cell.kind for cell in later.periods[DAY]] == ["pass", "never arrived", "due"]
