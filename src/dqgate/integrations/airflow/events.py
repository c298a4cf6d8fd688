"""What a gate writes on its outlets' asset events, and how a sensor reads that back."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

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
    optional = {
        "as_of_time": run.report.as_of_time,
        "part": run.report.part,
        "stale": run.stale,
        "waiver_ids": run.waiver_ids,
        "rows_held": run.rows_held,
        "held_gate_id": run.held_gate_id,
    }
    return extra | {name: value for name, value in optional.items() if value}


def extra_of_parts(runs: Sequence["Run"]) -> dict[str, Any]:
    """Returns the `extra` of the one event for all parts of a date or period."""
    extras = [extra_of_run(run) for run in runs]
    shared = {name: extras[0][name] for name in _SHARED_BY_PARTS if name in extras[0]}
    return shared | {"runs": extras}


def events_for(dataset: str, events_by_asset: Mapping[Any, Sequence[Any]]) -> list[Any]:
    """Returns the events of this dataset's assets, or without such events, all events."""
    own = [
        event
        for events in events_by_asset.values()
        if any(event.extra.get("dataset_id") == dataset for event in events)
        for event in events
    ]
    return own or [event for events in events_by_asset.values() for event in events]


def announced_in(event: Any, dataset: str) -> list[Announced]:
    """Returns the partitions that an event names. `dataset` is the default for their dataset."""
    runs = event.extra.get("runs")
    is_of_parts = isinstance(runs, list) and runs and all(isinstance(one, dict) for one in runs)
    entries = runs if is_of_parts else [event.extra]
    if not all(entry.get("as_of_date") for entry in entries):
        return []
    return [
        Announced(
            dataset=entry.get("dataset_id") or dataset,
            day=entry["as_of_date"],
            time=entry.get("as_of_time"),
            part=entry.get("part"),
        )
        for entry in entries
    ]
