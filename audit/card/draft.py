"""A card from a document, with all of its faults found in one pass.

Each section is checked after those inside it. A faulty value is reported and then left out, so that the checks that
need a whole card can run on the rest. Where it was required, the section lacks that attribute.
"""

from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any, get_origin

from pydantic import BaseModel, create_model

from audit.card.document import Document
from audit.card.schema import Card
from audit.card.validation import explain, faults_of, fields_of, section_in, unknown_key, validate
from audit.support.errors import Key, Problem, closest


@dataclass
class Draft:
    """What is wrong with a document. `left_out` lists the keys of the faulty values."""

    document: Document
    problems: list[Problem] = field(default_factory=list)
    left_out: list[Key] = field(default_factory=list)

    def intact(self, key: Key) -> bool:
        """Whether the value at this key is the one that the user wrote."""
        return not any(_is_within(key, other) for other in self.left_out)

    def stopping_at_a_gap(self) -> AbstractContextManager[None]:
        """A check that needs a required value which was left out ends there, and keeps what it has found."""
        return suppress(AttributeError) if self.left_out else nullcontext()


def _is_within(key: Key, section: Key) -> bool:
    return key[: len(section)] == section


def draft_card(document: Document) -> tuple[Card, Draft]:
    """The card is the user's own only if the draft has no problems."""
    draft = Draft(document, problems=list(document.problems))
    card = validate(Card, _checked_section(Card, document.tree, (), draft))
    card._document = document
    return card, draft


def _checked_section(model: type[BaseModel], written: dict[str, Any], key: Key, draft: Draft) -> Any:
    """A fault between the section's fields, such as `min` above `max`, is left to the section around it."""
    fields = fields_of(model)
    values = {
        name: _checked_value(fields[name].annotation, value, (*key, name), draft)
        for name, value in _with_known_keys(model, written, key, draft).items()
        if value is not None  # A key left blank counts as left out.
    }
    faults = [fault for fault in faults_of(model, values) if fault["loc"]]
    for fault in faults:
        place = (*key, *(part for part in fault["loc"] if part != "[key]"))
        follows_from_another = any(_is_within(other, place) for other in draft.left_out)
        if not follows_from_another:
            draft.problems.append(Problem(explain(model, fault), key=place))
    faulty = dict.fromkeys(str(fault["loc"][0]) for fault in faults)
    draft.left_out += [(*key, name) for name in faulty]
    values = {name: value for name, value in values.items() if name not in faulty}
    missing = [
        name for name, each in model.model_fields.items() if each.is_required() and (each.alias or name) in faulty
    ]
    return _incomplete(model, values, missing) if missing else values


def _incomplete(model: type[BaseModel], values: dict[str, Any], missing: list[str]) -> Any:
    optional: dict[str, Any] = dict.fromkeys(missing, (Any, None))
    lenient = create_model(model.__name__, __base__=model, **optional)
    if faults_of(lenient, values):
        return values
    section = lenient.model_validate(values)
    for name in missing:
        del vars(section)[name]
    return section


def _with_known_keys(model: type[BaseModel], written: dict[str, Any], key: Key, draft: Draft) -> dict[str, Any]:
    """A misspelt key is read as the one that was meant, so that its value is checked too."""
    fields = fields_of(model)
    known = {name: value for name, value in written.items() if name in fields}
    for name in [name for name in written if name not in fields]:
        draft.problems.append(Problem(unknown_key(name, fields), key=(*key, name)))
        if meant := closest(name, [other for other in fields if other not in known]):
            known[meant] = written[name]
            draft.document.share_lines((*key, name), (*key, meant))
    return known


def _checked_value(annotation: Any, value: Any, key: Key, draft: Draft) -> Any:
    """The value of a field, with the sections in it checked: one, a list of them, or a mapping of names to them."""
    model = section_in(annotation)
    if model is None:
        return value

    def checked(item: Any, place: Key) -> Any:
        return _checked_section(model, item, place, draft) if isinstance(item, dict) else item

    if isinstance(value, dict) and get_origin(annotation) is dict:
        return {name: checked(item, (*key, name)) for name, item in value.items()}
    if isinstance(value, dict) and get_origin(annotation) is list:  # One item, written without its list.
        draft.document.share_lines(key, (*key, 0))
        return [checked(value, (*key, 0))]
    if isinstance(value, list):
        return [checked(item, (*key, index)) for index, item in enumerate(value)]
    return checked(value, key)
