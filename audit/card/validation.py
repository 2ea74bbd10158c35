"""Validation errors in plain words, each with its likely fix."""

from collections.abc import Iterable
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from audit.support.errors import InputError, Key, Problem, suggest

Validated = TypeVar("Validated", bound=BaseModel)

_WANTED = {
    "int": "a whole number, such as 5",
    "float": "a number, such as 0.1, 1e-3 or 10%",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "list": "a list, such as [a, b]",
    "dict": "a mapping of 'key: value' pairs",
    "model": "a mapping of 'key: value' pairs",
}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most the limit of"}


def validate(model: type[Validated], tree: Any, key: Key = ()) -> Validated:
    """`tree` as a `model`. Problems carry their place below `key`."""
    try:
        return model.model_validate(tree)
    except ValidationError as error:
        problems = [Problem(explain(model, fault), key=(*key, *fault["loc"])) for fault in error.errors()]
        raise InputError(*problems) from None


def validate_nested(model: type[Validated], tree: Any) -> Validated:
    """For use inside a field's validator, where all problems have to become that field's one message."""
    try:
        return validate(model, tree)
    except InputError as error:
        raise ValueError(" ".join(map(str, error.problems))) from None


def faults_of(model: type[BaseModel], tree: Any) -> list[ErrorDetails]:
    try:
        model.model_validate(tree)
    except ValidationError as error:
        return error.errors()
    return []


def fields_of(model: type[BaseModel]) -> dict[str, FieldInfo]:
    """By the keys that a card uses."""
    return {field.alias or name: field for name, field in model.model_fields.items()}


def section_in(annotation: Any) -> type[BaseModel] | None:
    """The kind of section that a field holds: by itself, or in a list or a mapping."""
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def _section_at(model: type[BaseModel], key: Key) -> type[BaseModel]:
    for part in key:
        if field := fields_of(model).get(str(part)):
            model = section_in(field.annotation) or model
    return model


def unknown_key(name: str, known: Iterable[str]) -> str:
    return f"unknown key. {suggest(name, known)}"


def explain(model: type[BaseModel], fault: ErrorDetails) -> str:
    kind, given, context = fault["type"], fault["input"], fault.get("ctx", {})
    if kind == "extra_forbidden":
        return unknown_key(str(fault["loc"][-1]), fields_of(_section_at(model, fault["loc"][:-1])))
    if kind == "missing":
        return "this is required. Add it."
    if kind == "value_error":
        return str(context["error"])
    if kind == "literal_error":
        choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{_shown(given)} is not allowed here. {suggest(str(given), choices)}"
    if kind in ("string_too_short", "too_short"):
        return f"this needs at least {context['min_length']} entries." if given else "this is empty. Fill it in."
    if kind in ("string_too_long", "too_long"):
        return f"this is longer than the limit of {context['max_length']:,}."
    if bound := next((bound for bound in _BOUNDS if bound in context), None):
        return _out_of_bounds(bound, context[bound], given)
    if wanted := _WANTED.get(kind.split("_")[0]):
        return f"expected {wanted}, found {_shown(given)}."
    return f"{fault['msg']}."


def _shown(value: Any) -> str:
    return {dict: "a mapping", list: "a list", type(None): "nothing"}.get(type(value), repr(value)[:60])


def _out_of_bounds(bound: str, limit: float, given: Any) -> str:
    if bound in ("lt", "le") and limit == 1:
        words = "below" if bound == "lt" else "at most"
        return f"must be {words} 1, not {given}. For a share, write 0.25 or 25%."
    shown = f"{given:,.12g}" if isinstance(given, float) else given
    return f"must be {_BOUNDS[bound]} {limit:,.12g}, not {shown}."
