"""What `prove` found, as text and as JSON."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from typing import Any, Literal

from dqgate.wording import counted, percent, printable, some


@dataclass(frozen=True)
class CheckProof:
    """Whether one check was shown to fail."""

    name: str
    type: str
    result: Literal["proven", "already_failing", "cannot_fail", "not_proven"]
    reason: str  # the fault that made it fail, or why none did
    message: str = ""  # the check's own, where it failed
    sampled: bool = False

    @property
    def can_fail(self) -> bool:
        return self.result in ("proven", "already_failing")


@dataclass(frozen=True)
class FaultResult:
    """What the suite made of one realistic fault."""

    kind: str
    columns: list[str]
    fault: str
    result: Literal["stopped", "warned", "missed"]
    caught_by: list[str]
    rule: str | None = None  # a line of YAML for a check that would catch a missed fault


@dataclass(frozen=True)
class Proof:
    source: str
    suite: str
    seed: int
    rows: int
    sample_rows: int | None
    least: Fraction  # the catch rate that `--min` asks for
    checks: list[CheckProof]
    faults: list[FaultResult]
    notes: list[str] = field(default_factory=list)

    @property
    def catch_rate(self) -> Fraction:
        caught = sum(fault.result != "missed" for fault in self.faults)
        return Fraction(caught, len(self.faults) or 1)

    @property
    def passed(self) -> bool:
        return all(check.can_fail for check in self.checks) and self.catch_rate >= self.least

    def to_dict(self) -> dict[str, Any]:
        found = asdict(self)
        rates = {"catch_rate": float(self.catch_rate), "min": float(found.pop("least"))}
        return {"passed": self.passed, **rates, **found}

    def to_text(self) -> str:
        status = "PROVEN" if self.passed else "NOT PROVEN"
        size = counted(self.rows, "row")
        lines = [f"{status}  {self.source}  {size}, suite {self.suite}, seed {self.seed}", ""]
        lines += [*self._check_lines(), "", *self._fault_lines()]
        if rules := [fault.rule for fault in self.faults if fault.rule]:
            lines += [
                "",
                "To paste under `checks`. Each passes on this data and catches its fault:",
            ]
            lines += [f"  {rule}" for rule in dict.fromkeys(rules)]
        if self.notes:
            lines += ["", *(f"note: {note}" for note in self.notes)]
        return "\n".join(map(printable, lines))

    def _check_lines(self) -> list[str]:
        shown = sum(check.can_fail for check in self.checks)
        width = max(len(check.name) for check in self.checks)
        return [f"Checks: {shown} of {len(self.checks)} shown to fail"] + [
            f"  {check.result.replace('_', ' '):<15}  {check.name:<{width}}  {check.reason}"
            for check in self.checks
        ]

    def _fault_lines(self) -> list[str]:
        counts = Counter(fault.result for fault in self.faults)
        tally = ", ".join(f"{counts[word]} {word}" for word in ("stopped", "warned", "missed"))
        head = f"Faults: {percent(self.catch_rate)} of {len(self.faults)} caught ({tally})"
        lines = [head + (f"; --min is {percent(self.least)}" if self.least else "")]
        width = min(max((len(fault.fault) for fault in self.faults), default=0), 56)
        for fault in self.faults:
            if fault.result != "missed":
                remark = f"by {some(fault.caught_by)}"
            elif fault.rule:
                remark = f"add {fault.rule.removeprefix('- {name: ').partition(',')[0]}"
            else:
                remark = "no rule that was tried both passes and catches it"
            lines.append(f"  {fault.result:<7}  {fault.kind:<15}  {fault.fault:<{width}}  {remark}")
        return lines
