"""Masks the values in the queries that `--explain` shows.

A query can hold paths, a header that is data, and the values of `--where` and `--constant`. So a
text, a quoted name, a number or a comment is shown only if the suite itself holds all its words.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, ClassVar

from sqlglot import TokenType
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.errors import TokenError

from dqgate.evaluation.job import QUERY_WITHHELD, Job
from dqgate.evaluation.masking.variables import secret_variables
from dqgate.evaluation.run_options import ShowQuery
from dqgate.reports.phrases import HIDDEN
from dqgate.sql import ESTIMATE_COMMENT, INTERNAL, ONE_PASS_COMMENT

_NOT_TOKENISED = "-- a query is withheld, as it may hold sensitive data"
_QUOTES = "'\"`"


class _Tokenizer(DuckDB.Tokenizer):
    """Knows the quotes of all engines: DuckDB has PostgreSQL's, and the others add backticks."""

    IDENTIFIERS: ClassVar[Any] = ['"', "`"]
    COMMANDS: ClassVar[Any] = set()  # The rest of a statement such as SHOW would be one token.


def without_values(show: ShowQuery, job: Job) -> ShowQuery:
    """Returns a function that masks each of the job's queries, and then shows it."""
    known_words = _words_of_suite(job)
    return lambda sql: show(masked_query(sql, known_words))


def _words_of_suite(job: Job) -> set[str]:
    """Returns the words that may be shown: those of the suite, except its sensitive constants."""
    content = job.suite.to_dict()
    for name in secret_variables(job):
        del content["vars"][name]
    for reading in (content, *content.get("refs", {}).values()):
        for spec in reading.get("columns", {}).values():
            if isinstance(spec, dict) and spec.get("sensitive"):
                spec.pop("value", None)
    text = json.dumps([content, job.data.name_in_queries], ensure_ascii=False, default=str)
    return {"0", "1", "data", *_words_in(text)}


def _words_in(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def masked_query(sql: str, known_words: set[str]) -> str:
    """Returns the query with each value hidden that has a word other than the known ones."""
    if sql == QUERY_WITHHELD:
        return sql
    # dqgate wrote these lines, and they hold no value.
    if sql.startswith((ESTIMATE_COMMENT, f"{ONE_PASS_COMMENT}\n")):
        comment, _, query = sql.partition("\n")
        return f"{comment}\n{masked_query(query, known_words)}"
    # Engines differ on whether a quote after a backslash ends a text.
    if "\\'" in sql or '\\"' in sql:
        return _NOT_TOKENISED
    try:
        pieces = list(_pieces(sql))
    except TokenError:
        return _NOT_TOKENISED
    return "".join(_masked_piece(piece, known_words) for piece in pieces)


def _pieces(sql: str) -> Iterator[str]:
    """Yields the text of each token, and of the spaces and comments between. They add up to `sql`.

    A number keeps the letters that follow it, such as the D of Spark's `1.5D`.
    """
    tokens = _Tokenizer(dialect="duckdb").tokenize(sql)
    done = 0
    for position, token in enumerate(tokens):
        end = token.end + 1
        if end <= done:
            continue
        if token.token_type is TokenType.NUMBER:
            for following in tokens[position + 1 : position + 2]:
                if following.start == end and sql[end].isalpha():
                    end = following.end + 1
        start = max(token.start, done)
        yield sql[done:start]
        yield sql[start:end]
        done = end
    yield sql[done:]


def _masked_piece(piece: str, known_words: set[str]) -> str:
    if all(word in known_words or word.startswith(INTERNAL) for word in _words_in(piece)):
        return piece
    is_keyword_or_name = not piece[0].isdigit() and "".join(piece.split()).isidentifier()
    if is_keyword_or_name:
        return piece
    quote = piece[-1]
    if quote in _QUOTES and piece.startswith(quote):
        return f"{quote}{HIDDEN}{quote}"
    return HIDDEN
