"""A name such as `user` is a column, and never takes the value that DuckDB has for its session."""

import pytest

import dqgate
from support import csv, judge, rule, suite

# Each finds one violation where the column NAME holds "al".
RULES = [
    ("condition", "NAME.length() >= 3"),
    ("condition", "NAME.upper().length() >= 3"),
    ("query", "SELECT * FROM data WHERE length(NAME) < 3"),
    ("query", "SELECT * FROM (SELECT * FROM data) WHERE length(NAME) < 3"),
    ("query", "WITH t AS (FROM data) SELECT * FROM t WHERE length(NAME) < 3"),
    ("query", "SELECT upper(NAME) AS NAME FROM data WHERE length(NAME) < 3"),
]
NAMES = ["user", "USER", "session_user", "current_role", '"current_user"']


@pytest.mark.parametrize(("kind", "sql"), RULES)
def test_the_name_reads_its_column_and_is_an_error_without_it(kind, sql):
    for name in NAMES:
        column = name.strip('"').lower()
        check = rule(kind, sql=sql.replace("NAME", name))
        assert judge(f"id,{column} / 1,al", check).details["violations"] == 1
        lost = judge("id,other / 1,al", check)
        assert (lost.outcome, lost.message) == ("error", f"no column {column}")


@pytest.mark.parametrize(
    ("kind", "sql"),
    [
        ("condition", "(SELECT length(NAME)) >= 3"),
        ("query", "FROM data WHERE EXISTS (SELECT 1 WHERE length(NAME) < 3)"),
    ],
)
def test_a_column_of_the_outer_table_needs_that_tables_name(kind, sql):
    bare = judge("user / al", rule(kind, sql=sql.replace("NAME", "user")))
    assert bare.outcome == "error"
    assert bare.message.endswith("as in data.user")
    qualified = judge("user / al", rule(kind, sql=sql.replace("NAME", "data.user")))
    assert qualified.details["violations"] == 1


def test_the_column_of_a_ref_counts_only_where_that_ref_is_read():
    sql = "FROM data WHERE user IS NULL AND id IN (SELECT id FROM people)"
    refs = {"people": csv("id,user / 1,robert", "people.csv")}
    result = judge("id / 1", rule("query", sql=sql), ref=refs)
    assert result.outcome == "error"
    assert result.message.startswith("no column user in the tables of its own SELECT")


@pytest.mark.parametrize("name", ["current_date", "current_timestamp", "localtime"])
def test_quotes_do_not_give_a_query_the_clock(name):
    result = judge("id / 1", rule("query", sql=f'FROM data WHERE "{name}" IS NULL'))
    assert (result.outcome, result.message) == ("error", f"no column {name}")


@pytest.mark.parametrize(
    "sql",
    [
        "FROM (SELECT who AS user FROM data) WHERE user = 'al'",
        "FROM data t(id, user) WHERE user = 'al'",
        "FROM data AS user WHERE user.who.length() = 2",
        "FROM data JOIN people USING (id) WHERE user = 'robert'",
        "FROM (data JOIN people USING (id)) WHERE user = 'robert'",
        "SELECT user FROM people UNION SELECT user FROM people ORDER BY user",
        "FROM (SELECT unnest({'user': who}) FROM data) WHERE user = 'al'",
        "FROM data WHERE list_transform([who], lambda user: user.length())[1] = 2",
        "FROM data WHERE [length(user) FOR user IN [who]][1] = 2",
    ],
)
def test_the_sql_or_a_ref_may_supply_the_name(sql):
    refs = {"people": csv("id,user / 1,robert", "people.csv")}
    result = judge("id,who / 1,al", rule("query", sql=sql), ref=refs)
    assert (result.outcome, result.details.get("violations")) == ("failed", 1), result.message


def test_a_filter_needs_the_column_too():
    with pytest.raises(dqgate.UsageError, match="--where: no column user"):
        dqgate.check(csv("id / 1"), suite(rule("row_count", min=0)), where="user.length() = 2")
