"""Finds the dqgate partitions that a step of a Dagster run is for."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from dagster import MultiPartitionsDefinition, TimeWindowPartitionsDefinition

from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.integrations.released import Wanted
from dqgate.integrations.run_time import RunTime, periods_of

AsOf = date | str | Callable[[Any], date | str]  # A function is given the step's context.

_TICK_TAG = ".dagster/scheduled_execution_time"
_SHORTEST_DAY = timedelta(hours=22)  # when the clocks go forward


class _Slice(NamedTuple):
    """What one Dagster partition says. Either field may be missing."""

    time: RunTime | None
    part: str | None


@dataclass(frozen=True)
class Partitioning:
    """How an asset's partitions map to a dataset's. `as_of` and `part` override the run's own."""

    definition: Any  # the asset's `partitions_def`, or None
    dataset: str
    as_of: AsOf | None
    part: str | None  # "" stands for no part

    def __post_init__(self) -> None:
        if isinstance(self.definition, MultiPartitionsDefinition):
            dimensions = [one.partitions_def for one in self.definition.partitions_defs]
            if sum(map(_is_of_time, dimensions)) != 1:
                raise UsageError(
                    f"{self.dataset}: multi-partitions need one dimension of time windows, "
                    "and one that names the part"
                )

    def to_check(self, step: Any, context: GateContext) -> list[Wanted]:
        """Returns what a gate runs for each of the step's partitions. Raises `UsageError`."""
        found = []
        for time, part in self._slices(step):
            if self.as_of is None and time and not periods_of(context, self.dataset):
                self._require_whole_day(time)
            if given := self._given(step):
                values = [given]
            elif periods_of(context, self.dataset):
                values = [self._time(time, step, context).as_of(context, self.dataset)]
            else:
                values = self._covered(self._time(time, step, context), context)
            found += [Wanted(as_of, part) for as_of in values]
        if len(set(found)) < len(found):
            raise UsageError(
                f"as_of or part gives several partitions of this run one partition of "
                f"{self.dataset}, so a PASS of one would release a FAIL of another"
            )
        return found

    def to_read(self, step: Any, context: GateContext) -> list[Wanted]:
        """Returns all that a consumer of the step's partitions needs."""
        found = []
        for time, part in self._slices(step):
            given = self._given(step)
            values = [given] if given else self._covered(self._time(time, step, context), context)
            found += [Wanted(as_of, part) for as_of in values]
        return found

    def _covered(self, time: RunTime, context: GateContext) -> list[date | str]:
        """Returns the dataset's periods in a window, or its expected dates in a longer one."""
        if time.end is None or periods_of(context, self.dataset):
            return [*time.as_of_values(context, self.dataset)]
        settings = context.project.dataset(self.dataset)
        if time.start and _is_short(time) and "timezone" in settings.model_fields_set:
            return [RunTime.at(time.start, context, self.dataset).day]
        schedule = settings.schedule
        days = [time.day + timedelta(days=n) for n in range((time.end.date() - time.day).days)]
        return [day for day in days if schedule and schedule.expects(day)] or [time.day]

    def _given(self, step: Any) -> date | str | None:
        if not callable(self.as_of):
            return self.as_of
        if not (as_of := self.as_of(step)):
            raise UsageError(f"{self.dataset}: the function given as as_of returned nothing")
        return as_of

    def _time(self, window: RunTime | None, step: Any, context: GateContext) -> RunTime:
        return window or RunTime.at(_time_of_run(step), context, self.dataset)

    def _require_whole_day(self, window: RunTime) -> None:
        if _is_short(window):
            raise UsageError(
                f"the asset has several partitions a day, and each would replace the last as "
                f"{self.dataset} {window.day}. Give the dataset a cadence such as `hourly` in "
                "dqgate.yaml"
            )

    def _slices(self, step: Any) -> list[_Slice]:
        if self.definition is None:
            slices = [_Slice(None, None)]
        elif step.has_partition_key or step.has_partition_key_range:
            slices = [_slice_of(self.definition, key) for key in step.partition_keys]
        else:
            raise UsageError(f"{self.dataset}: the asset has partitions, so start a run for one")
        if self.part is None:
            return slices
        return [one._replace(part=self.part or None) for one in slices]


def _is_short(window: RunTime) -> bool:
    return bool(window.start and window.end and window.end - window.start < _SHORTEST_DAY)


def _is_of_time(definition: Any) -> bool:
    return isinstance(definition, TimeWindowPartitionsDefinition)


def _slice_of(definition: Any, key: str) -> _Slice:
    if _is_of_time(definition):
        start, end = definition.time_window_for_partition_key(key)
        return _Slice(RunTime(start.date(), start, end), None)
    if not isinstance(definition, MultiPartitionsDefinition):
        return _Slice(None, key)
    keys = definition.get_partition_key_from_str(key).keys_by_dimension
    one, other = (
        _slice_of(dimension.partitions_def, keys[dimension.name])
        for dimension in definition.partitions_defs
    )
    return _Slice(one.time or other.time, one.part or other.part)


def _time_of_run(step: Any) -> datetime:
    """Returns the schedule's tick, or when the run was created. A re-execution keeps both."""
    run = step.run
    record = step.instance.get_run_record_by_id(run.root_run_id or run.run_id)
    if record is None:
        raise UsageError("Dagster has no record of when this run was created, so give as_of")
    if tick := record.dagster_run.tags.get(_TICK_TAG):
        return datetime.fromisoformat(tick)
    return datetime.fromtimestamp(record.create_timestamp.timestamp(), UTC)
