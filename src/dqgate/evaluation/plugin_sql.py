"""Gives a plugin's SQL the meaning that a suite's SQL has: the same on every engine, or refused.

The built-in checks are tested on each engine, and so need none of this.
"""

from collections.abc import Mapping
from dataclasses import replace

from dqgate.checks.base import Check, Context
from dqgate.checks.measures import Measure, Repeats, Rows, Sql
from dqgate.suite_sql import guarded


def measures_of(check: Check, context: Context) -> Mapping[str, Measure]:
    """Returns the measures that a check asks for, guarded if a plugin wrote their SQL."""
    measures = check.measures(context)
    methods = (getattr(type(check), name, None) for name in ("measures", "holds"))
    if all(method.__module__.startswith("dqgate.") for method in methods if method):
        return measures
    return {name: _guarded_measure(measure, context) for name, measure in measures.items()}


def _guarded_measure(measure: Measure, context: Context) -> Measure:
    def as_in_a_suite(sql: Sql) -> str:
        return context.batch.marked(f"({guarded(str(sql))}\n)")

    if isinstance(measure, Repeats):  # It names columns, and holds no SQL of the plugin's.
        return measure
    if isinstance(measure, Rows):
        helpers = tuple((name, as_in_a_suite(sql)) for name, sql in measure.helpers)
        return replace(measure, holds=as_in_a_suite(measure.holds), helpers=helpers)
    return replace(measure, sql=as_in_a_suite(measure.sql))
