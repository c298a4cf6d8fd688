"""`dqgate prove`."""

from typing import Annotated

import typer
from typer import Option

from dqgate.cli import options, screen
from dqgate.cli.run_flags import with_run_flags
from dqgate.evaluation.run_options import NO_OPTIONS, RunOptions


@with_run_flags(
    judges_a_suite=True, refused={"baseline": "prove takes the healthy data as its own baseline"}
)
def prove(
    data: options.OptionalData = None,
    suite: options.Suite = None,
    seed: Annotated[int, Option(metavar="N", help="Decides which rows are broken.")] = 0,
    min: Annotated[
        str, Option(metavar="SHARE", help="Exit 1 if fewer faults are caught, such as 80%.")
    ] = "0%",
    as_of: options.AsOf = None,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
    dataset: options.Dataset = None,
    part: options.Part = None,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Break a copy of healthy data: show that each check can fail, and what the suite misses.

    Example: dqgate prove prices.csv --suite eod_prices --as-of 2026-02-10 --min 70%
    """
    from dqgate.api import CheckRequest
    from dqgate.authoring.prove import proving

    request = CheckRequest(
        data=data or None,
        suite=suite,
        options=run_options,
        as_of=as_of,
        dataset=dataset,
        part=part,
        store=store,
        ledger=ledger,
    )
    with screen.progress_bar() as progress:
        proof = proving.prove(request, seed, min, progress)
    if json:
        screen.show_json(proof.to_dict())
    else:
        screen.show(proof.to_text())
    raise typer.Exit(0 if proof.passed else 1)
