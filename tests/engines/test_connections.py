"""Reaching a database: URLs, callers' connections, snapshots, time limits and the gate."""

import json
import os
import re
import signal
import socket
import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from threading import Timer

import duckdb
import pytest
import sqlalchemy

import dqgate
from databases import PASSWORD, elsewhere, on
from support import counts, csv, rule, suite, write

MARKS = {"name": ["Ali", "Budi", "Eka"], "mark": [82, 74, 105]}
IN_RANGE = suite(rule("range", column="mark", min=0, max=100))
SLOW = suite(rule("query", sql="SELECT 1 FROM data a, data b, data c WHERE a.n + b.n + c.n < 0"))
servers = on("sqlite", "postgres")


@pytest.fixture
def checks():
    return write("marks.yaml", json.dumps(IN_RANGE))


def run_sql(place, *statements):
    with place.connect() as connection:
        for statement in statements:
            connection.execute(statement)
        connection.commit()


@servers
def test_a_failure_shows_the_row_and_never_the_password(place, cli, checks):
    place.put(MARKS, "Marks")
    common = place.source, "--suite", checks
    code, out, err = cli("check", *common, "--table", "Marks", "--report", "r.json")
    assert (code, "Eka" in out, "105" in out) == (1, True, True)
    assert PASSWORD not in out + err + Path("r.json").read_text()
    assert cli("check", *common, "--table", "Marks", "--where", "name <> 'Eka'").code == 0
    assert cli("check", *common, "--query", 'SELECT * FROM "Marks" LIMIT 2;').code == 0
    assert cli("rows", *common, "--table", "Marks").out.splitlines()[1:] == ["Eka,105,range"]
    assert cli("check", *common).code == 2
    assert cli("check", *common, "--table", "absent").code == 3
    for query in ('SELECT 1) t; COMMIT; DELETE FROM "Marks"; SELECT * FROM (SELECT 1', "DROP"):
        assert cli("check", *common, "--query", query).code == 2
    assert json.loads(cli("profile", place.source + "#Marks", "--json").out)["row_count"] == 3


@servers
def test_refs_in_the_same_database_and_beside_a_file(place, cli):
    place.put(MARKS, "marks")
    pupils = place.put({"name": ["Ali", "Eka"], "left": [None, date(2026, 1, 1)]}, "pupils")
    known = suite(rule("reference", column="name", to="p"))
    result = dqgate.check(place.source, known, table="marks", ref={"p": "table:pupils"})
    assert counts(result["reference"]) == (1, 3)
    present = dqgate.Table(pupils.source, "pupils", where='"left" IS NULL')
    result = dqgate.check(csv("name / Ali / Eka / Budi"), known, ref={"p": present})
    assert counts(result["reference"]) == (2, 3)


@pytest.mark.parametrize("url", ["sqlite:///absent.db", "postgresql://u:s3cret@127.0.0.1:{}/d"])
def test_an_unreachable_database_is_no_verdict(cli, checks, url):
    pytest.importorskip("psycopg")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = url.format(mute.getsockname()[1])
        code, out, err = cli("check", url, "--table", "t", "--suite", checks, "--timeout", 1)
    assert (code, out, "s3cret" in err, Path("absent.db").exists()) == (3, "", False, False)


def test_the_time_limit_is_no_verdict(place):
    table = place.put({"n": range(20_000)})
    slow = table, SLOW
    if place.engine == "spark":  # which ends a cancelled task only between batches of its input
        naps = "SELECT reflect('java.lang.Thread', 'sleep', 1L) AS n FROM range(100000)"
        slow = place.source.sql(naps), suite(rule("not_null", column="n"))
    with pytest.raises(dqgate.RunError, match="timed out after 2 s"):
        dqgate.check(*slow, timeout=2)
    assert dqgate.check(table, suite(rule("row_count", min=1))).passed


@servers
def test_all_queries_see_one_snapshot(place):
    table = place.put(MARKS, "marks")
    if place.engine == "sqlite":
        run_sql(place, "PRAGMA journal_mode = WAL")
    report = dqgate.check(table, IN_RANGE, explain=lambda _: run_sql(place, "DELETE FROM marks"))
    assert report["range"].details["samples"] == [{"name": "Eka", "mark": 105}]
    assert dqgate.check(table, IN_RANGE).summary.row_count == 0


@pytest.fixture(
    params=[
        "sqlite3",
        "duckdb",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("psycopg", "psycopg2")),
    ]
)
def connection(request):
    """With rows as dicts, where the driver can, and a way to ask what state it is in."""
    if request.param == "sqlite3":
        made = sqlite3.connect(":memory:")
        made.row_factory = lambda cursor, row: {"row": row}
        probe = "PRAGMA query_only"
    elif request.param == "duckdb":
        made, probe = duckdb.connect(), "SELECT current_setting('TimeZone')"
    else:
        import psycopg.rows
        import psycopg2.extras

        url = request.getfixturevalue("postgres")()
        if request.param == "psycopg":
            made = psycopg.connect(url, row_factory=psycopg.rows.dict_row)
        else:
            made = psycopg2.connect(url, cursor_factory=psycopg2.extras.RealDictCursor)
        probe = "SELECT string_agg(name || setting, '' ORDER BY name) FROM pg_settings"
    cursor = made if request.param == "duckdb" else made.cursor()

    def state():
        cursor.execute(probe)
        return cursor.fetchall(), getattr(made, "autocommit", None)

    with closing(made):
        yield made, cursor, state


def test_a_callers_connection_is_left_as_it_was(connection):
    made, cursor, state = connection
    checks = suite(
        *IN_RANGE["checks"],
        rule("condition", sql="(mark * 1e300)::BIGINT > 0"),
        timezone="Asia/Tokyo",
    )

    def violations():
        report = dqgate.check(dqgate.Table(made, "marks"), checks)
        assert report["condition"].outcome == "error"
        return report["range"].details["violations"]

    cursor.execute("CREATE TABLE marks AS SELECT 105 AS mark")
    before = state()
    made.commit()
    assert violations() == 1
    assert not getattr(made, "in_transaction", None)
    assert not getattr(getattr(made, "info", None), "transaction_status", None)
    if cursor is made:
        made.begin()
    cursor.execute("INSERT INTO marks VALUES (200)")
    assert violations() == 2  # what is not yet committed counts
    cursor.execute("INSERT INTO marks VALUES (300)")
    assert state() == before
    made.rollback()
    assert violations() == 1


@servers
def test_sqlalchemy_engines_and_connections(place):
    place.put(MARKS, "marks")
    engine = sqlalchemy.create_engine(place.source.replace("postgresql:", "postgresql+psycopg:"))
    with engine.connect() as own:
        for source in (engine, own):
            assert counts(dqgate.check(dqgate.Table(source, "marks"), IN_RANGE)["range"]) == (1, 3)
    engine.dispose()


@on("sqlite")
def test_sqlite_values_are_judged_whatever_their_column_says(place):
    run_sql(
        place,
        "CREATE TABLE t (mark REAL, name TEXT COLLATE NOCASE, day DATE)",
        "INSERT INTO t VALUES (0.1 + 0.2, 'a', '2026-02-12 00:00:00'), ('abc', 'A', '2026-02-30'),"
        " ('', 'b', '2026-02-13')",
    )
    checks = [rule("range", column="mark", max=0.3), rule("unique_key", key="name")]
    checks = suite(rule("valid_values"), *checks, rule("not_in_future", column="day"))
    report = dqgate.check(place.source, checks, table="t", as_of="2026-02-12")
    assert list(map(counts, report.checks)) == [(2, 3), (1, 1), (0, 3), (1, 2)]


@on("postgres")
def test_what_only_postgresql_can_store(place):
    run_sql(
        place,
        "CREATE TABLE t (mark numeric, day date, tags text[], id uuid)",
        "INSERT INTO t VALUES ('NaN', 'infinity', '{a}', NULL), ('Infinity', '2026-02-12', '{a}',"
        " gen_random_uuid()), (101, '2026-02-12', NULL, NULL)",
    )
    checks = [rule("unique_key", key="tags"), rule("pattern", column="id", format="uuid")]
    checks = suite(rule("valid_values"), *IN_RANGE["checks"], *checks)
    report = dqgate.check(place.source, checks, table="public.t", where="day = '2026-02-12'")
    assert list(map(counts, report.checks)) == [(2, 3), (1, 1), (1, 3), (0, 1)]


@on("postgres")
def test_a_role_that_sees_only_some_columns_and_rows(place):
    place.put(MARKS | {"pay": [1, 2, 3]}, "marks")
    role = place.source.rpartition("/")[2]
    run_sql(
        place,
        f"CREATE ROLE {role}; GRANT SELECT (name, mark) ON marks TO {role}",
        "ALTER TABLE marks ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON marks USING (mark > 80)",
    )
    table = dqgate.Table(f"{place.source}?options=-crole%3D{role}", "marks")
    report = dqgate.Gate().run(table, IN_RANGE, dataset="marks", as_of="2026-02-12").report
    assert report["range"].details["samples"] == [{"name": "Eka", "mark": 105}]
    assert all(word in str(report.notes) for word in ("row-level security", "may not read: pay"))
    with pytest.raises(dqgate.RunError, match="may not read pay"):
        dqgate.check(table, suite(rule("not_null", options={"if_present": True}, column="pay")))


@on("sqlite")
@pytest.mark.parametrize("sql", ["a.n + b.n + c.n < 0", "sqrt(a.n + b.n + c.n) < 0"])
def test_ctrl_c_stops_sqlite_in_its_own_code_and_in_a_callback(place, sql):
    table, press = place.put({"n": range(2_000)}), Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    slow = suite(rule("query", sql=f"SELECT 1 FROM data a, data b, data c WHERE {sql}"))
    before, began = signal.signal(signal.SIGINT, signal.default_int_handler), []

    def on_query(query):
        if "JOIN" in query and not began:
            began.append(time.monotonic())
            press.start()

    try:
        with pytest.raises(KeyboardInterrupt):
            dqgate.check(table, slow, timeout=30, explain=on_query)
    finally:
        press.cancel()
        assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert time.monotonic() - began[0] < 20  # the signal ended it, and not the time limit


def plan_of(place, sql):
    with place.connect() as connection:
        return str(connection.execute(f"EXPLAIN {sql}").fetchall())


def whole_scans(queries):
    """Without the look at the first rows."""
    return [query for query in queries if "LIMIT 40000" not in query]


@elsewhere
def test_row_checks_share_one_scan(place):
    table = place.put({"name": ["a", "b"], "mark": [1.0, 2.0], "top": [2, 3]}, "marks")
    checks = [
        rule("not_null", column="name"),
        rule("pattern", column="name", regex="[a-z]"),
        rule("allowed_values", column="name", values=["a", "b"]),
        rule("condition", options={"where": "name = 'a'"}, sql="mark < top"),
    ]
    queries = []
    assert dqgate.check(table, suite(*IN_RANGE["checks"], *checks), explain=queries.append).passed
    [query] = whole_scans(queries)
    if place.engine == "postgres":
        assert plan_of(place, query).count("Scan on") == 1
    assert len(re.findall(r"\bAS t\b", query)) == 1  # the stored table


@on("postgres")
@pytest.mark.parametrize("odd", [200.0, float("inf")])
def test_text_rules_judged_per_value_share_the_scan_too(place, odd):
    table = place.put({"name": ["A", "b", None, " "] * 12_000, "mark": [1.0, odd, 3, 200] * 12_000})
    checks = [
        rule("pattern", column="name", regex="[A-Z]"),
        rule("range", options={"where": "name IS NULL"}, column="mark", max=100),
        rule("valid_values"),
    ]
    queries = []
    report = dqgate.check(table, suite(*checks), explain=queries.append)
    assert list(map(counts, report.checks[:2])) == [(12_000, 24_000), (12_000, 24_000)]
    assert report["valid_values"].passed == (odd == 200)
    # The queries for samples and causes are each about one rule.
    has_the_limit = re.compile(r"\b100\b").search  # The table's random name may hold these digits.
    scans = [query for query in whole_scans(queries) if "A-Z" in query and has_the_limit(query)]
    assert "GROUP BY" in scans[-1]
    assert plan_of(place, scans[-1]).count("Seq Scan") == 1
    assert len(scans) == (1 if odd == 200 else 2)  # an infinity undoes the shortcut


def test_row_checks_share_one_scan_of_a_file():
    checks = [rule("not_null", column="name"), rule("pattern", column="name", regex="[a-z]")]
    queries = []
    dqgate.check(
        csv("name,mark / a,1"), suite(*IN_RANGE["checks"], *checks), explain=queries.append
    )
    # The queries that infer types read the columns by their positions, and not by their names.
    of_checks = [query for query in queries if '"name"' in query or '"mark"' in query]
    assert len(whole_scans(of_checks)) == 1


@on("postgres")
def test_an_index_serves_where(place):
    days = [date(2026, 1, 1) + timedelta(n % 500) for n in range(50_000)]
    table, queries = place.put({"day": days, "mark": [1] * len(days)}, "marks"), []
    run_sql(place, "CREATE INDEX ON marks (day)", "ANALYZE")
    dqgate.check(table, IN_RANGE, where="day = $as_of", as_of="2026-02-12", explain=queries.append)
    assert "Seq Scan" not in plan_of(place, queries[0])


@servers
def test_explain_keeps_out_of_the_json(place, cli, checks):
    place.put(MARKS, "marks")
    arguments = "check", place.source, "--table", "marks", "--suite", checks, "--explain"
    assert "SELECT" in cli(*arguments).out
    _, out, err = cli(*arguments, "--json")
    assert (json.loads(out)["summary"]["row_count"], "SELECT" in err) == (3, True)


@elsewhere
def test_the_gate_marks_a_table_and_binds_an_exception_to_its_measures(place):
    gate, when = dqgate.Gate(), {"dataset": "marks", "as_of": "2026-02-12"}
    table = place.put(MARKS, "marks")
    first = gate.run(table, IN_RANGE, **when)
    assert (first.state, list(Path(".dqgate").glob("quarantine/*"))) == ("quarantined", [])
    with pytest.raises(dqgate.Blocked):
        gate.verify(**when)
    gate.approve(first.gate_id, "bonus points")
    assert gate.verify(first.contract).state == "approved"
    assert gate.require("marks", "2026-02-12") is None
    assert gate.run(table, IN_RANGE, **when).state == "approved"
    if place.engine != "spark":
        run_sql(place, "DROP TABLE marks")
    changed = place.put(MARKS | {"mark": [82, 74, 1050]}, "marks")
    assert gate.run(changed, IN_RANGE, **when).state == "quarantined"
    with pytest.raises(dqgate.UsageError, match="cannot be published to a folder"):
        gate.run(changed, IN_RANGE, publish_to="out", **when)
    kept = b"".join(path.read_bytes() for path in Path(".dqgate").rglob("*") if path.is_file())
    assert PASSWORD.encode() not in kept


@elsewhere
def test_a_decision_does_not_pass_to_other_rows_with_the_same_counts(place):
    gate, when = dqgate.Gate(), {"dataset": "marks", "as_of": "2026-02-12"}

    def run(*marks):
        if place.engine != "spark":
            run_sql(place, "DROP TABLE IF EXISTS marks")
        return gate.run(place.put({"mark": marks}, "marks"), IN_RANGE, **when)

    gate.approve(run(*[105] * 20).gate_id, "bonus points")
    assert run(*[105] * 19, 999).state == "quarantined"
    gate.revoke(run(1, 2).gate_id, "another class's marks")
    assert (run(2, 1).state, run(1, 3).state) == ("revoked", "released")


@on("sqlite")
def test_backfill_walks_a_table(place):
    place.put({"day": [date(2026, 2, 9), date(2026, 2, 10)], "mark": [105, 1]}, "marks")
    days = {"dataset": "marks", "start": "2026-02-09", "end": "2026-02-10"}
    runs = dqgate.Gate().backfill(f"{place.source}#marks", IN_RANGE, where="day = $as_of", **days)
    assert [run.state for run in runs.values()] == ["quarantined", "released"]


@pytest.mark.parametrize(
    "data", ["host=h password=s3cret", "jdbc:postgresql://h/d?password=s3cret"]
)
def test_other_spellings_of_a_database_are_not_echoed(cli, checks, data):
    code, _, err = cli("check", data, "--suite", checks)
    assert (code, "s3cret" in err, "postgresql://USER" in err) == (2, False, True)


def test_a_duckdb_relation_and_a_misspelt_query_in_a_transaction():
    with duckdb.connect() as own:
        own.execute("BEGIN; CREATE TABLE marks AS SELECT 105 AS mark")
        with pytest.raises(dqgate.UsageError, match="nope"):
            dqgate.check(dqgate.Table(own, query="SELECT nope FROM marks; -- all"), IN_RANGE)
        assert counts(dqgate.check(own.table("marks"), IN_RANGE)["range"]) == (1, 1)


@on("postgres")
def test_addresses_and_far_dates(place):
    query = "SELECT '10.0.0.1'::inet AS host, '20260-03-15'::date AS date"
    checks = suite(
        rule("allowed_values", column="host", values=["10.0.0.1"]), rule("not_in_future")
    )
    report = dqgate.check(place.source, checks, query=query, as_of="2026-02-12")
    assert list(map(counts, report.checks)) == [(0, 1), (1, 1)]


def test_a_duckdb_file_that_is_still_open_names_the_way_out():
    with duckdb.connect("school.duckdb") as loading:
        loading.execute("CREATE TABLE marks AS SELECT 82 AS mark")
        with pytest.raises(dqgate.RunError, match="pass the connection"):
            dqgate.check("duckdb:///school.duckdb", IN_RANGE, table="marks")
        assert dqgate.check(dqgate.Table(loading, "marks"), IN_RANGE).passed
