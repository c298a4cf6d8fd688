"""Parses SQL so that each function call keeps its own name and order of arguments."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

from sqlglot import Dialect, TokenType, exp

from dqgate.engines.portable.functions import AGGREGATES, FUNCTIONS, SPELLINGS
from dqgate.engines.portable.specials import SPECIALS
from dqgate.sql import SUITE_MARK

COUNTS = ("count", "count_if", "median")
RANKS = ("row_number", "rank", "dense_rank")
NEIGHBOURS = ("lag", "lead", "first_value", "last_value")
_KNOWN = {*FUNCTIONS, *AGGREGATES, *SPELLINGS, *SPECIALS, *COUNTS, *RANKS, *NEIGHBOURS}
_UNKNOWN_TO_SQLGLOT = "_dq_call_"
_QUOTED = (TokenType.STRING, TokenType.IDENTIFIER)


@lru_cache(maxsize=1024)
def parse(sql: str) -> Any:
    dialect = Dialect.get_or_raise("duckdb")
    tokens = dialect.tokenize(sql)
    for token, after in pairwise(tokens):
        is_call = after.token_type == TokenType.L_PAREN and token.token_type not in _QUOTED
        if is_call and token.text.isidentifier() and token.text.lower() in _KNOWN:
            token.token_type, token.text = TokenType.VAR, _UNKNOWN_TO_SQLGLOT + token.text
    tree: Any = dialect.parser().parse(tokens, sql)[0]
    for call in list(tree.find_all(exp.Anonymous)):
        call.set("this", call.name.removeprefix(_UNKNOWN_TO_SQLGLOT))
    return tree


def name_of(node: Any) -> str:
    """Of a function that is called; empty for any other node."""
    name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
    return SPELLINGS.get(name, name)


def is_aggregate(node: Any) -> bool:
    return name_of(node) in AGGREGATES or name_of(node) in COUNTS


def is_from_suite(node: Any) -> bool:
    while node := node.parent:
        if name_of(node) == SUITE_MARK:
            return True
    return False


def bare(node: Any) -> Any:
    """Without the brackets around it."""
    while True:
        if name_of(node) == SUITE_MARK:
            node = node.expressions[0]
        elif isinstance(node, exp.Paren) or (
            isinstance(node, exp.Subquery | exp.Table)
            and not isinstance(node.this, exp.Identifier)
            and not any(part for name, part in node.args.items() if name != "this")
        ):
            node = node.this
        else:
            return node


def conjuncts(node: Any) -> list[Any]:
    node = bare(node)
    return conjuncts(node.this) + conjuncts(node.expression) if type(node) is exp.And else [node]
