"""The tests of the package dbt-utils, each as one check."""

from collections.abc import Callable
from decimal import Decimal

from dqgate.checks.params import as_moment
from dqgate.sql import literal
from dqgate.suite.importers import fragments
from dqgate.suite.importers.dbt.freshness import max_age_of
from dqgate.suite.importers.dbt.generic_tests import (
    listed_values,
    not_null,
    relationships,
    repeated_keys,
)
from dqgate.suite.importers.dbt.model import DbtTest, column_in
from dqgate.suite.importers.draft import Entry, Untranslatable, check
from dqgate.suite.importers.limits import SIGNS

_BLANK = "blank text is a missing value to dqgate, like NULL; `not_null` refuses both"


def _never_false(condition: str, where: str | None = None) -> Entry:
    """Returns a check that passes a row where the condition is true or NULL, as dbt does."""
    if fragments.compares_with_blank(condition):
        raise Untranslatable(_BLANK)
    return check("condition", where, sql=f"COALESCE({fragments.embeddable(condition)}, TRUE)")


def _unique_combination(test: DbtTest) -> Entry:
    key = test["combination_of_columns"].texts
    if not test["quote_columns"].flag():
        key = list(map(column_in, key))
    if test.counted:
        return repeated_keys(fragments.identifiers(key), None)
    return check("unique_key", key=key)


def _not_empty_string(test: DbtTest) -> Entry:
    if not (test["trim_whitespace"].flag(True) and test.never_null):
        raise Untranslatable(_BLANK)
    return not_null(test)


def _not_accepted_values(test: DbtTest) -> Entry:
    _, listed = listed_values(test)
    entry = _never_false(f"{test.operand} NOT IN ({listed})")
    if test.counted:
        wrong = f"{test.operand} IN ({listed})"
        return check("query", sql=f"SELECT {test.operand} FROM data WHERE {wrong} GROUP BY 1")
    return entry


def _relationships_where(test: DbtTest) -> Entry:
    where = fragments.conjunction(test["from_condition"].text_or(), test.with_values)
    if not test["to_condition"]:
        return relationships(test) | {"where": where}
    theirs = column_in(test["field"].text)
    scope = fragments.conjunction(fragments.all_present(theirs), test["to_condition"].text)
    known = (
        f"SELECT {fragments.identifier(theirs)} FROM {fragments.identifier(test.relation('to'))}"
    )
    unknown = f"{test.operand} NOT IN ({known} WHERE {scope})"
    return check("query", where, sql=f"SELECT * FROM data WHERE {unknown}")


def _accepted_range(test: DbtTest) -> Entry:
    sides = ("min", "max") if test["inclusive"].flag(True) else ("above", "below")
    ends = zip(sides, (test["min_value"], test["max_value"]), strict=True)
    if not (given := {side: end.text for side, end in ends if end}):
        raise test.body.fault("accepted_range needs min_value or max_value")
    bounds = {side: _constant(text) for side, text in given.items()}
    if test.is_column and None not in bounds.values():
        return check("range", test.with_values, column=test.column, **bounds)
    parts = (
        f"{test.operand} {SIGNS[side]} ({fragments.embeddable(end)})" for side, end in given.items()
    )
    return _never_false(" AND ".join(parts))


def _constant(text: str) -> Decimal | str | None:
    """Returns a bound that is a number or a quoted date, or None for any other SQL."""
    day = text.strip("'")
    is_quoted_date = literal(day) == text and as_moment(day) and "-" in day
    return day if is_quoted_date else fragments.number_in(text)


def _expression_is_true(test: DbtTest) -> Entry:
    expression = test["expression"].text
    expression = f"{test.operand} {expression}" if test.written else expression
    return _never_false(expression, test["condition"].text_or())


def _metric(test: DbtTest, measure: str, **bounds: Decimal | int) -> Entry:
    return check("metric", sql=measure, **bounds) | {"by": test.groups or None}


def _not_null_proportion(test: DbtTest) -> Entry:
    most = {"max": test["at_most"].number} if test["at_most"] else {}
    return _metric(test, f"count({test.operand}) / count(*)", min=test["at_least"].number, **most)


def _not_constant(test: DbtTest) -> Entry:
    # As in dbt, a column with no value at all is not constant.
    measure = f"CASE WHEN count(DISTINCT {test.operand}) = 1 THEN 1 ELSE 0 END"
    return _metric(test, measure, max=0)


def _recency(test: DbtTest) -> Entry:
    max_age = max_age_of(test["interval"], test["datepart"])
    entry = check("freshness", column=column_in(test["field"].text), max_age=max_age)
    return entry | {"by": test.groups or None}


def _row_counts(test: DbtTest, wrong: str) -> Entry:
    """Returns a check that fails where `wrong`, an operator, holds between the two row counts."""
    if test.counted:
        raise Untranslatable("warn_if and error_if other than 0 do not apply to row counts")
    other = fragments.identifier(test.relation("compare_model"))
    return check(
        "query",
        sql="SELECT ours.row_count, theirs.row_count AS other_row_count\n"
        "FROM (SELECT count(*) AS row_count FROM data) AS ours\n"
        f"CROSS JOIN (SELECT count(*) AS row_count FROM {other}) AS theirs\n"
        f"WHERE ours.row_count {wrong} theirs.row_count",
    )


def _differences(ours: str, theirs: str) -> Entry:
    """Returns a check of the rows that only one of two queries gives."""
    return check(
        "query",
        sql=f"SELECT * FROM ({ours} EXCEPT {theirs}) AS extra\nUNION ALL\n"
        f"SELECT * FROM ({theirs} EXCEPT {ours}) AS missing",
    )


def _equality(test: DbtTest) -> Entry:
    columns = fragments.identifiers(map(column_in, test["compare_columns"].texts))
    if not columns:
        raise Untranslatable("it names no compare_columns; list them, or use `reconcile`")
    other = fragments.identifier(test.relation("compare_model"))
    return _differences(f"SELECT {columns} FROM data", f"SELECT {columns} FROM {other}")


def _cardinality_equality(test: DbtTest) -> Entry:
    tally = "SELECT {0}, count(*) AS copies FROM {1} GROUP BY {0}"
    theirs = fragments.identifier(column_in(test["field"].text))
    other = fragments.identifier(test.relation("to"))
    return _differences(tally.format(test.operand, "data"), tally.format(theirs, other))


def _partition(written: str) -> str:
    """Returns a list of columns or expressions as SQL."""
    names = [fragments.column_name(piece.strip()) for piece in written.split(",") if piece.strip()]
    if None not in names:
        return fragments.identifiers(filter(None, names))
    try:
        # In a list of its own, the text cannot close the window's bracket.
        items = fragments.parsed(f"[{written}\n]").expressions
    except Untranslatable:
        items = []
    if not items:
        raise Untranslatable(f"partition_by is {written!r}, and not SQL in DuckDB's dialect")
    return ", ".join(map(fragments.printed, items))


def _window(function: str, of: str, order: str, groups: str) -> str:
    partition = f"PARTITION BY {groups} " if groups else ""
    return f"{function}({of}) OVER ({partition}ORDER BY {order})"


def _sequential_values(test: DbtTest) -> Entry:
    step = test["interval"].number if test["interval"] else Decimal(1)
    earlier = _window("lag", test.operand, test.operand, fragments.identifiers(test.groups))
    pairs = f"SELECT {test.operand} AS later, {earlier} AS earlier FROM data"
    query = f"SELECT * FROM ({pairs}) AS pairs\nWHERE later - earlier <> {step:f}"
    return check("query", f"{test.operand} IS NOT NULL", sql=query)


def _mutually_exclusive_ranges(test: DbtTest) -> Entry:
    low = fragments.embeddable(test["lower_bound_column"].text)
    high = fragments.embeddable(test["upper_bound_column"].text)
    gaps = test["gaps"].text_or("allowed")
    before = {"allowed": "<=", "not_allowed": "=", "required": "<"}.get(gaps)
    if not before:
        raise test["gaps"].fault("gaps must be allowed, not_allowed or required")
    rising = "<=" if test["zero_length_range_allowed"].flag() else "<"
    groups = _partition(test["partition_by"].text_or())
    following = _window("lead", low, f"{low}, {high}", groups)
    ranges = f"SELECT {low} AS range_from, {high} AS range_to, {following} AS next_from FROM data"
    return check(
        "query",
        sql=f"SELECT * FROM ({ranges}) AS ranges\n"
        f"WHERE NOT (COALESCE(range_from {rising} range_to, FALSE)"
        f" AND COALESCE(range_to {before} next_from, TRUE))",
    )


UTILS_TESTS: dict[str, Callable[[DbtTest], Entry]] = {
    "dbt_utils.accepted_range": _accepted_range,
    "dbt_utils.at_least_one": lambda test: _metric(test, f"count({test.operand})", min=1),
    "dbt_utils.cardinality_equality": _cardinality_equality,
    "dbt_utils.equal_rowcount": lambda test: _row_counts(test, "<>"),
    "dbt_utils.equality": _equality,
    "dbt_utils.expression_is_true": _expression_is_true,
    "dbt_utils.fewer_rows_than": lambda test: _row_counts(test, ">="),
    "dbt_utils.mutually_exclusive_ranges": _mutually_exclusive_ranges,
    "dbt_utils.not_accepted_values": _not_accepted_values,
    "dbt_utils.not_constant": _not_constant,
    "dbt_utils.not_empty_string": _not_empty_string,
    "dbt_utils.not_null_proportion": _not_null_proportion,
    "dbt_utils.recency": _recency,
    "dbt_utils.relationships_where": _relationships_where,
    "dbt_utils.sequential_values": _sequential_values,
    "dbt_utils.unique_combination_of_columns": _unique_combination,
}
