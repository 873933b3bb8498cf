"""Samejima's (1969) graded response model, logistic or normal ogive.

P(score >= k) = F(a theta + intercept_k), with b_k = -intercept_k / a.
"""

from dataclasses import dataclass, field

import numpy as np

from irt_core.arrays import Bools, Floats
from irt_core.models.base import ThresholdModel, weighted_outer
from irt_core.models.ogives import Logistic, Ogive, marginal_intercept


@dataclass(frozen=True)
class Graded(ThresholdModel):
    ogive: Ogive = field(default_factory=Logistic)

    @property
    def logistic(self) -> bool:
        return isinstance(self.ogive, Logistic)

    def admissible(self, params: Floats) -> Bools:
        return np.asarray((np.diff(params[:, 1:], axis=1) < 0).all(axis=1))

    def start(self, counts: Floats) -> Floats:
        shares = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
        intercepts = marginal_intercept(1 - np.cumsum(shares, axis=1)[:, :-1])
        return np.column_stack([np.ones(len(counts)), intercepts]) * self.ogive.unit_slope

    def log_probability(self, params: Floats, theta: Floats) -> Floats:
        return np.log(self._curves(params, theta)[0])

    def probability(self, params: Floats, theta: Floats) -> Floats:
        return self._curves(params, theta)[0]

    def gradient(self, params: Floats, theta: Floats) -> Floats:
        probability, density = self._curves(params, theta)
        steps = np.arange(1, self.n_categories)
        gradient = np.zeros((len(params), self.n_categories, *probability.shape[1:]))
        gradient[:, steps, steps] = density / probability[:, 1:]
        gradient[:, steps, steps - 1] = -density / probability[:, :-1]
        gradient[:, 0] = gradient.sum(axis=1) * theta
        return gradient

    def complete_curvature(self, params: Floats, theta: Floats, counts: Floats) -> Floats:
        """In closed form: a rare category's thresholds can be closer than a difference step."""
        probability, density = self._curves(params, theta)
        slope = self.ogive.log_density_slope(params[:, :1, None] * theta + params[:, 1:, None])
        bends = np.diff(counts / probability, axis=1) * density * slope
        lines = np.zeros((self.n_categories, *density.shape[1:]))
        lines[0], lines[1:] = theta, np.eye(self.n_categories - 1)[:, :, None]
        outer = weighted_outer(self.gradient(params, theta), counts)
        return np.asarray(outer - np.einsum("mkq,pkq,rkq->mpr", bends, lines, lines, optimize=True))

    def _curves(self, params: Floats, theta: Floats) -> tuple[Floats, Floats]:
        """Category probabilities (m, K, Q) and boundary densities (m, K - 1, Q)."""
        above, below, density = self.ogive.evaluate(params[:, :1, None] * theta + params[:, 1:, None])
        # Equal to above[k] - above[k + 1], without its cancellation at high ability.
        middle = above[:, :-1] * below[:, 1:] - below[:, :-1] * above[:, 1:]
        return np.concatenate([below[:, :1], np.maximum(middle, 1e-270), above[:, -1:]], axis=1), density
