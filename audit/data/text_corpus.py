"""Split texts, tokenized into a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from audit.card.data import Data
from audit.data.corpus import Budget, Corpus, Examples
from audit.data.encoding import encode_passages
from audit.data.labels import classes_note
from audit.data.reading import DataFileSets
from audit.data.subwords import Passage, Subwords, read_subwords, train_subwords
from audit.data.texts import FEWEST, NOUNS, Texts, split_texts
from audit.data.unknown_text import readable_by_all

BUDGET = Budget(updates=1000, batch_size=64, learning_rate=5e-3, width=64)


def text_corpus(files: DataFileSets, folder: Path, vocabulary: Subwords | None = None) -> Corpus:
    texts = split_texts(files)
    vocabulary = vocabulary or vocabulary_for(files.data, folder, texts.train, texts.keeps_whitespace)
    corpus = tokenized(readable_by_all(texts, [vocabulary]), vocabulary, files.data.max_length)
    return _without_tokenized_copies(corpus, files)


def vocabulary_for(data: Data, folder: Path, train: list[Passage], keeps_whitespace: bool = False) -> Subwords:
    """The user's own tokenizer, or one trained on the training split alone."""
    if data.tokenizer:
        return read_subwords(folder / data.tokenizer)
    return train_subwords((passage.text for passage in train), data.vocab_size, add_space=not keeps_whitespace)


def tokenized(texts: Texts, vocabulary: Subwords, max_length: int, peers: Sequence[Subwords] = ()) -> Corpus:
    """`peers` are the tokenizers of the other arms, where they differ; see `encode_passages`."""
    own_tests = {measure: items for measure, items in texts.own_tests.items() if items != texts.test}
    everything = [passage for part in (texts.train, texts.test, *own_tests.values()) for passage in part]
    classes = sorted({name for passage in everything for name in (passage.label, *passage.tags) if name})
    cut = 0

    def examples(passages: list[Passage]) -> Examples:
        nonlocal cut
        encoded, shortened = encode_passages(passages, vocabulary, max_length, classes, peers)
        cut += shortened
        return encoded

    train, test = examples(texts.train), examples(texts.test)
    own = {measure: examples(own_tests[measure]) if measure in own_tests else test for measure in texts.own_tests}
    notes = list(texts.notes)
    if cut:
        notes.append(f"Texts cut to {max_length} tokens: {cut:,} of {len(everything):,}.")
    if classes:
        notes.append(classes_note(classes))
    if untagged := sum(passage.tags.count(None) for passage in everything):
        notes.append(f"Words without a tag, read but never scored: {untagged:,}.")
    description = f"{len(train):,} {NOUNS[texts.kind]} from {texts.origin}, and {len(test):,} held out"
    if amount := texts.amount:
        is_sampled = amount.kept < amount.total
        if is_sampled or texts.kind == "text":
            description += f" ({amount})"
        if is_sampled:
            notes.append("The sample is drawn by lab.data.split_seed, and holds what the budget can train and test on.")
    return Corpus(
        texts.kind,
        description,
        vocabulary,
        BUDGET,
        train,
        test,
        classes,
        notes=notes,
        own_tests=own,
        is_templated=texts.is_templated,
    )


def _without_tokenized_copies(corpus: Corpus, files: DataFileSets) -> Corpus:
    """Cutting, or a tokenizer that folds accents, can make copies of texts that differed."""
    taken = {*corpus.asked.identities(), *corpus.for_measure(files.reading.deciding or "").asked.identities()}
    fresh = np.array([identity not in taken for identity in corpus.train.identities()]) & corpus.train.content.any(1)
    if fresh.sum() < FEWEST:
        fix = "Raise lab.data.max_length."
        raise files.train.problem(f"once tokenized and cut, the training texts are copies of test items. {fix}")
    if fresh.all():
        return corpus
    note = f"Training texts dropped because their tokens were none, or those of a test item: {(~fresh).sum():,}."
    return replace(corpus, train=corpus.train[fresh], notes=[*corpus.notes, note])
