"""Sums of the total and rest scores by item and response, from which every correlation follows."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from irt_core.arrays import Floats
from irt_core.classical.tables import ratio

# A variance below this share of the mean square is rounding error.
_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted sums, each (..., items, slots), over the examinees who reached the item."""

    weight: Floats
    # The variance of `weight`: squared sampling weights, or the frequencies themselves.
    weight_variance: Floats
    total: Floats
    total_square: Floats
    rest: Floats
    rest_square: Floats

    def pooled(self) -> "Moments":
        """All parts as one."""
        return self._each(lambda sums: sums.sum(axis=0, keepdims=True))

    def others(self) -> "Moments":
        """For each part, all the other parts."""
        return self._each(lambda sums: np.maximum(sums.sum(axis=0) - sums, 0))

    @cached_property
    def size(self) -> Floats:
        return np.einsum("...s->...", self.weight)  # type: ignore[no-any-return]

    @cached_property
    def effective_size(self) -> Floats:
        """Kish's: the unweighted sample that would be as precise."""
        return ratio(self.size**2, np.einsum("...s->...", self.weight_variance), 0)

    @cached_property
    def shares(self) -> Floats:
        return ratio(self.weight, self.size[..., None])

    def mean(self, scores: Floats) -> Floats:
        return self._average(self.weight, scores)

    def variance(self, scores: Floats) -> Floats:
        return variance(self.mean(scores), self.mean(scores**2))

    def rest_correlation(self, scores: Floats) -> Floats:
        return self._correlation(scores, self.rest, self.rest_square)

    def total_correlation(self, scores: Floats) -> Floats:
        return self._correlation(scores, self.total, self.total_square)

    def option_correlations(self) -> Floats:
        """(..., items, slots): the correlation of giving each response with the rest score."""
        mean, spread = (values[..., None] for values in self._mean_and_variance(self.rest, self.rest_square))
        covariance = ratio(self.rest - self.weight * mean, self.size[..., None])
        return ratio(covariance, np.sqrt(variance(self.shares, self.shares) * spread))

    def _correlation(self, scores: Floats, sums: Floats, squares: Floats) -> Floats:
        mean, spread = self._mean_and_variance(sums, squares)
        covariance = self._average(sums, scores) - self.mean(scores) * mean
        return ratio(covariance, np.sqrt(self.variance(scores) * spread))

    def _mean_and_variance(self, sums: Floats, squares: Floats) -> tuple[Floats, Floats]:
        mean, mean_square = (ratio(np.einsum("...s->...", part), self.size) for part in (sums, squares))
        return mean, variance(mean, mean_square)

    def _average(self, sums: Floats, scores: Floats) -> Floats:
        return ratio(np.einsum("...s,...s->...", sums, scores), self.size)

    def _each(self, change: Callable[[Floats], Floats]) -> "Moments":
        return Moments(*(change(getattr(self, field.name)) for field in fields(self)))


def variance(mean: Floats, mean_square: Floats) -> Floats:
    difference = mean_square - mean**2
    return np.where(difference <= _ROUNDING * np.maximum(mean_square, 1e-3), 0.0, difference)
