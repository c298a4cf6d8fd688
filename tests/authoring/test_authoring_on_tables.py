"""The authoring commands give for a table what they give for its rows in one file a day."""

import json
import random
import shlex
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from ruamel.yaml import YAML

from databases import PASSWORD, create, on
from dqgate.engines.sqlite.functions import FUNCTIONS
from support import rule, suite, write

pytestmark = [pytest.mark.slow, pytest.mark.long]
DAYS = [date(2026, 2, day) for day in (2, 3, 4, 6, 7, 9, 10)]  # The 7th is a Saturday.
BY_DAY = ("--partition-column", "day")
NO_DAY = "2 rows without a day"


def orders():
    """Returns 40 orders or so for each day, of which one is negative, and two without a day."""
    chance = random.Random(1)
    days = [day for day in DAYS for _ in range(chance.randint(38, 44))] + [None, None]
    net = [chance.randint(4, 400) / 4 for _ in days]
    net[100] = -1.0
    return pa.table(
        {
            "day": days,
            "order_id": range(len(days)),
            "region": [chance.choice(["north", "south"]) for _ in days],
            "email": [f"secret{number}@example.com" for number in range(len(days))],
            "net": net,
            "gross": [amount + chance.randint(0, 20) for amount in net],
        }
    )


@pytest.fixture
def files():
    table = orders()
    Path("days").mkdir()
    for day in DAYS:
        pq.write_table(table.filter(pc.field("day") == day), f"days/{day}.parquet")
    checks = [rule("range", column="net", min=0), rule("volume_change", max_daily="5%")]
    write("s.yaml", json.dumps(suite(*checks, calendar="weekdays")))


def in_sqlite(table, name="orders"):
    with closing(sqlite3.connect("shop.db")) as connection:
        create(connection, name, pa.table(table))
    return ["sqlite:///shop.db", "--table", name]


def in_duckdb(table):
    with duckdb.connect("shop.duckdb") as connection:
        connection.from_arrow(table).create("orders")
    return ["duckdb:///shop.duckdb#orders"]


def in_delta(table):
    from deltalake import write_deltalake

    write_deltalake("lake/orders", table, partition_by=["day"])
    return ["lake/orders"]


def document(cli, *arguments):
    done = cli(*arguments, "--json")
    assert done.code == 0, done.err
    return json.loads(done.out)


def figures(report):
    """Returns each check's outcome, and its message after the name of the baseline."""
    return [(check["outcome"], check["message"].partition(": ")[2]) for check in report["checks"]]


def assert_same_as_files(cli, data):
    def both(command, in_files, *flags):
        of_table = document(cli, command, *data, *BY_DAY, *flags)
        assert NO_DAY in json.dumps(of_table)
        return of_table, document(cli, command, *in_files, *flags)

    found, expected = both("suggest", ["days"], "--sensitive", "email")
    assert "secret" not in found["text"] and found["rows"] == orders().num_rows - 2
    assert found["text"].partition("\nsuite_")[2] == expected["text"].partition("\nsuite_")[2]

    found, expected = both("profile", ["days/2026-02-10.parquet"])
    for column in expected["columns"]:
        column |= {"mean": pytest.approx(column["mean"])} if "mean" in column else {}
    assert found["columns"] == expected["columns"]

    found, expected = both("drift", ["days/2026-02-09.parquet", "days/2026-02-10.parquet"])
    assert len(found["checks"]) == 10 and figures(found) == figures(expected)

    found, expected = both("backtest", ["days/{as_of}.parquet"], "--suite", "s.yaml")
    assert (found["days"], found["checks"]) == (expected["days"], expected["checks"])
    statuses = {day["as_of_date"][-2:]: day["quality_status"] for day in found["days"]}
    assert (statuses["04"], statuses["05"]) == ("FAIL", None) and statuses["07"]


@pytest.mark.parametrize("put", [in_sqlite, in_duckdb, in_delta])
def test_a_local_table_gives_what_its_files_give(cli, files, put):
    assert_same_as_files(cli, put(orders()))


@on("postgres")
def test_a_table_on_a_server_gives_what_its_files_give(cli, files, place):
    table = place.put(orders())
    assert_same_as_files(cli, [getattr(place, "url", table.source), "--table", table.name])


def gate_as_told(cli, *arguments):
    """Runs `init` and the command that it prints, and returns the new settings and the run."""
    made = document(cli, "init", *arguments, "--last", 2)
    assert cli("lint").code == 0
    run = document(cli, *shlex.split(made["next"])[1:])
    return YAML().load(Path("dqgate.yaml"))["datasets"][made["dataset"]], run


@pytest.mark.parametrize(
    ("put", "place_settings"),
    [
        (in_sqlite, {"data": "sqlite:///shop.db", "table": "orders"}),
        (in_delta, {"data": "lake/orders"}),
    ],
)
def test_init_writes_a_dataset_that_runs(cli, put, place_settings):
    rows = orders()
    settings, run = gate_as_told(cli, *put(rows), *BY_DAY, "--where", "region = 'north' OR net < 0")
    assert place_settings.items() < settings.items()
    assert settings["where"] == "day = $as_of AND (region = 'north' OR net < 0)"
    wanted = rows.filter((pc.field("day") == DAYS[-1]) & (pc.field("region") == "north"))
    assert (run["dataset_id"], run["as_of_date"]) == ("orders", "2026-02-10")
    assert (run["state"], run["row_count"]) == ("released", wanted.num_rows)
    replayed = document(cli, "backtest", "--dataset", "orders", "--from", DAYS[-2])["days"]
    assert [day["as_of_date"] for day in replayed] == ["2026-02-09", "2026-02-10"]
    assert replayed[-1]["row_count"] == wanted.num_rows


def test_init_finds_the_date_in_the_names_of_tables(cli):
    for day in (11, 12):
        in_sqlite({"id": range(day)}, f"load_202602{day}")
    settings, run = gate_as_told(cli, *(f"sqlite:///shop.db#load_202602{day}" for day in (12, 11)))
    assert (settings["table"], run["row_count"]) == ("load_{as_of:%Y%m%d}", 12)


@on("postgres")
def test_init_keeps_the_url_of_a_server_out_of_all_that_it_writes(cli, place, monkeypatch):
    place.put(orders(), "orders")
    query = "SELECT day, order_id FROM orders"
    flags = [*BY_DAY, "--last", 1, "--explain"]
    first = cli("init", f"{place.source}#orders", *flags)
    assert "set the environment variable ORDERS_URL" in first.err
    monkeypatch.setenv("ORDERS_URL", place.source)
    second = cli("init", place.source, "--query", query, "--dataset", "ids", *flags)
    assert "environment variable" not in second.err
    datasets = YAML().load(Path("dqgate.yaml"))["datasets"]
    assert [one["data"] for one in datasets.values()] == ["${ORDERS_URL}"] * 2
    assert datasets["ids"]["query"] == query
    written = [path.read_text() for path in Path().rglob("*.yaml")]
    assert PASSWORD not in "".join([*written, first.out, first.err, second.out, second.err])
    runs = document(cli, "run", "--all", "--as-of", DAYS[-1])["runs"]
    assert [run["state"] for run in runs] == ["released"] * 2


@on("sqlite", "postgres")
def test_a_timestamp_is_of_its_day_in_the_zone_of_the_suite(cli, place):
    # In Berlin, 29 March 2026 starts at 23:00 UTC on the day before, and has 23 hours.
    start = datetime(2026, 3, 28, 22, tzinfo=UTC)
    place.put({"made at": [start + timedelta(hours=hours) for hours in range(26)]}, "events")
    write("s.yaml", json.dumps(suite(rule("not_empty"), timezone="Europe/Berlin")))
    flags = ["--partition-column", "made at", "--suite", "s.yaml"]
    found = document(cli, "backtest", f"{place.source}#events", *flags)
    assert [day["row_count"] for day in found["days"]] == [1, 23, 2]


def test_days_can_be_chosen(cli):
    days = ["2026-02-01"] * 1 + ["2026-02-02"] * 2 + ["2026-02-05"] * 4
    data = [*in_sqlite({"day": days}), *BY_DAY]
    assert document(cli, "profile", *data, "--as-of", "2026-02-02")["row_count"] == 2
    drift = cli("drift", *data, "--as-of", "2026-02-05", "--baseline-as-of", "2026-02-01").out
    assert "on 2026-02-05 against orders in sqlite:///shop.db on 2026-02-01  4 rows" in drift
    write("s.yaml", json.dumps(suite(rule("not_empty"))))
    replay = cli("backtest", *data, "--suite", "s.yaml", "--from", "2026-02-02").out
    assert "2 days under" in replay and "No rows for 2026-02-03, 2026-02-04" in replay
    # The gate would use a filter with $as_of as it is, so a replay does too.
    so_far = document(cli, "backtest", *data, "--suite", "s.yaml", "--where", "day <= $as_of")
    assert [day["row_count"] for day in so_far["days"]] == [1, 3, None, None, 7]


def test_a_statistic_that_the_database_lacks_is_named(cli, monkeypatch):
    monkeypatch.delitem(FUNCTIONS, "avg(float)")
    made = document(cli, "suggest", *in_sqlite(orders().select(["day", "net"])), *BY_DAY)
    assert "could not compute: mean of net" in made["text"]


def test_suggest_fetches_no_more_than_a_sample(cli, monkeypatch):
    from dqgate.engines.sqlite.database import Sqlite

    sizes = []
    run = Sqlite.run

    def counting(self, select):
        rows = run(self, select)
        sizes.append(len(rows))
        return rows

    monkeypatch.setattr(Sqlite, "run", counting)
    ids = range(3000)
    data = in_sqlite({"id": ids, "twice": [2 * n for n in ids], "code": [f"A{n}" for n in ids]})
    assert document(cli, "suggest", *data)["rows"] == 3000
    assert max(sizes) == 500 and sum(sizes) < 1000


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("suggest --partition-column dya", 2, "has no column 'dya'. Did you mean 'day'?"),
        ("suggest --partition-column day --sensitive day", 2, "day is sensitive"),
        ("suggest --partition-column day --where day=$as_of", 2, "leave $as_of out of --where"),
        ("init --partition-column odd", 1, "odd is no date in 1 row"),
        ("init --partition-column amount", 2, "a column of dates or timestamps"),
        ("profile --partition-column day --where amount>9", 3, "has no row with a date in day"),
        ("profile --partition-column day --as-of 2026-03-01", 3, "has no rows on 2026-03-01"),
        ("profile --as-of 2026-02-01", 2, "give --partition-column"),
        ("drift --partition-column day", 3, "no rows before 2026-02-01"),
        ("drift", 2, "either BASELINE and CURRENT"),
        ("backtest --suite eod_prices", 2, "give --partition-column NAME, or --from and --to"),
    ],
)
def test_what_cannot_be_split_is_refused(cli, arguments, code, words):
    data = in_sqlite({"day": ["2026-02-01"] * 2, "odd": ["2026-02-01", "x"], "amount": [1.5, 2]})
    done = cli(*arguments.split(), *data)
    assert done.code == code and words in done.err
    assert not Path("dqgate.yaml").exists()
