"""Which columns a suite names, and which of the batch's hold a ref's sensitive values."""

from collections.abc import Mapping

from dqgate.columns import Relation
from dqgate.evaluation.job import Job
from dqgate.sources.inference.binding import names_sought
from dqgate.sources.inference.sensitivity import with_sensitive
from dqgate.suite.model import Suite


def named_by(suite: Suite) -> frozenset[str]:
    """Returns the loose names of the columns that a suite declares or that its checks use."""
    named: set[str] = set()
    for reading in (suite, *suite.refs.values()):
        named |= names_sought(reading.columns, {})
    for check in suite.checks:
        for needs in (check.needs(), check.mentions(), *check.refs().values()):
            named |= names_sought({}, needs)
    return frozenset(named)


def named_in(job: Job) -> frozenset[str]:
    """Returns the loose names of the columns that a job's suite or its `--column` names."""
    return named_by(job.suite) | names_sought(job.reading.columns, {})


def with_marks_of_refs(batch: Relation, refs: Mapping[str, Relation], job: Job) -> Relation:
    """Marks each column that `reconcile` pairs with a sensitive one, as it has the same values."""
    paired = set()
    for check in job.checks:
        params = check.params
        if not params.type_traits.compares_with_ref:
            continue
        compared = [refs[name] for name in params.refs() if name in refs]
        for ref in compared:
            shared = params.needs().keys() & ref.columns.keys() & batch.columns.keys()
            paired |= {batch.columns[name].name for name in shared if ref.columns[name].sensitive}
    return with_sensitive(batch, paired) if paired else batch
