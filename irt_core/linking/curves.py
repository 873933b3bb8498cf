"""Anchors' category curves and their derivatives, as the curve methods and the screening need them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irt_core.arrays import Floats
from irt_core.items import Family, Items

# In logits of the steepest item: the step of the central differences, and how far a Taylor series of
# the second order is trusted. Its error there is under 3e-8 in a probability.
_STEP = 3e-4
_REACH = 1e-2


class Table(NamedTuple):
    """Probabilities and their first two derivatives in ability, each (items, categories, abilities)."""

    value: Floats
    slope: Floats
    bend: Floats


class Curves:
    """Tabulates items, and serves nearby abilities from its last table: a link's later steps are tiny."""

    def __init__(self, items: Items) -> None:
        self.items = items
        # With many ordered categories, the highest one's logit is steeper than the item's slope.
        self._steepest = max(np.abs(f.model.shift(f.params)).max() for f in items.families)
        self._last: tuple[Floats, Table] | None = None

    def at(self, theta: Floats) -> Table:
        if self._last is not None:
            origin, table = self._last
            move = theta - origin
            if np.abs(move).max() * self._steepest < _REACH:
                turn = table.bend * move
                return Table(table.value + (table.slope + turn / 2) * move, table.slope + turn, table.bend)
        step = _STEP / self._steepest
        below, value, above = (self.items.probabilities(theta + offset) for offset in (-step, 0, step))
        table = Table(value, (above - below) / (2 * step), (above + below - 2 * value) / step**2)
        self._last = theta, table
        return table

    def sensitivity(
        self, theta: Floats, of_value: Floats, of_slope: Floats | None = None
    ) -> Sequence[Floats]:
        """Derivatives (n, m, columns), per family, of n weighted sums of the curves and of their slopes.

        The weights are (n, items, categories, abilities).
        """
        step = _STEP / self._steepest
        parts = [(theta, of_value)]
        if of_slope is not None:
            parts += [(theta + offset, of_slope / (2 * offset)) for offset in (-step, step)]
        return [
            np.einsum(
                "nmp,mpc->nmc",
                sum(_weighted_gradient(family, *part) for part in parts),
                family.working_by_columns(),
            )
            for family in self.items.families
        ]


def _weighted_gradient(family: Family, theta: Floats, weights: Floats) -> Floats:
    model, params = family.model, family.params
    weighted = weights[:, family.positions, : model.n_categories] * model.probability(params, theta)
    return np.asarray(np.einsum("nmkq,mpkq->nmp", weighted, model.gradient(params, theta)))
