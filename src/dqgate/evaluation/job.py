"""`Job`: everything that a verdict depends on. `preparing.prepare_job` makes one."""

from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any

from dqgate.columns import Need, loose
from dqgate.engines.budget import ByteBudget
from dqgate.engines.resources import Resources
from dqgate.evaluation.earlier_data import EarlierData
from dqgate.evaluation.filter_variables import with_values
from dqgate.evaluation.marked_ref import RefMarks, reading_with
from dqgate.evaluation.parsing import parse_row_filter
from dqgate.evaluation.path_templates import PathValues
from dqgate.evaluation.progress import Progress
from dqgate.evaluation.run_options import ShowQuery
from dqgate.periods import Periods
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec, Suite, checks_to_run, strongest
from dqgate.suite.reading import Reading
from dqgate.suite_sql import PartitionValues, SuiteSql

QUERY_WITHHELD = "-- a query that may hold sensitive values"


@dataclass(frozen=True, kw_only=True)
class Job:
    """A call whose arguments are valid and whose data has been found, but not yet read."""

    # What is asked.
    suite: Suite
    reading: Reading  # the suite's, with the call's `read`, columns and constants
    as_of: date | None
    as_of_time: datetime | None = None  # the start, in UTC, of a period shorter than a day
    periods: Periods | None = None  # how the dataset divides its days, where there is a period
    part: str | None = None
    now: datetime
    where: SuiteSql | None
    where_of_copy: SuiteSql | None = None  # what chose a copied batch's rows, and the baseline's
    variables_in_filters: frozenset[str] = frozenset()  # of `where`, and of a table's own
    also_read: tuple[SuiteSql, ...] = ()  # conditions whose columns are typed, though not judged

    # The data.
    data: Source
    refs: dict[str, Source]
    baseline: Source | None
    ref_marks: dict[str, RefMarks] = field(default_factory=dict)  # from the refs' own datasets

    # What the report says about the call.
    reported_options: dict[str, Any]
    notes: tuple[str, ...]  # on what the call gave and the run does not use
    warnings: tuple[str, ...] = ()

    # What the run may use.
    timeout: float | None  # in seconds, for all queries together
    budget: ByteBudget = field(compare=False, default_factory=ByteBudget)  # Its copies share it.
    resources: Resources

    # Who is told of its work.
    progress: Progress = field(compare=False)
    explain: ShowQuery | None

    @property
    def explain_withheld(self) -> ShowQuery | None:
        """Stands in for `explain` where a query's text may hold a sensitive value."""
        explain = self.explain
        if explain is None:
            return None
        return lambda sql: explain(QUERY_WITHHELD)

    @property
    def partition_values(self) -> PartitionValues:
        """What `$as_of`, `$as_of_time` and `$part` stand for in its SQL."""
        start = self.as_of_time and self.as_of_time.astimezone(self.suite.zone)
        return PartitionValues(self.as_of, start, self.part)

    @property
    def path_values(self) -> PathValues:
        """What `{as_of}` and `{part}` stand for in a path of this call."""
        return PathValues(self.as_of, self.as_of_time, self.part)

    @property
    def checks(self) -> list[CheckSpec]:
        """The suite's enabled checks, after the guards that it does not list."""
        return checks_to_run(self.suite)

    @property
    def sql_of_checks(self) -> list[SuiteSql]:
        """The SQL that the suite gives its checks, as a parameter or as their `where`."""
        written = (check.params.sql_from_suite() for check in self.checks)
        parameters = [sql.parsed for sql in written if sql]
        return parameters + [check.filter for check in self.checks if check.filter]

    @property
    def earlier_refs(self) -> dict[str, EarlierData]:
        """The refs that hold earlier partitions, with the table `previous` if a check reads it."""
        return {name: ref for name, ref in self.refs.items() if isinstance(ref, EarlierData)}

    @property
    def reads_own_partitions(self) -> bool:
        """Whether it reads earlier partitions of its own dataset, as the next run then will."""
        return any(table.dataset is None for table in self.earlier_refs.values())

    @property
    def sources(self) -> list[Source]:
        """The batch, the refs and the baseline."""
        sources = [self.data, *self.refs.values()]
        if self.baseline:
            sources.append(self.baseline)
        return sources

    @property
    def files(self) -> list[Path]:
        """Every file that the job reads: those of its suite, and those of its data."""
        suite_files = [file for file in self.suite._files if file.exists()]
        data_files = [file for source in self.sources for file in source.on_disk()]
        return suite_files + data_files

    @property
    def readings(self) -> list[Reading]:
        """How the batch is read, and how the suite or its own dataset says that each ref is."""
        of_datasets = map(reading_with, self.ref_marks.values())
        return [self.reading, *self.suite.refs.values(), *of_datasets]

    @property
    def has_secrets(self) -> bool:
        """Whether any column of the batch or of a ref is marked as sensitive."""
        return any(spec.sensitive for one in self.readings for spec in one.columns.values())

    def filters(self, data: Source | None, is_ref: bool = False) -> list[SuiteSql]:
        """Returns a source's row filters: a table's own, and for all but refs the call's."""
        filters = []
        if data and data.own_filter is not None:
            filters.append(parse_row_filter(with_values(data.own_filter, self.suite)))
        if self.where and not is_ref:
            filters.append(self.where)
        if self.where_of_copy and data and data is self.baseline and not is_ref:
            filters.append(self.where_of_copy)
        return filters

    def needs(self, checks: list[CheckSpec]) -> dict[str, Need]:
        """Returns the batch's columns that these checks and the row filters read, with types."""
        of_checks = [needs for check in checks for needs in (check.needs(), check.mentions())]
        filters = self.filters(self.data) + self.filters(self.baseline)
        needs = strongest(*of_checks, *(condition.needs for condition in filters))
        # A column that the checks read keeps its type, or their verdicts could change.
        typed = {loose(name) for name, need in needs.items() if need > Need.NAME}
        further = strongest(*(condition.needs for condition in self.also_read))
        further = {name: Need.NAME if loose(name) in typed else further[name] for name in further}
        return strongest(needs, further)

    def ref_needs(self, name: str) -> dict[str, Need]:
        """Returns a ref's columns that the checks and its own filter read, with types."""
        of_checks = [check.refs().get(name, {}) for check in self.checks]
        filters = self.filters(self.refs[name], is_ref=True)
        return strongest(*of_checks, *(condition.needs for condition in filters))
