"""`dqgate waive`."""

from typing import Annotated

from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.wording import printable, some


def waive(
    dataset: Annotated[str, Argument(metavar="DATASET")],
    check: Annotated[str, Argument(metavar="CHECK", help="Its name in the suite.")],
    until: Annotated[str, Option(metavar="DATE", help="The last as-of date that it covers.")],
    reason: Annotated[str, Option(metavar="TEXT", help="Why. It goes on the record.")],
    start: Annotated[
        str | None,
        Option("--from", metavar="DATE", help="The first; by default, the date run last."),
    ] = None,
    where: Annotated[
        str | None, Option(metavar="SQL", help="Cover only the violations in these rows.")
    ] = None,
    by: options.By = None,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Approve a known fault in later runs, up to a date. Their reports stay FAIL.

    Example: dqgate waive eod_us close_positive --where "symbol = 'HALT'" --until 2026-02-27
    --reason "Trading is halted"
    """
    from dqgate.gate.commands.waive import WaiverRequest

    gate = options.gate(store, ledger)
    waiver = gate.waive(
        WaiverRequest(
            dataset=dataset,
            check=check,
            until=until,
            reason=reason,
            start=start,
            where=where,
            by=by,
        )
    )
    if json:
        screen.show_json(waiver.to_dict())
        return
    lines = [
        f"{waiver.waiver_id}  {waiver.dataset_id}  {waiver.scope}",
        f"  Granted by {waiver.by}: {waiver.reason}",
    ]
    if waiting := gate.runs_that_came_before(waiver):
        lines.append(f"  It covers only later runs, so run again, or approve: {some(waiting)}")
    screen.show("\n".join(map(printable, lines)))
