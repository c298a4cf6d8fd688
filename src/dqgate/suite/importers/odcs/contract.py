"""Walks the objects of an ODCS contract, and makes a draft for each."""

from dqgate.suite.importers.draft import Draft, check
from dqgate.suite.importers.nodes import Node
from dqgate.suite.importers.odcs import keys
from dqgate.suite.importers.odcs.names import resolve_column, stored_name
from dqgate.suite.importers.odcs.properties import add_property
from dqgate.suite.importers.odcs.quality import add_quality
from dqgate.suite.importers.odcs.relationships import add_relationship
from dqgate.suite.importers.odcs.service_levels import add_service_level

_CONTRACT_RULES = ("schema", "slaProperties", "slaDefaultElement", "quality")


def translate(contract: Node) -> list[Draft]:
    """Returns a draft for each object of the contract's schema."""
    if not contract["apiVersion"].text_or().startswith("v3."):
        raise contract["apiVersion"].fault(
            "give an ODCS contract with an apiVersion such as v3.1.0"
        )
    if not (tables := list(contract["schema"])):
        raise contract["schema"].fault("the contract has no schema, and so no rules")
    drafts = [_table(table, contract) for table in tables]
    for level in contract["slaProperties"]:
        add_service_level(level, contract, drafts)
    for rule in contract["quality"]:
        for draft in drafts:
            draft.leave_out("quality", rule, "it belongs to no object; move it under `schema`")
    for draft in drafts:
        draft.leave_out_misspelt(contract, _CONTRACT_RULES, "the contract")
    return drafts


def _table(table: Node, contract: Node) -> Draft:
    draft = Draft(table["name"].text, contract["version"].text_or("1"))
    draft.leave_out_others(table, keys.OBJECT, draft.name)
    if properties := list(table["properties"]):
        required = list(map(stored_name, properties))
        with draft.rule("properties", table["properties"]):
            draft.add("has_columns", check("schema_required_columns", required=required))
    if key := [stored_name(prop) for prop in properties if prop["primaryKey"].flag()]:
        with draft.rule("primaryKey", table):
            draft.add("primary_key", check("unique_key", key=key))
    for prop in properties:
        add_property(draft, prop, table, contract)
    if any(prop["physicalType"] for prop in properties):
        draft.notes.append("Values are held to their logicalType; physicalType is not checked.")
    if classified := [stored_name(prop) for prop in properties if _is_classified(prop)]:
        draft.warn(
            f"The contract classifies {', '.join(classified)}. Reports show the values of a "
            "column unless it has `sensitive: true` under `columns`."
        )
    for link in table["relationships"]:
        with draft.rule("relationship", link):
            ours = [resolve_column(path, contract).column for path in link["from"].texts]
            add_relationship(draft, ours, link, contract)
    for rule in table["quality"]:
        add_quality(draft, rule, table, None)
    return draft


def _is_classified(prop: Node) -> bool:
    return str(prop["classification"].value).lower() not in ("none", "public", "")
