"""For each check that raised alarms, the setting under which it would have raised none."""

from collections.abc import Callable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from dqgate.authoring.backtest.replay import Reports
from dqgate.checks.bounds import Bounds
from dqgate.checks.builtin.drift import Anomaly
from dqgate.checks.builtin.temporal import Freshness
from dqgate.errors import UsageError
from dqgate.suite.model import CheckSpec, Suite

Setting = dict[str, Any]  # `tolerance`, or parameters
Findings = list[dict[str, Any]]  # the details of each failure, or of each group that failed

_ROUNDS = 3
_FEW = 10  # violations, up to which a count reads better than a share
# A parameter, the detail that it limits, the factor between them, and the parameter's unit.
_LIMITS = {
    "volume_change": [("max_daily", "change", 100, "%"), ("max_weekly", "weekly_change", 100, "%")],
    "coverage_drop": [("max_drop", "drop", 100, "%")],
    "null_rate_change": [("max_increase", "value", 1, "%")],
    "distribution_drift": [("max_psi", "psi", 1, "")],
}


def quiet_settings(
    suite: Suite, reports: Reports, replay: Callable[[Suite], Reports]
) -> dict[str, Setting]:
    """Only those that a replay confirms. It takes rounds, as a looser suite has other baselines."""
    settings: dict[str, Setting] = {}
    seen: dict[str, Findings] = {}
    for _ in range(_ROUNDS):
        before = dict(settings)
        for spec in suite.checks:
            if spec.enabled and (new := list(_findings(spec.name, reports))):
                seen.setdefault(spec.name, []).extend(new)
                setting = _looser(spec, seen[spec.name], settings.get(spec.name, {}))
                if setting and _retuned(suite, {spec.name: setting}):
                    settings[spec.name] = setting
        if settings == before or not (retuned := _retuned(suite, settings)):
            break
        reports = replay(retuned)
    return {name: s for name, s in settings.items() if not list(_findings(name, reports))}


def _findings(name: str, reports: Reports) -> Iterator[dict[str, Any]]:
    for report in reports.values():
        for check in report.failures:
            if check.name == name and check.outcome == "failed":
                yield from check.details.get("groups") or [check.details]


def _looser(spec: CheckSpec, findings: Findings, tried: Setting) -> Setting:
    check = spec.params

    def numbers(name: str) -> list[float]:
        return [f[name] for f in findings if isinstance(f.get(name), int | float)]

    if "tolerance" in check.options:
        return _tolerance([f for f in findings if f.get("violations")])
    if isinstance(check, Bounds) and not check.are_dates and (values := numbers("value")):
        lows = [b for b in (check.min, check.above) if isinstance(b, Decimal) and min(values) <= b]
        highs = [b for b in (check.max, check.below) if isinstance(b, Decimal) and max(values) >= b]
        low = {"min": _rounded(min(values), ROUND_FLOOR), "above": None} if lows else {}
        return low | ({"max": _rounded(max(values)), "below": None} if highs else {})
    if isinstance(check, Freshness) and (values := numbers("value")):
        return {
            "max_age": _rounded(max(values)) + (" open days" if "open" in check.max_age else "h")
        }
    if isinstance(check, Anomaly):
        rate = Decimal(str(tried.get("false_alarm_rate", "1%")).removesuffix("%"))
        return {"false_alarm_rate": f"{rate / 100:f}%"}
    return {
        name: _rounded(factor * max(map(abs, numbers(detail)))) + unit
        for name, detail, factor, unit in _LIMITS.get(spec.type, ())
        if numbers(detail)
    }


def _tolerance(findings: Findings) -> Setting:
    if not findings:
        return {}
    most = max(finding["violations"] for finding in findings)
    share = max(f["violations"] / (f.get("evaluated") or 1) for f in findings)
    return {"tolerance": most if most <= _FEW or share > 1 else f"{_rounded(100 * share)}%"}


def _rounded(number: float, direction: str = ROUND_CEILING) -> str:
    """To three digits, away from the limit."""
    exact = Decimal(f"{number:.12g}")
    return f"{Context(prec=3, rounding=direction).plus(exact).normalize():f}"


def _retuned(suite: Suite, settings: dict[str, Setting]) -> Suite | None:
    content = suite.to_dict()
    for check in content["checks"]:
        if setting := settings.get(check["name"]):
            if "tolerance" in setting:
                check.update(setting)
            else:
                merged = check.get("params", {}) | setting
                check["params"] = {name: v for name, v in merged.items() if v is not None}
    try:
        return Suite.load(content)
    except UsageError:  # such as a tolerance beyond `critical_above`
        return None
