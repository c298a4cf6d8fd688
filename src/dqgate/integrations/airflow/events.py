"""What a gate writes on its outlets' asset events, and how a sensor reads that back."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from dqgate.errors import UsageError

if TYPE_CHECKING:
    from dqgate.gate.views.recorded import Run

_OF_THE_CONTRACT = (
    "gate_id",
    "dataset_id",
    "as_of_date",
    "quality_status",
    "state",
    "contract_uri",
)
_SHARED_BY_PARTS = ("dataset_id", "as_of_date", "as_of_time")


class Announced(NamedTuple):
    """A partition that an asset event names."""

    dataset: str
    day: str
    time: str | None
    part: str | None


def extra_of_run(run: "Run") -> dict[str, Any]:
    """Returns the `extra` of the event for one run."""
    contract = run.to_dict()
    extra = {name: contract[name] for name in _OF_THE_CONTRACT}
    optional = {"as_of_time": run.report.as_of_time, "part": run.report.part, "stale": run.stale}
    return extra | {name: value for name, value in optional.items() if value}


def extra_of_parts(runs: Sequence["Run"]) -> dict[str, Any]:
    """Returns the `extra` of the one event for all parts of a date or period."""
    extras = [extra_of_run(run) for run in runs]
    shared = {name: extras[0][name] for name in _SHARED_BY_PARTS if name in extras[0]}
    return shared | {"runs": extras}


def announced_for(dataset: str, events_by_asset: Mapping[Any, Sequence[Any]]) -> list[Announced]:
    """Returns what the events of this dataset's assets name, or without such events, all events.

    Raises `UsageError` where one of those names no partition.
    """
    own = [
        event
        for events in events_by_asset.values()
        if any(event.extra.get("dataset_id") == dataset for event in events)
        for event in events
    ]
    relevant = own or [event for events in events_by_asset.values() for event in events]
    return [partition for event in relevant for partition in _announced_in(event, dataset)]


def _announced_in(event: Any, dataset: str) -> list[Announced]:
    runs = event.extra.get("runs")
    is_of_parts = isinstance(runs, list) and runs and all(isinstance(one, dict) for one in runs)
    entries = runs if is_of_parts else [event.extra]
    if not all(entry.get("as_of_date") for entry in entries):
        source = ".".join(filter(None, [event.source_dag_id, event.source_task_id]))
        raise UsageError(
            f"the event of the asset {event.asset.name} from {source or 'outside any DAG'} names "
            f"no partition, so it is not known which one of {dataset} to wait for. Put the outlet "
            "on the gate, add as_of_date to the event's extra, or give the sensor as_of"
        )
    return [
        Announced(
            dataset=entry.get("dataset_id") or dataset,
            day=entry["as_of_date"],
            time=entry.get("as_of_time"),
            part=entry.get("part"),
        )
        for entry in entries
    ]
