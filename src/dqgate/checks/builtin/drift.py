"""Checks that ask statistics whether a batch is like earlier ones."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from dqgate import expr
from dqgate.checks.base import Context, EarlierSummary, HistoryCheck, Skip, Verdict
from dqgate.checks.hints import Alarms
from dqgate.checks.measures import Measure, Ranges, TopValues
from dqgate.checks.params import Name
from dqgate.columns import NUMERIC, TEMPORAL, Need
from dqgate.wording import percent, short, some

if TYPE_CHECKING:
    from dqgate.statistics.drift import Drift

MOST_CODES = 20  # distinct whole numbers that are taken for categories
_MOST_BINS_SHOWN = 12


class DistributionDrift(HistoryCheck):
    """A column's values are distributed as in the baseline.

    It fails where a difference is both significant (Kolmogorov-Smirnov for numbers, chi-square for
    categories) and large (a PSI above `max_psi`), or where a significant tenth of the numbers lie
    outside the baseline's range. It names new and lost categories, and changes of range. A column
    without values fails, and a baseline without values gives way to the one before it. See
    [drift](monitoring.md#drift).
    """

    type = "distribution_drift"
    dimension = "consistency"
    remarks_on_a_pass = True
    depth = 7

    column: Name = Field(description="A column of numbers or categories.")
    max_psi: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="By default 0.25, or from `drift_config`."
    )
    significance: float = Field(0.01, gt=0, lt=1, description="The p-value must be below this.")
    kind: Literal["number", "category"] | None = Field(
        None, description="By default, text and up to 20 whole numbers are categories."
    )

    def needs(self) -> Mapping[str, Need]:
        by_kind = {"number": Need.NUMBER, "category": Need.TEXT, None: Need.ORDERED}
        return {self.column: by_kind[self.kind]}

    def subject(self) -> object:
        return [self.column, self.kind]

    def measures(self, context: Context) -> Mapping[str, Measure]:
        column = context[self.column]
        if column.sensitive:
            raise LookupError(f"{self.column} is sensitive, and a summary would hold its values")
        if column.type in NUMERIC and self.kind != "category":
            return {"ranges": Ranges(expr.value(column))}
        if column.type in TEMPORAL and not self.kind:
            raise LookupError(f"{self.column} holds dates, which drift with every batch")
        category = expr.value(column) if column.type == "boolean" else expr.text(column)
        return {"top": TopValues(category)}

    def remember(self, values: Mapping[str, Any], context: Context) -> Any:
        if "ranges" in values:
            return {"ranges": values["ranges"]}
        top = values["top"]
        return {"top": top.counts, "others": top.rows - sum(count for _, count in top.counts)}

    def baseline_index(self, earlier: Sequence[EarlierSummary]) -> int:
        return next((index for index, past in enumerate(earlier) if _has_values(past.memory)), 0)

    def compare(self, current: Any, earlier: Sequence[EarlierSummary], context: Context) -> Verdict:
        past = earlier[self.baseline_index(earlier)]
        if not _has_values(past.memory):
            raise Skip(f"no {self.column} {past.label}")
        baseline = past.memory
        label = past.label
        if not _has_values(current):
            return Verdict(False, f"{self.column} has no values, but had {label}")
        if ("ranges" in current) != ("ranges" in baseline):
            kinds = ["numbers" if "ranges" in side else "text" for side in (current, baseline)]
            return Verdict(False, f"{self.column} holds {kinds[0]}, but held {kinds[1]} {label}")
        bands = context.drift.psi_thresholds
        drift = self._drift(baseline, current, self.max_psi or bands.yellow)
        details = {
            "column": self.column,
            "value": drift.psi,
            "psi": drift.psi,
            "psi_alert": bands.band(drift.psi),
            "test": drift.test,
            "statistic": drift.statistic,
            "p_value": drift.p_value,
            **{name: v[:20] if isinstance(v, list) else v for name, v in drift.facts.items()},
            "bins": _shown_bins(drift),
        }
        if "ranges" in current:
            details |= {"range": _range(current), "baseline_range": _range(baseline)}
        remarks = _remarks(details | drift.facts)
        if drift.drifted:
            remarks.insert(
                0, f"{self.column} is not as {label}: PSI {drift.psi:.2f} ({details['psi_alert']})"
            )
        return Verdict(not drift.drifted, "; ".join(remarks), details)

    def _drift(self, baseline: Any, current: Any, max_psi: float) -> "Drift":
        """Returns the statistical comparison of two summaries, as numbers or as categories."""
        from dqgate.statistics.distributions import Numbers
        from dqgate.statistics.drift import Categories, categorical_drift, numeric_drift

        sides = baseline, current
        if "top" in current:
            before, now = (Categories(dict(side["top"]), side["others"]) for side in sides)
        elif not self.kind and _are_codes(baseline["ranges"], current["ranges"]):
            before, now = (Categories({int(v): n for v, _, n in side["ranges"]}) for side in sides)
        else:
            old, new = (Numbers.of_ranges(side["ranges"]) for side in sides)
            return numeric_drift(old, new, self.significance, max_psi)
        return categorical_drift(before, now, self.significance, max_psi)

    def loosened_params(self, alarms: Alarms) -> Mapping[str, Any]:
        return alarms.limit_for("max_psi", "psi")


def _has_values(memory: Any) -> bool:
    return bool(memory.get("ranges") or memory.get("top"))


def _are_codes(baseline: list[Any], current: list[Any]) -> bool:
    """Returns whether the values are a few whole numbers that recur, and so are categories."""
    whole = all(low == high and low % 1 == 0 for low, high, _ in baseline + current)
    few = len(baseline) <= MOST_CODES and len(current) <= 2 * MOST_CODES
    return whole and few and sum(count for *_, count in baseline) >= 10 * len(baseline)


def _range(memory: Any) -> list[float]:
    return [memory["ranges"][0][0], memory["ranges"][-1][1]]


def _shown_bins(drift: "Drift") -> list[list[Any]]:
    """Returns [label, baseline's share, current share] of each bin, or of the top categories."""
    bins = drift.bins
    if drift.test == "chi2":
        largest = sorted(bins, key=lambda one: -max(one.baseline, one.current))[:_MOST_BINS_SHOWN]
        is_code = all(one.label.lstrip("-").isdecimal() for one in largest)
        bins = sorted(largest, key=lambda one: int(one.label)) if is_code else largest
    return [[label, round(before, 6), round(now, 6)] for label, before, now in bins]


def _remarks(details: Mapping[str, Any]) -> list[str]:
    """Returns phrases for new and lost categories, and for a change of range."""
    shares = {label: now for label, _, now in details["bins"]}
    new = [
        f"{name} ({percent(Fraction(shares[str(name)]))})" if shares.get(str(name)) else name
        for name in details.get("new_categories", ())
    ]
    remarks = []
    if new:
        remarks.append(f"new: {some(new)}")
    if lost := details.get("missing_categories"):
        remarks.append(f"lost: {some(lost)}")
    if (outside := details.get("outside_range", 0)) >= 0.01:
        now, before = (" to ".join(map(short, details[key])) for key in ("range", "baseline_range"))
        remarks.append(f"range {now}, was {before} ({percent(Fraction(outside))} outside)")
    return remarks
