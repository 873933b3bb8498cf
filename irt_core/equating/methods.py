"""The classical equating functions, in the notation of Kolen and Brennan (2004).

Group 1 took the new form X and group 2 the base form Y. V is the anchor. Every function takes the two
groups' shares, (replications, totals, anchor scores), and returns the equivalents (replications, totals).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irt_core.arrays import Floats
from irt_core.equating.percentiles import equipercentile
from irt_core.errors import InputError


@dataclass(frozen=True, eq=False)
class Moments:
    """Each is (replications, 1)."""

    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, shares: Floats) -> "Moments":
        scores = np.arange(shares.shape[1])
        mean = (shares @ scores)[:, None]
        return cls(mean, (shares * (scores - mean) ** 2).sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Group:
    shares: Floats
    # The group's part in the synthetic population.
    weight: float
    internal: bool

    @property
    def scores(self) -> Floats:
        return np.arange(self.shares.shape[1], dtype=float)

    @cached_property
    def totals(self) -> Floats:
        return np.asarray(self.shares.sum(axis=2))

    @cached_property
    def anchors(self) -> Floats:
        return np.asarray(self.shares.sum(axis=1))

    @cached_property
    def total(self) -> Moments:
        return Moments.of(self.totals)

    @cached_property
    def anchor(self) -> Moments:
        return Moments.of(self.anchors)

    @cached_property
    def covariance(self) -> Floats:
        product = self.shares @ np.arange(self.shares.shape[2]) @ self.scores
        return np.asarray(product[:, None] - self.total.mean * self.anchor.mean)


Method = Callable[[Group, Group], Floats]
# Matches points on one score scale to another, given the moments of both.
_Line = Callable[[Floats, Moments, Moments], Floats]
# How far a group's total moves with its anchor score: Kolen and Brennan's gamma.
_Gamma = Callable[[Group], Floats]


def _shift(points: Floats, source: Moments, target: Moments) -> Floats:
    return points - source.mean + target.mean


def _line(points: Floats, source: Moments, target: Moments) -> Floats:
    return target.mean + np.sqrt(target.variance / source.variance) * (points - source.mean)


def _tucker_gamma(group: Group) -> Floats:
    return group.covariance / group.anchor.variance


def _levine_gamma(group: Group) -> Floats:
    """Under the classical congeneric model."""
    if (group.covariance <= 0).any():
        raise InputError(
            "Levine's methods need the anchor to correlate positively with the total, in every resample too. "
            "Check the anchor scores."
        )
    if group.internal:
        return group.total.variance / group.covariance
    return (group.total.variance + group.covariance) / (group.anchor.variance + group.covariance)


def _synthetic_moments(own: Group, other: Group, gamma: Floats) -> Moments:
    """The moments that `own`'s form would have in the synthetic population."""
    mean_gap = gamma * (other.anchor.mean - own.anchor.mean)
    variance_gap = gamma**2 * (other.anchor.variance - own.anchor.variance)
    return Moments(
        own.total.mean + other.weight * mean_gap,
        own.total.variance + other.weight * (variance_gap + own.weight * mean_gap**2),
    )


def _synthetic_shares(own: Group, other: Group) -> Floats:
    """The distribution that `own`'s form would have in the synthetic population."""
    # An anchor score that nobody in the group got borrows the totals of the nearest that somebody did.
    anchors = np.arange(own.anchors.shape[1])
    distance = np.where(own.anchors[:, None, :] > 0, np.abs(anchors[:, None] - anchors), np.inf)
    nearest = distance == distance.min(axis=2, keepdims=True)
    borrowed = (other.anchors[..., None] * nearest / nearest.sum(axis=2, keepdims=True)).sum(axis=1)
    given_anchor = own.shares / np.where(own.anchors > 0, own.anchors, 1)[:, None, :]
    return np.asarray(own.weight * own.totals + other.weight * (given_anchor @ borrowed[..., None])[..., 0])


def _synthetic(match: _Line, gamma: _Gamma) -> Method:
    return lambda x, y: match(
        x.scores, _synthetic_moments(x, y, gamma(x)), _synthetic_moments(y, x, gamma(y))
    )


def _chained(match: _Line) -> Method:
    return lambda x, y: match(match(x.scores, x.total, x.anchor), y.anchor, y.total)


def _levine_true_score(x: Group, y: Group) -> Floats:
    on_anchor = x.anchor.mean + (x.scores - x.total.mean) / _levine_gamma(x)
    return y.total.mean + _levine_gamma(y) * (on_anchor - y.anchor.mean)


def _braun_holland(x: Group, y: Group) -> Floats:
    return _line(x.scores, Moments.of(_synthetic_shares(x, y)), Moments.of(_synthetic_shares(y, x)))


def _frequency_estimation(x: Group, y: Group) -> Floats:
    return equipercentile(x.scores, _synthetic_shares(x, y), _synthetic_shares(y, x))


def _chained_equipercentile(x: Group, y: Group) -> Floats:
    return equipercentile(equipercentile(x.scores, x.totals, x.anchors), y.anchors, y.totals)


RANDOM_GROUPS_METHODS: dict[str, Method] = {
    "mean": lambda x, y: _shift(x.scores, x.total, y.total),
    "linear": lambda x, y: _line(x.scores, x.total, y.total),
    "equipercentile": lambda x, y: equipercentile(x.scores, x.totals, y.totals),
}
ANCHOR_METHODS: dict[str, Method] = {
    "tucker": _synthetic(_line, _tucker_gamma),
    "tucker_mean": _synthetic(_shift, _tucker_gamma),
    "levine": _synthetic(_line, _levine_gamma),
    "levine_true_score": _levine_true_score,
    "braun_holland": _braun_holland,
    "frequency_estimation": _frequency_estimation,
    "chained_mean": _chained(_shift),
    "chained_linear": _chained(_line),
    "chained_equipercentile": _chained_equipercentile,
}
