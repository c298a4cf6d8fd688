"""No pattern in a suite hangs a run. Each case is far too slow for plain backtracking."""

import pytest

import dqgate
from dqgate.checks.formats import FORMATS
from dqgate.engines.spark.backtracking import may_run_away
from dqgate.sources.inference import value_formats
from support import counts, csv, judge, rule, suite

RUNAWAYS = [
    "(a+)+b",
    "(a|a)*b",
    "(a|aa)+b",
    "((a*)*)*b",
    r"(\w+\s?)+b",
    "(.*a){12}b",
    "(?i)(A|a){60}b",
    "(a?){60}a{60}b",
    "a?" * 60 + "a" * 60 + "b",
    "a" + "(|)" * 60 + "b",
    "(aaaaa|aaaaa)*b",
    "a*a*a*a*a*a*b",
]
HARMLESS = [
    *FORMATS.values(),
    *value_formats.NUMBER_KINDS.values(),
    *value_formats.DATE_KINDS.values(),
    r".*@.*\..*",
    r"(?s)\A.*a.*b.*c.*\z",
    r"([^,]*,){30}.*",
    r"(\d{1,3}\.){3}\d{1,3}",
    r"\S(.*\S)?",
    r"(\w+\s)*\w+",
    r".{0,1000}",
    r".*[A-Z].{20}",
    r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]{2,}",
    r"(?i)\p{L}+([ '-]\p{L}+)*",
    "|".join(f"X{n}Y" for n in range(3000)),
]


@pytest.mark.parametrize("regex", RUNAWAYS + HARMLESS, ids=lambda regex: regex[:20])
def test_which_patterns_are_kept_from_an_engine_that_backtracks(regex):
    assert may_run_away(regex) == (regex in RUNAWAYS)


def test_every_engine_answers_or_refuses(place):
    checks = [rule("pattern", f"p{n}", column="a", regex=r) for n, r in enumerate(RUNAWAYS)]
    checks += [
        rule("condition", "sql", sql="regexp_matches(a, '(a|aa)+b')"),
        rule("condition", "similar", sql="a SIMILAR TO '(a|aa)+b'"),
    ]
    like = rule("condition", "like", sql="a LIKE '%a%a_%b'")
    report = dqgate.check(place.put({"a": ["a" * 200]}), suite(*checks, like), timeout=60)
    assert counts(report["like"]) == (1, 1)
    for result in (report[check["name"]] for check in checks):
        if place.engine == "spark":
            assert (result.outcome, "too many ways" in result.message) == ("error", True)
        else:
            assert counts(result) == (1, 1)


@pytest.mark.parametrize(
    "sql",
    [
        "a LIKE '%a%a%a%a%a_%b'",
        "a NOT ILIKE '%a%a%a' || '%a%a%b' ESCAPE '!'",
        "a GLOB '*a*a*a*a*a*b'",
        "like_escape(a, '%a%a%a%a%a_%b', '!')",
    ],
)
def test_too_many_wildcards_are_refused(sql):
    with pytest.raises(dqgate.SuiteError, match="at most 5 wildcards"):
        dqgate.Suite.load(suite(rule("condition", sql=sql)))


def test_from_path_does_not_backtrack():
    file = csv("a / 1", "a" * 200 + ".csv")
    columns = {"columns": {"b": {"from_path": "^(a|aa)+b"}}}
    report = dqgate.check(file, suite(rule("not_null", column="b"), **columns))
    assert "does not match" in report["readable"].message


def test_from_path_takes_any_letter():
    columns = {"columns": {"b": {"from_path": r"(\pL+)\.csv"}}}
    check = rule("allowed_values", column="b", values=["Zürich"])
    assert counts(judge(csv("a / 1", "1Zürich.csv"), check, columns)) == (0, 1)


@pytest.mark.parametrize("regex", ["[" + r"\a" * 100, "(" * 5000, "((a{999}){999}){999}"])
def test_a_pattern_that_cannot_be_compiled_is_refused(regex):
    with pytest.raises(dqgate.SuiteError, match="does not parse"):
        dqgate.Suite.load(suite(rule("pattern", column="a", regex=regex)))
