"""A suite from healthy data: a few rules that have held, and `monitor` for the rest."""

from collections.abc import Mapping, Sequence
from typing import Any

from dqgate.authoring.suggest.completeness_rules import mostly_empty_columns
from dqgate.authoring.suggest.model import Observations, Suggestion
from dqgate.authoring.suggest.observing import observe
from dqgate.authoring.suggest.partitions import Batch
from dqgate.authoring.suggest.rules import DEFAULT_FALSE_ALARMS, all_rules, declarations
from dqgate.errors import UsageError
from dqgate.evaluation.overrides import declared_name, with_read
from dqgate.evaluation.progress import Progress, quiet
from dqgate.evaluation.run_options import NO_OPTIONS, RunOptions
from dqgate.suite.reading import Reading
from dqgate.wording import some


def suggest(
    batches: Sequence[Batch],
    reading: dict[str, Any] | None = None,
    false_alarms: float = DEFAULT_FALSE_ALARMS,
    progress: Progress = quiet,
    options: RunOptions = NO_OPTIONS,
) -> Suggestion:
    """Returns a suite that these healthy batches pass.

    `batches` are oldest first, and `reading` holds a suite's settings without its checks.
    """
    reading = reading or {}
    if options.read:  # The suite gets these settings, so that it needs no flag.
        own = Reading.model_validate({"read": reading.get("read", {})})
        read = with_read(own, options.read).read
        reading = reading | {"read": read.model_dump(mode="json", exclude_defaults=True)}
    seen = observe(batches, reading, options, progress)
    declared = _with_origins(reading.get("columns", {}), options, seen)
    progress("choosing rules", 0, 1)
    if empty := mostly_empty_columns(seen):
        seen.notes.append(f"Too often empty for a rule on completeness: {some(empty, 9)}")
    return Suggestion(
        settings=reading | {"columns": declarations(seen, declared)},
        rules=all_rules(seen, false_alarms),
        partitions=seen.labels,
        rows=sum(seen.rows),
        false_alarms=false_alarms,
        notes=seen.notes,
    )


def _with_origins(
    declared: Mapping[str, Any], options: RunOptions, seen: Observations
) -> dict[str, Any]:
    """Returns the declared columns with `--column` and `--constant`, so the suite needs neither."""
    columns = dict(declared)
    no_origin = {"from": None, "value": None, "from_path": None}
    for given_name, source in (options.column or {}).items():
        name = declared_name(given_name, columns)
        if name not in seen.columns:
            raise UsageError(f"--column {name}: not every partition has {source!r}")
        columns[name] = columns.get(name, {}) | no_origin | {"from": source, "optional": None}
    for given_name, value in (options.constant or {}).items():
        name = declared_name(given_name, columns)
        if columns.get(name, {}).get("sensitive"):
            raise UsageError(f"--constant {name} would write a sensitive value into the suite")
        columns[name] = columns.get(name, {}) | no_origin | {"value": value}
    return columns
