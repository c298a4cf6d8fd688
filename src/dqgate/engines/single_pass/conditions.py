"""Evaluates conditions on one block, with SQL's three values: true, false and NULL.

`is_understood` lists the nodes that `BlockConditions` can evaluate, so the two change together.
"""

import operator
import re
from collections.abc import Mapping
from datetime import date
from functools import reduce
from typing import Any

import pyarrow.compute as pc

from dqgate.blocks import Block, Vector
from dqgate.engines.single_pass import arrays
from dqgate.engines.single_pass.arrays import Mask, Values, both, either, opposite, settled
from dqgate.expr.nodes import Call, Case, Compare, Constant, Expr, In, IsNull, Logical, Name, Not

Views = Mapping[str, Vector]

_SAME = "IS NOT DISTINCT FROM"
_OPERATORS = {
    **{"=": operator.eq, "<>": operator.ne, _SAME: operator.eq},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
# The Python type of the constants that each kind of vector is compared with.
_CONSTANT_TYPE: dict[str, type] = {
    **{"text": str, "float": float, "boolean": bool},
    **{"integer": int, "whole": int, "date": date, "day": date},
}
# DuckDB and Arrow each have their own RE2, and versions differ in their tables of Unicode, in
# flags and in named groups. `\Q` and `\C` would not survive being put between anchors.
_DIFFERS_BY_VERSION = re.compile(r"\\[pPQC]|\(\?(?!:)")
_EPOCH = date(1970, 1, 1)


def is_understood(condition: Expr, views: Views) -> bool:
    """Returns whether it is a condition that gets the same value here as in DuckDB."""
    match condition:
        case Constant(value=value):
            return value is None or isinstance(value, bool)
        case Name(sql=name):
            return name in views and (views[name].is_unreadable_view or _type(name, views) is bool)
        case IsNull(operand=Name(sql=name)):
            return name in views
        case Not() | Logical() | Case() | IsNull():
            return all(is_understood(child, views) for child in condition.children)
        case Compare(left=Name(sql=name), sign=sign, right=Constant(value=value)):
            if value is None:
                return sign == _SAME and name in views
            is_ordered_text = isinstance(value, str) and sign not in ("=", "<>", _SAME)
            return _fits(value, name, views) and not is_ordered_text
        case Compare(left=Name(sql=left), sign=sign, right=Name(sql=right)):
            return sign != _SAME and _type(left, views) is _type(right, views) in (float, int, date)
        case In(operand=Name(sql=name), values=values):
            return all(isinstance(v, Constant) and _fits(v.value, name, views) for v in values)
        case Call("regexp_full_match", (Name(sql=name), Constant(value=str(regex)))):
            return _type(name, views) is str and is_pattern_understood(regex)
    return False


def is_pattern_understood(regex: str) -> bool:
    return not _DIFFERS_BY_VERSION.search(regex)


def _type(name: str, views: Views) -> type | None:
    """Returns the Python type of a view's values, or None if they cannot be compared here."""
    vector = views.get(name)
    return _CONSTANT_TYPE.get(vector.kind) if vector and not vector.is_unreadable_view else None


def _fits(constant: Any, name: str, views: Views) -> bool:
    if type(constant) is not _type(name, views):
        return False
    return abs(constant) < 2**63 if type(constant) is int else bool(constant == constant)


class BlockConditions:
    """The conditions of one block. Each is evaluated once, however many others hold it."""

    def __init__(self, block: Block, views: Views, computed: Mapping[str, Expr]) -> None:
        self.rows = len(next(iter(block.values())))
        self._block = block
        self._views = views
        self._computed = computed  # conditions that others read by name
        self._values: dict[Vector, Values] = {}
        self._masks: dict[tuple[str, bool], Mask] = {}

    def values(self, name: str) -> Values:
        """Returns the values behind a view."""
        vector = self._views[name]._replace(is_unreadable_view=False)
        if vector not in self._values:
            self._values[vector] = arrays.values_of(self._block[vector.position], vector)
        return self._values[vector]

    def rows_where(self, condition: Expr, outcome: bool = True) -> Mask:
        """Returns the rows in which the condition has this outcome. NULL is neither of the two."""
        key = str(condition), outcome
        if key not in self._masks:
            self._masks[key] = self._evaluate(condition, outcome)
        return self._masks[key]

    def _evaluate(self, condition: Expr, outcome: bool) -> Mask:
        match condition:
            case Constant(value=value):
                return value is outcome
            case Not(operand=operand):
                return self.rows_where(operand, not outcome)
            case Logical(word=word, parts=parts):
                # AND is true where all parts are, and false where one is. OR is the reverse.
                combine = both if (word == "AND") == outcome else either
                return reduce(combine, (self.rows_where(part, outcome) for part in parts))
            case Case(condition=test, then=then, otherwise=otherwise):
                chosen = self.rows_where(test)
                found = both(chosen, self.rows_where(then, outcome))
                others = self.rows_where(otherwise, outcome)
                return found if others is False else either(found, both(opposite(chosen), others))
            case Name(sql=name) if name in self._computed:
                return self.rows_where(self._computed[name], outcome)
        holds, has_value = self._test(condition)
        return both(holds if outcome else opposite(holds), has_value)

    def _test(self, condition: Expr) -> tuple[Mask, Mask]:
        """Returns where a test on values holds, and where it is not NULL."""
        match condition:
            case Name(sql=name) if self._views[name].is_unreadable_view:
                return self.values(name).unreadable, True
            case Name(sql=name):
                return self.values(name).numbers, self.values(name).present
            case IsNull(operand=operand):
                return opposite(self._has_value(operand)), True
            case Compare(left=left, right=Constant(value=None)):
                return opposite(self._has_value(left)), True
            case Compare(left=Name(sql=name), sign=sign, right=Constant(value=value)):
                values = self.values(name)
                holds = _compared(values, sign, value)
                is_same = sign == _SAME
                return (both(holds, values.present), True) if is_same else (holds, values.present)
            case Compare(left=Name(sql=first), sign=sign, right=Name(sql=second)):
                ours, theirs = self.values(first), self.values(second)
                holds = settled(_OPERATORS[sign](ours.numbers, theirs.numbers))
                return holds, both(ours.present, theirs.present)
            case In(operand=Name(sql=name), values=listed):
                constants = [one.value for one in listed if isinstance(one, Constant)]
                return _is_among(self.values(name), constants), self.values(name).present
            case Call("regexp_full_match", (Name(sql=name), Constant(value=str(regex)))):
                values = self.values(name)
                return values.per_row(arrays.words_matching(values.words, regex)), values.present
        raise arrays.NotUnderstood

    def _has_value(self, operand: Expr) -> Mask:
        if isinstance(operand, Name) and operand.sql in self._views:
            return self._views[operand.sql].is_unreadable_view or self.values(operand.sql).present
        return either(self.rows_where(operand, True), self.rows_where(operand, False))


def _compared(values: Values, sign: str, constant: object) -> Mask:
    if not isinstance(constant, str):
        return settled(_OPERATORS[sign](values.numbers, _as_stored(constant)))
    is_equal = _is_among(values, [constant])
    return opposite(is_equal) if sign == "<>" else is_equal


def _is_among(values: Values, constants: list[Any]) -> Mask:
    if values.words is None:
        return arrays.is_among(values.numbers, [_as_stored(one) for one in constants])
    listed = pc.is_in(values.words, value_set=arrays.texts_as_arrow(constants))
    return values.per_row(settled(arrays.bits_in(listed)))


def _as_stored(constant: Any) -> Any:
    return (constant - _EPOCH).days if isinstance(constant, date) else constant
