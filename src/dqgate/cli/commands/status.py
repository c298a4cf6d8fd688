"""`dqgate status` and `show`."""

from itertools import groupby
from typing import Annotated

import typer
from typer import Argument, Option

from dqgate.cli import options, screen


def status(
    dataset: Annotated[str | None, Argument(metavar="[DATASET]")] = None,
    last: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The newest N dates of each dataset, with each period; 100 in all by default.",
        ),
    ] = None,
    now: Annotated[str | None, Option(metavar="TIME", help="The time to take for now.")] = None,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Show one line per partition, and the waivers in force. Exit 1 if one never arrived.

    Example: dqgate status eod_us
    """
    from dqgate.cli.status_table import table, waiver_line
    from dqgate.gate.views.absences import MISSING
    from dqgate.gate.views.status import status_document

    gate = options.gate(store, ledger)
    lines = gate.status(dataset, last=last, now=now)
    if json:
        screen.show_json(list(map(status_document, lines)))
    else:
        datasets = groupby(lines, key=lambda line: line.dataset_id)
        tables = {name: table(list(own), lists_each_run=last is not None) for name, own in datasets}
        for waiver in gate.waivers(dataset, now):  # A dataset may have a waiver before any run.
            tables.setdefault(waiver.dataset_id, []).append(waiver_line(waiver))
        blocks = ["\n".join([name, *tables[name]]) for name in sorted(tables)]
        screen.show(
            "\n\n".join(blocks) or "No runs yet. `dqgate run --help` shows how to make one."
        )
    raise typer.Exit(1 if any(line.state == MISSING for line in lines) else 0)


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
