"""A planted cause is named, and violations that fell at random have none."""

import random
from datetime import date, timedelta

import pyarrow as pa
import pytest

import dqgate
from databases import on
from dqgate.gate.runs.history import LedgerHistory
from support import csv, judge, rule, suite

POSITIVE = rule("range", column="close", above=0)
COVERAGE = suite(rule("coverage_drop", column="symbol"))
EXCHANGES = ["NYSE"] * 12 + ["NASDAQ"] * 8 + ["LSE"] * 3 + ["XETRA"] * 2


def market(chance):
    listings = {f"S{n:03}": chance.choice(EXCHANGES) for n in range(60)}
    return [
        {
            "symbol": symbol,
            "date": date(2026, 1, 1) + timedelta(day),
            "exchange": exchange,
            "vendor": chance.choice(["a", "b", "c", "d", None]),
            "lot": chance.choice([1, 10, 100, 1000]),
            "close": 1.0,
        }
        for day in range(25)
        for symbol, exchange in listings.items()
    ]


def cause(rows, bad, check=POSITIVE, **settings):
    for row in bad:
        row["close"] = -1.0
    return judge(pa.Table.from_pylist(rows), check, settings).details.get("concentration")


@pytest.mark.long
def test_a_planted_cause_is_named_in_95_of_100_trials():
    named = 0
    for chance in map(random.Random, range(100)):
        rows = market(chance)
        column = chance.choice(["symbol", "date", "exchange", "vendor", "lot"])
        value = chance.choice(sorted({row[column] for row in rows}, key=str))
        inside = [row for row in rows if row[column] == value]
        bad = chance.sample(inside, min(len(inside), chance.randint(20, 120)))
        noise = chance.sample(rows, chance.randint(0, len(bad) // 8))
        found = cause(rows, bad + noise) or {}
        named += (found.get("column"), str(found.get("value"))) == (column, str(value))
    assert named >= 95


@pytest.mark.long
def test_random_violations_get_a_cause_in_at_most_2_of_100_trials():
    claimed = 0
    for chance in map(random.Random, range(100)):
        rows = market(chance)
        claimed += bool(cause(rows, chance.sample(rows, chance.choice([3, 4, 6, 10, 40, 900]))))
    assert claimed <= 2


def two_exchanges():
    closes = [-1.0] * 8 + [1.0] * 92
    return {"exchange": ["XETRA"] * 10 + ["NYSE"] * 90, "close": closes}


def test_the_terminal_names_it_and_a_suite_can_switch_it_off():
    data = pa.table(two_exchanges())
    words = "all 8 have exchange = XETRA (10% of the rows)"
    assert words in str(dqgate.check(data, suite(POSITIVE)))
    for settings in ({"causes": False}, {"columns": {"exchange": {"sensitive": True}}}):
        assert "concentration" not in judge(data, POSITIVE, settings).details


@pytest.mark.parametrize("blank", ["null", "", "N/A"])
def test_a_column_that_is_missing_too_is_no_cause(blank):
    rows = [f",{blank},XETRA"] * 8 + ["1,1.5,XETRA"] * 2 + ["1,1.5,NYSE"] * 90
    file = csv(" / ".join(["close,adjusted,exchange", *rows]))
    found = judge(file, rule("not_null", column="close")).details["concentration"]
    assert found["message"] == "all 8 have exchange = XETRA (10% of the rows)"


@on("sqlite", "postgres")
def test_it_is_found_in_a_database(place):
    found = judge(place.put(two_exchanges()), POSITIVE).details["concentration"]
    assert (found["value"], found["violations"], found["evaluated"]) == ("XETRA", 8, 10)


def test_it_is_found_in_a_large_batch():
    size = 2_100_000
    exchanges = (["NYSE"] * 9 + ["XETRA"]) * (size // 10)
    data = pa.table(
        {"exchange": exchanges, "close": [(n % 5000 != 9 and 1) or 0 for n in range(size)]}
    )
    assert judge(data, POSITIVE).details["concentration"]["violations"] == size // 5000


@pytest.mark.parametrize(
    ("check", "last"),
    [
        (POSITIVE, [f"{n},-1" for n in range(40, 50)]),
        (rule("valid_values"), [f"{n},abc" for n in range(40, 50)]),
        (rule("unique_key", key="id"), [f"{n},1" for n in range(10)]),
    ],
)
def test_one_file_of_several(check, last):
    for part in range(4):
        csv(" / ".join(["id,close", *(f"{10 * part + n},1" for n in range(10))]), f"in/{part}.csv")
    folder = csv(" / ".join(["id,close", *last]), "in/late.csv").parent
    found = judge(folder, check, {"columns": {"close": "number"}}).details["concentration"]
    assert found["message"] == "all 10 are in the file late.csv (20% of the rows)"


def listed(keep, name):
    rows = (
        f"S{n:03}{'.DE' * (n % 7 == 0)},{'XETRA' if n % 5 == 0 else 'NYSE'}"
        for n in range(100)
        if keep(n)
    )
    return csv(" / ".join(["symbol,exchange", *rows]), name)


@pytest.mark.parametrize(
    ("keep", "words"),
    [
        (lambda n: n % 5, "all 20 that went have exchange = XETRA (20% of the baseline's)"),
        (
            lambda n: n % 7,
            "all 15 that went have the ending of symbol = .DE (15% of the baseline's)",
        ),
        (lambda n: n < 80, "all 20 that went are neighbours in order, from S080 to S099"),
        (lambda n: n % 3, None),
    ],
)
def test_lost_coverage(keep, words):
    before, now, gate = listed(lambda n: True, "1.csv"), listed(keep, "2.csv"), dqgate.Gate()
    gate.run(before, COVERAGE, dataset="d", as_of="2026-02-11")
    for report in (
        dqgate.check(now, COVERAGE, baseline=before),
        gate.run(now, COVERAGE, dataset="d", as_of="2026-02-12").report,
    ):
        assert report["coverage_drop"].outcome == "failed"
        assert report["coverage_drop"].details.get("concentration", {}).get("message") == words


def test_a_baseline_whose_rows_are_gone_costs_no_verdict():
    gate = dqgate.Gate()
    gate.run(listed(lambda n: True, "d.csv"), COVERAGE, dataset="d", as_of="2026-02-11")
    run = gate.run(listed(lambda n: n % 5, "d.csv"), COVERAGE, dataset="d", as_of="2026-02-12")
    assert run.report.status == "WARN"
    assert "concentration" not in run.report["coverage_drop"].details


def test_a_baseline_that_goes_meanwhile_costs_no_verdict(monkeypatch):
    gate, earlier = dqgate.Gate(), LedgerHistory.earlier
    gate.run(listed(lambda n: True, "1.csv"), COVERAGE, dataset="d", as_of="2026-02-11")

    def only_once(*arguments):
        monkeypatch.setattr(LedgerHistory, "earlier", lambda *_: [])
        return earlier(*arguments)

    monkeypatch.setattr(LedgerHistory, "earlier", only_once)
    run = gate.run(listed(lambda n: n % 5, "2.csv"), COVERAGE, dataset="d", as_of="2026-02-12")
    assert run.report.status == "WARN"
