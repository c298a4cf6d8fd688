"""Keeps sensitive values out of what a run says about itself: labels, errors and queries."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from dqgate.columns import Relation, loose
from dqgate.errors import DqgateError
from dqgate.reports.model import Report
from dqgate.reports.phrases import HIDDEN
from dqgate.sources.base import Source
from dqgate.sources.inference.binding import names_sought
from dqgate.sources.inference.sensitivity import marked, marked_names, with_sensitive
from dqgate.sources.path_mask import PathMask
from dqgate.sql import INTERNAL
from dqgate.storage.location import Location
from dqgate.suite.model import Suite
from dqgate.suite.reading import Reading

if TYPE_CHECKING:
    from dqgate.evaluation.job import Job

_Job = TypeVar("_Job", bound="Job")
Mask = Callable[[str], str]
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|[\w.]+""")


def named_by(suite: Suite) -> frozenset[str]:
    """The loose names of the columns that a suite declares or that its checks use."""
    named: set[str] = set()
    for reading in (suite, *suite.refs.values()):
        named |= names_sought(reading.columns, {})
    for check in suite.checks:
        for needs in (check.needs(), check.mentions(), *check.refs().values()):
            named |= names_sought({}, needs)
    return frozenset(named)


def named_in(job: "Job") -> frozenset[str]:
    """The same, with the names that `--column` gives."""
    return named_by(job.suite) | names_sought(job.reading.columns, {})


def with_marks_of_refs(batch: Relation, refs: Mapping[str, Relation], job: "Job") -> Relation:
    """Marks each column that `reconcile` pairs with a sensitive one, as it has the same values."""
    paired = set()
    for check in job.checks:
        params = check.params
        if not params.type_traits.compares_with_ref:
            continue
        for truth in (refs[name] for name in params.refs() if name in refs):
            shared = params.needs().keys() & truth.columns.keys() & batch.columns.keys()
            paired |= {batch.columns[name].name for name in shared if truth.columns[name].sensitive}
    return with_sensitive(batch, paired) if paired else batch


def path_mask(job: "Job", tables: Sequence[Relation] | None = None) -> Mask:
    """Masks the job's paths in a text. `tables` is None where the data has not been read."""
    if not job.has_secrets:
        return str
    in_doubt = tables is None or any(table.lacks_a_secret for table in tables)
    inputs = [job.data, *job.refs.values(), *filter(None, [job.baseline])]
    files = [file for data in inputs for file in data.files]
    readings = [job.reading, *job.suite.refs.values()]
    return PathMask(readings, files, named=named_in(job) if in_doubt else None)


def masked_texts(value: Any, mask: Mask) -> Any:
    """A JSON value with the mask applied to each text in it."""
    if isinstance(value, dict):
        return {key: masked_texts(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [masked_texts(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value


def masked_job(job: _Job) -> _Job:
    """The job, with labels, options and an `explain` that hold no sensitive value."""
    if not job.has_secrets:
        return job
    mask = path_mask(job, ())

    def labelled(data: Source) -> Source:
        return replace(data, label=mask(data.label)) if data.files else data

    options = {
        name: masked_texts(value, mask) if name in ("ref", "baseline") else value
        for name, value in job.options.items()
    }
    secret = marked_names(job.reading.columns)
    if any(loose(name) in secret for where in job.filters(job.data) for name in where.needs):
        options["where"] = HIDDEN
    return replace(
        job,
        data=labelled(job.data),
        refs={name: labelled(data) for name, data in job.refs.items()},
        baseline=job.baseline and labelled(job.baseline),
        options=options,
        explain=job.explain and _without_values(job.explain, job),
    )


def masked_report(report: Report, job: "Job", tables: Sequence[Relation] | None) -> Report:
    """The report without the sensitive parts of paths."""
    return with_mask(report, path_mask(job, tables)) if job.has_secrets else report


def with_mask(report: Report, mask: Mask) -> Report:
    """The report with the mask applied wherever it may name a file."""
    checks = [
        replace(check, message=mask(check.message), details=masked_texts(check.details, mask))
        for check in report.checks
    ]
    return replace(
        report,
        checks=checks,
        source=mask(report.source),
        notes=list(map(mask, report.notes)),
        options=masked_texts(report.options, mask),
    )


def hides_an_argument(report: Report, arguments: Sequence[str]) -> bool:
    """Whether the report masks or leaves out a value of these words of its command line."""
    constants = len(report.options.get("constant", ()))
    is_masked = HIDDEN in json.dumps([report.source, report.options])
    return is_masked or arguments.count("--constant") > constants


def may_quote_data(error: Exception) -> bool:
    """Even SQL that never ran can be refused for a type, which PIVOT makes of values."""
    names_a_type = re.search(r"\b(ENUM|STRUCT)\(", str(error)) is not None
    return names_a_type or bool(getattr(error, "may_quote_data", True))


@contextmanager
def masked_errors(job: "Job") -> Iterator[None]:
    """Within it, errors lose the sensitive parts of the job's paths."""
    try:
        yield
    except DqgateError as error:
        mask_message(error, path_mask(job))
        raise


@contextmanager
def masked_while_finding(readings: Sequence[Reading], given: Iterable[Any]) -> Iterator[None]:
    """The same, before there is a job: `given` is what the caller gave as data."""
    try:
        yield
    except DqgateError as error:
        lists = (data if isinstance(data, list | tuple) else [data] for data in given)
        names = (item for items in lists for item in items if isinstance(item, str | os.PathLike))
        paths = [Location.of(os.fspath(name)) for name in names]
        if any(marked(reading.columns) for reading in readings):
            mask_message(error, PathMask(readings, [], paths))
        raise


def mask_message(error: Exception, mask: Mask) -> None:
    if (message := mask(str(error))) != str(error):
        error.args = (message,)
        error.__cause__, error.__suppress_context__ = None, True  # a traceback would print them


def _without_values(show: Callable[[str], None], job: "Job") -> Callable[[str], None]:
    """Shows each query without the texts, names and numbers that the suite does not hold itself.

    A query can hold paths, a header that is data, and the values of `--where` and `--constant`.
    """
    content = job.suite.to_dict()
    for reading in (content, *content.get("refs", {}).values()):
        for spec in reading.get("columns", {}).values():
            if isinstance(spec, dict) and spec.get("sensitive"):
                spec.pop("value", None)
    own = json.dumps([content, job.data.name_in_queries], ensure_ascii=False, default=str)
    words = {"0", "1", "data", *re.findall(r"\w+", own.lower())}
    return lambda sql: show(_masked_query(sql, words))


def _masked_query(sql: str, words: set[str]) -> str:
    if "\\'" in sql:  # engines differ on whether this ends a text
        return "-- a query is withheld, as it may hold sensitive data"

    def shown(found: re.Match[str]) -> str:
        token = found[0]
        is_quoted = token[0] in "'\"`"
        parts = re.findall(r"\w+", token.lower())
        is_known = all(part in words or part.startswith(INTERNAL) for part in parts)
        if is_known or not (is_quoted or token[0].isdigit()):
            return token
        return f"{token[0]}{HIDDEN}{token[0]}" if is_quoted else HIDDEN

    return _TOKEN.sub(shown, sql)
