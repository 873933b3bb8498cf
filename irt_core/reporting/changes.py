"""What a change of parameters, keys or rules does to the same people's results."""

from dataclasses import dataclass, field

import numpy as np

from irt_core.arrays import Floats, Ints, frozen
from irt_core.errors import InputError, listed
from irt_core.reporting.scale import NO_LEVEL, ReportedScores

# Differences are rounded so that 500.3 - 500.2 and 600.3 - 600.2 are one size of change.
_DECIMALS = 9


@dataclass(frozen=True, eq=False)
class Impact:
    """Sizes of change are over those who have a score both times, and NaN if nobody has."""

    examinees: int
    compared: int
    # Those who have a score only afterwards, or only before.
    gained_score: int
    lost_score: int
    raised: int
    lowered: int
    mean_change: float
    mean_absolute_change: float
    largest_absolute_change: float
    # After minus before for each examinee, NaN without both scores.
    change: Floats = field(repr=False)
    level_names: tuple[str, ...]
    # Examinees by level before (rows) and after (columns).
    transitions: Ints

    @property
    def changed(self) -> int:
        return self.raised + self.lowered

    @property
    def moved_up(self) -> int:
        return int(np.triu(self.transitions, 1).sum())

    @property
    def moved_down(self) -> int:
        return int(np.tril(self.transitions, -1).sum())

    @property
    def changed_level(self) -> int:
        return self.moved_up + self.moved_down

    def change_counts(self) -> tuple[Floats, Ints]:
        """Each size of change that occurs, in rising order, and how many examinees have it."""
        return np.unique(self.change[~np.isnan(self.change)], return_counts=True)


def impact(before: ReportedScores, after: ReportedScores) -> Impact:
    """Compare two scorings of the same people, in the same order."""
    if len(before.score) != len(after.score):
        raise InputError(
            f"One scoring has {len(before.score):,} examinees and the other {len(after.score):,}. "
            "Score the same people, in the same order, both times."
        )
    if before.level_names != after.level_names:
        raise InputError(
            f"The levels are [{listed(before.level_names)}] in one scoring and "
            f"[{listed(after.level_names)}] in the other. Use the same levels; their cuts may differ."
        )
    had, has = ~np.isnan(before.score), ~np.isnan(after.score)
    change = np.round(after.score - before.score, _DECIMALS) + 0.0  # adding 0.0 turns -0.0 into 0.0
    sizes = change[had & has] if (had & has).any() else np.array([np.nan])
    count, placed = len(before.level_names), (before.level_codes != NO_LEVEL) & has
    pairs = before.level_codes[placed] * count + after.level_codes[placed]
    return Impact(
        examinees=len(change),
        compared=int((had & has).sum()),
        gained_score=int((has & ~had).sum()),
        lost_score=int((had & ~has).sum()),
        raised=int((sizes > 0).sum()),
        lowered=int((sizes < 0).sum()),
        mean_change=float(sizes.mean()),
        mean_absolute_change=float(np.abs(sizes).mean()),
        largest_absolute_change=float(np.abs(sizes).max()),
        change=frozen(change),
        level_names=before.level_names,
        transitions=frozen(np.bincount(pairs, minlength=count**2).reshape(count, count)),
    )
