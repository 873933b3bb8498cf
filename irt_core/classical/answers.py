"""Responses with their key, weights and labels, and the sums that the checks share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Bools, Floats, Ints, frozen
from irt_core.calibration.examinees import Examinees
from irt_core.calibration.options import Sample
from irt_core.classical.cells import ABSENT_SLOT, NOT_REACHED_SLOT, Cells, Rows
from irt_core.classical.keys import Key, slot_scores
from irt_core.classical.moments import Moments
from irt_core.classical.parts import Parts, checked_layouts
from irt_core.classical.tables import ratio
from irt_core.errors import InputError
from irt_core.items import item_names
from irt_core.responses import MAX_CATEGORIES, Responses, SparseResponses, checked


@dataclass(frozen=True, eq=False)
class Answers:
    """What every classical check takes. Build it once with `Answers.of`: the checks share its sums."""

    names: tuple[str, ...] = field(repr=False)
    cells: Cells = field(repr=False)
    # (items, slots): the score of each response.
    scores: Floats = field(repr=False)
    keyed: Bools = field(repr=False)
    examinees: Examinees = field(repr=False)
    batches: Parts = field(repr=False)
    labelled_forms: Parts | None = field(repr=False)
    layouts: Mapping[str, Ints] | None = field(repr=False)

    @classmethod
    def of(
        cls,
        responses: ArrayLike | Responses,
        key: Key | None = None,
        *,
        names: Sequence[str] | None = None,
        sample: Sample = Sample(),
        batches: ArrayLike | None = None,
        forms: ArrayLike | None = None,
        layouts: Mapping[str, ArrayLike] | None = None,
    ) -> "Answers":
        """From options (for items with a key) or scores, with OMITTED, NOT_REACHED, INVALID or -1.

        `sample` gives weights and groups; `batches` and `forms` a label per examinee; `layouts` each
        form's item numbers in the order of its columns. The responses are not copied: leave them unchanged.
        """
        table = responses if isinstance(responses, SparseResponses) else checked(responses)
        size, items = table.shape
        if not table.scores.size or table.highest() < 0:
            raise InputError("There are no responses. Give at least one examinee who was presented an item.")
        named = item_names(names, items)
        scores, keyed = slot_scores(key, named, Cells.of(table).slots)
        labelled = None if forms is None else Parts.labelled(forms, size, "form")
        if layouts is not None and labelled is None:
            raise InputError("Layouts need each examinee's form. Give `forms` too.")
        return cls(
            named,
            Cells(table, scores.shape[1]),
            frozen(scores),
            frozen(keyed),
            Examinees.of(sample, table),
            Parts.labelled(batches, size, "batch"),
            labelled,
            checked_layouts(layouts, labelled.names, items) if layouts is not None and labelled else None,
        )

    @cached_property
    def max_scores(self) -> Floats:
        """Each item's highest score given, and at least 1."""
        if self.scores.max() <= 1:
            return np.ones(len(self.names))
        return np.asarray(np.maximum((self.scores * (self.counts > 0)).max(axis=1), 1))

    @cached_property
    def reached(self) -> Floats:
        """(slots,): 1 for the responses of an examinee who got as far as the item."""
        return np.isin(np.arange(self.cells.slots), (ABSENT_SLOT, NOT_REACHED_SLOT), invert=True) * 1.0

    @cached_property
    def counts(self) -> Floats:
        """(items, slots): the unweighted number of examinees, less those of weight 0."""
        return np.asarray(self.cells.tally(lambda rows: np.sign(self.weights(rows)))[0])

    @cached_property
    def totals(self) -> Floats:
        return self.cells.row_sums(self.scores)

    @cached_property
    def possible(self) -> Floats:
        """Each examinee's highest possible total on the items reached."""
        only_answers = self.cells.responses.highest() < MAX_CATEGORIES
        if self._all_presented and only_answers:
            return np.broadcast_to(self.max_scores.sum(), self.totals.shape)
        return self.cells.row_sums(np.outer(self.max_scores, self.reached))

    @cached_property
    def forms(self) -> Parts:
        """The forms as labelled, or else the common sets of presented items."""
        if self.labelled_forms or self._all_presented:
            return self.labelled_forms or Parts.labelled(None, len(self.totals), "form")
        # Whole numbers this small add exactly, in any order.
        keys = np.random.default_rng(0).integers(1, 2**53 // len(self.names), len(self.names))
        return Parts.of_patterns(self.cells.responses.pattern_keys(keys.astype(float)))

    @cached_property
    def by_batch(self) -> Moments:
        return self._moments(self.batches)

    @cached_property
    def by_form(self) -> Moments:
        return self._moments(self.forms) if len(self.forms) > 1 else self.overall

    @cached_property
    def overall(self) -> Moments:
        return self.by_batch.pooled()

    def weights(self, rows: Rows) -> Floats:
        return self.examinees.weights[rows]

    def weight_variances(self, rows: Rows) -> Floats:
        """Weights times the ratio of their sum to the sum of these add up to Kish's effective size."""
        return self.weights(rows) ** 2 if self.examinees.weight_kind == "sampling" else self.weights(rows)

    @cached_property
    def _all_presented(self) -> bool:
        return bool(self.cells.responses.answered.min() == len(self.names))

    def _moments(self, parts: Parts) -> Moments:
        """Scores are shares of each examinee's possible total, which makes unequal tests comparable."""
        sampled, unequal = self.examinees.weight_kind == "sampling", bool(np.ptp(self.possible))

        def features(rows: Rows) -> Floats:
            weight, point = self.weights(rows), ratio(1, self.possible[rows], 0)
            share = self.totals[rows] * point
            columns = [weight, weight * share, weight * share**2]
            if unequal:
                columns += [weight * point, weight * point * share, weight * point**2]
            return np.column_stack([*columns, self.weight_variances(rows)] if sampled else columns)

        table = self.cells.tally(features, parts.places, len(parts))
        sums = np.multiply(np.moveaxis(table, -1, 0), self.reached, order="C")
        weight, total, square = sums[:3]
        point = 1 / max(self.possible[0], 1)
        points, cross, points_square = (
            sums[3:6] if unequal else (weight * point, total * point, weight * point**2)
        )
        rest = total - self.scores * points
        rest_square = square - 2 * self.scores * cross + self.scores**2 * points_square
        return Moments(weight, sums[-1] if sampled else weight, total, square, rest, rest_square)
