"""The observed scores of one group on one form."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Bools, Floats, Ints, frozen
from irt_core.errors import InputError, listed


@dataclass(frozen=True, eq=False)
class ScoreCounts:
    """How many examinees got each total 0, 1, 2, ..., or each total (rows) and anchor score (columns).

    With an anchor, `internal` must say whether its items count toward the total.
    """

    counts: Floats = field(repr=False)
    internal: bool | None = None

    def __post_init__(self) -> None:
        counts = frozen(np.array(self.counts, dtype=float))
        object.__setattr__(self, "counts", counts)
        if counts.ndim not in (1, 2) or not (np.isfinite(counts) & (counts >= 0)).all():
            raise InputError("Give a count of 0 or more for each total, or for each total and anchor score.")
        if self.has_anchor == (self.internal is None):
            raise InputError(
                "Set internal to True or False where there are anchor scores, to say whether the anchor "
                "counts toward the total. Leave it out where there are none."
            )
        if self.distinct_scores[0] < 2 or (self.has_anchor and self.distinct_scores[1] < 2):
            raise InputError("The scores do not vary, so they cannot be equated. Give more examinees.")
        if counts.sum() < 2:
            raise InputError("The counts add up to fewer than two examinees. Give counts, not shares.")
        if self.table[~self.possible].any():
            raise InputError(
                "Some totals are impossible with their score on an internal anchor. Check the scores and "
                "the highest possible ones, or declare the anchor external if it is not part of the total."
            )

    @classmethod
    def of(cls, totals: ArrayLike, highest: int, counts: Floats | None = None) -> "ScoreCounts":
        """From each examinee's total and the highest possible one. A row may stand for `counts` examinees."""
        return cls(np.bincount(_whole(totals, highest, "total"), counts, highest + 1).astype(float))

    @classmethod
    def with_anchor(
        cls,
        totals: ArrayLike,
        anchors: ArrayLike,
        highest: tuple[int, int],
        counts: Floats | None = None,
        *,
        internal: bool,
    ) -> "ScoreCounts":
        """From each examinee's total and anchor score, and the highest possible of each."""
        rows, columns = _whole(totals, highest[0], "total"), _whole(anchors, highest[1], "anchor")
        if len(rows) != len(columns):
            raise InputError(f"There are {len(rows)} totals and {len(columns)} anchor scores. Give pairs.")
        table = np.zeros((highest[0] + 1, highest[1] + 1))
        np.add.at(table, (rows, columns), 1.0 if counts is None else counts)
        return cls(table, internal)

    @property
    def has_anchor(self) -> bool:
        return self.counts.ndim == 2

    @property
    def examinees(self) -> float:
        return float(self.counts.sum())

    @property
    def table(self) -> Floats:
        """(totals, anchor scores), with one column where there is no anchor."""
        return self.counts if self.has_anchor else self.counts[:, None]

    @property
    def distinct_scores(self) -> tuple[int, int]:
        """How many different totals, and anchor scores, were seen."""
        return int(self.table.any(axis=1).sum()), int(self.table.any(axis=0).sum())

    @property
    def possible(self) -> Bools:
        """The cells of `table` that can occur."""
        rows, columns = self.table.shape
        rest = np.subtract.outer(np.arange(rows), np.arange(columns))
        return np.asarray(((rest >= 0) & (rest <= rows - columns)) | (not self.internal))


def _whole(scores: ArrayLike, highest: int, kind: str) -> Ints:
    values = np.asarray(scores, dtype=float).reshape(-1)
    valid = (values >= 0) & (values <= highest) & (values == np.floor(values))
    if not valid.all():
        raise InputError(
            f"Each {kind} score must be a whole number from 0 to {highest}, not "
            f"{listed(np.unique(values[~valid]))}. Leave out examinees who have no score."
        )
    return values.astype(int)
