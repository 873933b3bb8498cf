"""Other ways to read a form's columns, and how much better each one fits a batch."""

from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Bools, Floats, Ints
from irt_core.classical.answers import Answers
from irt_core.classical.cells import FIRST_OPTION
from irt_core.classical.easiness import Easiness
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
    """The share of points that batches earn on a form as read, and under each other reading."""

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

    def gains(self, reference: Floats) -> Floats:
        """(batches, readings, columns), in standard errors. NaN where a column cannot tell.

        `reference` is (items, slots): the weighted counts of everyone trusted, these batches included.
        """
        scores, keyed = self.answers.scores, self.answers.keyed
        items, held = self.readings.items, self.order[self.readings.columns]
        comparable = self.readings.valid & (keyed[held] == keyed[items]) & (keyed[self.order] == keyed[items])
        other_key = comparable & keyed[items] & (scores[held] != scores[items]).any(axis=-1)
        gains = np.where(other_key, self._key_gains(), np.nan)
        if keyed[self.order].all():
            return gains
        scored = comparable & ~keyed[items]
        return np.where(scored & (held != items), self._profile_gains(reference, scored), gains)

    def _key_gains(self) -> Floats:
        """With a key, the right reading is the one under which more answers are right."""
        chosen = self.answers.overall.weight[0, :, FIRST_OPTION:] > 0
        chance = ratio(self.answers.scores.sum(axis=1), np.maximum(chosen.sum(axis=1), 2))
        # Weak examinees fall below chance on tempting distractors, and any other key would beat that.
        baseline = np.maximum(self.as_read, chance[self.readings.items])
        noise = ratio(baseline, self.size) + ratio(self.reread, self.reread_size)
        gains = (self.reread - baseline) / np.sqrt(noise + _SHARE_SLACK**2)
        return np.asarray(np.clip(gains, -_MOST_PER_COLUMN, _MOST_PER_COLUMN))

    def _profile_gains(self, reference: Floats, scored: Bools) -> Floats:
        """Scores have only their pattern of easy and hard items, to be compared with everyone else's."""
        elsewhere = self._elsewhere(reference)

        def misfit(own: Easiness, items: Ints, among: Bools) -> Floats:
            change = own.beyond(Easiness(*(values[:, items] for values in elsewhere)), among)
            errors = np.abs(change.log_odds) / np.sqrt(change.variance + _LOG_ODDS_SLACK**2)
            return np.asarray(np.minimum(errors, _MOST_PER_COLUMN))

        before = misfit(
            Easiness.of(self.as_read, self.size), self.order[None], ~self.answers.keyed[self.order]
        )
        return before - misfit(Easiness.of(self.reread, self.reread_size), self.readings.items, scored)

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
