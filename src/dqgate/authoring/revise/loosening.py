"""Proposes a tolerance or a bound for a check whose failures keep being let through."""

from collections.abc import Sequence
from typing import Any

from dqgate.authoring.flow_style import flow
from dqgate.authoring.revise.draft import Change, Draft
from dqgate.authoring.revise.recent_runs import Failure, described
from dqgate.checks.hints import Alarms, rounded_limit
from dqgate.checks.params import as_number
from dqgate.suite.model import CheckSpec

_APPROVALS = 2
_WARNINGS = 3
_FEW = 10  # violations, up to which a count reads better than a share
# A wider tolerance would leave little of a check, and is for a person to write.
_WIDEST = {"CRITICAL": 0.1, "WARNING": 0.25}
_ALIKE = 3  # the largest ratio between two failures that confirm each other


def keeps_failing(failures: Sequence[Failure]) -> bool:
    approvals = sum(failure.was_approved for failure in failures)
    return approvals >= _APPROVALS or len(failures) >= _WARNINGS


def loosen(
    draft: Draft,
    check: CheckSpec,
    failures: Sequence[Failure],
    refusals: Sequence[Failure],
    reads_a_secret: bool,
) -> None:
    """Gives the check the setting under which its failures would have passed, or notes why not."""
    evidence = described(failures)
    takes_a_tolerance = "tolerance" in check.params.options
    confirmed = _confirmed(failures)
    setting = _setting(check, confirmed) if confirmed else {}
    if check.params.type_traits.learns_from_history:
        command = f"dqgate accept {failures[-1].run.gate_id} {check.name} --reason TEXT"
        obstacle = f"it is never loosened. If an alarm was expected, run: {command}"
    elif check.params.dimension == "timeliness":
        obstacle = "late runs and backfills fail it too, so it is never loosened"
    elif reads_a_secret and (not takes_a_tolerance or check.type == "allowed_values"):
        obstacle = "a new bound or value could show a sensitive value"
    elif not confirmed:
        obstacle = "no two of those were alike"
    elif not setting:
        obstacle = "no tolerance or bound would pass those and leave it of use"
    elif passed := [one for one in refusals if _would_pass(check, confirmed, one)]:
        run = passed[0].run
        obstacle = f"what would pass those would also pass the {run.state} run {run.gate_id}"
    else:
        summary = ", ".join(f"{key}: {flow(value)}" for key, value in setting.items())
        with draft.changing(Change("looser_check", check.name, summary, evidence)):
            for key, value in setting.items():
                path = [key] if takes_a_tolerance else ["params", key]
                draft.set_in_check(check.name, path, value)
        return
    draft.notes.append(f"{check.name}: {evidence}, but {obstacle}")


def _confirmed(failures: Sequence[Failure]) -> list[Failure]:
    """Returns the failures that another one is like, so that one bad day sets no limit."""
    sizes = list(map(_size, failures))

    def is_alike(first: float, second: float) -> bool:
        small, large = sorted((abs(first), abs(second)))
        return first * second >= 0 and large <= _ALIKE * small

    return [
        failure
        for failure, size in zip(failures, sizes, strict=True)
        if sum(is_alike(size, other) for other in sizes) > 1
    ]


def _size(failure: Failure) -> float:
    """Returns a failure's violations, or else the number that its check judged."""
    number = failure.details.get("violations", failure.details.get("value"))
    return number if isinstance(number, int | float) else 0


def _setting(check: CheckSpec, failures: Sequence[Failure]) -> dict[str, Any]:
    """Returns a tolerance, or else parameters, under which all these failures would pass."""
    findings = [finding for failure in failures for finding in failure.findings]
    if "tolerance" in check.params.options:
        return _tolerance(check, findings)
    looser = check.params.loosened_params(Alarms(findings, {}))
    return {
        key: _as_written(value)
        for key, value in looser.items()
        if value is not None or getattr(check.params, key, None) is not None
    }


def _would_pass(check: CheckSpec, failures: Sequence[Failure], refusal: Failure) -> bool:
    """Returns whether the setting for these failures would also let a refused run through."""
    others = (one for one in refusal.run.failed_checks if one["name"] != check.name)
    if any(one["severity"] == "CRITICAL" for one in others):
        return False
    return _setting(check, [*failures, refusal]) == _setting(check, failures)


def _tolerance(check: CheckSpec, findings: Sequence[dict[str, Any]]) -> dict[str, Any]:
    if not all(finding.get("violations") and finding.get("evaluated") for finding in findings):
        return {}
    most = max(finding["violations"] for finding in findings)
    share = max(finding["violations"] / finding["evaluated"] for finding in findings)
    if share > _WIDEST[check.severity or check.params.severity]:
        return {}
    # A count in place of a share, or the reverse, could fail batches that pass today.
    if isinstance(check.tolerance, str) or (most > _FEW and not check.tolerance):
        return {"tolerance": f"{rounded_limit(100 * share)}%"}
    return {"tolerance": most}


def _as_written(value: Any) -> Any:
    """Returns a number that is given as text as a number, so that it is written without quotes."""
    number = as_number(value) if isinstance(value, str) else None
    return value if number is None else number
