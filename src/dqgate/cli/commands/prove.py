"""`dqgate prove`."""

from typing import Annotated

import typer
from typer import Option

from dqgate.cli import options, screen


def prove(
    context: typer.Context,
    data: options.Data,
    suite: options.Suite = None,
    seed: Annotated[int, Option(metavar="N", help="Decides which rows are broken.")] = 0,
    min: Annotated[
        str, Option(metavar="SHARE", help="Exit 1 if fewer faults are caught, such as 80%.")
    ] = "0%",
    as_of: options.AsOf = None,
    ref: options.Ref = None,
    column: options.Column = None,
    constant: options.Constant = None,
    now: options.Now = None,
    where: options.Where = None,
    table: options.Table = None,
    query: options.Query = None,
    timeout: options.Timeout = None,
    json: options.Json = False,
    dataset: options.Dataset = None,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Break a copy of healthy data: show that each check can fail, and what the suite misses.

    Example: dqgate prove prices.csv --suite eod_prices --as-of 2026-02-10 --min 70%
    """
    from dqgate.authoring.prove import proving

    with screen.progress_bar() as progress:
        proof = proving.prove(progress=progress, **options.keywords(context))
    if json:
        screen.show_json(proof.to_dict())
    else:
        screen.show(proof.to_text())
    raise typer.Exit(0 if proof.passed else 1)
