"""`dqgate backtest`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date
from typing import Annotated, Any

from typer import Argument, Exit, Option

from dqgate.cli import options, screen
from dqgate.cli.run_flags import with_run_flags
from dqgate.errors import NoSuchData, UsageError
from dqgate.evaluation.run_options import NO_OPTIONS, RunOptions
from dqgate.wording import counted, printable, some


@with_run_flags(judges_a_suite=True, refused={"now": "backtest sets the clock for each day itself"})
def backtest(
    pattern: Annotated[str, Argument(metavar="'PATH/{as_of}.csv'", help="Or {as_of:%Y%m%d}.")],
    suite: options.Suite = None,
    against: Annotated[
        str | None, Option(metavar="NAME", help="The suite in use, to see what --suite changes.")
    ] = None,
    strict: Annotated[
        bool, Option("--strict", help="Exit 1 if a verdict differs from that of --against.")
    ] = False,
    start: Annotated[str | None, Option("--from", metavar="DATE", help="The first day.")] = None,
    end: Annotated[str | None, Option("--to", metavar="DATE", help="The last day.")] = None,
    dataset: options.Dataset = None,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
) -> None:
    """Replay a suite over past days. Nothing is recorded, and a FAIL exits 0.

    Example: dqgate backtest 'prices/{as_of}.csv' --suite eod_prices
    """
    from dqgate.authoring.backtest import summary
    from dqgate.gate.layout import Layout
    from dqgate.gate.runs.backfill import PastBatches, Span
    from dqgate.gate.runs.dated_files import dates_found
    from dqgate.gate.runs.jobs import Batch
    from dqgate.gate.service import GateService
    from dqgate.suite.model import Suite

    if not (suite or dataset):
        raise UsageError("say which suite: --suite NAME, such as eod_prices or a path")
    if strict and not against:
        raise UsageError("--strict compares two suites, so give --against with the one in use")
    gate = GateService()
    project = gate.context.project
    loaded = Suite.load(suite or project.suite_of(str(dataset)))
    other = Suite.load(against) if against else None
    found = [] if start and end else dates_found(pattern)
    first = start or found[0]
    last = end or found[-1]
    settings = project.dataset(dataset or "")
    loaded = loaded.with_vars({**settings.vars, **(run_options.var or {})})
    span = Span.of(Layout.of(settings), first, last)
    days = list(PastBatches([pattern], loaded, settings, run_options).within(span))
    if not any(day.data for day in days):
        raise NoSuchData(f"no file matches {pattern} from {first} to {last}")

    def options_of(day: date, stack: ExitStack) -> RunOptions:
        return gate.resolve_options(Batch(dataset, day), run_options, stack)

    with screen.progress_bar() as progress:
        document = summary.backtest(days, loaded, other, options_of, progress)
    if json:
        screen.show_json(document)
    else:
        screen.show("\n".join([*_days(document), *_checks(document), *_changes(document)]))
    if strict and _changed_verdicts(document):
        raise Exit(1)


def _changed_verdicts(document: dict[str, Any]) -> int:
    """Returns on how many days the two suites differ in their verdict, and not just in alarms."""
    changes = document["against"]["changes"]
    return sum(day["quality_status"] != day["against_status"] for day in changes)


def _days(document: dict[str, Any]) -> Iterator[str]:
    """Yields a line for each day that had data, and the totals."""
    paint = screen.painter()
    days = [day for day in document["days"] if day["quality_status"]]
    for day in days:
        status, rows = day["quality_status"], day["row_count"]
        size = "not read" if rows is None else counted(rows, "row")
        failed = printable(some(day["failed_checks"]))
        yield f"{day['as_of_date']}  {paint(status, status)}  {size:>14}  {failed}".rstrip()
    tally = Counter(day["quality_status"] for day in days)
    totals = ", ".join(f"{tally[status]} {status}" for status in ("PASS", "WARN", "FAIL"))
    yield ""
    yield printable(f"{counted(len(days), 'day')} under {document['suite']}: {totals}.")
    if absent := [day["as_of_date"] for day in document["days"] if not day["quality_status"]]:
        yield f"No file for {some(absent)}."


def _checks(document: dict[str, Any]) -> Iterator[str]:
    """Yields a line for each check that raised an alarm or an error."""
    noisy = [check for check in document["checks"] if check["alarms"] or check["errors"]]
    pad = max((len(check["name"]) for check in noisy), default=0)
    if noisy:
        yield ""
    for check in noisy:
        counts = {"alarm": check["alarms"], "error": check["errors"]}
        facts = [counted(count, noun) for noun, count in counts.items() if count]
        if quiet := check["quiet_with"]:
            facts.append("quiet with " + ", ".join(f"{k}: {v}" for k, v in quiet.items()))
        elif check["alarms"]:
            facts.append("no threshold found that keeps it quiet")
        yield printable(f"  {check['name']:<{pad}}  {'; '.join(facts)}")
    if skipped := [c["name"] for c in document["checks"] if c not in noisy and not c["passed"]]:
        yield printable(f"  Skipped on every day: {some(skipped, 8)}.")


def _changes(document: dict[str, Any]) -> Iterator[str]:
    if against := document.get("against"):
        changes = against["changes"]
        yield ""
        yield printable(f"Against {against['suite']}, {counted(len(changes), 'day')} changed.")
        for day in changes:
            alarms = [*(f"+{n}" for n in day["new_alarms"]), *(f"-{n}" for n in day["lost_alarms"])]
            verdicts = f"{day['against_status']} -> {day['quality_status']}"
            yield printable(f"  {day['as_of_date']}  {verdicts}  {' '.join(alarms)}".rstrip())
