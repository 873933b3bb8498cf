"""The ability grid, and a population described on it."""

from dataclasses import dataclass, field, replace

import numpy as np

from irt_core.arrays import Floats
from irt_core.errors import InputError

MAX_POINTS = 2001
# The widest step, in posterior standard deviations. Summing a normal curve then errs by
# 2 exp(-2 pi^2 / _RESOLUTION^2), about 2e-5.
_RESOLUTION = 1.3
# The grid must reach this many standard deviations from a population's mean.
_REACH = 5


@dataclass(frozen=True)
class Quadrature:
    """Equally spaced abilities, ends included."""

    points: int = 61
    low: float = -6.0
    high: float = 6.0

    def __post_init__(self) -> None:
        if not 3 <= self.points <= MAX_POINTS:
            raise InputError(f"The quadrature needs 3 to {MAX_POINTS} points, not {self.points}.")
        if not -np.inf < self.low < self.high < np.inf:
            raise InputError(f"The quadrature must run upward, not from {self.low} to {self.high}.")

    @property
    def nodes(self) -> Floats:
        return np.linspace(self.low, self.high, self.points)

    @property
    def step(self) -> float:
        return (self.high - self.low) / (self.points - 1)

    def suited_to(self, population: "Population", information: float) -> "Quadrature":
        """This grid if it holds the population and resolves a test of that information, else one that does.

        A new grid has some slack, so that small changes in the estimates do not call for another.
        """
        low, high, step = self.low, self.high, self.step
        if population.mean - _REACH * population.sd < low:
            low = float(np.floor(population.mean - (_REACH + 1) * population.sd))
        if population.mean + _REACH * population.sd > high:
            high = float(np.ceil(population.mean + (_REACH + 1) * population.sd))
        needed = _RESOLUTION / np.sqrt(information + 1 / population.variance)
        if step > needed:
            step = 0.85 * needed
        return Quadrature(min(int(np.ceil((high - low) / step - 1e-9)) + 1, MAX_POINTS), low, high)


@dataclass(frozen=True, eq=False)
class Population:
    """A distribution of ability: normal, or a histogram where `nodes` and `weights` are given."""

    mean: float = 0.0
    variance: float = 1.0
    name: str = "all"
    nodes: Floats | None = field(default=None, repr=False)
    weights: Floats | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (np.isfinite(self.mean) and 0 < self.variance < np.inf):
            raise InputError(f"A population needs a finite mean and a positive variance, not {self!r}.")

    @classmethod
    def histogram(cls, nodes: Floats, weights: Floats, name: str = "all") -> "Population":
        nodes, weights = np.array(nodes, dtype=float), np.array(weights, dtype=float)
        if nodes.shape != weights.shape or not (weights >= 0).all() or not (np.diff(nodes) > 0).all():
            raise InputError("A histogram needs rising nodes, each with a weight of 0 or more.")
        weights /= weights.sum()
        mean = float(weights @ nodes)
        return cls(mean, float(weights @ (nodes - mean) ** 2), name, nodes, weights)

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.variance))

    def log_weights(self, theta: Floats) -> Floats:
        """Log weights at rising, equally spaced abilities, scaled so that the weights sum to 1.

        A histogram is a set of point masses. Each is split between the two abilities around it.
        """
        if self.nodes is None or self.weights is None:
            log_density = -((theta - self.mean) ** 2) / (2 * self.variance)
        else:
            place = np.interp(self.nodes, theta, np.arange(len(theta))).round(9)
            below = np.minimum(place.astype(int), len(theta) - 2)
            shares = np.concatenate([below + 1 - place, place - below]) * np.tile(self.weights, 2)
            log_density = np.log(np.maximum(np.bincount([*below, *below + 1], shares, len(theta)), 1e-300))
        return np.asarray(log_density - np.logaddexp.reduce(log_density))

    def discretise(self, quadrature: Quadrature | None = None) -> tuple[Floats, Floats]:
        """Nodes and weights: on the given grid, else a histogram's own or the default one about the mean."""
        if quadrature is None and self.nodes is not None and self.weights is not None:
            return self.nodes, self.weights
        nodes = quadrature.nodes if quadrature else self.mean + self.sd * Quadrature().nodes
        return nodes, np.exp(self.log_weights(nodes))

    def rescale(self, slope: float, intercept: float = 0.0) -> "Population":
        """The same people on the scale `slope * theta + intercept`."""
        if self.nodes is None or self.weights is None:
            return replace(self, mean=slope * self.mean + intercept, variance=slope**2 * self.variance)
        order = slice(None, None, 1 if slope > 0 else -1)
        return self.histogram((slope * self.nodes + intercept)[order], self.weights[order], self.name)
