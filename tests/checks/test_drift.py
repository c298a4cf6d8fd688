"""Drift: the statistics against SciPy, the summaries against the values, and the verdicts."""

import json
import math
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import dqgate
from dqgate.statistics.distributions import Numbers, chi_square, kolmogorov_smirnov
from support import csv, judge, rule, suite


def drift(baseline, current, settings=None, **params):
    check = rule("distribution_drift", column="x", **params)
    return judge(pa.table({"x": current}), check, settings, baseline=pa.table({"x": baseline}))


def normal(seed, size, mean=0.0):
    return np.random.default_rng(seed).normal(mean, 1, size)


@pytest.mark.parametrize(("sizes", "digits"), [((30, 40), 9), ((500, 90), 1), ((30_000, 9_000), 9)])
def test_ks_agrees_with_scipy(sizes, digits):
    before, now = normal(1, sizes[0]).round(digits), normal(2, sizes[1], 0.02).round(digits)
    ours, theirs = (
        kolmogorov_smirnov(*map(Numbers.of_values, (before, now))),
        stats.ks_2samp(before, now),
    )
    assert ours.statistic == pytest.approx(theirs.statistic)
    assert ours.p_value == pytest.approx(theirs.pvalue, rel=0.03)


def test_chi_square_agrees_with_scipy():
    table = [[50, 30, 20], [400, 380, 90]]
    theirs = stats.chi2_contingency(table, correction=False)
    ours = chi_square(*(dict(enumerate(side)) for side in table))
    assert ours == pytest.approx((theirs.statistic, theirs.pvalue))


def test_psi_by_hand():
    result = drift(["a"] * 500 + ["b"] * 500, ["a"] * 950 + ["b"] * 50)
    psi = 0.45 * math.log(0.95 / 0.5) - 0.45 * math.log(0.05 / 0.5)
    assert result.details["psi"] == pytest.approx(psi)
    assert (result.outcome, result.details["psi_alert"]) == ("failed", "severe")


SHAPES = {
    "narrow": lambda random, size: random.normal(1e6, 1, size),
    "wide": lambda random, size: random.standard_cauchy(size) ** 5,
    "ties": lambda random, size: random.poisson(300, size) * random.integers(0, 2, size),
    "extreme": lambda random, size: random.uniform(-1, 1, size) * 1e308,
}


@settings(max_examples=12)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 99), st.integers(300, 30_000))
def test_summaries_give_ks_within_the_stated_error(shape, seed, size):
    random = np.random.default_rng(seed)
    before, now = SHAPES[shape](random, size), SHAPES[shape](random, 2 * size)
    details = drift(before, now, kind="number").details
    assert details["share_error"] <= 0.008
    true = stats.ks_2samp(before, now).statistic
    assert abs(details["statistic"] - true) <= details["share_error"] + 1e-12


def test_outliers_count():
    today = [*range(1, 81), *[1_000_000] * 20]
    assert "range 1 to 1,000,000, was 1 to 100 (20% outside)" in drift(range(1, 101), today).message
    assert not drift(range(1, 101), today).passed


@pytest.mark.slow
def test_a_p_value_alone_does_not_alarm():
    before, now = normal(1, 5_000_000), normal(2, 5_000_000, 0.005)
    assert stats.ks_2samp(before, now).pvalue < 0.001
    assert drift(before, now).outcome == "passed"


def test_an_effect_alone_does_not_alarm():
    results = [drift(normal(seed, 40), normal(seed + 100, 40)) for seed in range(10)]
    assert sum(result.details["psi"] > 0.25 for result in results) >= 5
    assert all(result.outcome == "passed" for result in results)


NOTHING = pa.nulls(50, pa.float64())


@pytest.mark.parametrize(
    ("before", "now", "outcome"),
    [
        ([5.5] * 50, [5.5] * 70, "passed"),
        ([5.5] * 50, [5.4] * 50, "failed"),
        ([5.5] * 50, [5.6] * 50, "failed"),
        ([5.5] * 50, NOTHING, "failed"),
        ([5.5] * 50, NOTHING[:0], "failed"),
        ([5.5] * 50, [math.nan] * 50, "failed"),
        (NOTHING, [5.5] * 50, "skipped"),
        (NOTHING[:0], [5.5] * 50, "skipped"),
        ([5.5] * 50, ["a"] * 50, "failed"),
        ([True] * 50, [False] * 50, "failed"),
    ],
)
def test_degenerate_columns(before, now, outcome):
    assert drift(before, now).outcome == outcome


def test_new_and_lost_categories_are_named_even_on_a_pass():
    result = drift(["a"] * 999 + ["b"], ["a"] * 999 + ["c"])
    assert (result.outcome, result.message) == ("passed", "new: c (0.1%); lost: b")


def test_identifiers_do_not_drift():
    before, now = ([f"id{n}" for n in range(start, start + 3000)] for start in (0, 3000))
    assert (drift(before, now).outcome, drift(before, now).message) == ("passed", "")


def test_the_limit_comes_from_drift_config():
    before, now = normal(1, 5000), normal(2, 5000, 0.4)  # a PSI of about 0.16
    strict = {"drift_config": {"psi_thresholds": {"green": 0.05, "yellow": 0.1}}}
    assert drift(before, now).details["psi_alert"] == "yellow"
    assert (drift(before, now).passed, drift(before, now, strict).passed) == (True, False)


def test_a_sensitive_column_is_not_summarised():
    result = drift(["secret"], ["secret"], {"columns": {"x": {"sensitive": True}}})
    assert (result.outcome, "secret" in str(result)) == ("error", False)


def test_stored_summaries_do_not_grow_and_serve_as_the_baseline(tmp_path):
    gate, checks = dqgate.Gate(), suite(rule("distribution_drift", column="x"))
    for day, values in enumerate([normal(1, 10_000), normal(2, 500_000, 1)], 1):
        run = gate.run(pa.table({"x": values}), checks, dataset="d", as_of=f"2026-02-0{day}")
    small, large = (p.stat().st_size for p in sorted(tmp_path.rglob("measures.json")))
    assert (run.report.status, large < 1.5 * small) == ("WARN", True)


def test_the_drift_command(cli):
    before = csv("a,b,c / " + " / ".join(f"{n},x,1" for n in range(100)), "before.csv")
    now = csv("a,b,d / " + " / ".join(f"{n},y,1" for n in range(100)))
    shown = cli("drift", before, now)
    assert (shown.code, "removed c; added d" in shown.out) == (0, True)
    assert "new: y (100%); lost: x" in shown.out
    checks = json.loads(cli("drift", before, now, "--json").out)["checks"]
    assert [c["name"] for c in checks if not c["passed"]] == ["schema_drift", "b drift"]
    assert cli("drift", before, now, "--strict").code == 1


def test_the_two_taxi_months(real, cli):
    shown = cli("drift", *sorted((real / "general/taxi").glob("*.csv"))).out
    [line] = [line for line in shown.splitlines() if "passenger_count" in line]
    assert ("WARN" in line, "new: 0 (" in line) == (True, True)


@pytest.mark.slow
def test_two_halves_of_a_month_do_not_drift(real, cli):
    header, *lines = next((real / "general/taxi").glob("*02.csv")).read_text().splitlines()
    np.random.default_rng(7).shuffle(lines)
    halves = [csv(" / ".join([header, *lines[n::2]]), f"{n}.csv") for n in (0, 1)]
    report = json.loads(cli("drift", *halves, "--json").out)
    assert Counter(check["outcome"] for check in report["checks"]) == {"passed": 21}


def test_a_column_of_many_categories_that_is_overwritten():
    before = [f"c{n}" for n in range(5000)] * 4
    assert not drift(before, before[:10_000] + ["UNKNOWN"] * 10_000).passed
    assert not drift(*([f"{side}{n}" for n in range(600)] * 20 for side in "ab")).passed
    draws = np.random.default_rng(1).zipf(1.2, (2, 20_000)).astype(str)
    assert drift(*draws).outcome == "passed"


def test_a_change_of_unit_in_a_column_that_is_mostly_0():
    fees = np.concatenate([np.zeros(9200), np.random.default_rng(1).uniform(1, 50, 800)])
    assert not drift(fees, 100 * fees).passed


def test_all_new_categories_are_counted():
    assert "and 37 more" in drift(["a"] * 40, [f"b{n}" for n in range(40)]).message


def test_a_day_without_values_hides_no_change():
    gate, checks = (
        dqgate.Gate(),
        suite(rule("distribution_drift", column="x"), rule("schema_drift")),
    )
    for day, value in enumerate([1, None, "a"], 1):
        run = gate.run([{"x": value}] * 50, checks, dataset="d", as_of=f"2026-02-0{day}")
        assert len(run.report.failures) == day - 1


@pytest.mark.parametrize("options", [{}, {"by": ["shop"]}])
def test_the_report_names_the_baseline_that_was_compared_with(options):
    check = {"name": "distribution_drift", "params": {"column": "x"}, **options}
    gate, runs = dqgate.Gate(), []
    for day, value in enumerate(["a", None, "b"], 1):
        rows = [{"shop": "s", "x": value}] * 50
        runs.append(gate.run(rows, suite(check), dataset="d", as_of=f"2026-02-0{day}"))
    result = runs[-1].report["distribution_drift"]
    assert "x is not as on 2026-02-01" in result.message
    named = result.details["baseline"]
    assert (named["as_of_date"], named["gate_id"]) == ("2026-02-01", runs[0].gate_id)


def test_drift_names_unreadable_values(cli):
    checks = csv(json.dumps(suite(rule("not_empty"), columns={"x": "integer"})), "s.yaml")
    shown = cli("drift", csv("x / 1", "old.csv"), csv("x / 1 / abc"), "--suite", checks)
    assert (shown.code, "1 unreadable value" in shown.out) == (0, True)


def test_a_new_column_that_differs_from_an_old_one_only_in_case_is_added():
    result = judge("v,V / 1,2", rule("schema_drift"), baseline=csv("v / 1", "before.csv"))
    assert result.details["added_columns"] == ["V"]
