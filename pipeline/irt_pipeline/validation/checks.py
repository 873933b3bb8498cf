"""One kind of number set beside R's, and the rule by which the two agree."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

Status = Literal["agrees", "differs", "not_compared"]

_COLUMNS = {
    **dict.fromkeys(("subject", "parameter"), pl.String),
    **dict.fromkeys(("irtflow", "r", "difference"), pl.Float64),
}
_OF_AN_EXAMINEE = ("theta", "se", "reported score", "level")


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    note: str
    tolerance: float | None = None
    # A row for each number compared: subject, parameter, irtflow, r and difference.
    rows: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_COLUMNS))

    @property
    def ranked(self) -> pl.DataFrame:
        """With `agrees`, the worst first. A difference that is not a number does not agree."""
        size = pl.col("difference").abs().fill_nan(np.inf).fill_null(np.inf)
        judged = self.rows.with_columns(agrees=size <= (self.tolerance or 0))
        return judged.sort(size, descending=True, maintain_order=True)

    @property
    def status(self) -> Status:
        if self.rows.is_empty():
            return "not_compared"
        return "agrees" if self.ranked["agrees"].all() else "differs"

    @property
    def largest(self) -> float | None:
        return None if self.rows.is_empty() else abs(float(self.ranked["difference"][0]))

    @property
    def by_examinee(self) -> bool:
        return self.rows["parameter"].first() in _OF_AN_EXAMINEE

    @property
    def culprits(self) -> list[str]:
        return (
            self.ranked.filter(~pl.col("agrees"))["subject"]
            .drop_nulls()
            .unique(maintain_order=True)
            .to_list()
        )


def compared(
    name: str,
    note: str,
    tolerance: float,
    pair: tuple[ArrayLike, ArrayLike],
    subjects: Sequence[str] | pl.Series | None = None,
    parameters: Sequence[str] | pl.Series | str | None = None,
    unit: ArrayLike = 1.0,
) -> Check:
    """Ours beside R's, with the difference counted in `unit`."""
    ours, theirs = (np.asarray(side, dtype=float).reshape(-1) for side in pair)
    with np.errstate(invalid="ignore", divide="ignore"):
        difference = (ours - theirs) / np.asarray(unit)
    labels = [
        [label] * len(ours) if isinstance(label, str | None) else label for label in (subjects, parameters)
    ]
    columns = dict(zip(_COLUMNS, [*labels, ours, theirs, difference], strict=True))
    return Check(name, note, tolerance, pl.DataFrame(columns, _COLUMNS))
