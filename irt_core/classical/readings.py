"""Other ways to read a form's columns, and how much better each one fits a batch."""

from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Bools, Floats, Ints
from irt_core.classical.answers import Answers
from irt_core.classical.cells import FIRST_OPTION
from irt_core.classical.easiness import Easiness, level
from irt_core.classical.tables import ratio

# How far real items stray, however many take them: in the share who choose one option rather than
# another, and in log odds between batches. They keep the gain an effect size in a huge batch.
_SHARE_SLACK = 0.15
_LOG_ODDS_SLACK = 0.25
# No column counts for more, so that one miskeyed item cannot pass for a shift.
_MOST_PER_COLUMN = 3.0


@dataclass(frozen=True, eq=False)
class Readings:
    """In reading h, `columns[h, i]` holds the answers to `items[h, i]`."""

    shifts: Ints
    forms: list[str]
    columns: Ints
    items: Ints
    valid: Bools

    @classmethod
    def of(cls, order: Ints, other_forms: dict[str, Ints], max_shift: int) -> "Readings":
        steps = np.arange(1, min(max_shift, len(order)) + 1)
        shifts = np.concatenate([steps, -steps, np.zeros(len(other_forms), int)])
        places = np.arange(len(order))
        valid = places + np.abs(shifts)[:, None] < len(order)
        columns = np.where(valid, places + np.maximum(shifts, 0)[:, None], 0)
        items = order[np.where(valid, places + np.maximum(-shifts, 0)[:, None], 0)]
        for reading, other in enumerate(other_forms.values(), start=2 * len(steps)):
            valid[reading] = places < len(other)
            items[reading] = other.take(places, mode="clip")
        return cls(shifts, [""] * (2 * len(steps)) + list(other_forms), columns, items, valid)


@dataclass(frozen=True, eq=False)
class ColumnShares:
    """The share of points that batches earn on a form as read, and under each other reading.

    Gains are (batches, readings, columns), in standard errors, and NaN where a column cannot tell.
    """

    answers: Answers
    order: Ints
    readings: Readings
    # (batches, columns, slots).
    counts: Floats
    # Shares and effective sizes: (batches, 1, columns) as read, (batches, readings, columns) reread.
    as_read: Floats
    size: Floats
    reread: Floats
    reread_size: Floats

    @classmethod
    def of(
        cls, answers: Answers, order: Ints, readings: Readings, counts: Floats, scales: Floats
    ) -> "ColumnShares":
        weight, points = counts.sum(axis=2), answers.scores / answers.max_scores[:, None]
        shares, size = ratio(counts, weight[..., None]), weight * scales[:, None]
        as_read = np.einsum("bis,is->bi", shares, points[order])[:, None]
        reread = np.einsum("bhis,his->bhi", shares[:, readings.columns], points[readings.items])
        return cls(
            answers, order, readings, counts, as_read, size[:, None], reread, size[:, readings.columns]
        )

    def key_gains(self) -> list[Floats]:
        """Under the right reading more answers are right: more than as read, and more than by chance.

        Both are needed, as weak examinees fall below chance on tempting distractors.
        """
        scores, items = self.answers.scores, self.readings.items
        chosen = self.answers.overall.weight[0, :, FIRST_OPTION:] > 0
        chance = scores.sum(axis=1) / np.maximum(chosen.sum(axis=1), 2)
        noise = ratio(self.as_read, self.size) + ratio(self.reread, self.reread_size)
        other_key = (scores[self._held] != scores[items]).any(axis=-1)
        telling = self._comparable & self.answers.keyed[items] & other_key
        error = np.where(telling, np.sqrt(noise + _SHARE_SLACK**2), np.nan)
        return [
            np.clip((self.reread - baseline) / error, -_MOST_PER_COLUMN, _MOST_PER_COLUMN)
            for baseline in (self.as_read, chance[items])
        ]

    def profile_gains(self, reference: Floats) -> Floats:
        """The right reading gives the pattern of easy and hard items that everyone else shows.

        `reference` is (items, slots): the weighted counts of everyone trusted, these batches included.
        """
        elsewhere, items, keyed = (
            self._elsewhere(reference),
            self.readings.items,
            self.answers.keyed[self.order],
        )
        before, after = (
            Easiness.of(share, size).minus(Easiness(*(values[:, which] for values in elsewhere)))
            for share, size, which in (
                (self.as_read, self.size, self.order[None]),
                (np.where(self._comparable, self.reread, np.nan), self.reread_size, items),
            )
        )

        def misfit(change: Easiness, of_keyed: Floats) -> Floats:
            levels = level(np.where(keyed, of_keyed, np.nan)), level(np.where(keyed, np.nan, change.log_odds))
            errors = np.abs(change.log_odds - np.where(keyed, *levels))
            return np.asarray(
                np.minimum(errors / np.sqrt(change.variance + _LOG_ODDS_SLACK**2), _MOST_PER_COLUMN)
            )

        # Before a shift starts, rereading drops options to chance: the better reading gives their level.
        gains = misfit(before, before.log_odds) - misfit(after, np.fmax(before.log_odds, after.log_odds))
        return np.where(self._held != items, gains, np.nan)

    @property
    def _held(self) -> Ints:
        """The item under which each reread column is stored."""
        return self.order[self.readings.columns]

    @property
    def _comparable(self) -> Bools:
        """Options cannot be reread as scores, nor scores as options."""
        keyed, wanted = self.answers.keyed, self.answers.keyed[self.readings.items]
        return np.asarray(self.readings.valid & (keyed[self._held] == wanted) & (keyed[self.order] == wanted))

    def _elsewhere(self, reference: Floats) -> Easiness:
        """(batches, items): each item among the trusted examinees outside the batch."""
        scores, overall = self.answers.scores, self.answers.overall
        weight, points = (
            np.tile(sums.sum(axis=1), (len(self.counts), 1)) for sums in (reference, reference * scores)
        )
        weight[:, self.order] -= self.counts.sum(axis=2)
        points[:, self.order] -= (self.counts * scores[self.order]).sum(axis=2)
        # What subtraction leaves of nobody is rounding error, not examinees.
        weight[weight <= 1e-9 * overall.size[0]] = 0
        size = weight * ratio(overall.effective_size[0], overall.size[0], 0)
        return Easiness.of(ratio(points, weight * self.answers.max_scores), size)
