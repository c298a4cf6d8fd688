"""The columns that `*` stands for after its EXCLUDE, REPLACE and RENAME."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from dqgate.suite_sql.lineage.from_clause import FromClause
from dqgate.suite_sql.lineage.outputs import Output, has_known_names, in_any_order, named


def expand_star(
    star: Any,
    columns: Sequence[tuple[str, Output]],
    replacements: Mapping[str, Output],
    clause: FromClause,
) -> list[Output] | None:
    """Returns the star's outputs, or None where it is not understood.

    `columns` are those of a bare star, each with its table's alias. `replacements` are the traced
    values of its REPLACE, by name.
    """
    excluded = star.args.get("except_") or []
    renames = star.args.get("rename") or []
    unchanged = [output for _, output in columns]
    if not (excluded or replacements or renames):
        return unchanged
    targets = [*excluded, *(rename.this for rename in renames)]
    if not all(isinstance(target, exp.Column) and not target.db for target in targets):
        return None

    tables = {table for table, _ in columns}
    rows = [[output for alias, output in columns if alias == table] for table in tables]
    has_merged_columns = len(columns) < len(clause.columns) and len(tables) > 1  # as after USING
    is_ambiguous = (
        not all(map(has_known_names, rows))
        or (has_merged_columns and any(target.table for target in targets))
        or any(len(named(unchanged, name)) != 1 for name in replacements)
    )
    if is_ambiguous:
        return in_any_order([*unchanged, *replacements.values()])

    outputs = []
    for table, output in columns:
        if any(_refers_to(target, table, output) for target in excluded):
            continue
        new_names = [one.alias.lower() for one in renames if _refers_to(one.this, table, output)]
        name = new_names[0] if new_names else output.name
        value = replacements.get(str(output.name), output)
        outputs.append(replace(value, name=name, many=False))
    return outputs


def _refers_to(column: Any, table: str, output: Output) -> bool:
    return column.name.lower() == output.name and column.table.lower() in ("", table)
