"""dbt's own four tests, each as one check."""

from collections.abc import Callable

from dqgate.sql import literals
from dqgate.suite.importers import fragments
from dqgate.suite.importers.dbt.model import DbtTest, column_in
from dqgate.suite.importers.draft import Entry, Untranslatable, check


def repeated_keys(key: str, where: str | None) -> Entry:
    """Returns a check that counts as dbt does: each key that repeats, and not its surplus rows."""
    query = f"SELECT {key}, count(*) AS copies FROM data GROUP BY {key} HAVING count(*) > 1"
    return check("query", where, sql=query)


def _unique(test: DbtTest) -> Entry:
    where = f"{test.operand} IS NOT NULL"
    if test.counted or not test.is_column:
        return repeated_keys(test.operand, where)
    return check("unique_key", where, key=test.column)


def not_null(test: DbtTest) -> Entry:
    if test.is_column:
        return check("not_null", column=test.column)
    return check("condition", sql=f"{test.operand} IS NOT NULL")


def listed_values(test: DbtTest) -> tuple[list[str], str]:
    """Returns the test's values as written, and as a list in SQL."""
    if not (values := [value.text for value in test["values"] if value]):
        if test["values"].value:
            raise Untranslatable("its only value is NULL; write it as a `condition`")
        raise test["values"].fault("values must list at least one value")
    quoted = test["quote"].flag(True)
    listed = literals(values) if quoted else ", ".join(map(fragments.embeddable, values))
    return values, listed


def _accepted_values(test: DbtTest) -> Entry:
    values, listed = listed_values(test)
    are_constants = test["quote"].flag(True) or all(
        fragments.number_in(value) is not None or value.lower() in ("true", "false")
        for value in values
    )
    if are_constants and test.is_column and not test.counted:
        return check("allowed_values", test.with_values, column=test.column, values=values)
    # dbt counts the wrong values, and not the rows that have them.
    wrong = f"{test.operand} NOT IN ({listed})"
    return check("query", sql=f"SELECT {test.operand} FROM data WHERE {wrong} GROUP BY 1")


def relationships(test: DbtTest) -> Entry:
    to = test.relation("to")
    theirs = column_in(test["field"].text)
    return check("reference", test.with_values, column=test.column, to=to, to_column=theirs)


GENERIC_TESTS: dict[str, Callable[[DbtTest], Entry]] = {
    "unique": _unique,
    "not_null": not_null,
    "accepted_values": _accepted_values,
    "relationships": relationships,
}
