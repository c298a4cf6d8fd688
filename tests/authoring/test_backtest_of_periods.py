"""`backtest` of a dataset with periods and parts."""

import json

from gating import batch
from hourly import hourly
from support import rule, suite, write


def test_each_part_is_replayed_against_its_own_earlier_periods(cli):
    write("volume.yaml", json.dumps(suite(rule("volume_change"))))
    data = "in/{as_of:%Y-%m-%d/%H}/{part}.csv"
    hourly(data=data, suite="volume.yaml", parts=["us", "eu"], timezone="Europe/Berlin")
    # In Berlin, both hours are of 12 February.
    sizes = {"2026-02-11/23/us": 100, "2026-02-11/23/eu": 10, "2026-02-12/00/us": 20}
    for name, rows in sizes.items():
        batch(symbols=rows, name=f"in/{name}.csv")
    days = json.loads(cli("backtest", "--dataset", "eod", "--json").out)["days"]
    assert [(day["as_of_time"], day["part"], day["quality_status"]) for day in days] == [
        ("2026-02-11T23:00:00Z", "us", "PASS"),
        ("2026-02-11T23:00:00Z", "eu", "PASS"),
        ("2026-02-12T00:00:00Z", "us", "WARN"),
        ("2026-02-12T00:00:00Z", "eu", None),
    ]
    assert {day["as_of_date"] for day in days} == {"2026-02-12"}
    span = ["--from", "2026-02-12T00:00", "--to", "2026-02-12T01:00"]
    shown = cli("backtest", "--dataset", "eod", "--part", "eu", *span).out
    assert shown.startswith("2026-02-11T23:00Z eu  PASS")
    assert "No file for 2026-02-12T00:00Z eu." in shown
