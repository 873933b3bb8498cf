"""Exam files: fixed-width text, and wide or long CSV and Parquet tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import polars as pl

from irt_adapters.exams.options import Codes, ExamFormat, MissingRules
from irt_core import Items, SparseResponses
from irt_core.arrays import Floats, Ints

__all__ = [
    "Codes",
    "Exam",
    "ExamFormat",
    "Key",
    "LineCounts",
    "MissingRules",
    "RawResponses",
    "read_exam",
    "write_exam",
]


class LineCounts(NamedTuple):
    """read = accepted + rejected + skipped (blank lines, titles and the header)."""

    read: int
    accepted: int
    rejected: int
    skipped: int


@dataclass(frozen=True)
class Key:
    """Each item's right answers (none for an item that is scored already), and its options where stated."""

    answers: Mapping[str, tuple[str, ...]]
    options: Mapping[str, int]


@dataclass(frozen=True, eq=False)
class RawResponses:
    """The responses as written: `texts[cells[i, j]]` is examinee i's response to item j.

    From a long table, `cells` is flat: examinee i has `cells[starts[i]:starts[i + 1]]`, for the items at
    the same places in `items`. The four fields and `n_items` are all that needs storing.
    """

    texts: tuple[str, ...]
    cells: Ints
    n_items: int
    starts: Ints | None = None
    items: Ints | None = None


@dataclass(frozen=True, eq=False)
class Exam:
    """The accepted records of one file, in the file's order. `replace(exam, key=...)` rescores it."""

    path: Path
    sha256: str
    ids: pl.Series
    item_names: tuple[str, ...]
    # The line on which each examinee's record starts.
    lines: Ints
    # None unless asked for. Groups are a String series: pass `groups.to_numpy()` to irt_core.
    groups: pl.Series | None
    weights: Floats | None
    responses: RawResponses
    key: Key | None
    codes: Codes
    # line, reason, text.
    rejects: pl.DataFrame
    counts: LineCounts
    # What the reader assumed, in sentences to show the user.
    notes: tuple[str, ...]

    @property
    def options(self) -> Ints | None:
        """Answer options per item, from the key or else the data. None without a key."""
        raise NotImplementedError

    def for_calibration(self, rules: MissingRules | None = None) -> Ints | Floats | SparseResponses:
        """int8 scores (negative: left out), sparse from a long table, or marks in [0, 1] with NaN."""
        raise NotImplementedError

    def for_scoring(self, rules: MissingRules | None = None) -> Ints | Floats | SparseResponses:
        """As `for_calibration`, under the rule for scoring what was not reached."""
        raise NotImplementedError

    def aligned(self, items: Items) -> "Exam":
        """With the columns of `items`, matched by name. Items that the file lacks are not presented."""
        raise NotImplementedError


def read_exam(path: Path | str, form: ExamFormat | None = None) -> Exam:
    """Read an exam file. Faulty records are rejected; a wrong layout raises InputError."""
    raise NotImplementedError


def write_exam(
    path: Path | str,
    responses: Ints | Floats | SparseResponses,
    item_names: Sequence[str],
    shape: Literal["wide", "long", "fixed"] = "wide",
    *,
    ids: Sequence[str] | pl.Series | None = None,
    groups: Sequence[str] | pl.Series | None = None,
    seed: int = 0,
) -> ExamFormat:
    """Write simulated scores, and return the format that reads them back.

    "wide" and "long" are Parquet if the path ends in .parquet, and otherwise CSV. "fixed" writes
    right-or-wrong items as letters, with NAME.key.txt and NAME.layout.toml beside the file.
    """
    raise NotImplementedError
