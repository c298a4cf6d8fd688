"""Chooses the executor for a table."""

from dqgate.columns import Relation
from dqgate.engines.base import Engine
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.duckdb.executor import DuckDbExecutor
from dqgate.engines.execution.executor import Executor, MemoryBudget
from dqgate.engines.execution.sql_executor import SqlExecutor


def executor_for(engine: Engine, table: Relation, memory: MemoryBudget) -> Executor:
    """Returns the executor that runs scans on this table of this engine."""
    if isinstance(engine, DuckEngine):
        return DuckDbExecutor(engine, table, memory)
    return SqlExecutor(engine, table, memory)
