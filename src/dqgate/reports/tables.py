"""A profile, and a comparison of two batches, in a terminal."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from dqgate.reports.content import ReportContent
from dqgate.reports.drift.columns import ColumnChange
from dqgate.reports.drift.comparison import LEFT_OUT, Comparison
from dqgate.reports.phrases import label, size, value_text
from dqgate.reports.terminal import Paint, wrapped
from dqgate.wording import clipped, counted, percent, printable, short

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


def drift_text(report: ReportContent, paint: Paint, width: int) -> str:
    """Returns what `dqgate drift` prints: a summary, the whole batch, and then each column."""
    comparison = Comparison.of(report)
    title = f"{report.source} against {report.options['baseline']}  {size(report)}"
    lines = [f"{paint(report.status, report.status)}  {printable(title)}", ""]
    lines += wrapped(comparison.opening, "  ", "  ", width)
    lines += [*wrapped(f"The baseline is {comparison.baseline}.", "  ", "  ", width), ""]
    of_the_batch = [
        [label(check), check.name, text] for check, _, text in comparison.batch_findings
    ]
    lines += [_with_painted_label(line, paint) for line in _aligned(of_the_batch)]
    if comparison.columns:
        lines += ["", *_column_lines(comparison.columns, paint, width)]
    lines.append("")
    for term, text in comparison.terms.items():
        lines += wrapped(f"{term}: {text}", "  ", "    ", width)
    return "\n".join([*lines, *wrapped(LEFT_OUT, "  ", "    ", width)])


def _column_lines(columns: Sequence[ColumnChange], paint: Paint, width: int) -> list[str]:
    """Returns a line for each column, with sentences below those whose PSI is not green."""
    header = ["", "column", "PSI", "band", "p", "before", "now", ""]
    first, *rows = _aligned([header, *map(_drift_row, columns)], right=(2, 4))
    lines = [first]
    for column, row in zip(columns, rows, strict=True):
        lines.append(_with_painted_label(row, paint))
        if column.statistics and column.rating != "green":
            lines += wrapped(f"{column.main_change} {column.reason}", " " * 10, " " * 10, width)
    return lines


def _drift_row(column: ColumnChange) -> list[str]:
    check = column.check
    name = clipped(column.name, 28)
    if not column.statistics:
        return [label(check), name, "", "", "", "", "", check.message]
    bins = column.bins[:10]  # each is a label, the baseline's share and the batch's
    before = [one[1] for one in bins]
    now = [one[2] for one in bins]
    top = max(before + now)
    # The message of a failure starts with the PSI and its band, which have columns here.
    band = check.details["psi_alert"]
    rest = check.message if check.passed else check.message.partition(f"({band}); ")[2]
    figures = [f"{check.details['psi']:.2f}", column.rating, column.p_value]
    return [label(check), name, *figures, _bars(before, top), _bars(now, top), rest]


def _with_painted_label(line: str, paint: Paint) -> str:
    """Colours the four letters after the indent, if they are a label such as FAIL."""
    word = line[2:6]
    return line[:2] + paint(word, word) + line[6:]
