"""The probes, by their names in a card."""

from audit.card.registry import Registry
from audit.evaluation.probes.base import Probe
from audit.evaluation.probes.copying import Copying
from audit.evaluation.probes.cues import TargetBits
from audit.evaluation.probes.facts import FactInfill, ForwardCompletion, RelationCloze, ReverseCloze
from audit.evaluation.probes.gaps import Calibration, TextInfill
from audit.evaluation.probes.generation import Generation, Likelihood
from audit.evaluation.probes.images import (
    AttributeNegatives,
    Captions,
    ImageRetrieval,
    RegionRetrieval,
    RelationNegatives,
    ZeroShot,
)
from audit.evaluation.probes.memorisation import Memorisation
from audit.evaluation.probes.middle import MiddleGeneration, MiddleLikelihood
from audit.evaluation.probes.multiple_choice import MultipleChoice
from audit.evaluation.probes.retrieval import TextRetrieval
from audit.evaluation.probes.transfer import FineTuning, FrozenProbe, Tagging

PROBES = Registry[Probe](
    "probe",
    Probe,
    {
        "forward_completion": [ForwardCompletion],
        "reverse_cloze": [ReverseCloze],
        "relation_cloze": [RelationCloze],
        "span_infill": [FactInfill, TextInfill],
        "target_bits": [TargetBits],
        "likelihood": [Likelihood],
        "generation": [Generation, Captions],
        "middle_likelihood": [MiddleLikelihood],
        "middle_generation": [MiddleGeneration],
        "copying": [Copying],
        "memorisation": [Memorisation],
        "calibration": [Calibration],
        "multiple_choice": [MultipleChoice],
        "frozen_probe": [FrozenProbe],
        "fine_tuning": [FineTuning],
        "tagging": [Tagging],
        "retrieval": [TextRetrieval, ImageRetrieval],
        "zero_shot": [ZeroShot],
        "relation_negatives": [RelationNegatives],
        "attribute_negatives": [AttributeNegatives],
        "region_retrieval": [RegionRetrieval],
    },
)
