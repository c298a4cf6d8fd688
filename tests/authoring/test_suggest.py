"""`dqgate suggest` and `init`: the suite passes what it learned from, and stops what it should."""

import json
import shlex
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import dqgate
from dqgate.authoring.suggest.learning import suggest
from dqgate.authoring.suggest.partitions import given
from dqgate.authoring.suggest.writing import suite_text
from support import csv, failures, write

DAYS = [date(2024, 12, 25) + timedelta(n) for n in range(9)]
NEXT_DAY = DAYS[8]  # in a new month and a new year


def flights(day, rows=300):
    """Returns a day of flights. Carriers share flight numbers, and cancelled flights have gaps."""
    rng = np.random.default_rng(day.toordinal())
    pairs = rng.choice(6 * 200, rows, replace=False)
    hour = rng.integers(5, 24, rows)
    fare = rng.lognormal(4, 0.5, rows).round(2)
    tax = (fare * rng.uniform(0.05, 0.2, rows)).round(2)
    seats = rng.integers(50, 200, rows)
    return pd.DataFrame(
        {
            "year": day.year,
            "month": day.month,
            "day": day.day,
            "dep_time": hour * 100 + rng.integers(0, 60, rows),
            "delay": np.where(rng.random(rows) < 0.03, np.nan, rng.integers(-20, 90, rows)),
            "carrier": np.array(["AA", "B6", "DL", "EV", "UA", "WN"])[pairs % 6],
            "flight": pairs // 6 + 1,
            "origin": rng.choice(["EWR", "JFK", "LGA"], rows),
            "dest": [f"A{chr(65 + n % 26)}{chr(65 + n // 26)}" for n in rng.integers(0, 60, rows)],
            "pilot": rng.choice(
                ["Ann", "Bob", "Eve", "Kim", "Rare"], rows, p=[0.249] * 4 + [0.004]
            ),
            "season": "Winter",
            "temp_in": rng.normal(24, 1, rows),
            "temp_out": rng.normal(12, 1, rows),
            "seats": seats,
            "taken": (seats * rng.uniform(0.5, 1.1, rows)).clip(max=seats).astype(int),
            "price": fare,
            "tax": tax,
            "total": (fare + tax).round(2),
            "time_hour": pd.Timestamp(day) + pd.to_timedelta(hour + 5, unit="h"),
        }
    )


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """Returns the file of the suite that a week of flights gives."""
    folder = tmp_path_factory.mktemp("flights")
    for day in DAYS[:7]:
        flights(day).to_parquet(folder / f"{day}.parquet")
    return Path(write(folder / "suite.yaml", suite_text(suggest(given([folder])))))


def suggested(cli, *arguments):
    done = cli("suggest", *arguments, "--output", "s.yaml", "--force")
    assert done.code == 0, done.err
    return Path("s.yaml").read_text()


def rules_from(*frames, days=DAYS):
    """Returns the suggested rules by name, once the suite has passed the first partition."""
    files = [f"{day}.csv" for day in days[: len(frames)]]
    for frame, name in zip(frames, files, strict=True):
        pd.DataFrame(frame).to_csv(name, index=False)
    made = suggest(given(files))
    assert failures(dqgate.check(files[0], write("s.yaml", suite_text(made)), as_of=days[0])) == {}
    return {rule.name: rule for rule in made.rules}


def test_the_suite_for_flights_has_the_rules_that_made_the_data_and_no_others(learned):
    entries = {entry["name"]: entry for entry in YAML(typ="safe").load(learned)["checks"]}
    warnings = {name for name, entry in entries.items() if entry.get("severity") == "WARNING"}
    assert warnings == {
        "no_new_columns",
        "delay_mostly_complete",
        "time_hour_near_as_of_date",
        "taken_le_seats",
        "origin_values",
        "dest_pattern",
    }
    others = ["columns", "key", "complete", "date_parts", "not_negative", "total_formula"]
    assert [name for name in entries if name not in warnings] == [*others, "monitor"]
    assert entries["key"]["params"]["key"] == [
        "carrier",
        "flight",
        "origin",
        "year",
        "month",
        "day",
    ]
    assert entries["monitor"] == {"name": "monitor"}
    assert max(map(len, learned.read_text().splitlines()[1:])) <= 100


def test_a_new_year_a_new_season_and_a_bad_day_pass(learned):
    later = flights(NEXT_DAY)
    later = later.assign(season="Spring", temp_out=-5.0, delay=later.delay.mask(later.index < 150))
    later.loc[0, ["carrier", "pilot"]] = "OO", "Mary Jo"
    assert failures(dqgate.check(later, learned, as_of=NEXT_DAY)) == {}


def test_each_fault_fails_the_rule_about_it(learned):
    bad = flights(NEXT_DAY)
    bad["delay"] = np.where(bad.index < 270, np.nan, 1)
    bad.loc[:2, "dest"] = None
    bad.loc[:3, "origin"] = "ewr"
    bad.loc[:4, "total"] += 1
    bad.loc[:5, "taken"] = bad.seats + 1
    assert failures(dqgate.check(pd.concat([bad, bad.tail(1)]), learned, as_of=NEXT_DAY)) == {
        "key": 1,
        "delay_mostly_complete": 270,
        "complete_dest": 3,
        "origin_values": 4,
        "total_formula": 5,
        "taken_le_seats": 6,
    }


def test_a_file_that_is_three_days_old_fails(learned):
    report = dqgate.check(flights(NEXT_DAY - timedelta(3)), learned, as_of=NEXT_DAY)
    assert report.status == "FAIL"
    assert failures(report) == {"date_parts": 300, "time_hour_near_as_of_date": 300}


def test_yesterdays_year_and_month_are_not_taken_for_the_partitions():
    days = [date(2026, 3, 10) + timedelta(n) for n in range(8)]
    frames = [flights(day - timedelta(1), rows=30) for day in days]
    assert "date_parts" not in rules_from(*frames, days=days)


def test_columns_that_are_0_together_have_no_order_for_that():
    sun = np.maximum(np.sin(np.linspace(-3, 3, 48)), 0) > 0.3
    rng = np.random.default_rng(1)
    frames = [
        {"diffuse": sun * rng.uniform(50, 90, 48), "direct": sun * rng.uniform(500, 900, 48)}
        for _ in range(7)
    ]
    assert "diffuse_le_direct" not in rules_from(*frames)


def test_numbers_that_are_distinct_by_chance_are_no_key():
    chance = np.random.default_rng(0)
    rules = rules_from({"cases": chance.choice(10**6, 50, replace=False), "kind": ["a", "b"] * 25})
    assert "key" not in rules
    assert rules["no_repeated_rows"].params == {"key": ["cases", "kind"]}


def test_a_key_grows_when_a_later_partition_repeats_it():
    first = {"order_id": range(40), "line": 1}
    second = {"order_id": np.arange(200) // 4, "line": np.arange(200) % 4}
    assert rules_from(first, second)["key"].params == {"key": ["order_id", "line"]}


@pytest.mark.parametrize(
    ("step", "offsets", "name", "params"),
    [
        (0, [0], "on_as_of_date", {}),
        (7, [0, 1, 4], "at_near_as_of_date", {"sql": '"at" BETWEEN $as_of AND $as_of + 6'}),
        (0, [0] * 39 + [-4000], "on_as_of_date", {}),
        (0, [-90, -1], "up_to_date", {"rows": "newest", "max_lag": 1}),
    ],
)
def test_an_old_file_fails_however_the_dates_lie_around_the_partition(step, offsets, name, params):
    days = sorted({DAYS[0], DAYS[0] + timedelta(step)})
    frames = ({"at": [day + timedelta(n) for n in offsets * 10]} for day in days)
    assert rules_from(*frames, days=days)[name].params == params
    assert failures(dqgate.check(f"{days[0]}.csv", "s.yaml", as_of=days[0] + timedelta(3)))


def test_a_window_fits_times_that_are_written_with_an_offset():
    times = [f"2024-12-{25 + hour // 24}T{hour % 24:02}:00:00+09:00" for hour in range(26)]
    assert "t_near_as_of_date" in rules_from({"t": times})


def test_healthy_prices_teach_it_to_flag_a_swapped_close(cli, real):
    text = suggested(cli, real / "eod/djia_2017.csv", "--false-alarms", "0.2%")
    assert "Close BETWEEN Low AND High" in text and "<= Volume" not in text
    assert "{name: monitor, params: {false_alarm_rate: 0.2%}}" in text
    swapped = pd.read_csv(path := real / "eod/yahoo_BAS.DE.csv")
    outside = ((swapped["Close"] < swapped["Low"]) | (swapped["Close"] > swapped["High"])).sum()
    assert failures(dqgate.check(path, "s.yaml"))["close_from_low_to_high"] == outside > 3000


def test_awkward_names_values_and_changing_types_pass_their_own_suite(cli):
    header = 'order,"a ""b"": #c",null,code,empty'
    values = ["NO", "it's", "1e3", "a: b # c", "\x1b[0m é"]
    for name, code in (("a", "12"), ("b", "X1")):
        rows = (f"{n},{values[n % 5]},{n + n % 3},{code}{n}," for n in range(60))
        csv(" / ".join([header, *rows]), f"{name}.csv")
    text = suggested(cli, "a.csv", "b.csv")
    assert "code: text" in text
    assert "\x1b" not in text
    assert '"order" <= "null"' in text
    assert [failures(dqgate.check(name, "s.yaml")) for name in ("a.csv", "b.csv")] == [{}, {}]


def test_init_then_run_then_suggest_from_the_ledger_without_sensitive_values(cli):
    rows = (f"{n},{['asthma', 'gout'][n % 2]},{73519 + n}" for n in range(60))
    csv(" / ".join(["id,illness,pay", *rows]), "staff_2025-03-01.csv")
    secret = ["--sensitive", "Illness", "--sensitive", "pay"]
    made = json.loads(cli("init", "staff_2025-03-01.csv", *secret, "--json").out)
    assert made["next"] == "dqgate run staff_2025-03-01.csv --dataset staff --as-of 2025-03-01"
    assert cli(*shlex.split(made["next"])[1:]).code == 0
    csv("id,illness,pay / 1,gout,1 / 1,gout,1", "bad.csv")
    assert cli("run", "bad.csv", "--dataset", "staff", "--as-of", "2025-03-02").code == 1
    again = json.loads(cli("suggest", "--dataset", "staff", "--fresh", "--json").out)
    assert (again["partitions"], again["rows"]) == (1, 60)
    for text in (made["text"], again["text"]):
        assert text.count("sensitive: true") == 2
        assert not any(value in text for value in ("asthma", "gout", "73,5", "735"))
    assert "already there" in cli("init", "bad.csv", "--dataset", "staff").err


def test_dates_in_the_names_decide_the_order():
    files = [csv("a / 1", name) for name in ("new/2025-01-02.csv", "old/2025-01-01.csv")]
    assert [batch.day.day for batch in given(files)] == [1, 2]


def test_a_file_that_says_only_how_to_read_is_enough_to_start(cli):
    data = write("d.json", json.dumps({"old": [{"a": 1}], "new": [{"b": 1}, {"b": 2}]}))
    made = cli("suggest", data, "--suite", write("read.yaml", "read: {records: new}"))
    assert made.code == 0
    assert dqgate.check(data, write("s.yaml", made.out)).summary.row_count == 2


def test_a_folder_is_split_into_partitions_in_order():
    for name in ("n/10.csv", "n/9.csv", "h/day=2025-01-02/a.csv", "h/day=2025-01-02/b.csv"):
        csv("a / 1", name)
    csv("a / 1", "h/day=2025-01-01/a.csv")
    assert [batch.data.files[0].name for batch in given(["n"])] == ["9.csv", "10.csv"]
    assert [(b.day.day, len(b.data.files)) for b in given(["h"])] == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("", 2, "either DATA or --dataset"),
        ("a.csv --false-alarms 0.01", 2, "takes a share"),
        ("a.csv --output kept.yaml", 2, "--force"),
        ("a.csv --sensitive nmae", 2, "column 'nmae'. Compare it with the header"),
        ("a.csv other.csv", 2, "no column in common"),
        ("--dataset none", 2, "no released partition"),
        ("sqlite:///a.db", 2, "either --table NAME or --query SQL"),
        ("empty.csv", 1, "no row to learn from"),
    ],
)
def test_a_wrong_call_says_what_to_do(cli, arguments, code, message):
    csv("name / x", "a.csv"), csv("b / 1", "other.csv"), csv("name", "empty.csv")
    write("kept.yaml", "mine")
    done = cli("suggest", *arguments.split())
    assert (done.code, message in done.err) == (code, True), done.err
    assert Path("kept.yaml").read_text() == "mine"
