"""Functions that no signature describes: of any type, or with a constant that picks the SQL."""

import re
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any

from dqgate.engines.portable.calls import Calls, Target
from dqgate.engines.portable.strptime import try_strptime
from dqgate.engines.portable.values import Unportable, Value

_PARTS = ("year", "quarter", "month", "day", "dayofweek", "isodow", "hour", "minute", "epoch")
_FIRST_DAY = {
    "day": "x",
    "week": "x - isodow(x) + 1",
    "month": "x - day(x) + 1",
    "quarter": "_add_months(x - day(x) + 1, -((month(x) - 1) % 3))",
    "year": "_add_months(x - day(x) + 1, 1 - month(x))",
}
_MOST_ARGUMENTS = 100  # SQLite takes 127
_COUNTED_IN = {"day": "_days(x)", "month": "year(x) * 12 + month(x)", "year": "year(x)"}


def _text(value: Value, what: str) -> str:
    if not isinstance(value.constant, str):
        raise Unportable(f"{what} that is not a quoted text")
    return value.constant


def _one_of(value: Value, units: Any) -> str:
    unit = _text(value, "a unit").lower().removesuffix("s")
    if (unit := "dayofweek" if unit == "dow" else unit) not in units:
        raise Unportable(f"the unit {unit!r} here", f"use one of {', '.join(units)}")
    return unit


def _same_typed(name: str, calls: Calls, *values: Value) -> Value:
    values = tuple(calls.unified(*values))
    if len(values) == 1 or values[0].type == "null":
        return values[0]
    return Value(f"{name}({', '.join(value.sql for value in values)})", values[0].type)


def _nullif(calls: Calls, value: Value, other: Value) -> Value:
    if value.constant is not None and other.constant is not None:
        return calls.constant(None) if value.constant == other.constant else value
    if calls.unified(value, other)[0].type == value.type:
        return _same_typed("nullif", calls, value, other)
    return calls.expand("CASE WHEN x = y THEN NULL ELSE x END", value, other)


def _extreme(sign: str, calls: Calls, *values: Value) -> Value:
    """NULL is passed over."""
    step = f"CASE WHEN x {sign} y OR y IS NULL THEN x ELSE y END"
    return reduce(partial(calls.expand, step), calls.unified(*values))


def _concat(calls: Calls, *values: Value) -> Value:
    texts = (calls.expand("coalesce(x, '')", calls.convert(value, "text")) for value in values)
    return reduce(partial(calls.call, "||"), texts)


@cache
def _case_pairs(fold: Callable[[str], Any], name: str) -> tuple[str, str]:
    letters = "".join(
        letter for letter in map(chr, range(0x1F000)) if letter.upper() != letter.lower()
    )
    pairs = zip(letters, fold(f"{name}('{letters}')"), strict=True)
    before, after = zip(*(pair for pair in pairs if pair[0] != pair[1]), strict=True)
    return "".join(before), "".join(after)


def _recased(name: str, calls: Calls, text: Value) -> Value:
    """Beyond ASCII, each engine has its own idea of case, so it is given DuckDB's table."""
    target: Target = calls.target
    table = map(calls.constant, _case_pairs(target.fold, name))
    sql = f"CASE WHEN _is_ascii(x) THEN _{name}(x) ELSE _translate(x, y, z) END"
    return calls.expand(sql, text, *table)


def _pattern(calls: Calls, regex: str) -> Value:
    return calls.constant(calls.dialect.pattern(regex))


def _search(around: str, calls: Calls, text: Value, regex: Value, *options: Value) -> Value:
    flags = _text(options[0], "options") if options else ""
    if set(flags) - set("isc"):
        raise Unportable(f"the pattern option {flags!r}")
    grouped = f"(?{flags.replace('c', '')}:{_text(regex, 'a pattern')})"
    return calls.call("_search", text, _pattern(calls, around.format(grouped)))


def _extract(calls: Calls, text: Value, regex: Value, group: Value) -> Value:
    return calls.call("_extract", text, _pattern(calls, regex.constant), group)


def _replace(calls: Calls, text: Value, regex: Value, by: Value, options: Value) -> Value:
    if options.constant != "g":
        raise Unportable("regexp_replace without 'g'")
    groups = re.sub(r"\\(\d)", lambda n: calls.template("group", r"\{0}", n[1]), by.constant)
    return calls.call("_replace_all", text, _pattern(calls, regex.constant), calls.constant(groups))


def like(calls: Calls, text: Value, pattern: Value, escape: str | None, any_case: bool) -> Value:
    written = _text(pattern, "a pattern")
    if any_case:
        text, written = _recased("lower", calls, text), written.lower()
    pieces = re.findall(f"{re.escape(escape)}.|." if escape else ".", written, re.DOTALL)
    regex = "".join({"%": ".*", "_": "."}.get(p, rf"\x{{{ord(p[-1]):x}}}") for p in pieces)
    return calls.call("_search", text, _pattern(calls, rf"(?s)\A{regex}\z"))


def _date_trunc(calls: Calls, unit: Value, moment: Value) -> Value:
    first = calls.expand(_FIRST_DAY[_one_of(unit, _FIRST_DAY)], calls.convert(moment, "date"))
    return calls.convert(first, "tstz" if moment.type == "tstz" else "ts")


def _date_diff(calls: Calls, unit: Value, start: Value, end: Value) -> Value:
    count = _COUNTED_IN[_one_of(unit, _COUNTED_IN)]
    return calls.call("-", *(calls.expand(count, calls.convert(v, "date")) for v in (end, start)))


def _hash(calls: Calls, *values: Value) -> Value:
    """Each engine's own, so it tells only whether the same table has changed."""
    if len(values) > _MOST_ARGUMENTS:
        return _hash(calls, _hash(calls, *values[:_MOST_ARGUMENTS]), *values[_MOST_ARGUMENTS:])
    return Value(calls.dialect.templates["hash"].format(", ".join(v.sql for v in values)), "int")


def _concat_ws(calls: Calls, between: Value, *values: Value) -> Value:
    texts = [calls.expand("x || y", between, value) for value in values]
    return calls.expand("substr(x, length(y) + 1)", _concat(calls, *texts), between)


def _timezone(calls: Calls, zone: Value, local: Value) -> Value:
    if (zone.constant, local.type) != ("UTC", "ts"):
        raise Unportable("timezone()", "set the suite's `timezone`")
    return calls.expand("_instant_at(_micros(x))", local)


SPECIALS: dict[str, Callable[..., Value]] = {
    "coalesce": partial(_same_typed, "coalesce"),
    "nullif": _nullif,
    "greatest": partial(_extreme, ">="),
    "least": partial(_extreme, "<="),
    "concat": _concat,
    "concat_ws": _concat_ws,
    "hash": _hash,
    "upper": partial(_recased, "upper"),
    "lower": partial(_recased, "lower"),
    "regexp_matches": partial(_search, "{}"),
    "regexp_full_match": partial(_search, r"\A{}\z"),
    "datepart": lambda calls, unit, moment: calls.call(_one_of(unit, _PARTS), moment),
    "date_trunc": _date_trunc,
    "date_diff": _date_diff,
    "timezone": _timezone,
    "regexp_extract": _extract,
    "regexp_replace": _replace,
    "try_strptime": try_strptime,
}
# These agree across engines as far as dqgate uses them, but no further.
NOT_FOR_SUITES = ("hash", "regexp_extract", "regexp_replace", "try_strptime")
