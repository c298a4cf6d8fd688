"""A time in `--as-of`. Partitions are whole days, so it is recorded and reported, not used."""

from contextlib import suppress
from datetime import date, datetime

from dqgate.errors import Blocked
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import INPUTS, Evidence
from dqgate.gate.ledger.records import standing
from dqgate.gate.partition import PartitionKey

KEY = "stated_time"  # in a run's inputs.json
NOT_USED = "is not used, since a partition is a whole day"


def time_in(as_of: date | str | None) -> datetime | None:
    """Returns the moment that an as-of value names, or None if it is only a date."""
    if as_of is None or (isinstance(as_of, date) and not isinstance(as_of, datetime)):
        return None
    text = as_of.isoformat() if isinstance(as_of, datetime) else str(as_of)
    with suppress(ValueError):
        date.fromisoformat(text)
        return None
    with suppress(ValueError):  # a value that is no date at all is refused elsewhere
        return datetime.fromisoformat(text)
    return None


def notes(time: datetime | None) -> list[str]:
    if time is None:
        return []
    return [f"the time in {time.isoformat()} {NOT_USED}"]


def warnings(site: GateContext, partition: PartitionKey, time: datetime | None) -> list[str]:
    """Returns a warning where the partition's last data was stated to be of another time."""
    if time is None:
        return []
    with site.ledger.reading() as connection:
        found = standing(connection, partition)
    for run in filter(None, [found.current, found.latest] if found else []):
        with suppress(Blocked):  # its evidence is lost
            earlier = Evidence(site.store, run).json(INPUTS).get(KEY)
            if earlier and datetime.fromisoformat(earlier) != time:
                return [
                    f"{time.isoformat()} and {earlier} (run {run.gate_id}) are the same partition, "
                    "so the later run replaces the earlier one's data. To keep both, give each "
                    "time its own --part"
                ]
    return []
