"""`dqgate run`, `backfill` and `verify`."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.cli.run_flags import with_run_flags
from dqgate.errors import Blocked, DqgateError, UsageError
from dqgate.evaluation.run_options import NO_OPTIONS, RunOptions
from dqgate.wording import counted, printable, some

if TYPE_CHECKING:
    from dqgate.gate.gate import Run

PublishTo = Annotated[
    str | None, Option(metavar="DIR", help="Put released data in DIR/as_of_date=DATE/.")
]
RunId = Annotated[str | None, Option(metavar="ID", help="The orchestrator's id of this run.")]
_WORST_FIRST = (2, 3, 1, 0)  # exit codes


@with_run_flags(judges_a_suite=True)
def run(
    data: options.OptionalData = None,
    dataset: options.Dataset = None,
    as_of: options.AsOf = None,
    part: options.Part = None,
    suite: options.Suite = None,
    publish_to: PublishTo = None,
    run_id: RunId = None,
    dataset_version: Annotated[
        str | None, Option(metavar="TEXT", help="By default, the content's hash.")
    ] = None,
    contract: Annotated[
        str | None, Option(metavar="FILE", help="What the pipeline knows, as JSON.")
    ] = None,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
    report: options.Reports = None,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Check a partition, keep the evidence, and release or quarantine it.

    Example: dqgate run prices.csv --suite eod_prices --dataset eod_us --as-of 2026-02-12
    """
    from dqgate.gate.runs.request import RunArguments

    arguments = RunArguments(
        dataset=dataset,
        as_of=as_of,
        part=part,
        run_id=run_id,
        dataset_version=dataset_version,
        contract=contract,
        publish_to=publish_to,
        report=report,
    )
    with screen.progress_bar() as progress:
        made = options.gate(store, ledger, progress).run(
            data or None, suite, arguments, run_options
        )
    if json:
        from dqgate.gate.runs import stated_time

        for note in made.report.notes:
            if note.endswith(stated_time.NOT_USED):
                print(f"note: {printable(note)}", file=sys.stderr)
        for warning in made.report.warnings:
            screen.warn(warning)
        screen.show_json(made.to_dict())
    else:
        screen.show(made.text(**screen.style()))
    raise typer.Exit(0 if made.may_flow else 1)


@with_run_flags(judges_a_suite=True, refused={"now": "backfill sets the clock for each day itself"})
def backfill(
    pattern: Annotated[str, Argument(metavar="'PATH/{as_of}.csv'", help="Or {as_of:%Y%m%d}.")],
    dataset: Annotated[str, Option(metavar="ID", help="The dataset.")],
    start: Annotated[str, Option("--from", metavar="DATE", help="The first day.")],
    end: Annotated[str, Option("--to", metavar="DATE", help="The last day.")],
    part: options.Part = None,
    suite: options.Suite = None,
    publish_to: PublishTo = None,
    run_id: RunId = None,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Run past days, oldest first, each as of that day. A failed day does not stop the rest.

    Example: dqgate backfill 'prices/{as_of}.csv' --dataset eod_us --from 2026-01-02 --to 2026-02-12
    """
    from dqgate.gate.runs.request import RunArguments

    arguments = RunArguments(dataset=dataset, part=part, run_id=run_id, publish_to=publish_to)
    days = options.gate(store, ledger).backfill(pattern, suite, start, end, arguments, run_options)
    documents: list[dict[str, Any]] = []
    warned: set[str] = set()
    try:
        for day, made in days:
            if made is None:
                state = "never arrived" if day.expected else "no file"
                documents.append(
                    {"as_of_date": day.as_of.isoformat(), "state": state, "may_flow": False}
                )
                summary = f"-     {state}"
            else:
                documents.append(made.to_dict())
                summary = _summary(made)
                _warn_once(made.report.warnings, warned)
            if not json:
                screen.show(f"{day.as_of}  {summary}")
    finally:
        if json and documents:  # The days that ran are recorded, whatever stops the rest.
            screen.show_json(documents)
    flowing = sum(document["may_flow"] for document in documents)
    not_expected = sum(document["state"] == "no file" for document in documents)
    blocked = len(documents) - flowing - not_expected
    if not json:
        screen.show(f"\n{counted(flowing, 'day')} may flow, {blocked} blocked or never arrived.")
    raise typer.Exit(1 if blocked else 0)


def _warn_once(warnings: Iterable[str], warned: set[str]) -> None:
    """Prints the warnings that are not in `warned`, and adds them to it."""
    for warning in warnings:
        if warning not in warned:
            warned.add(warning)
            screen.warn(warning)


def _summary(made: "Run") -> str:
    """Returns a day's line in a backfill: its verdict, state, id and failed checks."""
    from dqgate.reports.model import skipped_critical

    status = made.report.status
    failed = some([check.name for check in made.report.failures])
    cells = [screen.painter()(status, status), f"{made.state:<11}", made.gate_id, printable(failed)]
    cells.append(printable(skipped_critical(made.report)))
    return "  ".join(filter(None, cells))


def verify(
    contract: Annotated[
        str | None, Argument(metavar="[CONTRACT]", help="A contract's file.")
    ] = None,
    dataset: Annotated[
        list[str] | None, Option(metavar="ID", help="The dataset. Repeat it to verify several.")
    ] = None,
    as_of: options.AsOf = None,
    part: options.Part = None,
    data: Annotated[
        list[str] | None, Option("--data", metavar="DATA", help="It must be what was checked.")
    ] = None,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """For consumers: exit 0 only if this data is released and its evidence is sound.

    Example: dqgate verify --dataset eod_us --as-of 2026-02-12
    """
    gate = options.gate(store, ledger)
    names: list[str | None] = list(dict.fromkeys(dataset or ())) or [None]
    several = len(dataset or ()) > 1
    if len(names) > 1 and (contract or data):
        raise UsageError("a contract or --data is of one dataset; verify each on its own")
    documents = []
    codes = {0}
    for name in names:
        try:
            made = gate.verify(contract, dataset=name, as_of=as_of, part=part, data=data or None)
            document = made.to_dict()
            lines = _verified(made)
        except DqgateError as error:
            is_blocked = isinstance(error, Blocked)
            if not (is_blocked or several):
                raise
            codes.add(error.exit_code)
            reason = str(error) if is_blocked else f"{name}: {error}"
            document = {"may_flow": False, "reason": reason}
            label = screen.painter()("BLOCKED" if is_blocked else "ERROR", "FAIL")
            lines = [f"{label}  {printable(reason)}"]
        documents.append(document)
        if not json:
            screen.show("\n".join(lines))
    if json:
        screen.show_json({"runs": documents} if several else documents[0])
    raise typer.Exit(next(code for code in _WORST_FIRST if code in codes))


def _verified(made: "Run") -> list[str]:
    """Returns the lines that `verify` prints for a run that may flow."""
    from dqgate.reports.model import skipped_critical

    report = made.report
    verdict = f"{report.status}, {made.state}"
    cells = [report.subject, verdict, made.gate_id, printable(skipped_critical(report))]
    lines = ["  ".join([screen.painter()("OK", "PASS"), *cells]).rstrip()]
    if where := report.options.get("where"):
        lines.append(printable(f"  Only the rows where {where} were checked."))
    return lines + [printable(f"  {decision}") for decision in made.decisions]
