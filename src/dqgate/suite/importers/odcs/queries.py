"""The check for an ODCS quality rule of type `sql`."""

import re
from typing import Any

from sqlglot import exp

from dqgate.suite.importers import fragments
from dqgate.suite.importers.draft import Entry, Untranslatable, check
from dqgate.suite.importers.nodes import Node
from dqgate.suite.importers.odcs.names import stored_name
from dqgate.suite.importers.odcs.operators import read_requirement

_PLACEHOLDER = re.compile(r"\$?\{(object|table|model|property|column|field)\}")


def query_check(rule: Node, table: Node, column: str | None) -> Entry:
    """Returns a `metric` where the rule's query is one aggregate of the table, else a `query`."""
    requirement = read_requirement(rule)
    text = fragments.refuse_templates(rule["query"].text)
    tree = fragments.parsed(_fill_placeholders(text, column))
    if not isinstance(tree, exp.Query) or len(tree.selects) != 1 or tree.is_star:
        raise Untranslatable("the query must be a SELECT of one value")
    _rename_table_to_data(tree, table)
    query = fragments.printed(tree)
    measure = tree.selects[0].unalias()
    has_no_clauses = query == f"SELECT {fragments.printed(tree.selects[0])} FROM data"
    if has_no_clauses and fragments.aggregates(measure) and not fragments.reads_rows(measure):
        return requirement.metric(fragments.printed(measure))
    return check(
        "query",
        sql=f"SELECT * FROM (SELECT ({query}) AS measured) AS result\n"
        f"WHERE NOT COALESCE({requirement.condition_on('measured')}, FALSE)",
    )


def _fill_placeholders(text: str, column: str | None) -> str:
    """Returns the query with `data` for `${table}`, and the column for `${property}`."""

    def filled(found: re.Match[str]) -> str:
        if found[1] in ("object", "table", "model"):
            return "data"
        if column is None:
            raise Untranslatable(f"{found[0]} stands for nothing outside a property")
        return fragments.identifier(column)

    return _PLACEHOLDER.sub(filled, text)


def _rename_table_to_data(tree: Any, table: Node) -> None:
    """Makes the query read `data` wherever it names its own table."""
    own = {table["name"].text.lower(), stored_name(table).lower()}
    own -= {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    for source in list(tree.find_all(exp.Table)):
        if source.name.lower() in own and not source.db:
            source.replace(exp.table_("data", alias=source.alias_or_name))
