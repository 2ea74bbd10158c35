"""The card's sections that say where evidence comes from: `lab` and `results`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from audit import limits
from audit.card.fields import AS_KEYWORD, AS_LIST, AS_NUMBER, Count, Keyword, Name, Positive, Section, Text
from audit.errors import Key

Updates = Annotated[Count, Field(le=limits.UPDATES)]
Seed = Annotated[int, Field(ge=0, le=limits.SEED), AS_NUMBER]
FILE_KINDS = ("facts", "text", "labelled", "pairs", "tagged", "images")


class ModelSize(Section):
    """The Transformer. What is left out takes the data's default."""

    layers: Annotated[Count, Field(le=limits.LAYERS)] | None = Field(None, description="Layers in each stack.")
    width: Annotated[Count, Field(le=limits.WIDTH)] | None = Field(None, description="Width of the residual stream.")
    heads: Count | None = Field(None, description="Attention heads; they must divide the width.")
    backbone: Annotated[Literal["stack", "encoder_decoder"], AS_KEYWORD] | None = Field(
        None, description="One stack under the objective's visibility, or an encoder and a decoder."
    )


class Data(Section):
    """A built-in world, or one of the team's files. Paths start at the card's folder."""

    world: Keyword | None = Field(None, description="A built-in world.")
    settings: dict[str, Any] = Field({}, description="The world's settings.")
    facts: Text | None = Field(None, description="A table with the columns subject, relation, object.")
    text: Text | None = Field(None, description="A plain text file.")
    labelled: Text | None = Field(None, description="A table with the columns text, label.")
    pairs: Text | None = Field(None, description="A table with the columns prompt, completion.")
    tagged: Text | None = Field(None, description="Tagged words in CoNLL-U.")
    images: Text | None = Field(None, description="A table with the columns image, caption.")
    test: Text | None = Field(None, description="A file of the same kind, in place of the automatic split.")
    columns: dict[Keyword, Text] = Field({}, description="The file's own names for columns, as in {label: category}.")
    test_share: Annotated[float, Field(gt=0, lt=1), AS_NUMBER] = Field(0.2, description="The share held out.")
    split_seed: Seed = Field(0, description="Seed of the automatic split.")
    tokenizer: Text | None = Field(None, description="A tokenizer.json, in place of one trained on the training split.")
    vocab_size: Annotated[int, Field(ge=300, le=limits.VOCABULARY), AS_NUMBER] = Field(
        1024, description="Size of the trained tokenizer."
    )
    max_length: Annotated[int, Field(ge=8, le=limits.TOKENS_PER_ROW), AS_NUMBER] = Field(
        64, description="Tokens in a row; longer texts are cut and counted."
    )
    image_size: Annotated[int, Field(ge=8, le=256, multiple_of=4), AS_NUMBER] = Field(
        32, description="The side of the square that images are fitted into; a multiple of 4."
    )
    sentences: dict[Text, Text] = Field(
        {}, description="For checkpoints on facts: a sentence for each relation, with {subject} and {object} in it."
    )

    @field_validator("sentences")
    @classmethod
    def _two_slots(cls, sentences: dict[str, str]) -> dict[str, str]:
        for relation, sentence in sentences.items():
            if (sentence.count("{subject}"), sentence.count("{object}")) != (1, 1):
                raise ValueError(f"the sentence for '{relation}' needs {{subject}} and {{object}}, once each.")
        return sentences

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        named = [kind for kind in ("world", *FILE_KINDS) if getattr(self, kind)]
        if len(named) != 1:
            raise ValueError(f"name exactly one of: world, {', '.join(FILE_KINDS)}.")
        return self

    @property
    def file_kind(self) -> str | None:
        return next((kind for kind in FILE_KINDS if getattr(self, kind)), None)

    @property
    def files(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in (*FILE_KINDS, "test", "tokenizer") if getattr(self, key)}


def _seed_list(value: Any) -> Any:
    if isinstance(value, list):
        return value
    if not str(value).isdecimal() or len(str(value)) > 12 or int(value) < 1:
        raise ValueError(f"expected a count of seeds, such as 5, or a list, such as [1, 2, 3]; found {value!r:.60}.")
    if int(value) > limits.SEEDS:
        raise ValueError(f"{value} seeds are more than the limit of {limits.SEEDS:,}.")
    return list(range(int(value)))


class Lab(Section):
    """The experiment that every arm shares."""

    data: Data = Field(default_factory=lambda: Data(world="facts"), description="What the arms train on.")
    seeds: Annotated[
        list[Seed],
        Field(min_length=1, max_length=limits.SEEDS),
        BeforeValidator(_seed_list, json_schema_input_type=int | list[int]),
    ] = Field([0, 1, 2, 3, 4], description="A count (seeds 0, 1, ...) or a list.")
    updates: Updates | None = Field(None, description="Optimiser updates; by default the data's own budget.")
    batch_size: Annotated[int, Field(ge=2, le=limits.BATCH), AS_NUMBER] | None = Field(
        None, description="Examples in an update."
    )
    learning_rate: Positive | None = Field(None, description="AdamW's peak rate, with warm-up and decay.")
    model: ModelSize = Field(default_factory=ModelSize, description="The Transformer.")
    budget: Annotated[Literal["updates", "scored_tokens", "flops"], AS_KEYWORD] = Field(
        "updates", description="What is held equal. The rival gets `updates`; other arms get what matches it."
    )

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice, which would count one run as two. Keep each once.")
        return sorted(seeds)


class HarnessFiles(Section):
    """Output of lm-evaluation-harness for each arm."""

    candidate: Annotated[list[Text], Field(min_length=1), AS_LIST] = Field(description="The candidate's files.")
    rival: Annotated[list[Text], Field(min_length=1), AS_LIST] = Field(description="The rival's files.")


class Results(Section):
    """Runs made elsewhere."""

    file: Text | None = Field(None, description="A table of measurements: CSV, TSV or JSON Lines.")
    paired: bool = Field(False, description="Whether equal seeds in the two arms share their randomness.")
    columns: dict[Name, Text] = Field(
        {}, description="The file's own names for arm, seed, measure, value, control or, in wide form, each measure."
    )
    lm_eval: HarnessFiles | None = Field(None, description="lm-evaluation-harness output, in place of `file`.")

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.lm_eval is None):
            raise ValueError("name either 'file' or 'lm_eval'.")
        return self

    @property
    def files(self) -> dict[Key, str]:
        if self.lm_eval is None:
            return {("results", "file"): self.file or ""}
        return {("results", "lm_eval", arm, n): name for arm, names in self.lm_eval for n, name in enumerate(names)}
