"""What the planner concludes about an expression, held to DuckDB's own evaluation of it."""

from itertools import product

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dqgate import expr
from dqgate.expr import FALSE, NULL, TRUE, Name, RawSql
from dqgate.expr.inspect import columns_read, conditions_for_a_value, has_distinct
from dqgate.expr.nodes import Case, Logical, Not
from dqgate.expr.simplify import simplified
from support import THOROUGH

A, B = Name("a", "integer"), Name("b", "integer")
FLAG = Name("flag", "boolean", nullable=False)
NEVER = Name("never", "boolean", nullable=False)
ROWS = ", ".join(
    f"({a}, {b}, {flag}, FALSE)"
    for a, b, flag in product(["NULL", 1, 2], ["NULL", 1, 2], ["TRUE", "FALSE"])
)
DATABASE = duckdb.connect()

numbers = st.sampled_from([A, B, expr.constant(1), expr.constant(2)])
conditions = st.recursive(
    st.sampled_from([TRUE, FALSE, FLAG, NEVER])
    | st.builds(expr.compare, numbers, st.sampled_from(["<", "=", "IS NOT DISTINCT FROM"]), numbers)
    | st.builds(expr.is_in, numbers, st.lists(numbers | st.just(NULL), min_size=1, max_size=2))
    | st.builds(expr.is_null, numbers)
    | st.builds(expr.is_not_null, numbers),
    lambda inner: (
        st.builds(Not, inner)
        | st.builds(expr.is_null, inner)
        | st.builds(Logical, st.sampled_from(["AND", "OR"]), st.tuples(inner, inner))
        | st.builds(Case, inner, inner, inner | st.just(NULL))
    ),
    max_leaves=6,
)


def values(expression):
    select = f"SELECT {expression} FROM (VALUES {ROWS}) AS t(a, b, flag, never)"
    return [value for (value,) in DATABASE.execute(select).fetchall()]


@settings(max_examples=3000 if THOROUGH else 150)
@given(conditions)
def test_folding_keeps_each_value_and_each_null(condition):
    assert values(simplified(condition, {NEVER: FALSE})) == values(condition)


@settings(max_examples=3000 if THOROUGH else 150)
@given(conditions)
def test_the_conditions_for_a_value_hold_exactly_where_it_has_one(condition):
    found = conditions_for_a_value(condition)
    if found is not None:
        assert values(expr.all_of(found)) == [value is not None for value in values(condition)]


def test_a_guarded_comparison_has_a_value_where_its_columns_do():
    present = [expr.is_not_null(A), expr.is_not_null(B)]
    in_order = expr.all_of([expr.compare(A, ">", 0), expr.compare(A, "<", B)])
    assert conditions_for_a_value(in_order) is None  # It is false if a is 0, even without b.
    assert conditions_for_a_value(expr.only_if(expr.all_of(present), in_order)) == set(present)


def test_a_known_column_is_folded_away():
    assert simplified(expr.any_of([FLAG, NEVER]), {NEVER: FALSE}) == FLAG
    assert simplified(expr.not_(NEVER), {NEVER: FALSE}) == TRUE


def test_sql_that_may_raise_an_error_is_never_folded_away():
    broken = RawSql("(CAST('x' AS INTEGER) > 0)")
    assert "CAST" in str(simplified(expr.all_of([NEVER, broken]), {NEVER: FALSE}))


def test_a_number_is_no_condition():
    with pytest.raises(TypeError, match="not a condition"):
        expr.all_of([FLAG, A])


def test_constants_that_python_takes_for_equal_stay_apart():
    assert len({expr.constant(1), expr.constant(1.0), expr.constant(True)}) == 3


def test_text_of_which_nothing_is_known_may_read_any_column():
    assert columns_read([expr.compare(A, "<", B)]) == {"a", "b"}
    assert columns_read([A, expr.as_expr("b > 0")]) is None
    assert has_distinct(expr.as_expr("count(Distinct b)"))
