"""A rule for each missed fault: one that passes on the healthy data, and catches the fault."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from dqgate.authoring.flow_style import flow
from dqgate.authoring.prove.candidate_rules import Rule, candidate_rules
from dqgate.authoring.prove.copies import Copy
from dqgate.authoring.prove.harness import Harness, with_checks
from dqgate.authoring.prove.realistic import ColumnStats, RealisticFault
from dqgate.checks.base import HistoryCheck
from dqgate.evaluation.evaluate import evaluate
from dqgate.suite.document import read_yaml
from dqgate.suite.model import CheckSpec

# If all the rows pass a rule and one of these faults fails it on a sample, it fails at any size.
_SHOW_AT_ANY_SIZE = ("unit change", "constant column")


def suggested_checks(
    missed: Sequence[RealisticFault], harness: Harness, stats: dict[str, ColumnStats]
) -> list[str | None]:
    """Returns for each fault a line of YAML to paste under `checks`, if a rule was found."""
    names = {check.name: "" for check in harness.job.suite.checks}
    candidates = [
        [_line(rule, names) for rule in candidate_rules(fault, harness, stats)] for fault in missed
    ]
    return _RuleSearch(harness, missed, candidates).first_that_work()


class _RuleSearch:
    """Tries the candidate rules of each missed fault. A rule goes by its line of YAML."""

    def __init__(
        self, harness: Harness, missed: Sequence[RealisticFault], candidates: list[list[str]]
    ) -> None:
        self._harness = harness
        self._missed = missed
        self._candidates = candidates
        lines = list(dict.fromkeys(chain.from_iterable(candidates)))
        self._specs = _as_pasted(lines, harness)
        self._passes_copy: dict[str, bool] = {}
        self._passes_input: dict[str, bool] = {}
        depend_on_size = set()
        for fault, own_lines in zip(missed, candidates, strict=True):
            if fault.kind not in _SHOW_AT_ANY_SIZE:
                depend_on_size.update(own_lines)
        self._copy_of = {
            line: harness.copy_for(spec) if line in depend_on_size else harness.sample
            for line, spec in self._specs.items()
        }

    def first_that_work(self) -> list[str | None]:
        """Returns for each fault its first rule that catches it and passes on the whole input."""
        harness = self._harness
        # One run on the sample settles all the cheap rules at once.
        cheap = [
            line
            for line, spec in self._specs.items()
            if self._copy_of[line] is harness.sample and not isinstance(spec.params, HistoryCheck)
        ]
        self._try_unbroken(cheap, harness.sample)
        untried = {index: iter(lines) for index, lines in enumerate(self._candidates)}
        found: dict[int, str | None] = {}
        while untried:
            for done, (index, lines) in enumerate(untried.items()):
                harness.job.progress("finding rules for the misses", done, len(untried))
                catching = (line for line in lines if self._catches(line, self._missed[index]))
                found[index] = next(catching, None)
            harness.job.progress("trying the rules on the healthy data", 0, 1)
            new = [line for line in found.values() if line and line not in self._passes_input]
            self._passes_input |= _passing({line: self._specs[line] for line in new}, harness)
            refuted = [i for i, line in found.items() if line and not self._passes_input[line]]
            untried = {index: untried[index] for index in refuted}
        return list(found.values())

    def _try_unbroken(self, lines: list[str], copy: Copy) -> None:
        results = self._harness.control([self._specs[line] for line in lines], copy)
        for line in lines:
            self._passes_copy[line] = results[self._specs[line].name].outcome == "passed"

    def _catches(self, line: str, missed: RealisticFault) -> bool:
        """Returns whether a rule fails with the fault, and is not known to fail without it."""
        spec = self._specs[line]
        copy = self._copy_of[line]
        if line not in self._passes_copy:
            self._try_unbroken([line], copy)
        if not (self._passes_copy[line] and self._passes_input.get(line, True)):
            return False
        result = self._harness.run([spec], missed.fault, copy)[spec.name]
        return self._harness.found_fault(spec, result)


def _as_pasted(lines: list[str], harness: Harness) -> dict[str, CheckSpec]:
    """Returns the check of each line, as the reader of a suite's file takes that very text."""
    file = harness.whole.path.with_name("rules.yaml")
    file.write_text("\n".join(lines), "utf-8")
    entries = read_yaml(file, "the rules") or []
    return dict(zip(lines, map(CheckSpec.model_validate, entries), strict=True))


def _passing(specs: dict[str, CheckSpec], harness: Harness) -> dict[str, bool]:
    """Returns whether each check passes on the whole input, as `dqgate check` reads it."""
    if not specs:
        return {}
    job = with_checks(harness.job, specs.values())
    if any(isinstance(spec.params, HistoryCheck) for spec in specs.values()):
        job = replace(job, baseline=job.data)
    with evaluate(job) as evaluation:
        outcomes = {result.name: result.outcome for result in evaluation.report.checks}
    return {line: outcomes[spec.name] == "passed" for line, spec in specs.items()}


def _line(rule: Rule, names: dict[str, str]) -> str:
    """Returns a rule as a line of YAML. Equal rules share a name, and no two others do.

    `names` holds the rule that has each name so far, and is added to.
    """
    content = repr(rule)
    name = base = re.sub(r"\W+", "_", rule["name"]).strip("_").lower()
    number = 1
    while names.setdefault(name, content) != content:
        number += 1
        name = f"{base}_{number}"
    return f"- {flow(rule | {'name': name})}"
