"""The groups' ability distributions as terms of the likelihood, each with one table row of log weights."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from irt_core.arrays import Bools, Floats
from irt_core.models.base import Role, Term
from irt_core.quadrature import Population


class PopulationTerm(Term):
    @property
    def n_rows(self) -> int:
        return 1

    @property
    def reported(self) -> tuple[str, ...]:
        return ("mean", "variance")

    def exposure(self, counts: Floats) -> Floats:
        return np.asarray(counts.sum(axis=2, keepdims=True))

    @abstractmethod
    def population(self, params: Floats, name: str) -> Population:
        """The distribution that one member's parameters describe."""


class NormalPopulations(PopulationTerm):
    """Normal densities scaled to sum to 1 on the grid. The parameters are the mean and the log variance."""

    @property
    def roles(self) -> tuple[Role, ...]:
        return ("other", "other")

    def log_probability(self, params: Floats, theta: Floats) -> Floats:
        log_density = -((theta - params[:, :1]) ** 2) * np.exp(-params[:, 1:]) / 2
        log_density -= log_density.max(axis=1, keepdims=True)
        return np.asarray(log_density - np.log(np.exp(log_density).sum(axis=1, keepdims=True)))[:, None]

    def gradient(self, params: Floats, theta: Floats) -> Floats:
        offset, precision = theta - params[:, :1], np.exp(-params[:, 1:])
        unscaled = np.stack([offset * precision, offset**2 * precision / 2], axis=1)
        weights = np.exp(self.log_probability(params, theta))
        return np.asarray(unscaled - (unscaled * weights).sum(axis=2, keepdims=True))[:, :, None]

    def report(self, params: Floats) -> Floats:
        return np.stack([params[..., 0], np.exp(params[..., 1])], axis=-1)

    def natural(self, params: Floats) -> Floats:
        return self.report(params)

    def shift(self, params: Floats) -> Floats:
        return np.tile([-1.0, 0.0], (len(params), 1))

    def stretch(self, params: Floats) -> Floats:
        return np.column_stack([-params[:, 0], np.full(len(params), -2.0)])

    def population(self, params: Floats, name: str) -> Population:
        return Population(float(params[0]), float(np.exp(params[1])), name)


@dataclass(frozen=True, eq=False)
class Histogram(PopulationTerm):
    """One group's free weights on the grid (Mislevy, 1984). The parameters are log weights.

    They are tilted by a polynomial in theta until the first `n_moments` moments equal those of N(0, 1):
    1 makes the weights sum to 1, 2 also centres them, and 3 also gives them variance 1.
    """

    nodes: Floats
    n_moments: int

    pseudo_count: ClassVar[float] = 1e-5

    @property
    def roles(self) -> tuple[Role, ...]:
        other: tuple[Role, ...] = ("other",)
        return other * len(self.nodes)

    def redundant(self, population: Population) -> Bools:
        """The parameters to hold, one for each tilt, taken from where the people are."""
        centre = int(np.clip(np.abs(self.nodes - population.mean).argmin(), 1, len(self.nodes) - 2))
        reach = int(
            np.clip(population.sd / np.diff(self.nodes)[0], 1, min(centre, len(self.nodes) - 1 - centre))
        )
        return np.isin(np.arange(len(self.nodes)), [centre, centre - reach, centre + reach][: self.n_moments])

    def log_probability(self, params: Floats, theta: Floats) -> Floats:
        return self._log_weights(params[0])[None, None]

    def gradient(self, params: Floats, theta: Floats) -> Floats:
        return self._untilted(self.natural(params)[0]).T[None, :, None]

    def complete_curvature(self, params: Floats, theta: Floats, counts: Floats) -> Floats:
        weights = self.natural(params)[0]
        jacobian = self._untilted(weights)
        return np.asarray(jacobian.T * (counts[0, 0] - counts[0, 0] @ jacobian) @ jacobian)[None]

    def natural(self, params: Floats) -> Floats:
        return np.exp(self._log_weights(params[0]))[None]

    def admissible(self, params: Floats) -> Bools:
        return np.isfinite(self._log_weights(params[0])).all(keepdims=True)

    def report(self, params: Floats) -> Floats:
        population = self.population(params[0], "")
        return np.array([[population.mean, population.variance]])

    def report_jacobian(self, params: Floats) -> Floats:
        weights = self.natural(params)[0]
        offset = self.nodes - weights @ self.nodes
        return np.asarray(np.stack([offset, offset**2]) * weights @ self._untilted(weights))[None]

    def population(self, params: Floats, name: str) -> Population:
        return Population.histogram(self.nodes, np.exp(self._log_weights(params)), name)

    @property
    def _powers(self) -> Floats:
        """Polynomials (Q, n_moments) whose means under N(0, 1) are 1, 0 and 0."""
        return np.column_stack([np.ones_like(self.nodes), self.nodes, self.nodes**2 - 1])[:, : self.n_moments]

    def _log_weights(self, raw: Floats) -> Floats:
        """NaN if no tilt is found."""
        powers, log_weights = self._powers[:, 1:], raw
        for _ in range(100):
            log_weights = log_weights - np.logaddexp.reduce(log_weights)
            weights = np.exp(log_weights)
            means = weights @ powers
            if not (np.abs(means) > 1e-14).any():
                return np.asarray(log_weights)
            centred = powers - means
            tilt = np.linalg.lstsq(centred.T * weights @ centred, -means)[0]
            log_weights = log_weights + powers @ tilt / max(1, np.abs(powers @ tilt).max() / 3)
        return np.full_like(raw, np.nan)

    def _untilted(self, weights: Floats) -> Floats:
        """The derivative (Q, Q) of the log weights in the parameters."""
        weighted = self._powers.T * weights
        return np.asarray(
            np.eye(len(weights)) - self._powers @ np.linalg.solve(weighted @ self._powers, weighted)
        )
