"""Samejima's (1973) continuous response model, for marks x between 0 and 1.

P(mark >= x) = Phi(a (theta - b - z / alpha)) with z = logit(x), so z is normal given theta, with mean
alpha (theta - b) and standard deviation alpha / a. Its log-density is linear in (1, z, z^2), and the
three table rows hold those coefficients where a categorical model holds its log-probabilities.
The working parameters are a, the intercept -a b and the log of that standard deviation.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from irt_core.arrays import Floats
from irt_core.errors import InputError
from irt_core.models.base import Role, ThresholdModel, weighted_outer
from irt_core.models.ogives import expit


@dataclass(frozen=True)
class Continuous(ThresholdModel):
    categorical: ClassVar[bool] = False

    @property
    def n_rows(self) -> int:
        return 3

    @property
    def logistic(self) -> bool:
        return False

    @property
    def roles(self) -> tuple[Role, ...]:
        return ("slope", "intercept", "other")

    @property
    def columns(self) -> tuple[str, ...]:
        return ("a", "b", "alpha")

    def report(self, params: Floats) -> Floats:
        values = super().report(params)
        values[..., 2] = params[..., 0] * np.exp(params[..., 2])
        return values

    def working(self, values: Floats) -> Floats:
        params = super().working(values)
        with np.errstate(divide="ignore", invalid="ignore"):
            params[:, 2] = np.log(values[:, 2] / values[:, 0])
        return params

    def pin(self, column: str, value: float) -> tuple[int, Floats, float]:
        if column == "alpha":
            raise InputError("alpha cannot be fixed on its own. Fix the whole item instead.")
        return super().pin(column, value)

    def start(self, counts: Floats) -> Floats:
        mean = counts[:, 1] / counts[:, 0]
        spread = np.sqrt(np.maximum(counts[:, 2] / counts[:, 0] - mean**2, 1e-6) / 2)
        return np.column_stack([np.ones_like(mean), mean / spread, np.log(spread)])

    def log_probability(self, params: Floats, theta: Floats) -> Floats:
        line, inverse_spread = self._line(params, theta)
        constant = np.log(inverse_spread) - (np.log(2 * np.pi) + line**2) / 2
        return np.stack([constant, line * inverse_spread, -(inverse_spread**2) / 2], axis=1)

    def gradient(self, params: Floats, theta: Floats) -> Floats:
        line, inverse_spread = self._line(params, theta)
        by_line = np.stack([-line, inverse_spread, np.zeros_like(line)], axis=1)
        by_spread = np.stack([-np.ones_like(line), -line * inverse_spread, inverse_spread**2], axis=1)
        return np.stack([by_line * theta, by_line, by_spread], axis=1)

    def exposure(self, counts: Floats) -> Floats:
        return counts[:, :1]

    def complete_information(
        self, params: Floats, theta: Floats, counts: Floats, table: Floats, gradient: Floats
    ) -> Floats:
        line = self._line(params, theta)[0]
        by_mean = np.stack(np.broadcast_arrays(theta, 1.0, line), axis=1)[:, :, None]
        information = weighted_outer(by_mean, self.exposure(counts))
        information[:, 2, 2] += 2 * counts[:, 0].sum(axis=1)
        return information

    def probability(self, params: Floats, theta: Floats) -> Floats:
        raise InputError("Continuous items have no categories. Use their expected_scores or information.")

    def information(self, params: Floats, theta: Floats) -> Floats:
        return np.asarray(params[:, :1] ** 2 * np.ones_like(theta))

    def warm_numerator(self, params: Floats, theta: Floats) -> Floats:
        return np.zeros((len(params), len(theta)))

    def expected_score(self, params: Floats, theta: Floats) -> Floats:
        line, inverse_spread = self._line(params, theta)
        noise = np.linspace(-7, 7, 141)
        weights = np.exp(-(noise**2) / 2)
        return np.asarray(
            expit((line[..., None] + noise) / inverse_spread[..., None]) @ weights / weights.sum()
        )

    def per_response(self, values: Floats) -> Floats:
        return np.stack([values, np.zeros_like(values), np.zeros_like(values)], axis=1)

    def draw(self, params: Floats, theta: Floats, random: np.random.Generator) -> Floats:
        line, inverse_spread = self._line(params, theta)
        return expit((line + random.standard_normal(line.shape)) / inverse_spread)

    def _line(self, params: Floats, theta: Floats) -> tuple[Floats, Floats]:
        line = params[:, :1] * theta + params[:, 1:2]
        return line, np.broadcast_to(np.exp(-params[:, 2:]), line.shape)
