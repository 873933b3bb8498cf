"""Raw-to-scale conversion tables."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Floats, Ints
from irt_core.curves import conditional_score_distribution, highest_score
from irt_core.equating.results import Equated
from irt_core.errors import InputError, listed
from irt_core.items import Items
from irt_core.reporting.scale import ReportedScores, ReportingScale
from irt_core.scoring.options import Scoring
from irt_core.scoring.score import summed_score_table


@dataclass(frozen=True, eq=False)
class ConversionTable:
    """`rows` holds what is reported for each summed score 0, 1, 2, ... on one form."""

    rows: ReportedScores

    def __post_init__(self) -> None:
        if len(falls := np.flatnonzero(~(np.diff(self.rows.score) >= 0))):
            raise InputError(
                f"A raw score of {listed(falls + 1)} would be reported lower than the one below it. "
                "Check for items with negative slopes, and the rule for extreme scores."
            )

    @classmethod
    def of(cls, theta: Floats, scale: ReportingScale, se: Floats | None = None) -> "ConversionTable":
        """From the ability behind each summed score."""
        errors = np.full(len(theta), np.nan) if se is None else se
        # A row describes a paper that was attempted: a raw score of 0 is not a blank.
        return cls(scale.report(theta, errors, answered=np.full(len(theta), np.inf)))

    @property
    def raw(self) -> Ints:
        return np.arange(len(self.rows.score))

    @property
    def raw_cuts(self) -> Ints:
        """The lowest raw score at or above each cut. Past the last row if the form cannot reach the cut."""
        return np.searchsorted(self.rows.score, self.rows.scale.cuts)

    def convert(self, raw: ArrayLike, answered: ArrayLike | None = None) -> ReportedScores:
        """Examinees' reported scores from their summed scores, NaN for none. `answered` is as in `report`."""
        totals = np.asarray(raw, dtype=float).reshape(-1)
        if len(unknown := np.unique(totals[~(np.isin(totals, self.raw) | np.isnan(totals))])):
            raise InputError(
                f"The table runs from 0 to {self.raw[-1]}, without {listed(unknown)}. Check the form."
            )
        row = np.nan_to_num(totals, nan=len(self.raw)).astype(int)
        theta, se = (np.append(column, np.nan)[row] for column in (self.rows.theta, self.rows.se))
        return self.rows.scale.report(theta, se / self.rows.scale.line.slope, answered)

    def for_new_form(self, equated: Equated) -> "ConversionTable":
        """The table of a form equated to this one: the unrounded scores are interpolated, then rounded.

        Its standard errors are NaN, since this form's say nothing of another's precision.
        """
        if equated.highest_base_score != self.raw[-1]:
            raise InputError(
                f"The equating leads to a form scored up to {equated.highest_base_score}, but this table "
                f"runs to {self.raw[-1]}. Use the base form's table."
            )
        theta = np.interp(equated.equivalents, self.raw, self.rows.theta)
        return self.of(theta, self.rows.scale)

    def conditional_sem(self, items: Items, theta: ArrayLike) -> Floats:
        """The standard deviation of the reported score at each ability (Kolen, Zeng and Hanson, 1996).

        Unlike `rows.se` it includes the effects of rounding and of the lowest and highest scores.
        """
        if highest_score(items) != self.raw[-1]:
            raise InputError(
                f"The items are scored up to {highest_score(items)}, but the table runs to {self.raw[-1]}. "
                "Give this form's items."
            )
        chances, scores = conditional_score_distribution(items, theta), self.rows.score
        return np.asarray(np.sqrt((chances * (scores[:, None] - scores @ chances) ** 2).sum(axis=0)))


def conversion_table(
    items: Items, scale: ReportingScale, method: str = "tcc", options: Scoring | None = None
) -> ConversionTable:
    """The table of a form whose items are on the base scale, by "tcc" or "eapsum" scoring."""
    scores = summed_score_table(items, method, options or Scoring())
    return ConversionTable.of(scores.theta, scale, scores.se)
