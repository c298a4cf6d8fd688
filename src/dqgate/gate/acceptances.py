"""Finds a run's alarms, and carries their acceptances over to other runs of the same data.

An alarm is a failure of a check against history, which its memory lists with the failed groups.
Every consumer imports this module, so it imports the checks only where a run has an alarm.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from dqgate.gate.ledger.acceptance import Acceptance, KeyedAcceptance
from dqgate.gate.ledger.records import Record
from dqgate.gate.ledger.transaction import Transaction


@dataclass(frozen=True)
class Alarm:
    """One check's failure in one run."""

    check: str
    key: str  # of the check's memory
    memory: Mapping[str, Any]
    groups: frozenset[object]  # in which it failed


def learns_from_history(check_type: str) -> bool:
    from dqgate.checks.registry import traits_of

    return traits_of(check_type).learns_from_history


def alarms_of(transaction: Transaction, run: Record) -> dict[str, Alarm]:
    """Returns the alarms that can be accepted, by the names of their checks."""
    names = [
        check["name"]
        for check in run.failed_checks
        if check["outcome"] == "failed" and learns_from_history(check["type"])
    ]
    if not names:
        return {}
    from dqgate.evaluation.history import checks_sharing, failed_groups

    memories = transaction.baselines.metrics_of(run)
    return {
        name: Alarm(name, key, memory, frozenset(groups))
        for name in names
        for key, memory in memories.items()
        if name in checks_sharing(memory) and (groups := failed_groups(memory, name))
    }


def in_force(
    made: Iterable[KeyedAcceptance], check: str, key: str, memory: Mapping[str, Any]
) -> Acceptance | None:
    """Returns which of one run's acceptances holds for a check. The new normal wins over once.

    If the check had another name in that run, those of every check that shares the memory count.
    """
    from dqgate.evaluation.history import checks_sharing

    found = [one.acceptance for one in made if one.key == key]
    if check in checks_sharing(memory):
        found = [one for one in found if one.check == check]
    return max(found, key=lambda one: one.new_baseline, default=None)


def record(transaction: Transaction, alarm: Alarm, acceptance: Acceptance) -> bool:
    """Records an acceptance unless its run has one that says as much. Returns whether it did."""
    made = transaction.acceptances.with_keys([acceptance.gate_id])
    earlier = in_force(made, alarm.check, alarm.key, alarm.memory)
    if earlier and (earlier.new_baseline or not acceptance.new_baseline):
        return False
    transaction.acceptances.add(alarm.key, acceptance)
    return True


def with_same_data(run: Record, others: Iterable[Record]) -> list[Record]:
    """Returns those of a partition's runs that checked the same rows, or the same delivery."""
    return [
        other
        for other in others
        if other.gate_id != run.gate_id
        and (
            (other.content_hash, other.row_count) == (run.content_hash, run.row_count)
            or other.gate_id == run.partner_id
        )
    ]


def carry_over(transaction: Transaction, source: Record, run: Record) -> None:
    """Gives a run the acceptances of another one, where it has raised the same alarms."""
    made = transaction.acceptances.with_keys([source.gate_id])
    if not made:
        return
    accepted_alarms = alarms_of(transaction, source)
    for alarm in alarms_of(transaction, run).values():
        memory = next((one.memory for one in accepted_alarms.values() if one.key == alarm.key), {})
        acceptance = in_force(made, alarm.check, alarm.key, memory)
        accepted = accepted_alarms.get(acceptance.check) if acceptance else None
        # An alarm in a further group is one that nobody has seen.
        if acceptance and accepted and alarm.groups <= accepted.groups:
            origin = acceptance.inherited_from or acceptance.gate_id
            own = replace(acceptance, gate_id=run.gate_id, check=alarm.check, inherited_from=origin)
            record(transaction, alarm, own)
