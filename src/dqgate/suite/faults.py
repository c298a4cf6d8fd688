"""Turns pydantic's errors into messages with the file, the line and the closest word."""

from ast import literal_eval
from collections.abc import Iterator, Mapping
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from dqgate.checks.registry import check_type, type_names
from dqgate.errors import SuiteError
from dqgate.suite.document import place_of
from dqgate.suite.model import CheckSpec, Suite
from dqgate.wording import closest

_MOST_SHOWN = 10
_SHAPES = {
    "model_type": "a mapping, such as {key: value}",
    "dict_type": "a mapping, such as {key: value}",
    "tuple_type": "a list, such as [a, b]",
    "string_type": "one piece of text",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "int_parsing": "a whole number",
}


def explain(
    error: ValidationError, content: Any, model: type[BaseModel] = Suite, placed: bool = True
) -> SuiteError:
    """`placed` is false for content that comes from code, whose only lines are a parent's."""
    faults = _causes(error.errors(include_url=False))
    places = (place_of(content, fault["loc"]) if placed else None for fault in faults)
    return listed([(_message(f, content, model), at) for f, at in zip(faults, places, strict=True)])


def listed(faults: list[tuple[str, Any]]) -> SuiteError:
    """One error that gives each fault a line."""
    (first, place), *others = faults[:_MOST_SHOWN]
    lines = [first, *(f"{where}: {text}" if where else text for text, where in others)]
    if len(faults) > _MOST_SHOWN:
        lines.append(f"and {len(faults) - _MOST_SHOWN} more")
    return SuiteError("\n".join(lines), place)


def _causes(faults: list[Any]) -> list[Any]:
    """Without the faults that only follow from another: a mistyped key is also a missing one."""
    mistyped = {f["loc"][:-1] for f in faults if f["type"] == "extra_forbidden"}
    unnamed = {f["loc"][:-1] for f in faults if f["loc"][-1:] == ("name",)}

    def follows(fault: Any) -> bool:
        loc = fault["loc"]
        if fault["type"] == "missing":
            return any(loc[:length] in mistyped for length in (len(loc) - 1, len(loc) - 2))
        if fault["type"] == "too_short":
            return any(len(f["loc"]) > len(loc) and f["loc"][: len(loc)] == loc for f in faults)
        return loc[-1:] == ("type",) and loc[:-1] in unnamed | mistyped and loc[0] == "checks"

    return [fault for fault in faults if not follows(fault)] or faults


def _message(fault: Any, content: Any, model: type[BaseModel]) -> str:
    loc, kind = fault["loc"], fault["type"]
    checks = content["checks"] if loc[:1] == ("checks",) and len(loc) > 1 else ()
    check = list(checks)[loc[1]] if checks else None
    key = next((step for step in reversed(loc) if isinstance(step, str)), "it")
    if kind == "extra_forbidden":
        word = "parameter" if loc[-2:-1] == ("params",) else "key"
        text = f"unknown {word} {key!r}. {_other_key(key, loc, check, model)}"
    elif kind == "missing":
        text = f"params needs {key}" if "params" in loc else f"{key} is missing"
    elif kind == "literal_error":
        options = literal_eval(f"[{fault['ctx']['expected'].replace(' or ', ', ')}]")
        text = f"{key} cannot be {fault['input']!r}. {closest(str(fault['input']), options)}"
    elif kind == "value_error":
        text = str(fault["ctx"]["error"])
        if key == "type" and isinstance(check, Mapping) and "type" not in check:
            text = f"its name is not a check type, so it needs a `type:`. {_meant(check, content)}"
        elif key not in ("params", "checks", "it", "[key]") and key not in text:
            text = f"{key}: {text}"
    elif kind in _SHAPES:
        text = f"{'each check' if len(loc) == 2 and check else key} must be {_SHAPES[kind]}"
    else:
        text = f"{key}: {fault['msg'][0].lower()}{fault['msg'][1:]}"
    name = check.get("name") if isinstance(check, Mapping) else None
    return f"check {name!r}: {text}" if name else text


def _meant(check: Mapping[str, Any], content: Any) -> str:
    """A name may be a mistyped type, or the mistyped name of an inherited check."""
    names = [str(c.get("name")) for c in content["checks"] if isinstance(c, Mapping)]
    inherited = [] if "params" in check else [name for name in names if name != check["name"]]
    return closest(str(check["name"]), [*type_names(), *inherited])


def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _other_key(key: str, loc: tuple[Any, ...], check: Any, model: Any) -> str:
    if check is not None:
        try:
            params = _keys(check_type(str(check.get("type") or check.get("name"))))
        except ValueError:
            params = []
        if len(loc) == 3:
            return "Put it under `params`." if key in params else closest(key, _keys(CheckSpec))
        return "Put it beside `params`." if key in _keys(CheckSpec) else closest(key, params)
    if model is Suite and len(loc) == 1:
        return closest(key, [*_keys(Suite), "extends"])
    steps = iter(loc[:-1])
    for step in steps:
        annotation = model.model_fields[step].annotation
        if get_origin(annotation) is dict:
            next(steps)  # the user's own name
        model = next(_models_in(annotation))
    return closest(key, _keys(model))


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
