"""Finds what a DAG run is for: its partition, its data interval, its date, or its asset events."""

from collections.abc import Mapping
from typing import Any

from dqgate.evaluation.parsing import parse_date, time_in
from dqgate.gate.context import GateContext
from dqgate.integrations.airflow.events import Announced, announced_in, events_for
from dqgate.integrations.airflow.running import partition_time, time_of
from dqgate.integrations.released import Wanted
from dqgate.integrations.run_time import RunTime, periods_of


def run_time_of(context: Mapping[str, Any]) -> RunTime:
    """Returns the date of a DAG run, and the time or the interval that chooses its periods."""
    moment = time_of(context)
    if partition_time(context):
        key = context.get("partition_key")
        if key == moment.date().isoformat():
            return RunTime(moment.date())
        return RunTime(moment.date(), context.get("partition_date") or time_in(key))
    start, end = context.get("data_interval_start"), context.get("data_interval_end")
    if start and end and start < end:
        return RunTime(moment.date(), start, end)
    return RunTime(moment.date(), moment)


def is_for_events(context: Mapping[str, Any]) -> bool:
    """Returns whether only its asset events can say which data a DAG run is for."""
    return bool(context.get("triggering_asset_events")) and partition_time(context) is None


def wanted_by_run(
    context: Mapping[str, Any], gate: GateContext, dataset: str, part: str | None, log: Any
) -> list[Wanted]:
    """Returns the partitions of a dataset that a DAG run reads. Raises `UsageError`."""

    def at(time: RunTime) -> list[Wanted]:
        return [Wanted(as_of, part) for as_of in time.as_of_values(gate, dataset)]

    if not is_for_events(context):
        return at(run_time_of(context))
    wanted = []
    for event in events_for(dataset, context["triggering_asset_events"]):
        announced = announced_in(event, dataset)
        if not announced:
            log.warning(_names_no_partition(event, dataset))
            wanted += at(run_time_of(context))
        for one in announced:
            if one.dataset == dataset:
                wanted.append(Wanted(one.time or one.day, one.part if part is None else part))
            else:
                wanted += at(_run_time_of_event(one, gate))
    return wanted


def _names_no_partition(event: Any, dataset: str) -> str:
    source = ".".join(filter(None, [event.source_dag_id, event.source_task_id]))
    return (
        f"The event of the asset {event.asset.name} from {source or 'outside any DAG'} names no "
        f"partition, so the sensor waits for {dataset} at the time of this run. Put the outlet on "
        "the gate, add as_of_date to the event's extra, or give the sensor as_of"
    )


def _run_time_of_event(event: Announced, gate: GateContext) -> RunTime:
    """Returns the date or the whole period of another dataset's event."""
    day = parse_date(event.day, "an asset event's as_of_date")
    start = time_in(event.time)
    periods = periods_of(gate, event.dataset)
    return RunTime(day, start, periods.holding(start).end if start and periods else None)
