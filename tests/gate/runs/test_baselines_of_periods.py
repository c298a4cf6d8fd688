"""Which earlier run a period, or a whole day, is compared with."""

from gating import DAY, project, run
from hourly import hourly, run_at
from support import rule, suite

VOLUME = suite(rule("volume_change"))


def test_the_baseline_is_an_earlier_partition_of_the_same_length(ledger):
    def volume(gate, time, rows):
        return run_at(gate, time, symbols=rows, checks=VOLUME).report["volume_change"]

    run(project(), as_of="2026-02-11", symbols=240, checks=VOLUME)
    gate = hourly()
    assert volume(gate, "07:00", 10).message == "no baseline"
    fallen = volume(gate, "09:00", 2)
    assert fallen.message.startswith(f"down 80%: 2 rows, 10 at {DAY}T07:00Z")
    baseline = fallen.details["baseline"]
    assert (baseline["as_of_time"], baseline["age_minutes"]) == (f"{DAY}T07:00:00Z", 120)
    shorter = run(hourly(cadence="every 15m"), as_of="2026-02-14T10:00", symbols=3, checks=VOLUME)
    assert shorter.report["volume_change"].message == "no baseline"
    daily = project(datasets={"eod": {}})
    by_day = run(daily, as_of="2026-02-13", symbols=240, checks=VOLUME).report["volume_change"]
    assert (by_day.passed, by_day.details["baseline"]["as_of_date"]) == (True, "2026-02-11")
