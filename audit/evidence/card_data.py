"""Reading a card's `lab.data`, for the sources that probe models on it."""

from dataclasses import dataclass
from pathlib import Path

from audit.card.schema import Card
from audit.data.corpus import Corpus
from audit.data.files import files_at, size_of
from audit.data.load import check_data, data_places, load_corpora
from audit.data.reading import DataUse
from audit.data.subwords import Subwords
from audit.data.text_corpus import BUDGET
from audit.evidence.source import Opening
from audit.support.activity import doing

QUICK_BYTES = 200_000  # Beside a faulty card, only data this small is read too, so that the answer stays quick.
MOST_EXTRA_UPDATES = 8  # At equal scored tokens, an arm that scores 15% of them takes about 7 times the updates.


@dataclass(frozen=True)
class CardData:
    corpora: dict[int, Corpus]  # by seed
    files: dict[str, Path]  # by their place in the card

    @property
    def corpus(self) -> Corpus:
        return next(iter(self.corpora.values()))


def read_card_data(card: Card, opening: Opening, vocabulary: Subwords | None = None) -> CardData | None:
    """None where the card is faulty anyway, and reading its data would delay saying so.

    A `vocabulary`, such as a pretrained model's, takes the place of the card's own tokenizer.
    """
    data, folder, reading = card.lab.data, card._document.folder, reading_of(card)
    check_data(data, folder, reading.own_tests)
    files = {".".join(map(str, key)): folder / name for key, name in data_places(data, reading.own_tests).items()}
    if (opening.card_is_faulty or opening.problems) and sum(size_of(files_at(p)) for p in files.values()) > QUICK_BYTES:
        return None
    with doing("Reading the data"):
        return CardData(load_corpora(data, folder, card.seeds, vocabulary, reading), files)


def reading_of(card: Card) -> DataUse:
    own_tests = {name: measure.test for name, measure in card.measures.items() if measure.test}
    return DataUse(
        _training_rows(card),
        own_tests,
        card.deciding if card.deciding in own_tests else None,
        needs_common_test=any(name not in own_tests for name in card.measure_keys),
    )


def _training_rows(card: Card) -> int:
    lab = card.lab
    updates = max(arm.updates or lab.updates or BUDGET.updates for _, arm in card.arms.values())
    rows = updates * (lab.batch_size or BUDGET.batch_size)
    return rows if lab.budget == "updates" else MOST_EXTRA_UPDATES * rows
