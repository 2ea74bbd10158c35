"""The cards and commands of docs/corpus.md."""

import re

import pytest
import yaml
from helpers import ROOT, command, labelled_file, write_card

GUIDE = (ROOT / "docs/corpus.md").read_text("utf-8")
CARD, *CHANGES = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", GUIDE, re.DOTALL))


@pytest.fixture(autouse=True)
def tickets(tmp_path, monkeypatch):
    labelled_file(tmp_path).rename(tmp_path / "tickets.csv")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("change", CHANGES)
def test_each_change_gives_a_valid_card(tmp_path, change):
    assert command("check", write_card(tmp_path, CARD | change, lab=CARD["lab"] | change["lab"])) == 0


def test_the_commands_run_the_card(tmp_path, quick_reports):
    small = {"seeds": 1, "updates": 2, "tune": False, "ladder": 1}
    write_card(tmp_path, CARD, lab=CARD["lab"] | small).rename("tickets.yaml")
    lines = re.search(r"```sh\n(.*?)```", GUIDE, re.DOTALL)[1].splitlines()
    assert [command(*line.split()[1:]) for line in lines] == [0, 0, 4]  # Two updates teach nothing.
