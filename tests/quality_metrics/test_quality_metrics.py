"""The notebook functions."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import dqgate
from dqgate import quality_metrics as qm

ROWS = [{"id": 1, "a": "x"}, {"id": 1, "a": None}, {"id": 2, "a": "y"}, {"id": 3, "a": "z"}]
RANDOM = np.random.default_rng(5)
BEFORE, SHIFTED = RANDOM.normal(0, 1, 800), RANDOM.normal(1, 1, 900)


@pytest.mark.parametrize("frame", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_a_scorecard_of_any_frame(frame):
    card = qm.generate_scorecard(frame(ROWS), "<orders>", ["id", "a"], ["id"])
    assert [(m.dimension, m.score, m.passed) for m in card.metrics] == [
        (qm.QualityDimension.COMPLETENESS, 87.5, False),
        (qm.QualityDimension.UNIQUENESS, 75, False),
    ]
    assert (card.overall_score, card.passed) == (81.25, False)
    assert "&lt;orders&gt;" in qm.generate_html_report(card)


def test_thresholds_absent_columns_and_no_rows():
    assert qm.calculate_completeness(ROWS, ["id", "a"], threshold=87.5).passed
    assert qm.calculate_uniqueness(ROWS, ["id"], threshold=75).passed
    assert qm.calculate_completeness(ROWS, ["id", "absent"]).score == 50
    assert not qm.calculate_uniqueness(ROWS, ["absent"]).passed
    assert not qm.calculate_completeness(pd.DataFrame({"a": []}), ["a"], threshold=0).passed


@pytest.mark.parametrize(("hours", "passed"), [(3, True), (2.5, False)])
def test_freshness(hours, passed):
    frame = pd.DataFrame({"at": pd.to_datetime(["2026-02-12 08:00", "2026-02-12 09:00"])})
    metric = qm.check_freshness(frame, "at", hours, now="2026-02-12T12:00Z")
    assert (metric.passed, metric.details["age_hours"]) == (passed, 3)


@pytest.mark.parametrize(
    ("limits", "passed"),
    [
        ({"min_rows": 4, "max_rows": 4}, True),
        ({"min_rows": 5}, False),
        ({"expected_count": 5}, False),
        ({"expected_count": 5, "tolerance_pct": 20}, True),
    ],
)
def test_volume(limits, passed):
    assert qm.check_volume(ROWS, **limits).passed is passed


@pytest.mark.parametrize("series", [list, np.array, pd.Series, pl.Series, pa.array])
def test_numeric_drift(series):
    found = qm.detect_distribution_drift(series([*BEFORE, np.nan]), series(SHIFTED))
    theirs = stats.ks_2samp(BEFORE, SHIFTED)
    assert (found["drifted"], found["test"], found["psi_alert"]) == (True, "ks", "severe")
    assert (found["ks_statistic"], found["p_value"]) == pytest.approx(tuple(theirs))
    assert qm.detect_numeric_drift(series(BEFORE[:400]), series(BEFORE[400:]))["drifted"] is False


def test_psi_against_numpy():
    edges = [-np.inf, *np.quantile(BEFORE, np.arange(1, 5) / 5, method="inverted_cdf"), np.inf]
    before, now = (np.diff([np.mean(side <= e) for e in edges]) for side in (BEFORE, SHIFTED))
    expected = np.sum((now - before) * np.log(now / before))
    assert qm.calculate_psi(BEFORE, SHIFTED, bins=5) == pytest.approx(expected)


def test_categorical_drift():
    found = qm.detect_distribution_drift(pd.Series(list("ab") * 50), pd.Series(list("ac") * 50))
    theirs = stats.chi2_contingency([[50, 50, 0], [50, 0, 50]])
    assert (found["chi2_statistic"], found["chi2_pvalue"]) == pytest.approx(theirs[:2])
    assert (found["new_categories"], found["missing_categories"]) == (["c"], ["b"])
    assert found["drifted"] is True


def test_compare_schemas():
    found = qm.compare_schemas(
        pd.DataFrame({"a": [1], "b": [1]}), pd.DataFrame({"a": [1.5], "c": [1]})
    )
    assert (found["added_columns"], found["removed_columns"]) == (["c"], ["b"])
    assert found["type_changes"] == [
        {"column": "a", "baseline_type": "bigint", "current_type": "double"}
    ]


def test_what_pandas_hands_over():
    frame = pd.DataFrame(
        {"n": [1, 2], "band": pd.cut([1, 9], 2), "s": pd.arrays.SparseArray([1, 2])}
    )
    assert qm.generate_scorecard(frame, "x", frame.columns, frame.columns[:1]).passed
    assert qm.check_volume(frame, np.int64(2), expected_count=2.1).passed
    assert not qm.detect_distribution_drift([1, 2, pd.NA] * 10, [1, 2] * 10)["drifted"]
    assert qm.detect_distribution_drift(BEFORE, [*BEFORE, *[np.inf] * 900])["drifted"]
    for zone in (None, "Asia/Tokyo"):
        times = pd.Series(pd.date_range("2024", periods=200, freq="h", tz=zone))
        assert qm.detect_distribution_drift(times, times + pd.Timedelta(days=9))["drifted"]
    with pytest.raises(dqgate.UsageError, match="n/a"):
        qm.detect_distribution_drift(BEFORE, [*SHIFTED, "n/a"])
