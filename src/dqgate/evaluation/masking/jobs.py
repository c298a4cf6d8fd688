"""Masks what a job itself says: the labels of its data, its options and its queries."""

from dataclasses import replace
from typing import Any

from dqgate.columns import overlaps
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking.paths import Mask, masked_texts, path_mask
from dqgate.evaluation.masking.variables import secret_variables, with_secrets_noted
from dqgate.reports.phrases import HIDDEN
from dqgate.sources.base import Source
from dqgate.sources.inference.sensitivity import marked_names


def masked_job(job: Job) -> Job:
    """Returns the job with labels, reported options and an `explain` that hold no secret."""
    if not job.has_secrets:
        return job
    explain = job.explain
    if explain:
        # This imports sqlglot, which is slow and which a suite without SQL does not need.
        from dqgate.evaluation.masking.queries import without_values

        explain = without_values(explain, job)
    mask = path_mask(job, tables=())
    return replace(
        job,
        suite=with_secrets_noted(job.suite, secret_variables(job)),
        data=_with_masked_label(job.data, mask),
        refs={name: _with_masked_label(source, mask) for name, source in job.refs.items()},
        baseline=_with_masked_label(job.baseline, mask) if job.baseline else None,
        reported_options=_masked_options(job, mask),
        explain=explain,
    )


def _with_masked_label(source: Source, mask: Mask) -> Source:
    return replace(source, label=mask(source.label)) if source.files else source


def _masked_options(job: Job, mask: Mask) -> dict[str, Any]:
    """Returns the reported options with paths masked, and no value that may be sensitive."""
    options = dict(job.reported_options)
    for name in options.keys() & {"ref", "baseline"}:
        options[name] = masked_texts(options[name], mask)
    sensitive = marked_names(job.reading.columns)
    filtered_on = [name for condition in job.filters(job.data) for name in condition.needs]
    if any(overlaps(name, sensitive) for name in filtered_on):
        options["where"] = HIDDEN
    secret = secret_variables(job)
    if secret:
        options["var"] = options["var"] | dict.fromkeys(secret, HIDDEN)
    if secret & job.variables_in_filters:
        options["where"] = HIDDEN
    return options
