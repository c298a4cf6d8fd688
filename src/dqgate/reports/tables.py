"""A profile, and a comparison of two batches, in a terminal."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from dqgate.reports.content import CheckResult, ReportContent
from dqgate.reports.phrases import label, remark, size, value_text
from dqgate.reports.terminal import Paint
from dqgate.wording import clipped, counted, percent, printable, short

_GUARDS = ("not_empty", "valid_values")
_BARS = " ▁▂▃▄▅▆▇█"


def _aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    """Returns the rows as indented lines. The columns with an index in `right` align right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        padded = [
            cell.rjust(widths[index]) if index in right else cell.ljust(widths[index])
            for index, cell in enumerate(row)
        ]
        lines.append(f"  {'  '.join(padded)}".rstrip())
    return lines


def _bars(counts: Sequence[float], top: float | None = None) -> str:
    """Returns one bar for each count. `top` fills a bar, and by default is the highest count."""
    top = top or max(counts, default=0) or 1
    bars = []
    for count in counts:
        height = round(8 * count / top)
        if count > 0:  # only an empty bin looks empty
            height = max(height, 1)
        bars.append(_BARS[height])
    return "".join(bars)


def profile_text(profile: Mapping[str, Any]) -> str:
    """Returns what `dqgate profile` prints: a line for each column."""
    total = profile["row_count"]
    rows = [["column", "type", "missing", "distinct", "outliers", "values"]]
    for column in profile["columns"]:
        missing = percent(Fraction(column["missing"], total)) if column["missing"] else "-"
        outliers = f"{column['outliers']:,}" if "outliers" in column else ""
        counts = [missing, f"{column['distinct']:,}", outliers]
        rows.append([clipped(column["name"], 28), column["type"], *counts, _values(column, total)])
    title = f"{profile['source']}  {counted(total, 'row')}, {counted(len(rows) - 1, 'column')}"
    notes = [printable(f"  Note: {note}.") for note in profile["notes"]]
    return "\n".join([printable(title), "", *_aligned(rows, right=(2, 3, 4)), *notes])


def _values(column: Mapping[str, Any], total: int) -> str:
    """Returns a column's histogram, its range or its most common values."""
    unreadable = f"; {column['unreadable']:,} unreadable" if column["unreadable"] else ""
    if "histogram" in column:
        bars = _bars([one["count"] for one in column["histogram"]])
        median = short(column["quantiles"]["p50"])
        if column["rank_error"]:
            median = f"~{median}"
        span = f"{short(column['min'])} to {short(column['max'])}"
        return f"{bars:<12}  {span}, median {median}{unreadable}"
    if "min" in column:
        return f"{column['min']} to {column['max']}{unreadable}"
    top = [
        f"{clipped(value_text(one['value']), 16)} {percent(Fraction(one['count'], total))}"
        for one in column.get("top_values", ())[:3]
    ]
    return ("sensitive" if column.get("sensitive") else ", ".join(top)) + unreadable


def drift_text(report: ReportContent, paint: Paint) -> str:
    """Returns what `dqgate drift` prints: the checks of the whole batch, then each column's."""
    of_columns = [check for check in report.checks if check.type == "distribution_drift"]
    of_the_batch = [
        check
        for check in report.checks
        if check.type != "distribution_drift" and not (check.passed and check.type in _GUARDS)
    ]
    lines = _aligned([[label(check), check.name, remark(check)] for check in of_the_batch])
    if of_columns:
        of_columns.sort(key=lambda check: (check.passed, -check.details.get("psi", -1)))
        header = ["", "column", "PSI", "band", "p", "before", "now", ""]
        lines += ["", *_aligned([header, *map(_drift_row, of_columns)], right=(2, 4))]
    lines += ["", "  Dates, sensitive columns and columns that changed type get no line."]
    painted = [_with_painted_label(line, paint) for line in lines]
    title = f"{report.source} against {report.options['baseline']}  {size(report)}"
    return "\n".join([f"{paint(report.status, report.status)}  {printable(title)}", "", *painted])


def _drift_row(check: CheckResult) -> list[str]:
    details = check.details
    name = clipped(check.name.removesuffix(" drift"), 28)
    if "psi" not in details:
        return [label(check), name, "", "", "", "", "", check.message]
    bins = details["bins"][:10]  # each is a label, the baseline's share and the batch's
    before = [one[1] for one in bins]
    now = [one[2] for one in bins]
    top = max(before + now)
    p_value = "<0.001" if details["p_value"] < 0.001 else f"{details['p_value']:.3f}"
    band = details["psi_alert"]
    # The message of a failure starts with the PSI and its band, which have columns here.
    rest = check.message if check.passed else check.message.partition(f"({band}); ")[2]
    psi = f"{details['psi']:.2f}"
    return [label(check), name, psi, band, p_value, _bars(before, top), _bars(now, top), rest]


def _with_painted_label(line: str, paint: Paint) -> str:
    """Colours the four letters after the indent, if they are a label such as FAIL."""
    word = line[2:6]
    return line[:2] + paint(word, word) + line[6:]
