"""The card line that a challenge offers must be one that a card accepts."""

import pytest
import yaml
from helpers import IMPORTED, SMALL, changed, executed, imported_card, labelled_file, write_card
from verdict.cases import judged, lab, scores, tuning

import audit

ON_TEXT = changed(
    SMALL,
    required_conditional__probe="frozen_probe",
    incentive_vector={"objective": "masked"},
    shortcut_control=[{"control": "shuffle_labels", "max_gain": 0.05}],
    stop_rule={"min_gain": 0.02},
    probes=[],
    lab={"data": {"labelled": "texts.csv", "vocab_size": 400}},
)


def with_line(card, remedy):
    [(section, value)] = yaml.safe_load(remedy).items()
    if section == "declared":
        return changed(card, incentive_vector__declared=value, matched_rival__declared=value)
    if section == "measures":
        return changed(card, measures={name: card["measures"][name] | more for name, more in value.items()})
    return card | {section: card.get(section, {}) | value if isinstance(value, dict) else value}


@pytest.mark.parametrize("card", [SMALL, ON_TEXT], ids=["facts", "text"])
@pytest.mark.parametrize("tuned", [False, True])
def test_every_line_offered_for_the_lab_loads(tmp_path, card, tuned):
    labelled_file(tmp_path)
    extra = [{"objective": "masked", "name": "more: masks", "settings": {"mask_rate": 0.5}}]
    case, evidence = lab({"more: masks": 0.9}, lower_rungs=[], extra_arms=extra, lab=card["lab"])
    evidence.tuning = {"candidate": tuning(), "rival": tuning(best=0, at_edge=True)} if tuned else {}
    evidence.empty_controls, evidence.other_readout = ["no_cue"], scores("rival", 0.8)
    evidence.measures["score"].floors["bag of words"] = 0.95
    remedies = {each.id: each.remedy for each in judged(case, evidence).challenges if each.remedy}
    assert remedies.keys() == {"tuning", "readout", "scale", "control", "floor", "other_arms"}
    for remedy in remedies.values():
        audit.load_card(write_card(tmp_path, with_line(card, remedy)))


def test_each_line_offered_for_imported_runs_settles_its_challenge(tmp_path):
    offered = [each for each in executed(imported_card(tmp_path))["challenges"] if each["remedy"]]
    assert {each["id"] for each in offered} == {"match", "readout", "tuning", "scale"}
    for before in offered:
        after = executed(write_card(tmp_path, with_line(IMPORTED, before["remedy"])))["challenges"]
        assert next(each["status"] for each in after if each["id"] == before["id"]) == "declared"
