"""Data of the kind `text` as passages."""

from dataclasses import dataclass, field

from audit.data.cutting import collapsed_passages_of, passages_of
from audit.data.documents import Section, sample_documents
from audit.data.file_set import TABLES, FileSet
from audit.data.passages import read_prompts
from audit.data.reading import BYTES_PER_TOKEN, DataFileSets, holds_pairs
from audit.data.sampling import Amount, Sample
from audit.data.subwords import Passage
from audit.support.errors import InputError, Problem
from audit.support.wording import counted


@dataclass(frozen=True)
class SplitText:
    train: list[Passage]
    held_out: list[Passage] | None
    """None where the passages are still to be split, one by one."""
    origin: str
    amount: Amount | None = None
    notes: list[str] = field(default_factory=list)


class RunningText:
    def __init__(self, files: DataFileSets) -> None:
        self.files = files
        self.data = files.data
        train = files.train
        if self.data.columns and not any(found in TABLES for found in train.formats.values()):
            message = "plain text has no columns. Remove this, or name a table such as a .csv or .jsonl file."
            raise InputError(Problem(message, key=("lab", "data", "columns")))
        self.keeps_whitespace = self.data.whitespace == "keep"
        self._tested_documents: set[int] = set()

    def test_items(self, files: FileSet, kept_from_training: bool) -> list[Passage]:
        """Call this before `split`."""
        if holds_pairs(files.paths, files.encoding):
            return read_prompts(files, self.data, self.files.most_test_rows)
        sections = sample_documents(files, self.data, 0, self.files.most_test_rows, None).train.items
        if kept_from_training:
            self._tested_documents |= {section.document for section in sections}
        return self._passages_in(sections)

    def split(self) -> SplitText:
        files, name = self.files, self.files.train.name
        sides = sample_documents(
            files.train, self.data, files.split_share, files.most_training_rows, files.most_test_rows
        )
        train = [section for section in sides.train.items if section.document not in self._tested_documents]
        amount = sides.train.amount + sides.test.amount
        notes = sides.notes
        if copied := _documents(sides.train) - len({section.document for section in train}):
            notes.append(f"Copies of test documents dropped from training: {copied:,}.")
        if sides.is_one_document:
            notes.append("The text is one document, so parts of it lie on both sides of the split.")
        else:
            name = f"{counted(_documents(sides.train) - copied, 'document')} in {name}"
            if files.split_share:
                notes.append(_test_documents_note(_documents(sides.test)))
        return SplitText(self._passages_in(train), self._passages_in(sides.test.items), name, amount, notes)

    def _passages_in(self, sections: list[Section]) -> list[Passage]:
        return [passage for section in sections for passage in self._passages(section.text, section.document)]

    def _passages(self, text: str, document: int | None = None) -> list[Passage]:
        cut = passages_of if self.keeps_whitespace else collapsed_passages_of
        pieces = cut(text, BYTES_PER_TOKEN * self.data.max_length)
        return [Passage.halved(piece, document=document) for piece in pieces]


def _documents(sample: Sample[Section]) -> int:
    return len({section.document for section in sample.items})


def _test_documents_note(count: int) -> str:
    note = f"The test passages come from {counted(count, 'other document')}"
    if count == 1:
        return f"{note}, so the intervals do not show how another document would score."
    return f"{note}. The intervals count documents, not passages."
