"""The seeds of a card: a count, a list, or a range within which they are added as needed."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from audit.card.fields import Count, Section, SeedNumber
from audit.card.validation import validate_nested
from audit.support import limits


class SeedRange(Section):
    """Seeds 0, 1, ... are trained in rounds, until the verdict is settled."""

    min: Annotated[Count, Field(ge=3)] = Field(3, description="Seeds in the first round. Each round doubles them.")
    max: Annotated[Count, Field(le=limits.SEEDS)] = Field(12, description="Seeds after the last round.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max}).")
        return self


def _seeds(value: Any) -> Any:
    """Checked here, so that a fault gives one message and not one for each form that the field takes."""
    if isinstance(value, dict | SeedRange):
        return validate_nested(SeedRange, value)
    if not isinstance(value, list):
        if not str(value).isdecimal() or len(str(value)) > 12 or int(value) < 1:
            wanted = "a count of seeds, such as 5, a list, such as [1, 2, 3], or {min: 3, max: 12}"
            raise ValueError(f"expected {wanted}; found {value!r:.60}.")
        value = range(int(value))
    if len(value) > limits.SEEDS:
        raise ValueError(f"{len(value)} seeds are more than the limit of {limits.SEEDS:,}.")
    try:
        seeds = TypeAdapter(Annotated[list[SeedNumber], Field(min_length=1)]).validate_python(value)
    except ValidationError:
        raise ValueError(f"expected whole numbers from 0 to {limits.SEED:,}; found {value!r:.60}.") from None
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is listed twice, which would count one run as two. Keep each once.")
    return sorted(seeds)


Seeds = Annotated[list[int] | SeedRange, BeforeValidator(_seeds, json_schema_input_type=int | list[int] | SeedRange)]


def every_seed(seeds: Seeds) -> list[int]:
    return seeds if isinstance(seeds, list) else list(range(seeds.max))


def looks_of(seeds: Seeds) -> list[int]:
    """The numbers of seeds at which the verdict is taken. They are fixed before any result."""
    if isinstance(seeds, list):
        return [len(seeds)]
    doubled = (seeds.min * 2**doublings for doublings in range(seeds.max.bit_length()))
    return [*(count for count in doubled if count < seeds.max), seeds.max]
