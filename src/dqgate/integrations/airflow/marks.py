"""Marks that tell `lint-dag` the role of a task. They change nothing at run time."""

from typing import Any, TypeVar

from dqgate.errors import UsageError

Task = TypeVar("Task")


def mark_gate(task: Task) -> Task:
    """Marks a task that fails on bad data. An operator class can set `is_quality_gate` instead."""
    _operator_of(task).is_quality_gate = True
    return task


def mark_not_consumer(task: Task) -> Task:
    """Marks a task that may see unchecked data, as an archive or a clean-up does."""
    _operator_of(task).dqgate_not_consumer = True
    return task


def _operator_of(task: Any) -> Any:
    operator = getattr(task, "operator", task)
    if not hasattr(operator, "upstream_task_ids") or not hasattr(operator, "task_id"):
        raise UsageError("mark an operator, or the result of calling a @task function")
    return operator
