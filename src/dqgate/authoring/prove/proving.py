"""The main path: check the healthy data, copy it, then try each check and each fault."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

from dqgate.api import prepared
from dqgate.authoring.prove.harness import STEADY_DAYS, Bench, Results, found_fault, with_checks
from dqgate.authoring.prove.model import CheckProof, FaultResult, Proof
from dqgate.authoring.prove.realistic import Realistic, realistic_faults, traits_of
from dqgate.authoring.prove.reasons import why_it_cannot_fail, why_skipped
from dqgate.authoring.prove.suggested_checks import remedies
from dqgate.authoring.prove.targeted import aimed_at
from dqgate.checks.builtin.guards import GUARDS
from dqgate.checks.params import as_number
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Blocked, UsageError
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking import masked_errors, path_mask
from dqgate.reports.model import Report
from dqgate.suite.model import CheckSpec
from dqgate.wording import counted, some

MOST_TRIES = 30  # faults per check
_UNSET = dict.fromkeys(("suite", "dataset", "part", "store", "ledger", "ref"))


def prove(data: Any, seed: int = 0, min: float | str = 0, **keywords: Any) -> Proof:
    """Raises `Blocked` where the data fails the suite to begin with."""
    least = _share(min)
    if not (isinstance(seed, int) and 0 <= seed < 2**63):
        raise UsageError(f"--seed takes a whole number from 0, not {seed!r}")
    with (
        prepared(data, **(_UNSET | keywords)) as (job, _),
        masked_errors(job),
        trial_of(job, seed) as trial,
    ):
        checks, faults, bench = trial.checks(), trial.faults(), trial.bench
    sample = None if bench.sample is bench.whole else bench.sample.rows
    source = path_mask(job, [bench.batch])(job.data.label)
    facts = (source, job.suite.origin, seed, trial.rows, sample, least)
    return Proof(*facts, checks, faults, list(trial.notes()))


def _share(given: float | str) -> Fraction:
    number = as_number(str(given).removesuffix("%"))
    share = Fraction(-1 if number is None else number) / (100 if str(given).endswith("%") else 1)
    if not 0 <= share <= 1:
        raise UsageError(f"--min takes a share such as 80% or 0.8, not {given!r}")
    return share


@contextmanager
def trial_of(job: Job, seed: int) -> Iterator["Trial"]:
    job = replace(job, baseline=None)
    job.progress("checking the healthy data", 0, 1)
    with evaluate(with_checks(job, job.suite.checks)) as evaluation:
        healthy = evaluation.report
    _require_healthy(healthy)
    with (
        tempfile.TemporaryDirectory(prefix="dqgate-") as folder,
        DuckEngine(job.suite.timezone, resources=job.resources) as engine,
    ):
        job.progress("copying the data", 0, 1)
        bench = Bench(job, Path(folder).resolve(), engine, seed)
        if not bench.whole.rows:
            raise Blocked(f"{healthy.source} has no readable row to break", healthy)
        yield Trial(bench, healthy)


def _require_healthy(report: Report) -> None:
    if report.status == "FAIL":
        critical = [check for check in report.failures if check.severity == "CRITICAL"]
        lines = [f"{report.source} is not healthy: it fails the suite before anything is broken"]
        lines += [f"  {check.name}: {check.message}" for check in critical[:5]]
        lines.append("Give prove a batch that passes; `dqgate check` shows the whole report")
        raise Blocked("\n".join(lines), report)


class Trial:
    """A check takes part only on a copy where, unbroken, it passes."""

    def __init__(self, bench: Bench, healthy: Report) -> None:
        self.bench, self.rows = bench, healthy.summary.row_count or 0
        self.specs = [check for check in bench.job.suite.checks if check.enabled]
        self.healthy = {result.name: result for result in healthy.checks}
        self.places = {spec.name: bench.copy_for(spec) for spec in self.specs}
        self.controls: Results = {}
        for copy in dict.fromkeys([bench.sample, bench.whole]):
            bench.job.progress("checking the unbroken copy", 0, 1)
            here = [spec for spec in self.specs if self.places[spec.name] is copy]
            self.controls |= bench.control(here, copy)
            for spec in here:  # such as a `where` that the sample has no row for
                if self.controls[spec.name].outcome != self.healthy[spec.name].outcome:
                    self.places[spec.name] = bench.whole

    def checks(self) -> list[CheckProof]:
        proofs = []
        for done, spec in enumerate(self.specs):
            self.bench.job.progress("making each check fail", done, len(self.specs))
            proofs.append(self._check(spec))
        return proofs

    def _check(self, spec: CheckSpec) -> CheckProof:
        bench, copy = self.bench, self.places[spec.name]
        healthy, control = self.healthy[spec.name], self.controls[spec.name]
        proof = CheckProof(spec.name, spec.type, "not_proven", "", sampled=copy is not bench.whole)
        if not healthy.passed:
            return replace(proof, result="already_failing", reason=healthy.message)
        if not control.passed:
            return replace(proof, reason="it was not tried: it fails on the unbroken, typed copy")
        if control.outcome == "skipped":
            return replace(proof, result="cannot_fail", reason=why_skipped(spec, control))
        # A fault is tried even where a reason is known, so that a wrong reason is not believed.
        reason, tried = why_it_cannot_fail(spec, bench), 0
        company = self._sound(copy) if spec.type == "all_checks_ran" else [spec]
        for fault in islice(aimed_at(spec, bench, copy), 1 if reason else MOST_TRIES):
            tried += 1
            if found_fault(result := bench.run(company, fault, copy)[spec.name]):
                return replace(proof, result="proven", reason=fault.text, message=result.message)
        if reason:
            return replace(proof, result="cannot_fail", reason=reason)
        return replace(proof, reason=f"no fault that was tried made it fail ({tried} tried)")

    def _sound(self, copy: object) -> list[CheckSpec]:
        return [
            spec
            for spec in self.specs
            if self.places[spec.name] is copy
            and self.healthy[spec.name].passed
            and self.controls[spec.name].passed
            and spec.type != "anomaly"
        ]

    def faults(self) -> list[FaultResult]:
        traits = traits_of(self.bench)
        faults, results = realistic_faults(self.bench, traits), []
        for done, one in enumerate(faults):
            self.bench.job.progress("trying realistic faults", done, len(faults))
            results.append(self._fault(one))
        missed = [index for index, result in enumerate(results) if result.result == "missed"]
        rules = remedies([faults[index] for index in missed], self.bench, traits)
        for index, rule in zip(missed, rules, strict=True):
            results[index] = replace(results[index], rule=rule)
        return results

    def _fault(self, one: Realistic) -> FaultResult:
        bench = self.bench
        failed: dict[str, str] = {}
        # A guard keeps the suite's settings in every run, and is believed only on its own copy.
        guards = [s for s in bench.job.suite.checks if isinstance(s.params, GUARDS)]
        for copy in dict.fromkeys([bench.sample, bench.whole]):
            checks = self._sound(copy)
            if copy is not bench.sample:
                reached = (s for s in checks if one.fault.reaches(self._columns_of(s)))
                if not (checks := list(reached)):
                    continue
            aside = {guard.name: guard for guard in guards if guard not in checks}
            results = bench.run([*checks, *aside.values()], one.fault, copy)
            failed |= {
                name: result.severity
                for name, result in results.items()
                if not result.passed and (name not in aside or result.type == "all_checks_ran")
            }
            if "CRITICAL" in failed.values():
                break
        by = sorted(failed, key=lambda name: (failed[name] != "CRITICAL", name not in self.places))
        names = [column.name for column in one.columns]
        found = FaultResult(one.kind, names, one.fault.text, "missed", by)
        if not failed:
            return found
        return replace(found, result="stopped" if "CRITICAL" in failed.values() else "warned")

    def _columns_of(self, spec: CheckSpec) -> set[str]:
        return {column.name for column in self.bench.read_by(spec)}

    def notes(self) -> Iterator[str]:
        bench = self.bench
        if bench.sample is not bench.whole:
            note = f"checks of single rows were tried on a sample of {bench.sample.rows:,} rows"
            whole = [name for name, copy in self.places.items() if copy is bench.whole]
            yield note + (f"; {some(whole, 10)} on all the rows" if whole else "")
        if left_out := self.rows - bench.whole.rows:
            yield f"the copy leaves out {counted(left_out, 'row')} with an unreadable value"
        if warning := [name for name, result in self.healthy.items() if not result.passed]:
            yield f"the data already warns, so these get no credit for a fault: {some(warning, 10)}"
        if bands := [spec.name for spec in self.specs if spec.type == "anomaly"]:
            yield (
                f"{some(bands)}: tried against {STEADY_DAYS} days of this same batch. A real band "
                "is wider, so it gets no credit for a fault"
            )
        if off := [check.name for check in bench.job.suite.checks if not check.enabled]:
            yield f"switched off, and not tried: {some(off, 10)}"
