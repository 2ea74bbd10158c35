"""A pattern of the card's `lines`, in the syntax of the `parse` library."""

import re
from string import Formatter

import parse

NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|(?:\d*\.)?\d+(?:e[-+]?\d+)?|(?:nan|inf|infinity)(?=m?s?\b))"
"""What a script prints for a number. `parse` has a type for each spelling, and would skip a line with another."""


def _as_text(pattern: str) -> object:
    return parse.with_pattern(f" ?(?:{pattern})")(lambda text: text.strip().replace(",", ""))


_TYPES = {
    "Number": _as_text(NUMBER),
    "Whole": _as_text(r"\d{1,3}(?:,\d{3})+|\d+(?![.\d]?\d)"),
    "Word": _as_text(rf"{NUMBER}|[^\s,;|]+"),
}
_TYPE_OF = {"d": "Whole", "n": "Whole", "": "Word"} | dict.fromkeys("fFegG", "Number")
_MOST_WILDCARDS = 3  # Each one multiplies the time that a line takes which does not match.


class LinePattern:
    """Fields come back as the text that was printed. Any run of spaces matches any other."""

    def __init__(self, text: str) -> None:
        self.fields: dict[str, str] = {}
        parts, wildcards = [], 0
        for literal, name, spec, _ in Formatter().parse(" ".join(text.split())):
            parts.append(literal.replace("{", "{{").replace("}", "}}"))
            if name is None:
                continue
            kind = _TYPE_OF.get(re.sub(r"^[<>^ +\d,]*(\.\d+)?", "", spec or ""), spec) if name or spec else ""
            wildcards += not kind
            alias = self.fields.setdefault(name, f"field{len(self.fields)}") if name else ""
            parts.append(f"{{{alias}:{kind}}}" if kind else "{}")
        if not self.fields:
            raise ValueError("the pattern names no field, as {val_loss:g} does")
        if wildcards > _MOST_WILDCARDS:
            raise ValueError(
                f"the pattern has more than {_MOST_WILDCARDS} of {{}}. Give the others a type, as in {{:g}}"
            )
        self._start = next(iter(Formatter().parse(text.strip())))[0].strip().casefold()
        self._parser = parse.compile("".join(parts), extra_types=_TYPES)
        self._parser.search("")

    def search(self, line: str) -> dict[str, str]:
        """Where a cut-off line runs into the next, the later match counts."""
        found, start = None, 0
        while later := self._parser.search(line, start):
            found, start = later, max(end for _, end in later.spans.values())
        return {name: str(found[alias]) for name, alias in self.fields.items()} if found else {}

    def may_begin(self, line: str) -> bool:
        return bool(self._start) and (self._start in line.casefold() or self._start.startswith(line.casefold()))
