"""Turns pydantic's errors into messages with the file, the line and the closest word."""

from ast import literal_eval
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from dqgate.checks.registry import check_type, type_names
from dqgate.errors import Place, SuiteError
from dqgate.suite.check_spec import CheckSpec
from dqgate.suite.document import place_of
from dqgate.suite.each_column import EACH_COLUMN
from dqgate.wording import closest

AnyModel = TypeVar("AnyModel", bound=BaseModel)
KeyPath = tuple[Any, ...]  # the keys and list indexes that lead to a value; pydantic's `loc`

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


def validated(
    model: type[AnyModel], content: Any, *, placed: bool, other_keys: Sequence[str] = ()
) -> AnyModel:
    """Returns the content as an instance of the model. Raises the error of `explain`."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise explain(error, content, model, placed, other_keys) from None
    except UnicodeEncodeError:  # pydantic cannot word a fault that quotes such text
        raise SuiteError("the suite's text holds half of a character") from None


def explain(
    error: ValidationError,
    content: Any,
    model: type[BaseModel],
    placed: bool = True,
    other_keys: Sequence[str] = (),
) -> SuiteError:
    """Returns one error for all that the model found wrong with the content.

    `placed` is false for content that comes from code, whose only lines are those of a parent.
    `other_keys` are valid at the top of the file, although the model does not have them.
    """
    wording = _Wording(content, model, other_keys)
    faults = []
    for fault in _root_faults(error.errors(include_url=False)):
        place = place_of(content, fault["loc"]) if placed else None
        faults.append((wording.message(fault), place))
    return listed(faults)


def listed(faults: list[tuple[str, Place | None]]) -> SuiteError:
    """Returns one error that gives each fault a line."""
    (first, place), *others = faults[:_MOST_SHOWN]
    lines = [first, *(f"{where}: {text}" if where else text for text, where in others)]
    if len(faults) > _MOST_SHOWN:
        lines.append(f"and {len(faults) - _MOST_SHOWN} more")
    return SuiteError("\n".join(lines), place)


def _root_faults(faults: list[Any]) -> list[Any]:
    """Returns the faults without those that only follow from another."""
    # These are the paths of the mappings that have an unknown key, or a fault in their `name`.
    mistyped = {fault["loc"][:-1] for fault in faults if fault["type"] == "extra_forbidden"}
    unnamed = {fault["loc"][:-1] for fault in faults if fault["loc"][-1:] == ("name",)}

    def follows_from_another(fault: Any) -> bool:
        path = fault["loc"]
        if fault["type"] == "missing":  # a mistyped key is also a missing one
            return path[:-1] in mistyped or path[:-2] in mistyped
        if fault["type"] == "too_short":  # a list loses its faulty items
            return any(_is_inside(other["loc"], path) for other in faults)
        # A check's type defaults to its name.
        return path[-1:] == ("type",) and path[:-1] in unnamed | mistyped and path[0] == "checks"

    return [fault for fault in faults if not follows_from_another(fault)] or faults


def _is_inside(inner: KeyPath, outer: KeyPath) -> bool:
    return len(inner) > len(outer) and inner[: len(outer)] == outer


@dataclass
class _Wording:
    """Words the faults that pydantic found in `content`."""

    content: Any
    model: type[BaseModel]
    other_keys: Sequence[str]

    def message(self, fault: Any) -> str:
        """Returns what is wrong, after the name of the check that it is in."""
        check = self._check_at(fault["loc"])
        text = self._text(fault, check)
        name = check.get("name") if isinstance(check, Mapping) else None
        return f"check {name!r}: {text}" if name else text

    def _check_at(self, path: KeyPath) -> Any:
        """Returns the entry under `checks` that the path leads into, or None."""
        if len(path) > 1 and path[0] == "checks" and self.content["checks"]:
            return list(self.content["checks"])[path[1]]
        return None

    def _text(self, fault: Any, check: Any) -> str:
        path = fault["loc"]
        kind = fault["type"]
        key = next((step for step in reversed(path) if isinstance(step, str)), "it")
        if kind == "extra_forbidden":
            word = "parameter" if path[-2:-1] == ("params",) else "key"
            return f"unknown {word} {key!r}. {self._hint_for_key(key, path, check)}"
        if kind == "missing":
            return f"params needs {key}" if "params" in path else f"{key} is missing"
        if kind == "literal_error":
            # Pydantic gives the valid values only as a phrase: "'a', 'b' or 'c'".
            options = literal_eval(f"[{fault['ctx']['expected'].replace(' or ', ', ')}]")
            return f"{key} cannot be {fault['input']!r}. {closest(str(fault['input']), options)}"
        if kind == "value_error":
            return self._validator_text(str(fault["ctx"]["error"]), key, check)
        if kind in _SHAPES:
            subject = "each check" if len(path) == 2 and check else key
            return f"{subject} must be {_SHAPES[kind]}"
        return f"{key}: {fault['msg'][0].lower()}{fault['msg'][1:]}"

    def _validator_text(self, text: str, key: str, check: Any) -> str:
        """Returns the message of one of dqgate's own validators, with the key if it lacks that."""
        if key == "type" and isinstance(check, Mapping) and "type" not in check:
            hint = self._hint_for_name(check)
            return f"its name is not a check type, so it needs a `type:`. {hint}"
        if key in ("params", "checks", "it", "[key]") or key in text:
            return text
        return f"{key}: {text}"

    def _hint_for_name(self, check: Mapping[str, Any]) -> str:
        """Returns the closest type, or the closest name of a check that it may mean to retune."""
        checks = [other for other in self.content["checks"] if isinstance(other, Mapping)]
        names = [str(other.get("name")) for other in checks]
        inherited = [] if "params" in check else [name for name in names if name != check["name"]]
        return closest(str(check["name"]), [*type_names(), *inherited])

    def _hint_for_key(self, key: str, path: KeyPath, check: Any) -> str:
        """Returns a sentence on where an unknown key belongs, or on the closest known one."""
        if check is not None:
            return _hint_for_key_of_check(key, check, is_in_params=len(path) != 3)
        if len(path) == 1:
            return closest(key, [*_keys(self.model), *self.other_keys])
        return closest(key, _keys(_model_at(self.model, path[:-1])))


def _hint_for_key_of_check(key: str, check: Any, is_in_params: bool) -> str:
    options = [*_keys(CheckSpec), EACH_COLUMN]
    try:
        params = _keys(check_type(str(check.get("type") or check.get("name"))))
    except ValueError:
        params = []
    if is_in_params:
        return "Put it beside `params`." if key in options else closest(key, params)
    return "Put it under `params`." if key in params else closest(key, options)


def _keys(model: type[BaseModel]) -> list[str]:
    """Returns the model's fields as a file spells them."""
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_at(model: type[BaseModel], path: KeyPath) -> type[BaseModel]:
    """Returns the model of the mapping that a path leads to."""
    steps = iter(path)
    for step in steps:
        annotation = model.model_fields[step].annotation
        if get_origin(annotation) is dict:
            next(steps)  # this step is a name of the user's, such as a column's
        model = next(_models_in(annotation))
    return model


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
