"""The card's `lab`: the experiment that every arm shares."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from audit.card.data import Data
from audit.card.fields import AS_KEYWORD, AS_LIST, AS_NUMBER, Amount, Count, Positive, Section, SeedNumber, Text
from audit.card.validation import validate_nested
from audit.support import limits

Updates = Annotated[Count, Field(le=limits.UPDATES)]


class ModelSize(Section):
    """The Transformer. What is left out takes the data's default."""

    layers: Annotated[Count, Field(le=limits.LAYERS)] | None = Field(None, description="Layers in each stack.")
    width: Annotated[Count, Field(le=limits.WIDTH)] | None = Field(None, description="Width of the residual stream.")
    heads: Count | None = Field(None, description="Attention heads; they must divide the width.")
    backbone: Annotated[Literal["stack", "encoder_decoder"], AS_KEYWORD] | None = Field(
        None, description="One stack under the objective's visibility, or an encoder and a decoder."
    )
    design: Annotated[Literal["classic", "modern"], AS_KEYWORD] | None = Field(
        None,
        description="`modern` has relative positions and Muon, and is the default. "
        "`classic` has learned positions and AdamW.",
    )


class RateSearch(Section):
    """The learning rates that tuning starts from."""

    learning_rate: Annotated[list[Positive], Field(min_length=2, max_length=12), AS_LIST] = Field(
        description="Every arm tries each. The search widens while the best one is the lowest or the highest."
    )


class LowerSize(Section):
    """A cheaper version of the experiment. What is left out is as in `lab`."""

    model: ModelSize = Field(default_factory=ModelSize, description="The Transformer on this rung.")
    updates: Updates | None = Field(None, description="Optimiser updates on this rung.")


def _tune(value: Any) -> Any:
    """Checked here, so that a fault gives one message and not one for each form that the field takes."""
    if isinstance(value, dict):
        return validate_nested(RateSearch, value)
    if value is None or isinstance(value, bool | RateSearch):
        return value
    if str(value).lower() not in ("true", "false", "yes", "no", "on", "off"):
        raise ValueError(f"expected true, false or {{learning_rate: [1e-3, 3e-3, 1e-2]}}; found {value!r:.60}.")
    return value


def _ladder(value: Any) -> Any:
    if isinstance(value, list):
        if not 0 < len(value) <= limits.RUNGS:
            raise ValueError(f"list from 1 to {limits.RUNGS} rungs.")
        return [validate_nested(LowerSize, rung) for rung in value]
    if value is not None and str(value) not in map(str, range(1, limits.RUNGS + 1)):
        wanted = f"a count of sizes from 1 to {limits.RUNGS}, or a list of {{model, updates}}"
        raise ValueError(f"expected {wanted}; found {value!r:.60}.")
    return value


def _with_suffix(value: Any) -> Any:
    if not (
        parts := re.fullmatch(
            r"(\d+(?:\.\d+)?(?:e\+?\d)?)\s*([kmb]?)", re.sub(r"[,_](?=\d{3})", "", str(value).lower())
        )
    ):
        raise ValueError(f"expected a number of parameters, such as 200K or 10M; found {value!r:.60}.")
    return round(min(float(parts[1]), 1e18) * {"": 1, "k": 1e3, "m": 1e6, "b": 1e9}[parts[2]])


def _seed_list(value: Any) -> Any:
    if isinstance(value, list):
        return value
    if not str(value).isdecimal() or len(str(value)) > 12 or int(value) < 1:
        raise ValueError(f"expected a count of seeds, such as 5, or a list, such as [1, 2, 3]; found {value!r:.60}.")
    if int(value) > limits.SEEDS:
        raise ValueError(f"{value} seeds are more than the limit of {limits.SEEDS:,}.")
    return list(range(int(value)))


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is listed twice, which would count one run as two. Keep each once.")
    return sorted(seeds)


SeedList = Annotated[
    list[SeedNumber],
    Field(min_length=1, max_length=limits.SEEDS),
    BeforeValidator(_seed_list, json_schema_input_type=int | list[int]),
    AfterValidator(_distinct),
]
Tune = Annotated[bool | RateSearch | None, BeforeValidator(_tune)]


class Lab(Section):
    """The experiment that every arm shares."""

    data: Data = Field(default_factory=lambda: Data(world="facts"), description="What the arms train on.")
    seeds: SeedList = Field([0, 1, 2, 3, 4], description="A count (seeds 0, 1, ...) or a list.")
    size: (
        Annotated[
            int, Field(ge=10_000, le=limits.SIZE), BeforeValidator(_with_suffix, json_schema_input_type=int | str)
        ]
        | None
    ) = Field(
        None, description="Parameters, such as 10M. It sets whatever the model, the budget and the rate leave out."
    )
    updates: Updates | None = Field(None, description="Optimiser updates; by default the data's own budget.")
    batch_size: Annotated[int, Field(ge=2, le=limits.BATCH), AS_NUMBER] | None = Field(
        None, description="Examples in an update."
    )
    learning_rate: Positive | None = Field(
        None, description="The peak rate, with warm-up and decay; with `tune`, where the search starts."
    )
    accumulate: Count | None = Field(None, description="Take each batch in so many parts, to save memory.")
    clip: Positive | None = Field(None, description="The largest norm of a gradient. Default none, or 1 with `size`.")
    weight_decay: Amount | None = Field(
        None, description="Decay of matrices, as in AdamW. Default 0, or 0.1 with `size`."
    )
    model: ModelSize = Field(default_factory=ModelSize, description="The Transformer.")
    budget: Annotated[Literal["updates", "scored_tokens", "flops"], AS_KEYWORD] = Field(
        "updates", description="What is held equal. The rival gets `updates`; other arms get what matches it."
    )
    tune: Tune = Field(
        None, description="Tune each arm's learning rate, around `learning_rate` or on a list. On by default."
    )
    ladder: Annotated[int | list[LowerSize] | None, BeforeValidator(_ladder)] = Field(
        None,
        description="How many sizes to train, or a list of the cheaper ones. The verdict comes from the largest. "
        "Default 3 on a team's data, and 1 on a built-in world.",
    )
    start_from: Annotated[list[Text], Field(max_length=limits.RUNGS), AS_LIST] = Field(
        [], description="A Hugging Face name or folder that every arm continues. Several, smallest first, are a ladder."
    )
