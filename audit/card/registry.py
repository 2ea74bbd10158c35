"""Names in a card, and the classes behind them: built in, or installed by a team under an entry point."""

from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from typing import Any, Generic, TypeVar

from audit.card.fields import Section
from audit.card.validation import validate
from audit.support.errors import InputError, Key, Problem, closest, suggest

Named = TypeVar("Named", bound=Section)


class Registry(Generic[Named]):
    """A name may have several classes, each for other kinds of data. Built-in names cannot be taken over."""

    def __init__(self, noun: str, base: Any, built_in: Mapping[str, Sequence[type[Named]]]) -> None:
        self.noun, self.base, self.built_in = noun, base, built_in

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.built_in, *sorted(entry_points(group=f"audit.{self.noun}s").names)]))

    def classes(self, name: str, key: Key = ()) -> Sequence[type[Named]]:
        if name in self.built_in:
            return self.built_in[name]
        for point in entry_points(group=f"audit.{self.noun}s", name=name):
            try:
                found: Any = point.load()
            except Exception as error:
                raise InputError(Problem(f"the plug-in {point.value} cannot be loaded: {error}", key=key)) from error
            if self.base not in getattr(found, "__mro__", ()):
                raise InputError(Problem(f"the plug-in {point.value} is no subclass of {self.base.__name__}.", key=key))
            return [found]
        raise InputError(Problem(f"there is no {self.noun} '{name}'. {suggest(name, self.names())}", key=key))

    def fitting(self, kind: str) -> list[str]:
        return [name for name, classes in self.built_in.items() if any(_fits(entry, kind) for entry in classes)]

    def build(self, name: str, settings: Mapping[str, Any], kind: str | None, key: Key, settings_key: Key) -> Named:
        """The entry with its settings checked. Where the kind of data is not known, any kind will do."""
        if kind and name not in self.built_in and name not in self.names() and not closest(name, self.names()):
            raise InputError(Problem(f"there is no {self.noun} '{name}'. {suggest(name, self.fitting(kind))}", key=key))
        for entry in self.classes(name, key):
            if kind is None or _fits(entry, kind):
                return validate(entry, settings, settings_key)
        kinds = " or ".join(other for entry in self.classes(name) for other in getattr(entry, "kinds", ()))
        fix = f"Change lab.data, or choose from: {', '.join(self.fitting(kind or ''))}."
        raise InputError(
            Problem(f"the {self.noun} '{name}' needs {kinds} data, and this card has {kind}. {fix}", key=key)
        )


def with_defaults(entry: Named, defaults: Mapping[str, Any]) -> Named:
    """With these values for those of its settings that the card leaves out."""
    unset = type(entry).model_fields.keys() - entry.model_fields_set
    return entry.model_copy(update={name: value for name, value in defaults.items() if name in unset})


def _fits(entry: type, kind: str) -> bool:
    return kind in getattr(entry, "kinds", ())
