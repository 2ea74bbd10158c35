"""The probes, by their names in a card."""

from audit.lab.probes.base import Probe
from audit.lab.probes.cues import TargetBits
from audit.lab.probes.facts import FactInfill, ForwardCompletion, RelationCloze, ReverseCloze
from audit.lab.probes.gaps import Calibration, TextInfill
from audit.lab.probes.generation import Generation, Likelihood
from audit.lab.probes.images import (
    AttributeNegatives,
    Captions,
    ImageRetrieval,
    RegionRetrieval,
    RelationNegatives,
    ZeroShot,
)
from audit.lab.probes.retrieval import TextRetrieval
from audit.lab.probes.transfer import FineTuning, FrozenProbe, Tagging
from audit.lab.registry import Registry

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
        "calibration": [Calibration],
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
