"""`dqgate verify`."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.errors import Blocked
from dqgate.wording import counted, printable

if TYPE_CHECKING:
    from dqgate.gate.gate import Run
    from dqgate.gate.pipeline.results import RunResult, Runs

_MOST_BLOCKED_LISTED = 10  # of one dataset


def verify(
    contract: Annotated[
        str | None, Argument(metavar="[CONTRACT]", help="A contract's file.")
    ] = None,
    dataset: options.Datasets = None,
    tag: options.Tags = None,
    everything: options.All = False,
    as_of: options.AsOf = None,
    part: options.Part = None,
    data: Annotated[
        list[str] | None, Option("--data", metavar="DATA", help="It must be what was checked.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Exit 1 on stale data too.")] = False,
    json: options.Json = False,
    report: options.Reports = None,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """For consumers: exit 0 only if this data is released and its evidence is sound.

    Example: dqgate verify --dataset eod_us --as-of 2026-02-12
    """
    from dqgate.gate.pipeline import verifying
    from dqgate.gate.pipeline.report_files import CombinedReports
    from dqgate.gate.pipeline.results import RunResult, Runs

    gate = options.gate(store, ledger)
    asked = verifying.Verification(
        selection=options.selection(dataset, tag, everything),
        contract=contract,
        as_of=as_of,
        part=part,
        data=data or None,
        strict=strict,
    )
    reports = CombinedReports(gate.context, report, as_of, part)
    if verifying.covers_several_partitions(gate, asked):
        runs = verifying.verify_each(gate, asked)
        document: dict[str, Any] = {"runs": [_document(result) for result in runs]}
    else:
        try:
            result = RunResult.of_run(verifying.verify_one(gate, asked))
        except Blocked as error:
            result = RunResult(dataset_id=asked.selection.only or "the contract").after(error)
        document = _document(result)
        runs = Runs([result])
    if json:
        screen.show_json(document)
    else:
        screen.show("\n".join(_lines(runs)))
    reports.write(runs)
    raise typer.Exit(runs.exit_code)


def _document(result: "RunResult") -> dict[str, Any]:
    """Returns a partition's JSON. That of a blocked one has only the reason, which names it."""
    if result.exit_code == 0:
        return result.to_dict()
    is_blocked = result.exit_code == Blocked.exit_code
    reason = result.reason if is_blocked else f"{result.dataset_id}: {result.reason}"
    return {"may_flow": False, "reason": reason}


def _lines(runs: "Runs") -> list[str]:
    """Returns what is blocked, and then what may flow."""
    stopped: list[str] = []
    others: list[str] = []
    for dataset, group in groupby(runs, key=lambda result: result.dataset_id):
        results = list(group)
        blocked = [result for result in results if result.exit_code]
        stopped += map(_stopped, blocked[:_MOST_BLOCKED_LISTED])
        if more := blocked[_MOST_BLOCKED_LISTED:]:
            stopped.append(f"  and {len(more)} more of {dataset}; --json lists them all")
        others += _flowing([result for result in results if not result.exit_code], len(results))
    return stopped + others


def _stopped(result: "RunResult") -> str:
    label = "BLOCKED" if result.exit_code == Blocked.exit_code else "ERROR"
    return f"{screen.painter()(label, 'FAIL')}  {printable(_document(result)['reason'])}"


def _flowing(results: list["RunResult"], expected: int) -> list[str]:
    """Returns the lines for a dataset's results that are not blocked, of `expected` in all."""
    runs = [result.run for result in results if result.run is not None]
    if not runs:
        return [f"-   {result.subject}  {result.state}: {result.reason}" for result in results]
    if expected == 1:
        return _verified(runs[0])
    subject = f"{results[0].dataset_id} {results[0].as_of_date}"
    count = f"{len(runs)} of {counted(expected, 'partition')}"
    # A date with a gap must not have a line that starts with OK.
    label = screen.painter()("OK", "PASS") if len(runs) == expected else "- "
    lines = [f"{label}  {subject}  {count} may flow"]
    for run in filter(_has_remarks, runs):
        lines += ["  " + line for line in _verified(run)]
    return lines


def _has_remarks(run: "Run") -> bool:
    """Returns whether a consumer should know more of a run than that it may flow."""
    from dqgate.reports.model import skipped_critical

    return run.stale or run.report.status != "PASS" or bool(skipped_critical(run.report))


def _verified(run: "Run") -> list[str]:
    """Returns the lines for a run that may flow."""
    from dqgate.reports.model import skipped_critical

    report = run.report
    verdict = f"{report.status}, {run.standing}"
    cells = [report.subject, verdict, run.gate_id, printable(skipped_critical(report))]
    lines = ["  ".join([screen.painter()("OK", "PASS"), *cells]).rstrip()]
    if run.stale:
        lines.append(printable(f"  Stale: {run.stale_reason}."))
    if where := report.options.get("where"):
        lines.append(printable(f"  Only the rows where {where} were checked."))
    if run.held_gate_id:
        lines.append(f"  It lacks {counted(run.rows_held, 'row')}, held in run {run.held_gate_id}.")
    return lines + [printable(f"  {remark}") for remark in (*run.decisions, *run.remarks)]
