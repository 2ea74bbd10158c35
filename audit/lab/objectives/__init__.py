"""The objectives, by their names in a card."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from audit.errors import InputError, Key
from audit.lab.objectives.base import Objective
from audit.lab.objectives.causal import Causal
from audit.lab.objectives.composite import Mixture, Schedule
from audit.lab.objectives.image_text import Captioning, Contrastive, MaskedMultimodal
from audit.lab.objectives.masked import Masked
from audit.lab.objectives.prefix import Prefix
from audit.lab.objectives.replaced_token import ReplacedToken
from audit.lab.objectives.span import Span
from audit.lab.registry import Registry

OBJECTIVES = Registry[Objective](
    "objective",
    Objective,
    {
        "causal": [Causal],
        "masked": [Masked],
        "span": [Span],
        "replaced_token": [ReplacedToken],
        "prefix": [Prefix],
        "contrastive": [Contrastive],
        "captioning": [Captioning],
        "masked_multimodal": [MaskedMultimodal],
        "mixture": [Mixture],
        "schedule": [Schedule],
    },
)


def build_objective(name: str, settings: Mapping[str, Any], kind: str | None, key: Key = ()) -> Objective:
    """The objective of the arm or part at `key`, ready for that kind of data."""
    objective = OBJECTIVES.build(name, settings, kind, (*key, "objective"), (*key, "settings"))
    try:
        return objective.for_data(kind or "", lambda name, settings, key: build_objective(name, settings, kind, key))
    except InputError as error:
        raise InputError(*(replace(problem, key=(*key, *problem.key)) for problem in error.problems)) from None
