"""Traces each output column of a query to the stored columns that it comes from.

The trace errs on one side only. Where a name is ambiguous, an output comes from all that it may
mean, and SQL that is not understood comes from every column of every table in the query.
sqlglot's own `lineage` is not used, since it leaves out what it cannot resolve.
"""

from dqgate.suite_sql.lineage.computed import computed_outputs
from dqgate.suite_sql.lineage.trace import QueryLineage

__all__ = ["QueryLineage", "computed_outputs"]
