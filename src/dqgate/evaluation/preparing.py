"""Turns the arguments of a call into a `Job`: validates them, and finds the data."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, time
from typing import Any, NamedTuple

from dqgate.checks.previous_tables import steps_back
from dqgate.columns import loose
from dqgate.engines.budget import ByteBudget
from dqgate.engines.resources import Resources
from dqgate.errors import UsageError
from dqgate.evaluation.earlier_data import (
    BatchReading,
    EarlierData,
    FindEarlier,
    OwnPartitions,
    no_history,
)
from dqgate.evaluation.earlier_refs import earlier_refs, previous_tables_of
from dqgate.evaluation.filter_variables import variables_in, with_values
from dqgate.evaluation.job import Job
from dqgate.evaluation.marked_ref import MarkedRef
from dqgate.evaluation.masking.errors import masked_while_finding
from dqgate.evaluation.masking.jobs import masked_job
from dqgate.evaluation.overrides import given_read, with_overrides, with_read
from dqgate.evaluation.parsing import parse_clock, parse_date, parse_row_filter
from dqgate.evaluation.path_templates import PathValues
from dqgate.evaluation.progress import Progress, quiet
from dqgate.evaluation.run_options import NO_OPTIONS, RunOptions, ShowQuery
from dqgate.periods import Periods
from dqgate.sources.base import Source
from dqgate.sources.opening import find_source
from dqgate.sources.table import as_table
from dqgate.suite.model import Suite, SuiteLike
from dqgate.suite.reading import Reading
from dqgate.wording import printable

log = logging.getLogger(__name__)

_MAX_BYTES_UNUSED = "--max-bytes caps nothing here, as this run reads nothing from BigQuery"
_DATABASE_TIMEOUT = 3600  # in seconds


class _Sources(NamedTuple):
    batch: Source
    refs: dict[str, Source]
    baseline: Source | None

    def all(self) -> list[Source]:
        return [source for source in (self.batch, self.baseline, *self.refs.values()) if source]


def prepare_job(
    data: Any,
    suite: SuiteLike,
    options: RunOptions = NO_OPTIONS,
    *,
    as_of: date | str | None = None,
    as_of_time: datetime | None = None,
    periods: Periods | None = None,
    part: str | None = None,
    find_earlier: FindEarlier = no_history,
    progress: Progress = quiet,
) -> Job:
    """Returns the job of a call. Raises `UsageError`, or `RunError` if data cannot be found.

    `as_of_time` is the start of the partition's period, where that is shorter than a day, and
    `periods` are then those of its dataset. `find_earlier` is asked for the partitions before the
    batch only if the suite or a ref needs them.
    """
    # The arguments come first, so that a wrong call is reported even where a file is missing.
    suite = Suite.load(suite).with_vars(options.var)
    day = None if as_of is None else parse_date(as_of)
    notes = _notes_on_unused_time(as_of)
    paths = PathValues(day, as_of_time, part, has_unused_time=bool(notes))
    data = paths.fill(data)
    options = with_paths_filled(options, paths)
    now = parse_clock(options.now, suite.zone)
    where = None if options.where is None else parse_row_filter(with_values(options.where, suite))
    reading = with_overrides(suite, options.column or {}, options.constant or {})
    reading = with_read(reading, options.read)
    refs = _named_refs(suite, options.ref or {})
    marked = {name: ref for name, ref in refs.items() if isinstance(ref, MarkedRef)}
    refs |= {name: ref.data for name, ref in marked.items()}
    if options.timeout is not None and not 0 < options.timeout < 1e9:
        raise UsageError("--timeout takes a number of seconds above 0")
    resources = Resources.of(options.memory_limit, options.threads)
    budget = ByteBudget.of(options.max_bytes)

    readings = [reading, *suite.refs.values()]
    with masked_while_finding(readings, [data, options.baseline, *refs.values()]):
        sources = _find_sources(data, refs, options)
        as_the_batch = BatchReading(reading, where)
        sources.refs.update(earlier_refs(suite, refs, sources.baseline, as_the_batch, find_earlier))
    for source in sources.all():
        if source.own_filter is not None:
            # A wrong one is refused before anything is read.
            parse_row_filter(with_values(source.own_filter, suite))
    in_filters = variables_in([options.where, *(one.own_filter for one in sources.all())], suite)
    notes += _notes_on_unused_variables(suite, in_filters)
    if budget.limit is not None and not any(source.bills_bytes for source in sources.all()):
        # Some commands write no report, so a note alone would not be seen.
        log.warning(_MAX_BYTES_UNUSED)
        notes += (_MAX_BYTES_UNUSED,)
    timeout = options.timeout
    if timeout is None and any(source.needs_timeout for source in sources.all()):
        timeout = _DATABASE_TIMEOUT

    job = Job(
        suite=suite,
        reading=reading,
        as_of=day,
        as_of_time=as_of_time,
        periods=periods,
        part=part,
        now=now,
        where=where,
        variables_in_filters=in_filters,
        data=sources.batch,
        refs=sources.refs,
        baseline=sources.baseline,
        ref_marks={name: ref.marks for name, ref in marked.items() if ref.marks},
        reported_options=_reported_options(options, sources, suite, reading, now),
        notes=notes,
        timeout=timeout,
        budget=budget,
        resources=resources,
        progress=progress,
        explain=_explain_callback(options.explain),
    )
    return masked_job(job)


def with_paths_filled(options: RunOptions, paths: PathValues) -> RunOptions:
    """Returns the options with `{as_of}` and `{part}` filled in where they name data."""
    return replace(
        options,
        ref={name: paths.fill(data) for name, data in (options.ref or {}).items()},
        baseline=paths.fill(options.baseline),
        table=paths.fill(options.table),
    )


def _named_refs(suite: Suite, ref: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the refs by their names in lower case. Each ref that a check reads must be there."""
    refs = {name.lower(): data for name, data in ref.items()}
    if len(refs) < len(ref):
        raise UsageError("two names of --ref differ only in letter case, which SQL does not see")
    for name, data in refs.items():
        if isinstance(data, EarlierData) and steps_back(name):  # It is from a recorded run.
            continue
        if name == "data" or not re.fullmatch(r"[^\W_][\w-]{0,99}", name):
            raise UsageError(f"--ref cannot be named {name!r}; use a word other than data")
    enabled = [check for check in suite.checks if check.enabled]
    known = {*refs, *previous_tables_of(suite, refs)}
    for check in enabled:
        for name in check.refs():
            if name not in known:
                raise UsageError(f"check {check.name!r} reads {name}: give --ref {name}=DATA")
    return refs


def _find_sources(data: Any, refs: Mapping[str, Any], options: RunOptions) -> _Sources:
    """Finds the batch, and then the others, which may be tables in the batch's database."""
    batch = find_source(as_table(data, options.table, options.query) or data)
    found_refs = {
        name: find_source(batch.neighbour(ref))
        for name, ref in refs.items()
        if not isinstance(ref, OwnPartitions)
    }
    baseline = None
    if options.baseline is not None:
        baseline = find_source(batch.neighbour(options.baseline))
    return _Sources(batch, found_refs, baseline)


def _reported_options(
    options: RunOptions, sources: _Sources, suite: Suite, reading: Reading, now: datetime
) -> dict[str, Any]:
    """Returns a report's `options`: those that were given and can change a verdict."""
    where = options.where
    own_filter = sources.batch.own_filter
    if own_filter:
        where = f"({own_filter}) AND ({where})" if where else own_filter
    sensitive = {loose(name) for name, spec in reading.columns.items() if spec.sensitive}
    constants = options.constant or {}
    reported = {
        "read": given_read(reading, options.read),
        "column": dict(options.column or {}),
        "constant": {
            name: str(value) for name, value in constants.items() if loose(name) not in sensitive
        },
        "ref": {name: source.label for name, source in sources.refs.items()},
        "baseline": sources.baseline.label if sources.baseline else None,
        "where": where and with_values(where, suite),
        "var": {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in suite.given.items()
        },
        "now": now.isoformat() if options.now else None,
    }
    return {name: value for name, value in reported.items() if value}


def _notes_on_unused_time(as_of: date | str | None) -> tuple[str, ...]:
    """Returns a note if the as-of date came with a time of day."""
    if as_of is None:
        return ()
    time_of_day = datetime.fromisoformat(str(as_of)).time()
    if time_of_day == time():
        return ()
    return (f"--as-of is a date, so its time ({time_of_day}) is not used",)


def _notes_on_unused_variables(suite: Suite, in_filters: frozenset[str]) -> tuple[str, ...]:
    unused = sorted(suite.given.keys() - suite.variables_in_checks - in_filters)
    return tuple(f"the variable {name} is set, but no check or filter uses it" for name in unused)


def _explain_callback(explain: bool | ShowQuery) -> ShowQuery | None:
    if callable(explain):
        return explain
    return _print_query if explain else None


def _print_query(sql: str) -> None:
    """Prints a query and an empty line."""
    for line in f"{sql};\n".split("\n"):
        print(printable(line))
