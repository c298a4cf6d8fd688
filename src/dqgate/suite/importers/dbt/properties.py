"""Walks the tables and columns of a dbt properties file, and makes a draft for each table."""

from dqgate.sql import quote
from dqgate.suite.importers.dbt import unread
from dqgate.suite.importers.dbt.constraints import add_constraints
from dqgate.suite.importers.dbt.data_tests import add_tests
from dqgate.suite.importers.dbt.freshness import add_freshness
from dqgate.suite.importers.draft import Draft
from dqgate.suite.importers.nodes import Node


def translate(file: Node) -> list[Draft]:
    """Returns a draft for each model, seed, snapshot and table of a source."""
    drafts = []
    for kind in unread.TABLE_KINDS:
        for table in file[kind]:
            drafts.append(_table(table, table["name"].text, table["quote_columns"].flag()))
    for source in file["sources"]:
        for table in source["tables"]:
            quoted = table["quoting"]["column"].flag(source["quoting"]["column"].flag())
            draft = _table(table, f"{source['name'].text}_{table['name'].text}", quoted)
            add_freshness(draft, source, table)
            unread.list_misplaced(draft, source, source["name"].text)
            drafts.append(draft)
    for unit_test in file["unit_tests"]:
        draft = _draft_of(unit_test["model"].text, drafts)
        reason = "a unit test is of the model's SQL, and not of its data"
        draft.leave_out(unit_test["name"].text, unit_test, reason)
    if not drafts:
        raise file.fault("it has no models, seeds, snapshots or sources; give dbt's schema.yml")
    unread.list_in_file(drafts, file)
    return drafts


def _draft_of(model: str, drafts: list[Draft]) -> Draft:
    """Returns the model's draft. One that is not among `drafts` is added to them."""
    for draft in drafts:
        if draft.name == model:
            return draft
    drafts.append(Draft(model))
    return drafts[-1]


def _table(table: Node, name: str, quoted: bool) -> Draft:
    """Returns a table's draft. `quoted` says whether dbt quotes its columns by default."""
    draft = Draft(name)
    for column in table["columns"]:
        column_name = column["name"].text
        written = quote(column_name) if column["quote"].flag(quoted) else column_name
        add_tests(draft, column, written)
        add_constraints(draft, column, written)
        unread.list_misplaced(draft, column, column_name)
    add_tests(draft, table, column="")
    add_constraints(draft, table, column="")
    unread.list_misplaced(draft, table, name)
    unread.list_in_table(draft, table)
    return draft
