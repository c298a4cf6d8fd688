"""Translates the constraints of a dbt model or column."""

from dqgate.suite.importers import fragments
from dqgate.suite.importers.draft import Draft, Untranslatable, check, slug
from dqgate.suite.importers.nodes import Node


def add_constraints(draft: Draft, owner: Node, column: str) -> None:
    """Adds the constraints of a column, or of a table if `column` is empty."""
    for constraint in owner["constraints"]:
        label = f"{constraint['type'].text} constraint"
        if column:
            label += f" of {column}"
        with draft.rule(label, constraint):
            written = [column] if column else constraint["columns"].texts
            names = [fragments.column_name(text) or text for text in written]
            _add_constraint(draft, constraint, names)


def _add_constraint(draft: Draft, constraint: Node, columns: list[str]) -> None:
    kind = constraint["type"].text
    if kind in ("not_null", "unique", "primary_key") and constraint["expression"]:
        reason = "it is the database's own SQL; the constraint is checked without it"
        draft.leave_out(f"expression of a {kind} constraint", constraint["expression"], reason)
    if kind == "check":
        condition = f"COALESCE({fragments.embeddable(constraint['expression'].text)}, TRUE)"
        draft.add(slug(*columns, kind), check("condition", sql=condition))
    elif kind not in ("not_null", "unique", "primary_key") or not columns:
        raise Untranslatable("write it as a check; for a foreign key, the type is `reference`")
    if kind in ("not_null", "primary_key"):
        for column in columns:
            draft.add(slug(column, "not_null"), check("not_null", column=column))
    if kind in ("unique", "primary_key"):
        entry = check("unique_key", fragments.all_present(*columns), key=columns)
        draft.add(slug(*columns, kind), entry)
