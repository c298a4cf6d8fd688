"""For each check that raised alarms, the setting under which it would have raised none."""

from collections.abc import Callable, Iterator
from typing import Any

from dqgate.authoring.backtest.replay import Reports
from dqgate.checks.hints import Alarms, rounded_limit
from dqgate.errors import UsageError
from dqgate.suite.model import CheckSpec, Suite

Setting = dict[str, Any]  # `tolerance`, or parameters
Findings = list[dict[str, Any]]  # the details of each failure, or of each group that failed

_ROUNDS = 3
_FEW = 10  # violations, up to which a count reads better than a share


def quiet_settings(
    suite: Suite, reports: Reports, replay: Callable[[Suite], Reports]
) -> dict[str, Setting]:
    """Returns, by check, the settings that a replay confirms.

    It takes several rounds, since a looser suite passes other days and so has other baselines.
    """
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
    """Returns a tolerance, or else parameters, under which these findings would pass."""
    if "tolerance" in spec.params.options:
        return _tolerance([finding for finding in findings if finding.get("violations")])
    return dict(spec.params.loosened_params(Alarms(findings, tried)))


def _tolerance(findings: Findings) -> Setting:
    if not findings:
        return {}
    most = max(finding["violations"] for finding in findings)
    share = max(f["violations"] / (f.get("evaluated") or 1) for f in findings)
    if most <= _FEW or share > 1:
        return {"tolerance": most}
    return {"tolerance": f"{rounded_limit(100 * share)}%"}


def _retuned(suite: Suite, settings: dict[str, Setting]) -> Suite | None:
    """Returns the suite with these settings, or None if it would not be valid."""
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
