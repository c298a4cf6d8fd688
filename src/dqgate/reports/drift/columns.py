"""One column against its baseline: what changed, and why its check passed or failed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dqgate.reports.content import CheckResult
from dqgate.reports.drift.movement import largest_move, other_moves
from dqgate.reports.phrases import row_text

_USUAL_SIGNIFICANCE = 0.01  # A report does not hold a check's own limits.
_FAILING_SHARE_OUTSIDE = 0.1
_LARGE_BANDS = ("red", "severe")  # above the default of `max_psi`


@dataclass(frozen=True)
class ColumnChange:
    """The result of a check that compared a column's distribution with the baseline's."""

    check: CheckResult

    @property
    def name(self) -> str:
        if self.check.name.endswith(" drift"):  # as `dqgate drift` names its checks
            return str(self.figures.get("column", self.check.name.removesuffix(" drift")))
        return str(self.figures.get("column", self.check.name))

    @property
    def figures(self) -> Mapping[str, Any]:
        """The check's details. With `by`, they are those of the first failing group."""
        details = self.check.details
        return {**details, **details.get("groups", [{}])[0]}

    @property
    def group(self) -> str:
        return row_text(self.figures.get("group", {}))

    @property
    def bins(self) -> list[list[Any]]:
        return list(self.check.details.get("bins", ()))

    @property
    def changed(self) -> bool:
        return self.check.outcome == "failed"

    @property
    def was_compared(self) -> bool:
        return self.check.outcome in ("passed", "failed")

    @property
    def _is_large(self) -> bool:
        return self.figures.get("psi_alert") in _LARGE_BANDS

    @property
    def unsure(self) -> bool:
        """Whether the PSI is large, but the test cannot tell the difference from chance."""
        if self.changed or not self._is_large:
            return False
        return bool(self.figures["p_value"] >= _USUAL_SIGNIFICANCE)

    @property
    def allowed(self) -> bool:
        """Whether a large and significant difference passed, by the check's own limits."""
        return self._is_large and not self.changed and not self.unsure

    @property
    def rating(self) -> str:
        """The PSI's band, or another word where the band would contradict the verdict."""
        if self.unsure:
            return "unsure"
        if self.allowed:
            return "allowed"
        if self.changed and not self._is_large:
            return "small"
        return str(self.figures["psi_alert"])

    @property
    def main_change(self) -> str:
        """A sentence on the largest move, or the check's message if it measured none."""
        if self.bins:
            return largest_move(self.figures)
        message = self.check.message.rstrip(".")
        if not self.was_compared:
            return f"Not compared: {message}."
        if self.changed:
            return f"{message}."
        return f"It stayed within the check's limits{f'; {message}' if message else ''}."

    @property
    def description(self) -> str:
        """All that changed, in a few sentences."""
        return " ".join([self.main_change, *other_moves(self.figures)])

    @property
    def reason(self) -> str:
        """Why the check passed or failed, in a sentence that agrees with its PSI."""
        figures = self.figures
        if "psi" not in figures:
            return ""
        if self.unsure:
            scarce = "rows" if figures["test"] == "ks" else "rows for each value"
            return f"It passes because there are too few {scarce} to tell this from chance."
        if self.allowed:
            return (
                "The change is large, and passes because the suite gives this check wider limits."
            )
        if not self.changed:
            return "This is within the check's limits."
        if self._is_large:
            return "The change is large, and more than chance would give."
        if figures.get("outside_range", 0) >= _FAILING_SHARE_OUTSIDE:
            return "It counts because so many values left the range, which the PSI does not show."
        return "The change is small, and counts because the suite gives this check a strict limit."

    @property
    def p_value(self) -> str:
        p_value = self.figures["p_value"]
        return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"

    @property
    def statistics(self) -> str:
        """The PSI and the p-value, or an empty text where the check gave none."""
        if "psi" not in self.figures:
            return ""
        test = "KS" if self.figures["test"] == "ks" else "chi-square"
        return f"PSI {self.figures['psi']:.2f} ({self.rating}), {test} p-value {self.p_value}"

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """Sorts changed columns first, and the largest change first."""
        # A column that lost every value, or changed its type, has no PSI.
        unmeasured = float("inf") if self.changed else 0
        return not self.changed, not self.was_compared, -self.figures.get("psi", unmeasured)
