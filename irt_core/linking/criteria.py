"""The criteria of Haebara and of Stocking and Lord, for two forms on the scale of one of them.

With e the differences between the forms' category curves at one ability, each criterion is a weighted
sum over abilities of e' M e. Haebara's M is diagonal; Stocking and Lord's is the outer product of the
category scores. The other form's curves are read at `alpha * theta + beta`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from irt_core.arrays import Bools, Floats
from irt_core.linking.curves import Curves, Table
from irt_core.linking.estimates import Estimates
from irt_core.linking.options import Linking


class Local(NamedTuple):
    """A criterion and its derivatives at one point."""

    value: float
    gradient: Floats
    hessian: Floats
    # The Hessian without the terms in the differences, which is never indefinite.
    gauss_newton: Floats


@dataclass(frozen=True, eq=False)
class Comparison:
    """The anchors of two forms, compared on the scale of the first."""

    forms: tuple[Estimates, Estimates]
    own: Curves
    other: Curves
    theta: Floats
    weights: Floats

    @cached_property
    def target(self) -> Table:
        return self.own.at(self.theta)

    def moved(self, alpha: float, beta: float) -> Table:
        return self.other.at(alpha * self.theta + beta)


@dataclass(frozen=True, eq=False)
class Criterion:
    comparison: Comparison
    kept: Bools
    linking: Linking

    def at(self, alpha: float, beta: float) -> Local:
        """With derivatives in alpha and beta."""
        table, line = self.comparison.moved(alpha, beta), self._line
        difference = self.comparison.target.value - table.value
        pull, weights = self._metric(difference), self.comparison.weights
        steep = 2 * weights * _by_ability(self._metric(table.slope), table.slope)
        bent = 2 * weights * _by_ability(pull, table.bend)
        return Local(
            float(weights @ _by_ability(pull, difference)),
            -2 * line @ (weights * _by_ability(pull, table.slope)),
            (line * (steep - bent)) @ line.T,
            (line * steep) @ line.T,
        )

    def mixed_derivatives(self, alpha: float, beta: float) -> dict[Estimates, Floats]:
        """For each form, the derivatives (2, n) of the gradient in its parameters."""
        both = self.comparison
        table = both.moved(alpha, beta)
        scale = 2 * (self._line * both.weights)[:, None, None, :]
        steep, pull = scale * self._metric(table.slope), scale * self._metric(both.target.value - table.value)
        own, other = both.forms
        return {
            own: own.widen(both.own.items, both.own.sensitivity(both.theta, -steep)),
            other: other.widen(
                both.other.items, both.other.sensitivity(alpha * both.theta + beta, steep, -pull)
            ),
        }

    @cached_property
    def _line(self) -> Floats:
        return np.stack([self.comparison.theta, np.ones_like(self.comparison.theta)])

    @cached_property
    def _coefficients(self) -> Floats:
        """What each category of each anchor counts for, (items, categories)."""
        categories = self.comparison.own.items.n_categories
        scores = np.arange(categories.max(), dtype=float)
        if self.linking.method == "stocking_lord":
            return np.outer(self.kept, scores)
        counted = self.linking.all_categories | (categories[:, None] > 2) | (scores > 0)
        return np.asarray(counted & self.kept[:, None], dtype=float)

    def _metric(self, table: Floats) -> Floats:
        """M times a table."""
        if self.linking.method == "stocking_lord":
            table = self._coefficients.reshape(-1) @ table.reshape(-1, table.shape[-1])
        return self._coefficients[:, :, None] * table


def _by_ability(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("mkq,mkq->q", first, second))
