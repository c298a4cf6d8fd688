"""A suite from healthy data: what held of its rows, and bands on what catches most faults."""

from collections.abc import Sequence
from typing import Any

from dqgate.authoring.suggest import budget, rules
from dqgate.authoring.suggest.column_rules import is_sparse
from dqgate.authoring.suggest.model import Suggestion
from dqgate.authoring.suggest.observing import observe
from dqgate.authoring.suggest.partitions import Batch
from dqgate.authoring.suggest.signals import signals
from dqgate.evaluation.job import Progress, quiet

DEFAULT_BUDGET = 0.01


def suggest(
    batches: Sequence[Batch],
    reading: dict[str, Any] | None = None,
    false_alarms: float = DEFAULT_BUDGET,
    progress: Progress = quiet,
) -> Suggestion:
    """`batches` are oldest first, and `reading` holds a suite's settings without its checks."""
    reading = reading or {}
    seen = observe(batches, reading, progress)
    progress("choosing rules", 0, 1)
    made = rules.row_rules(seen)
    if seen.has_history:
        made = budget.shared(false_alarms, made, signals(seen, made), len(seen.rows))
    else:
        made.append(rules.learning_volume(false_alarms))
    for rule in made:
        if rule.column and rule.type != "not_null":
            rule.if_present = is_sparse(seen, rule.column)
    return Suggestion(
        settings=reading | {"columns": rules.declarations(seen, reading.get("columns", {}))},
        rules=made,
        partitions=seen.labels,
        rows=sum(seen.rows),
        budget=false_alarms if seen.has_history else None,
        notes=seen.notes,
    )
