"""The rule that no row appears twice: a business key or, without one, the whole row."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dqgate.authoring.suggest.evidence import (
    FEWEST_VALUES,
    WEEK,
    held_in,
    is_ample,
    small_tolerance,
    tolerance_for,
)
from dqgate.authoring.suggest.figures import named_format
from dqgate.authoring.suggest.key_search import is_guessed, repeats_by_chance
from dqgate.authoring.suggest.model import CandidateKey, ColumnHistory, Observations, Rule
from dqgate.checks.column_names import calendar_part, is_named_as_id

_SURPRISE = 8  # repeats that chance would have made in the whole history
_FEW_CATEGORIES = 5


def business_key(seen: Observations) -> CandidateKey | None:
    """Returns the best of the candidate keys that is not just distinct by chance."""
    return next((key for key in seen.keys if key.columns and _is_no_accident(seen, key)), None)


def key_rules(seen: Observations) -> Iterator[Rule]:
    """Yields the rule on the business key, or else on whole rows if those hardly ever repeated."""
    if sum(seen.rows) < FEWEST_VALUES or max(seen.rows) < 2:
        return
    if key := business_key(seen):
        repeats = key.repeats
        rule = Rule("key", "unique_key", {"key": _widened(seen, key.columns)}, "")
        rule.critical = not any(repeats) and _is_certain(seen, key.columns)
    elif seen.not_in_all:  # Rows may differ only in columns that the suite will not name.
        return
    else:
        repeats = seen.repeated_rows
        rule = Rule("no_repeated_rows", "unique_key", {"key": list(seen.columns)}, "")
        rule.tolerance = small_tolerance(seen)
    rule.evidence = held_in(repeats, seen.rows)
    if any(repeats):
        rule.tolerance = tolerance_for(repeats, seen.rows)
    if not any(repeats) or (rule.tolerance and sum(repeats) <= 0.001 * sum(seen.rows)):
        yield rule


def _is_no_accident(seen: Observations, key: CandidateKey) -> bool:
    by_chance = repeats_by_chance(seen, key.columns)
    if by_chance >= 1 and by_chance * len(seen.rows) >= _SURPRISE:
        return True
    if len(key.columns) > 1:
        return False
    history = seen.columns[key.columns[0]]
    # A table's own id comes first. A later one, such as a customer's, refers to another table.
    if history.name == next(filter(is_named_as_id, seen.columns), None):
        return True
    if history.type != "text":
        return False
    is_code = not history.pattern.is_free_text or named_format(history) is not None
    is_first = history.name == next(iter(seen.columns))
    return _is_a_roster(history) or (is_code and (is_first or max(seen.rows) >= 200))


def _is_a_roster(history: ColumnHistory) -> bool:
    """Returns whether most partitions seem to list the same things, such as all countries."""
    ends = Counter(zip(history.each("min"), history.each("max"), strict=True))
    return max(ends.values()) > max(len(history.figures) / 2, 1)


def _is_certain(seen: Observations, names: Sequence[str]) -> bool:
    """Returns whether a repeat of the key should stop a batch."""
    # Two events can have the same time, and an hour repeats when the clocks go back.
    if any(seen.columns[n].type == "timestamp" or calendar_part(n) == "hour" for n in names):
        return False
    if all(map(is_named_as_id, names)):
        return sum(seen.rows) >= 50
    return is_ample(seen) and len(seen.rows) >= WEEK


def _widened(seen: Observations, names: Sequence[str]) -> list[str]:
    """Returns the key with the columns that a short history cannot show it to need."""
    if all(map(is_named_as_id, names)):
        return list(names)
    others = [
        history
        for history in seen.columns.values()
        if history.name not in names and not any(seen.missing(history.name))
    ]
    added = []
    # A number that is only guessed to be an id may be unique just within a site or a kind.
    if len(names) > 1 and any(is_guessed(seen.columns[n]) and not calendar_part(n) for n in names):
        texts = (history for history in others if history.type == "text")
        added += [one.name for one in texts if 1 < one.most_distinct <= _FEW_CATEGORIES][:1]
    # The key repeats on another day, so the partition's date belongs to it.
    labels = [history for history in others if history.is_partition_label]
    dates = [history.name for history in labels if history.type == "date"]
    parts = [one.name for one in labels if calendar_part(one.name) in ("year", "month", "day")]
    if not any(seen.columns[name].type in ("date", "timestamp") for name in names):
        added += dates[:1] or parts
    return [*names, *added]
