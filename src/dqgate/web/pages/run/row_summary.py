"""What the page of bad rows says about its rows, and how their number relates to the report's."""

from typing import NamedTuple

from dqgate.checks.registry import is_built_in
from dqgate.evaluation.export.faults import FaultKind
from dqgate.gate.ledger.records import Record
from dqgate.gate.views.bad_row_pages import BadRows
from dqgate.gate.views.row_faults import RowCounts
from dqgate.reports.model import CheckResult, Report
from dqgate.reports.phrases import label
from dqgate.wording import counted


class CheckSummary(NamedTuple):
    name: str
    label: str  # PASS, WARN or FAIL, as in the report
    rule: str | None
    sentences: list[str]


def headline(run: Record, bad: BadRows) -> str:
    """Returns a sentence on how many of the batch's rows are listed, and why."""
    listed = len(bad.places[None])
    share = f"{listed:,} of {counted(run.row_count or 0, 'row')}"
    if run.rows_held:
        return f"{share} {'was' if listed == 1 else 'were'} held."
    counts = bad.counts.get(None) or {"broken": 0}
    if len(counts) == 1:
        [kind] = counts
        return f"{share} {_predicate(kind, listed, 'a')}."
    return f"{share} are listed: {_by_kind(counts, 'a')}."


def summaries(
    run: Record, bad: BadRows, chosen: str | None, report: Report, rules: dict[str, str]
) -> list[CheckSummary]:
    """Returns a summary of the chosen check, or of each check that has rows."""
    names = {chosen} if chosen else bad.places.keys()
    return [
        CheckSummary(check.name, label(check), rules.get(check.name), _sentences(run, bad, check))
        for check in report.checks
        if check.name in names
    ]


def _sentences(run: Record, bad: BadRows, check: CheckResult) -> list[str]:
    listed = len(bad.places.get(check.name, ()))
    if not listed:
        return [_why_no_rows(run, bad, check)]
    counts = bad.counts[check.name]
    if len(counts) == 1:
        [kind] = counts
        sentences = [f"{counted(listed, 'row')} {_predicate(kind, listed, 'this')}."]
    else:
        sentences = [f"Of {listed:,} rows, {_by_kind(counts, 'this')}."]
    if check.name in bad.undecided:
        sentences.append("A waiver or the tolerance may cover them, but it is not known which.")
    if check.details.get("violations", listed) != listed:
        sentences.append(_why_the_report_differs(run, bad, check, listed))
    if not any(fault.columns for fault in bad.faults if fault.check == check.name):
        sentences.append("No cell is marked, since it is not known which is at fault.")
    return sentences


def _by_kind(counts: RowCounts, article: str) -> str:
    *first, last = (f"{n:,} {_predicate(kind, n, article)}" for kind, n in counts.items())
    return f"{', '.join(first)} and {last}"


def _predicate(kind: FaultKind, rows: int, article: str) -> str:
    """Returns what is true of these rows. `article` is the word before "check"."""
    if kind == "broken":
        return f"broke {article} check"
    verb = "is" if rows == 1 else "are"
    if kind == "waived":
        return f"{verb} covered by a waiver"
    return f"{verb} within the tolerance of {article} check"


def _why_no_rows(run: Record, bad: BadRows, check: CheckResult) -> str:
    if check.outcome == "error":
        return "This check could not run, so its bad rows are not known."
    if run.rows_held:
        return "None of the held rows broke this check."
    if check.type == "reconcile" and (missing := check.details.get("missing")):
        return f"The batch lacks {counted(missing, 'row')} of the other table, so none is listed."
    if bad.is_cut:
        return "No row was kept for this check."
    return "This check failed, but names no row of the batch. The run's page says what it found."


def _why_the_report_differs(run: Record, bad: BadRows, check: CheckResult, listed: int) -> str:
    violations = check.details["violations"]
    kind = check.type if is_built_in(check.type) else None
    in_report = f"The report counts {counted(violations, 'violation')}"
    if kind == "unique_key":
        in_report = f"The report counts {violations:,}, as it leaves out the first row of each key"
    if run.rows_held and (kind != "unique_key" or listed < violations):
        return f"{in_report}. Only the held rows are listed here."
    if bad.is_cut:
        return f"{in_report}. Only the rows that were kept are listed here."
    if kind == "unique_key":
        return f"{in_report}. Those are listed too, since nothing says which row is right."
    if kind == "valid_values":
        return f"The report counts {violations:,} unreadable values, and a row can have several."
    if kind == "reconcile" and (missing := check.details.get("missing")):
        return f"{in_report}, which include {counted(missing, 'row')} that the batch lacks."
    if kind == "query":
        returned = counted(violations, "row")
        return f"The query returns {returned}. Listed here are the batch's rows that match them."
    return f"{in_report}, which are not one to a row."
