"""Checks against another table."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import Field, model_validator

from dqgate.checks.base import COUNTED, Check, Context, RowCheck, Verdict
from dqgate.checks.exact import Operand
from dqgate.checks.measures import Counts, Measure, Query, Rows
from dqgate.checks.pairs import is_within, parts
from dqgate.checks.params import Distance, Name, Names
from dqgate.columns import NUMERIC, TEMPORAL, Column, Need, Relation, all_present, all_readable
from dqgate.sql import INTERNAL, all_of, any_of, only_if, quote, same
from dqgate.wording import counted, some

_OURS, _THEIRS, _COPY = "data", f"{INTERNAL}other", f"{INTERNAL}copy"
_COPIES = f"{INTERNAL}true_copies"
_ENDS = ("min", "max")


def _paired(
    context: Context, ours: Sequence[str], to: str, theirs: Sequence[str]
) -> list[tuple[str, str]]:
    """Pairs of SQL that are all equal where each of our columns equals theirs."""
    other = context.refs[to.lower()]
    if absent := [name for name in theirs if name not in other.columns]:
        raise LookupError(f"{to} has no column {some(absent)}; it has {some([*other.headers], 10)}")
    columns = ((context[a], other.columns[b]) for a, b in zip(ours, theirs, strict=True))
    return [
        pair
        for a, b in columns
        for pair in _alike(a, b, not context.batch.capabilities.has_exact_decimals)
    ]


def _alike(ours: Column, theirs: Column, translated: bool) -> list[tuple[str, str]]:
    types = {ours.type, theirs.type}
    if types == {"timestamp"} or types <= set(NUMERIC):
        return parts(Operand.of(ours, _OURS), Operand.of(theirs, _THEIRS), translated)
    if len(types) == 1:
        left, right = ours.sql, theirs.sql
    elif types <= set(TEMPORAL):
        left, right = ours.day, theirs.day
    else:
        left, right = ours.text, theirs.text
    return [(f"{_OURS}.{left}", f"{_THEIRS}.{right}")]


def _exists(table: Relation, condition: str) -> str:
    return f"EXISTS (SELECT 1 FROM {table.name} AS {_THEIRS} WHERE {condition})"


def _by_key(
    table: Relation, alias: str, keys: Sequence[tuple[str, str]], facts: Mapping[str, str]
) -> str:
    """Joins one row for each of the table's keys, which is the second of each pair."""
    names = [f"{INTERNAL}key{index}" for index in range(len(keys))]
    named = {name: key for name, (_, key) in zip(names, keys, strict=True)}
    chosen = (f"{sql} AS {name}" for name, sql in {**named, _COPIES: "count(*)", **facts}.items())
    grouped = f"SELECT {', '.join(chosen)} FROM {table.name} AS {alias} GROUP BY {', '.join(names)}"
    paired = all_of(same(key, name) for name, (key, _) in zip(names, keys, strict=True))
    return f"LEFT JOIN ({grouped}) AS {INTERNAL}keys ON {paired}"


def _copy_number(table: Relation, key: Sequence[str], others: Sequence[str]) -> str:
    keys = ", ".join(table.columns[name].sql for name in key)
    order = ", ".join(table.columns[name].sql for name in (*key, *others))
    return f"row_number() OVER (PARTITION BY {keys} ORDER BY {order})"


class Reference(RowCheck):
    """Each value is found in a column of another table.

    A row with a missing part is passed over. Numbers and dates are compared by value where both
    sides have them, and everything else as written. A timestamp meets a date by its day.
    """

    type = "reference"
    dimension = "consistency"

    column: Names = Field(description="One column, or several.")
    to: Name = Field(description="The name of a `--ref`.")
    to_column: Names | None = Field(None, description="Its columns; by default, the same names.")

    @model_validator(mode="after")
    def _equally_many(self) -> Self:
        if self.to_column and len(self.to_column) != len(self.column):
            raise ValueError("column and to_column must name equally many columns")
        return self

    def needs(self) -> Mapping[str, Need]:
        return dict.fromkeys(self.column, Need.ANY)

    def refs(self) -> Mapping[str, Mapping[str, Need]]:
        return {self.to.lower(): dict.fromkeys(self.to_column or self.column, Need.ANY)}

    def holds(self, context: Context) -> str:
        pairs = _paired(context, self.column, self.to, self.to_column or self.column)
        found = _exists(context.refs[self.to.lower()], all_of(f"{a} = {b}" for a, b in pairs))
        return only_if(all_present(context[name] for name in self.column), found)

    def fault(self, context: Context) -> str:
        return f"{', '.join(self.column)} not found in {self.to}"


class Reconcile(Check):
    """The batch has the same rows as a source of truth.

    Violations are the rows that are missing, extra or different; a share is of the batch's rows
    plus the missing ones. A second copy of a row is extra, and a value that only one side has is
    a difference. `where` narrows which rows can be extra or different; a row is missing if the
    whole batch lacks it. A timestamp meets a date by its day.
    """

    type = "reconcile"
    dimension = "accuracy"
    options = COUNTED - {"by"}
    judges_no_rows = True

    to: Name = Field(description="The name of a `--ref`.")
    key: Names = Field(description="The columns that pair the rows.")
    columns: Names | None = Field(None, description="The columns that must agree.")
    within: Distance = Field(
        "0", description="How far numbers may differ: an amount, or a share of the true value."
    )

    def needs(self) -> Mapping[str, Need]:
        compared = Need.ANY if self.within == "0" else Need.ORDERED
        return dict.fromkeys(self.key, Need.ANY) | dict.fromkeys(self.columns or (), compared)

    def refs(self) -> Mapping[str, Mapping[str, Need]]:
        return {self.to.lower(): self.needs()}

    def measures(self, context: Context) -> Mapping[str, Measure]:
        truth, keys = context.refs[self.to.lower()], _paired(context, self.key, self.to, self.key)
        readable = all_readable(context[name] for name in self.key)
        # A key's third row is extra, or missing, where the other side has it only twice.
        numbered = ((_COPY, _copy_number(context.batch, self.key, self.columns or ())),)
        has_partner = f"{_COPY} <= coalesce({_COPIES}, 0)"
        facts: dict[str, str] = {}
        agree = all_of(self._agrees(name, context, facts) for name in self.columns or ())
        lookup = _by_key(truth, _THEIRS, keys, facts)
        shown = ", ".join(f"{truth.columns[name].sql} AS {quote(name)}" for name in self.key)
        true_rows = f"SELECT *, {_copy_number(truth, self.key, ())} AS {_COPY} FROM {truth.name}"
        ours = _by_key(context.batch, _OURS, [pair[::-1] for pair in keys], {})
        lost = f"SELECT {shown} FROM ({true_rows}) AS {_THEIRS} {ours} WHERE NOT ({has_partner})"
        sound = f"NOT ({has_partner}) OR coalesce({agree}, FALSE)"
        return {
            "different": Rows(only_if(readable, sound), numbered, lookup=lookup),
            "extra": Rows(only_if(readable, has_partner), numbered, lookup=lookup),
            "missing": Query(lost, of_batch=False),
        }

    def _agrees(self, name: str, context: Context, facts: dict[str, str]) -> str:
        """With every true row of its key: with the least and the greatest, and in being there."""

        def fact(aggregate: str) -> str:
            alias = f"{INTERNAL}fact{len(facts)}"
            facts[alias] = aggregate
            return alias

        pairs = _paired(context, [name], self.to, [name])
        column, true = context[name], context.refs[self.to.lower()].columns[name]
        ends = all_of(
            f"{ours} = {fact(f'{end}({theirs})')}" for ours, theirs in pairs for end in _ENDS
        )
        if {column.type, true.type} <= set(NUMERIC) and self.within != "0":
            value, translated = (
                Operand.of(column, _OURS),
                not context.batch.capabilities.has_exact_decimals,
            )
            bases = [Operand(fact(f"{end}({_THEIRS}.{true.sql})"), true.sql_type) for end in _ENDS]
            near = all_of(is_within(value, base, self.within, translated) for base in bases)
            ends = any_of([ends, near])
        ours, theirs = pairs[0]
        known = fact(f"count({theirs})")
        agrees = (
            f"CASE WHEN {ours} IS NULL THEN {known} = 0 ELSE {known} = {_COPIES} AND ({ends}) END"
        )
        return any_of([column.unreadable, agrees])

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        found = {kind: values[kind].violations for kind in ("missing", "extra", "different")}
        counts = Counts(sum(found.values()), values["extra"].evaluated + found["missing"])
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in found.items() if count)
        message = f"{counted(counts.violations, 'row')} at odds with {self.to}: {kinds}"
        return Verdict.counted(counts, message, **found)

    def reveals(self, context: Context) -> bool:
        return False
