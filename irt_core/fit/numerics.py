"""Small calculations that several statistics share."""

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Floats, Ints

# Added to a response's variance, so that an impossible answer has a huge residual and not an endless one.
LEAST_VARIANCE = 1e-9


def ratio(top: ArrayLike, bottom: ArrayLike, otherwise: float = np.nan) -> Floats:
    """top / bottom where the bottom is positive."""
    above, below = np.broadcast_arrays(np.asarray(top, dtype=float), np.asarray(bottom, dtype=float))
    return np.asarray(np.divide(above, below, out=np.full(above.shape, otherwise, float), where=below > 0))


def root(values: ArrayLike) -> Floats:
    """The square root of what only rounding can make negative."""
    return np.asarray(np.sqrt(np.maximum(values, 0)))


def mean_and_variance(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(weights @ values / weights.sum())
    return mean, float(weights @ (values - mean) ** 2 / weights.sum())


def category_scores(table: Floats) -> Ints:
    """0, 1, 2, ..., shaped to multiply a table (items, categories, abilities)."""
    return np.arange(table.shape[1])[:, None]


def score_deviations(probabilities: Floats) -> Floats:
    """Each category's score less the expected score, (items, categories, abilities)."""
    scores = category_scores(probabilities)
    return np.asarray(scores - (scores * probabilities).sum(axis=1, keepdims=True))


def upper_tail(statistic: ArrayLike, df: ArrayLike) -> Floats:
    from scipy.special import chdtrc  # slow to import

    return np.asarray(chdtrc(df, np.maximum(statistic, 0)))


def rmsea(noncentrality: ArrayLike, df: ArrayLike, n: ArrayLike) -> Floats:
    return root(ratio(noncentrality, np.multiply(df, np.subtract(n, 1))))


def chi_square_columns(name: str, statistic: Floats, df: Floats, n: Floats) -> dict[str, Floats]:
    """A test per item with its effect size, and NaN where no degree of freedom is left."""
    statistic, df = np.where(df > 0, [statistic, df], np.nan)
    return {
        name: statistic,
        f"{name}_df": df,
        f"{name}_p": upper_tail(statistic, df),
        f"{name}_rmsea": rmsea(statistic - df, df, n),
    }
