"""The words of a drift report, and of the section "Baseline against current"."""

from pathlib import Path

import pytest

import dqgate
from browsing import chromium, page  # noqa: F401
from dqgate.reports import html, markdown
from dqgate.reports.drift.comparison import Comparison
from support import csv, rule, suite

EXAMPLES = Path(__file__).parents[2] / "examples" / "prices"
HUNDRED = list(range(1, 101))


def compared(before, now, **params):
    checks = suite(rule("distribution_drift", column="x", **params))
    baseline, current = ([{"x": value} for value in side] for side in (before, now))
    return Comparison.of(dqgate.check(current, checks, baseline=baseline))


def countries(german):
    rest = (100 - german) // 2
    return (["DE"] * german + ["FR"] * rest + ["NL"] * rest) * 5


@pytest.mark.parametrize(
    ("before", "now", "words"),
    [
        (countries(12), countries(40), "40% of the values are now 'DE', against 12% before."),
        (["a", "b"] * 50, ["b"] * 100, "now 'b', against 50% before. No longer there: 'a'."),
        (["a"] * 100, ["a"] * 99 + ["b"], "New: 'b'."),
        (["a"] * 40, [f"b{n:02}" for n in range(40)], "'b00', 'b01', 'b02' and many more."),
        (HUNDRED, [n + 200 for n in HUNDRED], "100% of the values are now above 90, against 10%"),
        (HUNDRED, [n / 10 for n in HUNDRED], "100% of the values are now 10 or less, against 10%"),
        (HUNDRED, [45] * 100, "100% of the values are now in the range 40 to 50, against 10%"),
        (HUNDRED, [n + 25 for n in HUNDRED], "25% lie outside the baseline's range (1 to 100)"),
        (HUNDRED, HUNDRED, "The values have the same shares as before."),
        (HUNDRED, [None] * 10, "x has no values"),
        ([None] * 10, HUNDRED, "Not compared: no x"),
    ],
)
def test_a_column_says_what_moved(before, now, words):
    assert words in compared(before, now).columns[0].description


# The highest tenth moves far beyond the range, and so stays in its open-ended bin.
STRETCHED = [n * 1000 if n > 88 else n for n in HUNDRED]


@pytest.mark.parametrize(
    ("before", "now", "params", "passed", "rating", "reason"),
    [
        (HUNDRED[::10], HUNDRED[:50:5], {}, True, "unsure", "too few rows to tell"),
        (list("abcdef"), list("ghijkl"), {}, True, "unsure", "too few rows for each value"),
        (countries(10), countries(80), {"max_psi": 9}, True, "allowed", "wider limits"),
        (countries(12), countries(20), {"max_psi": 0.01}, False, "small", "a strict limit"),
        (HUNDRED * 9, STRETCHED * 9, {}, False, "small", "left the range"),
        (countries(10), countries(80), {}, False, "severe", "more than chance"),
        (countries(12), countries(20), {}, True, "green", "within the check's limits"),
    ],
)
def test_the_words_agree_with_the_verdict(before, now, params, passed, rating, reason):
    [column] = compared(before, now, **params).columns
    assert (column.check.passed, column.rating) == (passed, rating)
    assert reason in column.reason


def renderings(cli, before, now):
    shown = cli("drift", before, now, "--report", "d.html", "--report", "d.md")
    return [shown.out, Path("d.html").read_text(), Path("d.md").read_text()]


def test_a_pass_on_few_rows_is_not_called_severe_and_its_statistics_are_explained(cli):
    for text in renderings(cli, EXAMPLES / "2026-02-09.csv", EXAMPLES / "2026-02-10.csv"):
        columns, _, explanations = text.partition("The population stability index")
        assert "severe" not in columns
        assert "For 5 columns, there are too few rows to tell." in columns
        assert "2026-02-09.csv" in columns
        terms = ["How often chance alone", "Kolmogorov-Smirnov test", "chi-square test"]
        assert [explanations.count(term) for term in terms] == [1, 1, 1]


@pytest.mark.long
def test_the_page_shows_its_baseline_and_explains_a_pass_on_few_rows(cli, page):  # noqa: F811
    cli("drift", EXAMPLES / "2026-02-09.csv", EXAMPLES / "2026-02-10.csv", "--report", "drift.html")
    page.goto(Path("drift.html").resolve().as_uri())
    columns, _, explanations = page.inner_text("body").partition("The population stability index")
    assert page.inner_text("h1 .badge") == "PASS"
    assert "2026-02-09.csv" in columns
    assert "too few rows to tell" in columns
    assert "severe" not in columns
    assert "How often chance alone" in explanations


def test_the_report_opens_with_the_largest_change(cli):
    def batch(less, more, name):
        rows = [f"a,{one},{other}" for one, other in zip(less, more, strict=True)]
        return csv(" / ".join(["steady,lesser,greater", *rows]), name)

    before = batch(countries(12), countries(12), "before.csv")
    now = batch(countries(40) * 2, countries(80) * 2, "now.csv")
    for text in renderings(cli, before, now):
        assert "2 of 3 columns. The largest change is in greater: 80% of the values" in text
        assert "The number of rows changed by more than the limit." in text
        assert text.rindex("greater") < text.index("lesser") < text.index("steady")
    assert "Baseline (before): before.csv, 500 rows" in text
    assert "Current (now): now.csv, 1,000 rows" in text


def test_an_empty_baseline_is_not_said_to_be_unchanged(cli):
    for text in renderings(cli, csv("a,b", "empty.csv"), csv("a,b / 1,x")):
        assert "values could be compared" in text


def test_a_run_names_the_day_and_the_rows_of_its_baseline():
    checks = suite(rule("distribution_drift", column="x"), rule("volume_change"))
    for day, values in (("2026-02-09", countries(12)), ("2026-02-10", [*countries(40), "DE"])):
        run = dqgate.Gate().run([{"x": x} for x in values], checks, dataset="d", as_of=day)
    assert "Baseline (before): the run of 2026-02-09, 500 rows" in markdown.render(run.report)
    assert "the run of 2026-02-09" in html.render(run.report)


def test_a_check_by_group_gives_the_figures_of_the_group_that_failed():
    before = [{"shop": shop, "x": x} for shop in "ab" for x in countries(12)]
    now = before[:500] + [{"shop": "b", "x": x} for x in countries(40)]
    checks = suite(rule("distribution_drift", options={"by": ["shop"]}, column="x"))
    comparison = Comparison.of(dqgate.check(now, checks, baseline=before))
    assert "in x, for shop=b: 40% of the values are now 'DE'" in comparison.summary
    # 0.28 ln(40/12) + 2 * 0.14 ln(44/30)
    assert comparison.columns[0].statistics.startswith("PSI 0.44 (red)")
