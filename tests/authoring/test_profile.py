"""`dqgate profile`, against NumPy."""

import json

import numpy as np
import pytest

from support import csv, write


def columns(cli, *arguments):
    return {c["name"]: c for c in json.loads(cli("profile", *arguments, "--json").out)["columns"]}


def test_what_a_column_holds(cli):
    found = columns(cli, csv("n,t,d,e / 1,a,2026-02-12, / 2,a,2026-02-13, / ,b,2026-02-13,"))
    facts = {name: (c["type"], c["missing"], c["distinct"]) for name, c in found.items()}
    assert facts == {
        "n": ("integer", 1, 2),
        "t": ("text", 0, 2),
        "d": ("date", 0, 2),
        "e": ("unknown", 3, 0),
    }
    assert found["t"]["top_values"] == [{"value": "a", "count": 2}, {"value": "b", "count": 1}]
    assert (found["d"]["min"], found["n"]["mean"]) == ("2026-02-12", 1.5)


def test_quantiles_outliers_and_histogram(cli):
    values = np.random.default_rng(1).lognormal(size=20_000)
    found = columns(cli, csv(" / ".join(["x", *map(str, values)])))["x"]
    for name, quantile in found["quantiles"].items():
        assert np.mean(values <= quantile) == pytest.approx(int(name[1:]) / 100, abs=0.004)
    low, high = found["fences"]
    assert found["outliers"] == np.sum((values < low) | (values > high)) > 0
    assert sum(one["count"] for one in found["histogram"]) == len(values)


def test_the_terminal_shows_a_histogram_and_no_control_character(cli):
    shown = cli("profile", csv("x,t / 1,\x1b[2J / 1,b / 2,b")).out
    assert ("█▄" in shown, "\x1b" in shown) == (True, False)


def test_sensitive_values_stay_out(cli):
    write(
        "s.yaml", "suite_version: 1\ncolumns: {x: {sensitive: true}}\nchecks: [{name: not_empty}]"
    )
    shown = cli("profile", csv("x / 987654"), "--suite", "s.yaml", "--json").out
    assert ("987654" in shown, '"distinct": 1' in shown) == (False, True)


@pytest.mark.parametrize(("rows", "code"), [("a,b", 0), ("a,b / 1,2,3", 1)])
def test_empty_and_unreadable_files(cli, rows, code):
    assert cli("profile", csv(rows)).code == code


def test_an_unused_column_flag_is_reported_without_an_internal_name(cli):
    printed = cli("profile", csv("x / 1"), "--column", "z=x").out
    assert "--column z is no column of the suite" in printed
    assert "_dq_" not in printed
