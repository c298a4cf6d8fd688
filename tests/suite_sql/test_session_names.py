"""A name such as `user` is a column, and never takes the value that DuckDB has for its session."""

import pytest

import dqgate
from databases import elsewhere
from support import csv, judge, rule, suite

# Each finds one violation where the column NAME holds "al".
RULES = [
    ("condition", "NAME.length() >= 3"),
    ("condition", "NAME.upper().length() >= 3"),
    ("query", "SELECT * FROM data WHERE length(NAME) < 3"),
    ("query", "WITH t AS (FROM data) SELECT * FROM t WHERE length(NAME) < 3"),
    ("query", "SELECT upper(NAME) AS NAME FROM data WHERE length(NAME) < 3"),
    ("query", "FROM data, unnest([1]) t(n) WHERE length(NAME) < 3"),
    ("query", "FROM (SELECT COLUMNS(*) FROM data) WHERE length(NAME) < 3"),
]


@pytest.mark.parametrize(("kind", "sql"), RULES)
def test_the_name_reads_its_column_and_is_an_error_without_it(kind, sql):
    for name in ("USER", "session_user", '"current_user"'):
        column = name.strip('"').lower()
        check = rule(kind, sql=sql.replace("NAME", name))
        assert judge(f"id,{column} / 1,al", check).details["violations"] == 1
        lost = judge("id,other / 1,al", check)
        assert lost.outcome == "error"
        assert column in lost.message.lower()


@pytest.mark.parametrize(
    "name",
    [
        *("user", "current_user", "session_user", "current_role", "current_catalog"),
        *("current_schema", "current_date", "current_time", "current_timestamp"),
        *("localtime", "localtimestamp"),
    ],
)
def test_no_such_name_has_a_value_of_its_own(name):
    result = judge("id / 1", rule("query", sql=f'FROM data WHERE "{name}" IS NULL'))
    assert result.outcome == "error"
    assert result.message.startswith(f"no column {name} in the tables of its SELECT")


@pytest.mark.parametrize(
    "sql",
    [
        "WITH t AS (SELECT id FROM data) FROM t WHERE user = 'al'",
        "FROM (SELECT * EXCLUDE (user) FROM data) WHERE user = 'al'",
        "FROM data WHERE EXISTS (SELECT 1 WHERE user = 'al')",
    ],
)
def test_a_column_outside_the_select_is_an_error_too(sql):
    result = judge("id,user / 1,al", rule("query", sql=sql))
    assert result.outcome == "error"
    assert "put its table's name or alias before it" in result.message


@pytest.mark.parametrize(
    "sql",
    [
        "FROM (SELECT who AS user FROM data) WHERE user = 'al'",
        "FROM data t(id, user) WHERE user = 'al'",
        "FROM data AS user WHERE user.who.length() = 2",
        "FROM data JOIN people USING (id) WHERE user = 'robert'",
        "FROM people p WHERE EXISTS (SELECT 1 WHERE p.user = 'robert')",
        "FROM data WHERE list_transform([who], lambda user: user.length())[1] = 2",
    ],
)
def test_the_sql_or_a_ref_may_supply_the_name(sql):
    refs = {"people": csv("id,user / 1,robert", "people.csv")}
    result = judge("id,who / 1,al", rule("query", sql=sql), ref=refs)
    assert (result.outcome, result.details.get("violations")) == ("failed", 1), result.message


def test_a_filter_needs_the_column_too():
    with pytest.raises(dqgate.UsageError, match=r"--where: .*user"):
        dqgate.check(csv("id / 1"), suite(rule("row_count", min=0)), where="user.length() = 2")


@elsewhere
@pytest.mark.parametrize(
    "sql", ["user.upper() <> 'ROOT'", "name.upper() <> 'A'", "session_user <> 'root'"]
)
def test_a_database_takes_no_column_for_a_constant(place, sql):
    data = place.put({"user": ["root"], "name": ["root"], "session_user": ["root"]})
    result = judge(data, rule("condition", sql=sql))
    assert result.outcome == "error"
    assert "outside the portable SQL subset" in result.message
