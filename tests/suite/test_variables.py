"""A suite's variables: where they may stand, what type they have, and what is refused."""

import json
from datetime import date

import pytest

import dqgate
from dqgate import Suite
from dqgate.errors import SuiteError, UsageError
from support import counts, csv, judge, rule, suite, write


def in_yaml(variables, check):
    return write("s.yaml", f"suite_version: 1\nvars: {variables}\nchecks:\n  - {check}\n")


def condition(variables, sql):
    return in_yaml(variables, f"{{name: condition, params: {{sql: {json.dumps(sql)}}}}}")


@pytest.mark.parametrize(
    ("default", "given", "sql", "rows", "violations"),
    [
        ("10", "-3", "x-$v > 10", "7 / 8 / 20", 1),
        ("10", "0000123", "x = $v", "123 / 123 / 10", 1),
        ("1", "9007199254740993", "x = $v", "9007199254740993 / 9007199254740992", 1),
        ("5%", "0.1%", "x <= $v", "0.001 / 0.0011 / 0.05", 2),
        ("0000123", None, "x = $v", "0000123 / 123 / 123", 2),
        ("'1'", "007", "x = $v", "007 / 7 / 7", 2),
        ("{type: text, default: 1}", None, "x = $v", "1 / 01 / 1.0", 2),
        ("SE", "NO", "x = $v", "NO / NO / false", 1),
        ("a", "x' OR 'a' = 'a", "x = $v", "x' OR 'a' = 'a / x / a", 2),
        ("a", "$v", "x IN ($v, '$v!') -- $other", "$v / $v! / a", 1),
        ("2026-01-01", date(2026, 2, 27), "x < $v + 2", "2026-02-28 / 2026-03-01", 1),
        ("2026-01-01T00:00Z", "2026-02-12T10:00+01:00", "x = $v", "2026-02-12T09:00Z", 0),
        ("1", "2", "x < DATE '2026-02-01' + INTERVAL $v DAY", "2026-02-02 / 2026-02-03", 1),
        ("true", "no", "$v OR x > 1", "1 / 2", 1),
        ("[a]", "O'Hare, 007", "x IN $v", "O'Hare / 007 / 7 / a", 2),
        ("[a]", '["b, c"]', "x NOT IN ($v, 'd')", '"b, c" / d / b', 2),
        ("[1, 2]", [3, 4], "x IN ($v)", "1 / 3 / 4.0", 1),
    ],
)
def test_in_sql_a_variable_is_a_value_of_its_defaults_type(default, given, sql, rows, violations):
    var = None if given is None else {"v": given}
    report = dqgate.check(csv(f"x / {rows}"), condition(f"{{v: {default}}}", sql), var=var)
    assert counts(report["condition"]) == (violations, len(rows.split(" / ")))


def test_a_name_may_be_a_keyword_of_sql():
    rules = condition("{from: 1, order: 3}", "x BETWEEN\n$from AND $order")
    assert counts(dqgate.check(csv("x / 0 / 2 / 3"), rules)["condition"]) == (1, 3)


def test_a_variable_stands_for_a_parameter_an_item_or_an_option():
    options = {"tolerance": "$slack", "severity": "$level", "where": "n > $least"}
    check = rule("allowed_values", options=options, column="$column", values=["$more", "$5"])
    defaults = {"slack": 0, "level": "CRITICAL", "least": 0, "column": "n", "more": ["a"]}
    rules = Suite.load(suite(check, vars=defaults))
    data = csv("n,code / 1,x / 2,NO / 3,007 / 4,$5 / 5,7")
    var = {"column": "code", "more": "NO,007", "least": 1, "level": "warning"}
    report = dqgate.check(data, rules, var=var)
    assert (report.summary.quality_status, counts(report["allowed_values"])) == ("WARN", (1, 4))
    assert report.options["var"] == var | {"more": ["NO", "007"], "least": "1"}
    assert dqgate.check(data, rules, var=var | {"slack": "25%"}).failures == []
    assert rules.checks[0].params.values == ("a", "$5")


def test_text_with_a_dollar_stays_unless_it_is_a_whole_variable():
    check = rule("allowed_values", column="x", values=["$other", "$v$", "a $v"])
    result = judge("x / $other / $v$ / a $v / 1", check, {"vars": {"v": 1}})
    assert counts(result) == (1, 4)


def test_row_filters_take_variables():
    rules = suite(rule("row_count", min=1), vars={"region": "eu"})
    report = dqgate.check(csv("r / eu / us / us"), rules, where="r = $region", var={"region": "us"})
    assert (report.summary.row_count, report.options["where"]) == (2, "r = 'us'")
    assert report.notes == []
    with pytest.raises(UsageError, match=r"--where: \$regoin is not declared.*'region'"):
        dqgate.check("data.csv", rules, where="r = $regoin")


def test_a_value_that_nothing_uses_is_noted():
    report = dqgate.check(csv("x / a"), condition("{v: a}", "x <> '$v'"), var={"v": "b"})
    assert report.notes == ["the variable v is set, but no check or filter uses it"]


@pytest.mark.parametrize(
    ("var", "message"),
    [
        ({"min_row": 1}, "declares no variable 'min_row'.*Did you mean 'min_rows'"),
        ({"part": "eu"}, "comes from --part"),
        ({"as_of_time": "x"}, "comes from --as-of"),
        ({"min_rows": None}, "one value, or a list"),
        ({"min_rows": "many"}, "s.yaml:4:.*given for min_rows, check 'row_count'.*'many'"),
        ({"low": "1 OR TRUE"}, r"s.yaml:4:.*given for low.*\$low is a number"),
        ({"codes": "[]"}, "empty list"),
        ({"codes": "[a"}, "write a list as"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(var, message):
    check = "{name: row_count, where: x > $low AND y IN $codes, params: {min: $min_rows}}"
    with pytest.raises(UsageError, match=message):
        dqgate.check("absent.csv", in_yaml("{min_rows: 1, low: 0, codes: [a]}", check), var=var)


@pytest.mark.parametrize(
    ("variables", "check", "message"),
    [
        ("{part: a}", "name: not_empty", ":2:.*built in"),
        ("{5: a}", "name: not_empty", ":2:.*does not start with a digit"),
        ("{v: }", "name: not_empty", ":2:.*needs a default"),
        ("[v]", "name: not_empty", ":2:.*must be a mapping"),
        ("{v: {type: nubmer, default: 1}}", "name: not_empty", "Did you mean 'number'"),
        ("{v: {defualt: 1}}", "name: not_empty", "Did you mean 'default'"),
        ("{v: UTC}\ntimezone: $v", "name: not_empty", ":3:.*only checks take variables"),
        ("{v: range}", "{name: a, type: $v}", ":4:.*type cannot be a variable"),
        ("{low: 1}", "{name: row_count, where: x > $lwo}", ":4:.*Did you mean 'low'"),
        ("{v: x > 1}", "{name: condition, params: {sql: $v}}", "true or false of a row"),
        ("{v: [a]}", "{name: condition, params: {sql: x = $v}}", "only as `x IN"),
        ("{v: x}", "{name: condition, params: {sql: data.$v > 1}}", "cannot stand for a column"),
        ("{v: data}", "{name: query, params: {sql: FROM $v}}", "cannot stand for a column"),
        ("{v: 1}", "{name: query, params: {sql: FROM data ORDER BY $v}}", "cannot stand for"),
        ("{}", "{name: condition, params: {sql: x > $v}}", r"\$v is not known"),
    ],
)
def test_a_suite_that_misuses_a_variable_is_refused(variables, check, message):
    with pytest.raises(SuiteError, match=message):
        Suite.load(in_yaml(variables, check))


def test_the_hash_covers_the_values_and_the_template_hash_does_not():
    default = Suite.load(suite(rule("row_count", min="$n"), vars={"n": 100}))
    assert default.template_hash == default.hash == default.with_vars({"n": "100"}).hash
    other = default.with_vars({"n": 5})
    assert other.hash != default.hash
    assert other.template_hash == other.with_vars({"n": 6}).template_hash == default.hash


def test_a_suite_comes_back_from_its_dict_with_its_values_and_types():
    checks = rule("condition", sql="x = $code"), rule("allowed_values", column="x", values="$a")
    given = Suite.load(suite(*checks, vars={"code": "A", "a": "b"})).with_vars(
        {"code": 7, "a": "$code"}
    )
    again = Suite.load(json.loads(json.dumps(given.to_dict())))
    assert again.hash == given.hash
    assert (again.checks[0].params.sql, again.checks[1].params.values) == ("x = '7'", ("$code",))
    assert again.with_vars({"code": 8}).checks[0].params.sql == "x = '8'"


def test_a_value_that_meets_a_sensitive_column_is_shown_nowhere():
    rules = suite(
        rule("condition", sql="name <> $banned"),
        rule("allowed_values", column="name", values="$staff", options={"tolerance": "$slack"}),
        rule("range", column="n", max="$most"),
        vars={"banned": "a", "staff": ["a"], "slack": 1, "most": 9, "gone": "a", "spare": "a"},
        columns={"name": {"sensitive": True}},
    )
    secrets = {"banned": "annabel", "staff": "bertram", "gone": "cordelia", "spare": "dorian"}
    queries = []
    report = dqgate.check(
        csv("name,n / annabel,2"),
        rules,
        var=secrets | {"most": 1, "slack": 0},
        where="name <> $gone",
        explain=queries.append,
    )
    assert len(report.failures) == 3
    assert report.options["var"] == dict.fromkeys(secrets, "***") | {"most": "1", "slack": "0"}
    with pytest.raises(UsageError) as refused:
        dqgate.check("data.csv", rules, var={"most": "annabel"})
    shown = f"{report.to_json()} {queries} {refused.value}"
    assert [secret for secret in secrets.values() if secret in shown] == []


def test_the_json_schema_takes_variables_and_still_refuses_other_text():
    jsonschema = pytest.importorskip("jsonschema")
    from dqgate.suite.schema import suite_schema

    validator = jsonschema.Draft202012Validator(suite_schema())
    variables = {"n": 1, "codes": ["a"], "id": {"type": "text", "default": 7}}

    def document(enabled):
        check = rule("not_null", options={"enabled": enabled, "each_column": ["a"]})
        return suite(check, rule("row_count", min="$n"), vars=variables, extends=["a", "b"])

    assert validator.is_valid(document("$on"))
    assert not validator.is_valid(document("maybe"))
