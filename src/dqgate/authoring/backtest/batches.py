"""Which past batches a backtest replays."""

from itertools import dropwhile

from dqgate.checks.moments import shifted
from dqgate.engines.registry import without_secrets
from dqgate.errors import NoSuchData
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.layout import Layout, Span
from dqgate.gate.runs.dated_files import dates_found
from dqgate.gate.runs.past_batches import PastBatch, PastBatches
from dqgate.gate.settings.dataset import Dataset
from dqgate.suite.model import Suite


def batches_to_replay(
    patterns: list[str],
    suite: Suite,
    settings: Dataset,
    options: RunOptions,
    *,
    start: str | None,
    end: str | None,
    part: str | None,
) -> list[PastBatch]:
    """Returns the batches, oldest first. An end that is left out is that of the files found."""
    layout = Layout.of(settings)
    found = [] if start and end else [day for one in patterns for day in dates_found(one)]
    # A period's path has its date in UTC, which may be a day before or after its own.
    margin = 1 if layout.periods else 0
    first = start or shifted(min(found), -margin)
    last = end or shifted(max(found), margin)
    past = PastBatches(patterns, suite, settings, options)
    batches = list(past.within(Span.of(layout, first, last), part))
    if not any(batch.data for batch in batches):
        names = ", ".join(map(without_secrets, patterns))
        raise NoSuchData(f"no file matches {names} from {first} to {last}")
    if layout.periods and not start:
        batches = _from_the_first_with_data(batches)
    if layout.periods and not end:
        batches = _from_the_first_with_data(batches[::-1])[::-1]
    return batches


def _from_the_first_with_data(batches: list[PastBatch]) -> list[PastBatch]:
    """Returns the batches from the first period that has data in any part."""
    period = next(batch.period for batch in batches if batch.data)
    return list(dropwhile(lambda batch: batch.period != period, batches))
