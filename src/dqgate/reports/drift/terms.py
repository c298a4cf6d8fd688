"""Explains the statistics of a drift report."""

from collections.abc import Sequence

from dqgate.reports.drift.columns import ColumnChange

_OF_EVERY_COLUMN = {
    "PSI": "The population stability index says how large a change is, and is 0 for none. Unless "
    "the suite sets other bands, it is green (slight) up to 0.1, yellow (moderate) up to 0.25, "
    "red (large) up to 0.5 and severe beyond.",
    "p-value": "How often chance alone would give so large a difference if nothing had changed: "
    "0.01 is once in 100 times. By default a change counts if its p-value is below 0.01 and its "
    "PSI is red or severe.",
}
_TESTS = {
    "ks": (
        "KS",
        "The Kolmogorov-Smirnov test gives the p-value for numbers, from the widest gap between "
        "the shares of the two batches that lie below any one value.",
    ),
    "chi2": (
        "Chi-square",
        "The chi-square test gives the p-value for categories, from how many rows each one has "
        "in the two batches.",
    ),
}
_RATINGS = {
    "unsure": "With few rows, or values that seldom recur, the PSI can be high by chance alone. "
    "Such a column gets no band, and passes.",
    "allowed": "The PSI is large, but within the limits that the suite gives this check.",
    "small": "The PSI is small, and the column counts as changed for another reason.",
}


def terms_used(columns: Sequence[ColumnChange]) -> dict[str, str]:
    """Returns an explanation of each term that the statistics of these columns use."""
    measured = [column for column in columns if column.statistics]
    if not measured:
        return {}
    tests = {column.figures["test"] for column in measured}
    ratings = {column.rating for column in measured}
    terms = dict(_OF_EVERY_COLUMN)
    terms.update(term for test, term in _TESTS.items() if test in tests)
    terms.update((word.capitalize(), text) for word, text in _RATINGS.items() if word in ratings)
    terms["Shares"] = (
        "A percentage of the values leaves out the rows in which the value is missing."
    )
    return terms
