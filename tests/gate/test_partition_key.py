from datetime import UTC, date, datetime

import pytest

from dqgate import UsageError
from dqgate.gate.partition import PartitionKey, start_of


@pytest.mark.parametrize(
    ("part", "text", "folder"),
    [
        (None, "eod 2026-02-12", "as_of_date=2026-02-12"),
        ("09:00", "eod 2026-02-12 09:00", "as_of_date=2026-02-12/part=09%3A00"),
        ("CL=F", "eod 2026-02-12 CL=F", "as_of_date=2026-02-12/part=CL%3DF"),
    ],
)
def test_how_a_key_is_written(part, text, folder):
    key = PartitionKey.of("eod", date(2026, 2, 12), part)
    assert (str(key), key.folder) == (text, folder)
    assert key.store_folder("runs") == "runs/eod/2026-02-12"
    assert key.without_part() == PartitionKey("eod", "2026-02-12")
    assert key.day == date(2026, 2, 12)
    assert start_of(key.as_of) == datetime(2026, 2, 12, tzinfo=UTC)


def test_keys_sort_by_dataset_then_time_then_part():
    ordered = [
        PartitionKey.of("a", date(999, 12, 31), "z"),
        PartitionKey.of("a", date(2026, 2, 9)),
        PartitionKey.of("a", date(2026, 2, 9), "x"),
        PartitionKey.of("a", date(2026, 10, 1)),
        PartitionKey.of("b", date(2020, 1, 1)),
    ]
    assert sorted(set(ordered)) == ordered


@pytest.mark.parametrize(
    "given",
    [(None, "2026-02-12"), ("eod", None), ("a..b", "2026-02-12"), ("eod", "2026-02-12", "a/b")],
)
def test_an_incomplete_or_unsafe_key_is_refused(given):
    with pytest.raises(UsageError):
        PartitionKey.of(*given)
