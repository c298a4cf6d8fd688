"""The ways that only a large or wide batch takes, on small ones, and stopping a long run."""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from dqgate.engines.duckdb import executor, hash_prefilter
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.resources import Resources
from dqgate.evaluation.diagnosis import root_cause
from dqgate.evaluation.rows import failed_row_cache
from support import counts, judge, rule, suite, write

PRESENT = suite(rule("not_null", column="a"))


@pytest.mark.parametrize(
    ("at_once", "most_repeats"), [(10**6, 10**6), (500, 10**6), (500, 20), (10**6, 20)]
)
@pytest.mark.parametrize("commonest", [0, 1_000])
def test_a_prefiltered_key_is_counted_exactly(monkeypatch, at_once, most_repeats, commonest):
    monkeypatch.setattr(executor, "PREFILTER_FROM_ROWS", 0)
    monkeypatch.setattr(hash_prefilter, "_MOST_AT_ONCE", at_once)
    monkeypatch.setattr(hash_prefilter, "MOST_REPEATS", most_repeats)
    dice = random.Random(1)
    keys = [f"k{dice.randrange(50_000)}" for _ in range(3_000)] + [None] * commonest
    report = dqgate.check(pa.table({"id": keys}), suite(rule("unique_key", key=["id"])))
    assert counts(report["unique_key"]) == (len(keys) - len(set(keys)), len(keys))
    shown = [row["id"] for row in report["unique_key"].details["samples"]]
    assert [Counter(keys)[key] > 1 for key in shown] == [True] * 5


def test_keys_that_share_a_hash_are_told_apart(monkeypatch):
    monkeypatch.setattr(executor, "PREFILTER_FROM_ROWS", 0)
    start = DuckEngine.confine

    def with_a_poor_hash(engine, paths):
        engine.execute("CREATE MACRO hash(x) AS CAST(length(x) AS UBIGINT)")
        start(engine, paths)

    monkeypatch.setattr(DuckEngine, "confine", with_a_poor_hash)
    data = pa.table({"id": ["a", "b", "cc", "b", "ddd", "eee"]})
    assert counts(dqgate.check(data, suite(rule("unique_key", key=["id"])))["unique_key"]) == (1, 6)


@pytest.mark.parametrize("odd", [5.0, float("inf")])
def test_a_wide_suite_is_counted_in_several_scans(monkeypatch, odd):
    narrow = replace(DuckEngine.capabilities, max_measures_per_scan=4)
    monkeypatch.setattr(DuckEngine, "capabilities", narrow)
    columns = {f"c {n}": [-1.0] * n + [1.0] * (9 - n) + [None, 5.0] for n in range(8)}
    columns["c 7"][-1] = odd
    checks = [rule("range", name, column=name, min=0) for name in reversed(columns)]
    report = dqgate.check(pa.table(columns), suite(*checks))
    expected = [(n, 10) for n in range(7)] + [(7, 10 if odd == 5 else 9)]
    assert [counts(report[name]) for name in columns] == expected


def test_bad_rows_that_are_set_aside_give_the_same_report(monkeypatch):
    rows = [
        {"id": n, "venue": "AB"[n % 10 == 0], "x": "n/b" if n % 97 == 1 else n % 10, "y": n % 30}
        for n in range(3_000)
    ]
    checks = suite(
        rule("range", "x", column="x", min=1),
        rule("range", "y", {"where": "id > 100"}, column="y", min=1),
        rule("range", "z", {"by": ["venue"]}, column="y", max=28),
    )
    report = dqgate.check(rows, checks)
    assert [row["id"] for row in report["y"].details["samples"]] == [120, 150, 180, 210, 240]
    assert report["x"].details["concentration"]["value"] == "B"
    monkeypatch.setattr(failed_row_cache, "LARGE_BATCH", 0)
    assert dqgate.check(rows, checks).checks == report.checks


def test_many_small_parquet_files_keep_their_own_values():
    for n in range(60):
        pq.write_table(pa.table({"a": [n, None if n == 41 else n]}), f"S{n}.parquet")
    columns = {"series": {"type": "text", "from_path": r"(S\d+)"}}
    checks = suite(rule("not_null", options={"by": ["series"]}, column="a"), columns=columns)
    result = dqgate.check("*.parquet", checks)["not_null"]
    assert (counts(result), result.details["samples"][0]["series"]) == ((1, 120), "S41")


@pytest.mark.parametrize("header", ["a,b", "a"])
def test_text_files_loaded_together_keep_their_own_line_ends(header):
    for n, end in enumerate(["\n", "\r\n", "\r", "\n"]):
        row = ",".join("1" * len(header.split(",")))
        write(f"{n}.csv", end.join([header, row, row, "", ""]).encode())
    checks = suite(rule("pattern", column=header[-1], regex="1"), rule("not_null", column="a"))
    assert [counts(check) for check in dqgate.check("*.csv", checks).checks] == [(0, 8), (0, 8)]


def test_the_ragged_one_of_many_text_files_is_named():
    for n in range(4):
        write(f"{n}.csv", "a,b\n1,2\n" + "1,2,3\n" * (n == 2))
    assert dqgate.check("*.csv", PRESENT)["readable"].message.startswith("2.csv: line 3 has more")


def test_a_polars_frame_in_chunks_is_left_as_it_is():
    polars = pytest.importorskip("polars")
    frame = polars.concat([polars.DataFrame({"a": ["x", None]})] * 3, rechunk=False)
    with patch.object(polars.DataFrame, "__arrow_c_stream__", side_effect=AssertionError("copy")):
        assert counts(dqgate.check(frame, PRESENT)["not_null"]) == (3, 6)
    assert frame.n_chunks() == 3


@pytest.mark.parametrize(
    ("given", "duckdb_takes", "share"),
    [
        (Resources(), ("409.6 MiB", 1), (291_809_638, 1)),  # a container of 512 MiB
        (Resources(), ("100.0 MiB", 64), (95_200_000, 1)),
        (Resources(10**9, 3), ("18.8 GiB", 64), (616_000_000, 3)),
    ],
)
def test_duckdb_leaves_room_for_the_rest_of_the_process(given, duckdb_takes, share):
    assert given.share(*duckdb_takes) == share


@pytest.mark.parametrize(
    ("stop", "times", "code"),
    [(signal.SIGINT, 1, 130), (signal.SIGTERM, 1, 143), (signal.SIGTERM, 200, 143)],
)
def test_a_stopped_run_leaves_nothing_behind(stop, times, code):
    endless = "SELECT * FROM range(100000000000000) AS r(n) WHERE hash(n) = 0 AND n > 0"
    write("a.csv", "a\n1\n")
    write("s.yaml", f"suite_version: '1'\nchecks: [{{name: query, params: {{sql: '{endless}'}}}}]")
    (scratch := Path("scratch").absolute()).mkdir()
    with subprocess.Popen(
        [sys.executable, "-u", "-m", "dqgate", "check", "a.csv", "--suite", "s.yaml", "--explain"],
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        try:
            assert any("100000000000000" in line for line in run.stdout), run.stderr.read()
            time.sleep(0.2)
            assert list(scratch.iterdir())
            for _ in range(times):  # `timeout` sends two
                run.send_signal(stop)
                time.sleep(0.0002)
            assert (run.wait(60), run.stderr.read()) == (code, "")
        finally:
            run.kill()
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("place", ["duckdb", "sqlite"], indirect=True)
def test_a_glance_at_a_large_batch_finds_the_cause(monkeypatch, place):
    monkeypatch.setattr(root_cause, "LARGE_BATCH", 0)
    monkeypatch.setattr(root_cause, "_ROWS_READ", 40)
    rows = range(6_000)
    data = {
        "currency": ["EUR" if n // 500 % 4 == 3 else "USD" for n in rows],
        "venue": ["B" if n % 10 == 0 else "A" for n in rows],
        "x": [int(n % 20 > 0) for n in rows],
    }
    found = judge(place.put(data), rule("range", column="x", min=1)).details
    assert (found["concentration"]["value"], found["concentration"]["evaluated"]) == ("B", 600)
