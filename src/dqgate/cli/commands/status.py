"""`dqgate status` and `show`."""

from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.wording import clipped, counted, printable, some

if TYPE_CHECKING:
    from dqgate.gate.views.status import PartitionStatus

_MOST_MISSING_LISTED = 5  # more missing days in a row share one line


def status(
    dataset: Annotated[str | None, Argument(metavar="[DATASET]")] = None,
    last: Annotated[
        int | None,
        Option(metavar="N", help="The newest N dates of each dataset; 100 in all by default."),
    ] = None,
    now: Annotated[str | None, Option(metavar="TIME", help="The time to take for now.")] = None,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Show one line per partition. Exit 1 if one never arrived.

    Example: dqgate status eod_us
    """
    from dqgate.gate.views.status import MISSING

    lines = options.gate(store, ledger).status(dataset, last=last, now=now)
    if json:
        screen.show_json(list(map(asdict, lines)))
    else:
        datasets = groupby(lines, key=lambda line: line.dataset_id)
        blocks = ["\n".join([name, *_table(list(own))]) for name, own in datasets]
        screen.show(
            "\n\n".join(blocks) or "No runs yet. `dqgate run --help` shows how to make one."
        )
    raise typer.Exit(1 if any(line.state == MISSING for line in lines) else 0)


def _table(lines: list["PartitionStatus"]) -> list[str]:
    """Returns the text lines of one dataset."""
    from dqgate.gate.views.status import MISSING

    paint = screen.painter()
    part_width = max(len(line.part or "") for line in lines)
    rows = []
    for has_run, group in groupby(lines, key=lambda line: line.gate_id is not None):
        stretch = list(group)
        missing = [line.as_of_date for line in stretch if line.state == MISSING]
        if not has_run and len(missing) > _MOST_MISSING_LISTED:
            span = f"{missing[0]} to {missing[-1]}"
            rows.append(f"  {span}  {paint(MISSING, 'FAIL')} ({counted(len(missing), 'day')})")
            stretch = [line for line in stretch if line.as_of_date > missing[-1]]
        for line in stretch:
            day = line.as_of_date
            if part_width:
                day += " " + (line.part or "").ljust(part_width)
            verdict = paint((line.quality_status or "-").ljust(4), line.quality_status or "")
            state = paint(line.state, "FAIL" if line.state == MISSING else "")
            state += " " * (len("quarantined") - len(line.state))  # Colour codes take no room.
            rows.append(
                "  ".join(["", day, verdict, state, *map(printable, _facts(line))]).rstrip()
            )
    return rows


def _facts(line: "PartitionStatus") -> list[str]:
    """Returns the cells that follow a partition's state."""
    if not line.gate_id:
        if not line.due:
            return []
        return [f"by {line.due}" if line.state == "due" else f"was due {line.due}"]
    size = "not read" if line.row_count is None else counted(line.row_count, "row")
    facts = [line.gate_id, f"{size:>12}", some(line.failed_checks)]
    if line.decision:
        facts.append(f"by {line.decision.by}: {clipped(line.decision.reason, 80)}")
    if line.current_gate_id not in (None, line.gate_id):
        facts.append(f"(consumers get {line.current_gate_id})")
    return list(filter(None, facts))


def show(
    gate_id: options.GateId,
    report: options.Reports = None,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Show a run's report and the decisions on it.

    Example: dqgate show 7f3a2c91 --report report.md
    """
    from dqgate.gate.views.recorded import document_of
    from dqgate.reports.files import write_report

    gate = options.gate(store, ledger)
    paths = gate.report_paths(gate_id, report)
    run = gate.show(gate_id)
    for path in paths:
        write_report(run.report, path, run)
    if json:
        screen.show_json(document_of(run))
    else:
        screen.show(run.text(**screen.style()))
        files = {"report": run.contract["dq_report_uri"], "contract": run.contract_uri}
        screen.show("".join(f"\n  {name:<8}   {uri}" for name, uri in files.items()))
