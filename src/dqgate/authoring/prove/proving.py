"""The main path: check the healthy data, copy it, then try each check and each fault."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path

from dqgate.api import CheckRequest, prepared
from dqgate.authoring.prove.copies import Copy
from dqgate.authoring.prove.faults import NO_FAULT, Fault
from dqgate.authoring.prove.harness import STEADY_DAYS, Harness, Results, with_checks
from dqgate.authoring.prove.model import CheckProof, FaultResult, Proof
from dqgate.authoring.prove.realistic import RealisticFault, column_stats, realistic_faults
from dqgate.authoring.prove.reasons import why_it_cannot_fail, why_skipped
from dqgate.authoring.prove.suggested_checks import suggested_checks
from dqgate.authoring.prove.targeted import targeted_faults
from dqgate.checks.builtin.guards import GUARDS
from dqgate.checks.params import as_number
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Blocked, UsageError
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking.errors import masked_errors
from dqgate.evaluation.masking.paths import path_mask
from dqgate.evaluation.progress import Progress, quiet
from dqgate.reports.model import CheckResult, Report
from dqgate.suite.model import CheckSpec
from dqgate.wording import counted, some

MOST_TRIES = 30  # faults per check


def prove(request: CheckRequest, seed: int, min: float | str, progress: Progress = quiet) -> Proof:
    """Returns the proof of a suite on some data. Raises `Blocked` if the data fails the suite."""
    least = _share(min)
    if not (isinstance(seed, int) and 0 <= seed < 2**63):
        raise UsageError(f"--seed takes a whole number from 0, not {seed!r}")
    with (
        prepared(request, progress) as (job, _),
        masked_errors(job),
        trial_of(job, seed) as trial,
    ):
        checks = trial.checks()
        faults = trial.faults()
    harness = trial.harness
    return Proof(
        source=path_mask(job, [harness.batch])(job.data.label),
        suite=job.suite.origin,
        seed=seed,
        rows=trial.rows,
        sample_rows=None if harness.sample is harness.whole else harness.sample.rows,
        least=least,
        checks=checks,
        faults=faults,
        notes=list(trial.notes()),
    )


def _share(given: float | str) -> Fraction:
    number = as_number(str(given).removesuffix("%"))
    everything = 100 if str(given).endswith("%") else 1
    if number is None or not 0 <= number <= everything:
        raise UsageError(f"--min takes a share such as 80% or 0.8, not {given!r}")
    return Fraction(number) / everything


@contextmanager
def trial_of(job: Job, seed: int) -> Iterator["Trial"]:
    """Checks and copies the healthy data, and yields a trial on copies that last as long."""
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
        harness = Harness(job, Path(folder).resolve(), engine, seed)
        if not harness.whole.rows:
            raise Blocked(f"{healthy.source} has no readable row to break", healthy)
        yield Trial(harness, healthy)


def _require_healthy(report: Report) -> None:
    if report.status == "FAIL":
        critical = [check for check in report.failures if check.severity == "CRITICAL"]
        lines = [f"{report.source} is not healthy: it fails the suite before anything is broken"]
        lines += [f"  {check.name}: {check.message}" for check in critical[:5]]
        lines.append("Give prove a batch that passes; `dqgate check` shows the whole report")
        raise Blocked("\n".join(lines), report)


class Trial:
    """Tries faults on a suite. A check takes part only on a copy that it passes unbroken."""

    def __init__(self, harness: Harness, healthy: Report) -> None:
        self.harness = harness
        self.rows = healthy.summary.row_count or 0
        self.specs = [check for check in harness.job.suite.checks if check.enabled]
        self.healthy = {result.name: result for result in healthy.checks}
        self.copy_of = {spec.name: harness.copy_for(spec) for spec in self.specs}
        self.controls: Results = {}  # on the unbroken copies
        for copy in dict.fromkeys([harness.sample, harness.whole]):
            harness.job.progress("checking the unbroken copy", 0, 1)
            here = [spec for spec in self.specs if self.copy_of[spec.name] is copy]
            self.controls |= harness.control(here, copy)
            # The sample can mislead a check, as when it has no row for its `where`.
            for spec in here:
                if self.controls[spec.name].outcome != self.healthy[spec.name].outcome:
                    self.copy_of[spec.name] = harness.whole

    def checks(self) -> list[CheckProof]:
        """Returns for each check whether it was shown to fail."""
        proofs = []
        for done, spec in enumerate(self.specs):
            self.harness.job.progress("making each check fail", done, len(self.specs))
            proofs.append(self._check(spec))
        return proofs

    def _check(self, spec: CheckSpec) -> CheckProof:
        harness = self.harness
        copy = self.copy_of[spec.name]
        healthy = self.healthy[spec.name]
        control = self.controls[spec.name]
        proof = CheckProof(
            spec.name, spec.type, "not_proven", "", sampled=copy is not harness.whole
        )
        if not healthy.passed:
            return replace(proof, result="already_failing", reason=healthy.message)
        if repeated := self._failure_on_a_repeated_batch(spec):
            text = "the same rows as in the partitions before"
            return replace(proof, result="proven", reason=text, message=repeated.message)
        if not control.passed:
            return replace(proof, reason="it was not tried: it fails on the unbroken, typed copy")
        if control.outcome == "skipped":
            return replace(proof, result="cannot_fail", reason=why_skipped(spec, control))
        # A fault is tried even where a reason is known, so that a wrong reason is not believed.
        reason = why_it_cannot_fail(spec, harness)
        tried = 0
        to_run = self._credited(copy) if spec.params.type_traits.judges_other_checks else [spec]
        for fault in islice(targeted_faults(spec, harness, copy), 1 if reason else MOST_TRIES):
            tried += 1
            result = harness.run(to_run, fault, copy)[spec.name]
            if harness.found_fault(spec, result):
                return replace(proof, result="proven", reason=fault.text, message=result.message)
        if reason:
            return replace(proof, result="cannot_fail", reason=reason)
        return replace(proof, reason=f"no fault that was tried made it fail ({tried} tried)")

    def _failure_on_a_repeated_batch(self, spec: CheckSpec) -> CheckResult | None:
        """Returns the result of a check that fails when `previous` equals the batch."""
        tables = self.harness.previous_tables(spec)
        has_real_data = all(table.partitions for table in tables)
        if not tables or (has_real_data and not self.controls[spec.name].passed):
            return None
        copy = self.copy_of[spec.name]
        result = self.harness.run([spec], NO_FAULT, copy, is_repeated=True)[spec.name]
        return result if self.harness.found_fault(spec, result) else None

    def _credited(self, copy: Copy) -> list[CheckSpec]:
        """Returns the checks whose failure on this copy counts as catching a fault."""
        return [
            spec
            for spec in self.specs
            if self.copy_of[spec.name] is copy
            and self.healthy[spec.name].passed
            and self.controls[spec.name].passed
            and not spec.params.type_traits.learns_from_history
        ]

    def faults(self) -> list[FaultResult]:
        """Returns what the suite made of each realistic fault, with a rule for a missed one."""
        stats = column_stats(self.harness)
        faults = realistic_faults(self.harness, stats)
        results = []
        for done, one in enumerate(faults):
            self.harness.job.progress("trying realistic faults", done, len(faults))
            results.append(self._fault(one))
        missed = [index for index, result in enumerate(results) if result.result == "missed"]
        rules = suggested_checks([faults[index] for index in missed], self.harness, stats)
        for index, rule in zip(missed, rules, strict=True):
            results[index] = replace(results[index], rule=rule)
        return results

    def _fault(self, realistic: RealisticFault) -> FaultResult:
        failed = self._failed_checks(realistic.fault)
        # Critical checks come first, and within each severity the suite's own before the guards.
        caught_by = sorted(
            failed, key=lambda name: (failed[name] != "CRITICAL", name not in self.copy_of)
        )
        names = [column.name for column in realistic.columns]
        found = FaultResult(realistic.kind, names, realistic.fault.text, "missed", caught_by)
        if not failed:
            return found
        return replace(found, result="stopped" if "CRITICAL" in failed.values() else "warned")

    def _failed_checks(self, fault: Fault) -> dict[str, str]:
        """Returns the severity of each check that the fault fails. The sample is tried first."""
        harness = self.harness
        failed: dict[str, str] = {}
        guards = [spec for spec in harness.job.suite.checks if isinstance(spec.params, GUARDS)]
        for copy in dict.fromkeys([harness.sample, harness.whole]):
            checks = self._credited(copy)
            if copy is not harness.sample:
                checks = [spec for spec in checks if fault.affects(self._columns_of(spec))]
                if not checks:
                    continue
            # A guard keeps the suite's settings in every run, and is believed only on its own
            # copy. The errors of other checks count on any copy.
            other_guards = [guard for guard in guards if guard not in checks]
            ignored = {
                guard.name
                for guard in other_guards
                if not guard.params.type_traits.judges_other_checks
            }
            for name, result in harness.run([*checks, *other_guards], fault, copy).items():
                if not result.passed and name not in ignored:
                    failed[name] = result.severity
            if "CRITICAL" in failed.values():
                break
        return failed

    def _columns_of(self, spec: CheckSpec) -> set[str]:
        return {column.name for column in self.harness.read_by(spec)}

    def notes(self) -> Iterator[str]:
        harness = self.harness
        if harness.sample is not harness.whole:
            note = f"checks of single rows were tried on a sample of {harness.sample.rows:,} rows"
            whole = [name for name, copy in self.copy_of.items() if copy is harness.whole]
            yield note + (f"; {some(whole, 10)} on all the rows" if whole else "")
        if left_out := self.rows - harness.whole.rows:
            yield f"the copy leaves out {counted(left_out, 'row')} with an unreadable value"
        if warning := [name for name, result in self.healthy.items() if not result.passed]:
            yield f"the data already warns, so these get no credit for a fault: {some(warning, 10)}"
        if learning := [s.name for s in self.specs if s.params.type_traits.learns_from_history]:
            yield (
                f"{some(learning)}: tried against {STEADY_DAYS} days of this same batch. A real "
                "band is wider, so it gets no credit for a fault"
            )
        without_history = [
            spec.name
            for spec in self.specs
            if not all(table.partitions for table in harness.previous_tables(spec))
        ]
        if without_history:
            yield f"{some(without_history)}: the healthy batch stands in for earlier partitions"
        if off := [check.name for check in harness.job.suite.checks if not check.enabled]:
            yield f"switched off, and not tried: {some(off, 10)}"
