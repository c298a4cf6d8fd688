"""`dqgate approve`, `reject` and `revoke`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.periods import when_text
from dqgate.wording import counted, printable, some

if TYPE_CHECKING:
    from dqgate.gate.commands.choosing import Choice
    from dqgate.gate.commands.decide import DecisionRequest, PlannedChange
    from dqgate.gate.gate import Run
    from dqgate.gate.service import GateService
    from dqgate.gate.views.waivers import Waiver

GateIds = Annotated[
    list[str] | None, Argument(metavar="[GATE_ID]...", help="Runs, as `dqgate status` lists them.")
]
Reason = Annotated[
    str | None, Option(metavar="TEXT", help="Why. It goes on the record, and is required.")
]
Dataset = Annotated[
    str | None,
    Option(metavar="ID", help="With --from and --to: all its runs that await a decision."),
]
Start = Annotated[str | None, Option("--from", metavar="DATE", help="The first as-of date.")]
End = Annotated[str | None, Option("--to", metavar="DATE", help="The last as-of date.")]
Part = Annotated[str | None, Option(metavar="NAME", help="Only this part; by default, all.")]
DryRun = Annotated[bool, Option("--dry-run", help="List the runs that it would touch, and stop.")]


def approve(
    gate_ids: GateIds = None,
    reason: Reason = None,
    by: options.By = None,
    new_baseline: Annotated[
        bool, Option("--new-baseline", help="Judge later days against this one.")
    ] = False,
    dataset: Dataset = None,
    start: Start = None,
    end: End = None,
    part: Part = None,
    dry_run: DryRun = False,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Release quarantined runs or held rows, or keep a stale run. A FAIL stays FAIL.

    Example: dqgate approve 7f3a2c91 --reason "The close really was negative"
    """
    from dqgate.gate.commands.choosing import Choice
    from dqgate.gate.commands.decide import DecisionRequest

    choice = Choice(gate_ids=gate_ids or (), dataset=dataset, start=start, end=end, part=part)
    asked = DecisionRequest(state="approved", reason=reason, by=by, new_baseline=new_baseline)
    _decide(options.gate(store, ledger), choice, asked, dry_run, json)


def reject(
    gate_ids: GateIds = None,
    reason: Reason = None,
    by: options.By = None,
    dataset: Dataset = None,
    start: Start = None,
    end: End = None,
    part: Part = None,
    dry_run: DryRun = False,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Close quarantined runs or held rows without releasing them.

    Example: dqgate reject 7f3a2c91 --reason "The provider will send it again"
    """
    from dqgate.gate.commands.choosing import Choice
    from dqgate.gate.commands.decide import DecisionRequest

    choice = Choice(gate_ids=gate_ids or (), dataset=dataset, start=start, end=end, part=part)
    asked = DecisionRequest(state="rejected", reason=reason, by=by)
    _decide(options.gate(store, ledger), choice, asked, dry_run, json)


def revoke(
    gate_id: Annotated[
        str, Argument(metavar="GATE_ID | WAIVER_ID", help="As `dqgate status` lists it.")
    ],
    reason: Reason = None,
    by: options.By = None,
    dry_run: DryRun = False,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Take back a released run and all built on it, and unpublish their data. Or end a waiver.

    Example: dqgate revoke 7f3a2c91 --reason "Prices are in pence, not pounds"
    """
    from dqgate.gate.commands.choosing import Choice
    from dqgate.gate.commands.decide import DecisionRequest
    from dqgate.gate.ledger.waiver import is_waiver_id

    gate = options.gate(store, ledger)
    if is_waiver_id(gate_id):
        _confirm_end(gate.revoke_waiver(gate_id, reason, by, dry_run), json)
    else:
        asked = DecisionRequest(state="revoked", reason=reason, by=by)
        _decide(gate, Choice(gate_ids=[gate_id]), asked, dry_run, json)


def _decide(
    gate: "GateService", choice: "Choice", asked: "DecisionRequest", dry_run: bool, json: bool
) -> None:
    if dry_run:
        _show_plan(gate.preview(choice, asked), json)
        return
    runs = gate.decide_each(choice, asked)
    if not json:
        screen.show("\n".join(line for run in runs for line in _confirmation(run)))
    elif len(choice.gate_ids) == 1:
        screen.show_json(_document(runs[0]))
    else:
        screen.show_json({"runs": list(map(_document, runs))})


def _document(run: "Run") -> dict[str, object]:
    taken_along = {"revoked_dependants": list(run.revoked_dependants)}
    return run.to_dict() | (taken_along if run.revoked_dependants else {})


def _confirmation(run: "Run") -> list[str]:
    lines = [f"{run.report.subject}  {run.gate_id}", printable(f"  {run.decisions[-1]}")]
    if partner := run.remainder_gate_id or run.held_gate_id:
        rows = counted(run.rows_held, "held row")
        outcomes = {
            "approved": f"Consumers get the whole delivery, with its {rows}.",
            "rejected": f"Consumers go on getting run {partner}, without the {rows}.",
            "revoked": f"Run {partner}, of the same delivery, is revoked with it.",
        }
        if run.remainder_gate_id or run.state == "revoked":
            lines.append(f"  {outcomes[run.state]}")
    if run.stale:
        lines.append(f"  It is stale: {run.stale_reason}. To keep it so, approve it once more.")
    if run.revoked_dependants:
        lines.append("  Revoked with it, as they are built on it:")
        lines += [f"    {where}  {gate_id}" for gate_id, where in run.revoked_dependants.items()]
    return lines


def _show_plan(changes: list["PlannedChange"], json: bool) -> None:
    if json:
        screen.show_json({"dry_run": True, "runs": [change.to_dict() for change in changes]})
        return
    lines = []
    for change in changes:
        when = when_text(change.as_of_date, change.as_of_time)
        after = change.new_state + (", stale" if change.stale else "")
        facts = [some(change.failed_checks)]
        if change.state == "held":
            facts.append(counted(change.rows_held or 0, "held row"))
        subject = " ".join(filter(None, [change.dataset_id, when, change.part]))
        cells = [subject, change.gate_id, f"{change.state} -> {after}", *filter(None, facts)]
        lines.append(printable("  ".join(cells)))
    lines.append(f"This would touch {counted(len(changes), 'run')}. Nothing was changed.")
    screen.show("\n".join(lines))


def _confirm_end(waiver: "Waiver", json: bool) -> None:
    if json:
        screen.show_json(waiver.to_dict())
        return
    lines = [f"{waiver.waiver_id}  {waiver.dataset_id}  {waiver.scope}"]
    if waiver.revoked_at:
        lines.append(f"  Revoked by {waiver.revoked_by}: {waiver.revoked_reason}")
    else:
        lines.append("  This would end the waiver. Nothing was changed.")
    if waiver.released:
        lines.append("  It has released these runs, and ending it does not take them back:")
        lines += [f"    {where}  {gate_id}" for gate_id, where in waiver.released.items()]
    else:
        lines.append("  It has released no run.")
    screen.show("\n".join(map(printable, lines)))
