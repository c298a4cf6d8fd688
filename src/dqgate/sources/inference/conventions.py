"""The rules that tell a decimal mark, or the order of day and month, from counts of kinds.

`value_formats` defines the kinds. For example, 1.234 is a "point3", which fits either mark.
"""

from dqgate.sources.inference.stats.type_stats import NUMBERS, TypeStats

POINTS = ("point", "grouped point")
AMBIGUOUS_NUMBERS = ("point3", "comma3")
AMBIGUOUS_DATES = ("either first", "dotted", "day first", "month first")
# To read 1,234 as a thousand and more, a file needs one clear value for this many such values.
_AMBIGUOUS_PER_CLEAR = 20


def own_decimal_mark(column: TypeStats, delimiter: str | None) -> str | None:
    """Returns the mark where a column shows it so clearly that the rest of its file has no say."""
    points = column.count(*POINTS)
    commas = column.count("comma")
    if not column.count(*POINTS, "comma", *AMBIGUOUS_NUMBERS):
        return "."  # They are whole numbers, which either mark reads alike.
    if delimiter in (",", None) and points and not column.count("comma", "comma3"):
        return "."
    half = column.count(*NUMBERS) / 2
    if points > half:
        return "."
    return "," if commas > half and delimiter != "," else None


def decimal_mark(column: TypeStats, file: TypeStats, delimiter: str | None) -> str | None:
    """Returns a column's mark, given all the numbers of its file, or None if it is ambiguous."""
    points = file.count(*POINTS)
    commas = file.count("comma")
    if commas > points:
        # In a file that is delimited by commas, the point of 1.234 is likely a decimal point.
        per_comma = 1 if delimiter == "," else _AMBIGUOUS_PER_CLEAR
        is_doubtful = column.count("point3") and file.count("point3") > per_comma * commas
        return None if is_doubtful else ","
    if delimiter == ";" and not points:
        return None if column.count(*AMBIGUOUS_NUMBERS) else "."
    clear = points + file.count("point3")
    is_doubtful = column.count("comma3") and file.count("comma3") > _AMBIGUOUS_PER_CLEAR * clear
    return None if is_doubtful else "."


def shown_order(stats: TypeStats) -> bool | None:
    """Returns whether the day comes first, or None unless days above 12 show exactly one order."""
    has_day_first = stats.count("day first") > 0
    has_month_first = stats.count("month first") > 0
    return None if has_day_first == has_month_first else has_day_first


def day_first(file: TypeStats) -> bool | None:
    """Returns whether the day comes first, given all dates of a file, or None if ambiguous."""
    if file.count("day first", "month first", "either first"):
        return shown_order(file)
    return True  # With dots the day comes first, unless the data says otherwise.


def are_strays(column: TypeStats) -> bool:
    """Returns whether the ambiguous dates are so few that they are better counted as unreadable."""
    return column.count(*AMBIGUOUS_DATES) < column.count("year first", "named month", "integer")
