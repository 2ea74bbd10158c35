"""What a team's own objective, probe or control is built from. docs/extending.md has an example."""

from audit.data.arrays import NONE
from audit.data.batch import Batch, fill_in, left_to_right, write_spans
from audit.data.corpus import Corpus, Examples, Role
from audit.evaluation.controls import Control
from audit.evaluation.probes.base import Asking, Probe, Score
from audit.models.interface import Model, ModelConfig
from audit.models.reader import Reader
from audit.models.weights import Weight
from audit.objectives.base import Draw, Objective
from audit.objectives.step import Loss, Step

__all__ = [
    "NONE", "Asking", "Batch", "Control", "Corpus", "Draw", "Examples", "Loss", "Model", "ModelConfig", "Objective",
    "Probe", "Reader", "Role", "Score", "Step", "Weight", "fill_in", "left_to_right", "write_spans",
]  # fmt: skip
