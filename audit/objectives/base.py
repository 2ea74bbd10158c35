"""What an objective is."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import SerializerFunctionWrapHandler, model_serializer

from audit.card.fields import Section
from audit.data.arrays import Array, up_to_last
from audit.data.corpus import Examples
from audit.data.vocabulary import BOS, EOS, Vocabulary
from audit.objectives.batch import Batch, fill_in, from_position_before, left_to_right, middle_last, write_spans
from audit.support.wording import summary

TEXT_KINDS = ("text", "labelled", "pairs", "tagged")
TOKEN_KINDS = ("facts", "cues", *TEXT_KINDS)
Reading = Literal[
    "left_to_right",
    "prefix",
    "fill_in",  # masked tokens, each predicted in place
    "fill_in_next",  # or from the position before it
    "unmask",  # or in place and in any order
    "spans",
    "causal_spans",
    "suffix_first",  # the two orders of fill-in-the-middle
    "prefix_first",
    "detect",
    "pairing",  # one vector for a caption
    "embedding",  # or for a text
]
LEFT_TO_RIGHT_READINGS: tuple[Reading, ...] = ("left_to_right", "causal_spans", "suffix_first", "prefix_first")
"""Those in which no position attends to a later one."""
MASK_READINGS: tuple[Reading, ...] = ("fill_in", "fill_in_next", "unmask")
"""Those that show one [mask] for each token of a gap."""


@dataclass(frozen=True)
class Draw:
    """What an objective may use besides its examples. All randomness must come from `rng`."""

    rng: np.random.Generator
    vocabulary: Vocabulary
    progress: float = 1.0  # the share of training that is done


@dataclass(frozen=True)
class Term:
    """One loss of an update, with the examples that its batch was made from."""

    name: str
    coefficient: float
    examples: Examples
    batch: Batch


class Objective(Section):
    """Settings, and a way to turn examples into a batch. A subclass's docstring describes it to users."""

    kinds: ClassVar[tuple[str, ...]] = TOKEN_KINDS
    reading: ClassVar[Reading] = "left_to_right"
    """How a model trained this way is asked about a gap."""
    fixed: ClassVar[bool] = False
    """Whether the same examples always give the same batch."""
    modern_defaults: ClassVar[dict[str, Any]] = {}
    """Settings whose default is another for text under the modern design."""
    later_settings: ClassVar[tuple[str, ...]] = ()
    """Settings newer than the objective. They are dumped only where a card gives them, so fingerprints stay put."""

    @model_serializer(mode="wrap")
    def _without_unused_later_settings(self, handler: SerializerFunctionWrapHandler) -> dict[str, Any]:
        unused = set(self.later_settings) - self.model_fields_set
        return {name: value for name, value in handler(self).items() if name not in unused}

    @abstractmethod
    def batch(self, examples: Examples, draw: Draw) -> Batch: ...

    def terms(self, examples: Examples, draw: Draw) -> list[Term]:
        return [Term("loss", 1.0, examples, self.batch(examples, draw))]

    def for_data(self, kind: str, build: Callable[..., "Objective"]) -> Self:
        """With the defaults that depend on the kind of data filled in."""
        return self

    def claims(self) -> dict[str, tuple[float, float]]:
        """Bounds that the measured incentive vector must keep if the objective is what it says."""
        return {}

    def steady(self, tokens: int) -> bool:
        """Whether rows of so many content tokens always give batches of one shape and one number of targets."""
        return self.fixed

    def shows_its_rule(self, batch: Batch) -> bool:
        """Whether a batch of one example is fit to be the report's picture of the objective."""
        return True

    @property
    def description(self) -> str:
        """For the report. A setting that changes the rule should change it too."""
        return summary(type(self))

    @property
    def loss_is_bound(self) -> bool:
        """Whether its loss, and any likelihood measured of its model, only bounds the true one from above."""
        return False

    @property
    def unmasking_passes(self) -> int | None:
        """The most passes in which its model writes a gap by unmasking; None for one pass a token."""
        return None

    @property
    def members(self) -> dict[str, "Objective"]:
        """The parts by name. A plain objective is its own one part, and has no name for it."""
        return {"": self}

    @property
    def readings(self) -> tuple[Reading, ...]:
        """Every way in which the finished model was trained to read."""
        return (self.reading,)

    @property
    def writes(self) -> bool:
        """Whether the model has a distribution over the vocabulary."""
        return not set(self.readings) <= {"detect", "pairing", "embedding"}

    @property
    def scores_gaps(self) -> bool:
        """Whether the model can tell how well tokens fit a gap in a text."""
        return set(self.readings) != {"embedding"}

    @property
    def reads_right(self) -> bool:
        """Whether the model can use what follows a gap without rescoring."""
        return not set(self.readings) <= {"left_to_right", "prefix", "embedding"}


def ask(reading: Reading, tokens: Array, gap: Array, vocabulary: Vocabulary, scored: Array | None = None) -> Batch:
    """The batch that predicts the `scored` tokens of each row's gap, without showing them or the rest of the gap."""
    scored = gap if scored is None else scored
    if reading in ("left_to_right", "prefix"):
        return left_to_right(tokens, scored, gap.argmax(1) if reading == "prefix" else None)
    if reading in ("spans", "causal_spans"):
        return write_spans(tokens, gap, vocabulary.sentinels, reading == "spans")
    if reading in ("suffix_first", "prefix_first"):
        frame, every_row = np.isin(tokens, (BOS, EOS)), np.ones(len(tokens), bool)
        cuts = gap.argmax(1), up_to_last(gap).sum(1)
        return middle_last(tokens, frame, cuts, every_row & (reading == "suffix_first"), every_row, scored)
    if reading == "unmask":
        return fill_in(tokens, gap, scored)
    masked = fill_in(tokens, gap & (scored.cumsum(1) > 0), scored)
    return from_position_before(masked) if reading == "fill_in_next" else masked


def share_of(counts: Array, rate: float | Array, rng: np.random.Generator) -> Array:
    """`rate` of each count, rounded at random so that the mean is exact, and at least one."""
    return np.clip((counts * rate + rng.random(len(counts))).astype(int), np.minimum(counts, 1), counts)


def choose(allowed: Array, counts: Array, rng: np.random.Generator) -> Array:
    """A mask of `counts` positions in each row, drawn among the allowed ones."""
    ranks = np.where(allowed, rng.random(allowed.shape), 2).argsort(1).argsort(1)
    return (ranks < counts[:, None]) & allowed
