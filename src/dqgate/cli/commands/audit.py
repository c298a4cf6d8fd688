"""`dqgate audit`."""

import sys
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from dqgate.cli import options, screen
from dqgate.wording import counted, printable

if TYPE_CHECKING:
    from dqgate.gate.audit.entries import Audit

_MOST_FAULTS_LISTED = 20


def audit(
    start: Annotated[str, Option("--from", metavar="DATE", help="The first as-of date.")],
    end: Annotated[str, Option("--to", metavar="DATE", help="The last as-of date.")],
    dataset: Annotated[str | None, Option(metavar="ID", help="By default, all datasets.")] = None,
    output: Annotated[str | None, Option(metavar="FILE", help="A .csv or .jsonl file.")] = None,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Write every run, decision and waiver. Exit 1 if evidence is missing or altered.

    Without --output, the entries go to standard output as CSV.

    Example: dqgate audit --from 2026-01-01 --to 2026-03-31 --output q1.csv
    """
    from dqgate.gate.audit.entries import write_entries

    with screen.progress_bar() as progress:
        trail = options.gate(store, ledger, progress).audit(start, end, dataset, output)
    if json and output:
        screen.show_json({"entries": len(trail.entries), "faults": trail.faults, "output": output})
    elif json:
        screen.show_json([asdict(entry) for entry in trail.entries])
    elif not output:
        with screen.text_stream() as stream:
            write_entries(trail, stream, ".csv")
    if not (json and output):
        lines = map(printable, _summary(trail, output))
        print("\n".join(lines), file=sys.stdout if output else sys.stderr)
    raise typer.Exit(0 if trail else 1)


def _summary(trail: "Audit", output: str | None) -> list[str]:
    kinds = Counter(entry.kind for entry in trail.entries)
    counts = [counted(kinds[kind], kind) for kind in ("run", "decision", "waiver")]
    if kinds["acceptance"]:
        counts.append(counted(kinds["acceptance"], "accepted alarm"))
    deliveries = [entry for entry in trail.entries if entry.remainder_gate_id]
    if deliveries:
        counts.append(f"rows held in {counted(len(deliveries), 'run')}")
    lines = [", ".join(counts) + (f", in {output}" if output else "")]
    if not trail.faults:
        return [*lines, "All evidence is there, and unaltered."]
    lines.append("Evidence is missing or altered:")
    lines += [f"  {fault}" for fault in trail.faults[:_MOST_FAULTS_LISTED]]
    if more := trail.faults[_MOST_FAULTS_LISTED:]:
        lines.append(f"  and {len(more):,} more; the column `evidence` has them all")
    return lines
