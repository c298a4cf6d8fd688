"""Translates a foreign key of an ODCS contract."""

from dqgate.suite.importers import fragments
from dqgate.suite.importers.draft import Draft, Untranslatable, check, slug
from dqgate.suite.importers.nodes import Node
from dqgate.suite.importers.odcs import keys
from dqgate.suite.importers.odcs.names import resolve_column


def add_relationship(draft: Draft, ours: list[str], link: Node, contract: Node) -> None:
    """Adds a `reference` check from our columns to those that the link names under `to`."""
    draft.leave_out_others(link, keys.RELATIONSHIP, "a relationship")
    if link["type"].text_or("foreignKey") != "foreignKey":
        raise Untranslatable("only a foreignKey is translated")
    targets = [resolve_column(path, contract) for path in link["to"].texts]
    if len({target.table for target in targets}) != 1:
        raise Untranslatable("`to` must name columns of one object")
    to = fragments.ref_name(targets[0].table)
    theirs = [target.column for target in targets]
    entry = check("reference", fragments.all_present(*ours), column=ours, to=to, to_column=theirs)
    draft.add(slug(*ours, "in", to), entry)
