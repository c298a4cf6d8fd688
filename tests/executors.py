"""Runs a check on a few rows with each of the two executors, and compares the reports."""

import math
from contextlib import ExitStack, contextmanager
from operator import ne
from unittest.mock import patch

import dqgate

_THRESHOLDS = [
    "dqgate.sources.formats.parquet_blocks.LEAST_BYTES",
    "dqgate.sources.formats.delimited.reading.PARSED_FROM_BYTES",
    "dqgate.sources.formats.delimited.reading.PARSED_FROM_BYTES_A_FILE",
    "dqgate.sources.formats.text_file._WORTH_NUMPY",
    "dqgate.sources.frames.blocks.LEAST_ROWS",
]
# With these, a few rows make several tasks, chunks and blocks.
_SMALL_PIECES = {
    "dqgate.blocks._MOST_ROWS": 5,
    "dqgate.sources.formats.parquet_blocks.LEAST_ROWS_IN_A_GROUP": 0,
    "dqgate.sources.formats.text_file._COMPARED_AT_ONCE": 997,
    "dqgate.sources.frames.blocks._ROWS_PER_TASK": 11,
    "dqgate.sources.formats.delimited.parsed.chunks.CHUNK_BYTES": 150,
    "dqgate.sources.formats.delimited.parsed.parser._SAMPLED_BYTES": 60,
}


@contextmanager
def _patched(values):
    with ExitStack() as stack:
        for name, value in values.items():
            stack.enter_context(patch(name, value))
        yield


def in_one_pass():
    """Has the single pass take data of any size."""
    return _patched(dict.fromkeys(_THRESHOLDS, 1) | _SMALL_PIECES)


def by_duckdb():
    return _patched(dict.fromkeys(_THRESHOLDS, math.inf))


def passes_in(queries):
    return [query for query in queries if query.startswith("-- in one pass")]


def check_with_both(data, suite, **keywords):
    """Returns the report that both executors give. `explain` sees only the single pass."""
    with by_duckdb():
        expected = dqgate.check(data, suite, **{**keywords, "explain": None})
    with in_one_pass():
        report = dqgate.check(data, suite, **keywords)
    different = [pair for pair in zip(report.checks, expected.checks, strict=False) if ne(*pair)]
    assert _without_the_time(report) == _without_the_time(expected), different[:1]
    return report


def _without_the_time(report):
    return {key: value for key, value in report.to_dict().items() if key != "created_at"}
