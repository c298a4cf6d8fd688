"""Tells a decimal mark, or the order of day and month, from the kinds of value in a file."""

from dqgate.sources.inference.stats.type_stats import NUMBERS, TypeStats

# Reading 1,234 as a thousand and more takes at least one clear value for this many such values.
_UNCLEAR_PER_CLEAR = 20
POINTS = ("point", "grouped point")
UNCLEAR_NUMBERS = ("point3", "comma3")
UNCLEAR_DATES = ("either first", "dotted", "day first", "month first")


def own_decimal_mark(column: TypeStats, delimiter: str | None) -> str | None:
    """The mark, where a column shows it so clearly that the rest of its file has no say."""
    points, commas = column.count(*POINTS), column.count("comma")
    if not column.count(*POINTS, "comma", *UNCLEAR_NUMBERS):
        return "."  # They are whole numbers, which either mark reads alike.
    if delimiter in (",", None) and points and not column.count("comma", "comma3"):
        return "."
    most = column.count(*NUMBERS) / 2
    if points > most:
        return "."
    return "," if commas > most and delimiter != "," else None


def decimal_mark(column: TypeStats, file: TypeStats, delimiter: str | None) -> str | None:
    """The mark for a column, given all the numbers of its file. None where it is ambiguous."""
    points, commas = file.count(*POINTS), file.count("comma")
    if commas > points:
        # Between commas, 1.234 is likely just that.
        most = 1 if delimiter == "," else _UNCLEAR_PER_CLEAR
        is_doubtful = column.count("point3") and file.count("point3") > most * commas
        return None if is_doubtful else ","
    if delimiter == ";" and not points:
        return None if column.count(*UNCLEAR_NUMBERS) else "."
    clear = points + file.count("point3")
    is_doubtful = column.count("comma3") and file.count("comma3") > _UNCLEAR_PER_CLEAR * clear
    return None if is_doubtful else "."


def shown_order(census: TypeStats) -> bool | None:
    """Whether the day comes first, where days above 12 show one order and only one."""
    days, months = census.count("day first"), census.count("month first")
    return bool(days) if bool(days) != bool(months) else None


def day_first(file: TypeStats) -> bool | None:
    """Whether the day comes first, given all the dates of a file. None where it is ambiguous."""
    if file.count("day first", "month first", "either first"):
        return shown_order(file)
    return True  # With dots the day comes first, unless the data says otherwise.


def are_strays(column: TypeStats) -> bool:
    """Whether the ambiguous dates are so few that they are better counted as unreadable."""
    return column.count(*UNCLEAR_DATES) < column.count("year first", "named month", "integer")
