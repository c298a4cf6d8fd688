"""The operators of an ODCS quality rule, such as `mustBe`: what they require of a number."""

from dataclasses import dataclass, field
from decimal import Decimal

from dqgate.sql import literal
from dqgate.suite.importers import limits
from dqgate.suite.importers.draft import Entry, Untranslatable, check
from dqgate.suite.importers.nodes import Node
from dqgate.suite.importers.odcs import keys

_SIDES = {
    "mustBe": ("min", "max"),
    "mustBeGreaterThan": ("above",),
    "mustBeGreaterOrEqualTo": ("min",),
    "mustBeLessThan": ("below",),
    "mustBeLessOrEqualTo": ("max",),
}


@dataclass
class Requirement:
    """What the operators ask of a number."""

    bounds: dict[str, Decimal] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)  # the rest, as SQL with ? for the number

    def condition_on(self, number: str) -> str:
        """Returns the condition that this SQL's value meets the requirement."""
        within = [limits.within(number, self.bounds)] if self.bounds else []
        return " AND ".join([*within, *(other.replace("?", number) for other in self.others)])

    def metric(self, measure: str) -> Entry:
        """Returns the check that an aggregate meets the requirement."""
        if self.others:
            return limits.true_of_table(self.condition_on(f"({measure})"))
        return check("metric", sql=measure, **self.bounds)

    def tolerance(self, percent: bool) -> int | str | None:
        """Returns the `tolerance` of a row check that requires the same, or None."""
        if self.others or not limits.admit_zero(self.bounds):
            return None
        if not percent:
            return limits.allowance(self.bounds)
        inclusive = "max" in self.bounds and "below" not in self.bounds
        return f"{min(self.bounds['max'], Decimal(100)):f}%" if inclusive else None


def read_requirement(rule: Node) -> Requirement:
    """Returns what all the operators of a rule require together."""
    requirement = Requirement()
    for key, node in rule.entries().items():
        bounds: dict[str, Decimal] = {}
        if key in ("mustBe", "mustNotBe") and node.text.lower() in ("true", "false"):
            wanted = node.flag() if key == "mustBe" else not node.flag()
            requirement.others.append(f"? = {literal(wanted)}")
        elif key in _SIDES:
            bounds = dict.fromkeys(_SIDES[key], node.number)
        elif key == "mustNotBe":
            requirement.others.append(f"? <> {node.number:f}")
        elif key == "mustBeBetween":  # the standard leaves both ends out
            bounds = dict(zip(("above", "below"), _ends(node), strict=True))
        elif key == "mustNotBeBetween":
            low, high = _ends(node)
            requirement.others.append(f"(? <= {low:f} OR ? >= {high:f})")
        elif key.startswith("must"):
            raise Untranslatable(f"the standard has no operator {key}")
        for side, bound in bounds.items():
            stricter = max if side in limits.LOWER else min
            requirement.bounds[side] = stricter(bound, requirement.bounds.get(side, bound))
    if requirement.bounds or requirement.others:
        return requirement
    if rule["rule"].text_or() in keys.OLD_METRIC_NAMES:  # in v3.0 they need no operator
        return Requirement({"max": Decimal(0)})
    raise Untranslatable("it has no operator, such as mustBe")


def _ends(node: Node) -> list[Decimal]:
    ends = [end.number for end in node]
    if len(ends) != 2:
        raise node.fault(f"{node.key} takes two numbers, such as [0, 100]")
    return ends
