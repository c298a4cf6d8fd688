"""Infers the type of a text column that the suite does not declare, from its statistics."""

from dqgate.columns import ColumnType, Need
from dqgate.sources.inference.stats.type_stats import (
    DATES,
    NUMBERS,
    PLAIN_NUMBERS,
    Feature,
    StatsByFile,
    combined,
)
from dqgate.sources.inference.text_columns import StoredColumn, TextColumns


def infer_type(texts: TextColumns, column: StoredColumn, by_file: StatsByFile) -> ColumnType:
    """Returns the type that the checks need, or else the type that the column's values have."""
    stats = combined(by_file.values())
    need = column.bound.need
    total = stats.kinds.total()
    if need is Need.ORDERED:
        # An unreadable value is better than a comparison of text, in which "$9" is above "$10".
        numbers = stats.count(*NUMBERS, "other minus", "amount")
    else:
        numbers = _count_numbers(texts, column, by_file)
    # The kind "digits" is a whole number that looks like an identifier, such as 007.
    are_whole = numbers > 0 and stats.count("integer", "digits") == numbers
    numeric_type: ColumnType = "integer" if are_whole else "number"
    temporal_type: ColumnType = "timestamp" if Feature.TIME in stats.features else "date"

    if need is Need.TEMPORAL:
        return temporal_type
    if need is Need.NUMBER or not total:
        return numeric_type
    if column.merged.holds:  # These are typed values that were made text to merge the files.
        return numeric_type if column.merged.holds == "decimal" else "timestamp"

    votes = {
        numeric_type: numbers,
        temporal_type: stats.count(*DATES),
        "boolean": stats.count("boolean"),
    }
    best = max(votes, key=lambda column_type: votes[column_type])
    if need is Need.ORDERED:
        other_text = total - sum(votes.values())
        return best if votes[best] >= other_text else "text"
    has_identifiers = stats.count("digits") > 0
    return best if votes[best] == total and not has_identifiers else "text"


def _count_numbers(texts: TextColumns, column: StoredColumn, by_file: StatsByFile) -> int:
    """Returns how many values are numbers. `1,5` is one only in a localised file."""
    numbers = 0
    for file, stats in by_file.items():
        kinds = NUMBERS if texts.is_localised(column, file) else PLAIN_NUMBERS
        numbers += stats.count(*kinds)
    return numbers
