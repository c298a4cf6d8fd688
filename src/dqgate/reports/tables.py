"""A profile, and a comparison of two batches, in a terminal."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from dqgate.reports.model import Report
from dqgate.reports.phrases import label, remark, size, value_text
from dqgate.reports.terminal import Paint
from dqgate.wording import clipped, counted, percent, printable, short

_GUARDS = ("not_empty", "valid_values")
_BARS = " ▁▂▃▄▅▆▇█"


def _aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    padded = (
        (
            cell.rjust(widths[i]) if i in right else cell.ljust(widths[i])
            for i, cell in enumerate(row)
        )
        for row in cells
    )
    return [f"  {'  '.join(row)}".rstrip() for row in padded]


def _bars(counts: Sequence[float], top: float | None = None) -> str:
    top = top or max(counts, default=0) or 1
    return "".join(_BARS[max(round(8 * count / top), count > 0)] for count in counts)


def profile_text(profile: Mapping[str, Any]) -> str:
    rows, total = (
        [["column", "type", "missing", "distinct", "outliers", "values"]],
        profile["row_count"],
    )
    for column in profile["columns"]:
        missing = percent(Fraction(column["missing"], total)) if column["missing"] else "-"
        outliers = f"{column['outliers']:,}" if "outliers" in column else ""
        counts = [missing, f"{column['distinct']:,}", outliers]
        rows.append([clipped(column["name"], 28), column["type"], *counts, _values(column, total)])
    title = f"{profile['source']}  {counted(total, 'row')}, {counted(len(rows) - 1, 'column')}"
    notes = [printable(f"  Note: {note}.") for note in profile["notes"]]
    return "\n".join([printable(title), "", *_aligned(rows, right=(2, 3, 4)), *notes])


def _values(column: Mapping[str, Any], total: int) -> str:
    unreadable = f"; {column['unreadable']:,} unreadable" * bool(column["unreadable"])
    if "histogram" in column:
        bars = _bars([one["count"] for one in column["histogram"]])
        median = "~" * bool(column["rank_error"]) + short(column["quantiles"]["p50"])
        span = f"{short(column['min'])} to {short(column['max'])}"
        return f"{bars:<12}  {span}, median {median}{unreadable}"
    if "min" in column:
        return f"{column['min']} to {column['max']}{unreadable}"
    top = [
        f"{clipped(value_text(one['value']), 16)} {percent(Fraction(one['count'], total))}"
        for one in column.get("top_values", ())[:3]
    ]
    return ("sensitive" if column.get("sensitive") else ", ".join(top)) + unreadable


def drift_text(report: Report, paint: Paint) -> str:
    title = f"{report.source} against {report.options['baseline']}  {size(report)}"
    columns = [check for check in report.checks if check.type == "distribution_drift"]
    whole = [check for check in report.checks if check not in columns]
    whole = [check for check in whole if not (check.passed and check.type in _GUARDS)]
    columns.sort(key=lambda check: (check.passed, -check.details.get("psi", -1)))
    rows = [["", "column", "PSI", "band", "p", "before", "now", ""]]
    for check in columns:
        facts, name = check.details, clipped(check.name.removesuffix(" drift"), 28)
        if "psi" not in facts:
            rows.append([label(check), name, "", "", "", "", "", check.message])
            continue
        shares = [[one[side] for one in facts["bins"][:10]] for side in (1, 2)]
        bars = [_bars(side, max(map(max, shares))) for side in shares]
        p_value = "<0.001" if facts["p_value"] < 0.001 else f"{facts['p_value']:.3f}"
        band = facts["psi_alert"]
        news = check.message if check.passed else check.message.partition(f"({band}); ")[2]
        rows.append([label(check), name, f"{facts['psi']:.2f}", band, p_value, *bars, news])
    lines = _aligned([[label(check), check.name, remark(check)] for check in whole])
    lines += ["", *_aligned(rows, right=(2, 4))] * bool(columns)
    lines += ["", "  Dates, sensitive columns and columns that changed type get no line."]
    painted = [line[:2] + paint(line[2:6], line[2:6]) + line[6:] for line in lines]
    return "\n".join([f"{paint(report.status, report.status)}  {printable(title)}", "", *painted])
