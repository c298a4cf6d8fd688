"""A suite from healthy data: what held of its rows, and bands on what catches most faults."""

from collections.abc import Sequence
from typing import Any

from dqgate.authoring.suggest.budget import rules_within_budget
from dqgate.authoring.suggest.column_rules import is_sparse
from dqgate.authoring.suggest.model import Suggestion
from dqgate.authoring.suggest.observing import observe
from dqgate.authoring.suggest.partitions import Batch
from dqgate.authoring.suggest.rules import declarations, learning_volume, row_rules
from dqgate.authoring.suggest.signals import signals
from dqgate.evaluation.job import Progress, quiet

DEFAULT_BUDGET = 0.01


def suggest(
    batches: Sequence[Batch],
    reading: dict[str, Any] | None = None,
    false_alarms: float = DEFAULT_BUDGET,
    progress: Progress = quiet,
) -> Suggestion:
    """Returns a suite that these healthy batches pass.

    `batches` are oldest first, and `reading` holds a suite's settings without its checks.
    """
    reading = reading or {}
    seen = observe(batches, reading, progress)
    progress("choosing rules", 0, 1)
    rules = row_rules(seen)
    if seen.has_history:
        rules = rules_within_budget(false_alarms, rules, signals(seen, rules), len(seen.rows))
    else:
        rules.append(learning_volume(false_alarms))
    for rule in rules:
        if rule.column and rule.type != "not_null":
            rule.if_present = is_sparse(seen, rule.column)
    return Suggestion(
        settings=reading | {"columns": declarations(seen, reading.get("columns", {}))},
        rules=rules,
        partitions=seen.labels,
        rows=sum(seen.rows),
        budget=false_alarms if seen.has_history else None,
        notes=seen.notes,
    )
