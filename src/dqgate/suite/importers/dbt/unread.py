"""Lists the parts of a dbt file that may be rules, but that no check is made of."""

from dqgate.suite.importers.draft import Draft
from dqgate.suite.importers.nodes import Node

TABLE_KINDS = ("models", "seeds", "snapshots")
_FILE_KEYS = (*TABLE_KINDS, "sources", "unit_tests")
_RULE_KEYS = ("tests", "data_tests", "constraints")
_TABLE_KEYS = (*_RULE_KEYS, "columns", "config", "freshness", "loaded_at_field")
_REPLACED = "the key comes again further down, and as in dbt only the last counts"


def list_in_file(drafts: list[Draft], file: Node) -> None:
    """Lists, for every table, what is lost outside all of them."""
    listed = {rule.place for draft in drafts for rule in draft.left_out}
    replaced = [key for key in file.replaced() if key.place not in listed]
    for draft in drafts:
        for lost in replaced:
            draft.leave_out(lost.key, lost, _REPLACED)
        draft.leave_out_misspelt(file, _FILE_KEYS, "the file")
        for key in ("tests", "data_tests"):
            if file[key]:
                reason = "singular tests are SQL files; write each as a `query` check"
                draft.leave_out(key, file[key], reason)


def list_misplaced(draft: Draft, owner: Node, name: str) -> None:
    """Lists what looks like a rule of a source, table or column, but is not where one is read."""
    draft.leave_out_misspelt(owner, (*_TABLE_KEYS, "tables"), name)
    misplaced = [owner["config"][key] for key in _RULE_KEYS]
    if "tables" in owner:
        misplaced += [owner[key] for key in _RULE_KEYS]
    for node in filter(None, misplaced):
        draft.leave_out(f"{node.key} of {name}", node, "it belongs right under a table or column")
    for switch in (owner["enabled"], owner["config"]["enabled"]):
        if switch and switch.text.lower() != "true":
            reason = "dbt may skip these tests, but the suite has them all"
            draft.leave_out(f"enabled of {name}", switch, reason)


def list_in_table(draft: Draft, table: Node) -> None:
    """Lists a table's repeated keys, its enforced contract and the rules of its versions."""
    for lost in table.replaced():
        draft.leave_out(lost.key, lost, _REPLACED)
    for level in (table, table["config"]):
        if level["contract"]["enforced"].text_or("false").lower() not in ("false", "no", "off"):
            draft.leave_out("contract", level, "declare the data types under `columns`")
    for version in table["versions"]:
        if any(key in version for key in ("columns", "tests", "data_tests", "constraints")):
            reason = "only the tests that the model states for all its versions are read"
            draft.leave_out(f"version {version['v'].text}", version, reason)
